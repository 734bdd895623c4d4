"""Checking a trace's ids against a black box."""

from __future__ import annotations

from toktrace.base.errors import TokenizerError
from toktrace.base.sequences import first_difference
from toktrace.chat import Chat, read_chat
from toktrace.comparison.black_box.answers import BoxAnswers
from toktrace.comparison.black_box.chats import is_plain
from toktrace.comparison.black_box.comparison import compare_with_box
from toktrace.comparison.black_box.result import BoxComparison
from toktrace.engines.black_boxes.base import BlackBox, ChatBox
from toktrace.pipeline.flags import EncodeFlags
from toktrace.pipeline.pipeline import Pipeline
from toktrace.pipeline.tokens import Token
from toktrace.sources.resolve import open_source
from toktrace.tracefile.drift import Drift
from toktrace.tracefile.replay import Replay, source_to_load, with_recorded_options
from toktrace.tracefile.saved_trace import SavedTrace

_TOKENS_SHOWN = 6
_MAX_CAUSES = 5
_ONLY_IDS = "only the ids were compared, since a black box shows no spans or decoded text"
_NO_MODEL = "no cause can be named, since no local model gives the recorded ids"
_LETTERS = "A is the trace's model, and B is the black box"


def local_model(saved: SavedTrace) -> Pipeline | None:
    """The trace's model, if it is a sample or a file here and still gives the recorded ids."""
    origin = saved.model.origin
    try:
        source = source_to_load(saved)
        if not (saved.record["source_is_path"] or source.startswith(("sample:", "ollama:"))):
            return None
        pipeline = open_source(source, preset=origin.preset, pattern=origin.pattern)
        pipeline = with_recorded_options(saved, pipeline)[0]
        ids = pipeline.encode(saved.text, saved.flags)
    except TokenizerError:
        return None  # The replay says so where it matters.
    return pipeline if ids == saved.tokens.ids else None


def replay_on_box(
    saved: SavedTrace, known: Pipeline | None, box: BlackBox, flags: EncodeFlags
) -> Replay:
    """The recorded ids decide. `known` serves only to explain, and to render a chat."""
    flags = flags.shared_with(saved.flags)
    notes = [_ONLY_IDS]
    notes += (f"it cannot turn {name} off" for name in box.always_on if not getattr(flags, name))
    evidence = BoxAnswers(box, flags)
    ids = evidence.ids(saved.text)
    if ids is None:
        return Replay(
            Drift("unknown", f"it refuses the text: {evidence.refusals[saved.text]}"), [], notes
        )
    if (at := first_difference(saved.tokens.ids, ids)) is not None:
        piece = (known or saved.model).piece
        shown = slice(max(0, at - 1), at + _TOKENS_SHOWN)
        now = [Token(id_, piece(id_) or "?", None) for id_ in ids[shown]]
        drift = Drift("unknown", f"the ids differ from token {at:,}", saved.tokens[shown], now)
        if known is None:
            return Replay(drift, [], [*notes, _NO_MODEL])
        return _explained(drift, compare_with_box(known, box, saved.text, flags), notes)
    if saved.file.is_chat:
        chat = read_chat(saved.file.text)
        if known and isinstance(box, ChatBox) and is_plain(chat):
            asked = Chat(chat.messages, {"add_generation_prompt": False, **chat.variables})
            found = compare_with_box(known, box, asked, flags)
            if not found.same:
                return _explained(Drift("chat_template", "the chat gets other ids"), found, notes)
            notes += found.notes
        else:
            notes.append("it was given the recorded prompt, so no chat template was checked")
    return Replay(None, [], notes)


def _explained(drift: Drift, found: BoxComparison, notes: list[str]) -> Replay:
    if not found.differences:  # The flags given differ from the recorded ones.
        return Replay(drift, [], [*notes, "the trace's model gives the same ids with these flags"])
    first = found.differences[0]
    was, now = first.a_tokens[:_TOKENS_SHOWN], first.b_tokens[:_TOKENS_SHOWN]
    causes = list(dict.fromkeys(each.cause for each in found.differences))[:_MAX_CAUSES]
    if found.behavior and found.behavior.changes and found.behavior.text_count == 1:
        notes = [*notes, "this one text is all the evidence, so other changes may fit too"]
    drift = drift._replace(phase=first.phase, was=was, now=now)
    return Replay(drift, causes, [*notes, _LETTERS, *found.notes])
