"""The errors that users see. Each message names the cause and the remedy."""

NONE_FOUND = "no face was found"


class FacewrightError(Exception):
    """Something that the user can put right."""


class NoFaceError(FacewrightError):
    """A picture that needs a face has none that can be used. `reason` says why, in a few words."""

    def __init__(self, message: str, reason: str = NONE_FOUND) -> None:
        super().__init__(message)
        self.reason = reason


class FacewrightWarning(UserWarning):
    """The work was done, but not all as asked."""
