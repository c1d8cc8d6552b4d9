"""Pictures between files, Pillow and the engine's float `[C, H, W]` tensors."""

import io
import os
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
import torch
from PIL import ExifTags, Image, ImageCms, ImageOps, PngImagePlugin, UnidentifiedImageError
from torch import Tensor

from ..core.errors import FacewrightError
from ..core.files import spooled
from .labels import PNG_XMP_KEY, XMP

MAX_PIXELS = 100_000_000
FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".webp": "WEBP"}
DEEP_GREY = {"I;16", "I;16L", "I;16B", "I"}  # 16 bits, which Pillow's `convert` clips instead of scaling
GREY = {"1", "L", "LA", "F"} | DEEP_GREY
SRGB = ImageCms.createProfile("sRGB")


def check_size(width: int, height: int, subject: str) -> None:
    if width * height > MAX_PIXELS:
        raise _too_large(subject)


def _too_large(subject: str) -> FacewrightError:
    return FacewrightError(f"{subject} is over {MAX_PIXELS // 10**6} megapixels. Reduce it.")


def read_picture(path: str | os.PathLike[str], name: str = "image") -> Image.Image:
    """The file's first frame, decoded and upright. `name` says which input it is in errors."""
    with _reading(f"The {name} '{path}'"), Image.open(path) as picture:
        check_size(*picture.size, f"The {name} '{path}'")
        return ImageOps.exif_transpose(picture)


def upright(picture: Image.Image, name: str = "image") -> Image.Image:
    """Decoded, and turned as its EXIF orientation says. It may be the same picture: do not draw on it."""
    with _reading(f"The {name}"):
        picture.load()
        turned = picture.getexif().get(ExifTags.Base.Orientation, 1) != 1
        return ImageOps.exif_transpose(picture) if turned else picture


