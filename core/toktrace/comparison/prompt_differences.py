"""The template or the named token behind each place where two prompts differ.

B's prompt is rendered again with A's `eos_token`, then with A's template, and so on, from the
fewest swaps to the most. The first swap after which a place no longer differs is its cause.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import combinations
from operator import itemgetter

from toktrace.base.errors import TokenizerError
from toktrace.base.wording import quoted
from toktrace.chat import Chat, Prompt, render_chat
from toktrace.chat.editing import with_variables
from toktrace.comparison.candidates import ABSENT, SIDES
from toktrace.comparison.declared.declarations import Status
from toktrace.comparison.declared.templates import compare_sources
from toktrace.comparison.differences import DeclaredPhase, Difference
from toktrace.comparison.prompt_places import PromptPlace, differing_places
from toktrace.pipeline.pipeline import Pipeline
from toktrace.text.alignment import Span

_TEMPLATE = "chat_template"
_MAX_COMBINED = 6
_Swap = tuple[str, ...]
"""Roles such as `eos_token`, and `_TEMPLATE`."""


def prompt_differences(
    a: Pipeline, b: Pipeline, chat: Chat, mine: Prompt, theirs: Prompt
) -> Iterator[Difference]:
    """Yield each place where the prompts differ, with its cause. Spans are in A's prompt."""

    @cache
    def places_after(swap: _Swap) -> list[Span] | None:
        """None if B cannot render with this swap."""
        tokens = {role: piece for role, piece in b.origin.named_tokens.items() if role not in swap}
        tokens |= {role: piece for role, piece in a.origin.named_tokens.items() if role in swap}
        template = mine.template if _TEMPLATE in swap else theirs.template
        try:
            swapped = render_chat(
                replace(b, origin=replace(b.origin, named_tokens=tokens)),
                with_variables(chat, chat_template=template),
            )
        except TokenizerError:
            return None
        return [place.a for place in differing_places(mine, swapped)]

    def is_cured(place: PromptPlace, swap: _Swap) -> bool:
        if (left := places_after(swap)) is None:
            return False
        at = bisect_left(left, place.a[0], key=itemgetter(1))
        return at == len(left) or left[at][0] > place.a[1]

    values = _differing_values(a, b, mine, theirs)
    swaps = _swaps(list(values))
    for place in differing_places(mine, theirs):
        swap = next((swap for swap in swaps if is_cured(place, swap)), None)
        blamed = {name: values[name] for name in swap or values}
        yield _difference(blamed, swap is not None, place, place.described(mine, theirs))


def chat_refusal(
    refusing: Pipeline, side: int, chat: Chat, prompt: Prompt, error: str
) -> Difference:
    """Describe a chat that one side refuses, while the other renders it as `prompt`."""
    try:
        render_chat(refusing, with_variables(chat, chat_template=prompt.template))
        confirmed = True
    except TokenizerError:  # Then the template is at fault only with this side's named tokens.
        confirmed = False
    values = ("renders it", "refuses it") if side else ("refuses it", "renders it")
    cause = f"only {SIDES[1 - side]} renders this chat ({error})"
    return Difference("refused", (0, 0), "chat_template", cause, _TEMPLATE, *values, confirmed)


def _differing_values(
    a: Pipeline, b: Pipeline, mine: Prompt, theirs: Prompt
) -> dict[str, tuple[str, str]]:
    """A's and B's value of each named token that differs, and last of the template if it does."""
    values = {}
    for role in {**a.origin.named_tokens, **b.origin.named_tokens}:
        first, second = (side.origin.named_tokens.get(role) for side in (a, b))
        if first != second and (role in mine.template or role in theirs.template):
            values[role] = _shown(first), _shown(second)
    compared = compare_sources(_TEMPLATE, mine.template, theirs.template)
    if compared.status is Status.DIFFERENT:
        values[_TEMPLATE] = compared.a, compared.b
    return values


def _shown(piece: str | None) -> str:
    return ABSENT if piece is None else quoted(piece)


def _swaps(names: list[str]) -> list[_Swap]:
    """The sets of names to swap: each alone, then each two, then all."""
    few = (swap for size in (1, 2) for swap in combinations(names[-_MAX_COMBINED:], size))
    return list(filter(None, dict.fromkeys([*few, tuple(names)])))


def _difference(
    blamed: dict[str, tuple[str, str]], confirmed: bool, place: PromptPlace, seen: str
) -> Difference:
    clauses = [
        f"{name} differs" if name == _TEMPLATE else f"{name} is {a} in A and {b} in B"
        for name, (a, b) in blamed.items()
    ]
    cause = ", and ".join(clauses) or "the template reads the clock or draws at random"
    # Of several, the last is named: the template, if it is among them.
    setting, (a, b) = [(_TEMPLATE, ("present", "present")), *blamed.items()][-1]
    phase: DeclaredPhase = "chat_template" if setting == _TEMPLATE else "special_tokens"
    return Difference("prompt", place.a, phase, f"{cause}: {seen}", setting, a, b, confirmed)
