import os
import struct
from xml.etree import ElementTree

import numpy as np
import pytest
import torch
from PIL import ExifTags, Image, ImageCms

from facewright.core.errors import FacewrightError
from facewright.media.labels import DIGITAL_SOURCE_TYPE, PNG_XMP_KEY
from facewright.media.pictures import check_output, read_picture, to_pil, to_tensor, upright, write_picture

SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
SUFFIXES = [".png", ".jpg", ".JPEG", ".webp"]


def noise(mode="RGB", size=(48, 32)):
    length = len(Image.new(mode, size).tobytes())
    return Image.frombytes(mode, size, np.random.default_rng(0).bytes(length))


def profile(space):
    return inks() if space == b"CMYK" else SRGB[:16] + space + SRGB[20:]


def inks():
    """A printer's profile in which every mixture of inks is the same grey."""
    ramp, unit = bytes(range(256)), np.eye(3) * 65536
    table = (
        b"mft1"
        + bytes(4)
        + bytes([4, 3, 2, 0])
        + unit.astype(">i4").tobytes()
        + 4 * ramp
        + bytes([128] * 48)
        + 3 * ramp
    )
    tags = struct.pack(">I4sII", 1, b"A2B0", 144, len(table))
    return struct.pack(">I4xI", 144 + len(table), 0x02100000) + b"prtrCMYKLab " + SRGB[24:128] + tags + table


def test_cmyk_is_read_through_its_profile():
    picture = noise("CMYK")
    assert to_tensor(picture).std() > 0.1
    picture.info["icc_profile"] = inks()
    assert to_tensor(picture).std() < 0.01


def source_type(path):
    with Image.open(path) as picture:
        packet = ElementTree.fromstring(picture.info["xmp"])
    return packet.findtext(".//{http://iptc.org/std/Iptc4xmpExt/2008-02-29/}DigitalSourceType")


@pytest.mark.parametrize(("mode", "channels"), [("RGB", 3), ("RGBA", 4), ("L", 3), ("LA", 4), ("I;16", 3)])
def test_round_trip_is_exact(mode, channels, tmp_path):
    picture = noise(mode)
    tensor = to_tensor(picture)
    assert tensor.shape == (channels, 32, 48) and tensor.dtype == torch.float32 and tensor.is_contiguous()
    write_picture(to_pil(tensor, like=picture), tmp_path / "a.png")
    back = read_picture(tmp_path / "a.png")
    assert (back.mode, back.tobytes()) == (mode, picture.tobytes())
    assert torch.equal(tensor, to_tensor(picture))


@pytest.mark.parametrize(
    ("mode", "value", "suffix", "expected"),
    [
        ("1", 1, ".png", [1, 1, 1]),
        ("L", 51, ".png", [0.2] * 3),
        ("P", (255, 0, 51), ".png", [1, 0, 0.2]),
        ("CMYK", (255, 0, 0, 0), ".jpg", [0, 1, 1]),
        ("I;16", 13107, ".png", [0.2] * 3),
        ("I;16", 13107, ".pgm", [0.2] * 3),
        ("I;16B", 13107, ".tif", [0.2] * 3),
    ],
)
def test_modes_keep_their_colour(mode, value, suffix, expected, tmp_path):
    Image.new(mode, (8, 8), value).save(tmp_path / f"a{suffix}")
    picture = read_picture(tmp_path / f"a{suffix}")
    assert to_tensor(picture)[:, 0, 0].tolist() == pytest.approx(expected, abs=0.005)
    for output in SUFFIXES:
        write_picture(picture, tmp_path / f"b{output}")
        written = to_tensor(read_picture(tmp_path / f"b{output}"))
        assert written[:, 0, 0].tolist() == pytest.approx(expected, abs=0.015)


def test_palette_transparency_becomes_alpha(tmp_path):
    Image.new("P", (4, 4), (9, 9, 9)).save(tmp_path / "a.png", transparency=0)
    picture = read_picture(tmp_path / "a.png")
    assert to_pil(to_tensor(picture), picture).getpixel((0, 0)) == (9, 9, 9, 0)


