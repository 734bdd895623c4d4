"""The normalizers of tokenizer.json."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, ClassVar

from toktrace.base.component import option
from toktrace.stages.base import Boundary, Rewriter, Sides, SplitVerdict, Step, TextStage
from toktrace.stages.steps import EachCharacter, Prefix, SpellBytes, Substitute, rewritten_sides
from toktrace.text import characters
from toktrace.text.alignment import NO_EDITS, Edits, Rewritten, splice, utf8_len
from toktrace.text.charsmap import Charsmap
from toktrace.text.patterns import Pattern
from toktrace.text.unicode import WHITESPACE, Tables

if TYPE_CHECKING:
    from toktrace.text.normal_forms import Form


class NormalForm(TextStage, Rewriter):
    kind: ClassVar[Form]

    current_tables: bool = False
    """Use Python's Unicode tables, not the older ones that `tokenizers` was built with."""
    unicode_tables: Tables = "tokenizers"

    def rewrite(self, text: str) -> Rewritten:
        return self._normalize(text)

    @cached_property
    def _normalize(self) -> Callable[[str], Rewritten]:
        from toktrace.text.normal_forms import normalize

        tables, current = self.unicode_tables, self.current_tables
        return partial(normalize, form=self.kind, current=current, tables=tables)

    def can_split_between(self, left: str, right: str) -> SplitVerdict:
        from toktrace.text.normal_forms import is_inert as inert

        start = next((at for at, char in enumerate(left) if inert(char)), len(left))
        end = next((at for at in range(len(right) - 1, 0, -1) if inert(right[at])), 0)
        if not inert(right[0]):
            return Boundary.UNKNOWN
        return rewritten_sides(self, left[start:], right[:end])


class Nfc(NormalForm):
    kind = "NFC"


class Nfd(NormalForm):
    kind = "NFD"


class Nfkc(NormalForm):
    kind = "NFKC"


class Nfkd(NormalForm):
    kind = "NFKD"


class Lowercase(TextStage):
    kind = "Lowercase"

    unicode_tables: Tables = "tokenizers"

    @property
    def steps(self) -> tuple[Step, ...]:
        return (EachCharacter(partial(characters.lowercase, tables=self.unicode_tables)),)


class StripAccents(TextStage):
    kind = "StripAccents"
    steps = (EachCharacter(characters.strip_marks),)


class Nmt(TextStage):
    kind = "Nmt"
    steps = (EachCharacter(characters.nmt),)


class ByteLevelNormalizer(TextStage):
    kind = "ByteLevel"
    steps = (SpellBytes(),)


class BertNormalizer(TextStage):
    kind = "BertNormalizer"

    clean_text: bool = option("Drop control characters; make all whitespace a space.", True)
    handle_chinese_chars: bool = option("Put spaces around each Chinese character.", True)
    strip_accents: bool | None = option("Drop accents. When unset, follows lowercase.", None)
    lowercase: bool = option("Lowercase the text.", True)
    unicode_tables: Tables = "tokenizers"

    @property
    def steps(self) -> tuple[Step, ...]:
        strips = self.lowercase if self.strip_accents is None else self.strip_accents
        steps: tuple[tuple[bool, Step], ...] = (
            (self.clean_text, EachCharacter(characters.bert_clean)),
            (self.handle_chinese_chars, EachCharacter(characters.pad_chinese)),
            (strips, Nfd(unicode_tables=self.unicode_tables)),
            (strips, EachCharacter(characters.strip_nonspacing_marks)),
            (self.lowercase, Lowercase(self.unicode_tables).steps[0]),
        )
        return tuple(step for wanted, step in steps if wanted)


class Strip(TextStage, Rewriter):
    kind = "Strip"

    strip_left: bool = option("Drop leading whitespace.", True)
    strip_right: bool = option("Drop trailing whitespace.", True)

    def rewrite(self, text: str) -> Rewritten:
        start = len(text) - len(text.lstrip(WHITESPACE)) if self.strip_left else 0
        end = max(start, len(text.rstrip(WHITESPACE))) if self.strip_right else len(text)
        return splice(text, [(0, start, ""), (end, len(text), "")])

    def can_split_between(self, left: str, right: str) -> SplitVerdict:
        return Sides(left.lstrip(WHITESPACE), right.rstrip(WHITESPACE))


class Replace(TextStage):
    kind = "Replace"

    pattern: Pattern = option("What to replace.")
    content: str = option("What to put in its place.")

    @property
    def steps(self) -> tuple[Step, ...]:
        return (Substitute(self.pattern, self.content),)


class Prepend(TextStage):
    kind = "Prepend"

    prepend: str = option("Put before the text, and after each added token.", marker=True)

    @property
    def steps(self) -> tuple[Step, ...]:
        return (Prefix(self.prepend, doubles=True),)


class Precompiled(TextStage, Rewriter):
    """A SentencePiece table as `tokenizers` applies it: grapheme by grapheme."""

    kind = "Precompiled"

    precompiled_charsmap: Charsmap | None = option("The table of replacements.")

    def rewrite(self, text: str) -> Rewritten:
        table = self.precompiled_charsmap
        return (text, NO_EDITS) if table is None else table.by_graphemes(text)

    def head_after(self, head: int, text: str, edits: Edits) -> int:
        """`precompiled.rs` ignores a deletion at offset zero, so the next character takes it."""
        return super().head_after(head, text, edits) or utf8_len(text[:1])

    def can_split_between(self, left: str, right: str) -> SplitVerdict:
        from toktrace.text.graphemes import stands_alone

        window, middle = left + right, len(left)
        alone = list(map(stands_alone, window))
        safe_places = [at for at in range(1, len(window)) if alone[at - 1] and alone[at]]
        if middle not in safe_places:
            return Boundary.UNKNOWN
        return rewritten_sides(
            self, window[safe_places[0] : middle], window[middle : safe_places[-1]]
        )
