"""Added tokens: how they match, and how they decode."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import Any

from toktrace.base.cancellation import checkpoint
from toktrace.base.errors import TokenizerError
from toktrace.base.wording import listed, quoted, quoted_list
from toktrace.doctor.codes import report
from toktrace.doctor.finding import Finding
from toktrace.doctor.subject import Options, Subject
from toktrace.doctor.wording import setting, split_as
from toktrace.formats.classes.facts import FOLLOWED
from toktrace.pipeline.trace import PipelineTrace
from toktrace.stages.added_tokens import AddedToken
from toktrace.stages.byte_level_specials import respellings
from toktrace.stages.registry import write_stages

MAX_OPTIONS = 50
"""Each option copies the list of added tokens, so thousands would take too long to try."""
_MAX_WORDS = 1000


def flag_name(token: AddedToken, flag: str) -> str:
    return f"added_tokens[{token.content}].{flag}"


def flags_set(tokens: list[AddedToken], flag: str, value: bool) -> Options:
    return {flag_name(t, flag): value for t in tokens} if len(tokens) <= MAX_OPTIONS else {}


def flag_evidence(tokens: Collection[AddedToken], flag: str) -> dict[str, Any]:
    return {
        "settings": [flag_name(token, flag) for token in tokens],
        "tokens": [token.content for token in tokens],
        "ids": [token.id for token in tokens],
    }


def added_token_garbled(subject: Subject) -> Iterator[Finding]:
    pipeline, garbled = subject.pipeline, {}
    marks = tuple(marker.text for marker in subject.lexicon.markers)
    for token in subject.added.values():
        checkpoint()
        if subject.model.vocabulary.pieces.get(token.id, token.content) != token.content:
            continue  # Its id is another token's, which is a finding of its own.
        decoded = pipeline.decode([token.id])
        # An entry such as `▁▁` or `▁<PRE>` is meant to be read as the vocabulary's are.
        is_piece = token.content.startswith(marks) and (token.special or "Ġ" not in marks)
        expected = (token.content, pipeline.normalize(token.content).replace("▁", " "))
        expected_texts = [text.strip() for text in expected[: 1 + token.normalized]]
        is_silent = token.special and (not decoded or token.id == subject.model.unknown_id)
        is_silent |= not decoded and FOLLOWED in subject.origin.facts  # As Whisper's timestamps.
        if decoded.strip() not in expected_texts and not is_piece and not is_silent:
            garbled[token] = decoded
    if not garbled:
        return
    kinds = listed(stage.kind for stage in pipeline.decoder)
    reason, fix = (
        "treats them as it does the vocabulary's entries",
        "Rename them without its marks.",
    )
    options: Options = {}
    if any(stage.kind == "ByteLevel" for stage in pipeline.decoder):
        reason = "reads characters such as é and Ġ as stand-ins for raw bytes"
        fix = "Remove these added tokens, and let the byte-level model spell their text."
        if options := _respelling(subject, list(garbled)):
            fix += " To keep their ids, put a Replace for each before the ByteLevel decoder."
    yield report(
        "added-token-garbled",
        f"The {kinds} decoder garbles added tokens, because it {reason}: "
        + listed(f"{quoted(t.content)} decodes as {quoted(now)}" for t, now in garbled.items())
        + ".",
        fix,
        "warning" if all(token.special for token in garbled) else "error",
        settings=("added_tokens", "decoder"),
        tokens=[token.content for token in garbled],
        ids=[token.id for token in garbled],
        example=next(iter(garbled)).content,
        options=options,
        fix_kind="repair",
    )


def _respelling(subject: Subject, tokens: list[AddedToken]) -> Options:
    """A decoder that first writes these tokens in the byte alphabet."""
    contents = frozenset(token.content for token in tokens)
    if len(contents) > MAX_OPTIONS or not contents.isdisjoint(subject.model.vocabulary.ids):
        return {}  # An entry of the vocabulary has to go on meaning its bytes.
    try:
        decoder = write_stages("decoder", (*respellings(contents), *subject.pipeline.decoder))
    except TokenizerError:
        return {}
    return subject.first_working_fix(
        [{"decoder": decoder}],
        lambda changed: all(changed.pipeline.decode([t.id]) == t.content for t in tokens),
    )


def added_token_vanishes(subject: Subject) -> Iterator[Finding]:
    pipeline = subject.pipeline
    is_affected = subject.origin.engine == "tokenizers" and pipeline.json_version != "2.0"
    late = (token for token in subject.added.values() if token.normalized and is_affected)
    if tokens := [token for token in late if not pipeline.normalize(token.content)]:
        yield report(
            "added-token-vanishes",
            f"The normalizer leaves nothing of {quoted_list(token.content for token in tokens)}, "
            "so tokenizers 0.23 matches it everywhere: it cuts words apart, panics, or uses up all "
            "memory. Here it never matches.",
            "Set normalized to false for such a token, or remove it.",
            **flag_evidence(tokens, "normalized"),
        )


def added_token_strips(subject: Subject) -> Iterator[Finding]:
    sides = {
        flag: [token for token in subject.added.values() if getattr(token, flag)]
        for flag in ("lstrip", "rstrip")
    }
    for (flag, tokens), side in zip(sides.items(), ("before", "after"), strict=True):
        if tokens:
            yield report(
                "added-token-strips",
                f"{flag} is true for {quoted_list(token.content for token in tokens)}, so any "
                f"whitespace {side} such a token, newlines too, is absorbed and never decoded.",
                f"Keep it if the model was trained so. Otherwise set {flag} to false.",
                example=f"{subject.word} {tokens[0].content} {subject.word}",
                **flag_evidence(tokens, flag),
            )


def _is_matched(subject: Subject, token: AddedToken, text: str) -> bool:
    return any(
        piece.added_id == token.id for piece in PipelineTrace(subject.pipeline, text).model_input
    )


def special_needs_context(subject: Subject) -> Iterator[Finding]:
    """A special token that is only found with a space before it, or not at all."""
    special = [token for token in subject.added.values() if token.special]
    alone = [token for token in special if token.single_word]
    late = [token for token in special if token.normalized and not token.single_word]
    yield from _missed(subject, alone, "single_word", "it is not matched next to a letter or digit")
    yield from _missed(subject, late, "normalized", "the normalizer changes what it must match")


def _missed(subject: Subject, tokens: list[AddedToken], flag: str, cause: str) -> Iterator[Finding]:
    probes = {token: f"{subject.word}{token.content}{subject.word}" for token in tokens}
    missed = [token for token in tokens if not _is_matched(subject, token, probes[token])]
    if not missed:
        return
    options = subject.first_working_fix(
        [flags_set(missed, flag, False)],
        lambda changed: all(_is_matched(changed, token, probes[token]) for token in missed),
    )
    yield report(
        "special-needs-space",
        f"{flag} is true for {quoted_list(token.content for token in missed)}, so {cause}: "
        f"in {quoted(probes[missed[0]])} it is encoded as ordinary text.",
        setting(options) if options else f"Set {flag} to false on these tokens.",
        example=probes[missed[0]],
        options=options,
        **flag_evidence(missed, flag),
    )


def added_token_cuts_words(subject: Subject) -> Iterator[Finding]:
    lexicon = subject.lexicon
    tokens = [t for t in subject.added.values() if t.content.isalpha() and t.content.isascii()]
    tokens = [token for token in tokens if not token.single_word][:_MAX_WORDS]
    words = list(filter(str.isalpha, map(lexicon.text_of, lexicon.sample))) if tokens else []
    cut = {}
    for token in tokens:
        checkpoint()
        word = next((w for w in words if token.content in w and w != token.content), None)
        if word and _is_matched(subject, token, word):
            cut[token] = word
    if not cut:
        return
    options = subject.first_working_fix(
        [flags_set(list(cut), "single_word", True)],
        lambda changed: not any(_is_matched(changed, *pair) for pair in cut.items()),
    )
    yield report(
        "added-token-cuts-word",
        "Added tokens with single_word false match inside the vocabulary's own words: "
        + listed(f"{quoted(token.content)} cuts {quoted(word)}" for token, word in cut.items())
        + ".",
        setting(options) if options else "Set single_word to true on these tokens.",
        example=next(iter(cut.values())),
        options=options,
        **flag_evidence(cut, "single_word"),
    )


def added_token_leaves_space(subject: Subject) -> Iterator[Finding]:
    """An added word is cut out before its space can join it: `the`, `Ġ`, `patient`."""
    words = [t for t in subject.added.values() if t.content.isalpha() and len(t.content) > 1]
    words = [token for token in words if not token.special]
    texts = {token: f"{subject.word} {token.content}" for token in words[:_MAX_WORDS]}
    space = subject.spelling.spelled(" ")
    tokens = [t for t, text in texts.items() if subject.pieces(text)[-2:] == [space, t.content]]
    if not tokens:
        return
    entries = {token: subject.spelling.spelled(f" {token.content}") for token in tokens}
    hidden = [token for token in tokens if entries[token] in subject.model.vocabulary.ids]
    first = (hidden or tokens)[0]
    message = (
        f"An added token ({quoted_list(token.content for token in (*hidden, *tokens))}) is matched "
        f"without the space before it, which becomes a token of its own: {quoted(texts[first])} "
        f"gives {split_as(subject.pieces(texts[first]))}."
    )
    fix = f"If the model is still to be tuned, add {quoted(' ' + first.content)} as well."
    if hidden:
        message += (
            f" No text gives the vocabulary's own {quoted_list(entries[t] for t in hidden)} any "
            "more. single_word does not change that."
        )
        fix = "Remove it from added_tokens, unless the model was tuned with it."
    yield report(
        "added-token-leaves-space",
        message,
        fix,
        "warning" if hidden else "note",
        settings=("added_tokens",),
        tokens=[token.content for token in tokens],
        ids=[token.id for token in tokens],
        example=texts[first],
    )
