"""Turning a pipeline into the one that `tokenizers` 1.0 runs, as its `tk-convert` does to a file.

GPT-2's ByteLevel pre-tokenizer, for example, becomes a Split on GPT-2's pattern and
`model.byte_level`, and its decoder is set aside. The engine converts files of version 2.0 too, so
they may use the old components, and a pipeline that is already converted comes back equal.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import fields, replace
from itertools import pairwise
from typing import Any, TypeVar

from toktrace.base.component import Component
from toktrace.base.errors import TokenizerError
from toktrace.base.wording import counted, quoted
from toktrace.models.base import Model
from toktrace.models.bpe import Bpe
from toktrace.models.version_2 import BpeV2, WordPieceV2
from toktrace.models.vocabulary import BYTE_PIECES
from toktrace.models.wordpiece import WordPiece
from toktrace.pipeline.pipeline import Pipeline
from toktrace.stages import post_processors as po
from toktrace.stages import pre_tokenizers as pre
from toktrace.stages.added_tokens import AddedTokensV2
from toktrace.stages.base import Decoder, PostProcessor, TextStage
from toktrace.stages.decoders import ByteLevelDecoder, MetaspaceDecoder, ModelBytesDecoder
from toktrace.stages.piece_normalizers import (
    NoPrefixSpace,
    PieceMetaspace,
    PieceNormalizer,
    PrefixSpace,
)
from toktrace.stages.values import Json
from toktrace.text.byte_alphabet import ALPHABET
from toktrace.text.patterns import Pattern

_Stage = TypeVar("_Stage", bound=Component)
_MAX_AFFIX_BYTES = 60
_NUMERIC_BYTES = "²³¹¼½¾"
"""The letters of the byte alphabet that Digits takes for digits."""
_NOTHING = r"[^\s\S]"
_TEXT_START = r"(?<!\n)^"
_REWRITTEN = {
    **{_TEXT_START + spaces: r"\A" + spaces for spaces in ("", " ", " +")},
    r"(?:\r?\n)+(?!\r?\n)": r"(?:\r?\n)+",
}
"""`rewrite_regex_pattern`: patterns that are swapped for quicker ones with the same matches."""
_PLAIN_TEMPLATE = po.IdTemplate([{"seq": "A"}], [{"seq": "A"}, {"seq": "B", "type_id": 1}])


class NotConvertibleError(TokenizerError):
    """`tokenizers` 1.0 refuses these stages."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"tokenizers 1.0 cannot load this, because {cause}")
        self.cause = cause


def as_version_2(pipeline: Pipeline) -> Pipeline:
    """For a pipeline that tokenizer.json can express. The vocabulary and merges are shared."""
    stages, is_byte_level = _pre_tokenizers(pipeline.pre_tokenizer, pipeline.model)
    return replace(
        pipeline,
        json_version="2.0",
        added_tokens=AddedTokensV2(pipeline.added_tokens.tokens),
        normalizer=tuple(map(_updated, pipeline.normalizer)),
        pre_tokenizer=stages,
        model=_model(pipeline.model, is_byte_level),
        post_processor=_post_processors(pipeline.post_processor),
        decoder=_decoders(pipeline.decoder, is_byte_level),
        truncation=pipeline.truncation and replace(pipeline.truncation, wraps_around=False),
    )


def model_faults(model: Model) -> Iterator[str]:
    """What `BPE::from_config` refuses in a model that toktrace can run all the same."""
    if not isinstance(model, BpeV2):
        return
    ids, prefix = model.vocabulary.ids, model.continuing_subword_prefix or ""
    affixes = prefix + (model.end_of_word_suffix or "")
    if model.dropout:
        yield f"model.dropout is {model.dropout}"
    if len(affixes.encode()) > _MAX_AFFIX_BYTES:
        yield f"the model's prefix and suffix have more than {_MAX_AFFIX_BYTES} bytes"
    for _, right in model.merges.pairs() if prefix else ():
        if not right.startswith(prefix):
            yield f"the second piece of a merge, {quoted(right)}, lacks the prefix {quoted(prefix)}"
            break
    utf8_bytes = ALPHABET[:0xC0] + ALPHABET[0xC2:0xF5]
    is_complete = model.byte_level and not affixes and all(map(ids.__contains__, utf8_bytes))
    if model.unk_token is not None and model.unk_token not in ids and not is_complete:
        yield f"model.unk_token {quoted(model.unk_token)} is not in the vocabulary"
    if model.byte_fallback and not model.byte_level and any(map(ids.__contains__, BYTE_PIECES)):
        missing = [
            piece
            for byte, piece in enumerate(BYTE_PIECES)
            if piece not in ids and (affixes or byte > 0x7F or chr(byte) not in ids)
        ]
        if missing:
            count = counted(len(missing), "byte token")
            yield f"model.byte_fallback lacks {count}, such as {missing[0]}"


