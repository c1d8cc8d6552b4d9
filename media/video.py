"""Writing a video frame by frame, marked as altered, with the timing and sound of its footage."""

import heapq
import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain, count
from pathlib import Path
from typing import IO, Any

import av
import numpy as np
from av.container import OutputContainer
from av.video.reformatter import ColorRange, VideoReformatter
from PIL import Image
from torch import Tensor

from ..core.controls import Controls, number
from ..core.errors import FacewrightError
from .footage import EXACT, RATE, Footage, exact
from .labels import COMMENT
from .pictures import to_pil, to_tensor, writing

H264 = ("libx264", {"crf": "16", "preset": "fast"})
VP9 = ("libvpx-vp9", {"crf": "20", "b": "0", "cpu-used": "4", "row-mt": "1"})
# The container, the picture's encoder, the sound's, and kinds of sound that are copied as they are.
FORMATS = {
    ".mp4": ("mp4", H264, "aac", ("aac", "mp3", "ac3", "eac3", "alac")),
    ".mov": ("mov", H264, "aac", ("aac", "mp3", "ac3", "alac")),
    ".mkv": ("matroska", H264, "aac", ("aac", "mp3", "mp2", "ac3", "eac3", "opus", "vorbis", "flac")),
    ".webm": ("webm", VP9, "libopus", ("opus", "vorbis")),
}
TICK = Fraction(1, 90_000)
BT709 = 1


@dataclass(frozen=True)
class Filming(Controls):
    fps: float = number(RATE, 1, 240, "Frames a second.")

    @property
    def rate(self) -> Fraction:
        return Fraction(self.fps).limit_denominator(1001)


@dataclass(frozen=True, eq=False)
class Sound:
    waveform: Tensor  # [channels, samples]
    rate: int

    def lasting(self, seconds: Fraction) -> "Sound":
        return Sound(self.waveform[:, : math.ceil(seconds * self.rate)], self.rate)


def check_video_output(path: Path) -> None:
    if path.is_dir() or path.suffix.lower() not in FORMATS:
        raise FacewrightError(f"The output '{path}' must be a video file. End it in {', '.join(FORMATS)}.")


def write_video(
    pictures: Iterable[Image.Image],
    path: Path,
    like: Footage | None,
    rate: Fraction,
    sound: Sound | None = None,
    text: Mapping[str, str] | None = None,
) -> None:
    """`rate` and `sound` are for frames that no footage gives theirs. `text` is stored as tags."""
    check_video_output(path)
    kind, (encoder, options), encoder_of_sound, copied = FORMATS[path.suffix.lower()]
    rate = like.rate if like else rate
    rest = iter(pictures)
    first = next(rest)
    with writing(path) as file, _container(file, kind, bool(text)) as container:
        container.metadata.update({**(text or {}), "comment": COMMENT})
        video: Any = container.add_stream(encoder, rate, options, time_base=TICK)
        _describe(video, first, like)
        known = like.times if like else [Fraction(0)]
        times = chain(known, (known[-1] + index / rate for index in count(1)))
        packets = [_encoded(video, zip(chain([first], rest), times, strict=False), 1 / rate)]
        if like:
            packets.append(_sound(like, container, encoder_of_sound, copied))
        elif sound and sound.waveform.numel():
            packets.append(_recorded(sound, container, encoder_of_sound))
        for packet in heapq.merge(*packets, key=lambda packet: (packet.dts or 0) * exact(packet.time_base)):
            container.mux(packet)


@contextmanager
def _container(file: IO[bytes], kind: str, tagged: bool) -> Iterator[OutputContainer]:
    """Closing after a failure fails too, which must not hide the cause."""
    container = av.open(file, "w", kind, {"movflags": "use_metadata_tags"} if tagged else {})
    try:
        yield container
        container.close()
    except av.FFmpegError as error:
        raise OSError(error.errno, error.strerror) from error
    finally:
        with suppress(av.FFmpegError, OSError):
            container.close()


