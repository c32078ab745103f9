import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from softgauge.errors import InputError
from softgauge.vision import batch, images
from softgauge.vision.footage import Footage, classes, recording

RGB = np.random.default_rng(0).integers(0, 256, (24, 40, 3), np.uint8)


@pytest.mark.parametrize("suffix", [".png", ".tif", ".bmp", ".ppm"])
def test_colours_are_read_as_pillow_wrote_them_under_any_name(tmp_path, suffix):
    Image.fromarray(RGB).save(path := tmp_path / f"炉 пламя{suffix}")
    assert (images.read(path) == RGB).all()


@pytest.mark.parametrize("mode", ["RGBA", "LA", "L", "P", "1"])
def test_alpha_and_palettes_give_the_plain_picture(tmp_path, mode):
    picture = Image.fromarray(RGB).convert(mode)
    picture.save(tmp_path / "a.png")
    assert (images.colour(images.read(tmp_path / "a.png")) == np.array(picture.convert("RGB"))).all()


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("white", [4095, 65535])
def test_sixteen_bits_are_kept_and_scale_to_the_same_picture(tmp_path, suffix, white):
    deep = (RGB * (white / 255)).round().astype(np.uint16)
    images.write(tmp_path / f"a{suffix}", deep)
    assert (images.read(tmp_path / f"a{suffix}") == deep).all()
    assert (images.eight_bit(deep) == RGB).all()


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif"])
def test_exif_rotation_is_applied(tmp_path, suffix):
    ramp = np.tile(np.arange(0, 240, 6, np.uint8), (24, 1))
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(ramp).save(tmp_path / f"a{suffix}", exif=exif)
    np.testing.assert_allclose(images.read(tmp_path / f"a{suffix}"), np.rot90(ramp, -1), atol=4)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".bmp"])
@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
def test_half_a_file_is_never_taken_for_an_image(suffix):
    content = images.encode(np.tile(RGB, (8, 8, 1)), suffix)
    with pytest.raises(InputError, match="damaged"):
        images.decode(content[: len(content) // 2], "a")


@pytest.mark.parametrize("side", [10_000, 60_000])
def test_an_absurd_size_is_refused_from_the_header_alone(side):
    content = images.encode(RGB, ".png")
    header = b"IHDR" + struct.pack(">II", side, side) + content[24:29]
    with pytest.raises(InputError, match="megapixels"):
        images.decode(content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:], "a")


def test_a_batch_counts_in_order_and_gives_a_broken_file_a_bad_row(tmp_path):
    for number in (10, 2):
        images.write(tmp_path / f"f{number}.png", np.full((4, 4), number, np.uint8))
    for name in ("f5.png", "f6.mp4", "._f2.png", "Thumbs.db"):
        (tmp_path / name).write_bytes(b"junk")
    done = batch.each(lambda image, frame: [{"level": image.max()}], Footage.of(tmp_path), "")
    table = batch.table([row for each in done for row in batch.rows(each, each.result)], {"level": int})
    assert table.drop("reason").rows() == [
        ("f2.png", 2, "good"),
        ("f5.png", None, "bad"),
        ("f6.mp4", None, "bad"),
        ("f10.png", 10, "good"),
    ]


def test_a_video_gives_its_frames_with_their_times(tmp_path):
    with recording(tmp_path / "炉.mp4", 10, 64, 48) as add:
        for level in (50, 100, 150):
            add(np.full((48, 64, 3), (level, 20, 20), np.uint8))
    frames = list(Footage.of(tmp_path))
    assert [frame.seconds for frame in frames] == [0, 0.1, 0.2]
    np.testing.assert_allclose([frame.read()[..., 0].mean() for frame in frames], [50, 100, 150], atol=6)


def test_two_folders_with_the_same_names_lose_no_image(tmp_path):
    for name in "ab":
        images.write(tmp_path / name / "1.png", RGB)
    assert len(Footage.of([tmp_path / "a", tmp_path / "b"]).files) == 2
    assert list(classes(tmp_path)) == ["a", "b"]
