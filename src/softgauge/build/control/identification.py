"""From a record to a validated model of the plant."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import msgspec
import numpy as np

from softgauge.arrays import Array
from softgauge.build.control import excitation
from softgauge.build.control.assembly import ECHOES, Errors, plant_graph, simulator_graph
from softgauge.build.control.committee import Committee, committee, middle
from softgauge.build.control.delays import MOST_DELAY, delays
from softgauge.build.control.experiment import Experiment
from softgauge.build.control.record import PlantRecord, plant_record
from softgauge.build.control.search import Search, Wishes
from softgauge.build.control.shapes import NAMES
from softgauge.control import responses
from softgauge.control.identified import Identified
from softgauge.cores import one_blas_thread
from softgauge.data.reading import options_from, read
from softgauge.errors import InputError, check_choice
from softgauge.graph import short
from softgauge.sensor.draft import NINETY_PERCENT

type Progress = Callable[[str], None]
MOST_MEMORY = 5000  # scans
USELESS = 0.9  # a free-run error, as a share of the target's spread
RANGES = {"order": (1, 20), "lags": (1, 40), "members": (1, 24), "effort": (0.01, 20)}


@dataclass(frozen=True)
class Identification:
    """A model, and all that its report tells. Errors and estimates are in the target's units."""

    model: Identified
    record: PlantRecord
    held_out: Array
    families: dict[str, tuple[float, str]]  # the lowest held-out error of each, and the shape that had it


def identify(
    data: Any,
    inputs: str | Sequence[str],
    target: str,
    wishes: Wishes | None = None,
    *,
    inverse: bool = False,
    progress: Progress = lambda step: None,
    **reading: Any,
) -> Identification:
    """`data` is a path or a frame. An inverse model gives the first input that brings a wanted target."""
    inputs, options = [inputs] if isinstance(inputs, str) else inputs, options_from(reading)
    wishes = _checked(wishes or Wishes(), len(inputs))
    record = plant_record(read(data, options), inputs, target)
    with one_blas_thread():
        found = _identified(record, wishes, progress)
        if inverse:
            found = _inverted(found, wishes, progress)
    found.model.reading = msgspec.structs.replace(options, query=None, sheet=None)
    return found


