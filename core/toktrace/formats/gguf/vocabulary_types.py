"""The stages and defaults of each `tokenizer.ggml.model`."""

from __future__ import annotations

import math
from array import array
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from operator import neg

from toktrace.base.errors import TokenizerError
from toktrace.base.reading import MAX_TEXT_BYTES
from toktrace.base.wording import quoted
from toktrace.formats.gguf.contents import BYTE, UNUSED, USER_DEFINED, Contents
from toktrace.formats.gguf.keys import COMMIT, PREFIX, PREPEND_SCHEMES, or_default
from toktrace.formats.gguf.pre_table import PRE_TABLE, Pre, PreSpelling
from toktrace.formats.gguf.token_table import TokenTable
from toktrace.models.base import Model
from toktrace.models.late_lookup_bpe import LateLookupBpe
from toktrace.models.merging import NO_MERGES, Merges
from toktrace.models.scored_bpe import ScoredBpe
from toktrace.models.unigram import UNKNOWN_PENALTY, BackwardUnigram, Unigram
from toktrace.models.vocabulary import BYTE_PIECES
from toktrace.models.wordpiece import WordPiece
from toktrace.stages.base import TextStage
from toktrace.stages.llama_cpp_bert import BaseLetters, SimpleLowercase
from toktrace.stages.llama_cpp_bpe import PrependMark
from toktrace.stages.llama_cpp_unigram import WordMarks
from toktrace.stages.normalizers import Prepend, Replace
from toktrace.stages.pre_tokenizers import CharDelimiterSplit, Split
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
# llm_tokenizer_plamo2 counts in ten-thousandths.
_PLAMO_SCALE, _PLAMO_UNKNOWN_SCORE, _PLAMO_INVALID_SCORE = 1e4, -1e7, -2e7


@dataclass
class Plan:
    """A pipeline's parts. The flags are the type's defaults, which the file's keys override."""

    table: TokenTable
    model: Model
    normalizer: tuple[TextStage, ...] = ()
    pre_tokenizer: tuple[TextStage, ...] = ()
    add_bos: bool = False
    add_eos: bool = False
    forces_bos: bool = False
    forces_eos: bool = False
    last_role: str = "eos"
    """Which token `add_eos` adds."""
    guessed_roles: dict[str, int] = field(default_factory=dict)
    """Default ids that suit almost no model, and so say nothing about this one."""
    add_space_prefix: bool = False
    clean_spaces: bool = False
    spelling: PreSpelling = PreSpelling.MARKED
    prepends_first: bool = False
    decodes_unused: bool = False


def make_plan(contents: Contents) -> Plan:
    plan = _PLANS[contents.keys.model](contents)
    if (scheme := contents.keys.prepend_scheme) is not None and scheme not in PREPEND_SCHEMES:
        raise TokenizerError(
            f"{PREFIX}metaspace.prepend_scheme is {quoted(scheme)}, where llama.cpp needs one of "
            f"{', '.join(PREPEND_SCHEMES)}. Convert the model again"
        )
    return plan


def pre_name(contents: Contents) -> str | None:
    """The name of the row of `PRE_TABLE` that applies. Only BPE has one."""
    keys = contents.keys
    if keys.model == "gemma4":
        return "gemma4"
    if keys.model not in ("gpt2", "whitespace"):
        return None
    return keys.pre if keys.pre in PRE_TABLE else "default"


def _sentencepiece_bpe(contents: Contents) -> Plan:
    table = TokenTable(contents, {"unk": 0, "bos": 1, "eos": 2})
    scores = _scores(contents, table)
    # Unlike SentencePiece, llama.cpp merges into any token, be it unused or a control token.
    merges = Merges("score", dict(zip(table.pieces, map(neg, scores), strict=True)))
    prefix = or_default(contents.keys.add_space_prefix, True)
    return Plan(
        table,
        ScoredBpe(table.vocabulary(scores), merges, byte_fallback=True),
        (SentencePieceNormalizer(add_dummy_prefix=prefix, remove_extra_whitespaces=False),),
        add_bos=True,
        add_space_prefix=True,
    )


