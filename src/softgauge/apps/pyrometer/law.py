"""The colour of a grey body, and the temperature of a colour.

By Wien's law the logarithm of each channel's light is a straight line in 1/T, plus one level that all
three share: emissivity, exposure and dust. A real channel is a broad band, which bends the line. The
fit learns the lines and the camera's noise. A reading is then the weighted least-squares solution for
the level and 1/T, so each channel counts for as much as it knows.
"""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from softgauge.apps.pyrometer.tone import STANDARD, Tone, computed
from softgauge.arrays import Array
from softgauge.graph import Signal, join

EXPONENTS = 14387.77 / np.array([0.61, 0.54, 0.46])  # c2 / wavelength in kelvin, of red, green and blue
BANDS = np.array([[1400.0], [2200.0]])  # the spread of c2 / wavelength in green, and in blue, which leaks red
TERMS = 5
# Variances of shot noise at full light, of a share of the light, and of the count as a share of full scale.
SHOT = np.geomspace(1e-6, 4e-3, 7)
SHARE = np.array([0.001, 0.004, 0.015, 0.05]) ** 2
COUNT = (np.array([0.02, 0.1, 0.29, 0.7, 2.0]) / 255) ** 2
LENIENCE = 0.05**2, (2 / 255) ** 2  # added in judging a colour, for compression and a body not quite grey
CONVINCING = 8.0  # the log of the evidence for which a standard tone curve is given up
MOST_SEARCHED = 240  # points


@dataclass(frozen=True)
class Form:
    channels: int = 3
    planck: bool = True
    broad: bool = True