def _checked(wishes: Wishes, inputs: int) -> Wishes:
    check_choice("--model", wishes.family, ["auto", *NAMES])
    for name, (low, high) in RANGES.items():
        if (value := getattr(wishes, name)) is not None and not low <= value <= high:
            raise InputError(f"--{name} is {value}, and must be from {low} to {high}.")
    if not wishes.delays:
        return wishes
    if len(wishes.delays) not in (1, inputs) or not all(0 <= d <= 10 * MOST_DELAY for d in wishes.delays):
        raise InputError(f"Give --delay once, or once for each input, as 0 to {10 * MOST_DELAY} rows.")
    return replace(wishes, delays=wishes.delays * (inputs // len(wishes.delays)))


def _identified(
    record: PlantRecord, wishes: Wishes, progress: Progress, inverse: bool = False
) -> Identification:
    experiment, (*inputs, target) = record.experiment(), record.tags
    warnings = [] if inverse else excitation.doubts(experiment, [tag.name for tag in inputs], target.name)
    progress(f"Finding delays and linear models on {len(experiment.used):,} rows")
    search = Search(experiment, wishes)
    if inverse or excitation.all_sines(experiment):  # to a sine, a delay and a lag are the same
        found = [(0,) * len(inputs)]
    else:
        found = [wishes.delays] if wishes.delays else delays(search.experiment)
    search.try_linear(found)
    if wishes.family != "linear":
        progress("Training networks")
        search.try_networks(found)
    chosen = committee(search, experiment)
    misses = (chosen.held_out - experiment.y)[np.isfinite(chosen.held_out - experiment.y)]
    if not np.sqrt(np.mean(misses**2)) < USELESS:
        warnings.insert(0, "On held-out rows the free run is hardly better than the target's mean.")
    errors = _errors(chosen, experiment, misses)
    figures = np.array([_noise(experiment, chosen), np.sqrt(np.mean(misses**2)), errors.one_step])
    noise, free_run, one_step = short(figures * target.spread, 4).tolist()
    model = Identified(
        inputs=inputs,
        target=target,
        period=record.period,
        memory=errors.memory,
        noise=noise,
        free_run_rmse=free_run,
        one_step_rmse=one_step,
        networks=list(map(str, chosen.shapes)),
        warnings=warnings,
        graph=plant_graph(record.tags, chosen.networks, errors),
        simulator=simulator_graph(record.tags, chosen.networks),
    )
    steps = [step for k in range(len(inputs)) for step in responses.step_responses(model, k)]
    model.memory = int(min(max(np.median([step.settling for step in steps]), *found[0], 5), errors.memory))
    model.graph = plant_graph(record.tags, chosen.networks, replace(errors, memory=model.memory))
    return Identification(
        model, record, chosen.held_out * target.spread + target.usual, _families(search, target.spread)
    )


def _heard(chosen: Committee, experiment: Experiment) -> Array:
    """The errors one step ahead, before any correction."""
    some = experiment.thinned(30_000)
    courses = [some.course(network.taps, 1) for network in chosen.networks]
    estimates = middle([net.simulate(c.runs) for net, c in zip(chosen.networks, courses, strict=True)])
    return (courses[0].runs.measured - estimates)[courses[0].scored]


def _errors(chosen: Committee, experiment: Experiment, misses: Array) -> Errors:
    windows = np.lib.stride_tricks.sliding_window_view(_heard(chosen, experiment), ECHOES + 1)[:, ::-1]
    now, past = windows[:, 0], windows[:, 1:]
    echoes = np.linalg.solve(past.T @ past + (1e-4 * now @ now + 1e-20) * np.eye(ECHOES), past.T @ now)
    one_step = max(float(np.sqrt(np.mean((now - past @ echoes) ** 2))), 1e-5)
    free_run = max(float(np.quantile(np.abs(misses), 0.9)) / NINETY_PERCENT, one_step)
    memory = min(len(experiment.used) // 2, MOST_MEMORY)
    return Errors(echoes, one_step, free_run, excitation.forgetting_time(misses), experiment.warm_up, memory)


def _noise(experiment: Experiment, chosen: Committee) -> float:
    """The white part of what the model leaves, or the meter's rounding. Medians keep slips out of it."""
    white = np.median(np.abs(np.diff(_heard(chosen, experiment), 2))) / (0.6745 * np.sqrt(6))
    resolution = np.median(np.diff(np.unique(experiment.y[experiment.learned])))
    return float(max(white, resolution / np.sqrt(12)))


def _families(search: Search, spread: float) -> dict[str, tuple[float, str]]:
    """On the first fold, which every family has been tried on."""
    best = {trial.shape.family: trial for trial in reversed(search.ranked(0))}
    return {NAMES[family]: (trial.error * spread, str(trial.shape)) for family, trial in best.items()}


def _inverted(forward: Identification, wishes: Wishes, progress: Progress) -> Identification:
    model, tag = forward.model, forward.model.inputs[0]
    refusal = f'"{model.target.name}" cannot be inverted to give "{tag.name}": '
    steps = responses.step_responses(model, 0)
    if not responses.direction(responses.steady_states(model, 0, np.linspace(tag.low, tag.high, 13)[1:-1])):
        raise InputError(refusal + "different inputs lead to the same steady output. Use a narrower record.")
    if np.median([step.wrong_way for step in steps]) > 0.05:
        raise InputError(refusal + "it first moves the wrong way, so its inverse is unstable.")
    progress("Fitting the inverse")
    lead = max(step.dead_time for step in steps) + 1
    lags = max(wishes.lags or 0, 4)
    found = _identified(forward.record.inverse(lead), replace(wishes, delays=None, lags=lags), progress, True)
    if found.model.free_run_rmse > 0.5 * tag.spread:
        raise InputError(
            refusal
            + f"the best inverse is off by {found.model.free_run_rmse:.3g}, which is over half of the "
            "input's spread. The output is too noisy, or too little of the input reaches it."
        )
    found.model.lead, found.model.warnings = lead, model.warnings
    return found
