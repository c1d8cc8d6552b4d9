"""Reading a video's frames, as often as needed and one at a time."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from PIL import Image

from ..core.errors import FacewrightError
from ..core.streams import Batch
from ..core.timeline import check_length
from .pictures import check_size
from .stills import Pictures, Still, stills

SUFFIXES = (".mp4", ".mov", ".mkv", ".webm", ".m4v", ".avi", ".mpg", ".mpeg", ".mts", ".m2ts", ".wmv", ".3gp")
DEMUXERS = "mov,matroska,avi,mpeg,mpegvideo,mpegts,asf"  # no playlists, which can name other files
# FFmpeg's bicubic, accurate_rnd and full_chroma_int, without which each conversion darkens a little.
# PyAV names the last two only from version 18.
EXACT: Any = 0x4 | 0x40000 | 0x2000
RATE = 25


def exact(ratio: Any) -> Fraction:
    return Fraction(ratio.numerator, ratio.denominator)


def is_video(given: object) -> bool:
    return isinstance(given, str | os.PathLike) and Path(given).suffix.lower() in SUFFIXES


def opened(given: Any, name: str) -> Any:
    return Footage(given, name) if is_video(given) else given


def frames_of(given: "Pictures | Footage", name: str) -> Batch[Still]:
    frames = opened(given, name)
    return frames if isinstance(frames, Footage) else stills(frames, name)


class Footage:
    """Its length is an estimate, and it has no `times`, until it has been gone through once."""

    def __init__(self, path: str | os.PathLike[str], name: str) -> None:
        self.path, self.name = Path(path), f"{name} '{path}'"
        self.times: list[Fraction] = []  # seconds from `start`
        with self.opened() as container:
            video = container.streams.video[0]
            check_size(video.codec_context.width, video.codec_context.height, f"The {self.name}")
            self.rate = exact(video.guessed_rate or video.average_rate or RATE)
            self.start = Fraction(container.start_time or 0, av.time_base)
            self._estimate = video.frames or round((container.duration or 0) * self.rate / av.time_base)
            check_length(self._estimate, self.name)
            self.stretch = exact(video.sample_aspect_ratio or 1)
            first = next(container.decode(video), None)
            self.gamut = video.codec_context.color_primaries, video.codec_context.color_trc
        if first is None:
            raise FacewrightError(f"The {self.name} has no frames. Export it again.")
        self.first, self.rotation = first, first.rotation

    @contextmanager
    def opened(self) -> Iterator[InputContainer]:
        try:
            with (
                self.path.open("rb") as file,
                av.open(file, "r", options={"format_whitelist": DEMUXERS}) as container,
            ):
                if not container.streams.video:
                    raise FacewrightError(f"The {self.name} has no picture. Choose a video.")
                yield container
        except FileNotFoundError:
            raise FacewrightError(f"The {self.name} does not exist. Check the path.") from None
        except (av.FFmpegError, OSError) as error:
            raise FacewrightError(
                f"The {self.name} cannot be read as a video ({error.strerror}). Copy or export it again."
            ) from error

    def __len__(self) -> int:
        return len(self.times) or max(self._estimate, 2)

    def __iter__(self) -> Iterator[Still]:
        """Upright, and all at the first frame's size."""
        times: list[Fraction] = []
        converter, size = VideoReformatter(), (self.first.width, self.first.height)
        with self.opened() as container:
            for index, frame in enumerate(container.decode(container.streams.video[0])):
                check_length(index + 1, self.name)
                times.append(self._time(frame, times[-1] if times else None))
                layout = "rgba" if any(part.is_alpha for part in frame.format.components) else "rgb24"
                picture = Image.fromarray(
                    converter.reformat(frame, *size, layout, interpolation=EXACT).to_ndarray()
                )
                upright = picture.rotate(self.rotation, expand=True) if self.rotation else picture
                yield Still(upright, f"{self.name} (frame {index})")
        self.times = times

    def _time(self, frame: av.VideoFrame, before: Fraction | None) -> Fraction:
        """Its own, unless it has none or that does not advance."""
        own = None
        if frame.pts is not None and frame.time_base:
            own = frame.pts * exact(frame.time_base) - self.start
        if before is None:
            return max(own or Fraction(0), Fraction(0))
        return own if own is not None and own > before else before + 1 / self.rate
