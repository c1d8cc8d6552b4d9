import write_controls

from facewright.core.controls import Controls


def test_the_page_is_current():
    written = write_controls.PAGE.read_text(encoding="utf-8")
    assert written == write_controls.page(), "Run `python scripts/write_controls.py`."


def test_the_page_has_every_group():
    ours = {group for group in Controls.__subclasses__() if group.__module__.startswith("facewright.")}
    listed = {base for group, _ in write_controls.SECTIONS.values() for base in group.__mro__}
    assert ours == {group for group in listed if Controls in group.__bases__}
