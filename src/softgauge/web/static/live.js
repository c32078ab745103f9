// One live sensor: its trend, its lab results, and its models.
import { ask, button, card, facts, field, fill, h, segments, select, table, toast } from "./dom.js";
import { jobPanel } from "./job.js";
import { minute, number, t, told } from "./language.js";
import { GREY, INK, ORANGE, axis, layout, plot } from "./plot.js";
import { get, named, post } from "./state.js";

const SPANS = [["10min", t("{0} min", 10)], ["1h", t("{0} h", 1)], ["8h", t("{0} h", 8)], ["24h", t("{0} h", 24)], ["7d", t("{0} d", 7)]];
const ABNORMAL = { held: ".uncertain", rejected: ".bad" };
const EVERY = 3; // rounds of the overview
const wall = (time) => time.replace(/(Z|[+-]\d\d:\d\d)$/, ""); // the plant's clock, not this browser's

// No line may run across a time when the service was away.
function broken(trend) {
  const steps = trend.time.map((time, row) => Date.parse(time) - Date.parse(trend.time[row - 1] ?? time));
  const usual = steps.toSorted((a, b) => a - b)[steps.length >> 1];
  return Object.fromEntries(Object.entries(trend).map(([key, column]) =>
    [key, column.flatMap((value, row) => (steps[row] > 10 * usual ? [key === "time" ? value : null, value] : [value]))]));
}

function figure(trend, labs, target, span) {
  const x = trend.time.map(wall), y = trend[target] ?? [];
  const shown = labs.filter((lab) => lab.target === target && lab.value != null && !["amended", "withdrawn"].includes(lab.outcome) && wall(lab.sampled) >= x[0]);
  const taken = shown.filter((lab) => !ABNORMAL[lab.outcome]), doubted = shown.filter((lab) => ABNORMAL[lab.outcome]);
  // A mistyped result stands at the edge, or it would flatten the trend.
  const sound = [...y, ...(trend[`${target}_low`] ?? []), ...(trend[`${target}_high`] ?? []), ...taken.map((lab) => lab.value)].filter(Number.isFinite);
  const low = Math.min(...sound), high = Math.max(...sound), room = (high - low) / 2;
  const place = ({ value }) => (sound.length ? Math.min(Math.max(value, low - room), high + room) : value);
  const symbol = (lab) => (place(lab) === lab.value ? "diamond" : place(lab) > lab.value ? "triangle-down" : "triangle-up");
  const dots = (some, color) => ({
    x: some.map((lab) => wall(lab.sampled)), y: some.map(place), text: some.map((lab) => String(lab.value)), mode: "markers", hoverinfo: "x+text",
    marker: { size: 9, symbol: some.map(symbol), color, line: { color: INK, width: 1.5 } },
  });
  const data = [
    ...band(x, trend[`${target}_low`] ?? [], trend[`${target}_high`] ?? []),
    { x, y, name: t("estimate"), mode: "lines", line: { color: INK, width: 1.5 } },
    trend[`${target}_shadow`] && { x, y: trend[`${target}_shadow`], name: t("shadow model"), mode: "lines", line: { color: GREY, dash: "dash" } },
    trend.status.includes("uncertain") && { x, y: y.map((value, row) => (trend.status[row] === "uncertain" ? value : null)), name: t("uncertain"), mode: "markers", marker: { color: ORANGE, size: 4 } },
    { ...dots(taken, "#fff"), name: t("lab result") },
    doubted.length > 0 && { ...dots(doubted, ORANGE), name: t("held or rejected"), mode: "markers+text", textposition: "middle left", cliponaxis: false },
  ];
  return { data: data.filter(Boolean), layout: layout("", 260, { margin: { l: 56, r: 16, t: 30, b: 36 }, xaxis: axis("", { type: "date" }), yaxis: axis(target), showlegend: true, uirevision: span + target }) };
}

// Each unbroken stretch is its own shape, so that a bad period stays empty.
function band(times, low, high) {
  const x = [], y = [];
  for (let start = 0, end = 0; start < low.length; start = ++end) {
    while (low[end] != null) end++;
    if (end === start) continue;
    x.push(...times.slice(start, end), ...times.slice(start, end).reverse(), null);
    y.push(...low.slice(start, end), ...high.slice(start, end).reverse(), null);
  }
  return x.length ? [{ x, y, name: t("90% interval"), mode: "none", fill: "toself", fillcolor: "rgba(102,112,133,0.16)", hoverinfo: "skip" }] : [];
}

function labRows(labs, send) {
  const amend = async (lab) => {
    const value = h("input", { required: true, inputMode: "decimal", value: lab.value });
    if (await ask(t("Amend the result of {0}", minute(lab.sampled)), field(t("Result"), value), t("Amend"))) await send("lab", { ...lab, value: value.value });
  };
  const withdraw = async (lab) =>
    (await ask(t("Withdraw the result of {0}?", minute(lab.sampled)), h("p", t("The correction is worked out again without it.")), t("Withdraw"))) && send("withdraw", lab);
  const several = new Set(labs.map((lab) => lab.target)).size > 1;
  const listed = table([t("sampled"), t("lab result"), t("estimate"), t("moved it by"), t("outcome"), ""], labs.map((lab) => [
    h("time", minute(lab.sampled)), [lab.value ?? "–", several && h("span.soft", " ", lab.target)], number(lab.estimate, 5), number(lab.moved, 2),
    h(`span.badge${ABNORMAL[lab.outcome] ?? ""}`, told(lab.outcome)),
    !["amended", "withdrawn"].includes(lab.outcome) && h(".row.actions", button(t("Amend"), () => amend(lab), ".quiet"), button(t("Withdraw"), () => withdraw(lab), ".quiet")),
  ]));
  listed.querySelectorAll("tr:has(td)").forEach((row, place) =>
    labs[place].reason && row.after(h("tr.why", h("td.soft.small", { colSpan: 6 }, told(labs[place].reason)))));
  return listed;
}

