"""What models and stages share: they are frozen, have a kind, and declare their options once."""

from __future__ import annotations

from dataclasses import MISSING, Field, dataclass, field, fields
from typing import Any, ClassVar


def option(
    about: str, default: Any = MISSING, *, choices: tuple[str, ...] = (), marker: bool = False
) -> Any:
    """A field that users may change. Its annotation says which values it takes.

    A `marker` option decides how the edges of words or special tokens are marked. Those are the
    ones that get flipped to show which tokens depend on them.
    """
    return field(default=default, metadata={"about": about, "choices": choices, "marker": marker})


@dataclass(frozen=True, eq=False)
class Component:
    """The base of every model and stage. A subclass with fields is a frozen dataclass too."""

    kind: ClassVar[str]
    """The `type` in tokenizer.json, or a name in that style where the format has none."""

    @classmethod
    def option_fields(cls) -> list[Field[Any]]:
        return [each for each in fields(cls) if "about" in each.metadata]

    def settings(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in self.option_fields()}

    def __eq__(self, other: object) -> bool:
        """For stages without fields; a dataclass brings its own."""
        return self is other or (type(self) is type(other) and not fields(self))

    def __hash__(self) -> int:
        return hash(type(self))

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the fields alone: whatever else is stored here was derived from them."""
        return {each.name: getattr(self, each.name) for each in fields(self)}
