"""Changes to try that a port or its caller may make: a stage left out, added or miswritten."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from toktrace.base.component import Component
from toktrace.base.wording import clipped, quoted
from toktrace.comparison.black_box.variants import Change, Variant, editing, editing_slot
from toktrace.comparison.candidates import ABSENT, describe_stages
from toktrace.explain.spelling import Spelling
from toktrace.formats.gguf.b9222 import older_pre
from toktrace.formats.gguf.pre_table import DISTINCT_NAMES, PRE_TABLE, Pre, PreSpelling
from toktrace.formats.presets import PRESETS
from toktrace.pipeline.pipeline import Phase, Pipeline
from toktrace.pipeline.slots import with_fields
from toktrace.stages import normalizers
from toktrace.stages.base import TextStage
from toktrace.stages.pre_tokenizers import (
    GPT2_PATTERN,
    BertPreTokenizer,
    ByteLevel,
    Digits,
    Metaspace,
    Punctuation,
    Split,
    Whitespace,
    WhitespaceSplit,
)
from toktrace.text.patterns import Pattern

_STAGE_CHARS = 50
_ADDED_STAGES: dict[Phase, dict[str, tuple[TextStage, ...]]] = {
    "normalizer": {
        "Lowercase": (normalizers.Lowercase(),),
        "NFC": (normalizers.Nfc(),),
        "NFD": (normalizers.Nfd(),),
        "NFKC": (normalizers.Nfkc(),),
        "NFKD": (normalizers.Nfkd(),),
        "NFD and StripAccents": (normalizers.Nfd(), normalizers.StripAccents()),
        "Strip": (normalizers.Strip(),),
        "Strip of the start": (normalizers.Strip(strip_right=False),),
        "Strip of the end": (normalizers.Strip(strip_left=False),),
        "Prepend ' '": (normalizers.Prepend(" "),),
    },
    "pre_tokenizer": {
        "Digits with individual_digits": (Digits(individual_digits=True),),
        "Digits": (Digits(),),
        "Punctuation": (Punctuation(),),
        "WhitespaceSplit": (WhitespaceSplit(),),
    },
}
_REWRITES: dict[str, Callable[[str], str]] = {
    "lowercased": str.lower,
    "stripped of whitespace at both ends": str.strip,
    "stripped of whitespace at its start": str.lstrip,
    "stripped of whitespace at its end": str.rstrip,
    "given a space at its start": " {}".format,
    "given a newline at its end": "{}\n".format,
    "given LF for each CRLF": lambda text: text.replace("\r\n", "\n"),
    "given LF for each CRLF and CR": partial(re.sub, "\r\n?", "\n"),
    "given a space for each newline": lambda text: text.replace("\n", " "),
    "given one space for each run of spaces": partial(re.sub, " +", " "),
    "given one space for each run of whitespace": partial(re.sub, r"\s+", " "),
    "split at whitespace and joined with spaces": lambda text: " ".join(text.split()),
    "cut at its first NUL, as a C string is": lambda text: text.partition("\0")[0],
    "stripped of NULs": lambda text: text.replace("\0", ""),
    "stripped of a byte order mark": lambda text: text.removeprefix("\ufeff"),
    "stripped of all but ASCII": lambda text: text.encode("ascii", "ignore").decode(),
    "given '?' for all but ASCII": lambda text: text.encode("ascii", "replace").decode(),
    "written as UTF-8 and read as Latin-1": lambda text: text.encode().decode("latin-1"),
}
_DIGIT_RUN = r"(?<!\^\\s)(?<!\{L\})(?<!\{M\})\\p\{N\}(?:\+\+?|\{1,\d+\}\+?)?(?=\||$)"
_PATTERN_EDITS = {
    "took digits one at a time": (_DIGIT_RUN, r"\\p{N}"),
    "took digits two at a time": (_DIGIT_RUN, r"\\p{N}{1,2}"),
    "took digits three at a time": (_DIGIT_RUN, r"\\p{N}{1,3}"),
    "took a run of digits whole": (_DIGIT_RUN, r"\\p{N}+"),
    "had \\d for \\p{N}": (r"\\p\{N\}", r"\\d"),
    "knew only ASCII digits": (r"\\p\{N\}", "[0-9]"),
    "knew only ASCII letters": (r"\\p\{L\}", "[A-Za-z]"),
    "knew only ASCII whitespace": (r"\\s", r"[\\t-\\r ]", r"\\S", r"[^\\t-\\r ]"),
    "had JavaScript's \\s, which takes U+FEFF and not U+0085": (
        *(r"\\s", r"[\\t-\\r\\p{Z}\\x{FEFF}]"),
        *(r"\\S", r"[^\\t-\\r\\p{Z}\\x{FEFF}]"),
    ),
    "were case-sensitive": (r"\(\?i:", "(?:"),
    "ignored case": ("^", "(?i)"),
    "lacked \\s+(?!\\S)": (r"\\s\+\(\?!\\S\)\|", ""),
}
"""Each is one or two pairs of a pattern and its replacement, to be run on a split pattern."""


def stage_changes(spelling: Spelling) -> Iterator[Change]:
    pipeline = spelling.pipeline
    for phase in _ADDED_STAGES:
        yield from _removals(pipeline, phase)
    yield from _pattern_edits(pipeline)
    for phase, added in _ADDED_STAGES.items():
        for name, stages in added.items():
            make = editing_slot(phase, stages.__add__)
            yield Change(phase, phase, (ABSENT, name), f"the {phase} began with {name}", make)
    if not spelling.is_byte_level:
        yield from _other_pre_tokenizers(spelling)
    elif pipeline.origin.format != "gguf":
        yield from _other_splits(pipeline)
    for name, rewrite in _REWRITES.items():
        make = partial(_with_rewrite, rewrite)
        yield Change("normalizer", "input", ("as given", name), f"the text were first {name}", make)


def _with_rewrite(rewrite: Callable[[str], str], variant: Variant) -> Variant:
    return replace(variant, rewrites=(*variant.rewrites, rewrite))


def _removals(pipeline: Pipeline, phase: Phase) -> Iterator[Change]:
    members = pipeline.members(phase)
    for _, name, stage, _ in members:
        shown = clipped(describe_stages([stage]), _STAGE_CHARS)
        make = editing_slot(phase, partial(_swapped, stage, ()))
        yield Change(phase, name, (shown, ABSENT), f"{name} ({shown}) were left out", make)
    if len(members) > 1:
        values = describe_stages([each.stage for each in members]), ABSENT
        yield Change(phase, phase, values, f"there were no {phase}", editing_slot(phase, _nothing))


def _nothing(_: object) -> tuple[()]:
    return ()


def _swapped(
    old: Component, new: tuple[Component, ...], stages: tuple[Component, ...]
) -> tuple[Component, ...]:
    return tuple(each for stage in stages for each in (new if stage == old else (stage,)))


def _pattern_edits(pipeline: Pipeline) -> Iterator[Change]:
    for _, name, stage, _ in pipeline.members("pre_tokenizer"):
        if isinstance(stage, Split) and stage.pattern.dialect != "literal":
            source = stage.pattern.source
        elif isinstance(stage, ByteLevel) and stage.use_regex and not stage.add_prefix_space:
            source = GPT2_PATTERN
        else:
            continue
        for effect, edits in _PATTERN_EDITS.items():
            edited = source
            for old, new in zip(edits[::2], edits[1::2], strict=True):
                edited = re.sub(old, new, edited)
            if edited != source:
                yield Change(
                    "pre_tokenizer",
                    f"{name}.pattern" if isinstance(stage, Split) else name,
                    (source, edited),
                    f"the pattern of {name} {effect}",
                    editing_slot("pre_tokenizer", partial(_with_pattern, stage, edited)),
                    replaces=f"{name}.pattern",
                )


def _with_pattern(
    stage: Split | ByteLevel, source: str, stages: tuple[Component, ...]
) -> tuple[Component, ...]:
    if isinstance(stage, ByteLevel):
        return _swapped(stage, (Split(Pattern(source)), replace(stage, use_regex=False)), stages)
    pattern = Pattern(source, stage.pattern.dialect)
    return _swapped(stage, (replace(stage, pattern=pattern),), stages)


def _other_pre_tokenizers(spelling: Spelling) -> Iterator[Change]:
    """The usual ones in place of the model's own or, for ▁, the two forms of Llama's."""
    own = describe_stages(spelling.pipeline.pre_tokenizer)
    others: dict[str, dict[str, Any]] = {
        f"the pre_tokenizer were {stage.kind}": {"pre_tokenizer": (stage,)}
        for stage in (Whitespace(), WhitespaceSplit(), BertPreTokenizer())
    }
    if (mark := spelling.space_mark) != " ":
        legacy = normalizers.Prepend(mark), normalizers.Replace(Pattern.literal(" "), mark)
        first = Metaspace(mark, "first", split=False)
        others = {
            f"{mark} were put only before the whole text, as with legacy=False in transformers": {
                "normalizer": (),
                "pre_tokenizer": (first,),
            },
            f"{mark} were put after every added token too, as with legacy=True in transformers": {
                "normalizer": legacy,
                "pre_tokenizer": (),
            },
        }
    for clause, slots in others.items():
        values = own, describe_stages(slots["pre_tokenizer"])
        make = editing(partial(with_fields, **slots))
        yield Change(
            "pre_tokenizer", "pre_tokenizer", values, clause, make, replaces="pre_tokenizer"
        )


def _other_splits(pipeline: Pipeline) -> Iterator[Change]:
    """The splits of tiktoken's presets, and those that a GGUF of this model could name."""
    own = describe_stages(pipeline.pre_tokenizer)

    def change(value: str, how: str, edit: Callable[[Pipeline], Pipeline]) -> Change:
        phase: Phase = "pre_tokenizer"
        clause = f"it split text as {how}"
        return Change(phase, phase, (own, value), clause, editing(edit), replaces=phase)

    for name in DISTINCT_NAMES:
        if (pre := PRE_TABLE[name]).spelling is PreSpelling.BYTES:
            key = f"tokenizer.ggml.pre = {quoted(name)}"
            key += ", or without that key" if name == "default" else ""
            yield change(name, f"llama.cpp does with {key}", partial(_with_pre, pre))
            if (older := older_pre(name)).splits != pre.splits:
                how = f"an older llama.cpp such as b9222 does with {key}"
                yield change(f"{name} (b9222)", how, partial(_with_pre, older))
    for pattern, name in {each.pattern: name for name, each in reversed(PRESETS.items())}.items():
        yield change(name, f"{name} does", partial(_with_split, pattern))


def _with_pre(pre: Pre, pipeline: Pipeline) -> Pipeline:
    model = pipeline.model
    if model.settings().get("ignore_merges") == (not pre.ignore_merges):
        model = replace(model, ignore_merges=pre.ignore_merges)  # type: ignore[call-arg]
    normalizer = (*pipeline.normalizer, *pre.normalizer())
    return replace(pipeline, normalizer=normalizer, pre_tokenizer=pre.pre_tokenizer(), model=model)


def _with_split(pattern: str, pipeline: Pipeline) -> Pipeline:
    split = Split(Pattern(pattern, "fancy_regex"))
    return replace(pipeline, pre_tokenizer=(split, ByteLevel(False, False, False)))
