"""What goes missing when a tokenizer is converted: how it splits, and what its engine accepts."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from toktrace.base.cancellation import checkpoint
from toktrace.base.wording import counted, listed, quoted, quoted_list
from toktrace.doctor.codes import report
from toktrace.doctor.finding import Finding
from toktrace.doctor.subject import Subject
from toktrace.pipeline.declared import PRE_KEY, uses_pre
from toktrace.stages.base import Splitter, Step
from toktrace.text.byte_alphabet import unspell

_COMMON_PRES = (
    *("starcoder", "gpt-2", "qwen2", "llama-bpe", "tekken", "gpt-4o", "falcon"),
    *("deepseek-coder", "deepseek-llm", "deepseek-v3"),
)
"""One name for each widely used split. Those that cut finer come first, and win a tie."""
_PLAIN_WORD = re.compile("Ġ?[a-z]+")
_MAX_TEXTS = 3000
_SUSPECT_SHARE = 0.02


def _entries_that_splits_cut(subject: Subject) -> list[str]:
    """The texts of entries that one split might cut and another not."""
    pieces = [piece for piece in subject.lexicon.sample if not _PLAIN_WORD.fullmatch(piece)]
    texts = (unspell(piece) or b"" for piece in pieces[:: len(pieces) // _MAX_TEXTS + 1])
    decoded = (text.decode(errors="replace") for text in texts)
    return [text for text in decoded if len(text) > 1 and "\ufffd" not in text]


def _cut(texts: list[str], steps: Sequence[Step]) -> list[str]:
    """Those of the texts that any of the steps splits."""
    splitters = [step for step in steps if isinstance(step, Splitter)]
    found = []
    for text in texts:
        checkpoint()
        if any(len(step.split(text).words) > 1 for step in splitters):
            found.append(text)
    return found


def _best_pres(texts: list[str]) -> tuple[list[str], int]:
    """The values of `pre` that cut the fewest of these entries, and how many that is."""
    from toktrace.formats.gguf.pre_table import PRE_TABLE

    counts = {}
    for name in _COMMON_PRES:
        stages = PRE_TABLE[name].pre_tokenizer()
        counts[name] = len(_cut(texts, [step for stage in stages for step in stage.steps]))
    fewest = min(counts.values())
    return [name for name, count in counts.items() if count == fewest], fewest


def _is_known(name: str | None) -> bool:
    from toktrace.formats.gguf.pre_table import PRE_TABLE

    return name in PRE_TABLE


def _pre_advice(names: list[str]) -> str:
    others = f" ({listed(map(quoted, names[1:]))} fit as well)" if names[1:] else ""
    return (
        f"Convert the model again, or write {PRE_KEY}. Of the common values, {quoted(names[0])} "
        f"fits this vocabulary best{others}. Try it with --set {PRE_KEY}={names[0]}. To be sure, "
        "take it from the original: toktrace diff ORIGINAL THIS --fix -o NEW.gguf."
    )


def split_mismatch(subject: Subject) -> Iterator[Finding]:
    """Report a split that cuts the vocabulary's own entries, which training never makes."""
    facts = subject.origin.facts
    is_gguf = uses_pre(subject.pipeline)
    is_missing = is_gguf and not _is_known(facts.get(PRE_KEY))
    if not is_missing and not (subject.spelling.is_byte_level and subject.lexicon.is_byte_level):
        return
    if subject.lexicon.marker_on("suffix") or subject.lexicon.marker_on("prefix"):
        return
    texts = _entries_that_splits_cut(subject)
    cut = _cut(texts, subject.pipeline.steps)
    evidence = (
        f"cuts {len(cut):,} of {counted(len(texts), 'entry', 'entries')} that were tried, such as "
        f"{quoted_list(cut[:3])}, so those are never produced"
    )
    example = cut[0] if cut else "1234567890"
    if is_missing:
        names = _best_pres(texts)[0]
        message = f"{PRE_KEY} is missing, so llama.cpp falls back to its default split, which " + (
            evidence if cut else "is seldom the one that the model was trained with"
        )
        if facts.get(PRE_KEY):
            message = f"{PRE_KEY} is {quoted(facts[PRE_KEY])}, which llama.cpp refuses as unknown"
        yield report(
            "gguf-pre-missing",
            f"{message}.",
            _pre_advice(names),
            settings=(PRE_KEY,),
            example=example,
            options={PRE_KEY: names[0]},
        )
    elif len(cut) > (0 if facts.get(PRE_KEY) == "default" else max(2, _SUSPECT_SHARE * len(texts))):
        names, fewest = _best_pres(texts)
        if fewest > len(cut) / 10:
            return  # No other split does much better, so the vocabulary was extended by hand.
        culprit = (
            f"{PRE_KEY} is {quoted(facts[PRE_KEY])}, whose split" if is_gguf else "pre_tokenizer"
        )
        yield report(
            "split-mismatch",
            f"{culprit} {evidence}. The vocabulary seems to have been trained with another.",
            _pre_advice(names)
            if is_gguf
            else f"Use the pattern that it was trained with. That of {names[0]} would fit.",
            settings=(PRE_KEY if is_gguf else "pre_tokenizer",),
            example=example,
            options={PRE_KEY: names[0]} if is_gguf else {},
        )


def llama_cpp_pre(subject: Subject) -> Iterator[Finding]:
    """What to answer when convert_hf_to_gguf.py does not recognize the pre-tokenizer."""
    if subject.origin.format == "gguf" or not subject.spelling.is_byte_level:
        return
    from toktrace.doctor.pre_match import has_pre, match_pre

    if has_pre(subject.pipeline) and subject.lexicon.is_byte_level:
        match = match_pre(subject.pipeline, "this model")
        others = f" ({quoted_list(match.others)} would do as well)" if match.others else ""
        yield report(
            "llama-cpp-pre",
            match.sentence,
            "Nothing, unless convert_hf_to_gguf.py says that the BPE pre-tokenizer was not "
            f"recognized. Then have its get_vocab_base_pre return {quoted(match.name)}{others}.",
            settings=(PRE_KEY,),
            example=match.text,
        )


def engine_refuses(subject: Subject) -> Iterator[Finding]:
    """Flaws that the readers work around, though the home engine does not."""
    origin = subject.origin
    if uses_pre(subject.pipeline) and not _is_known(origin.facts.get(PRE_KEY)):
        origin = subject.changed({PRE_KEY: None}).origin  # That has a finding of its own.
    if flaws := [f"{origin.name}: {text}" for text in origin.refusals]:
        yield report(
            "engine-refuses",
            f"{subject.origin.engine} cannot use this file as it is. {'. '.join(flaws[:4])}.",
            "Write the missing values into the file.",
        )
