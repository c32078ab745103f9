from collections import deque

import numpy as np
import polars as pl
import pytest

from softgauge.build.control.identification import identify
from softgauge.build.control.search import Wishes
from softgauge.build.control.tuning import tune
from softgauge.simulators.excitation import multilevel


class Oven:
    """A lag of 5 scans behind a dead time of 3, whose gain rises sixfold with the valve."""

    NOISE = 0.1

    def __init__(self, valve=50.0, seed=0):
        self.value, self.pipe = self.steady(valve), deque([valve] * 2)
        self.random, self.strength = np.random.default_rng(seed), 1.0

    @staticmethod
    def steady(valve):
        return 20 + 0.3 * valve + 0.0075 * valve**2

    def measured(self):
        return self.value + self.random.normal(0, self.NOISE)

    def advance(self, valve):
        self.pipe.append(valve)
        heat = self.strength * (self.steady(self.pipe.popleft()) - 20)
        self.value += (20 + heat - self.value) / 5

    def record(self, rows):
        valves, temperatures = multilevel(rows, 0, 100, 6, self.random), []
        for valve in valves:
            temperatures.append(self.measured())
            self.advance(valve)
        return pl.DataFrame({"valve": valves, "temperature": temperatures})

    def controlled(self, step, setpoints):
        """The true errors, and the outputs."""
        errors, outputs = [], []
        for setpoint in setpoints:
            outputs.append(step(setpoint, self.measured()))
            self.advance(outputs[-1])
            errors.append(setpoint - self.value)
        return np.array(errors), np.array(outputs)


@pytest.fixture(scope="session")
def oven():
    return Oven


@pytest.fixture(scope="session")
def identification():
    return identify(Oven().record(900), "valve", "temperature", Wishes(members=4, effort=0.12))


@pytest.fixture(scope="session")
def model(identification):
    return identification.model


@pytest.fixture(scope="session")
def tuning(model):
    return tune(model, (0, 100), effort=0.4)


@pytest.fixture(scope="session")
def controller(tuning):
    return tuning.controller
