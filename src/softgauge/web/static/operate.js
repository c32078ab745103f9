// Operate: the live sensors at a glance. Colour is kept for what is abnormal.
import { empty, field, fill, h, header, link, pause, problem, select } from "./dom.js";
import { drawing } from "./icons.js";
import { duration, measured, t, told } from "./language.js";
import { liveSensor } from "./live.js";
import { Problem, get, named } from "./state.js";

const SECONDS = 1, TRENDS_EVERY = 10, MOST_SPARKLINES = 48;

function sparkline(values = []) {
  const known = values.filter((value) => typeof value === "number"), low = Math.min(...known), span = Math.max(...known) - low || 1;
  const steps = values.map((value, place) => typeof value !== "number" ? ""
    : `${typeof values[place - 1] === "number" ? "L" : "M"}${(100 * place) / Math.max(values.length - 1, 1)} ${38 - (36 * (value - low)) / span}`);
  const line = drawing(steps.join(""), "0 0 100 40");
  line.setAttribute("preserveAspectRatio", "none");
  return line;
}

function faceplate(plant, sensor, current, trend) {
  const values = sensor.status === "bad" || !sensor.values.length ? [{ value: null }] : sensor.values;
  return h(`a.card.tile.faceplate.${sensor.status}`, { href: link("operate", plant, sensor.name), ariaLabel: sensor.name, ariaCurrent: current ? "true" : null },
    h(".row", h("b.grow", sensor.name), h(`span.badge.${sensor.status}`, told(sensor.status))),
    values.slice(0, 3).map(({ name, unit, value, low, high }) => [
      h("p.reading", measured(value, high - low), " ", h("small", unit, values.length > 1 && ` ${name}`)),
      low != null && h("p.soft.small", t("90% interval: {0} to {1}", measured(low, high - low), measured(high, high - low)))]),
    sensor.reason && h("p.small", told(sensor.reason)), sensor.advice && h("p", h("span.badge.use", t("needs rebuilding"))),
    sparkline(trend?.[sensor.values[0]?.name]));
}

function troubles(plant, { running, store_problem, links, alarms }) {
  return [
    !running && t("The service is not running. Start it with: softgauge run {0}", plant),
    store_problem,
    ...Object.entries(running ? links : {}).map(([name, why]) => why && t("Trouble with {0}: {1}", name, why)),
    ...Object.entries(running ? alarms : {}).map(([name, level]) => level !== "normal" && t("Alarm {0}: {1}", name, told(level))),
  ].filter(Boolean);
}

export async function operatePage(wanted, sensorName) {
  const plants = named("plant"), name = plants.includes(wanted) ? wanted : plants[0];
  if (!name) {
    return [header(t("Operate"), t("The live sensors, and their lab results.")),
      empty("operate", t("Nothing is in service yet"), t("Put a plant file in this folder, and start it with softgauge run. Its sensors then appear here. The home page has a live demo."),
        h("a.button", { href: link("home") }, t("See the demos")))];
  }
  let now = await get("plant", { name }), said;
  const chosen = now.sensors.find((each) => each.name === sensorName) ?? now.sensors[0], trends = new Map();
  const scan = h("span"), warnings = h(".stack.tight"), plates = h(".tiles"), detail = chosen && liveSensor(name, chosen);
  const show = (lines) => {
    scan.textContent = now.running && now.scanned ? t("Last scan {0}, every {1}", now.scanned.slice(0, 19).replace("T", " "), duration(now.period)) : t("The live sensors, and their lab results.");
    if (said !== (said = String(lines))) fill(warnings, lines.map(problem));
    fill(plates, now.sensors.map((each) => faceplate(name, each, each.name === chosen.name, trends.get(each.name))));
  };
  async function refresh(round) {
    now = await get("plant", { name });
    for (const each of round % TRENDS_EVERY ? [] : now.sensors.slice(0, MOST_SPARKLINES)) {
      trends.set(each.name, await get("plant/trend", { name, sensor: each.name, span: "8h", small: true }));
    }
    show(troubles(name, now));
    await detail?.refresh(now.sensors.find((each) => each.name === chosen.name) ?? chosen, round);
  }
  // A number that can no longer be refreshed must not stay on show.
  const blank = (why) => {
    now = { ...now, running: false, sensors: now.sensors.map((each) => ({ ...each, status: "bad", reason: "" })) };
    show([why]);
  };
  const guarded = async (round) => {
    const late = setTimeout(() => blank(t("The workbench does not answer. Start it again; your files and recipes are safe.")), 10000);
    await refresh(round).catch((error) => (error instanceof Problem ? blank(error.message) : Promise.reject(error))).finally(() => clearTimeout(late));
  };
  await guarded(0);
  (async () => {
    for (let round = 1; await pause(SECONDS), plates.isConnected; round++) await guarded(round);
  })();
  return [
    header(t("Operate"), scan, plants.length > 1 && field(t("Plant"), select(plants, name, (each) => (location.hash = link("operate", each))))),
    warnings, h(now.sensors.length > 2 ? ".stack" : ".aside", plates, detail?.trend), detail?.upkeep,
  ];
}