def _ranked_bpe(contents: Contents) -> Plan:
    keys, name = contents.keys, pre_name(contents) or ""
    faults = []
    if keys.pre and keys.pre != name and keys.model != "gemma4":
        faults.append(
            f"{PREFIX}pre is {quoted(keys.pre)}, which llama.cpp at {COMMIT} does not know, so how "
            "it splits text is unknown"
        )
    if contents.merges is None and name != "kimi-k2":
        faults.append(f"has no {PREFIX}merges, which BPE needs")
    if faults and not contents.is_for_repair:
        raise TokenizerError(
            f"{faults[0]}. To mend it from the tokenizer that it was converted from, run "
            "toktrace diff SOURCE THIS --fix -o NEW.gguf"
        )
    pre = contents.older_rules.pre or PRE_TABLE[name]
    defaults = {"bos": 11, "eos": 11} if pre.has_default_bos else {"eos": 11}
    if keys.model == "gemma4":
        defaults = {}
    table = TokenTable(contents, defaults, pre.more_ends)
    table.refusals += faults
    if not keys.pre and keys.model != "gemma4":
        table.warnings.append(
            f"has no {PREFIX}pre, so llama.cpp falls back to its default split, which is seldom "
            "the model's own; convert the model again, or write that key"
        )
    if name == "whitespace" != keys.model:
        table.refusals.append(
            f"{PREFIX}pre is 'whitespace' but {PREFIX}model is not, which makes llama.cpp abort on "
            "two spaces in a row"
        )
    if keys.prepend_scheme == "always":
        table.refusals.append(
            f"{PREFIX}metaspace.prepend_scheme is 'always', which llama.cpp refuses for BPE; "
            "'never' is taken here"
        )
    return Plan(
        table,
        _bpe_model(contents.merges or NO_MERGES, table, pre),
        *_bpe_text_stages(
            contents, pre, lowercases=or_default(keys.lowercase, name != "whitespace")
        ),
        add_bos=pre.add_bos != "no",
        forces_bos=pre.add_bos == "always",
        guessed_roles={
            role: token_id
            for role, token_id in defaults.items()
            if getattr(keys, f"{role}_token_id") is None
        },
        clean_spaces=pre.clean_spaces,
        spelling=pre.spelling,
        prepends_first=keys.prepend_scheme == "first",
    )


def _bpe_model(merges: Merges, table: TokenTable, pre: Pre) -> Model:
    has_unknown = pre.spelling is PreSpelling.VERBATIM
    return LateLookupBpe(
        table.vocabulary(),
        merges,
        unk_token=table.unknown_piece() if has_unknown else None,
        byte_fallback=pre.spelling in (PreSpelling.MARKED, PreSpelling.RAW),
        ignore_merges=pre.ignore_merges,
        whole_newline_runs=pre.whole_newline_runs,
    )


def _bpe_text_stages(
    contents: Contents, pre: Pre, *, lowercases: bool
) -> tuple[tuple[TextStage, ...], tuple[TextStage, ...]]:
    """The normalizer and the pre-tokenizer."""
    normalizer: list[TextStage] = []
    pre_tokenizer = pre.pre_tokenizer()
    if pre.spelling is PreSpelling.MARKED:
        normalizer.append(Replace(Pattern.literal(" "), "▁"))
    if contents.keys.prepend_scheme == "first":
        normalizer.append(PrependMark())
    if contents.keys.model == "whitespace":
        normalizer += [SimpleLowercase()] if lowercases else []
        pre_tokenizer = (Split(Pattern(r"\S+", "llama_cpp"), "Removed", True), *pre_tokenizer)
    return (*normalizer, *pre.normalizer()), pre_tokenizer


def _wordpiece(contents: Contents) -> Plan:
    table = TokenTable(contents, {"pad": 0, "unk": 100, "bos": 101, "sep": 102, "mask": 103})
    if "unk" not in table.roles:
        table.warnings.append(
            f"has no {PREFIX}unknown_token_id and too few tokens for the default, id 100, so "
            "llama.cpp gives the id -1 for an unknown word"
        )
    if table.of_type(BYTE):
        table.refusals.append("has BYTE tokens in a bert vocabulary, which makes llama.cpp abort")
    lowercase = or_default(contents.keys.lowercase, True)
    normalizer = BaseLetters(
        strip_accents=or_default(contents.keys.strip_accents, lowercase),
        lowercase=lowercase,
        keeps_combining_marks=contents.older_rules.keeps_combining_marks,
    )
    words = Pattern(rf"[^\s{_STANDS_ALONE}]+|\S", "llama_cpp")
    return Plan(
        table,
        # Conversion has put ▁ on the pieces that start a word, and taken ## off the others.
        WordPiece(table.vocabulary(), table.unknown_piece(), "", MAX_TEXT_BYTES),
        (normalizer,),
        (Split(words, "Removed", invert=True), Prepend("▁")),
        forces_bos=True,
        forces_eos=True,
        last_role="sep",
        clean_spaces=True,
    )


