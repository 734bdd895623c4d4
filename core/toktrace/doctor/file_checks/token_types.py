"""Tokens that are meant to control the model, but are stored as text."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from toktrace.base.wording import counted, quoted, quoted_list
from toktrace.doctor.codes import MAX_EVIDENCE, report
from toktrace.doctor.file_checks.llama_cpp import gguf_origin
from toktrace.doctor.finding import Finding
from toktrace.doctor.subject import MARKER, Options, Subject
from toktrace.pipeline.declared import TYPE_KEY
from toktrace.pipeline.file_keys import KeyedOrigin

_BRACKETED = re.compile(r"</?[^\W\d][\w-]*>|\[/?[A-Z][A-Z_]+\]|<<.+>>|<\|.+>|<.+\|>")
_SPARE = re.compile(r"unused|reserved|extra_id|placeholder|dummy|pad_?\d", re.IGNORECASE)
_FEW = 10
_BY_FORMAT = {
    "gguf": (
        TYPE_KEY,
        f"typed NORMAL in {TYPE_KEY} where CONTROL is meant",
        "Set their token_type to CONTROL (3), or convert again with them marked as special.",
    ),
    "sentencepiece": (
        "pieces.type",
        "typed NORMAL where CONTROL or USER_DEFINED is meant",
        "Train with them in control_symbols or user_defined_symbols.",
    ),
}
_OTHERWISE = (
    "added_tokens",
    "in the vocabulary, but not among the special added_tokens",
    "If they are meant as control tokens, list them in added_tokens with special true.",
)


def _as_control(ids: Iterable[int]) -> Options:
    """The settings that give a GGUF's tokens the type CONTROL."""
    return {f"{TYPE_KEY}[{id_}]": "CONTROL" for id_ in islice(ids, MAX_EVIDENCE)}


def _trying(options: Options) -> str:
    return "".join(f" Try it with --set '{n}={value}'." for n, value in islice(options.items(), 1))


def _role_pieces(subject: Subject) -> set[str | None]:
    return {subject.role(role) for role in ("bos", "eos", "eot", "eom", "pad", "sep", "cls")}


def _is_whole(subject: Subject, piece: str) -> bool:
    return subject.covers(piece) and piece in subject.pieces(piece)


def marker_typed_normal(subject: Subject) -> Iterator[Finding]:
    vocabulary, roles = subject.model.vocabulary, _role_pieces(subject)
    template = "".join(subject.origin.chat_templates.values())
    has_types = subject.origin.format in _BY_FORMAT

    def is_marker(piece: str) -> bool:
        if piece in roles or MARKER.fullmatch(piece):
            return True
        # Text such as `<div>` is an ordinary token if merging it gives that token.
        is_suspect = piece in template or (has_types and not _SPARE.search(piece))
        return bool(is_suspect and _BRACKETED.fullmatch(piece)) and not _is_whole(subject, piece)

    ordinary = {
        piece: id_
        for piece, id_ in vocabulary.ids.items()
        if (piece.endswith((">", "]")) or piece in roles) and len(piece) > 2
        if id_ not in vocabulary.kinds and piece not in subject.added and is_marker(piece)
    }
    if not ordinary:
        return
    in_use = [piece for piece in ordinary if piece in roles or piece in template]
    first = next(iter(in_use or ordinary))
    # Vocabularies have leftovers such as `<table>` too, but real markers are kept together.
    reserved = {*subject.pipeline.special_ids, -1, len(vocabulary)}
    is_beside = any(id_ + step in reserved for id_ in ordinary.values() for step in (-1, 1))
    is_plain = any(map(MARKER.fullmatch, ordinary)) or (is_beside and len(ordinary) <= _FEW)
    name, stored, fix = _BY_FORMAT.get(subject.origin.format, _OTHERWISE)
    ids = [ordinary[piece] for piece in in_use or ordinary][:MAX_EVIDENCE]
    options = _as_control(ids) if gguf_origin(subject) else {}
    if not options and isinstance(subject.origin, KeyedOrigin):
        options = {f"pieces[{id_}].type": "USER_DEFINED" for id_ in ids}
    outcome = "Decoding never skips such a token"
    if subject.covers(first) and not _is_whole(subject, first):
        count = counted(len(subject.ids(first)), "other token")
        outcome += f", and {quoted(first)} in a text is spelled with {count}"
    yield report(
        "marker-typed-normal",
        f"{quoted_list([*in_use, *ordinary])} {'are' if len(ordinary) > 1 else 'is'} {stored}. "
        f"{outcome}.",
        fix + _trying(options),
        "warning" if in_use or (has_types and is_plain) else "note",
        settings=(name,),
        tokens=ordinary,
        ids=ordinary.values(),
        example=first,
        options=options,
    )


def marker_retyped(subject: Subject) -> Iterator[Finding]:
    if (origin := gguf_origin(subject)) and (pieces := origin.made_control):
        ids = [origin.contents.ids[piece] for piece in pieces]
        is_in_use = not _role_pieces(subject).isdisjoint(pieces)
        yield report(
            "marker-retyped",
            f"{TYPE_KEY} has {quoted_list(pieces)} as NORMAL or UNUSED where CONTROL is meant. "
            "llama.cpp knows such spellings and overrides the type, but other readers do not.",
            _BY_FORMAT["gguf"][2] + _trying(_as_control(ids)),
            "warning" if is_in_use else "note",
            settings=(TYPE_KEY,),
            tokens=pieces,
            ids=ids,
            options=_as_control(ids),
            fix_kind="repair",
        )


def marker_not_special(subject: Subject) -> Iterator[Finding]:
    roles, special = _role_pieces(subject), subject.pipeline.special_ids
    plain = [t for piece, t in subject.added.items() if piece in roles and t.id not in special]
    if not plain or subject.origin.format not in ("tokenizer.json", "gguf"):
        return
    is_gguf = subject.origin.format == "gguf"
    stored = "typed USER_DEFINED where CONTROL is meant" if is_gguf else "not marked as special"
    flags: Options = {f"added_tokens[{token.content}].special": True for token in plain}
    flags = _as_control(token.id for token in plain) if is_gguf else flags
    options = subject.first_working_fix([flags], lambda it: plain[0].id in it.pipeline.special_ids)
    yield report(
        "marker-not-special",
        f"{quoted_list(token.content for token in plain)} has a special role, but is {stored}, "
        "so it stays in decoded text and is always matched in a user's.",
        f"Set its token_type to CONTROL (3).{_trying(options)}"
        if is_gguf
        else "Set special to true on it.",
        settings=(TYPE_KEY,) if is_gguf else flags,
        tokens=[token.content for token in plain],
        ids=[token.id for token in plain],
        example=plain[0].content,
        options=options,
        fix_kind="repair",
    )
