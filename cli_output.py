"""Where `facewright edit` and `facewright swap` write: a picture, or a video."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from . import terminal
from .core.errors import FacewrightError
from .core.streams import Stream
from .media.footage import RATE, Footage, is_video
from .media.pictures import check_output, write_picture
from .media.video import Filming, check_video_output, write_video
from .pipeline import Result, returned


def write(
    run: Callable[[], Stream[Result]], output: Path, inputs: Sequence[Any], values: dict[str, Any]
) -> None:
    """The first footage among `inputs` gives a video its timing and sound. It takes its own from `values`."""
    footage = next((each for each in inputs if isinstance(each, Footage)), None)
    filming, fps = bool(footage) or is_video(output), values.pop("fps", None)
    if fps is not None and (footage or not filming):
        raise FacewrightError(
            "--fps does nothing here, as it is for a video made of a picture. Leave it out."
        )
    rate = Filming(RATE if fps is None else fps).rate
    (check_video_output if filming else check_output)(output)
    paths = [each.path if isinstance(each, Footage) else each for each in inputs if each]
    if output.exists() and any(path.exists() and output.samefile(path) for path in paths):
        raise FacewrightError(
            f"The output '{output}' is also an input, which would be lost. Name another file."
        )
    results = run()
    pictures = returned(results, terminal.Terminal("Drawing."))
    if filming:
        write_video(pictures, output, footage, rate)
    elif len(results) > 1:
        raise FacewrightError(f"That makes {len(results)} pictures. End the output in .mp4, for a video.")
    else:
        (picture,) = pictures
        write_picture(picture, output)
    terminal.show([output])
