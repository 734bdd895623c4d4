"""The table of codes, the checks that use it and docs/findings.md agree."""

import re
from pathlib import Path

from toktrace import doctor
from toktrace.doctor.codes import CODES

PAGE = Path(__file__).parents[3] / "docs" / "findings.md"


def test_the_page_has_the_table():
    rows = re.findall(
        r"^\| `([a-z-]+)` \| (.+) \| (file|text|both) \| (.+) \|$", PAGE.read_text(), re.M
    )
    assert rows == [
        (name, ", ".join(code.severities), code.shows_in, code.meaning)
        for name, code in CODES.items()
    ]


def test_every_code_is_raised_by_a_check():
    paths = Path(doctor.__file__).parent.rglob("*.py")
    source = "".join(p.read_text() for p in paths if p.name != "codes.py")
    built = {"bos-doubled", "eos-doubled"}
    assert [name for name in CODES if f'"{name}"' not in source and name not in built] == []
