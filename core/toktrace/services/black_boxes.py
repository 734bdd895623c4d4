"""Opening a black box, and comparing with it.

Only this module starts a command or calls a server, and only for a name that a caller was given
directly. `open_source`, through which every trace, session and browser goes, refuses these names.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import TYPE_CHECKING, Any

from toktrace.base.errors import TokenizerError
from toktrace.base.reading import ENGINE_LIMIT
from toktrace.base.wording import counted
from toktrace.pipeline.flags import EncodeFlags
from toktrace.pipeline.pipeline import Pipeline
from toktrace.sources.black_box_names import is_black_box

if TYPE_CHECKING:
    from toktrace.comparison.black_box.result import BoxComparison
    from toktrace.engines.black_boxes.base import BlackBox
    from toktrace.tracefile.replay import Replay
    from toktrace.tracefile.saved_trace import SavedTrace

__all__ = ["compare_sides", "is_black_box", "replay_on"]

Side = Pipeline | str | Callable[[str], Any]
"""A model, a black box's name, or a function."""


def compare_sides(
    a: Side, b: Side, text: str | None, flags: EncodeFlags, *, is_chat: bool = False
) -> BoxComparison:
    from dataclasses import replace

    from toktrace.chat import read_chat
    from toktrace.comparison.black_box.comparison import compare_with_box

    ENGINE_LIMIT.check(text, instead="split the text, and compare on each part")
    given = read_chat(text) if is_chat and text is not None else text
    known = next((side for side in (a, b) if isinstance(side, Pipeline)), None)
    notes: list[str] = []
    with ExitStack() as stack:
        first, second = (
            side if isinstance(side, Pipeline) else stack.enter_context(_opened(side, known, notes))
            for side in (a, b)
        )
        found = compare_with_box(first, second, given, flags)
    return replace(found, notes=(*notes, *found.notes))


def replay_on(saved: SavedTrace, name: str, flags: EncodeFlags) -> tuple[str, Replay]:
    """The black box's label, and how its ids compare with a trace's."""
    from toktrace.tracefile.box_replay import local_model, replay_on_box

    if saved.windows:
        raise TokenizerError(
            f"{saved.file.path}: holds a pair or a max length, and a black box takes only one "
            "whole text; name a model's file with --model"
        )
    known, notes = local_model(saved), list[str]()
    with _opened(name, known, notes) as box:
        found = replay_on_box(saved, known, box, flags)
    return box.label, found._replace(notes=[*notes, *found.notes])


@contextmanager
def _opened(
    side: str | Callable[[str], Any], known: Pipeline | None, notes: list[str]
) -> Iterator[BlackBox]:
    from toktrace.engines.black_boxes import local, servers

    box: BlackBox
    if not isinstance(side, str):
        box = local.Function(side)
    elif side.startswith("exec:"):
        box = local.Command(side.removeprefix("exec:"))
    elif side.startswith("ids:"):
        box = local.GivenIds(_pasted_ids(side.removeprefix("ids:"), known, notes))
    else:
        box = servers.open_server(side)
    with closing(box):
        yield box


def _pasted_ids(paste: str, known: Pipeline | None, notes: list[str]) -> list[int]:
    from toktrace.explain.pasted_ids import parse_ids

    if paste.strip() == "[]":
        return []
    try:
        pasted = parse_ids(paste, known)
    except TokenizerError as error:
        raise TokenizerError(f"ids: {error}") from None
    rows = [row for row in pasted.rows if not row.is_labels] or pasted.rows
    if len(rows) != 1:
        raise TokenizerError(f"ids: has {counted(len(rows), 'row')}; give the ids of one text")
    ids = [item.id for item in rows[0].ids if item.id is not None]
    if len(ids) < len(rows[0].ids):
        raise TokenizerError("ids: the printout leaves some out, at `...`; give them all")
    if min(ids, default=0) < 0:
        raise TokenizerError(f"ids: has {min(ids)}, which is no id; give input_ids, not labels")
    notes += (f"ids: {note}" for note in pasted.notes)
    return ids
