// A recipe's finer settings, for those who want them. An empty one is left to softgauge.
import { check, field, fill, h, select } from "./dom.js";
import { t } from "./language.js";
import { edit, put, state } from "./state.js";

const FAMILIES = [
  ["auto", t("Automatic")], ["gp", t("Gaussian process")], ["linear", t("Linear")], ["ridge", t("Ridge")], ["pls", "PLS"],
  ["stepwise", t("Stepwise")], ["bp", t("BP network")], ["rbf", t("RBF network")], ["elman", t("Elman network")], ["fuzzy", t("Fuzzy network")],
];
const TRAINERS = [
  ["lm-br", t("Levenberg-Marquardt, Bayesian")], ["lm", "Levenberg-Marquardt"], ["cg", t("Conjugate gradient")], ["bfgs", "L-BFGS"], ["adam", "Adam"],
  ["gd", t("Gradient descent")], ["gda", t("Gradient descent, adaptive rate")], ["sgd", t("Sample by sample")], ["es", t("Evolution")],
];
// Each is its key, its label, and its choices or its kind.
const TRAINING = [
  ["solver", t("Trainer"), TRAINERS], ["learning_rate", t("Learning rate"), "number"], ["momentum", t("Momentum"), "number"],
  ["max_iter", t("Most epochs"), "count"], ["goal", t("Goal (MSE)"), "number"],
];
const OF_FAMILY = {
  bp: [["hidden_layer_sizes", t("Units in each layer"), "layers"], ["activation", t("Activation"), ["tanh", "logistic", "relu", "saturating", "linear"]], ...TRAINING],
  rbf: [["n_centres", t("Centres"), "count"], ["width", t("Width"), "number"]],
  elman: [["hidden_units", t("Hidden units"), "count"], ...TRAINING],
  fuzzy: [["n_terms", t("Terms for each tag"), "count"], ["max_rules", t("Most rules"), "count"]],
  pls: [["n_components", t("Components"), "count"]],
  ridge: [["alpha", t("Penalty"), "number"]],
  stepwise: [["f_enter", t("F to enter"), "number"], ["f_remove", t("F to remove"), "number"]],
};
const GENERAL = [
  ["lab_delay", t("The lab's delay"), "4h"],
  ["longest_delay", t("Longest process delay"), "2h"],
  ["correction", t("Lab correction"), [["kalman", t("Kalman")], ["bias", t("Classic bias update")], ["none", t("None")]]],
  ["outliers", t("Gross errors"), [["hampel", "Hampel"], ["3-sigma", "3σ"], ["none", t("Keep them")]]],
];
const KINDS = {
  number: [{ type: "number", step: "any", min: 0 }, Number],
  count: [{ type: "number", min: 1 }, Number],
  layers: [{ pattern: "\\s*\\d+([ ,]+\\d+)*\\s*", placeholder: t("such as {0}", "12, 6") }, (text) => text.match(/\d+/g).map(Number)],
};

function control([key, label, kind], values, holder) {
  const save = (value) => edit((each) => put(holder(each), key, value));
  if (Array.isArray(kind)) return field(label, select([["", t("automatic")], ...kind], String(values[key] ?? ""), save));
  const [settings, parse] = KINDS[kind] ?? [{ placeholder: t("such as {0}", kind) }, String];
  const onchange = ({ target }) => target.reportValidity() && save(target.value && parse(target.value));
  return field(label, h("input", { placeholder: t("automatic"), ...settings, value: values[key] ?? "", onchange }));
}

function limits({ limits: now = [] }) {
  if (!Array.isArray(now)) return null; // they are by target, which only a typed recipe can say
  const onchange = () => edit((each) => put(each, "limits", ends.some((end) => end.value) ? ends.map((end, side) => Number(end.value || (side ? 1e30 : -1e30))) : null));
  const ends = [0, 1].map((side) => h("input", { type: "number", step: "any", value: Math.abs(now[side]) < 1e30 ? now[side] : "", onchange }));
  return [field(t("Lowest possible result"), ends[0]), field(t("Highest possible result"), ends[1])];
}

export function settingsForm() {
  const { settings } = state.recipe, family = h(".fields");
  const chooseFamily = (model) => edit((each) => (delete each.settings, Object.assign(each, { model }))).then(showFamily);
  function showFamily() {
    const { model = "auto", settings: own = {} } = state.recipe.settings;
    return fill(family, field(t("Family"), select(FAMILIES, model, chooseFamily)),
      (OF_FAMILY[model] ?? []).map((each) => control(each, own, (recipe) => (recipe.settings ??= {}))));
  }
  const flag = (key, label) => check(label, settings[key], (on) => edit((each) => (each[key] = on)));
  return [
    showFamily(),
    h(".fields", GENERAL.map((each) => control(each, settings, (recipe) => recipe)), limits(settings)),
    flag("log_target", t("Model the logarithm, as for an impurity")),
    flag("classes", t("The target's numbers name classes")),
  ];
}
