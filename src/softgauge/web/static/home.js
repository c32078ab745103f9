// Where a visit starts: the user's own sensors, and the demos.
import { takeFiles } from "./data.js";
import { button, card, fill, h, link, pause, tile } from "./dom.js";
import { jobPanel, lastJob } from "./job.js";
import { t, told } from "./language.js";
import { choose, get, named, newRecipe, post, stem } from "./state.js";
import { dropZone } from "./upload.js";

export async function homePage() {
  const [{ demos }, last] = await Promise.all([get("tools"), lastJob("demo")]);
  const progress = h(".stack");
  const follow = (job) => {
    fill(progress, card(t("Simulating a plant and fitting it"), jobPanel(job, (ended) => ended.state === "done" && showDemo(ended))));
    if (job.words[1] === "live" && job !== last) watchLive(job, progress);
    progress.scrollIntoView({ block: "nearest" });
  };
  if (last?.state === "running") follow(last);
  const start = async (names) => {
    await newRecipe("sensor");
    await takeFiles(names);
    location.hash = link("data");
  };
  const recipes = named("recipe");
  return [
    h("section.card.hero",
      h(".stack", h("h1", t("Measure what has no instrument")),
        h("p.soft", t("Give softgauge a historian export and the lab's results. It builds a soft sensor, tells you honestly whether it beats the last lab result, and shows you why.")),
        h(".row", button(t("See it on a simulated column"), async () => follow(await post("demos/column"))))),
      dropZone(t("Drop a history and lab results here: CSV, Excel or Parquet, as they were saved"), start, ".primary")),
    progress,
    recipes.length > 0 && [h("h2", t("Your sensors")), h(".tiles", recipes.map((name) => {
      const fitted = named("model:sensor").includes(`${stem(name)}.json`);
      const action = { href: link(fitted ? "understand" : "data"), onclick: () => choose(name) };
      return tile(fitted ? "understand" : "data", stem(name), fitted ? t("Fitted") : t("Not fitted yet"), action);
    }))],
    h("", h("h2", t("Demos")), h("p.soft.small", t("Each writes simulated data to a folder of its own, and fits it."))),
    h(".tiles", Object.entries(demos).map(([name, demo]) =>
      tile(demo.tool, told(demo.title), told(demo.text), { onclick: async () => follow(await post(`demos/${name}`)) }))),
  ];
}

// This demo is worth seeing while it runs, which is from when it has a store.
async function watchLive({ output }, panel) {
  while ((await pause(1), panel.isConnected)) {
    const { files } = await get("files");
    if (panel.isConnected && files.some(({ name }) => name === `${output}/plant.db`)) location.hash = link("operate", `${output}/plant.toml`);
  }
}

function showDemo(job) {
  const recipe = job.files.find((file) => file.kind === "recipe");
  if (job.words[1] === "column") choose(recipe.name);
  location.hash = job.words[1] === "column" ? link("understand") : link("tools", "result", job.id);
}