def _updated(stage: _Stage) -> _Stage:
    """With the newer Unicode tables and the other regex engine."""
    changes: dict[str, Any] = {}
    if hasattr(stage, "unicode_tables"):
        changes["unicode_tables"] = "tokenizers_1"
    pattern = stage.settings().get("pattern")
    if pattern and pattern.dialect == "oniguruma":
        source = _REWRITTEN.get(pattern.source, pattern.source)
        changes["pattern"] = Pattern(source, "fancy_oniguruma")
    elif pattern and pattern.dialect == "literal" and not pattern.source:
        if isinstance(stage, pre.Split):
            raise NotConvertibleError("a Split has an empty String for its pattern")
        changes["pattern"] = Pattern(_NOTHING, "fancy_regex")  # In 0.23 it matches everywhere.
    return replace(stage, **changes) if changes else stage


def _model(model: Model, is_byte_level: bool) -> Model:
    values = {each.name: getattr(model, each.name) for each in fields(model)}
    if isinstance(model, Bpe) and values.get("byte_level") is not is_byte_level:
        values["byte_level"] = is_byte_level
        return BpeV2(**values)
    return WordPieceV2(**values) if type(model) is WordPiece else model


def _pre_tokenizers(
    stages: tuple[TextStage, ...], model: Model
) -> tuple[tuple[TextStage, ...], bool]:
    """The piece normalizer, the splits and the byte spelling; and whether there is that last."""
    piece = next((stage for stage in stages if isinstance(stage, PieceNormalizer)), None)
    splits = [stage for stage in stages if not stage.own_name]
    is_byte_level = isinstance(model, BpeV2) and model.byte_level
    match splits:
        case [pre.Metaspace() as old, *after]:
            piece = PieceMetaspace(old.replacement, old.prepend_scheme, "only_space")
            splits = [_split_before(old.replacement), *after] if old.split else after
        case [pre.WhitespaceSplit(), pre.Metaspace() as old, *after]:
            if old.prepend_scheme != "always" or not old.split:
                raise NotConvertibleError(
                    "a Metaspace after a WhitespaceSplit must have split and prepend_scheme always"
                )
            piece = PieceMetaspace(old.replacement, "always", "any_unicode")
            splits = [_split_before(old.replacement), *after]
    if any(isinstance(stage, pre.Metaspace) for stage in splits):
        raise NotConvertibleError("a Metaspace follows a pre-tokenizer other than WhitespaceSplit")
    for index, stage in enumerate(splits):
        if isinstance(stage, pre.ByteLevel):
            if not isinstance(model, Bpe):
                raise NotConvertibleError(f"a ByteLevel pre-tokenizer has a {model.kind} model")
            if stage.add_prefix_space and len(splits) > 1:
                raise NotConvertibleError(
                    "a ByteLevel with add_prefix_space is in a Sequence with other pre-tokenizers"
                )
            own = [pre.Split(Pattern(pre.GPT2_PATTERN, "fancy_regex"))] if stage.use_regex else []
            later = [_before_byte_level(each, model) for each in splits[index + 1 :]]
            splits, is_byte_level = [*splits[:index], *own, *later], True
            piece = PrefixSpace() if stage.add_prefix_space else piece
            break
    if piece is None or isinstance(piece, PrefixSpace):
        adds_space = piece is not None and piece.add_prefix_space
        piece = PrefixSpace() if adds_space else NoPrefixSpace(False) if is_byte_level else None
    spelling = [pre.ModelByteLevel()] if is_byte_level else []
    return (*([piece] if piece else []), *map(_updated, splits), *spelling), is_byte_level


