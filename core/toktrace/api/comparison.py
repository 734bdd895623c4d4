"""The public face of comparing."""

from __future__ import annotations

import json
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from toktrace.api.display import Displayed
from toktrace.api.engine_objects import EngineObject
from toktrace.api.tokenizer import Tokenizer, pipeline_of
from toktrace.base.errors import TokenizerWarning
from toktrace.comparison import comparison
from toktrace.comparison import new_tokens as core
from toktrace.comparison.black_box.result import BoxComparison
from toktrace.comparison.differences import Difference
from toktrace.comparison.new_token_uses import NewToken
from toktrace.engines.objects.live import NotFollowedError, class_names
from toktrace.pipeline.flags import EncodeFlags
from toktrace.pipeline.pipeline import Pipeline, check_text
from toktrace.services import diff
from toktrace.services.black_boxes import Side, compare_sides, is_black_box

if TYPE_CHECKING:
    from toktrace.report.blocks import Block
    from toktrace.report.limits import DisplayLimits

__all__ = ["Comparison", "Difference", "NewToken", "NewTokens", "compare"]


class NewTokens(Displayed, core.NewTokens):
    """What the tokens that B has and A lacks do to a text."""

    def _report(self, limits: DisplayLimits) -> Iterable[Block]:
        from toktrace.report.new_tokens import new_tokens_report

        return new_tokens_report(self)


class Comparison(Displayed, comparison.Comparison):
    """Where two tokenizers differ, and which setting is to blame."""

    new_tokens: NewTokens | None

    def _report(self, limits: DisplayLimits) -> Iterable[Block]:
        from toktrace.report.blocks import Section
        from toktrace.report.diff import comparison_report
        from toktrace.report.new_tokens import new_tokens_report

        # They come first, since a long list of differences is cut off.
        new = list(new_tokens_report(self.new_tokens)) if self.new_tokens else []
        rest = comparison_report(self)
        return [*new, Section("", rest)] if new else rest


class _BoxComparison(Comparison, BoxComparison):
    def _report(self, limits: DisplayLimits) -> Iterable[Block]:
        from toktrace.report.black_box import black_box_report

        return black_box_report(self)


def compare(
    a: Tokenizer | EngineObject | Callable[[str], Iterable[int]] | str,
    b: Tokenizer | EngineObject | Callable[[str], Iterable[int]] | str,
    text: str | None = None,
    *,
    messages: Sequence[Mapping[str, Any]] | Mapping[str, Any] | None = None,
    add_special: bool = True,
    parse_special: bool = True,
) -> Comparison:
    """Where two tokenizers differ on a text, and why.

    With `messages`, each renders its own chat template. With neither, this hunts for a minimal
    text that differs, and compares templates, special tokens, stop ids and configs.

    Either side may be a black box, of which only the ids are compared: `function(text)`,
    `"http://HOST:PORT"`, `"exec:COMMAND"` or `"ids:IDS"`.

    The result has `.same`, `.checked`, `.text`, `.differences` (each with `.byte_span`, `.phase`
    and `.cause`) and `.to_dict()`.
    """
    flags = EncodeFlags(add_special, parse_special)
    first, second = _side(a, flags), _side(b, flags)
    if text is not None:
        if messages is not None:
            raise TypeError("give compare a text or messages, not both")
        check_text(text)
    given, is_chat = text if messages is None else json.dumps(messages), messages is not None
    if isinstance(first, Pipeline) and isinstance(second, Pipeline):
        found = diff.compare(
            diff.ModelPair(first, second, lists_all=True), given, flags, is_chat=is_chat
        )
        if found.new_tokens:
            found = replace(found, new_tokens=NewTokens(**vars(found.new_tokens)))
        return Comparison(**vars(found))
    return _BoxComparison(**vars(compare_sides(first, second, given, flags, is_chat=is_chat)))


def _side(given: Any, flags: EncodeFlags) -> Side:
    """A transformers tokenizer can be called, but is no black box unless it cannot be followed."""
    is_model = isinstance(given, Tokenizer) or class_names(given)
    if not is_model and (is_black_box(given) if isinstance(given, str) else callable(given)):
        box: Side = given
        return box
    try:
        return pipeline_of(given, depth=1)
    except NotFollowedError as error:
        if (engine := error.engine) is None:
            raise
        warnings.warn(f"{error}; only its ids are compared", TokenizerWarning, stacklevel=3)

    def encode(text: str) -> list[int]:
        return engine.encode(text, flags)

    encode.__name__ = f"{type(given).__name__}.encode"
    return encode