def _unigram(contents: Contents) -> Plan:
    keys, table = contents.keys, TokenTable(contents, {"pad": 0, "eos": 1, "unk": 2})
    scores = _scores(contents, table)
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
    normalizer = WordMarks(
        Charsmap(contents.charsmap) if contents.charsmap else None,
        bool(keys.add_space_prefix),
        bool(keys.remove_extra_whitespaces),
        frozenset(table.pieces[token_id] for token_id in user_defined),
    )
    if not keys.nfc:
        return Plan(table, model, (normalizer,), add_eos=True)
    from toktrace.stages.llama_cpp_nfc import PinnedNfc

    return Plan(table, model, (PinnedNfc(), normalizer), add_eos=True)


def _plamo2(contents: Contents) -> Plan:
    from toktrace.stages.llama_cpp_plamo import DropByteOrderMark

    table = TokenTable(contents, {"unk": 0, "bos": 1, "eos": 2, "pad": 3})
    byte_pieces = {table.pieces[token_id] for token_id in table.of_type(BYTE) if token_id}
    if missing := next((piece for piece in BYTE_PIECES if piece not in byte_pieces), None):
        raise TokenizerError(
            f"has no BYTE token {missing}, which llama.cpp needs for PLaMo; convert the model again"
        )
    scores, matchable = _scores(contents, table), {}
    for piece, score, token_type in zip(table.pieces, scores, table.types, strict=True):
        scaled = math.copysign(math.floor(abs(score) * _PLAMO_SCALE + 0.5), score)
        # Any character may be spelled as bytes, so its own piece has to be as good as that.
        lowest = _PLAMO_UNKNOWN_SCORE if len(piece) == 1 else _PLAMO_INVALID_SCORE + 1
        if token_type != BYTE and lowest <= scaled < 2**31:
            matchable[piece] = scaled
    model = BackwardUnigram(
        table.vocabulary(scores),
        matchable,
        _PLAMO_UNKNOWN_SCORE,
        byte_fallback=True,
        looks_up_unknown_runs=False,
        exact_sums=True,
    )
    return Plan(
        table, model, (DropByteOrderMark(),), spelling=PreSpelling.VERBATIM, decodes_unused=True
    )


def _plamo3(contents: Contents) -> Plan:
    from toktrace.stages.llama_cpp_plamo import CharacterRuns

    markers = Split(Pattern(r"<\|plamo:[^|\s\x1c-\x1f]{0,64}\|>", "llama_cpp"))
    splits = (markers, CharacterRuns(), CharDelimiterSplit("\uee00"))
    return replace(_plamo2(contents), normalizer=(), pre_tokenizer=splits)


def _sums_are_exact(scores: dict[str, float], unknown_score: float) -> bool:
    """Whether a float64 holds every sum of these float32 scores that a best path can come to."""
    finest = min(filter(None, map(abs, (unknown_score, *scores.values()))), default=1.0)
    # No best path is worse than taking each character alone, or better than the best piece.
    alone = (score for piece, score in scores.items() if len(piece) == 1)
    per_char = max(map(abs, (unknown_score, max(scores.values(), default=0.0), *alone)))
    float32_step = math.ulp(finest) * 2**29
    return math.ulp(per_char * _EXACT_SUM_CHARS) <= float32_step


def _scores(contents: Contents, table: TokenTable) -> list[float]:
    if contents.scores is None:
        table.warnings.append(f"has no {PREFIX}scores, so llama.cpp gives every token the score 0")
        return [0.0] * len(table.pieces)
    scores = list(contents.scores)
    if contents.has_integer_scores:
        return list(array("f", scores))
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


_PLANS: dict[str, Callable[[Contents], Plan]] = {
    "llama": _sentencepiece_bpe,
    "gpt2": _ranked_bpe,
    "gemma4": _ranked_bpe,
    "whitespace": _ranked_bpe,
    "bert": _wordpiece,
    "t5": _unigram,
    "plamo2": _plamo2,
    "plamo3": _plamo3,
}
