"""What a key or a click means: a change to the state, a command's name, or an effect."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from toktrace_app.tui.state import Change

if TYPE_CHECKING:
    from toktrace_app.tui.screen import Inspector


@dataclass(frozen=True)
class Effect:
    """Something outside the state, such as a dialog or the clipboard."""

    run: Callable[[Inspector], object]


Intent = Change | Effect | str | tuple["Intent", ...]


def setting(**fields: Any) -> Change:
    return lambda state: replace(state, **fields)


def dialog(name: str, *arguments: object) -> Effect:
    """Call `module.function` of the dialogs, which are imported only when one is opened."""

    def run(screen: Inspector) -> object:
        from importlib import import_module

        module, function = name.split(".")
        return getattr(import_module(f"toktrace_app.tui.dialogs.{module}"), function)(
            screen, *arguments
        )

    return Effect(run)
