"""The wheel that devenv packs of itself, which users commit."""

from wheel.wheelfile import WheelFile

from devenv.render import wheel


def read_all(folder, content):
    """Reading a member checks it against RECORD."""
    path = folder / wheel.NAME
    path.write_bytes(content)
    with WheelFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_the_wheel_does_not_depend_on_the_time(monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1000000000")
    first = wheel.pack()
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1500000000")
    assert wheel.pack() == first


def test_the_wheel_is_whole_and_can_be_recognised(tmp_path):
    content = wheel.pack()
    assert {"devenv/entry.py", "devenv/_data/templates/launch/cppdbg.json"} <= read_all(tmp_path, content).keys()
    assert wheel.GENERATOR.encode() in content