@contextmanager
def _reading(subject: str) -> Iterator[None]:
    """Turn whatever decoding raises into one message."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # MAX_PIXELS is the limit
            yield
    except FileNotFoundError:
        raise FacewrightError(f"{subject} does not exist. Check the path.") from None
    except (IsADirectoryError, NotADirectoryError, PermissionError) as error:
        remedy = "Name a picture file that you may read."
        raise FacewrightError(f"{subject} cannot be opened ({error.strerror}). {remedy}") from None
    except UnidentifiedImageError:
        raise FacewrightError(f"{subject} is not a readable picture. Save it as PNG, JPEG or WebP.") from None
    except Image.DecompressionBombError:
        raise _too_large(subject) from None
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        remedy = "Copy or export it again."
        raise FacewrightError(f"{subject} is damaged or cut short ({error}). {remedy}") from error


def to_tensor(picture: Image.Image) -> Tensor:
    """`[3, H, W]` in 0..1, or `[4, H, W]` for a picture with transparency."""
    if picture.mode in DEEP_GREY:
        grey = torch.from_numpy(np.asarray(picture).astype(np.float32))
        return grey.div_(65535).clamp_(0, 1).repeat(3, 1, 1)
    if picture.mode == "CMYK" and (inks := picture.info.get("icc_profile", b""))[16:20] == b"CMYK":
        with _reading("The picture's CMYK profile"):
            to_srgb = ImageCms.ImageCmsTransform(
                ImageCms.ImageCmsProfile(io.BytesIO(inks)), ImageCms.ImageCmsProfile(SRGB), "CMYK", "RGB"
            )
            picture = to_srgb.apply(picture)
    mode = "RGBA" if picture.has_transparency_data else "RGB"
    tensor = torch.empty(len(mode), picture.height, picture.width)
    for top, bottom in _strips(*picture.size):
        bands = picture.crop((0, top, picture.width, bottom)).convert(mode).split()
        levels = torch.from_numpy(np.stack([np.asarray(band) for band in bands]))
        tensor[:, top:bottom].copy_(levels).div_(255)
    return tensor


def to_pil(tensor: Tensor, like: Image.Image | None = None) -> Image.Image:
    """A `[C, H, W]` tensor as a picture: grey or 16-bit if `like` is, and with its colour profile."""
    tensor, (channels, height, width) = tensor.detach().cpu().float(), tensor.shape
    if like is not None and like.mode in DEEP_GREY and channels == 3:
        red, green, blue = tensor.clamp(0, 1)
        grey = 0.299 * red + 0.587 * green + 0.114 * blue  # as Pillow weighs 8 bits
        picture = Image.fromarray(grey.mul_(65535).round_().numpy().astype(np.uint16))
    else:
        picture = Image.new(("L", "LA", "RGB", "RGBA")[channels - 1], (width, height), None)
        for top, bottom in _strips(width, height):
            bands = tensor[:, top:bottom].mul(255).clamp_(0, 255).round_().numpy().astype(np.uint8, order="C")
            picture.paste(Image.merge(picture.mode, [Image.fromarray(band) for band in bands]), (0, top))
        if like is not None and like.mode in GREY:
            picture = picture.convert("LA" if picture.has_transparency_data else "L")
    if like is not None:
        picture.info = _profile(like, picture.mode)
    return picture


def _strips(width: int, height: int) -> list[tuple[int, int]]:
    """Tops and bottoms of rows that fit the processor's cache, so that no step copies a whole picture."""
    rows = max(2**17 // max(width, 1), 1)
    return [(top, min(top + rows, height)) for top in range(0, height, rows)]


def _profile(picture: Image.Image, mode: str) -> dict[Any, Any]:
    """`info` holding the picture's ICC profile, if that describes pixels of `mode`."""
    profile = picture.info.get("icc_profile") or b""
    return {"icc_profile": profile} if profile[16:20] == (b"GRAY" if mode in GREY else b"RGB ") else {}


def check_output(path: str | os.PathLike[str]) -> None:
    """Raise now if `write_picture` would refuse this name."""
    path = Path(path)
    if path.is_dir():
        raise FacewrightError(f"The output '{path}' is a folder. Name a file, such as '{path / 'out.png'}'.")
    if path.suffix.lower() not in FORMATS:
        raise FacewrightError(f"The output '{path}' has no known format. End it in .png, .jpg or .webp.")


def write_picture(
    picture: Image.Image,
    path: str | os.PathLike[str],
    text: Mapping[str, str] | None = None,
    quality: int = 95,
) -> None:
    """Save atomically, marked as altered. Of the picture's own metadata only its colour profile is kept.

    `text` is stored in a PNG; `quality` applies to JPEG and WebP.
    """
    check_output(path)
    content = encoded(picture, Path(path), text, quality)
    with writing(Path(path)) as file:
        file.write(content)


def encoded(
    picture: Image.Image, path: Path, text: Mapping[str, str] | None = None, quality: int = 95
) -> bytes:
    """What `write_picture` would write there."""
    kind, content = FORMATS[path.suffix.lower()], io.BytesIO()
    picture = _storable(picture, kind, path)
    with _unwritable(path):
        picture.save(content, kind, **_options(kind, text or {}, quality), **_profile(picture, picture.mode))
    return content.getvalue()


@contextmanager
def writing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes that name once it is whole."""
    with _unwritable(path), spooled(path) as file:
        yield file


@contextmanager
def _unwritable(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        remedy = "Choose another folder or format."
        raise FacewrightError(f"The output '{path}' cannot be written ({cause}). {remedy}") from error


def _storable(picture: Image.Image, kind: str, path: Path) -> Image.Image:
    """A copy in a mode that the format holds, with no metadata but a profile."""
    if picture.mode in DEEP_GREY:
        tensor = to_tensor(picture)
        stored = to_pil(tensor, picture) if kind == "PNG" else to_pil(tensor[:1])
    else:
        mode = "L" if picture.mode in GREY else "RGB"
        stored = picture.convert(mode + "A" * picture.has_transparency_data)
    if kind == "JPEG" and stored.has_transparency_data:
        if stored.getchannel("A").getextrema() != (255, 255):
            raise FacewrightError(
                f"The output '{path}' would lose its transparency. End it in .png or .webp."
            )
        stored = stored.convert(stored.mode[:-1])
    if kind == "WEBP":  # it has no grey mode
        stored = stored.convert("RGBA" if stored.has_transparency_data else "RGB")
    stored.info = _profile(picture, stored.mode)
    return stored


def _options(kind: str, text: Mapping[str, str], quality: int) -> dict[str, Any]:
    if kind != "PNG":
        return {"xmp": XMP.encode(), "quality": quality, "subsampling": 0}
    chunks = PngImagePlugin.PngInfo()
    chunks.add_itxt(PNG_XMP_KEY, XMP)
    for key, value in text.items():
        if key != PNG_XMP_KEY:
            chunks.add_text(key, value)
    return {"pnginfo": chunks, "compress_level": 4}
