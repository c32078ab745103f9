// One page for every tool, made from the server's description of it.
import { READING, readingFields } from "./data.js";
import { button, card, check, empty, field, fill, h, header, link, more, problem, select, tabs, tile } from "./dom.js";
import { icon } from "./icons.js";
import { jobPanel, lastJob } from "./job.js";
import { t, told } from "./language.js";
import { results } from "./results.js";
import { get, named, post, put, refreshFiles, state, toggled } from "./state.js";
import { uploader } from "./upload.js";

const fits = (file, kinds) => kinds.some((kind) => file.kind === kind || file.kind.startsWith(`${kind}:`));

const buried = ({ kind, name }) => ["image", "folder"].includes(kind) && name.split("/").length > 2; // a class among many

function fileControl({ files: kinds, required }, label, [value], set) {
  const files = state.files.filter((file) => fits(file, kinds) && !buried(file)).sort((a, b) => b.changed - a.changed);
  const { bar, chooser, accepting } = uploader((names) => set(names.slice(0, 1), true), kinds.includes("folder"));
  return accepting(h(".drop.slim.stack.tight",
    field(label, select([["", required ? t("Choose, or drop it here") : t("None")], ...files.map((file) => file.name)], value ?? "", (name) => set([name], true))),
    h(".row", kinds.some((kind) => kind !== "folder") && chooser(t("Upload a file"), false, ".quiet"), kinds.includes("folder") && chooser(t("Upload a folder"), true, ".quiet")), bar));
}

function control(each, values, { columns, targets }, set) {
  const label = told(each.label), [value = ""] = values, blank = ["", each.required || each.kind === "target" ? "" : t("automatic")];
  const input = (settings, place = 0, parse = (text) => [text]) =>
    h("input", { value: values[place] ?? "", placeholder: each.hint && t("such as {0}", each.hint), ...settings, oninput: (e) => (values = parse(e.target.value), set(values)) });
  const numeric = { type: "number", step: "any" };
  const one = (options) => field(label, select([blank, ...options], value, (chosen) => set([chosen])));
  if (each.files.length) return fileControl(each, label, values, set);
  if (each.choices.length) return one(each.choices);
  if (each.parts.length) {
    const parse = (place) => (text) => each.parts.map((_, k) => (k === place ? text : values[k] ?? ""));
    return h(".halves", each.parts.map((part, place) => field(told(part), input(numeric, place, parse(place)))));
  }
  switch (each.kind) {
    case "flag": return check(label, Boolean(value), (on) => set(on ? ["yes"] : []));
    case "column": return one(columns);
    case "target": return one(targets);
    case "columns": return h(".field", { role: "group", ariaLabel: label }, h("span", label),
      h(".choices", columns.map((name) => check(name, values.includes(name), (on) => set((values = toggled(values, name, on)))))));
    case "number": return field(label, input(numeric));
    case "texts": return field(label, input({ value: values.join("; ") }, 0, (text) => text.split(";")));
    default: return field(label, input({}));
  }
}

// What is typed is kept in the browser, so that a reload does not empty the form.
async function form(key, action) {
  const kept = JSON.parse(sessionStorage.getItem(key)) ?? { values: {}, reading: {} }, body = h(".stack");
  const keep = () => sessionStorage.setItem(key, JSON.stringify(kept));
  const chosen = (kind) => {
    const [name] = kept.values[action.fields.find((each) => each.files.includes(kind))?.label] ?? [];
    return named(kind).find((each) => each === name);
  };
  async function draw() {
    const [table, sensor] = ["table", "model:sensor"].map(chosen);
    const { names = [], problem: trouble } = table ? await post("columns", { name: table }, kept.reading) : {};
    const targets = sensor ? (await get("model", { name: sensor })).targets.map((target) => target.name) : [];
    for (const each of action.fields.filter(({ kind }) => kind.startsWith("column") && names.length)) {
      kept.values[each.label] = (kept.values[each.label] ?? []).filter((column) => names.includes(column));
    }
    const set = (each) => (values, changesColumns) => ((kept.values[each.label] = values), keep(), changesColumns && draw());
    const reading = more(t("All options for reading"), readingFields(READING, kept.reading, (option, value) => (put(kept.reading, option, value), keep(), draw())));
    fill(body, action.fields.map((each) => control(each, kept.values[each.label] ?? [], { columns: names, targets }, set(each))),
      trouble && problem(trouble), table && Object.assign(reading, { open: Boolean(trouble) }));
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
  const { tools, demos } = await get("tools");
  if (name === "result") {
    const job = await get(`jobs/${encodeURIComponent(place)}`), { title, tool } = demos[job.words[1]];
    const own = tools[tool] && h("a.button.primary", { href: link("tools", tool) }, t("Use your own data"));
    return [header(told(title), t("A demo, not a real plant. Its files are in {0}.", job.output), own), await results(job)];
  }
  if (tools[name]?.actions?.[place]) return toolPage(name, tools[name], Number(place), Object.keys(demos).find((key) => demos[key].tool === name));
  const groups = [...new Set(Object.values(tools).map((tool) => tool.group))];
  return [
    header(t("Tools"), t("Control, advice and ready-made gauges, on the same core.")),
    groups.map((group) => [h("h2", told(group)), h(".tiles", Object.entries(tools).filter(([, tool]) => tool.group === group)
      .map(([key, tool]) => tile(key, told(tool.title), told(tool.text), { href: link("tools", key) })))]),
  ];
}
