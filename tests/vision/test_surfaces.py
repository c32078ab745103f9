import numpy as np
import pytest
from scipy import ndimage

from softgauge.simulators.steel import DEFECTS, matches, sample, strip
from softgauge.vision import blemishes, texture
from softgauge.vision.texture_kernel import FILTERS, pool


def test_the_line_and_spot_filters_are_the_hessians_eigenvalues():
    image = np.random.default_rng(0).normal(size=(21, 37)).astype(np.float32)
    sums, peaks = np.zeros((2, FILTERS, 35), np.float32), np.zeros((FILTERS, 35), np.float32)
    pool(image, np.empty((FILTERS, 35), np.float32), sums, peaks, np.zeros((FILTERS, FILTERS)))
    xx, yy = (ndimage.correlate1d(image, [1, -2, 1], axis) for axis in (1, 0))
    xy = ndimage.correlate(image, np.outer([-0.5, 0, 0.5], [-0.5, 0, 0.5]))
    low, high = np.linalg.eigvalsh(np.moveaxis([[xx, xy], [xy, yy]], (0, 1), (2, 3))[1:-1, 1:-1]).T
    expected = np.clip([high, -low, low, -high], 0, None)
    np.testing.assert_allclose(sums.sum(axis=(0, 2))[:4], expected.sum(axis=(1, 2)), rtol=1e-4)
    np.testing.assert_allclose(peaks.max(axis=1)[:4], expected.max(axis=(1, 2)), rtol=1e-4)


def test_exposure_does_not_change_the_features():
    image = sample("crack", np.random.default_rng(0)).astype(np.float32)
    np.testing.assert_allclose(texture.features(image * 0.4), texture.features(image), atol=0.01)


@pytest.mark.parametrize("shape", [(8, 8), (9, 300), (65, 67)])
def test_any_shape_gives_the_same_number_of_finite_features(shape):
    image = np.zeros(shape, np.uint8)
    image[3, 3] = 200
    assert np.isfinite(texture.features(image)).sum() == texture.FEATURES


def test_defects_are_found_where_they_were_put_and_nowhere_else():
    random, totals = np.random.default_rng(5), np.zeros(2)
    for _ in range(6):
        image, boxes = strip(1100, 400, list(DEFECTS), random)
        totals += matches(boxes, blemishes.regions(image))
    found, false = totals
    assert found >= 29 and false <= 1


def test_the_strips_wandering_edge_is_no_defect_whichever_way_it_runs():
    image, boxes = strip(600, 400, ["pit"], np.random.default_rng(0))
    image = np.pad(image, [(0, 0), (0, 80)])
    image[np.arange(480) > 395 + 4 * np.sin(np.arange(600) / 50)[:, None]] = 6
    assert matches(boxes, blemishes.regions(image)) == (1, 0)
    assert matches([(y, x, h, w) for x, y, w, h in boxes], blemishes.regions(image.T.copy())) == (1, 0)


def test_a_scratch_along_the_whole_strip_is_not_taken_for_a_rolling_mark():
    image, _ = strip(600, 400, [], np.random.default_rng(0))
    image[:, 200:202] = (image[:, 200:202] * 1.4).clip(0, 255)
    (region,) = blemishes.regions(image)
    assert region["height"] > 550 and region["x"] <= 200 < region["x"] + region["width"]


def test_the_border_of_a_patterned_surface_is_no_defect_but_a_nick_in_it_is():
    rows, columns = np.indices((400, 600))
    weave = 130 + 30 * np.sin(0.9 * rows) * np.sin(0.9 * columns + 0.8)
    image = np.random.default_rng(0).normal(weave, 3).astype(np.uint8)
    assert not blemishes.regions(image)
    image[200:206, :6] //= 2
    (nick,) = blemishes.regions(image)
    assert nick["x"] < 6 and 190 < nick["y"] < 206 and nick["height"] < 30
