"""The scene that explains the frames: by MAP, by POCS, or by MAP within POCS's sets."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from softgauge.apps.superres.camera import Camera, smooth
from softgauge.apps.superres.motion import Frame
from softgauge.apps.superres.samples import Samples
from softgauge.arrays import Array
from softgauge.cores import side_by_side

STIFFNESS, KNEE = 0.02, 9.0  # of the prior, which gives way above KNEE grey levels in a frame's pixel
STEPS = 6  # of the conjugate gradient in a round
BAND_PIXELS = 100_000  # of the scene at a time, which keeps the work in the cache


def reconstruct(frames: Sequence[Frame], camera: Camera, start: Array, method: str, rounds: int) -> Array:
    """The chosen frame comes first. Bands of the scene overlap, and are solved side by side."""
    overlap = 3 * camera.scale + 2
    count = max(round(len(start) / max(BAND_PIXELS / start.shape[1], 10 * overlap)), 1)

    def solve(edges: tuple[int, int]) -> Array:
        band = range(max(edges[0] - overlap, 0), min(edges[1] + overlap, len(start)))
        scene = np.pad(start[band.start : band.stop], 1, "edge")
        if method == "pocs":
            scene = _pocs(
                [Samples.of([frame], camera.scale, band) for frame in frames], camera, scene, rounds
            )
        else:
            chosen = Samples.of(frames[:1], camera.scale, band) if method == "hybrid" else None
            scene = _map(Samples.of(frames, camera.scale, band), chosen, camera, scene, rounds)
        return scene[1 + edges[0] - band.start : 1 + edges[1] - band.start, 1:-1]

    return np.vstack(side_by_side(solve, pairwise(np.linspace(0, len(start), count + 1).astype(int))))


def _project(scene: Array, samples: Samples, camera: Camera, bound: float) -> Array:
    """Towards the scenes that give these samples to within `bound` times the noise, from black to white."""
    errors = samples.values - samples.sampled(camera.blurred(scene))
    excess = errors - errors.clip(-bound * camera.noise, bound * camera.noise)
    return (scene + camera.scale**2 * camera.blurred(samples.spread(excess * samples.trust))).clip(0, 255)


def _pocs(frames: list[Samples], camera: Camera, scene: Array, rounds: int) -> Array:
    for _ in range(2 * rounds):
        for samples in reversed(frames):  # the chosen frame has the last word
            scene = _project(scene, samples, camera, 1.0)
    return scene


def _map(samples: Samples, chosen: Samples | None, camera: Camera, scene: Array, rounds: int) -> Array:
    """Least squares with an edge-keeping prior, which each round replaces by springs between neighbours."""
    gram, pull = samples.gram(), camera.blurred(samples.spread(samples.trust * samples.values))
    density = smooth(gram[0].reshape(scene.shape), camera.scale)
    for _ in range(rounds):
        springs = _springs(scene, camera)
        scene = _conjugate_gradient(gram, springs, camera, pull, scene, density)
        if chosen:
            scene = _project(scene, chosen, camera, 2.0)
    return scene


def _springs(scene: Array, camera: Camera) -> dict[int, Array]:
    """The stiffness between pixels at each distance in the flattened scene. It is slack across edges."""
    springs, width, flat = {}, scene.shape[1], scene.ravel()
    for distance, length in ((1, 1), (width, 1), (width - 1, 2), (width + 1, 2)):
        steps = np.zeros_like(flat)
        steps[:-distance] = flat[distance:] - flat[:-distance]
        power = smooth(np.square(steps).reshape(scene.shape), 0.6) / length
        stiffness = STIFFNESS * camera.noise**2 / length * (1 + power * (camera.scale / KNEE) ** 2) ** -0.65
        stiffness[:, [0, -1]] *= distance == width  # a row's end is no neighbour of the next one's start
        springs[distance] = stiffness.ravel()[:-distance]
    return springs


def _conjugate_gradient(
    gram: dict[int, Array],
    springs: dict[int, Array],
    camera: Camera,
    pull: Array,
    scene: Array,
    density: Array,
) -> Array:
    def times(picture: Array) -> Array:
        spline = camera.blurred(picture).ravel()
        total = gram[0] * spline
        for distance, diagonal in gram.items():
            if distance:
                total[:-distance] += diagonal * spline[distance:]
                total[distance:] += diagonal * spline[:-distance]
        total, flat = camera.blurred(total.reshape(picture.shape)).ravel(), picture.ravel()
        for distance, stiffness in springs.items():
            force = stiffness * (flat[distance:] - flat[:-distance])
            total[distance:] += force
            total[:-distance] -= force
        return total.reshape(picture.shape)

    ease = 1 / (density + 0.3 * STIFFNESS * camera.noise**2)
    residual = pull - times(scene)
    direction, before = np.zeros_like(scene), 1.0
    for _ in range(STEPS):
        eased = ease * residual
        size = float(np.vdot(eased, residual))
        if size < 1e-6:
            break
        direction = eased + size / before * direction
        pushed = times(direction)
        length = size / float(np.vdot(direction, pushed))
        scene, residual, before = scene + length * direction, residual - length * pushed, size
    return scene
