// Understand: the evidence for a model, what it would say, how it compares, and taking it away.
import { compare } from "./compare.js";
import { card, empty, facts, field, fill, h, header, link, select, tabs, tile } from "./dom.js";
import { jobPanel } from "./job.js";
import { t, told } from "./language.js";
import { report } from "./report.js";
import { address, get, named, post, recipeName, state, stem } from "./state.js";
import { whatIf } from "./whatif.js";

export function verdicts(model) {
  const several = model.targets.length > 1;
  return [
    Object.entries(model.validation).map(([target, score]) => [
      h(`p.verdict.${score.decision.split(" ")[0]}`, several && h("b", target, ". "), told(score.verdict)),
      facts(Object.entries(model.facts[target]).slice(0, 5).map(([name, value]) => [told(name), value])),
    ]),
    model.warnings.map((warning) => h("p.verdict.use.note", told(warning))),
  ];
}

export const download = (name) => ({ href: address("download", { name }), download: "" });

function downloads({ name }, page) {
  const progress = h(".stack");
  const produce = (what) => ({
    onclick: async () => fill(progress, card("", jobPanel(await post("model/produce", { name, what }), (job) => {
      if (job.state !== "done") return;
      const saved = h("a", download(job.output), job.output);
      progress.firstChild.append(h("p", t("It is also in the workbench's folder:"), " ", saved));
      saved.click();
    }))),
  });
  return [
    h("h2", t("For the record")),
    h(".tiles",
      tile("download", t("Model"), t("The one file that softgauge run and predict need."), download(name)),
      page && tile("report", t("Report"), t("One page that opens anywhere, with no network."), download(page)),
      tile("build", t("Recipe"), t("The settings that made this very model."), { href: address("model/recipe", { name }), download: "" }),
      tile("data", t("Estimates"), t("A CSV over the history that it learned from, without lab correction."), produce("estimates"))),
    h("h2", t("For the control system")),
    h(".tiles",
      tile("code", "C99", t("A header and a source file, with test vectors."), produce("c")),
      tile("code", t("Structured Text"), t("An IEC 61131-3 function block for a PLC."), produce("st")),
      tile("code", "ONNX", t("For an edge device or an inference server."), produce("onnx"))),
    progress,
  ];
}

export async function understandPage(tab = "evidence", wanted) {
  const names = state.files.filter((file) => file.kind === "model:sensor").sort((a, b) => b.changed - a.changed).map((file) => file.name);
  const own = stem(recipeName() ?? ""), related = (name) => stem(name) === own || stem(name).replace(/-\d+$/, "") === own;
  const name = names.includes(wanted) ? wanted : names.find(related) ?? names[0];
  const top = (...actions) => header(t("Understand"), t("Check the sensor against what you know of the plant."), actions);
  if (!name) return [top(), empty("understand", t("There is no model yet"), t("Build a sensor, or start a demo from the home page."), h("a.button.primary", { href: link("build") }, t("Go to Build")))];
  const model = await get("model", { name }), page = named("report").find((each) => each === `${stem(name)}.html`);
  const views = new Map([
    ["evidence", [t("Evidence"), () => (page ? report(page) : card("", verdicts(model), h("p.soft", t("Its report is not beside it, so only the verdict can be shown."))))]],
    ["what-if", [t("What if"), () => whatIf(model)]],
    ["compare", [t("Compare models"), () => compare(model, names)]],
    ["download", [t("Download and export"), () => downloads(model, page)]],
  ]);
  return [
    top(field(t("Model"), select(names, name, (each) => (location.hash = link("understand", tab, each))))),
    tabs([...views].map(([key, [label]]) => [key, label, link("understand", key, name)]), tab),
    await views.get(tab)?.[1](),
  ];
}
