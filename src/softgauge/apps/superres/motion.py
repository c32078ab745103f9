"""Where each pixel of a frame lies in the chosen frame, and how far it can be trusted."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np

from softgauge.apps.superres.camera import Image, smooth
from softgauge.arrays import Array

SOFTENING, WINDOW = 0.7, 2.3  # sigmas, in pixels: against aliasing, and of what moves as one
LEAST_SHARE = 0.2  # of a frame that must agree with the chosen one, or it shows another scene
SLOPE = np.array([1, -8, 0, 8, -1], np.float32) / 12


@lru_cache(2)
def grid(shape: tuple[int, ...]) -> Array:
    return np.indices(shape, np.float32)[::-1].copy()


@lru_cache(2)
def _terms(shape: tuple[int, ...]) -> Array:
    """The camera's motion is quadratic in these, which covers turns, zoom and perspective."""
    x, y = grid(shape) / np.float32(max(shape) / 2) - 1
    return np.array([np.ones_like(x), x, y, x * x, x * y, y * y])


@dataclass
class Frame:
    """Its pixels' `places` in the chosen frame follow the `camera`'s motion, or their own `flow`."""

    grey: Array
    places: Array
    trust: Array
    camera: Array
    flow: Array | None = None

    @classmethod
    def still(cls, grey: Array) -> Frame:
        return cls(grey, grid(grey.shape), np.ones_like(grey), grid(grey.shape))

    @cached_property
    def _slopes(self) -> Array:
        soft, one = smooth(self.grey, SOFTENING), np.ones(1, np.float32)
        return np.array([cv2.sepFilter2D(soft, -1, SLOPE, one), cv2.sepFilter2D(soft, -1, one, SLOPE)])

    def find(self, chosen: Array, image: Image, tolerance: Array) -> None:
        """The first estimate, from the chosen frame alone."""
        self.camera = _commonest(_flow(self.grey, chosen, rough=True))
        self._match_exposure(image)
        self._follow_camera(image, tolerance, 2)
        self.weigh(image, tolerance)
        if np.mean(self._misfit(image, self.camera) > 4 * tolerance, where=_inside(self.camera)) > 0.002:
            self.flow = grid(chosen.shape) + _flow(self.grey, chosen, rough=False)
            self._follow_things(image, tolerance)
            self.weigh(image, tolerance)
        if self.trust.mean() < LEAST_SHARE:
            self.trust[:] = 0

    def refine(self, image: Image, tolerance: Array) -> None:
        """A fused image has no aliasing to mislead the estimate."""
        self._follow_camera(image, tolerance, 1)
        if self.flow is not None:
            self._follow_things(image, tolerance)
        self.weigh(image, tolerance)

    def weigh(self, image: Image, tolerance: Array) -> None:
        """Own motion must explain clearly more than the camera's. Trust falls fast past `tolerance`."""
        self.places, misfit = self.camera, self._misfit(image, self.camera)
        if self.flow is not None:
            own = self._misfit(image, self.flow)
            moves = smooth(misfit - 1.3 * own, 1.5) > 0
            self.places, misfit = np.where(moves, self.flow, self.camera), np.where(moves, own, misfit)
        x, y = self.places
        allowed = 1.4 * cv2.remap(tolerance, x, y, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
        self.trust = (allowed / np.maximum(misfit, allowed)) ** 2 * _inside(self.places)

    def _match_exposure(self, image: Image) -> None:
        """Cameras adjust their gain, and lamps flicker. Only what most of the frame shares counts."""
        own, wanted = (
            cv2.blur(grey, (7, 7))[::5, ::5].ravel() for grey in (self.grey, image.at(self.camera))
        )
        terms, weights = np.array([own - 128, np.full_like(own, 128)]), np.ones_like(own)
        for _ in range(6):
            change = np.linalg.solve(
                terms * weights @ terms.T + 100 * np.eye(2), terms * weights @ (wanted - own)
            )
            weights = 1 / (1 + np.square(wanted - own - change @ terms))
        if np.abs(change).max() < 0.25:
            self.grey = self.grey + float(change[0]) * (self.grey - 128) + 128 * float(change[1])

    def _misfit(self, image: Image, places: Array) -> Array:
        return smooth(np.square(self.grey - image.at(places)), 1.5)

    def _follow_camera(self, image: Image, tolerance: Array, steps: int) -> None:
        """Gauss-Newton on every other pixel, heedless of those that fit badly."""
        terms, some = _terms(self.grey.shape), np.s_[..., 1:-1:2, 1:-1:2]
        jacobian = (self._slopes[some][:, None] * terms[some]).reshape(2 * len(terms), -1)
        for _ in range(steps):
            errors = smooth(self.grey - image.at(self.camera), SOFTENING)
            weights = _inside(self.camera)[some] / (tolerance[some] + cv2.blur(errors * errors, (5, 5))[some])
            weighted = jacobian * weights.ravel()
            step = np.linalg.solve(
                weighted @ jacobian.T + np.eye(len(jacobian)), weighted @ errors[some].ravel()
            )
            self.camera = self.camera + np.tensordot(step.reshape(2, -1).astype(np.float32), terms, 1)

    def _follow_things(self, image: Image, tolerance: Array) -> None:
        """Lucas and Kanade's step, in a window around each pixel."""
        assert self.flow is not None
        (x, y), damping = self._slopes, float(tolerance.min())
        xx, xy, yy = (smooth(product, WINDOW) for product in (x * x + damping, x * y, y * y + damping))
        inverse = 1 / (xx * yy - xy * xy)
        errors = smooth(self.grey - image.at(self.flow), SOFTENING)
        across, down = smooth(x * errors, WINDOW), smooth(y * errors, WINDOW)
        self.flow += (np.array([yy * across - xy * down, xx * down - xy * across]) * inverse).clip(-0.5, 0.5)


def _inside(places: Array) -> Array:
    rows, columns = places.shape[1:]
    return (places[0] > -0.5) & (places[0] < columns - 0.5) & (places[1] > -0.5) & (places[1] < rows - 0.5)


def _flow(frame: Array, chosen: Array, rough: bool) -> Array:
    """Dense inverse search. Small frames are padded, because its pyramid needs room."""
    search = cv2.DISOpticalFlow.create(
        cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST if rough else cv2.DISOPTICAL_FLOW_PRESET_MEDIUM
    )
    search.setFinestScale(int(rough))
    rows, columns = frame.shape
    room = (0, max(64 - rows, 0), 0, max(64 - columns, 0), cv2.BORDER_REPLICATE)
    first, second = (cv2.copyMakeBorder(cv2.convertScaleAbs(grey), *room) for grey in (frame, chosen))
    return np.ascontiguousarray(search.calc(first, second, None)[:rows, :columns].transpose(2, 0, 1))


def _commonest(flow: Array) -> Array:
    """The places under the affine motion that most of the frame shares."""
    pixels, step = grid(flow.shape[1:]), max(min(flow.shape[1:]) // 24, 1)
    source, target = (each[:, ::step, ::step].reshape(2, -1).T.copy() for each in (pixels, pixels + flow))
    affine = cv2.estimateAffine2D(source, target, ransacReprojThreshold=0.5, maxIters=200)[0]
    if affine is None:
        return pixels
    return (np.tensordot(affine[:, :2], pixels, 1) + affine[:, 2, None, None]).astype(np.float32)
