"""How llama.cpp b9222, which many still run, reads a file otherwise than the commit we follow.

Each `Change` can be undone on a file's contents. Undoing one shows what that change does to a
text. Undoing all gives b9222's ids, which the tests check against that build.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from toktrace.base.errors import TokenizerError
from toktrace.base.memo import cached_on_owner
from toktrace.base.wording import quoted, quoted_list
from toktrace.formats.gguf import pre_table
from toktrace.formats.gguf.contents import Contents
from toktrace.formats.gguf.keys import FIELDS, PREFIX, TYPE_KEY
from toktrace.formats.gguf.reader import GgufOrigin
from toktrace.formats.gguf.vocabulary_types import make_plan, pre_name
from toktrace.pipeline.encoded import EncodedText
from toktrace.pipeline.flags import EncodeFlags
from toktrace.pipeline.options import has_same_stages, with_options
from toktrace.pipeline.pipeline import Pipeline
from toktrace.stages.base import TextStage

_PRE_KEY = PREFIX + "pre"
_NEW_MODELS = ("whitespace", "plamo3")
NEW_PRE_NAMES = (
    *("cohere2moe", "domyn-edge", "domyn-small", "flint", "glm5", "granite-embed-multi-97m"),
    *("granite-embed-multi-311m", "hy_v4", "inkling2", "k2-horizon", "laguna", "mellum2"),
    *("minicpm5", "mmbert", "nemotron-3.5-embed", "soprano", "spark2_5", "talkie", "tekken-num3"),
    *("ufakzeka", "whitespace", "zonos3"),
)
_NEW_FIELDS = ("lowercase", "strip_accents", "nfc", "clean_spaces", "prepend_scheme")
_NEW_SPELLINGS = (
    *("<|eot|>", "[e~[", "<|ifm|im_end|>", "<|plamo:file_separator|>"),
    *("<|plamo:fim_prefix|>", "<|plamo:fim_suffix|>", "<|plamo:fim_middle|>"),
)
_NEW_SIGNS_OF_PLAIN_EOS = ("<|plamo:eos|>", '<rfl:parameter name="')
_CLEANED_SPACES = ("lfm2", "gemma4", "dbrx", "chatglm-bpe", "glm4", "pixtral", "exaone4")
# What stood in the place of a part of today's patterns, and what that meant.
_OLD_CLASSES = {
    "ends a word at a combining mark": {
        pre_table.NOT_LOWER: r"[^\P{L}a-z]",
        pre_table.NOT_UPPER: r"[^\P{L}A-Z]",
    },
    "does not take ~ for a symbol": {
        pre_table.NOT_SYMBOL: f"(?:{pre_table.NOT_SYMBOL}|~)",
        pre_table.SYMBOL: f"(?:(?!~){pre_table.SYMBOL})",
    },
}


class Change(NamedTuple):
    key: str
    behavior: str
    """What b9222 does, to follow the word "it"."""
    undo: Callable[[Contents], Contents]
    texts: tuple[str, ...] = ()
    """Texts of this vocabulary's own that may show it."""


def _refusals(contents: Contents) -> Iterator[tuple[str, str]]:
    keys, plan = contents.keys, make_plan(contents)
    if keys.model in _NEW_MODELS:
        yield PREFIX + "model", f"refuses the vocabulary type {quoted(keys.model)}"
    if (name := pre_name(contents)) in NEW_PRE_NAMES:
        yield _PRE_KEY, f"refuses the name {quoted(name)}"
    if contents.has_integer_scores and plan.model.vocabulary.scores is not None:
        yield PREFIX + "scores", "takes the int32 scores for floats"
    for role, token_id in plan.table.default_roles.items():
        if role not in plan.table.roles:
            clause = f"refuses a vocabulary that is too small for its default {role.upper()} id"
            yield PREFIX + "tokens", f"{clause}, {token_id}"


def _changes(contents: Contents) -> Iterator[Change]:
    """The changes that may bear on this file. Some may turn out to make no difference to it."""
    keys = contents.keys
    ignored = (
        *_NEW_FIELDS,
        *(("add_bos_token", "add_eos_token") if keys.model == "plamo2" else ()),
    )
    for key, field in FIELDS.items():
        if field.name in ignored and getattr(keys, field.name) is not None:
            yield Change(key, f"ignores {key}", partial(_without_key, field.name))
    if keys.model == "bert":
        undo = partial(_with_rules, keeps_combining_marks=True)
        behavior = "keeps an accent that is typed as a combining mark"
        yield Change(PREFIX + "normalizer.strip_accents", behavior, undo)
    if name := pre_name(contents):
        yield from _pre_changes(name)
    if keys.pre == "mmbert" != name:  # It is not used to split, but still makes <mask> strip.
        yield Change(_PRE_KEY, f"ignores {_PRE_KEY}", partial(_without_key, "pre"), ("a <mask>",))
    if found := tuple(piece for piece in _NEW_SPELLINGS if piece in contents.ids):
        behavior = f"makes no control token of {quoted_list(found)}"
        yield Change(TYPE_KEY, behavior, partial(_with_plain_spellings, found), found)
    if found := tuple(piece for piece in _NEW_SIGNS_OF_PLAIN_EOS if piece in contents.ids):
        behavior = "makes a control token of '</s>'"
        yield Change(TYPE_KEY, behavior, partial(_with_plain_spellings, found), ("</s>",))


