"""Mending a GGUF, whose keys are all that can be changed."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

from toktrace.base.wording import counted, listed, quoted, quoted_list
from toktrace.doctor.agreement import source
from toktrace.doctor.agreement.configs import mend_templates
from toktrace.doctor.agreement.mender import Edit, KeepIf, Mender, shown
from toktrace.doctor.pre_match import has_pre, match_pre
from toktrace.formats.gguf import b9222
from toktrace.formats.gguf.contents import NORMAL, TYPE_NAMES, UNUSED, Contents
from toktrace.formats.gguf.keys import FIELDS, PREFIX, TYPE_KEY
from toktrace.formats.gguf.pre_table import PRE_TABLE, PreSpelling
from toktrace.formats.gguf.reader import GgufOrigin
from toktrace.formats.gguf.stored import stored_contents
from toktrace.formats.gguf.vocabulary_types import make_plan
from toktrace.models.merging import Merges
from toktrace.pipeline.declared import gguf_role_key, is_gguf, stop_ids
from toktrace.pipeline.pipeline import Pipeline

_KEY_NAMES = {field.name: key for key, field in FIELDS.items()}
_SWITCHES = {
    "t5": ("remove_extra_whitespaces", "nfc"),
    "bert": ("lowercase", "strip_accents"),
    "whitespace": ("lowercase",),
}


def mend_gguf(mender: Mender) -> None:
    origin = _origin(mender.b)
    mender.b = origin.with_contents(stored_contents(mender.b))
    steps = _GgufMender(mender)
    if is_gguf(mender.a):
        steps.same_keys()
    steps.placeholders()
    steps.token_types()
    steps.merges_and_scores()
    steps.pre()
    steps.roles()
    steps.ends()
    steps.stops()
    steps.switches()
    mend_templates(mender)
    mender.notes += older_build_notes(origin, _origin(mender.b))


def older_build_notes(before: GgufOrigin, after: GgufOrigin) -> list[str]:
    """What of the changed keys llama.cpp b9222 does not follow."""
    changed = {
        key
        for key, field in FIELDS.items()
        if getattr(before.contents.keys, field.name) != getattr(after.contents.keys, field.name)
    }
    if not changed:
        return []
    build = b9222.older_build(after)
    behaviors = {**build.refusals, **{change.key: change.behavior for change, _ in build.undone}}
    told = [behavior for key, behavior in behaviors.items() if key in changed]
    return [f"llama.cpp b9222 {listed(told)}, unlike later builds."] if told else []


def _origin(pipeline: Pipeline) -> GgufOrigin:
    assert isinstance(pipeline.origin, GgufOrigin)
    return pipeline.origin


class _GgufMender:
    def __init__(self, mender: Mender) -> None:
        self._mender, self._a = mender, mender.a

    @property
    def _contents(self) -> Contents:
        return _origin(self._mender.b).contents

    def _change(self, edits: list[Edit], keep_if: KeepIf, **fields: Any) -> bool:
        contents = replace(self._contents, **fields)
        make = partial(_origin(self._mender.b).with_contents, contents)
        return bool(edits) and self._mender.edit(edits, make, keep_if)

    def _set(self, keep_if: KeepIf, note: str = "", **values: Any) -> bool:
        keys = self._contents.keys
        edits = [
            Edit(_KEY_NAMES[name], self._shown(name, old), self._shown(name, value), note)
            for name, value in values.items()
            if (old := getattr(keys, name)) != value
        ]
        return self._change(edits, keep_if, keys=replace(keys, **values))

    def _shown(self, name: str, value: Any) -> str:
        piece = self._mender.b.piece(value) if name.endswith("_id") and value is not None else None
        return shown(value) if piece is None else f"{value} {quoted(piece)}"

    def _own_id(self, id_: int | None) -> int | None:
        """The id, if B has an entry there. Ids are used since `bert` spells pieces otherwise."""
        return id_ if id_ is not None and 0 <= id_ < len(self._contents.pieces) else None

    def same_keys(self) -> None:
        """From another GGUF, every key of the tokenizer is taken as it is."""
        theirs = _origin(self._a).contents.keys
        names = (f.name for key, f in FIELDS.items() if key.startswith(PREFIX))
        self._set(KeepIf.SAVABLE, **{name: getattr(theirs, name) for name in names})

    def placeholders(self) -> None:
        """Name the `[PAD123]` entries that the converter wrote for added tokens it did not see."""
        contents = self._contents
        names = {
            token.id: token.content
            for token in self._a.added_tokens.tokens
            if self._own_id(token.id) is not None and token.content not in contents.ids
            if contents.pieces[token.id] == f"[PAD{token.id}]" or contents.types[token.id] == UNUSED
        }
        if names:
            pieces = [names.get(id_, piece) for id_, piece in enumerate(contents.pieces)]
            before = quoted_list(contents.pieces[id_] for id_ in names)
            edit = Edit(PREFIX + "tokens", before, quoted_list(names.values()))
            ids = {piece: id_ for id_, piece in enumerate(pieces)}
            self._change([edit], KeepIf.SAVABLE, pieces=pieces, ids=ids)

    def token_types(self) -> None:
        contents, a = self._contents, self._a
        names = dict(enumerate(TYPE_NAMES))
        if is_gguf(a):
            stated = dict(enumerate(names.get(t, "UNUSED") for t in _origin(a).contents.types))
        else:
            stated = source.token_types(a)
        changes = {}
        for id_ in sorted({*stated, *(i for i, t in enumerate(contents.types) if t != NORMAL)}):
            if self._own_id(id_) is None:
                continue
            old, new = names.get(contents.types[id_], "UNDEFINED"), stated.get(id_, "NORMAL")
            if a.piece(id_) is None and contents.pieces[id_] == f"[PAD{id_}]":
                new = "UNUSED"  # Older converters made the padding match in text.
            elif a.piece(id_) != contents.pieces[id_]:
                continue
            # A tokenizer.json has no word for UNKNOWN, and lists byte tokens it may not use.
            is_finer = (old, new) in (("UNKNOWN", "CONTROL"), ("UNKNOWN", "NORMAL"))
            if old != new and not (not is_gguf(a) and (is_finer or old == "BYTE")):
                changes[id_] = old, new
        # llama.cpp makes control tokens of some spellings, whatever their type is.
        types = _retyped(contents, changes)
        forced = make_plan(replace(contents, types=types)).table.control if changes else set()
        changes = {
            id_: (old, new)
            for id_, (old, new) in changes.items()
            if id_ not in forced or new not in ("NORMAL", "USER_DEFINED")
        }
        edits = list(source.type_edits(TYPE_KEY, contents.pieces, changes))
        if contents.has_unsigned_types:
            edits.append(Edit(TYPE_KEY, "uint32", "int32"))
        types = _retyped(contents, changes)
        self._change(edits, KeepIf.SAVABLE, types=types, has_unsigned_types=False)

    def merges_and_scores(self) -> None:
        a, b = self._a, self._mender.b
        if found := source.other_merges(a, b):
            pairs, keep_if = found
            ranks = {f"{left} {right}": rank for rank, (left, right) in enumerate(pairs)}
            if all(merge.count(" ") == 1 for merge in ranks):
                edit = source.merges_edit(PREFIX + "merges", b, pairs)
                self._change([edit], keep_if, merges=Merges("pair rank", ranks, " "))
        if scores := source.other_scores(a, b):
            old = b.model.vocabulary.scores or ()
            new = [scores.get(id_, score) for id_, score in enumerate(old)]
            edit = source.scores_edit(PREFIX + "scores", scores)
            self._change([edit], KeepIf.SAVABLE, scores=new, has_integer_scores=False)
        table = source.charsmap(a)
        data = bytes(table.data) if table else b""
        if self._contents.keys.model == "t5" and data != (own := self._contents.charsmap):
            sizes = (counted(len(each), "byte") for each in (own, data))
            edit = Edit(PREFIX + "precompiled_charsmap", next(sizes), f"A's {next(sizes)}")
            self._change([edit], KeepIf.HARMLESS, charsmap=data)

    def pre(self) -> None:
        keys = self._contents.keys
        if keys.model != "gpt2" or is_gguf(self._a):
            return
        is_usable = keys.pre in PRE_TABLE
        if not has_pre(self._a):
            for name, row in PRE_TABLE.items():
                if row.spelling is not PreSpelling.BYTES:
                    self._set(KeepIf.NEARER, pre=name)
            return
        match = match_pre(self._a, "A", keys.pre)
        keep_if = KeepIf.SAVABLE if match.matches or not is_usable else KeepIf.NEARER
        if not self._set(keep_if, match.sentence, pre=match.name) and not match.matches:
            self._mender.notes.append(match.sentence)

    def roles(self) -> None:
        """Set BOS, EOS and the other roles to A's, where B has the key or llama.cpp would guess."""
        if is_gguf(self._a):
            return
        named, plan = self._a.origin.named_tokens, make_plan(self._contents)
        values: dict[str, Any] = {}
        for role in ("bos", "eos", "eot", "eom", "mask", "unk", "sep", "pad"):
            field = gguf_role_key(role)
            id_ = self._contents.ids.get(named.get(f"{role}_token", ""))
            has_key = getattr(self._contents.keys, field) is not None
            is_needed = has_key or role in ("bos", "eos") or role in plan.table.roles
            if id_ is not None and is_needed and plan.table.roles.get(role) != id_:
                values[field] = id_
        self._set(KeepIf.SAVABLE, **values)
        if (unknown := self._own_id(self._a.model.unknown_id)) != self._mender.b.model.unknown_id:
            self._set(KeepIf.HARMLESS, unknown_token_id=unknown)

    def ends(self) -> None:
        """Make B add A's ids around a text. A GGUF can add one at each end."""
        last_role = make_plan(self._contents).last_role
        for side, (switch, role) in enumerate((("bos", "bos"), ("eos", last_role))):
            wanted, own = (each.added_around()[side] for each in (self._a, self._mender.b))
            if wanted == own or len(wanted) > 1:
                continue
            values: dict[str, Any] = {f"add_{switch}_token": bool(wanted)}
            if wanted and self._own_id(wanted[0]) is not None:
                values[gguf_role_key(role)] = wanted[0]
            keys = replace(self._contents.keys, **values)
            changed = _origin(self._mender.b).with_contents(replace(self._contents, keys=keys))
            if changed.added_around()[side] == wanted:
                self._set(KeepIf.SAVABLE, **values)

    def stops(self) -> None:
        """Put A's stop ids in the two keys that a GGUF has for them besides EOS."""
        wanted = stop_ids(self._a)
        if not wanted or is_gguf(self._a):
            return
        for field in ("eot_token_id", "eom_token_id"):
            own = getattr(self._contents.keys, field)
            missing = sorted(wanted.difference(self._mender.b.origin.facts["stop_ids"]))
            if own not in wanted:
                id_ = next((id_ for id_ in missing if self._own_id(id_) is not None), None)
                self._set(KeepIf.SAVABLE, "A's configs list where it stops.", **{field: id_})

    def switches(self) -> None:
        model = self._contents.keys.model
        for name in (*_SWITCHES.get(model, ()), "add_space_prefix", "clean_spaces"):
            own = getattr(self._contents.keys, name)
            for value in {True, False} - {own}:
                if self._set(KeepIf.HARMLESS, "", **{name: value}):
                    break
        if model in ("gpt2", "gemma4"):
            is_first = self._contents.keys.prepend_scheme == "first"
            self._set(KeepIf.HARMLESS, prepend_scheme="never" if is_first else "first")


def _retyped(contents: Contents, changes: dict[int, tuple[str, str]]) -> list[int]:
    types = list(contents.types)
    for id_, (_, name) in changes.items():
        types[id_] = TYPE_NAMES.index(name)
    return types
