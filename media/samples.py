"""The portraits that ship with the pack. They are composites, and show nobody."""

from pathlib import Path

SAMPLES = {
    name: Path(__file__).parent.parent / "assets" / "samples" / f"{name}.jpg"
    for name in ("woman", "man", "smile")
}
