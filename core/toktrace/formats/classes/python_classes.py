"""The classes that transformers runs in Python, not on `tokenizers`.

Unlike the others, they keep the ids that a config declares for its added tokens.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from itertools import count
from typing import Any, NamedTuple

from toktrace.base.errors import TokenizerError
from toktrace.base.wording import listed, quoted
from toktrace.formats import sentencepiece
from toktrace.formats.classes.assembly import warn_of_splitting
from toktrace.formats.classes.choice import default_tokens
from toktrace.formats.classes.numbering import language_codes, sentinels
from toktrace.formats.classes.settings import Entry, Settings, added_token, text_of, wrong_value
from toktrace.formats.file import ModelFile, named_errors
from toktrace.formats.folder import Folder
from toktrace.formats.json_models import read_vocabulary
from toktrace.models.bpe import Bpe
from toktrace.models.merging import NO_MERGES
from toktrace.models.renumbered import renumbered
from toktrace.models.scored_bpe import ScoredBpe
from toktrace.models.unigram import Unigram
from toktrace.models.vocabulary import PieceKind, Vocabulary
from toktrace.models.wordlevel import WordLevel
from toktrace.pipeline.config_keys import Configs
from toktrace.pipeline.origin import Origin
from toktrace.pipeline.pipeline import Pipeline
from toktrace.stages import python_backend as stages
from toktrace.stages.added_tokens import AddedToken
from toktrace.stages.clean_up import CleanUpSpaces
from toktrace.stages.normalizers import Replace
from toktrace.stages.post_processors import AddSpecial
from toktrace.stages.pre_tokenizers import ByteLevel, FixedLength
from toktrace.stages.values import NamedId
from toktrace.text.byte_alphabet import ALPHABET
from toktrace.text.patterns import Pattern

_BYT5_ROLES = ("pad_token", "eos_token", "unk_token")
_STRIPS = {"lstrip": True, "rstrip": True}


class PythonClass(NamedTuple):
    file: str | None
    """The name under which the class looks for its vocabulary, if it has one."""
    build: Callable[[ModelFile, Folder, Settings], Pipeline]
    defaults: Mapping[str, Any] = {}


def build(class_name: str, file: ModelFile, folder: Folder, configs: Configs) -> Pipeline:
    python_class = PYTHON_CLASSES[class_name]
    settings = Settings(configs, {**default_tokens(class_name), **python_class.defaults})
    pipeline = python_class.build(file, folder, settings)
    warn_of_splitting(settings, file.warn)
    clean_up = (CleanUpSpaces(),) if settings.flag("clean_up_tokenization_spaces") else ()
    return replace(
        pipeline,
        decoder=(*pipeline.decoder, *clean_up),
        origin=replace(pipeline.origin, engine="transformers", named_tokens=settings.named),
    )


def _marian(file: ModelFile, folder: Folder, settings: Settings) -> Pipeline:
    ids = _ids_beside(folder, file)
    if settings.flag("separate_vocabs"):
        file.warn("has separate vocabularies; ids decode as source text here, not as a translation")
    tokens = _added_tokens(ids, settings, settings.fallback_extras)
    pipeline = _on_sentencepiece(file, ids, tokens, settings, after_special=" ", foreign_mark=" ")
    codes = {
        piece: id_ for piece, id_ in pipeline.model.vocabulary.ids.items() if piece[:2] == ">>"
    }
    added = stages.PythonAddedTokens(tokens, codes, pipeline.model.unknown_id)
    eos = _named_id(tokens, settings, "eos_token")
    ends = AddSpecial(None, eos, add_eos_token=True, pair="A B eos")
    return replace(pipeline, added_tokens=added, post_processor=(ends,))


def _m2m100(file: ModelFile, folder: Folder, settings: Settings) -> Pipeline:
    ids = _ids_beside(folder, file)
    family = settings.text("language_codes", "m2m100")
    if family not in ("m2m100", "wmt21"):
        raise wrong_value("language_codes", "'m2m100' or 'wmt21'", family)
    languages = dict(zip((f"__{code}__" for code in language_codes(family)), count(len(ids))))
    language = f"__{settings.text('src_lang', 'en')}__"
    if language not in languages:
        raise wrong_value("src_lang", "a language code such as 'en'", language.strip("_"))
    tokens = _added_tokens(ids, settings, settings.fallback_extras)
    pipeline = _on_sentencepiece(file, ids | languages, tokens, settings, languages)
    eos = _named_id(tokens, settings, "eos_token")
    ends = AddSpecial((language, languages[language]), eos, True, True, "bos A B eos")
    return replace(pipeline, post_processor=(ends,))


def _on_sentencepiece(
    file: ModelFile,
    ids: dict[str, int],
    tokens: tuple[AddedToken, ...],
    settings: Settings,
    controls: Collection[str] = (),
    **decoding: Any,
) -> Pipeline:
    """The .model file cuts the text, and `ids` numbers the pieces.

    A piece that only `ids` has, as one of the target language, is unused, or one of the `controls`.
    """
    bare = sentencepiece.read(file.data)
    if not isinstance(bare.model, Unigram | ScoredBpe) or len(bare.decoder) > 1:
        raise TokenizerError(
            "is a word or character model, or has a denormalizer, with which toktrace cannot "
            "follow its class; name this file for SentencePiece's own ids"
        )
    own, ids = bare.model.vocabulary, _with_added(ids, tokens).ids
    foreign = frozenset(ids.keys() - own.ids.keys())
    matched = {token.id for token in tokens}
    kinds: dict[int, PieceKind] = {
        ids[piece]: "control" if piece in controls else "unused"
        for piece in foreign
        if len(piece) > 1 and ids[piece] not in matched and not piece.startswith(">>")
    }
    kinds |= {ids[own.pieces[i]]: kind for i, kind in own.kinds.items() if own.pieces[i] in ids}
    vocabulary = Vocabulary(ids, kinds=kinds)
    decoder = stages.PiecesDecoder(
        **bare.decoder[0].__getstate__(),
        specials=frozenset(token.content for token in tokens if token.special),
        foreign=foreign,
        **decoding,
    )
    return replace(
        bare,
        model=renumbered(bare.model, vocabulary, _named_id(tokens, settings, "unk_token")[1]),
        added_tokens=stages.PythonAddedTokens(tokens),
        decoder=(decoder,),
    )


def _byt5(file: ModelFile, folder: Folder, settings: Settings) -> Pipeline:
    """Ids 0 to 2 are special, and each byte follows at its value plus 3."""
    first = {}
    for id_, role in enumerate(_BYT5_ROLES):
        text, entry = settings.token(role), settings.roles[role]
        first[id_] = {"content": text, **_STRIPS} if isinstance(entry, str) else entry
    settings.listed = first | settings.listed
    pieces = [*(text_of(settings.listed[id_]) for id_ in first), *ALPHABET]
    ids = dict(zip(pieces, count()))
    tokens = _added_tokens(ids, settings, settings.fallback_extras or sentinels(settings))
    eos = _named_id(tokens, settings, "eos_token")
    return Pipeline(
        Bpe(Vocabulary(ids), NO_MERGES),
        stages.PythonAddedTokens(tokens),
        pre_tokenizer=(ByteLevel(False, False, False),),
        post_processor=(stages.AddMissingEos(None, eos, add_eos_token=True, pair="A eos B eos"),),
        decoder=(stages.ValidBytesDecoder(verbatim=frozenset(it.content for it in tokens)),),
        origin=Origin(format="bytes"),
    )


def _wav2vec2(file: ModelFile, folder: Folder, settings: Settings) -> Pipeline:
    """One token for each character. An entry longer than that is matched as an added token."""
    ids = read_vocabulary(_of_language(file.json, settings), "the vocabulary", file.warn).ids
    delimiter = _word_delimiter(settings, file)
    tokens = {it.content: it for it in _added_tokens(ids, settings, settings.fallback_extras)}
    for piece, id_ in ids.items():
        if len(piece) > 1:
            is_special = piece in tokens and tokens[piece].special
            tokens[piece] = AddedToken(id_, piece, **_STRIPS, special=is_special)
    if delimiter in tokens:  # Skipping special tokens spares it.
        tokens[delimiter] = replace(tokens[delimiter], special=False)
    is_cased = settings.flag("do_lower_case")
    decoder = stages.CtcText(
        settings.named.get("pad_token", ""),
        delimiter,
        space=settings.text("replace_word_delimiter_char", " "),
        lowercase=is_cased,
    )
    return Pipeline(
        WordLevel(_with_added(ids, tokens.values()), settings.named.get("unk_token", "")),
        stages.PythonAddedTokens(tuple(tokens.values())),
        (*([stages.Uppercase()] if is_cased else []), Replace(Pattern.literal(" "), delimiter)),
        (FixedLength(1),),
        decoder=(decoder,),
        origin=Origin(format="vocab.json"),
    )


def _word_delimiter(settings: Settings, file: ModelFile) -> str:
    """`_from_pretrained` does not hand the class a delimiter that the config gives as text."""
    role = "word_delimiter_token"
    delimiter = settings.token(role)
    if delimiter == "|" or not isinstance(settings.config.get(role), str):
        return delimiter
    file.warn(
        f"has the word delimiter {quoted(delimiter)} in its config, but transformers 5 ignores "
        "that and writes '|' for a space, as is done here"
    )
    return "|"


def _of_language(document: Any, settings: Settings) -> Any:
    """MMS keeps a vocabulary for each language in one file."""
    language = settings.text("target_lang")
    is_nested = isinstance(document, dict) and dict in map(type, document.values())
    if is_nested and language not in document:
        raise wrong_value("target_lang", f"one of {listed(document)}", language or None)
    return document[language] if is_nested else document


def _ids_beside(folder: Folder, model: ModelFile) -> dict[str, int]:
    if (path := folder.find("vocab.json")) is None:
        raise TokenizerError(
            "takes its ids from a vocab.json, and there is none beside it; put that file in the "
            "same folder, or name this file for SentencePiece's own ids"
        )
    with named_errors(path):
        file = folder.file(path)
        ids = read_vocabulary(file.json, "the vocabulary", file.warn).ids
    for message in file.warnings:
        model.warn(f"the {path.name} beside it {message}")
    return ids


def _added_tokens(
    ids: Mapping[str, int], settings: Settings, own_extras: Iterable[Entry]
) -> tuple[AddedToken, ...]:
    """`PythonBackend.__init__`. A token is special only if it has a role or is an extra one."""
    extras = own_extras if settings.extras is None else settings.extras
    special = dict.fromkeys([*settings.named.values(), *map(text_of, extras)])
    tokens = {
        text_of(entry): replace(
            added_token(entry, special=False, id_=id_),
            normalized=False,
            special=text_of(entry) in special,
        )
        for id_, entry in settings.listed.items()
    }
    new_ids = count(len(ids.keys() | tokens.keys()))
    for piece in special:
        if piece not in tokens:
            tokens[piece] = AddedToken(ids[piece] if piece in ids else next(new_ids), piece)
    return tuple(tokens.values())


def _with_added(ids: Mapping[str, int], tokens: Iterable[AddedToken]) -> Vocabulary:
    """What the model cuts out of a text is looked up among the added tokens too."""
    return Vocabulary({**ids, **{token.content: token.id for token in tokens}})


def _named_id(tokens: Iterable[AddedToken], settings: Settings, role: str) -> NamedId:
    piece = settings.token(role)
    return piece, next(token.id for token in tokens if token.content == piece)


PYTHON_CLASSES = {
    "MarianTokenizer": PythonClass("source.spm", _marian),
    "M2M100Tokenizer": PythonClass("sentencepiece.bpe.model", _m2m100),
    "ByT5Tokenizer": PythonClass(None, _byt5, {"extra_ids": 125}),
    "Wav2Vec2CTCTokenizer": PythonClass("vocab.json", _wav2vec2),
}
