"""Telling the user which frames still show an original face."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import groupby

from ..core.errors import NoFaceError
from ..core.host import Host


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
            raise max(self._problems.values(), key=lambda problem: problem.reason != NoFaceError("").reason)

    def tell(self, host: Host) -> str:
        self.check()
        lines = [
            f"{'A face was skipped in' if used else 'Skipped'} {self._named(frames)}: {reason}."
            for (used, reason), frames in self._frames.items()
        ]
        if summary := " ".join(lines) + " What was skipped shows the original face." * bool(lines):
            host.tell(summary)
        return summary

    def _named(self, frames: list[int]) -> str:
        if self._count == 1:
            return "the picture"
        runs = [
            [at for _, at in run] for _, run in groupby(enumerate(frames), lambda pair: pair[1] - pair[0])
        ]
        listing = ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
        return f"frame{'s' * (len(frames) > 1)} {listing} ({len(frames)} of {self._count}, counted from 0)"
