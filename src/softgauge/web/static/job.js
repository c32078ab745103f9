// A command at work: its steps, its learning curve, and a way to cancel it.
import { button, fill, h, more, pause, problem } from "./dom.js";
import { duration, t, told } from "./language.js";
import { axis, layout, plot } from "./plot.js";
import { get, post } from "./state.js";

const STATES = {
  running: [t("Working"), ""],
  done: [t("Finished"), ""],
  failed: [t("Stopped by a problem"), ".do"],
  cancelled: [t("Cancelled"), ""],
  interrupted: [t("Interrupted by a restart"), ".use"],
};

export async function lastJob(topic) {
  const job = (await get("jobs")).find((each) => each.topic === topic);
  return job && get(`jobs/${job.id}`);
}

export const quoted = (word) => (/^[\w./=:-]+$/.test(word) ? word : `"${word.replaceAll('"', '\\"')}"`);

function curves(runs) {
  const data = runs.map((run) => {
    const least = Math.min(...run.map(([, loss]) => loss));
    return { x: run.map(([epoch]) => epoch), y: run.map(([, loss]) => loss), least, mode: "lines", line: { width: 1.6 }, hoverinfo: "x+y" };
  });
  const yaxis = axis(t("training loss"), { type: data.every((run) => run.least > 0) ? "log" : "linear" });
  const margin = { l: 56, r: 16, t: 36, b: 40 };
  return { data, layout: layout(t("Learning curve of each model"), 240, { xaxis: axis(t("epoch")), yaxis, margin, showlegend: false }) };
}

// `ended` is given the job once it has stopped, whatever the cause.
export function jobPanel(job, ended) {
  const status = h(".row.grow", { role: "status" }), clock = h("span.soft.small"), bar = h("progress", { ariaLabel: t("Working") });
  const trouble = h(".stack"), log = h("pre"), curve = plot();
  const cancel = button(t("Cancel"), () => post(`jobs/${job.id}/cancel`));
  const panel = h(".stack.tight.job", h(".row", status, clock, cancel), bar, trouble, curve, more(t("Command and log"), log));
  let drawn = "";

  function show() {
    const [label, tone] = STATES[job.state], running = job.state === "running";
    const step = running ? told(job.steps.at(-1) ?? "Starting") : "";
    if (status.textContent !== label + step) fill(status, h(`span.badge${tone}`, label), step);
    clock.textContent = job.state === "interrupted" ? "" : duration(Math.round(job.seconds));
    bar.hidden = cancel.hidden = !running;
    fill(trouble, job.problem && problem(job.problem));
    log.textContent = [["softgauge", ...job.words].map(quoted).join(" "), "", ...job.steps, job.printed].join("\n");
    curve.hidden = !job.curves.length;
    if (drawn !== (drawn = String(job.curves)) && drawn) curve.draw(curves(job.curves));
  }

  (async () => {
    show();
    while (job.state === "running") {
      await pause(0.4);
      if (!panel.isConnected) return;
      job = await get(`jobs/${job.id}`).catch(() => ({ ...job, steps: [t("Waiting for the workbench to answer")] }));
      show();
    }
    await ended(job);
  })();
  return panel;
}
