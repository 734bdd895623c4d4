"""Settings that a file stores under names of its own, from which its reader builds the stages.

A GGUF has no stages. It has keys such as `tokenizer.ggml.pre`, each of which may decide several
stages at once. Setting one builds the pipeline again, as a file with that value would give it.
"""

from __future__ import annotations

from dataclasses import Field
from typing import Any, NamedTuple

from toktrace.base.component import Component
from toktrace.pipeline.origin import Origin
from toktrace.pipeline.pipeline import Pipeline


class FileKey(NamedTuple):
    """A key's full name, and the option field of `holder` that has its value."""

    name: str
    holder: Component
    field: Field[Any]


class KeyedOrigin(Origin):
    """The origin of a pipeline that can be built again with another value for a key."""

    def keys(self) -> list[FileKey]:
        """The keys that are worth offering. `find_key` may know more."""
        raise NotImplementedError

    def find_key(self, name: str) -> FileKey | None:
        raise NotImplementedError

    def checked(self, key: FileKey, value: Any) -> Any:
        """The value as the key holds it. Raises if it cannot be the key's."""
        raise NotImplementedError

    def build(self, settings: dict[str, Any]) -> Pipeline:
        """A pipeline with these checked values, by full name. It records no changes."""
        raise NotImplementedError
