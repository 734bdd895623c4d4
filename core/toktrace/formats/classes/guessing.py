"""A recipe for a bare vocabulary whose folder names no class, guessed from its pieces."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace

from toktrace.formats.classes.choice import default_tokens
from toktrace.formats.classes.recipe import Recipe
from toktrace.formats.classes.settings import Settings
from toktrace.formats.classes.table import RECIPES
from toktrace.pipeline.config_keys import Configs
from toktrace.stages import decoders as de
from toktrace.stages import pre_tokenizers as pre
from toktrace.stages.registry import Warn

_WORDS = Recipe("vocab.json", "BPE", (), (pre.Whitespace(),), (de.Fuse(),), uses_unk_token=True)
_SUFFIXED = replace(
    _WORDS, decoder=(de.BpeDecoder("</w>"),), model_options={"end_of_word_suffix": "</w>"}
)
_PREFIXED = replace(
    _WORDS,
    decoder=(de.WordPieceDecoder("##", cleanup=False),),
    model_options={"continuing_subword_prefix": "##"},
)
_METASPACE = replace(_WORDS, pre_tokenizer=(pre.Metaspace(),), decoder=(de.MetaspaceDecoder(),))


def guessed_recipe(model: str, ids: Mapping[str, int], configs: Configs, warn: Warn) -> Recipe:
    """Its defaults name only the special tokens that the vocabulary has."""
    pieces = "\n" + "\n".join(ids) + "\n"
    recipe, assumed = _wordpiece(pieces, configs) if model == "WordPiece" else _bpe(pieces)
    usual = (default_tokens("RobertaTokenizer"), default_tokens("BertTokenizer"), recipe.defaults)
    defaults = {
        key: value
        for each in usual
        for key, value in each.items()
        if not key.endswith("_token") or value in ids
    }
    named = Settings(configs, defaults).named
    ends = [named.get(f"{role}_token") for role in (recipe.single or "").split() if role != "$A"]
    around = " and ".join(map(str, ends)) if ends and all(ends) else "nothing"
    warn(
        "holds no pipeline, and no tokenizer_config.json or config.json beside it names a known "
        f"one; assumed {assumed}, with {around} put around the text"
    )
    return replace(recipe, defaults=defaults, single=recipe.single if all(ends) else None)


def _like(class_name: str, **defaults: bool) -> Recipe:
    return replace(RECIPES[class_name], defaults={**default_tokens(class_name), **defaults})


def _wordpiece(pieces: str, configs: Configs) -> tuple[Recipe, str]:
    words = re.sub(r"\n[\[<].+[\]>](?=\n)", "", pieces)
    defaults = {"do_lower_case": not re.search("[A-ZÀ-ÖА-Я]", words)}
    lowercase = Settings(configs, defaults).flag("do_lower_case")
    if lowercase and re.search("[à-åç-ïñ-öù-ý]", words):
        defaults["strip_accents"] = False
    case = "lowercasing" if lowercase else "keeping case"
    # MPNet's vocabulary is BERT's, with RoBERTa's special tokens put in front.
    if pieces.startswith("\n<s>\n<pad>\n</s>\n"):
        return _like("MPNetTokenizer", **defaults), f"MPNet's WordPiece, {case}"
    return _like("BertTokenizer", **defaults), f"BERT's WordPiece, {case}"


def _bpe(pieces: str) -> tuple[Recipe, str]:
    def has(*wanted: str) -> bool:
        return all(f"\n{piece}\n" in pieces for piece in wanted)

    if pieces.count("</w>\n") > 1:
        if has(*default_tokens("CLIPTokenizer").values()):
            assumed = "CLIP's byte-level BPE, lowercasing, with the word suffix </w>"
            return _like("CLIPTokenizer"), assumed
        return _SUFFIXED, "BPE on words and punctuation, with the suffix </w>"
    if pieces.count("\n▁") > pieces.count("\nĠ"):
        return _METASPACE, "BPE with ▁ for a space and before the text"
    if pieces.count("\n##") > max(pieces.count("\nĠ"), pieces.count("\n") // 20):
        return _PREFIXED, "BPE on words and punctuation, with the prefix ##"
    if "\nĠ" not in pieces:
        return _WORDS, "BPE on words and punctuation, with no mark for a space"
    if has("<s>", "</s>", "<mask>"):
        return _like("RobertaTokenizer"), "RoBERTa's byte-level BPE"
    return _like("GPT2Tokenizer"), "GPT-2's byte-level BPE"
