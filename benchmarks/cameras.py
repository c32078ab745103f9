"""The pyrometer and the defect gauge on simulated images, beside what one would otherwise write."""

import tempfile
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
import polars as pl

import softgauge as sg
from benchmarks.timing import process, seconds, show
from softgauge.apps.defects import training
from softgauge.apps.pyrometer import calibration
from softgauge.apps.pyrometer.field import Reader
from softgauge.simulators import steel
from softgauge.simulators.flames import Camera, flame
from softgauge.vision import blemishes, images
from softgauge.vision.footage import recording

FRAMES, IMAGES, STRIPS = 100, 300, 40


def lbp_and_glcm(image):
    from skimage.feature import graycomatrix, graycoprops, local_binary_pattern

    for radius in (1, 2, 3):
        np.bincount(local_binary_pattern(image, 8 * radius, radius, "uniform").astype(int).ravel())
    pairs = graycomatrix(image // 4, [1, 3, 5], np.arange(4) * np.pi / 4, 64, symmetric=True, normed=True)
    return [graycoprops(pairs, name) for name in ("contrast", "homogeneity", "energy", "correlation")]


def resnet18():
    """Its convolutions, with random weights, which take as long as trained ones."""
    import torch
    from torch import nn

    torch.set_num_threads(1)
    layers, before = [nn.Conv2d(3, 64, 7, 2, 3), nn.MaxPool2d(3, 2, 1)], 64
    for width in np.repeat([64, 128, 256, 512], 4).tolist():
        layers += [nn.Conv2d(before, width, 3, width // before, 1), nn.BatchNorm2d(width), nn.ReLU()]
        before = width
    network = nn.Sequential(*layers).eval().requires_grad_(False)
    return lambda image: network(torch.from_numpy(cv2.resize(image, (224, 224))).float().expand(1, 3, -1, -1))


def classifying(folder, random):
    names = [*steel.DEFECTS, steel.SOUND]
    for number in range(60 + IMAGES):
        place = f"train/{names[number % 6]}" if number < 60 else "new"
        images.write(folder / place / f"{number}.png", steel.sample(names[number % 6], random, 200))
    training.fit(folder / "train").gauge.save(folder / "steel.json")
    gauge, some = sg.load(folder / "steel.json"), sorted((folder / "new").iterdir())[:20]
    ours = seconds(lambda: gauge.predict(folder / "new"), 3)[0] / IMAGES
    peers = {"LBP and GLCM, 1 thread": lbp_and_glcm} | (
        {"ResNet-18, 1 thread": resnet18()} if find_spec("torch") else {}
    )
    for name, describe in peers.items():
        theirs = seconds(lambda describe=describe: [describe(images.read(path)) for path in some], 3)[
            0
        ] / len(some)
        show("classify a 200 x 200 image", ours, name, theirs, f"{1 / ours:.0f} a second")
    length, memory, _ = process(
        "-m", "softgauge", "predict", "steel.json", "new", "-o", "out.csv", folder=folder
    )
    print(f"predict, {IMAGES} images, with start-up: {IMAGES / length:.0f} a second, {memory:.0f} MB")


def scanning(random):
    strips = [steel.strip(1000, 800, list(steel.DEFECTS), random) for _ in range(STRIPS)]
    length, found = seconds(lambda: [blemishes.regions(image) for image, _ in strips], 1)
    hits, false = np.sum(
        [steel.matches(boxes, each) for (_, boxes), each in zip(strips, found, strict=True)], 0
    )
    print(
        f"scan, {STRIPS} strips of 1000 x 800: {hits} of {STRIPS * len(steel.DEFECTS)} defects, "
        f"{false} false regions, {length / STRIPS:.2f} s a strip"
    )


def mapping(folder, random):
    from sklearn.neural_network import MLPRegressor

    camera, kelvin = Camera(), np.linspace(1000, 2000, 200)
    counts = camera.counts(kelvin, random.uniform(0.3, 0.9, 200), random)
    gauge = calibration.fit(
        pl.DataFrame(counts, list("rgb"), orient="row").with_columns(temperature=kelvin)
    ).gauge
    gauge.save(folder / "camera.json")
    frames = [camera.counts(*flame(720, 1280, 1900, random, 1.0), random) for _ in range(10)]
    reader, network = Reader(gauge), MLPRegressor(hidden_layer_sizes=(10,), activation="tanh")

    def ratios(pixels):
        return np.diff(np.log(pixels.clip(1), dtype=np.float32))

    network.partial_fit(ratios(counts), kelvin)
    ours = seconds(lambda: [reader.field(frame) for frame in frames], 1)[0] / len(frames)
    theirs = seconds(lambda: network.predict(ratios(frames[0][frames[0][..., 0] > 20])), 3)[0]
    show("720p field and targets, 1 thread", ours, "MLP, field alone", theirs, f"{1 / ours:.0f} a second")
    with recording(folder / "flame.mp4", 25, 1280, 720) as add:
        for number in range(FRAMES):
            add(frames[number % len(frames)])
    length, memory, _ = process(
        "-m", "softgauge", "pyrometer", "map", "camera.json", "flame.mp4", "-o", "maps", folder=folder
    )
    print(
        f"map, {FRAMES} frames of 720p, video to video, with start-up: "
        f"{FRAMES / length:.0f} a second, {memory:.0f} MB"
    )


def main():
    with tempfile.TemporaryDirectory() as folder:
        classifying(Path(folder), np.random.default_rng(10))
        mapping(Path(folder), np.random.default_rng(11))
    scanning(np.random.default_rng(12))
