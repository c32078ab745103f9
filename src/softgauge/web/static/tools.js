// One page for every tool, made from the server's description of it.
import { READING, readingFields } from "./data.js";
import { button, card, check, empty, field, fill, h, header, link, more, problem, select, tabs, tile } from "./dom.js";
import { icon } from "./icons.js";
import { jobPanel, lastJob } from "./job.js";
import { t, told } from "./language.js";
import { results } from "./results.js";
import { get, post, put, refreshFiles, state, toggled } from "./state.js";
import { uploader } from "./upload.js";

const fits = (file, kinds) => kinds.some((kind) => file.kind === kind || file.kind.startsWith(`${kind}:`));

function fileControl({ choices, required }, label, [value], set) {
  const files = state.files.filter((file) => fits(file, choices)).sort((a, b) => b.changed - a.changed);
  const { bar, chooser, accepting } = uploader((names) => set(names.slice(0, 1), true), choices.includes("folder"));
  return accepting(h(".drop.slim.stack.tight",
    field(label, select([["", required ? t("Choose, or drop it here") : t("None")], ...files.map((file) => file.name)], value ?? "", (name) => set([name], true))),
    h(".row", choices.some((kind) => kind !== "folder") && chooser(t("Upload a file"), false, ".quiet"), choices.includes("folder") && chooser(t("Upload a folder"), true, ".quiet")), bar));
}

function control(each, values, columns, set) {
  const label = told(each.label), [value = ""] = values, blank = ["", each.required ? "" : t("automatic")];
  const input = (settings, place = 0, parse = (text) => Object.assign([...values], { [place]: text })) =>
    h("input", { value: values[place] ?? "", placeholder: each.hint && t("such as {0}", each.hint), ...settings, oninput: (e) => (values = parse(e.target.value), set(values)) });
  const numeric = { type: "number", step: "any" };
  switch (each.kind) {
    case "file": return fileControl(each, label, values, set);
    case "flag": return check(label, Boolean(value), (on) => set(on ? ["yes"] : []));
    case "choice": return field(label, select([blank, ...each.choices], value, (chosen) => set([chosen])));
    case "column": return field(label, select([blank, ...columns], value, (chosen) => set([chosen])));
    case "columns": return h(".field", { role: "group", ariaLabel: label }, h("span", label),
      h(".choices", columns.map((name) => check(name, values.includes(name), (on) => set((values = toggled(values, name, on)))))));
    case "number": return field(label, input(numeric));
    case "numbers": return h(".halves", each.parts.map((part, place) => field(told(part), input(numeric, place, (text) => each.parts.map((_, k) => (k === place ? text : values[k] ?? ""))))));
    case "texts": return field(label, input({ value: values.join("; ") }, 0, (text) => text.split(";")));
    default: return field(label, input({}));
  }
}

// What is typed is kept in the browser, so that a reload does not empty the form.
async function form(key, action) {
  const kept = JSON.parse(sessionStorage.getItem(key)) ?? { values: {}, reading: {} }, body = h(".stack");
  const keep = () => sessionStorage.setItem(key, JSON.stringify(kept));
  const source = action.fields.find((each) => each.choices.includes("table"));
  async function draw() {
    const [name] = kept.values[source?.label] ?? [], isTable = state.files.some((file) => file.name === name && file.kind === "table");
    const { names = [], problem: trouble } = isTable && action.reads ? await post("columns", { name }, kept.reading) : {};
    for (const each of action.fields.filter(({ kind }) => kind.startsWith("column") && names.length)) {
      kept.values[each.label] = (kept.values[each.label] ?? []).filter((column) => names.includes(column));
    }
    const set = (each) => (values, changesColumns) => ((kept.values[each.label] = values), keep(), changesColumns && draw());
    const reading = more(t("All options for reading"), readingFields(READING, kept.reading, (option, value) => (put(kept.reading, option, value), keep(), draw())));
    fill(body, action.fields.map((each) => control(each, kept.values[each.label] ?? [], names, set(each))),
      trouble && problem(trouble), action.reads && Object.assign(reading, { open: Boolean(trouble) }));
  }
  await draw();
  return { body, kept };
}

async function toolPage(name, tool, place, demo) {
  const action = tool.actions[place], topic = `tool ${name} ${place}`, outcome = h(".stack");
  const [{ body, kept }, last] = await Promise.all([form(`${state.folder} ${topic}`, action), lastJob(topic)]);
  const follow = (job) => {
    const shown = h(".stack");
    fill(outcome, card("", jobPanel(job, async (ended) => {
      await refreshFiles();
      if (ended.state === "done") fill(shown, await results(ended));
    })), shown);
  };
  const run = async () => {
    const missing = action.fields.find((each) => each.required && !kept.values[each.label]?.some(Boolean));
    if (missing) fill(outcome, problem(t("{0}: this is needed.", told(missing.label))));
    else follow(await post(`tools/${name}/${place}`, {}, kept));
  };
  if (last) follow(last);
  else fill(outcome, empty(name, t("The result will stand here"), t("Choose your files on the left. Each run is saved in a folder of its own, under results."),
    demo && button(t("Try it on simulated data"), async () => follow(await post(`demos/${demo}`)))));
  return [
    header(told(tool.title), told(tool.text), h("a.button", { href: link("tools") }, t("All tools"))),
    tool.actions.length > 1 && tabs(tool.actions.map((each, k) => [k, told(each.label), link("tools", name, k)]), place),
    h(".aside", card("", body, button([icon("play"), told(action.label)], run, ".primary")), outcome),
  ];
}

export async function toolsPage(name, place = 0) {
  if (name === "result") {
    const job = await get(`jobs/${encodeURIComponent(place)}`);
    return [header(job.output, t("Everything here is simulated."), h("a.button", { href: link("tools") }, t("All tools"))), await results(job)];
  }
  const { tools, demos } = await get("tools");
  if (tools[name]?.actions?.[place]) return toolPage(name, tools[name], Number(place), Object.keys(demos).find((key) => demos[key].tool === name));
  const groups = [...new Set(Object.values(tools).map((tool) => tool.group))];
  return [
    header(t("Tools"), t("Control, advice and ready-made gauges, on the same core.")),
    groups.map((group) => [h("h2", told(group)), h(".tiles", Object.entries(tools).filter(([, tool]) => tool.group === group)
      .map(([key, tool]) => tile(key, told(tool.title), told(tool.text), { href: link("tools", key) })))]),
  ];
}
