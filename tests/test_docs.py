"""The docs' links lead somewhere, and their Python runs. A page's examples share their names."""

import doctest
import re
import shutil
import textwrap
from pathlib import Path

import pytest

import toktrace

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^( *)```python\n(.*?)^\1```", re.MULTILINE | re.DOTALL)
PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
    for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
}


@pytest.mark.parametrize("name", [name for name, page in PAGES.items() if BLOCK.search(page)])
def test_the_examples_run(name, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "sample_models", tmp_path / "sample_models")
    monkeypatch.chdir(tmp_path)
    page, names = PAGES[name], {}
    for block in BLOCK.finditer(page):
        source, line = textwrap.dedent(block[2]), page.count("\n", 0, block.start(2))
        if source.startswith(">>>"):
            session = doctest.DocTestParser().get_doctest(source, names, name, name, line)
            assert not doctest.DocTestRunner().run(session, clear_globs=False).failed
            names = session.globs
        else:
            exec(compile("\n" * line + source, str(ROOT / name), "exec"), names)


def test_every_public_name_is_documented():
    assert [name for name in toktrace.__all__ if f"`{name}`" not in PAGES["docs/library.md"]] == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("name", PAGES)
def test_every_link_leads_to_a_file_and_a_heading(name):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", PAGES[name]):
        target = (ROOT / name).parent / file if file else ROOT / name
        assert target.exists(), file
        assert not anchor or anchor in anchors(target.read_text(encoding="utf-8")), (file, anchor)
