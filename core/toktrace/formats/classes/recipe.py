"""The terms in which table.py describes a class."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import field
from typing import Any, Literal, NamedTuple

from toktrace.base.component import Component, Frozen
from toktrace.formats.classes.settings import Entry, Settings

ScoredPieces = list[tuple[str, float]]
Quirk = Literal["adds_specials_again", "ends_replace_template", "infills"]
"""To add the special tokens once more without their flags; to drop the class's template once a
config has add_bos_token or add_eos_token; to rearrange a text that holds the fill token."""


class If(NamedTuple):
    """Stages that depend on a flag of the config, or on `charsmap`: whether the file has one."""

    flag: str
    then: Stages
    otherwise: Stages = ()


Stages = tuple[Component | If | Callable[[Settings], Component], ...]
"""A stage may be given as a function, so that only the class in use has its patterns parsed."""


class Recipe(Frozen):
    """What a class builds from its files."""

    file: str
    """The name under which the class looks for its vocabulary."""
    model: Literal["WordPiece", "BPE", "Unigram"] | None
    """None for the generic class, which takes the type that the .model file has."""
    normalizer: Stages = ()
    pre_tokenizer: Stages = ()
    decoder: Stages = ()
    single: str | None = None
    """The template around a text, by role: `cls $A sep`. None lets add_bos_token decide."""
    pair: str = ""
    roberta_flags: Callable[[Settings], tuple[bool, bool]] | None = None
    """Where a RobertaProcessing does the templates' work: trim_offsets and add_prefix_space."""
    legacy_template: tuple[str, str] | None = None
    """The two templates under `legacy_behaviour`."""
    defaults: Mapping[str, Any] = field(default_factory=dict)
    """For the settings that the configs leave out."""
    overrides: Mapping[str, Any] = field(default_factory=dict)
    """For the settings that the class takes from a config and then ignores."""
    null_is_default: tuple[str, ...] = ()
    model_options: Mapping[str, Any] = field(default_factory=dict)
    uses_unk_token: bool = False
    """Whether a Unigram looks its unknown id up by `unk_token`, or a BPE has one at all."""
    unk_id: int | None = None
    """A Unigram's unknown id otherwise. None takes the file's."""
    renumber: Callable[[ScoredPieces, Settings], ScoredPieces] | None = None
    """From the pieces of the .model file to the model's, in the order of their ids."""
    extra_tokens: Callable[[list[Entry], Settings], Sequence[Entry]] | None = None
    """From the file's control pieces to the special tokens without a role that the class adds."""
    mask_flags: Mapping[str, bool] = field(default_factory=dict)
    """For a mask token that the configs give as plain text."""
    quirks: tuple[Quirk, ...] = ()


def built_stages(stages: Stages, settings: Settings) -> Iterator[Any]:
    for each in stages:
        if isinstance(each, If):
            is_set = settings.charsmap if each.flag == "charsmap" else settings.flag(each.flag)
            yield from built_stages(each.then if is_set else each.otherwise, settings)
        else:
            yield each if isinstance(each, Component) else each(settings)
