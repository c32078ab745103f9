"""A sensor's figures in words, for the page and the terminal alike."""

from softgauge.durations import spoken
from softgauge.sensor import Sensor
from softgauge.sensor.effects import Effect
from softgauge.sensor.scores import Score

EFFECT_HEADER = ("tag", "share", "gain", "delay", "lag")
NO_EFFECT = 0.02  # share


def score_facts(score: Score) -> dict[str, object]:
    if score.accuracy is not None:
        return {"results": score.results, "accuracy": f"{score.accuracy:.1%}"}
    return {
        "results": score.results,
        "RMSE": score.rmse,
        "bias": score.bias,
        "R²": None if score.r2 is None else f"{score.r2:.3f}",
        "90% interval covers": f"{score.coverage:.0%}",
        "MSE": score.mse,
        "SSE": score.sse,
    }


def effect_row(sensor: Sensor, target: int, effect: Effect) -> tuple[str, ...]:
    units = sensor.targets[target].unit, next(tag.unit for tag in sensor.tags if tag.name == effect.tag)
    gain = "–" if effect.gain is None else f"{effect.gain:+.3g}"
    if effect.gain is not None and any(units):
        gain += f" {units[0]} per {units[1] or 'unit'}".replace("  ", " ")
    if effect.share < NO_EFFECT:
        return effect.tag, f"{effect.share:.1%}", gain, "hardly any effect", ""
    times = (
        [spoken(time) if time else "none" for time in (effect.delay, effect.lag)]
        if effect.response
        else ["–", "–"]
    )
    return effect.tag, f"{effect.share:.0%}", gain, *times
