"""The report on a controller, beside the best fixed PID."""

import numpy as np

from softgauge.build.control.tuning import FIXED, NEURAL, Tuning
from softgauge.control import Controller
from softgauge.report.figures import BLUE, INK, ORANGE, Figure, figure, line
from softgauge.report.page import Page
from softgauge.report.plant import lasting, time_axis

PERFORMANCE_HEADER = ("on the model", "error after setpoint steps", "error after loads", "travel in a scan")
SHOWN_HOLDS = 8


def verdict(controller: Controller) -> tuple[str, str]:
    fixed, neural = controller.performance[FIXED], controller.performance[NEURAL]
    text = (
        f"On the model, the neural PID has {neural.setpoint_error / fixed.setpoint_error:.0%} of the best "
        "fixed "
        f"PID's error after setpoint steps, {neural.load_error / fixed.load_error:.0%} after loads, and "
        f"{neural.travel / fixed.travel:.0%} of its actuator travel. Run it advisory on the plant first."
    )
    return text, "use with care" if controller.warnings else "deploy"


def performance_rows(controller: Controller) -> list[tuple[object, ...]]:
    return [(name, p.setpoint_error, p.load_error, p.travel) for name, p in controller.performance.items()]


def gain_facts(controller: Controller) -> dict[str, object]:
    kp, ki, kd = controller.fixed_gains
    scan, unit = (controller.period, "s") if controller.period else (1.0, "scans")
    return {"Kp": kp, "Ki": ki, "Kd": kd, f"Ti ({unit})": scan * kp / ki, f"Td ({unit})": scan * kd / kp}


def controller_report(tuning: Tuning, subtitle: str = "") -> Page:
    controller, design = tuning.controller, tuning.design
    page = Page(f"Controller of {controller.target}", subtitle)
    page.verdict(*verdict(controller))
    page.facts(
        {
            "moves": controller.input,
            "limits": "{:.4g} to {:.4g}".format(*controller.limits),
            "setpoints": "{:.4g} to {:.4g}".format(*controller.setpoints),
            "dead time": lasting(controller.dead_time, controller.period),
        }
    )
    if controller.warnings:
        page.notes(controller.warnings)
    page.table(PERFORMANCE_HEADER, performance_rows(controller))
    page.text("Mean absolute values, on a tour of setpoints and loads that neither was tuned on.")
    page.heading("The best fixed PID")
    page.facts(gain_facts(controller))
    page.text(
        "In each scan, du = Kp de + Ki e + Kd d²e, with e = setpoint − measurement, in the tags' own units. "
        "In the standard form, the gain is Kp, with the times Ti and Td. A negative gain means direct action."
    )
    page.heading("Setpoint steps")
    page.figures(*_runs(tuning, slice(0, SHOWN_HOLDS * design.hold)))
    page.heading("A load disturbance")
    first = int(np.argmax(tuning.tour.loaded[tuning.tour.start :]))
    page.figures(*_runs(tuning, slice(first - design.hold // 4, first + design.hold)))
    page.heading("Across the range")
    page.figures(_schedule(tuning))
    return page


def _runs(tuning: Tuning, scans: slice) -> list[Figure]:
    controller, design = tuning.controller, tuning.design
    setpoints = tuning.tour.rows[tuning.tour.start :, 0][scans] * design.span + design.origin
    x, unit = time_axis(controller.period, np.arange(len(setpoints)))
    measured, outputs = [line(x, setpoints, "setpoint", INK, dash="dot", width=1)], []
    for name, colour in ((FIXED, ORANGE), (NEURAL, BLUE)):
        shares = tuning.runs[name][:, scans]
        measured.append(line(x, shares[0] * design.span + design.origin, name, colour))
        outputs.append(line(x, shares[1] * design.reach + design.limits[0], name, colour))
    return [figure(controller.target, measured, unit), figure(controller.input, outputs, unit)]


def _schedule(tuning: Tuning) -> Figure:
    """The gains at rest, as multiples of the fixed ones."""
    controller, gains = tuning.controller, []
    setpoints = np.linspace(*controller.setpoints, 30)
    for setpoint in setpoints:
        loop = controller.start(adapt=False)
        for _ in range(30):
            loop.step(setpoint, setpoint)
        gains.append(np.divide(loop.gains, controller.fixed_gains))
    traces = [
        line(setpoints, each, name)
        for name, each in zip(("Kp", "Ki", "Kd"), np.transpose(gains), strict=True)
    ]
    return figure("The neural PID's gains at rest", traces, controller.target, "times the fixed gain")