@dataclass(frozen=True)
class Camera:
    tone: Tone
    noise: Array  # SHOT, SHARE and COUNT

    @classmethod
    def of(cls, shares: Array, kelvin: Array, step: float) -> Camera:
        """The tone curve and noise that make the points likeliest. `step` is one count, or 0 for means."""
        few = np.argsort(kelvin)[:: -(-len(kelvin) // MOST_SEARCHED)]
        noises = np.array(list(product(SHOT, SHARE, COUNT[np.sqrt(COUNT) >= min(step, 1 / 255) / 4])))

        def judged(tone: Tone) -> tuple[float, Camera]:
            evidence = _solved(tone, noises, Form(), shares[few], kelvin[few])[0] - tone.rarity
            evidence -= np.log(noises[:, 1:]).sum(axis=1) / 2  # few points say little: lean to a plain camera
            odds = np.exp(evidence - evidence.max())
            return evidence.max() + np.log(odds.sum()), cls(tone, np.exp(odds @ np.log(noises) / odds.sum()))

        def best(tones: list[Tone]) -> tuple[float, Camera]:
            return max(map(judged, tones), key=lambda one: one[0])

        evidence, standard = best(list(STANDARD))
        # No channel reads much below the black level, so the darkest bounds it.
        darkest = min(float(shares.min()) + 1 / 255, 0.12)
        varied = [replace(tone, bend=0.6) for tone in STANDARD[:2]]
        varied += [replace(tone, black=darkest * share) for tone in STANDARD[:2] for share in (0.4, 0.8)]
        most, camera = best(varied)
        if most < evidence + CONVINCING / 2:
            return standard
        for size in (1, 1, 0.5, 0.5, 0.25, 0.25, 0.12, 0.06):
            black, bend = camera.tone.black, camera.tone.bend
            near = [replace(camera.tone, black=max(black + by * size * darkest / 4, 0)) for by in (-1, 1)]
            near += [replace(camera.tone, bend=max(bend + by * size / 2, 0)) for by in (-1, 1)]
            most, camera = max((most, camera), best(near), key=lambda one: one[0])
        return camera if most > evidence + CONVINCING else standard


@dataclass(frozen=True)
class Reading:
    kelvin: Signal
    spread: Signal  # the standard deviation that the camera's noise gives it
    misfit: Signal  # how far the colour is from any grey body's, in lenient standard deviations


@dataclass(frozen=True)
class Law:
    camera: Camera
    form: Form
    middle: float  # the curves are in x = (1/T - middle) / half, which is -1 to 1 over the points
    half: float
    curves: Array  # channels x powers of x

    @classmethod
    def of(cls, camera: Camera, form: Form, shares: Array, kelvin: Array) -> Law:
        curves = _solved(camera.tone, camera.noise[None], form, shares, kelvin)[1][0]
        return cls(camera, form, *_scale(kelvin), np.vstack([np.zeros(TERMS), curves.reshape(2, TERMS)]))

    def read(self, shares: Signal) -> Reading:
        light, slope, lit = self.camera.tone.decode(shares)
        shot, share, count = self.camera.noise
        variance = (light * -1).map("exp") * shot + slope * slope * count + share
        used = (lit + 1e-6) * (np.arange(3) < self.form.channels)
        weights = (used / variance).named("weight of each channel")
        x = shares.builder.constant(0.0)
        for _ in range(
            3 if self.form.broad else 2
        ):  # Gauss-Newton; beyond the points, the curves run straight
            at = x.clipped(-1.05, 1.05)
            colour, trend = self.colour(at)
            left, trend = _centred(light - colour, weights), _centred(trend, weights)
            information = (weights * trend).dot(trend) + 1e-9
            x = at + (weights * trend).dot(left) / information
        left = left - trend * (x - at)
        lenient = used / (variance + slope * slope * LENIENCE[1] + LENIENCE[0])
        left = _centred(left, lenient)
        kelvin = (1 / (x * self.half + self.middle).clipped(1 / 10_000, 1 / 300)).named("colour temperature")
        spread = kelvin * kelvin * self.half / information.map("sqrt")
        return Reading(kelvin, spread, (lenient * left).dot(left).map("sqrt").named("misfit"))

    def colour(self, x: Signal) -> tuple[Signal, Signal]:
        """The logarithm of each channel's light, and its slope."""
        square = x * x
        powers = join([x, square, square * x, square * square])
        colour = powers.affine(self.curves[:, 1:], self.curves[:, 0])
        if self.form.planck:
            colour = colour - (1 - ((x * self.half + self.middle) * -EXPONENTS).map("exp")).map("log")
        return colour, powers[:3].affine(self.curves[:, 2:] * [2, 3, 4], self.curves[:, 1])


def _centred(values: Signal, weights: Signal) -> Signal:
    return values - weights.dot(values) / weights.reduce("sum")


def _scale(kelvin: Array) -> tuple[float, float]:
    low, high = 1 / kelvin.max(), 1 / kelvin.min()
    return (high + low) / 2, (high - low) / 2


def _solved(tone: Tone, noises: Array, form: Form, shares: Array, kelvin: Array) -> tuple[Array, Array]:
    """Bayesian least squares, for each noise: the log of the evidence, and green's and blue's curves."""
    light, slope, lit = np.split(computed(lambda x: join(tone.decode(x)), shares), 3, axis=1)
    used = (lit + 1e-6) * np.where(np.arange(3) < form.channels, 1, 1e-6)
    weights = used / np.tensordot(noises, [np.exp(-light), np.ones_like(light), slope**2], 1)
    total = weights.sum(axis=2, keepdims=True)
    if form.planck:
        light = light + np.log1p(-np.exp(-EXPONENTS / kelvin[:, None]))
    light = light - (weights * light).sum(axis=2, keepdims=True) / total

    middle, half = _scale(kelvin)
    powers = np.vander((1 / kelvin - middle) / half, TERMS, increasing=True)
    bends = (BANDS * half) ** np.arange(2, TERMS) * [0.7, 0.3, 0.15] * (1 if form.broad else 1e-5)
    prior = np.hstack([np.full((2, 2), 100), bends]).ravel() ** -2.0
    # With each point's own level eliminated, this is the precision of its green and blue.
    others = weights[..., 1:]
    precision = others[..., None] * (np.eye(2) - (others / total)[..., None, :])
    pairs = (powers[:, :, None] * powers[:, None]).reshape(len(powers), -1)
    normal = (precision.transpose(0, 2, 3, 1) @ pairs).reshape(-1, 2, 2, TERMS, TERMS).swapaxes(2, 3)
    normal = normal.reshape(-1, 2 * TERMS, 2 * TERMS) + np.diag(prior)
    pull = ((others * light[..., 1:]).swapaxes(1, 2) @ powers).reshape(len(noises), -1)
    curves = np.linalg.solve(normal, pull[..., None])[..., 0]

    misfit = (weights * light**2).sum(axis=(1, 2)) - (curves * pull).sum(axis=1)
    volume = np.log(total).sum(axis=(1, 2)) - (lit * np.log(weights)).sum(axis=(1, 2))
    # Tone curves are compared by the density of the counts: of the two dimmer, given the brightest.
    stretch = (lit * np.log(slope)).sum() - np.log(slope[np.arange(len(slope)), shares.argmax(axis=1)]).sum()
    return stretch - (misfit + volume + np.linalg.slogdet(normal)[1]) / 2, curves
