"""The base class of models and stages: frozen dataclasses whose options are declared fields."""

from __future__ import annotations

from dataclasses import MISSING, Field, FrozenInstanceError, dataclass, field, fields
from types import MappingProxyType
from typing import Any, ClassVar, Literal, dataclass_transform

Affix = Literal["prefix", "suffix"]


def option(
    about: str,
    default: Any = MISSING,
    *,
    choices: tuple[str, ...] = (),
    marker: bool = False,
    affix: Affix | None = None,
) -> Any:
    """Declare a field that users may change. Its annotation says which values it takes.

    A `marker` option decides how the edges of words or special tokens are marked, as
    `add_prefix_space` does. Marker options are flipped to show which tokens depend on them.
    An `affix` is a marker whose value is text that pieces start or end with: `##`, `</w>`.
    """
    metadata = {"about": about, "choices": choices, "marker": marker or bool(affix), "affix": affix}
    return field(default=default, metadata=metadata)


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
class Frozen:
    """Makes each subclass a frozen dataclass that equals only itself.

    `dataclass(frozen=True)` compiles several methods for each class on import. Over some sixty
    classes that adds about 10 ms to every start, so the methods are written once, here.
    """

    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]
    _fields: ClassVar[dict[str, Field[Any]]]

    def __init_subclass__(cls) -> None:
        cls.__doc__ = cls.__doc__ or cls.__name__  # Or `dataclass` would work out a signature.
        dataclass(cls, init=False, repr=False, eq=False)
        cls._fields = {each.name: each for each in fields(cls)}
        for each in cls._fields.values():  # A postponed annotation is resolved in its own module.
            each.metadata = MappingProxyType({"module": cls.__module__, **each.metadata})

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
        """Override to check the values of the fields."""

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
