import re

import cv2
import numpy as np
import pytest
from scipy import ndimage

from softgauge.apps.superres import Settings, enlarge, fuse
from softgauge.apps.superres.motion import Frame
from softgauge.apps.superres.samples import Samples
from softgauge.simulators import shake, street
from softgauge.vision import footage, images


def scene(seed, side=144):
    large = street.clutter(3 * side, 3 * side, np.random.default_rng(seed))
    return cv2.resize(large, (side, side), interpolation=cv2.INTER_AREA)


def filmed(scenes, scale=2, **camera):
    return shake.burst(scenes, scale, np.random.default_rng(0), **camera)


def gain(picture, frame, truth, where=np.s_[8:-8, 8:-8]):
    plain = cv2.resize(frame, truth.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    before, after = (np.mean((each.astype(float) - truth)[where] ** 2) for each in (plain, picture))
    return 10 * np.log10(before / after)


@pytest.fixture(scope="module")
def truth():
    return scene(1)


@pytest.fixture(scope="module")
def frames(truth):
    return filmed([truth] * 9)


@pytest.fixture
def folder(tmp_path, frames):
    for number, frame in enumerate(frames):
        images.write(tmp_path / "frames" / f"{number + 5}.png", frame)
    return tmp_path / "frames"


@pytest.mark.parametrize(("method", "least"), [("hybrid", 5), ("map", 5), ("pocs", 3)])
def test_every_method_beats_bicubic(frames, truth, method, least):
    assert gain(fuse(frames, method=method).picture, frames[4], truth) > least


@pytest.mark.parametrize("scale", [3, 4])
def test_larger_scales_gain_too(truth, scale):
    frames = filmed([truth] * 17, scale)
    assert gain(fuse(frames, scale).picture, frames[8], truth) > 2


@pytest.mark.parametrize(("blur", "noise"), [(0.35, 2), (0.6, 4)])
def test_blur_and_noise_are_estimated(blur, noise):
    fused = fuse(filmed([scene(2, 192)] * 13, blur=blur, noise=noise))
    assert fused.blur == pytest.approx(blur, abs=0.1)
    assert fused.noise == pytest.approx(noise, rel=0.3)


def furry(side=160):
    """Shapes with soft edges, under a sharp texture whose spectrum falls as a photograph's does."""
    frequency = np.hypot(np.fft.fftfreq(side)[:, None], np.fft.fftfreq(side)) + 0.02
    fur = np.fft.ifft2(np.fft.fft2(np.random.default_rng(0).normal(size=(side, side))) / frequency).real
    return (ndimage.gaussian_filter(scene(3, side) * 0.7, 1) + 30 + 7 * fur / fur.std()).astype(np.uint8)


def test_soft_things_before_a_sharp_lens_are_not_oversharpened():
    frames = filmed([truth := furry()] * 13, blur=0.4, noise=1)
    assert gain(fuse(frames).picture, frames[6], truth) > 1


def test_a_camera_that_stands_still_is_not_taken_for_a_soft_one():
    frame = filmed([scene(2, 192)], blur=0.4, noise=0)[0]
    noisy = np.random.default_rng(0).normal(frame, 2, (9, *frame.shape)).clip(0, 255).astype(np.uint8)
    assert fuse(list(noisy)).blur < 0.4


def test_samples_follow_scipys_spline_and_the_gram_matrix_is_their_square():
    random = np.random.default_rng(0)
    frame = Frame.still(np.zeros((6, 7), np.float32))
    frame.places = frame.places + random.uniform(-0.4, 0.4, (2, 6, 7)).astype(np.float32)
    samples, spline = Samples.of([frame], 2, range(12)), random.random((14, 16), np.float32)
    wanted = ndimage.map_coordinates(spline, frame.places[::-1] * 2 + 1.5, order=2, prefilter=False).ravel()
    assert samples.sampled(spline) == pytest.approx(wanted, abs=1e-5)
    upper = sum(np.diag(diagonal, distance) for distance, diagonal in samples.gram().items())
    squared = (upper + np.triu(upper, 1).T) @ spline.ravel()
    assert squared == pytest.approx(samples.spread(samples.sampled(spline)).ravel(), abs=1e-5)


def test_a_moving_thing_is_sharpened_and_leaves_no_ghost(truth):
    scenes = [truth.copy() for _ in range(9)]
    for number, each in enumerate(scenes):
        each[40 + number : 88 + number, 20 + 5 * number : 68 + 5 * number] = scene(3, 48)
    frames = filmed(scenes)
    picture = fuse(frames).picture
    assert gain(picture, frames[4], scenes[4], np.s_[48:88, 44:84]) > 2
    assert gain(picture, frames[4], scenes[4], np.s_[40:96, 20:40]) > 0


def test_what_only_the_chosen_frame_shows_is_kept(truth):
    marked = cv2.circle(truth.copy(), (70, 70), 6, int(truth[70, 70]) ^ 128, -1)
    picture = fuse(filmed([truth] * 4 + [marked] + [truth] * 4)).picture
    assert picture[67:73, 67:73].mean() == pytest.approx(marked[70, 70], abs=6)


def test_flicker_does_not_spoil_the_gain(frames, truth):
    flickering = [
        (frame * (1 - 0.03 * abs(number - 4))).astype(np.uint8) for number, frame in enumerate(frames)
    ]
    assert gain(fuse(flickering).picture, frames[4], truth) > 4


def test_colour_and_sixteen_bits_are_kept(truth):
    coloured = (truth[..., None] * np.array([1, 0.7, 0.3])).astype(np.uint8)
    picture = fuse([frame.astype(np.uint16) * 257 for frame in filmed([coloured] * 5)]).picture
    assert picture.dtype == np.uint16
    assert np.abs(picture / 257 - coloured).mean() < 5


@pytest.mark.parametrize("level", [0, 128, 255])
def test_blank_frames_stay_blank(level):
    assert (fuse([np.full((16, 20), level, np.uint8)] * 5).picture == level).all()


def test_the_printed_scores_are_those_of_the_picture(softgauge, folder, frames, truth):
    images.write("truth.png", truth)
    said = softgauge(
        "superres", folder, "--scale", 2, "--frame", 4, "--truth", "truth.png", "-o", "out.png"
    ).stdout
    psnr, difference, isnr = map(float, re.search(r"PSNR (\S+).*difference (\S+).*ISNR (\S+)", said).groups())
    picture = images.read("out.png")
    assert psnr == pytest.approx(cv2.PSNR(picture, truth), abs=0.01)
    assert difference == pytest.approx(cv2.absdiff(picture, truth).mean() / 255, abs=1e-4)
    assert isnr == pytest.approx(gain(picture, frames[4], truth, np.s_[:]), abs=0.01)
    assert images.read("out_compared.png").shape[1] > 2 * truth.shape[1]


def test_a_region_is_that_part_of_the_picture_at_any_size(softgauge, folder, truth):
    softgauge("superres", folder, "--region", "20,10,40,30", "--size", "400x300", "-o", "part.png")
    part = cv2.resize(images.read("part.png"), (80, 60), interpolation=cv2.INTER_AREA)
    assert images.read("part.png").shape == (300, 400)
    assert cv2.PSNR(part, truth[20:80, 40:120].copy()) > 24


def test_a_compressed_clip_gains_and_can_be_enlarged_whole(softgauge, tmp_path, frames, truth):
    with footage.recording(tmp_path / "in.mp4", 12, 72, 72) as add:
        list(map(add, frames))
    enlarged = enlarge("in.mp4")
    assert gain(images.grey(enlarged.picture), images.grey(enlarged.original), truth) > 2
    softgauge("superres", "in.mp4", "--frames", 4, "-o", "out.mp4")
    written = [images.grey(frame.read()) for frame in footage.Footage.of("out.mp4")]
    assert footage.frame_rate(tmp_path / "out.mp4") == 12
    likeness = [[cv2.PSNR(cv2.resize(large, (72, 72)), frame) for frame in frames] for large in written]
    assert np.argmax(likeness, axis=1).tolist() == list(range(9))


def test_frames_after_a_cut_or_of_another_size_or_damaged_are_left_out(folder, frames, truth):
    for number, frame in enumerate(filmed([scene(4)] * 3)):
        images.write(folder / f"{number + 11}.png", frame)
    images.write(folder / "5.png", frames[0][:50])
    (folder / "6.png").write_bytes(b"not a picture")
    enlarged = enlarge(folder, frame=4)
    assert enlarged.used == 4
    assert gain(enlarged.picture, frames[4], truth) > 2
    assert all(any(words in note for note in enlarged.notes) for words in ("another scene", "5.png", "6.png"))


def test_one_frame_is_no_worse_than_bicubic_and_says_so(folder, frames, truth):
    enlarged = enlarge(folder / "9.png", Settings(2))
    assert gain(enlarged.picture, frames[4], truth) > 0
    assert "nothing to fuse" in enlarged.notes[0]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--frame", 9], "from 0 to 8"),
        (["--frame", -1], "from 0 to 8"),
        (["--scale", 9], "from 2 to 4"),
        (["--scale", "nan"], "from 2 to 4"),
        (["--size", "400"], "such as 400x300"),
        (["--size", "90000x90000"], "megapixels"),
        (["--region", "60,60,40,40"], "not within the frame"),
        (["--method", "magic"], "hybrid, map, pocs"),
        (["--truth", "frames/5.png"], "--size 72x72"),
        (["-o", "frames/5.png"], "would be overwritten"),
    ],
)
def test_a_mistake_is_explained_and_writes_nothing(softgauge, folder, options, words):
    assert words in softgauge("superres", folder, "-o", "out.png", *options, expect=2).stderr
    assert [path.name for path in folder.parent.iterdir()] == ["frames"]


def test_the_demo_reads_a_plate_that_one_frame_hides(softgauge):
    said = softgauge("demo", "superres").stdout
    plate, before, after = re.search(r"plate (\S+) +read before (\S+) +read after (\S+)", said).groups()
    assert before != plate == after
