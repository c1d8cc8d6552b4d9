"""Telling the user which frames still show an original face."""

from collections import defaultdict
from collections.abc import Iterable

from ..core.errors import NONE_FOUND, NoFaceError
from ..core.host import Host
from .runs import runs


class Skips:
    """Give it every frame in order."""

    def __init__(self, frames: Iterable[tuple[NoFaceError | None, bool]] = ()) -> None:
        self._frames: dict[tuple[bool, str], list[int]] = defaultdict(list)
        self._problems: dict[str, NoFaceError] = {}
        self._count, self._used = 0, False
        for frame in frames:
            self.add(*frame)

    def add(self, problem: NoFaceError | None, used: bool) -> None:
        """`used` says whether any of its faces is."""
        if problem:
            self._frames[used, problem.reason].append(self._count)
            self._problems.setdefault(problem.reason, problem)
        self._count, self._used = self._count + 1, self._used or used

    def check(self) -> None:
        """A run that could do nothing at all is an error. That there was no face is the least telling."""
        if self._problems and not self._used:
            raise max(self._problems.values(), key=lambda problem: problem.reason != NONE_FOUND)

    def tell(self, host: Host) -> str:
        self.check()
        lines = [
            f"{'A face was skipped in' if used else 'Skipped'} {self._named(frames)}: {reason}."
            for (used, reason), frames in self._frames.items()
        ]
        if not lines:
            return ""
        summary = " ".join([*lines, "What was skipped shows the original face."])
        host.tell(summary)
        return summary

    def _named(self, frames: list[int]) -> str:
        if self._count == 1:
            return "the picture"
        listing = ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs(frames))
        return f"frame{'s' * (len(frames) > 1)} {listing} ({len(frames)} of {self._count}, counted from 0)"
