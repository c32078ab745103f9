// Trends on one time axis. Each zoom asks the server for that stretch, so every row can be reached.
import { button, card, check, coalesced, field, fill, h, iconButton, segments, select, toast } from "./dom.js";
import { minute, t } from "./language.js";
import { BLUE, ORANGE, axis, fullTime, inert, layout, plot } from "./plot.js";
import { edit, post, put, state, toggled } from "./state.js";

const MOST_LANES = 12, FIRST_LANES = 5, LANE = 92, GAP = 24;
const views = new Map(); // by recipe, so that a visit to another page keeps the zoom

// A shutdown or a spike would otherwise flatten all the rest.
function usualRange(values) {
  const sorted = values.filter((value) => value != null).sort((a, b) => a - b), edge = Math.floor(sorted.length * 0.03);
  const low = sorted[edge], high = sorted.at(-1 - edge);
  return high > low ? { range: [low - (high - low) / 3, high + (high - low) / 3] } : {};
}

function figure(view, { tags, results }, timed) {
  const lanes = view.tags.map((name, place) => [name, { ...tags[place], mode: timed ? "lines" : "markers", line: { color: BLUE, width: 1.1 }, marker: { color: BLUE, size: 3 } }]);
  const dots = results && { ...results, mode: "markers", marker: { color: ORANGE, size: results.x.length > 300 ? 3.5 : 6 }, name: inert(view.results) };
  if (dots) lanes.unshift([view.results, dots]);
  const height = Math.max(lanes.length * LANE, 300), share = 1 / Math.max(lanes.length, 1);
  const settings = layout("", height + 62, {
    margin: { l: 56, r: view.overlay ? 48 : 16, t: 30, b: 32 },
    showlegend: false, annotations: [], hovermode: "closest", dragmode: view.mode, selectdirection: "h", uirevision: view.tags.join() + view.results + view.overlay + view.usual,
    xaxis: axis("", { type: timed ? "date" : "linear", range: [...(view.span ?? view.whole)], anchor: "free", position: 0, uirevision: String(view.span) }),
    shapes: (state.recipe.settings.leave_out ?? []).map(([x0, x1]) => (
      { type: "rect", x0, x1: x1.length > 10 ? x1 : `${x1} 23:59:59`, yref: "paper", y0: 0, y1: 1, fillcolor: "rgba(192,54,44,0.13)", line: { width: 0 } })),
  });
  const scale = (trace) => (view.usual ? usualRange(trace.y) : {});
  const data = lanes.flatMap(([name, trace], place) => {
    const id = place ? place + 1 : "", top = 1 - place * share - GAP / height, over = MOST_LANES + 2 + place;
    settings[`yaxis${id}`] = axis("", { domain: [Math.max(1 - (place + 1) * share, 0), top], fixedrange: true, nticks: 4, meta: inert(name), ...scale(trace) });
    settings.annotations.push({ text: inert(name), xref: "paper", yref: "paper", x: 0, y: top, xanchor: "left", yanchor: "bottom", showarrow: false, font: { weight: 600 } });
    const own = { name: inert(name), ...trace, yaxis: `y${id}` };
    if (!dots || !place || !view.overlay) return [own];
    settings[`yaxis${over}`] = { overlaying: `y${id}`, side: "right", fixedrange: true, showgrid: false, zeroline: false, nticks: 4, tickmode: "auto", color: ORANGE, meta: dots.name, ...scale(dots) };
    return [own, { ...dots, yaxis: `y${over}` }];
  });
  return { data, layout: settings };
}

function viewOf(found) {
  const { name, settings } = state.recipe, { data } = found, names = Object.keys(data.tags), labs = Object.keys(found.labs?.tags ?? {});
  const whole = data.start ? [data.start, data.end].map(fullTime) : [1, data.rows], key = [name, names, labs, whole, settings.target].join();
  const results = found.labs && !(found.labs.start && data.start) ? undefined : settings.target?.find((each) => (found.labs ?? data).tags[each]) ?? labs[0];
  if (!views.has(key)) views.set(key, { tags: names.filter((each) => each !== results).slice(0, FIRST_LANES), results, whole, mode: "zoom" });
  return views.get(key);
}

export async function trends(found) {
  const view = viewOf(found), timed = Boolean(found.data.start), periods = h(".row"), { name } = state.recipe;
  const ends = [0, 1].map(() => h("input", { type: "datetime-local", step: "any", onchange: () => ends.every((end) => end.value) && ends[0].value < ends[1].value && zoom(ends.map((end) => end.value), true) }));
  const fetched = async (now = { ...view }) => figure(now, await post("trends", { name }, { tags: now.tags, results: now.results, span: now.span }), timed);
  const refresh = coalesced(async () => chart.draw(await fetched()));
  const showEnds = () => timed && ends.forEach((end, place) => (end.value = fullTime((view.span ?? view.whole)[place])));

  function zoom(span, typed) {
    view.span = span;
    if (!typed) showEnds();
    refresh();
  }

  async function changePeriods(change) {
    await edit((settings) => put(settings, "leave_out", change(settings.leave_out ?? [])));
    showPeriods();
    refresh();
  }

  const leaveOut = (span) => changePeriods((list) => [...list, span.map(fullTime).sort()]);
  const showPeriods = () => fill(periods, (state.recipe.settings.leave_out ?? []).map(([start, end]) =>
    h("span.row.period", t("Left out: {0} to {1}", minute(start), minute(end)),
      iconButton("close", t("Use this period again"), () => changePeriods((list) => list.filter((each) => String(each) !== String([start, end])))))));

  const chart = plot(await fetched(), (area) => {
    area.on("plotly_relayout", (change) => {
      if (change["xaxis.autorange"]) zoom(null);
      else if (Object.keys(change).some((key) => key.startsWith("xaxis.range"))) zoom([...area.layout.xaxis.range]);
    });
    area.on("plotly_selected", (chosen) => chosen?.range && leaveOut(chosen.range.x).finally(() => Plotly.relayout(area, { selections: [] })));
  });
  const change = (key) => (value) => ((view[key] = value), refresh());
  const chip = (tag) => check(tag, view.tags.includes(tag), (wanted, box) => {
    if (!wanted || view.tags.length < MOST_LANES) return change("tags")(toggled(view.tags, tag, wanted));
    box.checked = false;
    toast(t("At most {0} tags can be drawn at once.", MOST_LANES));
  });
  const chips = Object.keys(found.data.tags).map(chip), labs = timed && found.labs?.start ? Object.keys(found.labs.tags) : [];
  const find = (event) => chips.forEach((each) => (each.hidden = !each.textContent.toLowerCase().includes(event.target.value.toLowerCase())));
  showEnds();
  showPeriods();
  return card("",
    h(".row.chips", chips.length > 12 && h("input", { type: "search", placeholder: t("Find a tag"), ariaLabel: t("Find a tag"), oninput: find }), chips),
    h(".row",
      timed && segments(t("What dragging does"), [["zoom", t("Drag to zoom")], ["select", t("Drag to leave out")]], view.mode, change("mode")),
      button(t("Show all"), () => zoom(null)), h(".grow"),
      labs.length > 1 && select(labs, view.results, change("results"), t("Lab results")),
      check(t("Scale to the usual range"), view.usual, change("usual")),
      view.results && check(t("Labs over each tag"), view.overlay, change("overlay"))),
    periods, chart,
    timed && h(".row.ends", field(t("from"), ends[0]), field(t("to"), ends[1]),
      button(t("Leave out this period"), () => (view.span ? leaveOut(view.span) : toast(t("Zoom in on the period first."))))));
}
