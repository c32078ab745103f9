"""The speed of sound in dry mixtures of oxygen, argon and nitrogen near one atmosphere."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from softgauge.arrays import Array
from softgauge.graph import Signal

GAS_CONSTANT, ATMOSPHERE, KELVIN = 8.314462, 101325.0, 273.15
AIR_OXYGEN, AIR_ARGON = 0.2095, 0.00934
# The argon's mole fraction with no oxygen, and its rise with the oxygen's.
ARGON = {
    "concentrator": (0.0, AIR_ARGON / AIR_OXYGEN),  # a zeolite passes both alike
    "blend": (AIR_ARGON / (1 - AIR_OXYGEN), -AIR_ARGON / (1 - AIR_OXYGEN)),  # pure oxygen and air
    "nitrogen": (0.0, 0.0),
}
# Of oxygen, argon and nitrogen.
MASS = np.array([0.031999, 0.039948, 0.028013])
RIGID_HEAT = np.array([3.5, 2.5, 3.5])  # cp / R
VIBRATION_KELVIN = np.array([2239.0, 1e5, 3352.0])
CRITICAL_KELVIN, CRITICAL_PA = np.array([154.58, 150.69, 126.19]), np.array([5.043e6, 4.863e6, 3.396e6])
ACENTRIC = np.array([0.022, 0.0, 0.037])
# Tsonopoulos's second virial coefficient: powers of Tc / T, and their simple and acentric factors.
POWERS = np.array([0, 1, 2, 3, 8])
SIMPLE, CORRECTION = np.array(
    [[0.1445, -0.33, -0.1385, -0.0121, -6.07e-4], [0.0637, 0, 0.331, -0.423, -0.008]]
)


@dataclass(frozen=True)
class Gas:
    """In very dry gas the molecules' vibration cannot follow ultrasound; a little moisture lets it."""

    source: str = "concentrator"
    vibrates: bool = True

    def sound_speed(self, percent: Array, celsius: Array) -> Array:
        oxygen, kelvin = percent / 100, celsius + KELVIN
        argon = ARGON[self.source][0] + ARGON[self.source][1] * oxygen
        shares = np.column_stack([oxygen, argon, 1 - oxygen - argon])
        quantum = VIBRATION_KELVIN / kelvin[:, None]
        vibration = quantum**2 * np.exp(-quantum) / np.expm1(-quantum) ** 2
        heat = (shares * (RIGID_HEAT + self.vibrates * vibration)).sum(axis=1)
        ratio = heat / (heat - 1)
        ideal = ratio * GAS_CONSTANT * kelvin / (shares @ MASS)
        return np.sqrt(ideal * (1 + _acoustic_virial(shares, kelvin, ratio) * ATMOSPHERE / kelvin))

    def percent[Value: (Array, Signal)](self, speed: Value, celsius: Value) -> Value:
        """The law turned round, as a polynomial that is within 0.003 points from -20 to 70 °C."""
        terms = _terms(speed, celsius)
        total = terms[0] * self._inverse[1] + self._inverse[0]
        for term, weight in zip(terms[1:], self._inverse[2:], strict=True):
            total = total + term * weight
        return total

    @cached_property
    def _inverse(self) -> list[float]:
        percent, celsius = np.mgrid[0:100:11j, -20:70:10j].reshape(2, -1)
        terms = _terms(self.sound_speed(percent, celsius), celsius)
        return np.linalg.lstsq(np.column_stack([np.ones(len(percent)), *terms]), percent)[0].tolist()


def _terms[Value: (Array, Signal)](speed: Value, celsius: Value) -> list[Value]:
    heavy = (celsius + KELVIN) * 388.0 / (speed * speed) - 1.0  # near 0 for half oxygen
    warm = (celsius - 25.0) * 0.02
    both = heavy * warm
    return [heavy, warm, both, heavy * heavy, warm * warm, both * warm, both * heavy, warm * warm * warm]


def _acoustic_virial(shares: Array, kelvin: Array, ratio: Array) -> Array:
    """`(2 B + 2 (g - 1) T B' + (g - 1)^2 / g T^2 B'') / R`, for the ratio of heat capacities g."""
    critical, excess = shares @ CRITICAL_KELVIN, ratio[:, None] - 1
    terms = (SIMPLE + np.outer(shares @ ACENTRIC, CORRECTION)) * (critical / kelvin)[:, None] ** POWERS
    factors = 2 - 2 * excess * POWERS + excess**2 / ratio[:, None] * POWERS * (POWERS + 1)
    return (terms * factors).sum(axis=1) * critical / (shares @ CRITICAL_PA)


def speeds[Value: (Array, Signal)](
    times: list[Value], path: float, delay: float, skew: float = 0.0
) -> tuple[Value, Value]:
    """Of the sound and of the gas. `skew` is half the difference between the two directions' delays."""
    down, up = path / (times[0] - (delay + skew)), path / (times[-1] - (delay - skew))
    return (down + up) * 0.5, (down - up) * 0.5