def _split_before(mark: str) -> pre.Split:
    return pre.Split(Pattern.literal(mark), "MergedWithNext")


def _before_byte_level(stage: TextStage, model: Bpe) -> TextStage:
    """`raw_text_cut`: a split of digits that does before ByteLevel what this one did after it."""
    is_regex = isinstance(stage, pre.Split) and stage.pattern.dialect != "literal"
    if is_regex and re.fullmatch(r"(\[0-9\])+", stage.settings()["pattern"].source):
        return stage
    if isinstance(stage, pre.Digits) and not _joins_numeric_bytes(model, stage.individual_digits):
        behavior = "Isolated" if stage.individual_digits else "Contiguous"
        return pre.Split(Pattern("[0-9]", "fancy_regex"), behavior)
    raise NotConvertibleError(f"a {stage.kind} pre-tokenizer follows a ByteLevel")


def _joins_numeric_bytes(model: Bpe, individual_digits: bool) -> bool:
    """Whether it matters that Digits also cut the spelled text at `²` and the like."""
    if (model.continuing_subword_prefix, model.end_of_word_suffix) != (None, None):
        return True
    pieces = filter(re.compile(f"[{_NUMERIC_BYTES}]").search, model.vocabulary.ids)
    pairs = (pair for piece in pieces for pair in pairwise(c in _NUMERIC_BYTES for c in piece))
    return any(left != right or (left and individual_digits) for left, right in pairs)


def _decoders(stages: tuple[Decoder, ...], is_byte_level: bool) -> tuple[Decoder, ...]:
    listed: list[Decoder] = []
    for stage in stages:
        if isinstance(stage, ModelBytesDecoder):
            listed += stage.ignored
        elif isinstance(stage, MetaspaceDecoder):
            listed.append(replace(stage, split=True))
        else:  # These two keep flags of their pre-tokenizers, which version 2.0 drops.
            listed.append(
                ByteLevelDecoder() if type(stage) is ByteLevelDecoder else _updated(stage)
            )
    return (ModelBytesDecoder(ignored=tuple(listed)),) if is_byte_level else tuple(listed)


def _post_processors(stages: tuple[PostProcessor, ...]) -> tuple[PostProcessor, ...]:
    templates = [_template(s) for s in stages if not isinstance(s, po.ByteLevelProcessing)]
    adding = [template for template in templates if template != _PLAIN_TEMPLATE]
    if len(adding) > 1:
        raise NotConvertibleError("more than one post-processor adds tokens")
    is_first_kept = bool(stages) and not isinstance(stages[0], po.ByteLevelProcessing)
    return tuple(adding or (templates[:1] if is_first_kept else ()))


def _template(stage: PostProcessor) -> po.IdTemplate:
    def part(key: str, value: Json, type_id: Json = 0) -> Json:
        return {key: value, "type_id": type_id} if type_id else {key: value}

    if isinstance(stage, po.BertProcessing | po.RobertaProcessing):
        cls, sep, text = part("ids", [stage.cls[1]]), stage.sep[1], part("seq", "A")
        type_id = int(isinstance(stage, po.BertProcessing))
        between = part("ids", [sep] if type_id else [sep, sep])
        pair = [cls, text, between, part("seq", "B", type_id), part("ids", [sep], type_id)]
        return po.IdTemplate([cls, text, part("ids", [sep])], pair)

    def converted(entry: Json) -> Json:
        match entry:
            case {"seq": name} as sequence:
                return part("seq", name, sequence.get("type_id"))
            case {"Sequence": {"id": name} as sequence}:
                return part("seq", name, sequence.get("type_id"))
            case {"ids": ids}:
                return part("ids", ids, entry.get("type_id"))
            case {"SpecialToken": {"id": str(name)} as token}:
                match named.get(name) if isinstance(named, dict) else None:
                    case {"ids": ids}:
                        return part("ids", ids, token.get("type_id"))
        return entry

    settings = stage.settings()
    named = settings.get("special_tokens")
    templates = [
        list(map(converted, each)) if isinstance(each, list) else each
        for each in (settings.get("single"), settings.get("pair"))
    ]
    try:
        return po.IdTemplate(*templates)
    except TokenizerError as error:
        raise NotConvertibleError(str(error)) from None
