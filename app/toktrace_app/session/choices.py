"""What to offer while a user types a name, and in which order. A name typed in full comes first."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from toktrace_app.session.access import Access
from toktrace_app.session.state import State

MAX_LISTED = 200
_WELL_KNOWN = (
    "openai-community/gpt2",
    "google-bert/bert-base-uncased",
    "google-t5/t5-small",
    "FacebookAI/xlm-roberta-base",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
)


class Choice(NamedTuple):
    label: str
    note: str = ""
    is_final: bool = True
    """False for a folder that is only a step towards a file."""


def ranked(choices: Iterable[Choice], typed: str) -> list[Choice]:
    """The exact name, then one whose last part is exact, then those that start so, then the rest.

    Choices of one rank keep their order, and of two with one name only the first is kept.
    """
    folded = typed.casefold()

    def rank(choice: Choice) -> tuple[bool, ...]:
        label = choice.label.casefold()
        return (
            typed not in (choice.label, choice.label.rstrip("/")),
            label.rstrip("/") != folded,
            not label.rstrip("/").endswith((f"/{folded}", f":{folded}", f".{folded}")),
            not label.startswith(folded),
        )

    distinct: dict[str, Choice] = {}
    for choice in choices:
        distinct.setdefault(choice.label.rstrip("/") or choice.label, choice)
    found = list(distinct.values())
    return (sorted(found, key=rank) if typed else found)[:MAX_LISTED]


def matching(choices: Iterable[Choice], typed: str) -> list[Choice]:
    """The choices that hold every word typed, ranked."""
    return ranked(_holding(choices, typed), typed.strip())


def _holding(choices: Iterable[Choice], typed: str) -> list[Choice]:
    words = typed.casefold().split()
    return [c for c in choices if all(word in f"{c.label} {c.note}".casefold() for word in words)]


def file_choices(access: Access, typed: str) -> list[Choice]:
    """The files to read that `typed` may be completed to, or else `typed` itself."""
    entries = access.entries(typed)
    found = [Choice(name, "folder" if is_dir else "", not is_dir) for name, is_dir in entries]
    return ranked(found or ([Choice(typed)] if typed else []), typed)


def dataset_choices(access: Access, typed: str) -> list[Choice]:
    """A folder can itself be chosen, once it has been entered."""
    is_entered = typed.endswith("/") and access.is_folder(typed)
    folder = [Choice(typed, "this folder")] if is_entered else []
    return ranked([*folder, *file_choices(access, typed)], typed)


def model_choices(state: State, typed: str) -> list[Choice]:
    """Local paths, recent models, samples, Ollama's models and hub ids, in that order by rank."""
    from toktrace.services import names

    typed = typed.strip()
    samples, presets = names.samples(), names.presets()
    recent = (*state.recent_models, *state.access.named_at_start)
    stored = [] if state.access.browser else names.ollama_models()
    known = [
        *(Choice(source, "recent") for source in recent if source not in samples),
        *(Choice(source, f"toy: {about}") for source, about in samples.items()),
        *(Choice(source, "Ollama") for source in stored),
        *(Choice(source, "hub") for source in _WELL_KNOWN),
    ]
    if not typed:
        return ranked(known, typed)
    local = [
        Choice(name, "folder; Tab enters it" if is_folder else "file")
        for name, is_folder in state.access.entries(typed)
    ]
    known = _holding(known, typed)
    if typed.endswith("/") and state.access.is_folder(typed):
        return ranked([Choice(typed, "this folder"), *local], typed)
    if typed in presets:
        return ranked([*local, Choice(typed, "preset"), *known], typed)
    as_typed = Choice(typed, "Ollama" if typed.startswith("ollama:") else "hub id")
    owner, _, name = typed.partition("/")
    if owner and name and not local:  # It has a hub id's form, so it is taken as typed in full.
        return ranked([*known, as_typed], typed)
    # A bare word is more likely a search.
    found = ranked([*local, *known], typed)
    return found if found and found[0].label.rstrip("/") == typed else [*found, as_typed]
