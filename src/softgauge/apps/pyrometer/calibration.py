"""From points to a pyrometer: compare the methods on temperatures that they have not seen, and keep one."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from softgauge.apps.pyrometer.gauge import DARK, SATURATED, Pyrometer
from softgauge.apps.pyrometer.law import Camera, Form, Law
from softgauge.apps.pyrometer.methods import LAW, METHODS
from softgauge.apps.pyrometer.points import Points, points_of
from softgauge.apps.pyrometer.tone import computed
from softgauge.arrays import Array
from softgauge.cores import one_blas_thread
from softgauge.data.reading import options_from
from softgauge.errors import InputError
from softgauge.graph import Signal
from softgauge.sensor import checks
from softgauge.sensor.checks import Tag
from softgauge.sensor.draft import NINETY_PERCENT, Draft
from softgauge.sensor.head import Opinion
from softgauge.sensor.scores import Comparison
from softgauge.sensor.target import Target

TARGET = "temperature"
FOLDS = 6
CLEAR = 2.5  # standard errors by which another method must beat the law
GROSS = 6.0  # standard deviations at which a point is a mistake
MOST_MISFIT = 3.0
MOST_SPREAD = 0.08  # of the temperature


@dataclass(frozen=True)
class Calibration:
    gauge: Pyrometer
    points: Points
    law: Law
    held_out: dict[str, Array]  # each method's estimates


def fit(data: Any, unit: str | None = None, full_scale: float | None = None, **reading: Any) -> Calibration:
    """`data` is a table with r, g, b and temperature, or black-body images named by their temperatures."""
    with one_blas_thread():
        points = _without_mistakes(points_of(data, unit, full_scale, **reading))
        camera = _camera(points)
        law = Law.of(camera, Form(), points.shares, points.kelvin)
        held_out = _held_out(points, list(METHODS))
        method = _chosen(held_out, points.kelvin)
        gauge = _assembled(points, law, method, held_out[method])
    gauge.candidates = {TARGET: {name: _rms(each - points.kelvin) for name, each in held_out.items()}}
    gauge.reading = options_from(reading)
    return Calibration(gauge, points, law, held_out)


def _rms(errors: Array) -> float:
    return float(np.sqrt(np.mean(errors**2)))


def _camera(points: Points) -> Camera:
    whole_counts = np.array_equal(points.counts, points.counts.round())
    return Camera.of(points.shares, points.kelvin, whole_counts / points.full_scale)


def _held_out(points: Points, methods: list[str]) -> dict[str, Array]:
    """All the points of one temperature are left out together."""
    folds = np.unique(points.kelvin, return_inverse=True)[1] % FOLDS
    estimates = {name: np.empty(len(folds)) for name in methods}
    for fold in np.unique(folds):
        known = points.only(folds != fold)
        camera = _camera(known)
        for name in methods:
            formula = METHODS[name](camera, known.shares, known.kelvin)
            estimates[name][folds == fold] = computed(formula, points.shares[folds == fold])[:, 0]
    return estimates


def _without_mistakes(points: Points) -> Points:
    """Suspects are judged by a law that was fitted without them, since a mistake bends its own fit."""
    for _ in range(5):
        if len(np.unique(points.kelvin)) < 8:
            break
        errors = np.abs(_surprises(points, points))
        order = np.argsort(-errors)
        for worst in order[: 3 if len(order) < 40 else 1]:
            suspect = points.places == points.places[worst]
            surprises = _surprises(points.only(~suspect), points)
            limit = GROSS * (1 + 8 / len(errors)) * max(1.48 * np.median(np.abs(surprises[~suspect])), 1)
            if np.median(np.abs(surprises[suspect])) > limit:
                points = points.without(suspect, "as far off the curve through the others")
                break
        else:
            break
    return points


def _surprises(known: Points, points: Points) -> Array:
    law = Law.of(_camera(known), Form(), known.shares, known.kelvin)
    kelvin = computed(lambda x: law.read(x).kelvin, points.shares)[:, 0]
    return (1 / kelvin - 1 / points.kelvin) * kelvin**2 / _spreads(law, points)


def _spreads(law: Law, points: Points) -> Array:
    return computed(lambda x: law.read(x).spread, points.shares)[:, 0]


def _chosen(held_out: dict[str, Array], kelvin: Array) -> str:
    """The best, if it is clearly better than the law, which alone is sure to ignore exposure."""
    groups = np.unique(kelvin, return_inverse=True)[1]
    losses = {name: np.bincount(groups, (each - kelvin) ** 2) for name, each in held_out.items()}
    gains = {name: losses[LAW] - loss for name, loss in losses.items()}
    clear = [
        name
        for name, gain in gains.items()
        if gain.mean()
        > max(CLEAR * (1 + 6 / len(gain)) * gain.std() / len(gain) ** 0.5, 0.1 * losses[LAW].mean())
    ]
    return min([LAW, *clear], key=lambda name: losses[name].sum())


def _assembled(points: Points, law: Law, method: str, held_out: Array) -> Pyrometer:
    low, high = float(points.kelvin.min()), float(points.kelvin.max())
    spreads, errors = _spreads(law, points), held_out - points.kelvin
    if _rms(errors) > 0.8 * points.kelvin.std():
        raise InputError(
            "The colours say little of the temperatures: "
            f"the error is {_rms(errors):.0f} K over {low:.0f} to "
            f"{high:.0f} K. Check the points, fix the camera's white balance, and span a wider range."
        )
    # Student's allowance for few temperatures
    widening = _rms(errors / spreads) * (1 + 1.2 / len(np.unique(points.kelvin)))
    top = points.full_scale
    usual = zip(points.names, np.median(points.counts, axis=0), points.counts.std(axis=0), strict=True)
    draft = Draft([Tag(name, 0, top, float(level), float(spread)) for name, level, spread in usual])
    shares = draft.values * (1 / top)
    reading = law.read(shares)
    kelvin = (
        reading.kelvin if method == LAW else METHODS[method](law.camera, points.shares, points.kelvin)(shares)
    )
    spread = reading.spread * widening
    beyond = (reading.kelvin - high).at_least(low - reading.kelvin) / (spread * 3 + 0.01 * high)
    doubt = (reading.misfit * (1 / MOST_MISFIT)).at_least(spread / reading.kelvin * (1 / MOST_SPREAD))
    draft.novelty = doubt.at_least(beyond)
    far = (reading.kelvin > 1.25 * high) + (reading.kelvin < 0.8 * low)
    _refuse(draft, shares, (doubt > 2) + (far if method == LAW else beyond > 1) > 0)
    draft.add_number(Target(TARGET, "K"), [Opinion(kelvin, spread * spread)])
    half = NINETY_PERCENT * widening * spreads
    mean = {"the mean temperature": np.full(len(errors), points.kelvin.mean())}
    score = Comparison(
        np.arange(len(errors)), points.kelvin, held_out, held_out - half, held_out + half, mean
    ).score()
    gauge: Pyrometer = draft.finish(
        kind=Pyrometer,
        validation={TARGET: score},
        warnings=list(points.notes),
        full_scale=top,
        span=(low, high),
        tone=str(law.camera.tone),
        method=method,
    )
    return gauge


def _refuse(draft: Draft, shares: Signal, strange: Signal) -> None:
    brightest = shares.reduce("max")
    draft.refuse(strange, checks.UNUSUAL)
    draft.refuse(brightest < DARK, checks.OUTSIDE)
    draft.refuse(brightest > SATURATED, checks.FAR)
