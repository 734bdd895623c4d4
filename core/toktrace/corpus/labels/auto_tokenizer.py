"""The tokenizer that a trainer gets from `AutoTokenizer`, which is not always the folder's file.

SmolLM2's tokenizer.json splits off digits, but its config names GPT2Tokenizer, and in transformers
5 that class builds its own pre-tokenizer. So `a  42` has other ids in training than by the file.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from toktrace.base.errors import TokenizerError
from toktrace.base.wording import quoted
from toktrace.corpus.labels.labelled import Note
from toktrace.doctor.file_checks.tokenizer_class import rebuilt_as
from toktrace.doctor.subject import Subject
from toktrace.doctor.transformers_classes import built_by
from toktrace.formats.classes.choice import chosen_class, default_tokens, has_own_code
from toktrace.formats.classes.settings import Settings, added_token, text_of
from toktrace.formats.tokenizer_json import numbered
from toktrace.pipeline.options import with_options
from toktrace.pipeline.pipeline import Pipeline
from toktrace.stages.added_tokens import AddedTokens

_BLIND_TO_CONTROLS = ("sentencepiece", "mistral-common")
_PROBES = "a  42", " It's 1234567 o'clock.\n\n3 cafe\u0301s"


def as_auto_tokenizer(pipeline: Pipeline) -> Pipeline:
    """The pipeline that AutoTokenizer builds. A tokenizer.json named as a file is left alone."""
    origin = pipeline.origin
    if origin.engine in _BLIND_TO_CONTROLS:
        return _with_controls_matched(pipeline)
    if origin.format != "tokenizer.json" or pipeline.json_version != "1.0":
        return pipeline
    subject, name = Subject(pipeline), chosen_class(origin.configs)
    if not origin.is_folder or has_own_code(origin.configs):
        return pipeline
    loaded = _with_listed_tokens(pipeline, Settings(origin.configs, default_tokens(name)))
    built = built_by(name, subject) if name else None
    is_excepted = name == "LlamaTokenizer" and subject.spelling.is_byte_level
    if built and built["model"]["type"] == pipeline.model.kind and not is_excepted:
        loaded = rebuilt_as(Subject(loaded), built).stored
    if loaded is pipeline:
        return pipeline
    # What the user has set stands above what the class builds.
    loaded = with_options(loaded, dict(pipeline.changes)) if pipeline.changes else loaded
    return replace(loaded, changes=pipeline.changes)


def loading_notes(pipeline: Pipeline, loaded: Pipeline) -> Iterator[Note]:
    """One note if a few short texts show that the ids are not those that other commands give."""
    if loaded is pipeline:
        return
    if pipeline.origin.engine in _BLIND_TO_CONTROLS:
        message = (
            "Control tokens in a text are matched, which trainers rely on but "
            f"{pipeline.origin.engine} never does. The ids beside them may differ in training."
        )
        yield Note("rule", message, "Name the folder that the trainer loads, with its configs.")
        return
    known = {token.content for token in pipeline.added_tokens.tokens}
    pieces = [token.content for token in loaded.added_tokens.tokens]
    pieces = [*(piece for piece in pieces if piece not in known), *pieces][:3]
    for text in (*_PROBES, *(f"a {piece} a{piece}a" for piece in pieces)):
        with suppress(TokenizerError):  # A model that cannot encode a probe shows nothing by it.
            if pipeline.encode(text) != loaded.encode(text):
                message = (
                    "The ids are those of AutoTokenizer in transformers 5, which builds the "
                    f"tokenizer as the configs say. For {quoted(text)}, tokenizer.json alone gives "
                    "others."
                )
                yield Note("rule", message, "For the file's own ids, name tokenizer.json itself.")
                return


def _with_controls_matched(pipeline: Pipeline) -> Pipeline:
    """Make control pieces match in text, as transformers does and every trainer relies on."""
    own = pipeline.added_tokens.tokens
    ids = sorted(pipeline.special_ids - {token.id for token in own})
    controls = [added_token(pipeline.piece(id_) or "", special=True, id_=id_) for id_ in ids]
    return replace(pipeline, added_tokens=AddedTokens((*own, *controls)))


def _with_listed_tokens(pipeline: Pipeline, settings: Settings) -> Pipeline:
    """With the added tokens and flags of the configs, as `TokenizersBackend.__init__` adds them."""
    tokens = {token.content: token for token in pipeline.added_tokens.tokens}
    own = dict(tokens)
    named = set(settings.named.values())
    for id_, entry in settings.listed.items():
        token = added_token(entry, special=text_of(entry) in named, id_=id_)
        if token.content not in own or "added_tokens_decoder" in settings.config:
            tokens[token.content] = token
    for special in (*settings.roles.values(), *(settings.extras or ())):
        tokens.setdefault(text_of(special), added_token(special, special=True))
    if tokens == own:
        return pipeline
    return replace(pipeline, added_tokens=numbered(tokens.values(), pipeline.model.vocabulary))
