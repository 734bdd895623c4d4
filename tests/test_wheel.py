import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

import toktrace
from toktrace.sources.samples import sample_names

ROOT = Path(__file__).parents[1]
# With -S no .pth file is read, so the checkout's editable install cannot stand in for the wheel.
SCRIPT = """
import sys
sys.path[:0] = sys.argv[1:4]
from toktrace_app.cli.group import run
import toktrace, toktrace_app.tui.app
assert toktrace.__file__.startswith(sys.argv[1]), toktrace.__file__
for name in sys.argv[4:]:
    assert run(["encode", f"sample:{name}", "-t", "Hello é", "--format", "ids"]) == 0
for ending in ("html", "json"):
    assert run(["trace", "sample:byte-bpe", "-t", "Hello", "-o", f"trace.{ending}"]) == 0
assert run(["check", "trace.json", "-o", "report.txt"]) == 0
"""


def test_the_wheel_runs_outside_the_checkout_with_its_samples(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
        packed = set(archive.namelist())
    sources = {
        path.relative_to(ROOT / root).as_posix()
        for root in ("core", "app")
        for path in (ROOT / root).rglob("*.*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert sources <= packed

    paths = [tmp_path / "site", sysconfig.get_path("purelib"), sysconfig.get_path("platlib")]
    command = [sys.executable, "-S", "-c", SCRIPT, *paths, *sample_names()]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    expected = [toktrace.load(f"sample:{name}").encode("Hello é") for name in sample_names()]
    assert [list(map(int, line.split())) for line in done.stdout.splitlines()] == expected