def test_to_pil_clamps_and_takes_masks():
    assert list(to_pil(torch.tensor([[[-1.0, 0.5, 2.0]]])).tobytes()) == [0, 128, 255]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_profile_is_kept_where_it_applies(suffix, tmp_path):
    cases = [("RGB", b"RGB ", True), ("L", b"GRAY", suffix != ".webp"), ("CMYK", b"CMYK", False)]
    for mode, space, kept in cases:
        picture = noise(mode)
        picture.info["icc_profile"] = profile(space)
        write_picture(to_pil(to_tensor(picture), picture), tmp_path / f"a{suffix}")
        written = read_picture(tmp_path / f"a{suffix}").info.get("icc_profile")
        assert written == (profile(space) if kept else None)


def test_orientation_is_applied_once_and_never_in_place(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    noise().save(tmp_path / "a.png", exif=exif)
    expected = np.rot90(np.asarray(noise()), -1)
    assert np.array_equal(upright(read_picture(tmp_path / "a.png")), expected)
    with Image.open(tmp_path / "a.png") as picture:
        assert np.array_equal(upright(picture), expected)
        assert picture.size == (48, 32) and picture.getexif()[ExifTags.Base.Orientation] == 6


def test_bad_inputs_name_the_input_and_the_cause(tmp_path):
    (tmp_path / "text.png").write_text("not a picture")
    for width in (10_001, 20_000):  # under and over Pillow's own limit
        (tmp_path / f"{width}.pgm").write_text(f"P5 {width} 10000 255\n")
    for name in ("cut.png", "cut.jpg", "cut.webp"):
        noise().save(tmp_path / name)
        os.truncate(tmp_path / name, (tmp_path / name).stat().st_size - 200)
    causes = {"missing.png": "does not exist", "": "cannot be opened", "text.png": "not a readable"}
    causes |= {f"cut.{suffix}": "cut short" for suffix in ("png", "jpg", "webp")}
    causes |= {f"{width}.pgm": "over 100 megapixels" for width in (10_001, 20_000)}
    for name, cause in causes.items():
        with pytest.raises(FacewrightError, match=f"The source '.*{name}' .*{cause}"):
            read_picture(tmp_path / name, "source")
    with Image.open(tmp_path / "cut.png") as lazy, pytest.raises(FacewrightError, match="target is damaged"):
        upright(lazy, "target")


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_output_is_labelled_and_carries_nothing_private(suffix, tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Artist] = "private"
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSMapDatum] = "private"
    noise().save(tmp_path / "in.jpg", exif=exif, comment="private", xmp=b"private")
    picture, path = read_picture(tmp_path / "in.jpg"), tmp_path / "new" / "folder" / f"a{suffix}"
    write_picture(picture, path)
    assert source_type(path) == DIGITAL_SOURCE_TYPE
    assert b"private" not in path.read_bytes() and not read_picture(path).getexif()
    assert picture.info["comment"] == b"private"
    assert list(path.parent.iterdir()) == [path]
    assert path.stat().st_mode == (tmp_path / "in.jpg").stat().st_mode


def test_png_text_is_stored_and_cannot_replace_the_label(tmp_path):
    write_picture(noise(), tmp_path / "a.png", {"workflow": "{}", "prompt": "顔", PNG_XMP_KEY: ""})
    info = read_picture(tmp_path / "a.png").info
    assert (info["workflow"], info["prompt"]) == ("{}", "顔")
    assert source_type(tmp_path / "a.png") == DIGITAL_SOURCE_TYPE


def test_alpha_is_never_lost_silently(tmp_path):
    with pytest.raises(FacewrightError, match="transparency"):
        write_picture(noise("RGBA"), tmp_path / "a.jpg")
    write_picture(noise().convert("RGBA"), tmp_path / "a.jpg")
    write_picture(noise("LA"), tmp_path / "a.webp")
    assert torch.equal(to_tensor(read_picture(tmp_path / "a.webp"))[3], to_tensor(noise("LA"))[3])


def test_bad_outputs_are_refused(tmp_path):
    with pytest.raises(FacewrightError, match=r"\.png, \.jpg or \.webp"):
        check_output(tmp_path / "a.gif")
    with pytest.raises(FacewrightError, match="is a folder"):
        check_output(tmp_path)
    (tmp_path / "file").touch()
    with pytest.raises(FacewrightError, match="cannot be written"):
        write_picture(noise(), tmp_path / "file" / "a.png")


def test_failed_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "a.webp"
    path.write_text("old")
    with pytest.raises(FacewrightError, match="cannot be written"):
        write_picture(noise(size=(20_000, 1)), path)  # wider than WebP allows
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]
