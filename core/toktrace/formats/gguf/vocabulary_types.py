"""The stages and defaults of each `tokenizer.ggml.model`."""

from __future__ import annotations

import math
from array import array
from collections.abc import Callable
from dataclasses import dataclass, field
from operator import neg

from toktrace.base.errors import TokenizerError
from toktrace.formats.gguf.metadata import Metadata
from toktrace.formats.gguf.pre_table import PRE_TABLE, Pre
from toktrace.formats.gguf.token_table import (
    PREFIX,
    UNUSED,
    USER_DEFINED,
    TokenTable,
    c_strings,
    per_token,
    read_token_table,
)
from toktrace.models.base import Model
from toktrace.models.late_lookup_bpe import LateLookupBpe
from toktrace.models.merging import Merges
from toktrace.models.scored_bpe import ScoredBpe
from toktrace.models.unigram import UNKNOWN_PENALTY, Unigram
from toktrace.models.wordpiece import WordPiece
from toktrace.pipeline.pipeline import MAX_TEXT_BYTES
from toktrace.stages.base import TextStage
from toktrace.stages.llama_cpp_bert import BaseLetters
from toktrace.stages.llama_cpp_unigram import WordMarks
from toktrace.stages.normalizers import Prepend, Replace
from toktrace.stages.pre_tokenizers import Split
from toktrace.stages.sentencepiece import SentencePieceNormalizer
from toktrace.text.charsmap import Charsmap
from toktrace.text.patterns import Pattern

_EXACT_SUM_CHARS = 2**24
_LARGEST_FLOAT32 = 3.4028234663852886e38
# Punctuation, ASCII symbols and is_chinese_char, whose sixth block starts late as in `tokenizers`.
_STANDS_ALONE = (
    r"\p{P}$+<=>^`|~\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\x{20000}-\x{2a6df}"
    r"\x{2a700}-\x{2b81f}\x{2b920}-\x{2ceaf}\x{2f800}-\x{2fa1f}"
)


@dataclass
class Plan:
    table: TokenTable
    model: Model
    normalizer: tuple[TextStage, ...] = ()
    pre_tokenizer: tuple[TextStage, ...] = ()
    add_bos: bool = False
    add_eos: bool = False
    last_role: str = "eos"
    """Which token `add_eos` adds."""
    guessed_roles: dict[str, int] = field(default_factory=dict)
    """Default ids that suit almost no model, and so say nothing about this one."""
    add_space_prefix: bool = False
    clean_spaces: bool = False
    byte_level: bool = False


def _sentencepiece_bpe(metadata: Metadata) -> Plan:
    table = read_token_table(metadata, {"unk": 0, "bos": 1, "eos": 2})
    scores = _scores(metadata, table)
    # Unlike SentencePiece, llama.cpp merges into any token, be it unused or a control token.
    merges = Merges("score", dict(zip(table.pieces, map(neg, scores), strict=True)))
    prefix = metadata.flag(PREFIX + "add_space_prefix", True)
    return Plan(
        table,
        ScoredBpe(table.vocabulary(scores), merges, byte_fallback=True),
        (SentencePieceNormalizer(add_dummy_prefix=prefix, remove_extra_whitespaces=False),),
        add_bos=metadata.flag(PREFIX + "add_bos_token", True),
        add_eos=metadata.flag(PREFIX + "add_eos_token", False),
        add_space_prefix=prefix,
    )


def _gpt2(metadata: Metadata) -> Plan:
    name = metadata.text(PREFIX + "pre")
    if name and name not in PRE_TABLE:
        raise TokenizerError(
            f"{PREFIX}pre is {name!r:.80}, which llama.cpp b9222 does not know, so how it splits "
            "text is unknown. Open the model's tokenizer.json instead"
        )
    pre = PRE_TABLE[name or "default"]
    defaults = {"bos": 11, "eos": 11} if pre.has_default_bos else {"eos": 11}
    plan = _ranked_bpe(metadata, pre, defaults, needs_merges=name != "kimi-k2")
    if not name:
        plan.table.warnings.append(
            f"has no {PREFIX}pre, so llama.cpp falls back to its default split, which is seldom "
            "the model's own; convert the model again, or write that key"
        )
    return plan


def _gemma4(metadata: Metadata) -> Plan:
    return _ranked_bpe(metadata, PRE_TABLE["gemma4"], {}, needs_merges=True)


def _ranked_bpe(metadata: Metadata, pre: Pre, defaults: dict[str, int], needs_merges: bool) -> Plan:
    table = read_token_table(metadata, defaults)
    listed = metadata.items(PREFIX + "merges", "string")
    if listed is None and needs_merges:
        raise TokenizerError(f"has no {PREFIX}merges, which BPE needs; convert the model again")
    pairs = c_strings(listed or (), errors="backslashreplace")
    # Of two equal merges the first counts, so the later ones are entered first.
    ranks = dict(zip(reversed(pairs), reversed(range(len(pairs))), strict=True))
    model = LateLookupBpe(
        table.vocabulary(),
        Merges("pair rank", ranks, " "),
        byte_fallback=not pre.byte_level,
        ignore_merges=pre.ignore_merges,
        whole_newline_runs=pre.whole_newline_runs,
    )
    add_bos = metadata.flag(PREFIX + "add_bos_token", pre.add_bos != "no")
    return Plan(
        table,
        model,
        () if pre.byte_level else (Replace(Pattern.literal(" "), "▁"),),
        pre.pre_tokenizer(),
        add_bos=add_bos or pre.add_bos == "always",
        add_eos=metadata.flag(PREFIX + "add_eos_token", False),
        guessed_roles={
            role: token_id
            for role, token_id in defaults.items()
            if f"{PREFIX}{role}_token_id" not in metadata.entries
        },
        # Encoding ignores this key here, but decoding still drops a space for it.
        add_space_prefix=metadata.flag(PREFIX + "add_space_prefix", False),
        clean_spaces=pre.clean_spaces,
        byte_level=pre.byte_level,
    )


