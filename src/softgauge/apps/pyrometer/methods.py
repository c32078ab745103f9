"""The ways from a colour to a temperature that a calibration compares."""

from collections.abc import Callable
from functools import partial

import numpy as np

from softgauge.apps.pyrometer.law import Camera, Form, Law
from softgauge.apps.pyrometer.tone import computed
from softgauge.arrays import Array
from softgauge.graph import Signal, join
from softgauge.models import BPRegressor, RBFRegressor, RidgeRegressor
from softgauge.models.estimator import Regressor

type Formula = Callable[[Signal], Signal]  # from the three counts, as shares of full scale
type Method = Callable[[Camera, Array, Array], Formula]  # from those shares and their temperatures
LAW = "three-colour Planck, broad bands"
MOST_FOR_NETWORKS = 400  # points


def _law(form: Form, camera: Camera, shares: Array, kelvin: Array) -> Formula:
    law = Law.of(camera, form, shares, kelvin)
    return lambda x: law.read(x).kelvin


def _raw(camera: Camera, shares: Signal) -> Signal:
    return shares


def _log_ratios(camera: Camera, shares: Signal) -> Signal:
    return camera.tone.decode(shares)[0].affine(1 - 3 * np.eye(3))


def _ratios(camera: Camera, shares: Signal) -> Signal:
    """GB/R², RB/G² and RG/B²."""
    return _log_ratios(camera, shares).map("exp")


def _bp() -> Regressor:
    return BPRegressor((5, 4), max_iter=40)


def _learned(
    make: Callable[[], Regressor],
    inputs: Callable[[Camera, Signal], Signal],
    camera: Camera,
    shares: Array,
    wanted: Array,
) -> Formula:
    few = slice(None, None, -(-len(shares) // MOST_FOR_NETWORKS))
    X = computed(partial(inputs, camera), shares[few])
    model = make().fit(X, wanted[few])
    return lambda x: model.compile(inputs(camera, x).clipped(X.min(axis=0), X.max(axis=0)))


def _law_and_network(camera: Camera, shares: Array, kelvin: Array) -> Formula:
    law = _law(Form(), camera, shares, kelvin)

    def inputs(camera: Camera, x: Signal) -> Signal:
        return join([_log_ratios(camera, x), x.reduce("max")])

    rest = _learned(_bp, inputs, camera, shares, kelvin - computed(law, shares)[:, 0])
    return lambda x: law(x) + rest(x)


FAMILIES: dict[str, Callable[[], Regressor]] = {
    "least squares": RidgeRegressor,
    "RBF": partial(RBFRegressor, 12),
    "BP": _bp,
}
METHODS: dict[str, Method] = {
    LAW: partial(_law, Form()),
    "that law, with BP on what remains": _law_and_network,
    "three-colour Planck": partial(_law, Form(broad=False)),
    "three-colour Wien": partial(_law, Form(planck=False, broad=False)),
    "two-colour Planck": partial(_law, Form(2, broad=False)),
    "two-colour Wien": partial(_law, Form(2, planck=False, broad=False)),
    **{
        f"{family} on {name}": partial(_learned, make, inputs)
        for name, inputs in {"ratios": _ratios, "raw RGB": _raw}.items()
        for family, make in FAMILIES.items()
    },
}
