"""What transformers.js and older versions of tokenizers refuse in a file, or read otherwise."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from toktrace.base.wording import listed, quoted
from toktrace.doctor.codes import report
from toktrace.doctor.file_checks.added_tokens import flags_set
from toktrace.doctor.finding import Finding
from toktrace.doctor.other_readers import first_mismatch
from toktrace.doctor.subject import Options, Subject
from toktrace.stages.values import format_value

_NEWER_THAN_TYPE = ("byte_fallback", "ignore_merges")
"""Keys of a model that came long after tokenizers began to write its `type`."""
_UNKNOWN_TO_JS = {
    "normalizer": ("Nmt", "ByteLevel"),
    "pre_tokenizer": ("CharDelimiterSplit", "UnicodeScripts"),
}
_BEHAVIORS_OF_JS = ("Isolated", "Removed")


def _is_first_format(subject: Subject) -> bool:
    """Whether it was read from a tokenizer.json of version 1.0, which is what the ports read."""
    return subject.origin.format == "tokenizer.json" and "model_keys" in subject.origin.facts


def model_type_missing(subject: Subject) -> Iterator[Finding]:
    keys, kind = subject.origin.facts.get("model_keys", ()), subject.model.kind
    if not _is_first_format(subject) or "type" in keys or kind == "WordLevel":
        return
    is_old = set(keys).isdisjoint(_NEWER_THAN_TYPE)
    yield report(
        "model-type-missing",
        f"The model has no type field{', as is usual in early files' if is_old else ''}. "
        f"tokenizers infers {kind} from the other fields, but a port may not: transformers.js 2 "
        "looks whole words up instead, and gives undefined or unknown ids.",
        f'Write "type": "{kind}" in the model.',
        "note" if is_old else "warning",
        settings=("model.type",),
    )


def old_readers_refuse(subject: Subject) -> Iterator[Finding]:
    facts = subject.origin.facts
    if not _is_first_format(subject):
        return
    if facts.get("merges_are_pairs"):
        yield report(
            "needs-newer-reader",
            "model.merges are written as pairs, which tokenizers before 0.20 (transformers before "
            "4.45) and transformers.js 2 cannot load.",
            'Nothing, for current versions. For those, write each merge as one string, "a b".',
            settings=("model.merges",),
        )
    elif _lacks_old_metaspace_key(facts.get("written_pre_tokenizer")):
        yield report(
            "needs-newer-reader",
            "The Metaspace pre_tokenizer has no add_prefix_space, without which tokenizers before "
            "0.19 (transformers before 4.40) cannot load it, and transformers.js 2 puts no space "
            "first.",
            "Nothing, for current versions. For those, write add_prefix_space beside "
            "prepend_scheme.",
            settings=("pre_tokenizer",),
        )


def _lacks_old_metaspace_key(stage: Any) -> bool:
    if not isinstance(stage, dict):
        return False
    if stage.get("type") == "Metaspace":
        return "add_prefix_space" not in stage
    return any(map(_lacks_old_metaspace_key, stage.get("pretokenizers") or ()))


def javascript_differs(subject: Subject) -> Iterator[Finding]:
    """Report what @huggingface/tokenizers 0.2, as in transformers.js 4, refuses or ignores."""
    if not _is_first_format(subject):
        return
    unknown = [
        placed
        for placed in subject.pipeline.text_stages
        if placed.stage.kind in _UNKNOWN_TO_JS.get(placed.phase, ())
    ]
    if unknown:
        yield report(
            "port-differs",
            "transformers.js cannot load this file: it has no "
            f"{listed(f'{placed.stage.kind} {placed.phase}' for placed in unknown)}.",
            "Where it must run in JavaScript, write that stage as a Replace or a Split.",
            settings=[placed.name for placed in unknown],
        )
        return
    for cause, options, texts in _ignored_by_javascript(subject):
        if options and (mismatch := first_mismatch(subject, subject.changed(options), texts)):
            yield report(
                "port-differs",
                f"transformers.js ignores {cause}, so it gives other ids for texts such as "
                f"{quoted(mismatch.text)}.",
                "Where it must run in JavaScript, encode the text elsewhere and pass the ids.",
                "note",
                settings=options,
                example=mismatch.text,
            )


def _ignored_by_javascript(subject: Subject) -> Iterator[tuple[str, Options, list[str]]]:
    """Each ignored setting, the options that imitate the port, and texts that would show it."""
    word, kind = subject.word, subject.model.kind
    for option in subject.options("behavior", slot="pre_tokenizer"):
        if option.stage.kind == "Split" and option.value not in _BEHAVIORS_OF_JS:
            yield f"{option.name} {format_value(option.value)}", {option.name: "Isolated"}, []
    for option in subject.options("split", slot="pre_tokenizer"):
        if option.value:
            yield option.name, {option.name: False}, []
    if kind == "Unigram" and getattr(subject.model, "byte_fallback", False):
        text = f"{word}{subject.rare_letter}"
        yield "byte_fallback in a Unigram model", {"model.byte_fallback": False}, [text]
    if kind == "BPE" and subject.spelling.prefix:
        name = "model.continuing_subword_prefix"
        yield "continuing_subword_prefix in a BPE model", {name: None}, []
    tokens = [token for token in subject.added.values() if token.single_word][:1]
    texts = [f"{word}{token.content}{word}" for token in tokens]
    yield "single_word on added tokens", flags_set(tokens, "single_word", False), texts
