"""Put a recipe's stages, added tokens and template around a model, as TokenizersBackend does."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from toktrace.base.errors import TokenizerError
from toktrace.base.wording import quoted
from toktrace.formats.classes.choice import default_tokens, table
from toktrace.formats.classes.recipe import Recipe, built_stages
from toktrace.formats.classes.settings import Entry, Settings, added_token, text_of, wrong_value
from toktrace.formats.tokenizer_json import numbered
from toktrace.models.base import Model
from toktrace.pipeline.config_keys import Configs
from toktrace.pipeline.declared import CLEANS_BPE_KEY
from toktrace.pipeline.origin import Origin
from toktrace.pipeline.pipeline import Pipeline
from toktrace.stages.added_tokens import AddedToken
from toktrace.stages.clean_up import CleanUpSpaces
from toktrace.stages.post_processors import RobertaProcessing, TemplateProcessing
from toktrace.stages.registry import Warn


def settings_for(name: str | None, recipe: Recipe, configs: Configs) -> Settings:
    settings = Settings(configs, {**default_tokens(name), **recipe.defaults})
    settings.values.update(recipe.overrides)
    for key in recipe.null_is_default:
        if settings.values[key] is None:
            settings.values[key] = recipe.defaults[key]
    return settings


def assemble(
    model: Model, recipe: Recipe, settings: Settings, own_extras: list[Entry], warn: Warn
) -> Pipeline:
    """`own_extras` are the special tokens without a role where the configs list none."""
    if recipe.extra_tokens:
        own_extras = list(recipe.extra_tokens(own_extras, settings))
    extras = own_extras if settings.extras is None else settings.extras
    decoder = recipe.decoder
    may_clean = model.kind == "Unigram" or (model.kind == "BPE" and settings.flag(CLEANS_BPE_KEY))
    if may_clean and settings.flag("clean_up_tokenization_spaces"):
        decoder += (CleanUpSpaces(),)
    pipeline = Pipeline(
        model,
        numbered(_added_tokens(recipe, settings, extras), model.vocabulary),
        tuple(built_stages(recipe.normalizer, settings)),
        tuple(built_stages(recipe.pre_tokenizer, settings)),
        decoder=tuple(built_stages(decoder, settings)),
        origin=Origin(named_tokens=settings.named),
    )
    warn_of_splitting(settings, warn)
    templates = _templates(recipe, settings)
    if templates is None:
        return pipeline
    pipeline = replace(pipeline, post_processor=(_processor(templates, pipeline, settings, warn),))
    if recipe.roberta_flags is None or templates != (recipe.single, recipe.pair):
        return pipeline
    cls, sep = (
        (pipeline.piece(id_) or "", id_) for id_ in pipeline.layout(True) if id_ is not None
    )
    stage = RobertaProcessing(sep, cls, *recipe.roberta_flags(settings))
    return replace(pipeline, post_processor=(stage,))


def warn_of_splitting(settings: Settings, warn: Warn) -> None:
    if settings.flag("split_special_tokens"):
        warn("its config sets split_special_tokens; turn parse_special off for transformers' ids")


def _added_tokens(
    recipe: Recipe, settings: Settings, extras: Sequence[Entry]
) -> Iterator[AddedToken]:
    """In the order of `TokenizersBackend.__init__`, where the last word on a token counts."""
    named = set(settings.named.values())
    for id_, declared in settings.listed.items():
        yield added_token(declared, special=text_of(declared) in named, id_=id_)
    listed = set(map(text_of, settings.listed.values()))
    roles = dict(settings.roles)
    if recipe.mask_flags and isinstance(mask := roles.get("mask_token"), str):
        roles["mask_token"] = {"content": mask, **recipe.mask_flags}
    seen = set()
    for entry in (*roles.values(), *extras):
        is_text = isinstance(entry, str)
        token = added_token(entry, special=is_text or text_of(entry) in named)
        key = entry if isinstance(entry, str) else token
        if token.content not in listed and key not in seen:
            seen.add(key)
            yield token
    if "adds_specials_again" in recipe.quirks:
        yield from (added_token(text_of(it), special=True) for it in (*roles.values(), *extras))


def _templates(recipe: Recipe, settings: Settings) -> tuple[str, str] | None:
    """For one text and for two, or None if nothing is put around a text."""
    if recipe.legacy_template and settings.flag("legacy_behaviour"):
        return recipe.legacy_template
    has_ends = not settings.given.keys().isdisjoint(("add_bos_token", "add_eos_token"))
    if recipe.single and not (has_ends and "ends_replace_template" in recipe.quirks):
        return recipe.single, recipe.pair
    first, last = (
        [end] if settings.flag(f"add_{end}_token") and f"{end}_token" in settings.roles else []
        for end in ("bos", "eos")
    )
    single = " ".join([*first, "$A", *last])
    second = " ".join(f"{part}:1" for part in (*first, "$B", *last))
    return (single, f"{single} {second}") if first or last else None


def _processor(
    templates: tuple[str, str], pipeline: Pipeline, settings: Settings, warn: Warn
) -> TemplateProcessing:
    def id_of(piece: str) -> int:
        if (id_ := pipeline.id_of(piece)) is not None:
            return id_
        warn(f"has no token {quoted(piece)}, so its class puts the unknown token in its place")
        return pipeline.id_of(settings.token("unk_token")) or 0

    def ids_of(name: str) -> list[int]:
        if name == "task":
            start = id_of("<|startoftranscript|>")
            return [
                start,
                *_whisper_language(start, settings),
                *map(id_of, _whisper_task(settings)),
            ]
        piece = settings.text("src_lang") if name == "language" else settings.token(f"{name}_token")
        return [id_of(piece)]

    special_tokens: dict[str, Any] = {}

    def parts(template: str) -> Iterator[dict[str, Any]]:
        for part in template.split():
            name, _, number = part.partition(":")
            type_id = int(number or 0)
            if name.startswith("$"):
                yield {"Sequence": {"id": name[1:], "type_id": type_id}}
                continue
            for id_ in ids_of(name):
                if (piece := pipeline.piece(id_)) is None:
                    raise TokenizerError(f"its class starts a text with id {id_}, which it lacks")
                special_tokens[piece] = {"id": piece, "ids": [id_], "tokens": [piece]}
                yield {"SpecialToken": {"id": piece, "type_id": type_id}}

    single, pair = (list(parts(template)) for template in templates)
    return TemplateProcessing(single, pair, special_tokens)


def _whisper_language(start_id: int, settings: Settings) -> list[int]:
    """The language tokens follow <|startoftranscript|> in a fixed order."""
    language, places = settings.text("language").lower(), table()["whisper_languages"]
    if language and language not in places:
        raise wrong_value("language", "one that Whisper knows, such as 'en'", language)
    return [start_id + 1 + places[language]] if language else []


def _whisper_task(settings: Settings) -> Iterator[str]:
    task = settings.text("task")
    if task not in ("", "transcribe", "translate"):
        raise wrong_value("task", "'transcribe' or 'translate'", task)
    if task:
        yield f"<|{task}|>"
    if not settings.flag("predict_timestamps"):
        yield "<|notimestamps|>"
