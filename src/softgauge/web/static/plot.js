// A Plotly figure whose title and ranges can be set, and which can be saved as a picture.
import { ask, field, h, iconButton } from "./dom.js";
import { language, t, told } from "./language.js";

export const BLUE = "#1f63b5", ORANGE = "#d9730d", GREY = "#98a2b3", INK = "#1d2939";
const COLOURS = [BLUE, ORANGE, "#12805c", "#7a5af8", "#c0362c", "#0e9384", "#b54708", "#667085"];
const OUR_WORDS = /^(estimate|hours|minutes|epoch) ?$/; // any other label may be a tag
const SETTINGS = { displayModeBar: false, showTips: false, doubleClick: "autosize", locale: language };
const shortMonths = Array.from({ length: 12 }, (_, month) => `${month + 1}月`);
Plotly.register({ moduleType: "locale", name: "zh", format: { shortMonths, month: "%Y年%b", dayMonth: "%b%-d日", dayMonthYear: "%Y年%b%-d日" } });

// Plotly reads markup in its labels.
export const inert = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const plain = (label = "") => new DOMParser().parseFromString(label, "text/html").body.textContent;

export const axis = (label, rest = {}) =>
  ({ title: { text: inert(label) }, automargin: true, gridcolor: "#eaecf0", zeroline: false, ...rest });

export const layout = (title, height, rest = {}) => ({
  title: { text: inert(title), x: 0, y: 1, yanchor: "top", pad: { t: 8 }, font: { size: 14 } },
  height,
  margin: { l: 56, r: 16, t: 56, b: 40 },
  legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
  colorway: COLOURS,
  ...rest,
});

// `ready` is given Plotly's element once, to listen to. The result's `draw` shows another figure.
export function plot(figure, ready) {
  const area = h("", { role: "img" });
  let width = 0, title;
  const paint = async () => {
    const first = !area.on, font = { size: 12, color: INK, family: getComputedStyle(document.body).fontFamily };
    const settings = { uirevision: 1, ...figure.layout, width, font };
    for (const name of ["xaxis", "yaxis"]) if (settings[name]?.title) Object.assign(settings[name].title, { font: { size: 12 }, standoff: 8 });
    if (title != null) settings.title = { ...settings.title, text: inert(title) };
    area.ariaLabel = plain(settings.title?.text) || t("Trends");
    await Plotly.react(area, figure.data, settings, SETTINGS);
    if (first) ready?.(area);
  };
  // Drawing waits until the plot has a place on the page, and so a width.
  const sizes = new ResizeObserver(() => {
    if (!frame.clientWidth || frame.clientWidth === width) return;
    width = frame.clientWidth;
    if (figure) requestAnimationFrame(() => frame.isConnected && paint());
  });
  const save = () => Plotly.downloadImage(area, { format: "png", scale: 2, width, height: area.clientHeight, filename: area.ariaLabel });
  const frame = h(".plot", h(".plot-tools",
    iconButton("edit", t("Set the title and ranges"), async () => (title = (await adjust(area)) ?? title)),
    iconButton("picture", t("Save as a picture"), save)), area);
  frame.style.minHeight = `${figure?.layout.height ?? 200}px`;
  frame.draw = async (next) => {
    figure = next;
    if (width && frame.isConnected) await paint();
  };
  area.addEventListener("discard", () => (sizes.disconnect(), Plotly.purge(area)));
  sizes.observe(frame);
  return frame;
}

async function adjust(area) {
  const title = h("input", { value: plain(area.layout.title?.text) });
  const axes = Object.entries(area.layout)
    .filter(([name, each]) => /^[xy]axis/.test(name) && each.range && each.type !== "category")
    .map(([name, each]) => ({ name, axis: each, ends: each.range.map((end) => limit(each.type, end)) }));
  const rows = axes.map(({ name, axis, ends }) => {
    const label = plain(axis.meta ?? axis.title?.text) || (name[0] === "x" ? t("Horizontal axis") : t("Vertical axis"));
    return h(".halves", field(t("{0}: from", label), ends[0]), field(t("{0}: to", label), ends[1]));
  });
  if (!(await ask(t("Set the title and ranges"), [field(t("Title"), title), rows], t("Apply")))) return null;
  const changes = { "title.text": inert(title.value) };
  for (const { name, axis, ends } of axes.filter(({ ends }) => ends.some((end) => end.value !== end.defaultValue))) {
    const values = ends.map(({ value }) => (axis.type === "date" ? value : axis.type === "log" ? Math.log10(value) : Number(value)));
    if (ends.every((end) => end.value)) changes[`${name}.range`] = values;
    else changes[`${name}.autorange`] = true;
  }
  await Plotly.relayout(area, changes);
  area.ariaLabel = title.value || area.ariaLabel;
  return title.value;
}

// Plotly leaves off the parts of a time that are zero.
export const fullTime = (time) => (time.replace(" ", "T") + "0000-01-01T00:00:00".slice(time.length)).slice(0, 19);

const limit = (type, end) => h("input", type === "date"
  ? { type: "datetime-local", step: 1, defaultValue: fullTime(end).replace(/:00$/, "") }
  : { type: "number", step: "any", defaultValue: Number((type === "log" ? 10 ** end : end).toPrecision(6)) });

// A figure that the server made, in the user's language.
export function served({ data, layout }) {
  for (const part of [layout, layout.xaxis, layout.yaxis]) if (part?.title?.text) part.title.text = inert(told(plain(part.title.text).trim(), part === layout || OUR_WORDS.test(part.title.text)));
  for (const trace of data) if (trace.name) trace.name = told(trace.name, OUR_WORDS.test(trace.name));
  return plot({ data, layout });
}
