"""The errors that users see. Each message names the cause and the remedy."""


class FacewrightError(Exception):
    """Something that the user can put right."""


class NoFaceError(FacewrightError):
    """A picture that needs a face has none."""
