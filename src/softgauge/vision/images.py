"""One image, as a camera saves it. In memory it is height x width (grey) or height x width x 3 (RGB)."""

import io
import warnings
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from softgauge.arrays import Array
from softgauge.errors import InputError
from softgauge.files import PathLike, existing, whole

MOST_PIXELS = 80_000_000
MOST_BYTES = 500_000_000
SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm")
FORMATS = ("PNG", "JPEG", "BMP", "PPM", "TIFF", "WEBP")

warnings.filterwarnings("ignore", module=r"PIL\.")  # of size and damage, which are reported here


def read(path: PathLike) -> Array:
    """Upright and without alpha, in the file's own depth: uint8 or uint16."""
    try:
        content = existing(path, MOST_BYTES).read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    return decode(content, Path(path).name)


def decode(content: bytes, name: str) -> Array:
    """Pillow reads the size from the header. OpenCV reads the pixels, because it keeps 16-bit colour."""
    damaged = InputError(f"{name} is damaged, or is not a PNG, JPEG, BMP, TIFF, WebP or PGM image.")
    try:
        with Image.open(io.BytesIO(content), formats=FORMATS) as header:
            size, is_grey = header.size, Image.getmodebase(header.mode) == "L"
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise _too_large(name) from error
    except (OSError, ValueError) as error:
        raise damaged from error
    check_size(*size, name)
    colours = cv2.IMREAD_GRAYSCALE if is_grey else cv2.IMREAD_ANYCOLOR
    try:
        image = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_ANYDEPTH | colours)
    except cv2.error as error:
        raise damaged from error
    if image is None:
        raise damaged
    if image.dtype not in (np.uint8, np.uint16):
        raise InputError(f"{name} holds {image.dtype} pixels. Save it with 8 or 16 bits, unsigned.")
    return swapped(image)


def check_size(width: float, height: float, name: str) -> None:
    if width * height > MOST_PIXELS:
        raise _too_large(name)


def _too_large(name: str) -> InputError:
    return InputError(
        f"{name} is too large: the limit is {MOST_PIXELS // 10**6} megapixels. Cut it into parts."
    )


def swapped(image: Array) -> Array:
    """RGB to OpenCV's BGR, or back."""
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2RGB)


def grey(image: Array) -> Array:
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def colour(image: Array) -> Array:
    return image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)


def full_scale(image: Array) -> int:
    """The count of white. A camera of 10, 12 or 14 bits may leave the top bits of a 16-bit file empty."""
    if image.dtype == np.uint8:
        return 255
    brightest = int(image.max())
    return next(top for top in (1023, 4095, 16383, 65535) if brightest <= top)


def eight_bit(image: Array) -> Array:
    return image if image.dtype == np.uint8 else cv2.convertScaleAbs(image, alpha=255 / full_scale(image))


def shrunk(image: Array, longest: int) -> Array:
    """With no side above `longest`."""
    height, width = image.shape[:2]
    if (scale := longest / max(height, width)) >= 1:
        return image
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def encode(image: Array, suffix: str) -> bytes:
    return cv2.imencode(suffix, swapped(image))[1].tobytes()


def write(path: PathLike, image: Array) -> None:
    """Whole or not at all, in the format that the name ends in."""
    if (suffix := Path(path).suffix.lower()) not in SUFFIXES:
        raise InputError(f"{path}: a picture's name must end in .png, .jpg, .tif or .bmp.")
    content = encode(image if suffix in (".png", ".tif", ".tiff") else eight_bit(image), suffix)
    with whole(path) as draft:
        draft.write_bytes(content)


def preview(image: Array, longest: int = 520) -> bytes:
    """A small copy, for `Page.pictures`."""
    return encode(shrunk(eight_bit(image), longest), ".jpg")
