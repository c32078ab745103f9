"""A simulated camera on a shaking pole, with fewer pixels than the scene deserves."""

from collections.abc import Sequence

import numpy as np

from softgauge.arrays import Array
from softgauge.errors import extra

with extra("vision"):
    import cv2


def burst(
    scenes: Sequence[Array], scale: int, random: np.random.Generator, blur: float = 0.4, noise: float = 2.0
) -> list[Array]:
    """A frame of each scene. The middle one is not shaken. `blur` is in a frame's pixels."""
    (height, width), frames = scenes[0].shape[:2], []
    for number, scene in enumerate(scenes):
        turn, *shift = random.uniform(-1, 1, 3) * (number != len(scenes) // 2)
        pose = cv2.getRotationMatrix2D((width / 2, height / 2), turn / 2, scale)
        pose[:, 2] = (width / 2, height / 2) - pose[:, :2] @ (width / scale - 1, height / scale - 1) / 2
        pose[:, 2] += np.multiply(shift, 1.5 * scale) - 0.5
        soft = cv2.GaussianBlur(scene.astype(np.float32), (0, 0), blur * scale)
        flags, size = cv2.INTER_LANCZOS4 | cv2.WARP_INVERSE_MAP, (width // scale, height // scale)
        frame = cv2.warpAffine(soft, pose, size, flags=flags, borderMode=cv2.BORDER_REFLECT)
        frames.append((frame + random.normal(0, noise, frame.shape)).round().clip(0, 255).astype(np.uint8))
    return frames
