// Build: choose the target and the tags, and press one button.
import { button, card, check, empty, fill, h, header, link, more, problem, select, table } from "./dom.js";
import { icon } from "./icons.js";
import { jobPanel, lastJob, quoted } from "./job.js";
import { number, t, told } from "./language.js";
import { settingsForm } from "./settings.js";
import { edit, get, named, openRecipe, post, put, recipePicker, refreshFiles, saved, state, toggled } from "./state.js";
import { verdicts } from "./understand.js";

const columns = (facts) => [...Object.keys(facts.tags), ...Object.keys(facts.text)];

function tagsTable(facts) {
  const { settings } = state.recipe, names = columns(facts).filter((name) => !settings.target?.includes(name));
  const useOf = (name) => settings.force?.includes(name) ? "force"
    : settings.forbid?.includes(name) || (settings.inputs && !settings.inputs.includes(name)) ? "forbid" : "";
  const use = (some, how) => edit((each) => {
    for (const name of some) {
      for (const key of ["force", "forbid"]) put(each, key, toggled(each[key], name, key === how));
      if (each.inputs && how !== "forbid") each.inputs = toggled(each.inputs, name, true);
      if (how === "forbid") delete each.signs?.[name];
    }
  });
  const uses = names.map((name) => select([["", t("if it helps")], ["force", t("always")], ["forbid", t("never")]], useOf(name), (how) => use([name], how), t("Use {0}", name)));
  const all = (how) => () => (uses.forEach((each) => (each.value = how)), use(names, how));
  const sign = (name) => select([["", t("unknown")], ["+", t("raises it")], ["-", t("lowers it")]], settings.signs?.[name] ?? "",
    (value) => edit((each) => put((each.signs ??= {}), name, value)), t("Effect of {0}", name));
  return [
    h(".row", h("h2.grow", t("2. From which tags?")), button(t("All"), all(""), ".quiet"), button(t("None"), all("forbid"), ".quiet")),
    table([t("tag"), t("range"), t("use"), t("known effect")], names.map((name, place) => {
      const tag = facts.tags[name];
      return [name, h("span.soft.whole", tag ? `${number(tag.min, 3)} – ${number(tag.max, 3)}` : t("text")), uses[place], tag && sign(name)];
    })),
  ];
}

async function outcome(job) {
  await refreshFiles();
  if (job.state === "interrupted") return h("p.soft", t("Your files and the recipe are safe. Build it again."));
  if (job.state !== "done" || !named("model:sensor").includes(job.output)) return null;
  return [verdicts(await get("model", { name: job.output })),
    h(".row", h("a.button.primary", { href: link("understand", "evidence", job.output) }, t("See the evidence")), h("span.soft.small", t("Saved as {0}", job.output)))];
}

function fitCard(last) {
  const progress = h(".stack"), result = h(".stack"), { name } = state.recipe;
  const follow = (job) => {
    start.disabled = true;
    fill(result);
    fill(progress, jobPanel(job, async (ended) => {
      start.disabled = false;
      fill(result, await outcome(ended));
    }));
  };
  const start = button([icon("play"), t("Build the sensor")], async () => {
    if (!(await saved())) return;
    if (!state.recipe.settings.target) return fill(result, problem(t("First choose what to estimate.")));
    follow(await post("fit", { name }));
  }, ".primary.large");
  if (last) follow(last);
  return card(t("3. Build and check"),
    h("p.soft", t("Delays, lags and the model are found for you. The sensor is then checked on results that it has not seen.")), start, result, progress);
}

function recipeCard() {
  const text = h("pre", state.recipe.text), listening = new AbortController(), { name } = state.recipe;
  addEventListener("saved", () => (text.isConnected ? (text.textContent = state.recipe.text) : listening.abort()), { signal: listening.signal });
  return card(t("The recipe"), h("p.soft", t("Each click is saved in {0}.", name)), text,
    h("p.soft", t("This command makes the same sensor from it:")), h("pre", `softgauge fit --recipe ${quoted(name)} -o model.json`));
}

export async function buildPage() {
  const recipe = await openRecipe(), found = recipe ? await get("described", { name: recipe.name }) : {};
  const top = header(t("Build"), t("Choose what to estimate, and press one button."), recipePicker());
  const trouble = found.data?.problem ?? found.labs?.problem;
  if (!found.data || trouble) {
    return [top, empty("data", t("The data is not ready"), trouble ? told(trouble) : t("Add the plant's history first."), h("a.button.primary", { href: link("data") }, t("Go to Data")))];
  }
  const choices = columns(found.labs ?? found.data), tags = h("section.card.stack.tight");
  if (!recipe.settings.target && found.labs && choices.length === 1) await edit((each) => (each.target = choices));
  const chosen = state.recipe.settings.target ?? [], showTags = () => fill(tags, tagsTable(found.data));
  const target = (name) => check(name, chosen.includes(name), (wanted) => edit((each) => put(each, "target", toggled(each.target, name, wanted))).then(showTags));
  return [top, h(".halves",
    h(".stack",
      card(t("1. What to estimate?"), h(".row.chips", { role: "group", ariaLabel: t("Target") }, [...new Set([...chosen, ...choices])].map(target))),
      showTags(),
      card("", more(t("Family, trainer and other settings"), settingsForm()))),
    h(".stack", fitCard(await lastJob(`fit ${recipe.name}`)), recipeCard()))];
}