function labForm(targets, send) {
  const target = select(targets.length > 1 ? [["", ""], ...targets] : targets);
  target.required = true;
  const sampled = h("input", { type: "datetime-local", step: 1, required: true }), value = h("input", { required: true, inputMode: "decimal", size: 9, autocomplete: "off" });
  const onsubmit = (event) => {
    event.preventDefault();
    send("lab", { sampled: sampled.value, value: value.value, target: target.value }).then(() => event.target.reset());
  };
  return h("form.row.ends", { onsubmit }, field(t("Sampled, on the plant's clock"), sampled), targets.length > 1 && field(t("Target"), target), field(t("Result"), value), h("button", t("Enter the result")));
}

function models(sensor, review, act, refit) {
  const candidate = select(named("model:sensor", "model:oxygen"), undefined, undefined, t("A model to run in shadow"));
  const promote = async () => {
    if (!(await ask(t("Promote the shadow model?"), h("p", t("Its estimates will go to the plant. You can roll back.")), t("Promote")))) return;
    const { refused } = await act("promote");
    if (refused && (await ask(t("The evidence does not support it"), h("p", told(refused)), t("Promote anyway")))) await act("promote", { force: true });
  };
  const rollBack = async () => (await ask(t("Roll back to the previous model?"), h("p", t("Its estimates will go to the plant.")), t("Roll back"))) && act("roll-back");
  return [
    review.advice && h("p.verdict.use.note", told(review.advice)),
    facts([[t("in service"), sensor.model ?? "–"], [t("in shadow"), sensor.shadow ?? "–"], [t("previous"), sensor.previous ?? "–"]], ".compact"),
    review.errors.filter((each) => each.results > 1 || each.compared).map((each) => h("p.soft", review.errors.length > 1 && `${each.target}. `,
      each.results < 2 ? null : t("RMSE {0} over {1} results. It was {2} when validated, and holding the last lab gives {3}.", number(each.rmse, 3), each.results, number(each.validated, 3), number(each.holding, 3)),
      each.compared > 0 && [" ", t("Over {0} results, the shadow has {1}, against {2}.", each.compared, number(each.shadow_rmse, 3), number(each.active_rmse, 3))])),
    h(".row.actions", Object.assign(candidate, { className: "grow" }), button(t("Run it in shadow"), () => candidate.value && act("shadow", { model: candidate.value }))),
    h(".row", Object.assign(button(t("Promote"), promote), { disabled: !sensor.shadow }), Object.assign(button(t("Roll back"), rollBack), { disabled: !sensor.previous }),
      sensor.shadow && button(t("Stop the shadow"), () => act("shadow")), button(t("Refit on its record"), refit)),
  ];
}

export function liveSensor(name, first) {
  const query = { name, sensor: first.name }, learns = first.kind === "sensor", chart = plot(), drawn = new Map();
  const [labs, model, events, picker, refitting] = [0, 1, 2, 3, 4].map(() => h(".stack"));
  let sensor = first, span = "8h", target;
  // A part is drawn again only when it has changed, so that nothing moves under the user's hand.
  const show = (place, source, content) => drawn.get(place) !== drawn.set(place, JSON.stringify(source)).get(place) && fill(place, content());

  async function load() {
    const [trend, record] = await Promise.all([get("plant/trend", { ...query, span }), get("plant/record", { ...query, labs: learns })]);
    const targets = learns ? record.review.errors.map((each) => each.target) : Object.keys(trend).filter((key) => !/^(time|status|reason)$|_(low|high)$/.test(key));
    target ??= targets[0] ?? sensor.values[0]?.name;
    show(picker, targets, () => targets.length > 1 && select(targets, target, (each) => ((target = each), load()), t("Target")));
    show(labs, record.labs, () => (record.labs.length ? labRows(record.labs, send) : h("p.soft", t("No result has come in yet."))));
    if (learns) show(model, [record.review, sensor.model, sensor.shadow, sensor.previous], () => models(sensor, record.review, act, refit));
    show(events, record.events, () => table([t("time"), t("event")], record.events.map((event) => [h("time.soft", minute(event.time)), told(event.text)])));
    await chart.draw(figure(broken(trend), record.labs, target ?? "", span));
  }

  async function send(route, { sampled, value, target }) {
    const result = await post(`plant/${route}`, query, { sampled, value: String(value), target });
    toast(t("The result is stored: {0}.", [told(result.outcome), told(result.reason ?? "")].filter(Boolean).join(", ")), result.outcome === "rejected");
    await load();
  }

  async function act(route, rest) {
    const answer = await post(`plant/${route}`, { ...query, ...rest });
    if (answer.said) toast(told(answer.said));
    return answer;
  }

  const refit = async () => fill(refitting, jobPanel(await act("refit"), load));
  return {
    trend: card("", h(".row", h("h2.grow", first.name), picker, segments(t("Time span"), SPANS, span, (each) => ((span = each), load()))), chart),
    upkeep: learns
      ? h(".halves.upkeep", card(t("Lab results, and how each corrected the sensor"), labForm(first.values.map((each) => each.name), send), labs),
        h(".stack", card(t("Models"), model, refitting), card(t("Events"), events)))
      : card(t("Events"), events),
    refresh: (now, round) => ((sensor = now), round % EVERY ? null : load()),
  };
}
