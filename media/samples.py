"""The portraits that ship with the pack. They are composites, and show nobody."""

from pathlib import Path

FOLDER = Path(__file__).parent.parent / "assets" / "samples"
SAMPLES = {name: FOLDER / f"{name}.jpg" for name in ("woman", "man", "smile")}
SCENES = {"group": FOLDER / "group.jpg", "clip": FOLDER / "clip.mp4"}  # made of those
