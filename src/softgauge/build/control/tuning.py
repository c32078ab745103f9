"""From a model of the plant to its best fixed PID, and to a neural one that must do better."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import numpy as np

from softgauge import solvers
from softgauge.arrays import Array
from softgauge.build.control import law
from softgauge.build.control.design import Design, Ends, design_for
from softgauge.build.control.experiment import Experiment
from softgauge.build.control.law import Identifier
from softgauge.build.control.rehearsal import LoopLoss, Rehearsal, Scan, Tour, tour
from softgauge.build.control.shapes import Shape, curved, linear
from softgauge.control.controller import Controller, Performance
from softgauge.control.identified import PLAIN, TYPICAL, Identified
from softgauge.cores import one_blas_thread, side_by_side
from softgauge.errors import InputError
from softgauge.graph import Signal, short
from softgauge.models.plant import PlantNetwork, Runs

SCANS = 4500  # of the tour that trains
WORK = 130_000  # scans times epochs
FIXED_PRICE, NEURAL_PRICE = 0.03, 0.12  # the share of error that is worth the same share of travel
TRAVEL = 0.8  # of the fixed PID's, which leaves room for a plant that differs from its model
CLEAR_GAIN = 0.65  # of the fixed PID's error
FIXED, NEURAL = "fixed PID", "neural PID"


@dataclass(frozen=True)
class Tuning:
    """A controller, and for each law its measurements and outputs, in shares, on a tour that it never saw."""

    controller: Controller
    design: Design
    tour: Tour
    runs: dict[str, Array]


def tune(
    model: Identified,
    limits: Ends,
    *,
    moved: str | None = None,
    setpoints: Ends | None = None,
    rate: float | None = None,
    effort: float = 1.0,
    progress: Callable[[str], None] = lambda step: None,
) -> Tuning:
    """`moved` names the input that the controller moves, and `rate` is its largest move in a scan."""
    design = design_for(model, limits, moved, setpoints, rate)
    if not 0.1 <= effort <= 10:
        raise InputError(f"--effort is {effort:g}, and must be from 0.1 to 10.")
    with one_blas_thread():
        progress("Finding the best fixed PID")
        course = tour(design, round(SCANS * effort), 0)
        fixed, run = _fixed(design, course)
        progress("Training the identifier and the tuner")
        identifier, weights = _trained(design, course, fixed, run)
        check, warnings = tour(design, SCANS, 1, varied=False), _warnings(design)
        runs = {
            FIXED: Rehearsal(design, partial(law.bare, design, None), len(fixed), PLAIN, check).runs(
                fixed[None]
            )[0],
            NEURAL: _checked(design, identifier, weights, check),
        }
    errors = {name: np.abs(run[0] - check.rows[check.start :, 0]).mean() for name, run in runs.items()}
    if not errors[NEURAL] < errors[FIXED]:
        identifier, weights, runs[NEURAL] = None, fixed, runs[FIXED]
        warnings.append(
            "The neural PID did no better than the fixed one, so this controller has fixed gains."
        )
    elif identifier is None:
        warnings.append("The identifier did not help, so this controller schedules its gains without one.")
    kp, ki, kd = short(np.exp(fixed[law.CENTRE]) * design.reach / design.span, 4).tolist()
    controller = Controller(
        input=model.inputs[design.number].name,
        target=model.target.name,
        units=(model.inputs[design.number].unit, model.target.unit),
        limits=limits,
        setpoints=design.setpoints,
        rate=design.rate,
        period=model.period,
        dead_time=design.dead_time,
        fixed_gains=(kp, ki, kd),
        performance={name: _performance(design, check, run) for name, run in runs.items()},
        warnings=warnings,
        graph=law.controller_graph(design, identifier, weights, adapts=True),
        frozen=law.controller_graph(design, identifier, weights, adapts=False),
    )
    return Tuning(controller, design, check, runs)


def _rehearsal(design: Design, identifier: Identifier | None, course: Tour) -> Rehearsal:
    return Rehearsal(design, partial(law.bare, design, identifier), law.READOUT.stop, TYPICAL, course)


def _minimised(loss: LoopLoss, epochs: int) -> Array:
    start = np.zeros(len(loss.free))
    steps = solvers.levenberg_marquardt(loss, start, damping=0.1 * loss.value(start), tolerance=0.01)
    return loss.whole(solvers.train(steps, solvers.Stop(epochs))[0])


def _fixed(design: Design, course: Tour) -> tuple[Array, Array]:
    """A coarse grid, and then downhill. Gives the weights, and their errors and moves."""
    rehearsal, dead = _rehearsal(design, None, course), design.dead_time
    middle = np.diff(np.interp([0.2, 0.8], design.steady[1], design.steady[0]))[0] / 0.6
    sizes = np.geomspace(0.02 * max(middle, 0.05), 60, 12)
    grid = [[kp, kp / (dead * ti), kp * dead * 0.25] for kp, ti in product(sizes, (0.5, 2, 6, 20))]
    trials = np.array([law.fixed_weights(np.array(gains)) for gains in grid])
    errors, travels = np.abs(rehearsal.misses(trials)).mean(axis=2).T
    best = trials[np.argmin(errors * (travels + 5 * rehearsal.least_travel) ** (5 * FIXED_PRICE))]
    weights = _minimised(LoopLoss(rehearsal, best, np.arange(3), FIXED_PRICE, decay=1e-4), 25)
    return weights, rehearsal.misses(weights[None])[0]


def _usual_travel(moves: Array, hold: int) -> float:
    """Without the excess of the few setpoints at which a fixed PID rings, which would be no standard."""
    travels = np.abs(moves).reshape(-1, hold).mean(axis=1)
    return float(np.minimum(travels, 2 * np.median(travels)).mean())


def _identifier(design: Design, fixed: Array, scans: int) -> Identifier:
    """It learns from the model in closed loop, which keeps the record where the controller will work."""
    course = tour(replace(design, hold=max(design.hold // 3, 10)), scans, 2, varied=False)
    course.rows[:, 3] = 0
    course.rows[:, 1] += np.repeat(
        np.random.default_rng(0).normal(0, 0.02, len(course.rows)), design.dead_time
    )[: len(course.rows)]
    rehearsal = Rehearsal(design, partial(law.bare, design, None), len(fixed), PLAIN, course)
    measured, output = rehearsal.runs(fixed[None])[0]
    known = output.clip(design.steady[0][0], design.steady[0][-1])
    experiment = Experiment(2 * known[:, None] - 1, 2 * measured - 1, [(0, len(output))])
    shape = Shape("elman", 5, 1, (design.dead_time,), 5)
    straight = linear(shape.straight, experiment).network

    def attempt(seed: int) -> tuple[float, Identifier]:
        network = curved(shape, straight, experiment, np.random.default_rng(seed), 50).network
        deaf = replace(network, observer=np.zeros_like(network.observer))  # as it runs beside the plant
        contexts, unrest = zip(
            *(_settled(deaf, level, 20 * design.hold) for level in design.steady[0]), strict=True
        )
        whole = experiment.course(shape.taps, len(output))
        error = np.std((deaf.simulate(whole.runs) - whole.runs.measured)[design.hold :])
        return error + 100 * max(unrest), Identifier(network, short(np.transpose(contexts), 7))

    return min(side_by_side(attempt, range(4)), key=lambda each: each[0])[1]


def _settled(network: PlantNetwork, output: float, scans: int) -> tuple[Array, float]:
    """The context after a long time at one output, and how much the estimate still moves."""
    runs = Runs(np.tile([2 * output - 1, 1.0], (scans, 1)), np.zeros(scans), np.zeros(scans, np.int8))
    seen, _, estimates = network.trace(runs)
    return seen[-1, : network.order], float(np.abs(np.diff(estimates[-scans // 10 :])).max())


def _trained(design: Design, course: Tour, fixed: Array, run: Array) -> tuple[Identifier | None, Array]:
    """An identifier that follows the plant badly does harm, so where it gains little, try without."""
    travel, enough = _usual_travel(run[1], design.hold), CLEAR_GAIN * np.abs(run[0]).mean()
    tried: list[tuple[float, Identifier | None, Array]] = []
    for identifier in (_identifier(design, fixed, len(course.rows)), None):
        weights = _neural(design, identifier, course, fixed, travel)
        error = np.abs(_rehearsal(design, identifier, course).misses(weights[None])[0, 0]).mean()
        tried.append((error, identifier, weights))
        if error < enough:
            break
    return min(tried, key=lambda each: each[0])[1:]


def _neural(
    design: Design, identifier: Identifier | None, course: Tour, fixed: Array, travel: float
) -> Array:
    rehearsal, start = _rehearsal(design, identifier, course), fixed.copy()
    start[law.BLEND] = 0.8, 0.7, 0.9, 0.3
    start[law.HIDDEN] = np.random.default_rng(0).normal(0, 0.4, law.UNITS * law.WIDTH)
    free = np.arange(law.CENTRE.stop, len(start))
    loss = LoopLoss(rehearsal, start, free, NEURAL_PRICE, TRAVEL * travel, 1e-3)
    return _minimised(loss, int(np.clip(WORK / len(course.rows), 10, 30)))


def _checked(design: Design, identifier: Identifier | None, weights: Array, course: Tour) -> Array:
    """The neural law as it will run, safeguards and all, on the whole model."""

    def whole(weights: Signal, scan: Scan) -> Signal:
        setpoint, measured, *_ = scan
        given = dict.fromkeys(("applied", "track", "resume"), weights.builder.constant(0.0))
        given |= {"setpoint": setpoint * design.span + design.origin}
        given |= {"measured": measured * design.span + design.origin}
        output = law.guarded(design, identifier, weights, given, adapts=True)["output"]
        return (output - design.limits[0]) * (1 / design.reach)

    return Rehearsal(design, whole, len(weights), PLAIN, course).runs(weights[None])[0]


def _performance(design: Design, course: Tour, run: Array) -> Performance:
    errors, loaded = (
        np.abs((run[0] - course.rows[course.start :, 0]) * design.span),
        course.loaded[course.start :],
    )
    figures = [errors[~loaded].mean(), errors[loaded].mean(), np.abs(np.diff(run[1])).mean() * design.reach]
    return Performance(*short(figures, 4).tolist())


def _warnings(design: Design) -> list[str]:
    tag, warnings = design.model.inputs[design.number], list(design.model.warnings)
    if design.known[1] - design.known[0] < 0.8 * design.reach:
        warnings.append(
            f'The record shows "{tag.name}" only from {tag.low:.4g} to {tag.high:.4g}. Nothing is known of '
            "the plant in the rest of the limits."
        )
    return warnings
