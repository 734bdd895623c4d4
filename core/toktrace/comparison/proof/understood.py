"""The classes and fields that the rules of the proof were written for. Any other blocks it.

To add a class or a field here, first see whether a rule in this folder reads that class: such a
rule must then allow for the field. A class that no rule reads equals only another of that class
with equal fields, so it need only be a function of its fields and its input.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any

from toktrace.base.component import Frozen
from toktrace.base.wording import listed
from toktrace.comparison.proof.obstacles import Obstacle
from toktrace.models.merging import Merges
from toktrace.models.vocabulary import Vocabulary
from toktrace.pipeline.pipeline import Phase, Pipeline
from toktrace.stages.base import Step

_BPE = (
    "vocabulary merges dropout unk_token continuing_subword_prefix end_of_word_suffix fuse_unk "
    "byte_fallback ignore_merges"
)
_SCORED_BPE = "vocabulary merges unk_id frozen unused byte_fallback"
_UNIGRAM = (
    "vocabulary scores unknown_score unk_id byte_fallback float32_sums rebase_beyond "
    "looks_up_unknown_runs exact_sums"
)
_FIELDS_BY_CLASSES = {
    "Pipeline": "model added_tokens normalizer pre_tokenizer post_processor decoder truncation "
    "padding origin changes json_version",
    "AddedToken": "id content single_word lstrip rstrip normalized special declared_id control",
    "TokenMatcher _MatcherV2 _Partition": "_tokens _literals",
    "_PythonMatcher": "_added _tokens _literals",
    "EachCharacter SpellBytes": "_function",
    "Prefix _PrefixUnlessNewlines": "_prefix _doubles only_at_start counts_pieces",
    "Substitute": "_pattern _content _literal is_spelling space_mark",
    "Nfc Nfd Nfkc Nfkd": "current_tables unicode_tables",
    "Strip": "strip_left strip_right",
    "Precompiled": "precompiled_charsmap",
    "SentencePieceNormalizer": "precompiled_charsmap add_dummy_prefix remove_extra_whitespaces "
    "escape_whitespaces treat_whitespace_as_suffix protected",
    "WordMarks": "precompiled_charsmap add_space_prefix remove_extra_whitespaces protected",
    "_JoinWords": "mark",
    "_TrimEnd": "_spaces _kept_chars",
    "PinnedNfc DropByteOrderMark _SpaceUnlessBlank UnicodeScripts CharacterRuns NewlineRuns": "",
    "PatternSplit SplitBefore": "pattern _behavior _invert _keeps_matches",
    "FixedLength": "length",
    "Composite": "patterns",
    "DigitGroups": "size cut ascii_only",
    "Vocabulary": "ids scores kinds _listed",
    "Merges": "by costs joint prefix_length",
    "Bpe": _BPE,
    "BpeV2": f"{_BPE} byte_level",
    "LateLookupBpe": f"{_BPE} whole_newline_runs refuses_unknown",
    "ScoredBpe": _SCORED_BPE,
    "RenumberedBpe": f"{_SCORED_BPE} source",
    "Unigram BackwardUnigram": _UNIGRAM,
    "RenumberedUnigram": f"{_UNIGRAM} source",
    "WordPiece WordPieceV2": "vocabulary unk_token continuing_subword_prefix "
    "max_input_chars_per_word",
    "WordLevel": "vocabulary unk_token",
    "UnitLookup": "vocabulary unit unk_id frozen byte_fallback",
    "AddSpecial AddMissingEos": "bos eos add_bos_token add_eos_token pair",
    "BertProcessing": "sep cls",
    "RobertaProcessing": "sep cls trim_offsets add_prefix_space",
    "ByteLevelProcessing": "add_prefix_space trim_offsets use_regex",
    "TemplateProcessing": "single pair special_tokens",
    "IdTemplate": "single pair",
    "Truncation": "max_length direction strategy stride enabled wraps_around",
    "Padding": "strategy direction pad_to_multiple_of pad_id pad_type_id pad_token enabled",
}
_FIELDS = {
    name: frozenset(fields.split())
    for names, fields in _FIELDS_BY_CLASSES.items()
    for name in names.split()
}
_WITH_STATE = (Frozen, Step, Merges, Vocabulary)


def state(part: object) -> dict[str, Any]:
    """Its fields, without what it has derived from them and cached."""
    if isinstance(part, Frozen):
        return part.__getstate__()
    return {
        name: value
        for name, value in vars(part).items()
        if not isinstance(getattr(type(part), name, None), cached_property)
    }


def same_state(a: object, b: object) -> bool:
    """Whether two values are of one class and equal throughout."""
    if a is b or type(a) is not type(b):
        return a is b
    if isinstance(a, partial) and isinstance(b, partial):
        return (a.func, a.args, a.keywords) == (b.func, b.args, b.keywords)
    if isinstance(a, _WITH_STATE):
        return not differing_fields(state(a), state(b))
    return a == b


def differing_fields(a: dict[str, Any], b: dict[str, Any]) -> list[str]:
    return [it for it in a | b if it not in a or it not in b or not same_state(a[it], b[it])]


def unknown_parts(pipeline: Pipeline, side: str) -> Iterator[Obstacle]:
    for phase, part in _parts(pipeline):
        name, module = type(part).__name__, type(part).__module__
        if name not in _FIELDS or not module.startswith("toktrace."):
            yield Obstacle(phase, f"the proof has no rule for the {name} of {side}")
        elif unknown := sorted(state(part).keys() ^ _FIELDS[name]):
            yield Obstacle(phase, f"the proof has no rule for {listed(unknown)} in {side}'s {name}")


def _parts(pipeline: Pipeline) -> Iterator[tuple[Phase, object]]:
    yield "model", pipeline
    tokens = {type(token): token for token in pipeline.added_tokens.tokens}
    yield from (("added_tokens", token) for token in tokens.values())
    yield from ((it.phase, step) for it in pipeline.text_stages for step in it.steps)
    models: list[object] = [pipeline.model]
    for part in models:
        yield "model", part
        models += (value for value in state(part).values() if isinstance(value, _WITH_STATE))
    last = (*pipeline.post_processor, pipeline.truncation, pipeline.padding)
    yield from (("post_processor", part) for part in last if part is not None)
