// Move the tags, and see what the sensor itself would say.
import { button, card, coalesced, field, fill, h, select } from "./dom.js";
import { measured, number, t, told } from "./language.js";
import { BLUE, GREY, axis, layout, plot } from "./plot.js";
import { post, redraw } from "./state.js";

const MOST_SLIDERS = 30;

function slider(tag, moved) {
  if (tag.words.length) {
    return field(tag.name, select(tag.words.map((word, place) => [String(place), word]), String(Math.round(tag.usual)), (place) => moved(Number(place))));
  }
  const span = tag.high - tag.low, value = measured(tag.usual, span / 10);
  const follow = (other) => ({ target }) => {
    if (target.value === "") return;
    other().value = target === range ? measured(Number(target.value), span / 10) : target.value;
    moved(Number(box.value));
  };
  const range = h("input", { type: "range", min: tag.low, max: tag.high, step: span / 100 || "any", value, ariaLabel: tag.name, oninput: follow(() => box) });
  const box = h("input", { type: "number", step: "any", value, ariaLabel: t("Value of {0}", tag.name), onchange: follow(() => range) });
  return h(".slider", h(".row", h("span.grow", tag.name), box), range);
}

function way(target, result, seconds) {
  const [unit, length] = seconds.at(-1) > 10000 ? [t("hours"), 3600] : [t("minutes"), 60];
  const x = [0, ...seconds].map((each) => each / length), margin = { l: 56, r: 16, t: 36, b: 40 };
  const flat = { x: [0, x.at(-1)], y: [result.usual, result.usual], mode: "lines", line: { color: GREY, dash: "dot" }, hoverinfo: "skip" };
  const reach = (result.high - result.low) / 2, ends = [result.usual, ...result.way];
  const left = ends.map((each) => Math.abs(each - ends.at(-1))), settled = x[left.findLastIndex((each) => each > 0.05 * Math.max(...left)) + 1];
  return {
    data: [flat, { x, y: ends, mode: "lines", line: { color: BLUE, width: 2.5 }, hoverinfo: "x+y" }],
    layout: layout(t("The way there, after a step from the usual values"), 320, {
      xaxis: axis(unit, { range: [0, Math.min(2 * settled || Infinity, x.at(-1))] }), yaxis: axis(`${target.name} ${target.unit}`, { range: [Math.min(...ends) - reach, Math.max(...ends) + reach] }), margin, showlegend: false,
    }),
  };
}

function reading(target, { value, low, high, usual }, { status, reason }) {
  const width = high - low, numeric = typeof value === "number";
  return [
    h(".row", h("h2.grow", target.name), h(`span.badge.${status}`, told(status))),
    h("p.reading", measured(value, width), " ", h("small", target.unit)),
    numeric && h("p.soft", t("90% interval: {0} to {1}", measured(low, width), measured(high, width)), " · ",
      t("{0} from the usual {1}", (value >= usual ? "+" : "") + measured(value - usual, width), measured(usual, width))),
    reason && h(`p.verdict.note.${status === "bad" ? "do" : "use"}`, told(reason)),
  ];
}

export async function whatIf({ name, tags, targets }) {
  const values = new Map(), readings = targets.map(() => h(".stack.tight", { role: "status" })), plots = targets.map(() => plot());
  const update = coalesced(async () => {
    const answer = await post("model/what-if", { name }, Object.fromEntries(values));
    answer.targets.forEach((result, place) => {
      fill(readings[place], reading(targets[place], result, answer));
      plots[place].hidden = !result.way || result.value == null || answer.seconds.length < 2;
      if (!plots[place].hidden) plots[place].draw(way(targets[place], result, answer.seconds));
    });
  });
  await update();
  const shown = tags.toSorted((a, b) => b.share - a.share).slice(0, MOST_SLIDERS);
  return h(".aside",
    card("", h(".row", h("h2.grow", t("Tags")), button(t("Reset"), redraw, ".quiet")),
      shown.map((tag) => slider(tag, (value) => (values.set(tag.name, value), update()))),
      shown.length < tags.length && h("p.soft.small", t("The {0} tags that matter least keep their usual values.", number(tags.length - shown.length)))),
    h(".stack.sticky", targets.map((_, place) => card("", readings[place], plots[place])),
      h("p.soft.small", t("This is what the sensor would show. It learned which tags go together, which need not be what moving one would cause."))));
}
