"""A transformers tokenizer that runs in Python. Its code cannot be read back as stages.

So its attributes suggest pipelines, and the probe texts choose among them or refuse them all.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from toktrace.base.errors import TokenizerError
from toktrace.engines.objects.live import class_names, shallow_copy
from toktrace.engines.objects.tiktoken import encoding_pipeline
from toktrace.formats import sentencepiece
from toktrace.formats.classes import python_classes
from toktrace.formats.file import ModelFile
from toktrace.formats.folder import Folder
from toktrace.models.renumbered import renumbered
from toktrace.models.scored_bpe import ScoredBpe
from toktrace.models.unigram import Unigram
from toktrace.models.vocabulary import Vocabulary
from toktrace.models.wordlevel import WordLevel
from toktrace.models.wordpiece import WordPiece
from toktrace.pipeline.pipeline import Pipeline
from toktrace.stages.added_tokens import AddedToken
from toktrace.stages.base import Decoder, PostProcessor, TextStage
from toktrace.stages.decoders import Fuse, NoDecoder, ReplaceDecoder
from toktrace.stages.normalizers import BertNormalizer, Nfc
from toktrace.stages.post_processors import TemplateProcessing
from toktrace.stages.pre_tokenizers import BertPreTokenizer, FixedLength, Split
from toktrace.stages.python_backend import AddMissingEos, PiecesDecoder, PythonAddedTokens
from toktrace.text.patterns import Pattern

_FLAGS = ("single_word", "lstrip", "rstrip")
_CLASS_SETTINGS = (
    *("src_lang", "language_codes", "separate_vocabs", "target_lang", "do_lower_case"),
    "replace_word_delimiter_char",
)
_FIRST, _SECOND = -1, -2
"""Ids that no token has stand for the two texts."""
_PYTHON_SPACE = r"[\s\x1c-\x1f]"


def _replacing(regex: str, content: str) -> Decoder:
    return ReplaceDecoder(Pattern(regex), content)


STRIPPED = _replacing(rf"\A{_PYTHON_SPACE}+|{_PYTHON_SPACE}+\z", "")
_AT_SPACES = Split(Pattern(f"{_PYTHON_SPACE}+"), "Removed")


def is_guessed(tokenizer: Any) -> bool:
    """False for the classes whose way of cutting text toktrace knows."""
    is_plain = type(tokenizer)._tokenize.__qualname__ == "SentencePieceBackend._tokenize"
    return not (_known_class(tokenizer) or (is_plain and tokenizer.legacy))


def _known_class(tokenizer: Any) -> str | None:
    names = (name.rpartition(".")[2] for name in class_names(tokenizer))
    return next((name for name in names if name in python_classes.PYTHON_CLASSES), None)


def python_pipelines(tokenizer: Any) -> Iterator[Pipeline]:
    if known := _known_class(tokenizer):
        yield _of_known_class(tokenizer, known)
        return
    ends = _post_processor(tokenizer)
    for value in vars(tokenizer).values():  # A model's own class often wraps tiktoken.
        if "tiktoken.Encoding" in class_names(value):
            yield replace(encoding_pipeline(value), post_processor=ends)
    ids = dict(tokenizer.get_vocab())
    if re.search(r"[\ud800-\udfff]", "".join(ids)):  # CANINE has a piece for every code point.
        raise TokenizerError("cannot be followed, since its vocabulary holds lone surrogates")
    added = PythonAddedTokens(tuple(_added_tokens(tokenizer, ids)))
    for pipeline in _guesses(tokenizer, ids, added):
        origin = replace(pipeline.origin, name="", format="transformers", engine="transformers")
        yield replace(pipeline, added_tokens=added, post_processor=ends, origin=origin)


def _of_known_class(tokenizer: Any, class_name: str) -> Pipeline:
    """As its folder would be read, if it were saved now."""
    config = {name: getattr(tokenizer, name, None) for name in _CLASS_SETTINGS}
    config |= tokenizer.special_tokens_map
    config["extra_special_tokens"] = tokenizer.all_special_tokens
    config["added_tokens_decoder"] = {
        str(id_): {"content": token.content, **_flags(token)}
        for id_, token in tokenizer.added_tokens_decoder.items()
    }
    file_name = python_classes.PYTHON_CLASSES[class_name].file
    with TemporaryDirectory() as folder:
        shallow_copy(tokenizer).save_vocabulary(folder)
        file = ModelFile(Path(folder, file_name or ""))
        configs = {"tokenizer_config.json": config}
        pipeline = python_classes.build(class_name, file, Folder(Path(folder)), configs)
    origin = replace(pipeline.origin, name="", warnings=tuple(file.warnings))
    return replace(pipeline, origin=origin)


def _flags(token: Any) -> dict[str, Any]:
    return {name: getattr(token, name) for name in _FLAGS}


def _added_tokens(tokenizer: Any, ids: dict[str, int]) -> Iterator[AddedToken]:
    """A class may have the trie match more than its added tokens: ESM's has every entry."""
    special, added = set(tokenizer.all_special_tokens), tokenizer.added_tokens_decoder
    for id_, token in added.items():
        yield AddedToken(id_, token.content, **_flags(token), special=token.content in special)
    others = (tokenizer.tokens_trie._tokens & ids.keys()) - {it.content for it in added.values()}
    yield from (AddedToken(ids[it], it, special=it in special) for it in sorted(others))


