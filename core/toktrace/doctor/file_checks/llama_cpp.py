"""What depends on the version of llama.cpp that runs a GGUF."""

from __future__ import annotations

import difflib
from collections.abc import Iterator
from itertools import chain, islice
from typing import TYPE_CHECKING

from toktrace.base.cancellation import checkpoint
from toktrace.base.errors import TokenizerError
from toktrace.base.wording import listed, quoted
from toktrace.doctor.codes import report
from toktrace.doctor.finding import Finding
from toktrace.doctor.subject import Subject
from toktrace.pipeline.flags import TEXT_ONLY
from toktrace.pipeline.pipeline import Pipeline
from toktrace.text.tricky_texts import TRICKY_TEXTS

if TYPE_CHECKING:
    from toktrace.formats.gguf.reader import GgufOrigin

_SHORT_PROBES = (
    *("Hello", "wait , what ?", "café", "cafe\u0301", "नमस्ते", "น้ำ", "a ~/b", "x =~ y", "~~a"),
    *("É", "iPhone", "1234", "I'm"),
)
_MAX_ENTRIES_TRIED = 3000
UPDATE_ADVICE = (
    "Run the model with a llama.cpp from commit {commit} on, whose ids are the ones shown here."
)


def gguf_origin(subject: Subject) -> GgufOrigin | None:
    if subject.origin.format != "gguf":
        return None  # Other formats are spared the import.
    from toktrace.formats.gguf.reader import GgufOrigin

    return subject.origin if isinstance(subject.origin, GgufOrigin) else None


def key_unknown(subject: Subject) -> Iterator[Finding]:
    origin = gguf_origin(subject)
    if origin is None or not (keys := origin.contents.unknown_keys):
        return
    from toktrace.formats.gguf.keys import COMMIT, KNOWN_KEYS

    def described(key: str) -> str:
        near = difflib.get_close_matches(key[:200], sorted(KNOWN_KEYS), n=1, cutoff=0.9)
        return f"{quoted(key)} (it knows {near[0]})" if near else quoted(key)

    shown = [*map(described, keys[:5]), *keys[5:]]
    yield report(
        "gguf-key-unknown",
        f"llama.cpp at {COMMIT} does not know {listed(shown)}, so that is ignored here. The "
        "program that the file was written for may give other ids.",
        "Correct a misspelled key. Otherwise compare with the original tokenizer by toktrace diff.",
        settings=keys,
    )


def changed_since_b9222(subject: Subject) -> Iterator[Finding]:
    if (origin := gguf_origin(subject)) is None:
        return
    from toktrace.formats.gguf import b9222, keys

    fix = UPDATE_ADVICE.format(commit=keys.COMMIT)
    build = b9222.older_build(origin)
    if build.refusals:
        yield report(
            "gguf-pre-changed",
            f"llama.cpp b9222 cannot use this file: it {listed(build.refusals.values())}.",
            fix,
            settings=build.refusals,
        )
        return
    for change, older in build.undone:
        texts = chain(change.texts, _SHORT_PROBES, _entries(build.current), *TRICKY_TEXTS.values())
        found = ((text, _contrast(older, build.current, text)) for text in texts)
        example, contrast = next((each for each in found if each[1]), (None, ""))
        yield report(
            "gguf-pre-changed",
            f"llama.cpp b9222 {change.behavior}, unlike later builds{contrast}.",
            fix,
            settings=(change.key,),
            example=example,
        )


def _entries(pipeline: Pipeline) -> Iterator[str]:
    """The texts of the last entries, which are the likeliest to be out of the merges' reach."""
    for id_ in islice(reversed(range(pipeline.size)), _MAX_ENTRIES_TRIED):
        if "\ufffd" not in (text := pipeline.decode([id_], skip_special=True)):
            yield text


def _contrast(older: Pipeline, current: Pipeline, text: str) -> str:
    """The end of a sentence on how the two treat a text, or nothing if they treat it alike."""
    checkpoint()
    try:
        old, new = (each.encode(text) for each in (older, current))
    except TokenizerError:
        return ""
    if old != new:
        was, now = (quoted("│".join(current.piece(id_) or "" for id_ in ids)) for ids in (old, new))
        return f": {quoted(text)} is {was} there and {now} here"
    for skip_special in (False, True):
        was, now = (
            each.decode(current.encode(text, TEXT_ONLY), skip_special) for each in (older, current)
        )
        if was != now:
            return f": {quoted(text)} decodes to {quoted(was)} there and {quoted(now)} here"
    return ""


CHECKS = (key_unknown, changed_since_b9222)
