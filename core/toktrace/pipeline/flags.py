"""The two switches that every encode takes, as one value."""

from __future__ import annotations

from typing import NamedTuple


class EncodeFlags(NamedTuple):
    add_special: bool = True
    """Run the post-processor, which adds BOS, `[CLS]` and the like."""
    parse_special: bool = True
    """Match special tokens that are typed in the text."""

    def flipped(self, name: str) -> EncodeFlags:
        """With the flag of this name the other way."""
        return self._replace(**{name: not getattr(self, name)})

    def shared_with(self, other: EncodeFlags) -> EncodeFlags:
        """With each flag off that is off in either."""
        return EncodeFlags(*map(min, self, other))

    @property
    def text_only(self) -> EncodeFlags:
        """The same, without the tokens that the post-processor adds."""
        return EncodeFlags(False, self.parse_special)


DEFAULT_FLAGS = EncodeFlags()
TEXT_ONLY = EncodeFlags(add_special=False)
PLAIN_TEXT = EncodeFlags(add_special=False, parse_special=False)