def _guesses(tokenizer: Any, ids: dict[str, int], added: PythonAddedTokens) -> Iterator[Pipeline]:
    unknown = str(tokenizer.unk_token or "")
    if hasattr(tokenizer, "sp_model"):
        yield from _on_sentencepiece(tokenizer, ids, added)
    elif hasattr(tokenizer, "wordpiece_tokenizer"):
        longest = tokenizer.wordpiece_tokenizer.max_input_chars_per_word
        yield Pipeline(
            WordPiece(Vocabulary(dict(tokenizer.vocab)), unknown, "##", longest),
            added,
            *_basic_tokenizer(tokenizer),
            decoder=(NoDecoder(), Fuse(), _replacing(" ##", ""), STRIPPED),
        )
    else:
        for cutter in (_AT_SPACES, FixedLength(1)):
            for decoder in (NoDecoder(), Fuse()):
                model = WordLevel(Vocabulary(ids), unknown)
                yield Pipeline(model, pre_tokenizer=(cutter,), decoder=(decoder,))


def _basic_tokenizer(tokenizer: Any) -> tuple[tuple[TextStage, ...], tuple[TextStage, ...]]:
    """The normalizers and the pre-tokenizer for BERT's `BasicTokenizer`."""
    if not tokenizer.do_basic_tokenize:
        return (), (_AT_SPACES,)
    basic = tokenizer.basic_tokenizer
    cleaning = BertNormalizer(True, basic.tokenize_chinese_chars, False, False)
    folding = BertNormalizer(False, False, basic.strip_accents, basic.do_lower_case)
    return (cleaning, Nfc(current_tables=True), folding), (BertPreTokenizer(),)


def _on_sentencepiece(
    tokenizer: Any, ids: dict[str, int], added: PythonAddedTokens
) -> Iterator[Pipeline]:
    bare = sentencepiece.read(tokenizer.sp_model.serialized_model_proto())
    own, model = bare.model.vocabulary, bare.model
    if isinstance(model, Unigram | ScoredBpe):
        kinds = {ids[own.pieces[i]]: it for i, it in own.kinds.items() if own.pieces[i] in ids}
        unknown_id = tokenizer._convert_token_to_id("\0 no such piece")
        model = renumbered(model, Vocabulary(ids, kinds=kinds), unknown_id)
    bare = replace(bare, model=model)
    yield replace(bare, decoder=(Fuse(), _replacing("▁", " "), STRIPPED))
    decoder = PiecesDecoder(
        **bare.decoder[0].__getstate__(),
        specials=frozenset(token.content for token in added.tokens if token.special),
        foreign=frozenset(ids.keys() - own.ids.keys()),
    )
    yield replace(bare, decoder=(decoder,))
    yield bare


def _post_processor(tokenizer: Any) -> tuple[PostProcessor, ...]:
    """From what the object puts around one text, and around two."""
    build = tokenizer.build_inputs_with_special_tokens
    single, pair = build([_FIRST]), build([_FIRST], [_SECOND])
    if single == [_FIRST]:
        return ()
    pieces = {id_: tokenizer.convert_ids_to_tokens(id_) for id_ in (*single, *pair) if id_ >= 0}
    if single[0] == _FIRST and build(single[1:]) == single[1:]:
        return (AddMissingEos(None, (pieces[single[1]], single[1]), add_eos_token=True),)

    def template(ids: list[int], *texts: list[int]) -> list[Any]:
        type_ids = tokenizer.create_token_type_ids_from_sequences(*texts)
        type_ids = type_ids if len(type_ids) == len(ids) else [0] * len(ids)
        return [
            {"SpecialToken": {"id": pieces[id_], "type_id": type_id}}
            if id_ in pieces
            else {"Sequence": {"id": "A" if id_ == _FIRST else "B", "type_id": type_id}}
            for id_, type_id in zip(ids, type_ids, strict=True)
        ]

    named = {piece: {"id": piece, "ids": [id_], "tokens": [piece]} for id_, piece in pieces.items()}
    templates = template(single, [_FIRST]), template(pair, [_FIRST], [_SECOND])
    return (TemplateProcessing(*templates, named),)
