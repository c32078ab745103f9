"""Plate reading beside RapidOCR, and super-resolution beside back-projection, on simulated pictures."""

import tempfile
from pathlib import Path

import cv2
import numpy as np
from rapidocr_onnxruntime import RapidOCR

from benchmarks.timing import process, seconds, show
from softgauge.apps import plates
from softgauge.apps.superres import fuse
from softgauge.cores import one_blas_thread
from softgauge.simulators import shake, street
from softgauge.vision import images


def reading(work, size, side):
    random = np.random.default_rng(0)
    cars = [street.car(random, 22, size=size) for _ in range(10)]
    pictures = [images.colour(picture) for picture, _ in cars]
    engine = RapidOCR(intra_op_num_threads=1, inter_op_num_threads=1, det_limit_type=side)
    ours, read = seconds(lambda: [[each.text for each in plates.read(one)] for one in pictures], 3)
    theirs, found = seconds(lambda: [engine(one, use_cls=False)[0] or [] for one in pictures], 1)
    right = [
        sum(_plain(text) in map(_plain, texts) for (_, text), texts in zip(cars, each, strict=True))
        for each in (read, [[box[1] for box in boxes] for boxes in found])
    ]
    show(work, ours / 10, "RapidOCR", theirs / 10, f"right of 10: {right[0]} and {right[1]}")


def _plain(text):
    return "".join(filter(str.isalnum, text)).replace("O", "0")


def back_projection(frames, blur=0.8):
    """Irani and Peleg's method at 2x, after affine registration by OpenCV's ECC."""
    middle, size = frames[len(frames) // 2], (2 * frames[0].shape[1], 2 * frames[0].shape[0])
    poses = []
    for frame in frames:
        pose = cv2.findTransformECC(images.grey(middle), images.grey(frame), np.eye(2, 3, dtype=np.float32))[
            1
        ]
        pose[:, 2] = 2 * pose[:, 2] + 0.5 - pose[:, :2] @ (0.5, 0.5)
        poses.append(pose)
    scene = cv2.resize(middle.astype(np.float32), size, interpolation=cv2.INTER_CUBIC)
    how = {"dsize": size, "borderMode": cv2.BORDER_REPLICATE}
    for _ in range(15):
        total = np.zeros_like(scene)
        for frame, pose in zip(frames, poses, strict=True):
            seen = cv2.GaussianBlur(
                cv2.warpAffine(scene, pose, flags=cv2.INTER_CUBIC, **how), (0, 0), 0.8 * blur
            )
            error = cv2.resize(
                frame - cv2.resize(seen, frame.shape[1::-1]), size, interpolation=cv2.INTER_CUBIC
            )
            total += cv2.warpAffine(error, pose, flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP, **how)
        scene += total / len(frames)
    return scene.round().clip(0, 255).astype(np.uint8)


def fusing(width, height):
    random = np.random.default_rng(0)
    truth = images.colour(street.car(random, height / 6, worn=False, size=(2 * height, 2 * width))[0])
    frames = shake.burst([truth] * 16, 2, random)
    theirs, projected = seconds(lambda: back_projection(frames), 1)
    with tempfile.TemporaryDirectory() as folder:
        for number, frame in enumerate(frames):
            images.write(Path(folder, "frames", f"{number}.png"), frame)
        whole, megabytes, _ = process("-m", "softgauge", "superres", "frames", "-o", "out.png", folder=folder)
    ours, fused = seconds(lambda: fuse(frames).picture, 3)
    note = "PSNR {:.1f} and {:.1f} dB".format(*(cv2.PSNR(each, truth) for each in (fused, projected)))
    show(f"fuse 16 frames of {width}x{height}", ours, "back-projection", theirs, note)
    show("  as a command", whole, "back-projection", theirs, f"{megabytes:.0f} MB")


def main():
    cv2.setNumThreads(1)
    with one_blas_thread():
        reading("read a close-up, 200x80", (80, 200), "max")
        reading("read a photo, 1280x720", (720, 1280), "min")
    fusing(360, 270)
    fusing(1140, 854)
