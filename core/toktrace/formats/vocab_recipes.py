"""What a bare vocabulary leaves out: transformers' tokenizer classes as data, or a guess."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from toktrace.base.errors import TokenizerError
from toktrace.formats.companions import Companions, content_of
from toktrace.stages.registry import Warn

Splitting = Literal["bert", "gpt2", "qwen2", "clip", "words", "metaspace"]


@dataclass(frozen=True)
class Recipe:
    name: str | None
    """The class in transformers, unless the recipe was inferred."""
    splitting: Splitting
    tokens: Mapping[str, str]
    """The special tokens by role, where the files beside the vocabulary name no others."""
    around: tuple[str, str] | None = None
    """The roles of the tokens put before and after a text, unless `add_bos_token` decides."""
    prefix: str | None = ""
    suffix: str | None = ""
    uses_unknown: bool = False
    defaults: Mapping[str, bool] = field(default_factory=dict)
    """For the settings that tokenizer_config.json leaves out."""
    quirks: tuple[Literal["nfc", "mask_lstrip", "resets_flags"], ...] = ()
    """To apply NFC; to let the mask absorb a space; to add the special tokens again, plain."""

    @property
    def model(self) -> str:
        return "WordPiece" if self.splitting == "bert" else "BPE"

    def unknown_token(self, companions: Companions) -> str | None:
        return content_of(companions.settings.get("unk_token", self.tokens.get("unk_token")))


def _roles(**pieces: str) -> dict[str, str]:
    return {f"{role}_token": piece for role, piece in pieces.items()}


_END = "<|endoftext|>"
_SQUARE = _roles(unk="[UNK]", sep="[SEP]", pad="[PAD]", cls="[CLS]", mask="[MASK]")
_ANGLED = _roles(
    bos="<s>", eos="</s>", unk="<unk>", sep="</s>", pad="<pad>", cls="<s>", mask="<mask>"
)
_GPT2 = _roles(bos=_END, eos=_END, unk=_END)
_CLS_SEP, _BOS_EOS = ("cls_token", "sep_token"), ("bos_token", "eos_token")

BERT = Recipe("BertTokenizer", "bert", _SQUARE, _CLS_SEP)
GPT2 = Recipe("GPT2Tokenizer", "gpt2", _GPT2)
ROBERTA = Recipe("RobertaTokenizer", "gpt2", _ANGLED, _CLS_SEP)
CLIP = Recipe(
    "CLIPTokenizer",
    "clip",
    _roles(bos="<|startoftext|>", eos=_END, unk=_END, pad=_END),
    _BOS_EOS,
    suffix="</w>",
    uses_unknown=True,
)
QWEN2 = Recipe(
    "Qwen2Tokenizer", "qwen2", _roles(eos=_END, unk=_END, pad=_END), quirks=("resets_flags",)
)
MPNET = Recipe(
    "MPNetTokenizer",
    "bert",
    _ANGLED | _roles(unk="[UNK]"),
    _CLS_SEP,
    quirks=("mask_lstrip",),
)
DEBERTA = Recipe("DebertaTokenizer", "gpt2", _SQUARE | _roles(bos="[CLS]", eos="[SEP]"), _CLS_SEP)
GPT_NEOX = Recipe("GPTNeoXTokenizer", "gpt2", _GPT2 | _roles(pad="<|padding|>"), quirks=("nfc",))

# Each recipe, the classes that build it (without "Tokenizer"), and the model types that take it.
RECIPES = (
    (
        BERT,
        "Bert DistilBert Electra MobileBert SqueezeBert ConvBert LayoutLM Lxmert "
        "DPRQuestionEncoder DPRContextEncoder DPRReader",
        "align bark bert blip bros chinese_clip convbert distilbert dpr electra ernie flava git "
        "grounding-dino layoutlm lxmert megatron-bert mobilebert nomic_bert squeezebert tvp vilt "
        "visual_bert",
    ),
    (
        GPT2,
        "GPT2 CodeGen",
        "blip-2 codegen dbrx gpt2 gpt_neo gptj instructblip opt phi starcoder2",
    ),
    (
        ROBERTA,
        "Roberta Bart Longformer LED Mvp",
        "bart bridgetower clap data2vec-text ibert led lilt longformer mra mvp roberta "
        "roberta-prelayernorm",
    ),
    (CLIP, "CLIP", "aimv2 clip clipseg groupvit omdet-turbo oneformer owlv2 owlvit xclip"),
    (
        QWEN2,
        "Qwen2",
        "qwen2 qwen2_5_omni qwen2_5_vl qwen2_audio qwen2_moe qwen2_vl qwen3 qwen3_moe qwen3_next "
        "qwen3_vl qwen3_vl_moe",
    ),
    (MPNET, "MPNet", "mpnet"),
    (DEBERTA, "Deberta", "deberta"),
    (GPT_NEOX, "GPTNeoX", "falcon_mamba gpt_neox mamba mamba2 mpt olmo olmoe rwkv"),
)
_GENERIC_CLASSES = ("PreTrained", "TokenizersBackend", "PythonBackend", "Auto")


def declared_recipe(model: str, companions: Companions) -> Recipe | None:
    """By `tokenizer_class`, else `model_type`, unless that is a recipe for other files."""
    config = companions.configs.get("config.json", {})
    declared = companions.configs.get("tokenizer_config.json", {}).get("tokenizer_class")
    declared, model_type = declared or config.get("tokenizer_class"), config.get("model_type")
    stem = str(declared).removesuffix("Fast").removesuffix("Tokenizer")
    # transformers distrusts the class that a qwen2 model declares.
    if declared and stem not in _GENERIC_CLASSES and model_type != "qwen2":
        found = [recipe for recipe, classes, _ in RECIPES if stem in classes.split()]
        if not found:
            raise TokenizerError(
                f"takes its pipeline from the class {declared!r:.60}, which toktrace does not "
                "follow; name a tokenizer.json, or put `transformers:` before the folder's name"
            )
    else:
        found = [recipe for recipe, _, types in RECIPES if model_type in types.split()]
    return next((recipe for recipe in found if recipe.model == model), None)


def inferred_recipe(
    model: str, ids: Mapping[str, int], companions: Companions, warn: Warn
) -> Recipe:
    """From what the pieces show. Only special tokens that the vocabulary has are assumed."""
    pieces = "\n" + "\n".join(ids) + "\n"
    recipe, assumed = _wordpiece(pieces, companions) if model == "WordPiece" else _bpe(pieces)
    known = (*_ANGLED.items(), *_SQUARE.items(), *recipe.tokens.items())
    tokens = {role: piece for role, piece in known if piece in ids}
    named = tokens | companions.named_tokens
    around = recipe.around if all(role in named for role in recipe.around or ()) else None
    ends = " and ".join(named[role] for role in around or ()) or "nothing"
    warn(
        "holds no pipeline, and no tokenizer_config.json or config.json beside it names a known "
        f"one; assumed {assumed}, with {ends} put around the text"
    )
    return replace(recipe, name=None, tokens=tokens, around=around)


def _wordpiece(pieces: str, companions: Companions) -> tuple[Recipe, str]:
    words = re.sub(r"\n[\[<].+[\]>](?=\n)", "", pieces)
    defaults = {"do_lower_case": not re.search("[A-ZÀ-ÖА-Я]", words)}
    lowercase = companions.settings.get("do_lower_case", defaults["do_lower_case"])
    if lowercase and re.search("[à-åç-ïñ-öù-ý]", words):
        defaults["strip_accents"] = False
    case = "lowercasing" if lowercase else "keeping case"
    # MPNet's vocabulary is BERT's, with RoBERTa's special tokens put in front.
    recipe, name = (MPNET, "MPNet") if pieces.startswith("\n<s>\n<pad>\n</s>\n") else (BERT, "BERT")
    return replace(recipe, defaults=defaults), f"{name}'s WordPiece, {case}"


def _bpe(pieces: str) -> tuple[Recipe, str]:
    def has(*wanted: str) -> bool:
        return all(f"\n{piece}\n" in pieces for piece in wanted)

    plain = Recipe(None, "words", {}, prefix=None, suffix=None, uses_unknown=True)
    if pieces.count("</w>\n") > 1:
        if has(*CLIP.tokens.values()):
            return CLIP, "CLIP's byte-level BPE, lowercasing, with the word suffix </w>"
        return replace(plain, suffix="</w>"), "BPE on words and punctuation, with the suffix </w>"
    if pieces.count("\n▁") > pieces.count("\nĠ"):
        return replace(plain, splitting="metaspace"), "BPE with ▁ for a space and before the text"
    if pieces.count("\n##") > max(pieces.count("\nĠ"), pieces.count("\n") // 20):
        return replace(plain, prefix="##"), "BPE on words and punctuation, with the prefix ##"
    if "\nĠ" not in pieces:
        return plain, "BPE on words and punctuation, with no mark for a space"
    if has("<s>", "</s>", "<mask>"):
        return ROBERTA, "RoBERTa's byte-level BPE"
    return GPT2, "GPT-2's byte-level BPE"
