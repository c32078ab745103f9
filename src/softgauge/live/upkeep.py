"""Whether a sensor is still as good as it was, and whether its shadow is better."""

import logging
from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from softgauge.arrays import Array
from softgauge.data.table import SECOND
from softgauge.live.record import Record
from softgauge.live.roles import Outline, Roles, feeding, outline
from softgauge.live.store import EVENT, Store, now
from softgauge.sensor.checks import BAD, OUTSIDE_SPANS

RECENT_LABS, LEAST_LABS = 30, 10
WORSE = 2.0  # times the validated error
DRIFT_SECONDS, DRIFT_SCANS, LEAST_SCANS, DRIFTED = 7 * 86_400, 300, 100, 0.25


class Errors(Struct):
    """Each result is compared with the estimate that stood when it was sampled."""

    target: str
    results: int
    rmse: float | None
    bias: float | None
    validated: float | None
    holding: float | None  # the error of just holding the last lab result
    compared: int  # results that the shadow answered too, and each model's error on them
    active_rmse: float | None
    shadow_rmse: float | None


class Review(Struct):
    advice: str
    errors: list[Errors]
    drift: dict[str, float]  # the share of recent scans in which each tag was outside what was learned


def review(store: Store, roles: Roles) -> Review:
    if not roles.active:
        return Review("", [], {})
    model = outline(store.model_file(roles.active))
    errors = [_errors(store, roles, model, target.name) for target in model.targets]
    drift = _drift(Record(store, roles.id), model)
    reasons = [reason for each in errors if (reason := _complaint(each))]
    reasons += [f"{tag} is often outside what was learned" for tag, share in drift.items() if share > DRIFTED]
    return Review(f"needs rebuilding: {'; '.join(reasons)}" if reasons else "", errors, drift)


def advise(store: Store, roles: Roles) -> None:
    """Keep the advice in the store, and say when it changes."""
    if (advice := review(store, roles).advice) != roles.advice:
        text = advice or "no longer needs rebuilding"
        with store.transaction() as db:
            db.execute("UPDATE sensors SET advice = ? WHERE id = ?", (advice, roles.id))
            db.execute(EVENT, (now(), roles.name, text))
        logging.getLogger("softgauge").warning("%s %s", roles.name, text)


def _complaint(errors: Errors) -> str:
    if errors.results < LEAST_LABS or errors.rmse is None:
        return ""
    if errors.validated and errors.rmse > WORSE * errors.validated:
        return f"the error of {errors.target} is over {WORSE:g} times that in validation"
    # In a quiet spell the last lab is hard to beat, and that alone is no fault.
    if errors.holding and errors.rmse > max(errors.holding, 1.3 * (errors.validated or 0)):
        return f"{errors.target} is no better than holding the last lab result"
    return ""


def _errors(store: Store, roles: Roles, model: Outline, target: str) -> Errors:
    rows = store.db.execute(
        """SELECT value, estimate, iif(shadow_model = ?, shadow, NULL), outcome = 'held' FROM labs
        WHERE sensor = ? AND target = ? AND model = ? AND outcome IN ('accepted', 'held') AND estimate NOTNULL
        ORDER BY sampled DESC LIMIT ?""",
        (roles.shadow, roles.id, target, roles.active, RECENT_LABS),
    ).fetchall()
    held = [row for row in rows if row[3]]
    if len(held) <= max(1, len(rows) // 10):  # a few slips of the pen are not the model's fault
        rows = [row for row in rows if not row[3]]
    labs, estimates, shadows, _ = np.array(rows, float).reshape(-1, 4).T
    errors, both = estimates - labs, np.isfinite(shadows)
    return Errors(
        target,
        len(labs),
        _rms(errors),
        float(errors.mean()) if len(labs) else None,
        model.validation.get(target, {}).get("rmse"),
        _rms(np.diff(labs)),
        int(both.sum()),
        _rms(errors[both]),
        _rms((shadows - labs)[both]),
    )


def _drift(record: Record, model: Outline) -> dict[str, float]:
    newest = record.newest()
    scans = record.spread(newest.time - DRIFT_SECONDS * SECOND, DRIFT_SCANS) if newest else []
    rows = [scan.inputs for scan in scans if scan.status != BAD]  # a shutdown is not drift
    if len(rows) < LEAST_SCANS:
        return {}
    fed = feeding([tag.name for tag in model.tags], rows[-1])
    return {
        tag.name: _share_outside([row.get(fed[tag.name]) for row in rows], tag.low, tag.high)
        for tag in model.tags
        if tag.name in fed and not tag.words
    }


def _share_outside(values: Sequence[object], low: float, high: float) -> float:
    room = OUTSIDE_SPANS * (high - low)
    return sum(
        isinstance(each, float) and (each < low - room or each > high + room) for each in values
    ) / len(values)


def _rms(errors: Array) -> float | None:
    return float(np.sqrt(np.mean(errors**2))) if len(errors) else None