def _describe(video: av.VideoStream, picture: Image.Image, like: Footage | None) -> None:
    """The footage's colours are kept as they are described, even where they are not."""
    coder = video.codec_context
    coder.width, coder.height = picture.size
    coder.pix_fmt = "yuv444p" if picture.width % 2 or picture.height % 2 else "yuv420p"
    coder.color_range = ColorRange.MPEG
    coder.colorspace = coder.color_primaries = coder.color_trc = BT709
    if like and not like.first.format.is_rgb:
        coder.colorspace, (coder.color_primaries, coder.color_trc) = like.first.colorspace, like.gamut
    if like:
        coder.sample_aspect_ratio = 1 / like.stretch if like.rotation % 180 else like.stretch


def _encoded(
    video: av.VideoStream, frames: Iterable[tuple[Image.Image, Fraction]], duration: Fraction
) -> Iterator[av.Packet]:
    converter = VideoReformatter()
    for frame in chain((_frame(video, converter, *each) for each in frames), [None]):
        for packet in video.encode(frame):
            if not packet.duration:  # the last frame would be cut off
                packet.duration = round(duration / exact(packet.time_base))
            yield packet


def _frame(
    video: av.VideoStream, converter: VideoReformatter, picture: Image.Image, time: Fraction
) -> av.VideoFrame:
    if picture.has_transparency_data and picture.getchannel("A").getextrema() != (255, 255):
        raise FacewrightError("A video would lose the picture's transparency. Put it on a background first.")
    pixels = np.array(picture if picture.mode == "RGB" else to_pil(to_tensor(picture)[:3]))
    frame = av.VideoFrame.from_numpy_buffer(pixels, "rgb24")  # a copy by FFmpeg would fragment the heap
    frame.colorspace = video.codec_context.colorspace
    frame = converter.reformat(
        frame, format=video.codec_context.pix_fmt, dst_color_range=ColorRange.MPEG, interpolation=EXACT
    )
    frame.pts, frame.time_base = round(time / TICK), TICK
    return frame


def _sound(
    like: Footage, container: OutputContainer, encoder: str, copied: tuple[str, ...]
) -> Iterator[av.Packet]:
    """Every track that can be decoded. Their streams are added at once, as they must be before any packet."""
    streams: dict[int, Any] = {}
    copies = set()
    with like.opened() as source:
        for track in (track for track in source.streams.audio if track.codec_context):
            if track.codec_context.codec.canonical_name in copied:
                streams[track.index] = container.add_stream_from_template(track)
                copies.add(track.index)
            else:
                streams[track.index] = _track(container, encoder, track.codec_context.channels)
    return _carried(like, streams, copies) if streams else iter(())


def _track(container: OutputContainer, encoder: str, channels: int) -> Any:
    layout, bits = ("mono", 96_000) if channels == 1 else ("stereo", 192_000)
    return container.add_stream(encoder, 48_000, layout=layout, bit_rate=bits)


def _recorded(sound: Sound, container: OutputContainer, encoder: str) -> Iterator[av.Packet]:
    samples, channels = sound.waveform.float().cpu().contiguous().numpy(), len(sound.waveform)
    frame = av.AudioFrame.from_ndarray(samples, "fltp", f"{channels}c")
    frame.sample_rate, frame.pts, frame.time_base = sound.rate, 0, Fraction(1, sound.rate)
    track = _track(container, encoder, channels)
    return (packet for each in (frame, None) for packet in track.encode(each))


def _carried(like: Footage, streams: dict[int, Any], copies: set[int]) -> Iterator[av.Packet]:
    packet: Any
    with like.opened() as source:
        for packet in source.demux([source.streams[index] for index in streams]):
            index, ended = packet.stream.index, not packet.size
            if packet.pts is not None and packet.dts is not None:
                shift = round(like.start / exact(packet.time_base))
                packet.pts, packet.dts = packet.pts - shift, packet.dts - shift
            if index not in copies:
                for frame in [*packet.decode(), *[None] * ended]:
                    yield from streams[index].encode(frame)
            elif not ended:
                packet.stream = streams[index]
                yield packet
