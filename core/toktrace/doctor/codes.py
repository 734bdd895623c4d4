"""Every code that a finding can have. A code keeps its meaning for ever."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any, Literal, NamedTuple

from toktrace.doctor.finding import Finding, FixKind, Severity
from toktrace.text.spans import compact

MAX_EVIDENCE = 300
"""Of tokens, ids, lines or settings. A message gives the full count."""


class Code(NamedTuple):
    shows_in: Literal["file", "text", "both"]
    severities: tuple[Severity, ...]
    """The usual one first."""
    meaning: str


def _file(severities: str, meaning: str) -> Code:
    return Code("file", tuple(severities.split()), meaning)  # type: ignore[arg-type]


def _text(severities: str, meaning: str) -> Code:
    return _file(severities, meaning)._replace(shows_in="text")


def _both(severities: str, meaning: str) -> Code:
    return _file(severities, meaning)._replace(shows_in="both")


SUBJECTS: dict[str, dict[str, Code]] = {
    "Word markers": {
        "marker-unused": _file("error", "The vocabulary has a marker that encoding never writes."),
        "marker-untrained": _file("error", "A setting names a marker that the vocabulary lacks."),
        "no-decoder": _file("error", "`decoder` is null, and joining with spaces is wrong."),
        "decoder-mismatch": _file("error warning", "The decoder does not give ordinary text back."),
        "case-mismatch": _file("warning", "The normalizer and the vocabulary disagree on case."),
        "prefix-space-mismatch": _file(
            "note", "Only one of encoding and decoding has a prefix space."
        ),
    },
    "Lost text": {
        "characters-dropped": _file("error", "There is no unknown token and no byte fallback."),
        "unknown-token-missing": _file("error", "Text outside the vocabulary makes encoding fail."),
        "unknown-characters": _file("note", "Text outside the vocabulary becomes unknown."),
        "byte-symbols-missing": _file("warning error", "A byte-level vocabulary lacks some bytes."),
        "byte-fallback-incomplete": _file("error", "`byte_fallback` lacks its byte tokens."),
        "byte-fallback-off": _file("warning", "There are byte tokens, but they are never used."),
        "lossy-normalizer": _file("note", "The normalizer makes different texts alike."),
        "whitespace-lost": _file("note", "Newlines, tabs or runs of spaces count as one space."),
        "stage-deletes-text": _file("warning", "A stage deletes visible characters."),
        "whitespace-deleted": _file("warning", "A stage deletes line ends, tabs or spaces."),
        "word-limit": _file("note", "A word over `max_input_chars_per_word` becomes unknown."),
        "word-limit-low": _file("warning", "That limit is under the usual 100."),
        "stored-truncation": _file("warning", "The file stores a length limit."),
        "stored-padding": _file("warning", "The file stores padding."),
        "stored-dropout": _file("warning", "The file stores BPE dropout, so ids are random."),
        "config-cleans-spaces": _file("warning note", "`clean_up_tokenization_spaces` is true."),
        "decoder-cleans-spaces": _file("note", "The decoder drops spaces before punctuation."),
        "length-limits-differ": _file("note", "Truncation lets through more than the model takes."),
        "text-too-long": _text("warning", "The text is past a length that the files declare."),
        "words-joined": _text("warning", "A deleted character joins two words of the text."),
        "text-dropped": _text("error", "Characters of the text are in no token."),
        "text-garbled": _text("warning", "The decoder gives other characters back."),
        "text-unknown": _text("note", "Part of the text becomes the unknown token."),
        "text-normalized": _text("note", "The normalizer changes characters of the text."),
        "text-respaced": _text("note", "The text comes back with other whitespace."),
        "text-truncated": _text("warning", "The text is longer than the stored limit."),
        "text-cleaned-up": _text("warning", "transformers drops spaces of the text in decoding."),
        "word-too-long": _text("warning", "A word of the text is over the model's limit."),
        "nul-in-text": _text("warning", "The text holds a NUL, where C strings end."),
    },
    "Special tokens": {
        "special-never-added": _file("warning note", "The config's BOS or EOS is never added."),
        "nothing-added": _file("note", "A token looks like BOS, but nothing adds it."),
        "special-added-anyway": _file("warning", "BOS or EOS is added against the config."),
        "special-added-twice": _file("error", "The post-processor adds one token twice."),
        "stale-special-id": _file("error", "The post-processor or padding stores a wrong id."),
        "config-id-mismatch": _file("warning", "A config's ids differ from the vocabulary's."),
        "named-token-missing": _file(
            "warning note", "The config names a token that does not exist."
        ),
        "pad-equals-eos": _file("warning note", "Masking the padding also masks EOS."),
        "bos-doubled": _text("warning note", "The ids start with BOS twice."),
        "eos-doubled": _text("warning note", "The ids end with EOS twice."),
        "control-parsed": _text("note", "A control token that is typed in the text is parsed."),
        "control-not-parsed": _text("warning note", "A typed control token stays plain text."),
        "space-after-special": _text("warning", "A prefix space is put after a special token."),
    },
    "Added tokens": {
        "id-reassigned": _file("error", "The engine gives a token another id than is declared."),
        "id-collision": _file("error", "Two tokens claim one id."),
        "added-token-garbled": _file("error warning", "The decoder changes an added token."),
        "added-token-vanishes": _file("error", "An added token normalizes to nothing."),
        "added-token-strips": _file("note", "A token has `lstrip` or `rstrip`."),
        "added-token-cuts-word": _file("warning", "A token matches inside the vocabulary's words."),
        "added-token-leaves-space": _file(
            "warning note", "The space before an added word becomes a token of its own."
        ),
        "special-needs-space": _file("warning", "A special token is missed next to a word."),
        "space-absorbed": _text("warning note", "`lstrip` or `rstrip` takes whitespace away."),
        "added-inside-word": _text("warning", "A token matches inside a word of the text."),
        "added-not-matched": _text("warning", "`single_word` or `normalized` prevents a match."),
        "added-matched-loosely": _text("note warning", "`normalized` matches another spelling."),
    },
    "Chats": {
        "template-fails": _file("warning note", "The template cannot render a plain exchange."),
        "chat-fails": _both("warning error note", "The template raises an error on a chat."),
        "chat-refused": _both("note error", "The template refuses a chat with `raise_exception`."),
        "empty-field-fails": _both("note error", "A null or empty field makes the template fail."),
        "arguments-as-text": _both(
            "note warning error", "Tool arguments give another result as JSON text than parsed."
        ),
        "content-dropped": _both("warning note", "Part of a chat is left out of the prompt."),
        "content-as-repr": _both("warning note", "A list, object or null is printed as Python's."),
        "content-escaped": _both("warning note", "Quotes or brackets are escaped as for HTML."),
        "history-rewritten": _both("note warning", "A turn's ids change when the chat goes on."),
        "generation-prompt-differs": _both(
            "warning note", "The answered chat does not start with the generation prompt's ids."
        ),
        "no-generation-prompt": _file("note", "`add_generation_prompt` leaves out the header."),
        "generation-prompt-unasked": _file("warning", "Every chat ends with an answer's header."),
        "turn-ids-differ": _file("note", "A turn has other ids alone than in the chat."),
        "eos-not-in-template": _file("warning note", "The template never ends an answer with EOS."),
        "stop-id-missing": _file("warning note", "The token that ends an answer is no stop id."),
        "template-repeats-bos": _file(
            "note warning", "The template and the post-processor write BOS, or the template twice."
        ),
        "template-marker-missing": _file("note warning", "The template's markers are not tokens."),
        "template-marker-split": _file("warning note", "A marker's token is never matched."),
        "argument-not-applied": _text("note", "An argument such as `max_length` is not applied."),
        "control-in-message": _text("warning", "A message's text is parsed as a control token."),
    },
    "Conversion": {
        "gguf-pre-missing": _file("error", "A GGUF's `tokenizer.ggml.pre` is missing or unknown."),
        "llama-cpp-pre": _file("note", "Which `tokenizer.ggml.pre` splits as this model does."),
        "split-mismatch": _file("warning", "The split cuts the vocabulary's own entries."),
        "marker-typed-normal": _file(
            "warning note", "A control marker is stored as ordinary text."
        ),
        "marker-retyped": _file("note warning", "Likewise, but llama.cpp overrides the type."),
        "marker-not-special": _file("warning", "BOS, EOS or the like is not marked as special."),
        "unreachable-tokens": _file("warning note", "No merges build some entries."),
        "vocabulary-blank-lines": _file("error warning", "vocab.txt has blank lines."),
        "vocabulary-repeats": _file("warning", "The vocabulary lists a token more than once."),
        "vocabulary-holes": _file("warning", "Some ids have no token."),
        "vocabulary-past-embeddings": _file(
            "warning error", "The embedding matrix in the weights has no row for some ids."
        ),
        "weights-unreadable": _file("note", "The weights beside the model cannot be read."),
        "offsets-cut": _both("warning", "The engine's offsets leave out a real character."),
        "engine-versions-differ": _file(
            "warning note", "tokenizers 0.23 and 1.0 differ in ids or decoding, or one refuses it."
        ),
        "gguf-pre-changed": _both(
            "note", "llama.cpp has changed how it treats this vocabulary since b9222."
        ),
        "gguf-key-unknown": _file(
            "warning", "A `tokenizer.*` key is not followed, so ids may differ."
        ),
        "class-not-followed": _file(
            "warning", "The ids are the bare file's, since its class is not followed."
        ),
        "engine-refuses": _file("error", "The home engine cannot use the file as it is."),
        "cannot-encode": _both("error", "Encoding or decoding fails."),
    },
    "Other readers": {
        "class-rebuilds-pipeline": _file(
            "error warning note", "`tokenizer_class` replaces the file's pipeline."
        ),
        "class-unknown": _file("warning note", "transformers 4 or 5 lacks the `tokenizer_class`."),
        "config-refused": _file("error warning", "transformers 4 or 5 fails on a config's value."),
        "config-unreadable": _file("warning", "A file beside the model cannot be read."),
        "config-overrides-file": _file(
            "warning", "A config makes transformers give other ids than the file does."
        ),
        "model-type-missing": _file("warning note", "The model has no `type`, which ports need."),
        "port-differs": _file("warning note", "transformers.js refuses it, or gives other ids."),
        "needs-newer-reader": _file("note", "Old versions of tokenizers cannot load the file."),
    },
    "Streaming": {
        "stream-splits-character": _text("note", "A token ends inside a UTF-8 character."),
        "stream-drops-spaces": _text("note", "Decoding one token at a time loses spaces."),
    },
}
CODES = {name: code for codes in SUBJECTS.values() for name, code in codes.items()}


def report(
    code: str,
    message: str,
    fix: str,
    severity: Severity | None = None,
    *,
    example: str | None = None,
    byte_spans: Iterable[tuple[int, int]] = (),
    options: Mapping[str, Any] | None = None,
    fix_kind: FixKind = "guess",
    arguments: Mapping[str, bool] | None = None,
    **evidence: Iterable[Any],
) -> Finding:
    """A finding with a code of the table. `evidence` is its settings, tokens, ids and lines."""
    allowed = CODES[code].severities
    assert severity in (None, *allowed), (code, severity)
    columns: dict[str, Any] = {n: tuple(islice(v, MAX_EVIDENCE)) for n, v in evidence.items()}
    return Finding(
        code,
        severity or allowed[0],
        message,
        fix,
        example=example,
        byte_spans=compact(byte_spans),
        options=dict(options or {}),
        fix_kind=fix_kind if options else None,
        arguments=dict(arguments or {}),
        **columns,
    )
