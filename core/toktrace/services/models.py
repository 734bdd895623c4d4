"""Opening models, and changing their options as a user typed them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from toktrace.base.errors import TokenizerError
from toktrace.formats.file import opening_for_repair
from toktrace.pipeline.info import ModelInfo, model_info
from toktrace.pipeline.pipeline import Pipeline
from toktrace.services.basics import Setting
from toktrace.sources.resolve import Confinement, Progress, open_source

__all__ = [
    "Confinement",
    "ModelInfo",
    "Pipeline",
    "Progress",
    "apply_settings",
    "is_preset",
    "model_info",
    "new_warnings",
    "open_source",
    "opening_for_repair",
    "tokenizer_json",
]


def is_preset(name: str | None) -> bool:
    from toktrace.formats.presets import PRESETS

    return name in PRESETS


def apply_settings(
    pipelines: Sequence[Pipeline], settings: Iterable[Setting]
) -> tuple[list[Pipeline], list[str]]:
    """The changed models, and warnings. A setting that fits none of its models is an error."""
    from toktrace.pipeline import options

    changed = list(pipelines)
    for target, name, typed in settings:
        indexes = range(len(changed)) if target is None else [target]
        misfits = []
        for index in indexes:
            try:
                value = options.parse_setting(changed[index], name, typed)
                changed[index] = options.with_options(changed[index], {name: value})
            except options.UnknownOptionError as error:
                misfits.append(str(error))
        if misfits and len(misfits) == len(indexes):
            raise TokenizerError("; ".join(dict.fromkeys(misfits)))
    pairs = zip(pipelines, changed, strict=True)
    warnings = [text for before, after in pairs for text in new_warnings(before, after)]
    return changed, warnings


def new_warnings(before: Pipeline, after: Pipeline) -> list[str]:
    """What a change of options has brought about that the user should hear of."""
    from toktrace.pipeline.options import uncarried_markers

    known = {*before.origin.warnings, *uncarried_markers(before).values()}
    markers = (text for text in uncarried_markers(after).values() if text not in known)
    others = (text for text in after.origin.warnings if text not in known)
    return [*(f"{after.origin.name}: {text}" for text in markers), *others]


def tokenizer_json(pipeline: Pipeline) -> str:
    """The model as a tokenizer.json. Raises TokenizerError if that format cannot express it."""
    from toktrace.formats.json_writer import tokenizer_text

    return tokenizer_text(pipeline)
