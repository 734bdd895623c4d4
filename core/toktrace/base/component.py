"""What models and stages share: they are frozen, have a kind, and declare their options once."""

from __future__ import annotations

from dataclasses import MISSING, Field, FrozenInstanceError, dataclass, field, fields
from typing import Any, ClassVar, dataclass_transform


def option(
    about: str, default: Any = MISSING, *, choices: tuple[str, ...] = (), marker: bool = False
) -> Any:
    """A field that users may change. Its annotation says which values it takes.

    A `marker` option decides how the edges of words or special tokens are marked. Those are the
    ones that get flipped to show which tokens depend on them.
    """
    return field(default=default, metadata={"about": about, "choices": choices, "marker": marker})


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
class Frozen:
    """Makes each subclass a frozen dataclass that equals only itself.

    The decorator would compile six methods for each of some fifty classes at every start, which
    takes longer than reading GPT-2. Here they are written once.
    """

    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]
    _fields: ClassVar[dict[str, Field[Any]]]

    def __init_subclass__(cls) -> None:
        cls.__doc__ = cls.__doc__ or cls.__name__  # Or `dataclass` would work out a signature.
        dataclass(cls, init=False, repr=False, eq=False)
        cls._fields = {each.name: each for each in fields(cls)}

    def __init__(self, *values: Any, **named: Any) -> None:
        given = dict(zip(self._fields, values, strict=False), **named)
        if len(given) != len(values) + len(named) or not given.keys() <= self._fields.keys():
            raise TypeError(f"{type(self).__name__} takes {', '.join(self._fields) or 'nothing'}")
        for name in self._fields.keys() - given.keys():
            each = self._fields[name]
            if each.default_factory is not MISSING:
                given[name] = each.default_factory()
            elif each.default is not MISSING:
                given[name] = each.default
            else:
                raise TypeError(f"{type(self).__name__} needs {name}")
        vars(self).update(given)
        self.__post_init__()

    def __post_init__(self) -> None:
        """Where a subclass checks its values."""

    def __setattr__(self, name: str, value: object) -> None:
        raise FrozenInstanceError(f"cannot assign to {type(self).__name__}.{name}")

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the fields alone: whatever else is stored here was derived from them."""
        return {name: getattr(self, name) for name in self._fields}


class Component(Frozen):
    """The base of every model and stage. Two of one class are equal if their fields are."""

    kind: ClassVar[str]
    """The `type` in tokenizer.json, or a name in that style where the format has none."""

    @classmethod
    def option_fields(cls) -> list[Field[Any]]:
        return [each for each in cls._fields.values() if "about" in each.metadata]

    def settings(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in self.option_fields()}

    def _compared(self) -> tuple[Any, ...]:
        return tuple(getattr(self, name) for name, each in self._fields.items() if each.compare)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._compared() == other._compared()

    def __hash__(self) -> int:
        return hash((type(self), self._compared()))

    def __repr__(self) -> str:
        values = (f"{name}={getattr(self, name)!r:.200}" for name in self._fields)
        return f"{type(self).__name__}({', '.join(values)})"
