import os
from pathlib import Path

from tests.support.driving import running
from toktrace_app.tui.keys import Command, Group, find_command

MANUAL = Path(__file__).parents[3] / "docs" / "keys.md"
FIRST_HEADING, NEXT_HEADING = "## Every key\n", "\n## What is kept"


def test_no_key_has_two_meanings_in_one_place():
    assert len(Command) == len(Command.__members__)
    for command in Command:
        group = command.group if command.group.is_local else None
        assert all(find_command(key, group) is command for key in command.keys)


def test_the_manual_lists_the_table_of_keys():
    """`TOKTRACE_UPDATE_GOLDEN=1` rewrites that section."""
    section = FIRST_HEADING
    for group in Group:
        section += f"\n### {group.value}\n\n| Keys | Action |\n|---|---|\n"
        for command in (each for each in Command if each.group is group):
            keys = " ".join(f"`{key}`" for key in command.shown_keys) or "In the palette"
            section += f"| {keys} | {command.title} |\n"
    manual = MANUAL.read_text(encoding="utf-8")
    before, after = manual[: manual.index(FIRST_HEADING)], manual[manual.index(NEXT_HEADING) :]
    if os.environ.get("TOKTRACE_UPDATE_GOLDEN"):
        MANUAL.write_text(manual := before + section + after, encoding="utf-8")
    assert manual == before + section + after


async def test_every_command_does_something_and_the_help_lists_those_with_keys():
    async with running("byte-bpe", size=(100, 30)) as user:
        assert set(user.app.inspector.intents) == {c for c in Command if not c.group.is_local}
        await user.press("f1")
        listed = str(user.app.screen.query_one("Static").content)
        assert [each for each in Command if each.keys and each.title not in listed] == []
