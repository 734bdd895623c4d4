"""Choosing the reader for an object, and checking what it reads against the object itself."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from toktrace.base.errors import TokenizerError, bounded
from toktrace.base.gc_control import gc_paused
from toktrace.base.wording import clipped, counted, listed, quoted
from toktrace.engines.base import Engine, engine_errors
from toktrace.engines.objects import mistral, sentencepiece, tiktoken, tokenizers, transformers
from toktrace.engines.objects.live import NotFollowedError, Reading, class_names, own_methods
from toktrace.engines.probes import probe_texts
from toktrace.engines.quiet import quietly
from toktrace.engines.verify import Check, run_checks
from toktrace.pipeline.flags import DEFAULT_FLAGS, TEXT_ONLY
from toktrace.pipeline.pipeline import Pipeline

_READERS: dict[str, Callable[[Any], Reading]] = {
    "transformers.PreTrainedTokenizerBase": transformers.read,
    "transformers.ProcessorMixin": transformers.read_processor,
    "tokenizers.Tokenizer": tokenizers.read,
    "tokenizers.BaseTokenizer": tokenizers.read,
    "tokenizers.CompiledTokenizer": tokenizers.read,
    "tiktoken.Encoding": tiktoken.read,
    "sentencepiece.SentencePieceProcessor": sentencepiece.read,
    "mistral_common.MistralTokenizer": mistral.read,
    "mistral_common.InstructTokenizer": mistral.read,
    "mistral_common.Tekkenizer": mistral.read,
    "mistral_common.SentencePieceTokenizer": mistral.read,
}
_MAKES_IDS_OR_TEXT = re.compile("(?i)encode|decode|tokenize|__call__|convert_|build_inputs|chat_t")
_MAX_DIFFERING_SHARE = 0.05
"""Of the probe texts. Up to this the difference is taken for a quirk, and is only warned of."""


def is_engine_object(value: object) -> bool:
    return not _READERS.keys().isdisjoint(class_names(value))


def read_object(tokenizer: object) -> Pipeline:
    """Warnings are kept in the origin. Raises NotFollowedError if the ids would not be its own."""
    class_name = type(tokenizer).__name__
    read = next(_READERS[name] for name in class_names(tokenizer) if name in _READERS)
    reading = None
    try:
        with quietly(), gc_paused(), engine_errors("it cannot be read: "):
            reading = read(tokenizer)
            methods = [name for it in (tokenizer, *reading.parts) for name in own_methods(it)]
            methods = [*filter(_MAKES_IDS_OR_TEXT.search, methods), *reading.guessed]
            pipeline, doubts = _checked(reading, methods)
    except TokenizerError as error:
        refusal = NotFollowedError(f"{class_name}: {error}")
        refusal.engine = reading and reading.engine
        raise refusal from None
    origin = pipeline.origin
    name = f"{class_name}({clipped(origin.name, 60)})" if origin.name else class_name
    warnings = tuple(bounded(f"{name}: {each}") for each in (*origin.warnings, *doubts))
    return replace(pipeline, origin=replace(origin, name=name, warnings=warnings))


def _checked(reading: Reading, methods: list[str]) -> tuple[Pipeline, list[str]]:
    """The pipeline that agrees best with the object, and whatever leaves that in doubt."""
    if reading.random_setting:
        doubt = f"its {reading.random_setting} makes its ids random; these are the ids without it"
        is_told = reading.random_setting == "dropout"  # As it is of a file.
        return next(iter(reading.pipelines())), [] if is_told else [doubt]
    tried = []
    for pipeline in reading.pipelines():
        texts = list(probe_texts(pipeline))
        differing = list(_differing(pipeline, reading.engine, texts))
        ids = [check for check in differing if check.action == "encode"]
        tried.append((ids, differing, texts, pipeline))
        if not differing:
            break
    ids, differing, texts, pipeline = min(tried, key=lambda each: (len(each[0]), len(each[1])))
    own = f"its own {listed(methods)}" if methods else "its class"
    if ids:
        count = len({check.text for check in ids})
        fault = (
            f"{own} gives other ids than toktrace on {count} of "
            f"{counted(len(texts), 'probe text')}: {_example(ids)}"
        )
        if count > _MAX_DIFFERING_SHARE * len(texts):
            raise TokenizerError(f"cannot be followed, since {fault}")
        return pipeline, [fault]
    if differing:
        return pipeline, [f"the ids agree, but {own} decodes otherwise: {_example(differing)}"]
    unseen = f"toktrace does not run {own}; the two agree on {len(texts)} probe texts"
    return pipeline, [f"{unseen}, and may differ on others"] if methods else []


def _differing(pipeline: Pipeline, engine: Engine, texts: list[str]) -> Iterator[Check]:
    for index, text in enumerate(texts):
        for flags in (DEFAULT_FLAGS, TEXT_ONLY) if index % 8 == 0 else (DEFAULT_FLAGS,):
            yield from (it for it in run_checks(pipeline, engine, text, flags) if not it.agrees)


def _example(checks: list[Check]) -> str:
    """The simplest, as `for 'a' it gives [1], and toktrace [2]`."""

    def complexity(check: Check) -> tuple[bool, bool, int]:
        text = check.text or ""
        return isinstance(check.theirs, TokenizerError), not text.strip(), len(text)

    check = min(checks, key=complexity)
    theirs, ours = (
        f"an error ({it})" if isinstance(it, TokenizerError) else clipped(repr(it), 80)
        for it in (check.theirs, check.ours)
    )
    return f"for {quoted(check.text or '')} it gives {theirs}, and toktrace {ours}"
