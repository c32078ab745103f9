// Data: which files the sensor learns from, how they were read, and what they hold.
import { card, empty, facts, field, h, header, link, more, problem, segments, select, table, tabs } from "./dom.js";
import { duration, minute, number, size, t, told } from "./language.js";
import { served } from "./plot.js";
import { edit, get, newRecipe, openRecipe, put, recipePicker, redraw, state, toggled } from "./state.js";
import { trends } from "./trends.js";
import { dropZone } from "./upload.js";

const ROLES = { data: t("History"), labs: t("Lab results") };
const OPTIONS = {
  date_order: [t("Order of dates"), [["dmy", t("day, month, year")], ["mdy", t("month, day, year")], ["ymd", t("year, month, day")]]],
  decimal: [t("Decimal mark"), [[".", "1,234.5"], [",", "1.234,5"]]],
  timezone: [t("Time zone"), "Europe/Berlin"],
  encoding: [t("Encoding"), "gbk"],
  sheet: [t("Sheet"), ""],
  time: [t("Time columns"), "Date; Time"],
  reported: [t("Report time column"), ""],
  tag_column: [t("Column of tag names"), ""],
  value_column: [t("Column of values"), ""],
  period: [t("Common time step"), "1min"],
};
const LISTS = ["time", "reported", "tag_column"];
const LAB_NAME = /(^|[^a-z])(labs?|laboratory|lims|assays?)([^a-z]|$)|化验|化驗|质检/i;

// A first guess at what new files are, which the page shows and the user can change.
export function takeFiles(names) {
  const tables = state.files.filter((file) => file.kind !== "folder" && names.includes(file.name));
  const largest = Math.max(...state.files.filter((file) => [...names, ...(state.recipe.settings.data ?? [])].includes(file.name)).map((file) => file.bytes));
  return edit((settings) => {
    for (const { name, bytes, kind } of tables) {
      if (!["table", "other"].includes(kind) || [settings.data, settings.labs].flat().includes(name)) continue;
      const role = LAB_NAME.test(name) || (bytes < largest / 10 && !settings.labs) ? "labs" : "data";
      settings[role] = toggled(settings[role], name, true);
    }
  });
}

function filesCard(settings) {
  const ready = async () => state.recipe ?? newRecipe("sensor");
  const assign = (name) => async (chosen) => {
    await ready();
    await edit((each) => Object.keys(ROLES).forEach((role) => put(each, role, toggled(each[role], name, role === chosen))));
    redraw();
  };
  const roleOf = (name) => Object.keys(ROLES).find((role) => settings[role]?.includes(name)) ?? "";
  const used = [...(settings.data ?? []), ...(settings.labs ?? [])];
  const row = (name) => {
    const bytes = state.files.find((file) => file.name === name)?.bytes;
    return h(".stack.tight.file", h(".row", h("span.grow", name), bytes != null && h("span.soft.small", size(bytes))),
      segments(name, [["data", t("History")], ["labs", t("Labs")], ["", t("Not used")]], roleOf(name), assign(name)));
  };
  const others = state.files.filter((file) => file.kind === "table" && !used.includes(file.name)).slice(0, 200).map((file) => row(file.name));
  const arrived = async (names) => (await ready(), await takeFiles(names), redraw());
  return card(t("Files"), dropZone(t("Drop files here"), arrived), used.map(row),
    others.length > 0 && Object.assign(more(t("Other files in the folder ({0})", others.length), others), { open: !used.length }));
}

export function readingFields(names, values, changed) {
  return h(".fields", names.map((name) => {
    const [label, choices] = OPTIONS[name], value = [values[name] ?? ""].flat().join("; ");
    const set = (text) => changed(name, LISTS.includes(name) ? text.split(";").map((each) => each.trim()).filter(Boolean) : text.trim());
    return field(label, Array.isArray(choices)
      ? select([["", t("automatic")], ...choices], value, set)
      : h("input", { value, placeholder: choices && t("such as {0}", choices), onchange: (e) => set(e.target.value) }));
  }));
}

