"""What each class of transformers 5 that runs on `tokenizers` builds from bare files."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from toktrace.base.component import Component
from toktrace.formats.classes import numbering
from toktrace.formats.classes.recipe import If, Recipe, Stages
from toktrace.formats.classes.settings import Settings
from toktrace.stages import decoders as de
from toktrace.stages import normalizers as no
from toktrace.stages import pre_tokenizers as pre
from toktrace.text.patterns import Pattern

_Stage = Callable[[Settings], Component]


def rewriting(regex: str, content: str) -> _Stage:
    return lambda _: no.Replace(Pattern(regex), content)


def rewriting_decoded(regex: str, content: str) -> _Stage:
    return lambda _: de.ReplaceDecoder(Pattern(regex), content)


def precompiled(settings: Settings) -> Component:
    return no.Precompiled(settings.charsmap)


def _bert_normalizer(settings: Settings) -> Component:
    is_set = settings.values.get("strip_accents") is not None
    return no.BertNormalizer(
        handle_chinese_chars=settings.flag("tokenize_chinese_chars", True),
        strip_accents=settings.flag("strip_accents") if is_set else None,
        lowercase=settings.flag("do_lower_case", True),
    )


def _byte_level(*, use_regex: bool) -> _Stage:
    return lambda settings: pre.ByteLevel(settings.flag("add_prefix_space"), use_regex=use_regex)


def _metaspace(*before: Any, unprefixed: str = "never", is_fixed: bool = False) -> dict[str, Any]:
    """The pre-tokenizer and the decoder. Unless `is_fixed`, add_prefix_space steers both."""

    def by_prefix(stage: Callable[[str, str], Component]) -> Component | If:
        always = stage("▁", "always")
        return always if is_fixed else If("add_prefix_space", (always,), (stage("▁", unprefixed),))

    return {
        "pre_tokenizer": (*before, by_prefix(pre.Metaspace)),
        "decoder": (by_prefix(de.MetaspaceDecoder),),
    }


def _unsplit(scheme: str) -> Stages:
    return (pre.Metaspace("▁", scheme, split=False),)


_QWEN2_PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_CLIP_PATTERN = (
    r"<\|startoftext\|>|<\|endoftext\|>|'s|'t|'re|'ve|'m|'ll|'d|[\p{L}]+|[\p{N}]|[^\s\p{L}\p{N}]+"
)
_BERT_ENDS: dict[str, Any] = {"single": "cls $A sep", "pair": "cls $A sep $B:1 sep:1"}
_ROBERTA_ENDS: dict[str, Any] = {"single": "cls $A sep", "pair": "cls $A sep sep $B sep"}
_FAIRSEQ_ENDS: dict[str, Any] = {"single": "bos $A eos", "pair": "bos $A eos eos $B eos"}
_LANGUAGE_FIRST: dict[str, Any] = {"single": "language $A eos", "pair": "language $A $B eos"}
_LANGUAGE_LAST = ("$A eos language", "$A $B eos language")
_LSTRIP = {"lstrip": True}
_PREFIXED = {"add_prefix_space": True}

# Classes that read vocab.txt, or vocab.json with merges.txt.

_BERT = Recipe(
    "vocab.txt",
    "WordPiece",
    (_bert_normalizer,),
    (pre.BertPreTokenizer(),),
    (de.WordPieceDecoder(),),
    **_BERT_ENDS,
)
_DPR = replace(_BERT, overrides={"do_lower_case": True})
_MPNET = replace(_BERT, **_ROBERTA_ENDS, roberta_flags=lambda _: (True, False), mask_flags=_LSTRIP)
_GPT2 = Recipe(
    "vocab.json",
    "BPE",
    pre_tokenizer=(_byte_level(use_regex=True),),
    decoder=(de.ByteLevelDecoder(),),
    model_options={"continuing_subword_prefix": "", "end_of_word_suffix": ""},
)
_DEBERTA = replace(_GPT2, **_ROBERTA_ENDS)
_ROBERTA = replace(
    _DEBERTA, roberta_flags=lambda it: (it.flag("trim_offsets", True), it.flag("add_prefix_space"))
)
_CLIP = Recipe(
    "vocab.json",
    "BPE",
    (no.Nfc(), rewriting(r"\s+", " "), no.Lowercase()),
    (
        lambda _: pre.Split(Pattern(_CLIP_PATTERN), "Removed", invert=True),
        pre.ByteLevel(add_prefix_space=False),
    ),
    # The class does the last two in Python, around its engine's decode.
    (
        de.ByteLevelDecoder(),
        de.ReplaceDecoder(Pattern.literal("</w>"), " "),
        rewriting_decoded(r"\A[\s\x1c-\x1f]+|[\s\x1c-\x1f]+\z", ""),
    ),
    **_FAIRSEQ_ENDS,
    roberta_flags=lambda _: (False, False),
    model_options={"continuing_subword_prefix": "", "end_of_word_suffix": "</w>"},
    uses_unk_token=True,
)
_QWEN2 = replace(
    _GPT2,
    normalizer=(no.Nfc(),),
    pre_tokenizer=(lambda _: pre.Split(Pattern(_QWEN2_PATTERN)), _byte_level(use_regex=False)),
    quirks=("adds_specials_again",),
)
_WHISPER = replace(
    _GPT2,
    decoder=(de.ByteLevelDecoder(), rewriting_decoded(r"<\|\d+\.\d+\|>", "")),
    single="task $A eos",
    pair="task $A $B:1 eos:1",
)

# Classes that read a SentencePiece .model.

_CHARSMAP = If("charsmap", (precompiled,))
_LOWERCASE = If("do_lower_case", (no.Lowercase(),))
_QUOTES = tuple(no.Replace(Pattern.literal(quote), '"') for quote in ("``", "''"))
_NO_ACCENTS = (no.Nfkd(), no.StripAccents())
_TRIM_END = no.Strip(strip_left=False)
_ONE_SPACE, _ONE_MARK = rewriting(" {2,}", " "), rewriting(" {2,}", "▁")
_PLAIN_SPACES = (rewriting(r"\s{2,}|[\n\r\t]", " "), no.Nfc(), _TRIM_END)
_WORDS = pre.WhitespaceSplit()
_FROM_BYTES = (de.ReplaceDecoder(Pattern.literal("▁"), " "), de.ByteFallback(), de.Fuse())
_DROP_PREFIX = de.StripDecoder(" ", 1)
_BYTE_FALLBACK = {"fuse_unk": True, "byte_fallback": True}

_LLAMA = Recipe(
    "tokenizer.model",
    "BPE",
    pre_tokenizer=(
        If(
            "add_prefix_space",
            (If("legacy", _unsplit("always"), _unsplit("first")),),
            _unsplit("never"),
        ),
    ),
    decoder=(*_FROM_BYTES, If("add_prefix_space", (_DROP_PREFIX,))),
    defaults=_PREFIXED,
    null_is_default=("add_prefix_space",),
    model_options=_BYTE_FALLBACK,
)
_CODE_LLAMA = replace(
    _LLAMA,
    pre_tokenizer=(If("add_prefix_space", _unsplit("first"), _unsplit("never")),),
    decoder=(*_FROM_BYTES, _DROP_PREFIX),
    defaults=_PREFIXED | {"add_bos_token": True},
    uses_unk_token=True,
    quirks=("infills",),
)
_GEMMA = Recipe(
    "tokenizer.model",
    "BPE",
    (no.Replace(Pattern.literal(" "), "▁"),),
    (pre.Split(Pattern.literal(" "), "MergedWithPrevious"),),
    _FROM_BYTES,
    model_options=_BYTE_FALLBACK,
    uses_unk_token=True,
)
_T5 = Recipe(
    "spiece.model",
    "Unigram",
    (_CHARSMAP,),
    **_metaspace(_WORDS, is_fixed=True),
    single="$A eos",
    pair="$A eos $B eos",
    unk_id=2,
    renumber=numbering.t5,
    extra_tokens=numbering.with_sentinels,
)
_ALBERT = Recipe(
    "spiece.model",
    "Unigram",
    (*_QUOTES, If("keep_accents", (), _NO_ACCENTS), _LOWERCASE, _CHARSMAP),
    **_metaspace(_WORDS),
    **_BERT_ENDS,
    defaults=_PREFIXED | {"do_lower_case": True},
    unk_id=1,
    quirks=("ends_replace_template",),
)
_XLNET = Recipe(
    "spiece.model",
    "Unigram",
    (*_QUOTES, *_NO_ACCENTS, _LOWERCASE, _CHARSMAP),
    **_metaspace(_WORDS, is_fixed=True),
    single="$A sep cls:2",
    pair="$A sep $B:1 sep:1 cls:2",
    mask_flags=_LSTRIP,
)
_BIG_BIRD = Recipe(
    "spiece.model",
    "Unigram",
    (rewriting(r" +\z", ""), _ONE_MARK),
    **_metaspace(),
    **_BERT_ENDS,
    defaults=_PREFIXED,
    uses_unk_token=True,
    unk_id=100,
    mask_flags=_LSTRIP,
)
_PEGASUS = Recipe(
    "spiece.model",
    "Unigram",
    (If("charsmap", (precompiled,), (rewriting(r"\n", " "),)), _ONE_SPACE),
    **_metaspace(is_fixed=True),
    single="$A eos",
    pair="$A $B eos",
    defaults={"mask_token_sent": "<mask_1>"},
    uses_unk_token=True,
    renumber=numbering.pegasus,
    extra_tokens=numbering.pegasus_extras,
)
_DEBERTA_V2 = Recipe(
    "spm.model",
    "Unigram",
    (_LOWERCASE, If("charsmap", (precompiled, _TRIM_END, _ONE_SPACE), _PLAIN_SPACES)),
    **_metaspace(If("split_by_punct", (pre.Punctuation(),)), unprefixed="first"),
    **_BERT_ENDS,
    defaults=_PREFIXED,
    uses_unk_token=True,
)
_XLM_ROBERTA = Recipe(
    "sentencepiece.bpe.model",
    "Unigram",
    (_CHARSMAP,),
    **_metaspace(_WORDS),
    **_FAIRSEQ_ENDS,
    defaults=_PREFIXED,
    unk_id=3,
    renumber=numbering.fairseq(),
)
_BARTHEZ = Recipe(
    "sentencepiece.bpe.model",
    "Unigram",
    (If("charsmap", (precompiled, _TRIM_END, _ONE_MARK), _PLAIN_SPACES),),
    **_metaspace(),
    defaults=_PREFIXED,
    unk_id=3,
    mask_flags=_LSTRIP,
)
_MBART = Recipe(
    "sentencepiece.bpe.model",
    "Unigram",
    (_CHARSMAP, _TRIM_END, _ONE_MARK),
    **_metaspace(_WORDS, is_fixed=True),
    single=_LANGUAGE_LAST[0],
    pair=_LANGUAGE_LAST[1],
    defaults={"src_lang": "en_XX"},
    null_is_default=("src_lang",),
    unk_id=3,
    renumber=numbering.fairseq("mbart"),
    extra_tokens=numbering.with_languages("mbart"),
    mask_flags=_LSTRIP,
)
_MBART50 = replace(
    _MBART,
    normalizer=(_CHARSMAP, _TRIM_END, _ONE_SPACE),
    **_metaspace(is_fixed=True),
    **_LANGUAGE_FIRST,
    renumber=numbering.fairseq("mbart50", first_role="cls_token"),
    extra_tokens=numbering.with_languages("mbart50"),
)
_NLLB = Recipe(
    "sentencepiece.bpe.model",
    "BPE",
    (If("charsmap", (precompiled, _ONE_SPACE)),),
    **_metaspace(is_fixed=True),
    **_LANGUAGE_FIRST,
    legacy_template=_LANGUAGE_LAST,
    defaults={"src_lang": "eng_Latn"},
    null_is_default=("src_lang",),
    model_options={"fuse_unk": True},
    uses_unk_token=True,
    renumber=numbering.nllb,
    mask_flags=_LSTRIP | {"normalized": True},
)

# Each recipe, and the classes that build it, without "Tokenizer". choice.py resolves aliases.
_ROWS = (
    (_BERT, "Bert DistilBert ConvBert"),
    (_DPR, "DPRQuestionEncoder DPRContextEncoder DPRReader"),
    (_MPNET, "MPNet"),
    (_GPT2, "GPT2 CodeGen"),
    (replace(_GPT2, normalizer=(no.Nfc(),)), "GPTNeoX"),
    (_ROBERTA, "Roberta"),
    (_DEBERTA, "Deberta"),
    (_CLIP, "CLIP"),
    (_QWEN2, "Qwen2"),
    (_WHISPER, "Whisper"),
    (_LLAMA, "Llama"),
    (_CODE_LLAMA, "CodeLlama"),
    (_GEMMA, "Gemma"),
    (_T5, "T5"),
    (_ALBERT, "Albert"),
    (_XLNET, "XLNet"),
    (_BIG_BIRD, "BigBird"),
    (_PEGASUS, "Pegasus"),
    (_DEBERTA_V2, "DebertaV2"),
    (_XLM_ROBERTA, "XLMRoberta"),
    (
        replace(
            _XLM_ROBERTA, uses_unk_token=True, renumber=numbering.camembert, mask_flags=_LSTRIP
        ),
        "Camembert",
    ),
    (_BARTHEZ, "Barthez"),
    (_MBART, "MBart"),
    (_MBART50, "MBart50"),
    (_NLLB, "Nllb"),
)
RECIPES = {f"{stem}Tokenizer": recipe for recipe, stems in _ROWS for stem in stems.split()}