def _wordpiece(metadata: Metadata) -> Plan:
    table = read_token_table(metadata, {"pad": 0, "unk": 100, "bos": 101, "sep": 102, "mask": 103})
    unknown = table.pieces[table.roles["unk"]] if "unk" in table.roles else "[UNK]"
    words = Pattern(rf"[^\s{_STANDS_ALONE}]+|\S", "llama_cpp")
    return Plan(
        table,
        # Conversion has put ▁ on the pieces that start a word, and taken ## off the others.
        WordPiece(table.vocabulary(), unknown, "", max_input_chars_per_word=MAX_TEXT_BYTES),
        (BaseLetters(),),
        (Split(words, "Removed", invert=True), Prepend("▁")),
        # Both are added whatever the file's add_bos_token and add_sep_token say.
        add_bos=True,
        add_eos=True,
        last_role="sep",
        add_space_prefix=metadata.flag(PREFIX + "add_space_prefix", False),
        clean_spaces=True,
    )


def _unigram(metadata: Metadata) -> Plan:
    table = read_token_table(metadata, {"pad": 0, "eos": 1, "unk": 2})
    scores = _scores(metadata, table)
    # llm_tokenizer_ugm is built from the file's types, before any of them is overridden.
    matchable = dict(zip(table.pieces, scores, strict=True))
    for token_id in table.not_normal:
        del matchable[table.pieces[token_id]]
    lowest = min(matchable.values(), default=0.0)
    user_defined = table.of_type(USER_DEFINED)
    matchable |= {table.pieces[i]: scores[i] for i in (*user_defined, *table.of_type(UNUSED))}
    matchable |= {table.pieces[i]: 0.0 for i in table.user_defined if table.pieces[i] in matchable}
    unknown_score = array("f", [lowest - UNKNOWN_PENALTY])[0]
    model = Unigram(
        table.vocabulary(scores),
        matchable,
        unknown_score,
        table.roles.get("unk"),
        looks_up_unknown_runs=False,
        exact_sums=_sums_are_exact(matchable, unknown_score),
    )
    charsmap = metadata.items(PREFIX + "precompiled_charsmap", "uint8", "int8")
    normalizer = WordMarks(
        Charsmap(bytes(charsmap)) if charsmap else None,
        metadata.flag(PREFIX + "add_space_prefix", False),
        metadata.flag(PREFIX + "remove_extra_whitespaces", False),
        frozenset(table.pieces[token_id] for token_id in user_defined),
    )
    return Plan(
        table,
        model,
        (normalizer,),
        add_bos=metadata.flag(PREFIX + "add_bos_token", False),
        add_eos=metadata.flag(PREFIX + "add_eos_token", True),
        add_space_prefix=normalizer.add_space_prefix,
    )


def _sums_are_exact(scores: dict[str, float], unknown_score: float) -> bool:
    """Whether a float64 holds every sum of these float32 scores that a best path can come to."""
    finest = min(filter(None, map(abs, (unknown_score, *scores.values()))), default=1.0)
    # No best path is worse than taking each character alone, or better than the best piece.
    alone = (score for piece, score in scores.items() if len(piece) == 1)
    per_char = max(map(abs, (unknown_score, max(scores.values(), default=0.0), *alone)))
    float32_step = math.ulp(finest) * 2**29
    return math.ulp(per_char * _EXACT_SUM_CHARS) <= float32_step


def _scores(metadata: Metadata, table: TokenTable) -> list[float]:
    scores: list[float] | None = per_token(metadata, "scores", len(table.pieces), "float32")
    if scores is None:
        table.warnings.append(f"has no {PREFIX}scores, so llama.cpp gives every token the score 0")
        return [0.0] * len(table.pieces)
    if math.isfinite(sum(scores)):
        return scores
    for token_id, score in enumerate(scores):
        if math.isnan(score):
            raise TokenizerError(
                f"{PREFIX}scores gives id {token_id} a score that is not a number; "
                "convert the model again"
            )
    # To the models an infinite cost means "never", where llama.cpp only takes it last.
    return [max(-_LARGEST_FLOAT32, min(score, _LARGEST_FLOAT32)) for score in scores]


VOCABULARY_TYPES: dict[str, Callable[[Metadata], Plan]] = {
    "llama": _sentencepiece_bpe,
    "gpt2": _gpt2,
    "bert": _wordpiece,
    "t5": _unigram,
    "gemma4": _gemma4,
}
