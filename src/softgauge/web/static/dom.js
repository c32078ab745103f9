// Every element is made here, and text only ever enters as a text node, so a tag's name cannot be markup.
import { icon } from "./icons.js";
import { t, told } from "./language.js";

const present = (children) => children.flat(Infinity).filter((each) => each || each === 0);

export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  const settings = children[0]?.constructor === Object ? children.shift() : {};
  element.append(...present(children));
  for (const [name, value] of Object.entries(settings)) if (value !== undefined) element[name] = value;
  return element;
}

// Drawing a part again must not cost a keyboard user her place.
export function fill(element, ...children) {
  const mark = (each) => `${each.closest("[role=group]")?.ariaLabel} ${each.ariaLabel ?? each.closest("label, a, button")?.textContent}`;
  const focus = element.contains(document.activeElement) && mark(document.activeElement);
  const plots = [...element.querySelectorAll(".js-plotly-plot")];
  element.replaceChildren(...present(children));
  plots.filter((each) => !element.contains(each)).forEach((each) => each.dispatchEvent(new Event("discard")));
  if (focus) [...element.querySelectorAll("a, button, input, select")].find((each) => mark(each) === focus)?.focus();
  return element;
}

export const link = (...parts) => `#/${parts.map(encodeURIComponent).join("/")}`;
export const card = (title, ...children) => h("section.card.stack", title && h("h2", title), children);
export const field = (label, control) => h("label.field", h("span", label), control);
export const button = (label, onclick, style = "") => h(`button${style}`, { type: "button", onclick }, label);
export const iconButton = (name, label, onclick) =>
  h("button.quiet", { type: "button", onclick, title: label, ariaLabel: label }, icon(name));
export const check = (label, checked, changed) =>
  h("label.check", h("input", { type: "checkbox", checked, onchange: (e) => changed(e.target.checked, e.target) }), label);
export const problem = (text) => h("p.verdict.do.note", { role: "alert" }, told(text));
export const facts = (pairs, style = "") =>
  h(`dl${style}`, pairs.map(([name, value]) => h("", h("dt", name), h("dd", value))));
export const more = (label, ...children) => h("details", h("summary", label), h(".stack", children));
export const header = (title, subtitle, ...actions) =>
  h("header.row.ends", h(".grow", h("h1", title), h("p.soft", subtitle)), actions);
export const empty = (name, title, text, ...actions) =>
  h("section.card.stack.tight.empty", icon(name), h("h2", title), h("p.soft", text), actions);
export const tile = (name, title, text, action) =>
  h(action.href ? "a.card.tile" : "button.card.tile", action, icon(name), h("span", h("b", title), h("span.soft.small", text)));
export const table = (names, rows) =>
  h(".scroll", { tabIndex: 0 }, h("table", h("tr", names.map((name) => h("th", name))),
    rows.map((row) => h("tr", row.map((cell) => h("td", cell))))));
export const tabs = (entries, current) =>
  h("nav.tabs", entries.map(([key, label, href]) => h("a", { href, ariaCurrent: key === current ? "page" : null }, label)));

// An option is a value, or a value and its label. One that is set stays, even if it is not on offer.
export function select(options, value, changed, ariaLabel) {
  const pairs = options.map((each) => (Array.isArray(each) ? each : [each, each]));
  if (value && !pairs.some(([key]) => key === value)) pairs.push([value, value]);
  return h("select", { value: value ?? pairs[0]?.[0], ariaLabel, onchange: (e) => changed?.(e.target.value) },
    pairs.map(([key, label]) => h("option", { value: key }, label)));
}

export function segments(ariaLabel, options, value, changed) {
  const buttons = options.map(([key, label]) => h("button", {
    type: "button",
    ariaPressed: key === value,
    onclick: (event) => {
      buttons.forEach((each) => (each.ariaPressed = each === event.currentTarget));
      changed(key);
    },
  }, label));
  return h(".segments", { role: "group", ariaLabel }, buttons);
}

export function toast(text, failed = false) {
  const place = document.getElementById("toasts");
  if (place.textContent.includes(text)) return;
  const note = h("", { role: failed ? "alert" : "status" }, h("span.grow", text), iconButton("close", t("Close"), () => note.remove()));
  place.append(note);
  setTimeout(() => note.remove(), failed ? 30000 : 7000);
}

export function ask(title, content, confirm) {
  return new Promise((resolve) => {
    const dialog = h("dialog.card", { ariaLabel: title }, h("form.stack", { method: "dialog" }, h("h2", title), content,
      h(".row", h("button.primary", { value: "yes" }, confirm), button(t("Cancel"), () => dialog.close()))));
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    };
    document.body.append(dialog);
    dialog.showModal();
  });
}

// At most one call is under way, and the last wish is always served.
export function coalesced(work) {
  let busy = false, again = false;
  return async () => {
    again = true;
    if (busy) return;
    busy = true;
    try {
      while (again) {
        again = false;
        await work();
      }
    } finally {
      busy = false;
    }
  };
}

export const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, seconds * 1000));