def _pre_changes(name: str) -> Iterator[Change]:
    for behavior, old in _old_pre_fields(name):
        yield Change(_PRE_KEY, f"{behavior} under {quoted(name)}", partial(_with_pre, name, old))


def older_pre(name: str) -> pre_table.Pre:
    """A row of the table as b9222 has it. For a name that it does not know, today's."""
    pre = pre_table.PRE_TABLE[name]
    for _, old in _old_pre_fields(name) if name not in NEW_PRE_NAMES else ():
        pre = replace(pre, **old)
    return pre


def _old_pre_fields(name: str) -> Iterator[tuple[str, dict[str, Any]]]:
    def change(behavior: str, **old: Any) -> tuple[str, dict[str, Any]]:
        return behavior, old

    splits = pre_table.PRE_TABLE[name].splits
    if name == "pixtral":
        yield change("splits as llama-bpe does", splits=pre_table.PRE_TABLE["llama-bpe"].splits)
    else:
        for behavior, classes in _OLD_CLASSES.items():
            if (old_splits := tuple(_rewritten(each, classes) for each in splits)) != splits:
                yield change(behavior, splits=old_splits)
    if name == "glm4":
        yield change("merges even a word that is in the vocabulary", ignore_merges=False)
    if name in _CLEANED_SPACES:
        yield change("decodes without the space before punctuation", clean_spaces=True)


def _rewritten(split: str | TextStage, classes: dict[str, str]) -> str | TextStage:
    for new, old in classes.items():
        split = split.replace(new, old) if isinstance(split, str) else split
    return split


def _without_key(field_name: str, contents: Contents) -> Contents:
    unset: dict[str, Any] = {field_name: None}
    return replace(contents, keys=replace(contents.keys, **unset))


def _with_rules(contents: Contents, **rules: Any) -> Contents:
    return replace(contents, older_rules=contents.older_rules._replace(**rules))


def _with_pre(name: str, old: dict[str, Any], contents: Contents) -> Contents:
    pre = contents.older_rules.pre or pre_table.PRE_TABLE[name]
    return _with_rules(contents, pre=replace(pre, **old))


def _with_plain_spellings(spellings: tuple[str, ...], contents: Contents) -> Contents:
    plain = contents.older_rules.plain_spellings.union(spellings)
    return _with_rules(contents, plain_spellings=plain)


class OlderBuild(NamedTuple):
    """One file under both builds, with its keys as they are set but no other option changed."""

    current: Pipeline
    older: Pipeline
    undone: list[tuple[Change, Pipeline]]
    """Each change that alters a stage of this file's, and the pipeline without that change."""
    refusals: dict[str, str]
    """Each key for which b9222 does not load the file, or misreads it, with a clause on why."""


@cached_on_owner
def older_build(origin: GgufOrigin) -> OlderBuild:
    current, contents, undone = origin.build({}), origin.contents, []
    for change in _changes(origin.contents):
        contents = change.undo(contents)
        pipeline = origin.with_contents(change.undo(origin.contents))
        if not has_same_stages(pipeline, current):
            undone.append((change, pipeline))
    older = current if contents is origin.contents else origin.with_contents(contents)
    return OlderBuild(current, older, undone, dict(_refusals(origin.contents)))


def with_older_stages(pipeline: Pipeline) -> Pipeline | None:
    """A GGUF as b9222 reads it, with the options that were set. None if b9222 refuses it."""
    origin = pipeline.origin
    assert isinstance(origin, GgufOrigin)
    build = older_build(origin)
    to_stages = {name: value for name, value in pipeline.changes if not origin.find_key(name)}
    return None if build.refusals else with_options(build.older, to_stages)


def changes_in_text(pipeline: Pipeline, text: str, flags: EncodeFlags) -> list[Change]:
    """The changes for which b9222 gives a text other ids. None if it has no such ids to give."""
    if not isinstance(pipeline.origin, GgufOrigin):
        return []
    build = older_build(pipeline.origin)
    if build.refusals or not build.undone:
        return []
    ids = _ids(build.current, text, flags)
    if _ids(build.older, text, flags) == ids:
        return []
    alone = [change for change, each in build.undone if _ids(each, text, flags) != ids]
    return alone or [change for change, _ in build.undone]


def _ids(pipeline: Pipeline, text: str, flags: EncodeFlags) -> list[int] | None:
    try:
        return EncodedText(pipeline, text, flags).ids
    except TokenizerError:
        return None  # To fail on a text is one more way to differ.