export const READING = Object.keys(OPTIONS);

function readCard(role, found, settings) {
  const key = role === "data" ? "read" : "read_labs";
  const fields = (names) => readingFields(names, settings[key] ?? {}, (name, value) => edit((each) => put((each[key] ??= {}), name, value)).then(redraw));
  if (found.problem) {
    const asked = READING.filter((name) => found.problem.match(/--[a-z-]+/g)?.includes(`--${name.replace("_", "-")}`));
    const rest = more(t("All options for reading"), fields(READING.filter((name) => !asked.includes(name))));
    return card(t("{0}: this needs your answer", ROLES[role]), problem(found.problem), fields(asked), Object.assign(rest, { open: !asked.length }));
  }
  const tags = Object.entries(found.tags);
  return card(ROLES[role],
    facts([[t("rows"), found.rows.toLocaleString("en")], [t("columns"), tags.length + Object.keys(found.text).length],
      ...(found.start ? [[t("from"), minute(found.start)], [t("to"), minute(found.end)], [t("every"), duration(found.period_seconds)]] : [])], ".compact"),
    found.doubts.length > 0 && h(".verdict.use.note", h("ul", found.doubts.map((line) => h("li", told(line))))),
    h("ul.soft", found.understood.map((line) => h("li", told(line)))),
    table([t("tag"), t("unit"), t("valid"), t("mean"), t("min"), t("max"), t("not used")], [
      ...tags.map(([name, tag]) => [name, tag.unit, tag.valid.toLocaleString("en"), number(tag.mean), number(tag.min), number(tag.max),
        Object.entries(tag.rejected).map(([why, count]) => `${why}: ${count}`).join(", ")]),
      ...Object.entries(found.text).map(([name, words]) => [name, t("text"), words.valid.toLocaleString("en"), words.examples.join(", "), "", "", ""]),
    ]),
    more(t("All options for reading"), fields(READING)));
}

async function relationsCard() {
  const { figures, tags, shown } = await get("relations", { name: state.recipe.name });
  if (!figures.length) return empty("understand", t("Correlations"), t("This needs two tags that move."));
  return card("", h("p.soft", t("Shutdowns and the periods left out do not count, and gross errors are clipped."), shown < tags && [" ", t("Only the first {0} of {1} tags are shown.", shown, tags)]),
    h(".figures.pairs", figures.map(served)));
}

async function content(tab, found, settings) {
  const roles = Object.keys(found), open = roles.filter((role) => found[role].problem);
  if (open.length) return open.map((role) => readCard(role, found[role], settings));
  if (!found.data) return empty("data", t("Start with the plant's history"), t("Drop the historian's export and the lab's results on the left, just as they were saved. If the results are a column of the history, one file is enough."));
  const view = tab === "reading" ? roles.map((role) => readCard(role, found[role], settings)) : tab === "relations" ? await relationsCard() : await trends(found);
  const doubts = h("span.badge.use", { hidden: true });
  get("described", { name: state.recipe.name }).then((all) => {
    const count = Object.values(all).flatMap((each) => each.doubts ?? []).length;
    Object.assign(doubts, { hidden: !count, textContent: t("doubts: {0}", count) });
  });
  const names = [["trends", t("Trends")], ["reading", [t("How it was read"), " ", doubts]], ["relations", t("Correlations and PCA")]];
  return [tabs(names.map(([key, label]) => [key, label, link("data", key)]), tab), view];
}

export async function dataPage(tab = "trends") {
  const recipe = await openRecipe(), settings = recipe?.settings ?? {};
  const found = recipe ? await get("described", { name: recipe.name, brief: tab !== "reading" }) : {};
  const ready = found.data && !found.data.problem && !found.labs?.problem;
  return [
    header(t("Data"), t("See how the files were read, and leave out what should not be learned."), recipePicker(),
      ready && h("a.button.primary", { href: link("build") }, t("Next: build"))),
    h(".aside", filesCard(settings), h(".stack", await content(tab, found, settings))),
  ];
}
