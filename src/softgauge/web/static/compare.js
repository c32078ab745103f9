// The models of one target, side by side.
import { card, h, link, table } from "./dom.js";
import { duration, local, minute, number, t, told } from "./language.js";
import { BLUE, GREY, axis, inert, layout, plot } from "./plot.js";
import { get, state } from "./state.js";

const MOST_MODELS = 40, MOST_TAGS = 12;
const DATA = ["data", "labs", "leave_out", "lab_delay", "limits"]; // what decides the results that are scored

function errors(models, target) {
  const scores = models.map((model) => model.validation[target]), classes = scores[0].accuracy != null;
  const [rival, error] = Object.entries(scores[0].baselines)[0];
  const x = [...scores.map((score) => score.rmse), error].map((each) => (classes ? 100 * each ** 2 : each));
  const bars = { type: "bar", orientation: "h", x, y: [...models.map((model) => inert(model.name)), told(rival)], text: x.map((each) => number(each, 3)), marker: { color: [...models.map(() => BLUE), GREY] }, hoverinfo: "skip" };
  return plot({ data: [bars], layout: layout(t("Error on results that the model had not seen"), 120 + 34 * x.length, {
    margin: { l: 56, r: 16, t: 36, b: 40 }, xaxis: axis(classes ? "%" : "RMSE"), yaxis: axis("", { type: "category", autorange: "reversed", ticksuffix: " " }),
  }) });
}

function gains(models, target) {
  const tags = [...new Set(models.flatMap((model) => (model.effects[target] ?? []).slice(0, MOST_TAGS).map((effect) => effect.tag)))];
  const cell = (effect) => effect?.gain == null ? "–" : [
    (effect.gain > 0 ? "+" : "") + number(effect.gain, 3), effect.delay > 0 && effect.share >= 0.02 && h("span.soft", " ", t("after {0}", duration(effect.delay)))];
  return table([t("tag"), ...models.map((model) => model.name)],
    tags.map((tag) => [tag, ...models.map((model) => cell(model.effects[target]?.find((effect) => effect.tag === tag)))]));
}

export async function compare(current, names) {
  const others = await Promise.allSettled(names.filter((name) => name !== current.name).slice(0, MOST_MODELS).map((name) => get("model", { name })));
  return Object.keys(current.validation).map((target) => {
    const models = [current, ...others.map((each) => each.value).filter((model) => model?.validation[target])];
    const unlike = new Set(models.map((model) => JSON.stringify([DATA.map((key) => model.recipe[key]), model.validation[target].results]))).size > 1;
    const names = Object.keys(current.facts[target]).slice(0, 5);
    const rows = models.map((model) => {
      const { decision } = model.validation[target], file = state.files.find((each) => each.name === model.name);
      return [h("a", { href: link("understand", "evidence", model.name) }, model.name), minute(local(file.changed)), model.recipe.model ?? t("automatic"),
        model.tags.length, ...names.map((name) => model.facts[target][name]), h(`span.badge.${decision.split(" ")[0]}`, told(decision))];
    });
    return [
      card(target, table([t("Model"), t("made"), t("Family"), t("Tags"), ...names.map((name) => told(name)), t("verdict")], rows),
        models.length < 2 && h("p.soft", t("Build again with other settings, and both models will stand here.")),
        unlike && h("p.verdict.use.note", t("These models were not checked on the same results, so small differences mean little."))),
      h(".halves", card("", errors(models, target)), card(t("Gains and delays"), gains(models, target))),
    ];
  });
}
