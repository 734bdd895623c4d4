"""One text or a pair, cut into the windows that a model is given, as `tokenizers` 0.23 cuts them.

With max_length 7, stride 1 and only_second, BERT makes three windows of `why` and `a b c d e f`:

    [CLS] why [SEP] a b c [SEP]      [CLS] why [SEP] c d e [SEP]      [CLS] why [SEP] e f [SEP]

If both texts are cut, every range of one meets every range of the other, so the windows can far
outnumber the tokens. Each is therefore worked out from its number, when it is asked for.
"""

from __future__ import annotations

from array import array
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import accumulate
from math import prod
from typing import NamedTuple, Protocol, TypeVar

from toktrace.base.errors import TokenizerError
from toktrace.base.memo import Computed, cached_on_owner
from toktrace.base.wording import counted
from toktrace.pipeline.encoded import EncodedText
from toktrace.pipeline.flags import EncodeFlags
from toktrace.pipeline.pipeline import Pipeline
from toktrace.pipeline.tokens import Tokens
from toktrace.pipeline.window_options import NO_WINDOWS, WindowOptions
from toktrace.pipeline.word_ids import word_ids
from toktrace.stages.layout import Layout, Part, Slot
from toktrace.stages.post_processors import Truncation
from toktrace.text.alignment import Span

MAX_WINDOW_TOKENS = 5_000_000
MAX_GROWTH = 16
"""All windows together may have MAX_WINDOW_TOKENS, or this many times the tokens of the texts."""
MAX_WINDOWS = 1 << 62
_Item = TypeVar("_Item")
_STARTS_CHARACTER = bytes(byte & 0xC0 != 0x80 for byte in range(256))


class CharacterIndex:
    """Turns one text's spans of bytes into spans of characters."""

    def __init__(self, text: str) -> None:
        starts = b"" if text.isascii() else text.encode().translate(_STARTS_CHARACTER) + b"\1"
        self._started_before = array("i", accumulate(starts, initial=0)) if starts else None

    def spans(self, byte_spans: Sequence[Span]) -> Sequence[Span]:
        """One that starts or ends inside a character takes all of it."""
        if (started := self._started_before) is None:
            return byte_spans
        return [(started[start + 1] - 1, started[end]) for start, end in byte_spans]


class _Text:
    """The tokens of one whole text, before truncation and the post-processor."""

    def __init__(self, pipeline: Pipeline, text: str, parse_special: bool) -> None:
        self.text, self._pipeline, self._parse_special = text, pipeline, parse_special
        self.ids, self.byte_spans = EncodedText(
            pipeline, text, EncodeFlags(False, parse_special)
        ).own

    @cached_property
    def characters(self) -> CharacterIndex:
        return CharacterIndex(self.text)

    @cached_property
    def word_ids(self) -> list[int]:
        return word_ids(self._pipeline, self.text, self._parse_special)


class _Ranges(NamedTuple):
    """The ranges of one text's tokens that its windows take: `Encoding::truncate`."""

    total: int
    length: int
    stride: int = 0
    is_from_end: bool = False

    @property
    def number(self) -> int:
        if not self.length:  # An empty window, and then the whole text however long it is.
            return 2 if self.total else 1
        excess = self.total - self.length
        return 1 - excess // (self.stride - self.length) if excess else 1

    def at(self, index: int) -> range:
        start = index * (self.length - self.stride) if self.length else 0
        end = min(start + self.length, self.total) if self.length or not index else self.total
        return (
            range(self.total - end, self.total - start) if self.is_from_end else range(start, end)
        )

    @property
    def token_count(self) -> int:
        """In all the ranges together."""
        return self.total + (self.number - 1) * self.stride if self.length else self.total


class WindowView(Protocol):
    """One input of the model, live or from a trace file. A column has an entry for each token."""

    @property
    def ids(self) -> list[int]: ...

    @property
    def tokens(self) -> Tokens:
        """A span is in the token's own text."""

    @property
    def text_numbers(self) -> list[int | None]:
        """The text that each token came from, which `sequence_ids` ought to say."""

    @property
    def type_ids(self) -> list[int]: ...

    @property
    def sequence_ids(self) -> list[int | None]: ...

    @property
    def word_ids(self) -> list[int | None]: ...

    @property
    def char_spans(self) -> list[Span | None]: ...

    @property
    def ranges(self) -> list[range]:
        """Which tokens of each text it holds."""


class WindowsView(Protocol):
    options: WindowOptions
    texts: list[str]
    token_counts: list[int]
    """Of each whole text."""
    max_length: int | None
    """The options' or, failing that, the model's own."""
    count: int

    def __getitem__(self, index: int) -> WindowView: ...

    def all(self) -> Sequence[WindowView]: ...


class Windows:
    """Window 0 is the encoding itself, and the others are its `overflowing`, in order."""

    def __init__(
        self, pipeline: Pipeline, text: str, flags: EncodeFlags, options: WindowOptions = NO_WINDOWS
    ) -> None:
        options.check()
        self.pipeline, self.flags, self.options = pipeline, flags, options
        self.truncation = truncation_for(pipeline, options)
        self.max_length = self.truncation.max_length if self.truncation else None
        texts = [text] if options.pair is None else [text, options.pair]
        self.encoded = [_Text(pipeline, each, flags.parse_special) for each in texts]
        self.texts, self.token_counts = texts, [len(text.ids) for text in self.encoded]
        self.layout, self._overflow_layout = _layouts_of(pipeline)[len(texts), flags.add_special]
        self._ranges = self._cut()
        self._choices = [
            prod(self._ranges[slot.text].number for slot in part.slots if slot.text is not None)
            for part in self.layout
        ]
        self.count = prod(self._choices)
        if self.count > MAX_WINDOWS:
            raise TokenizerError(
                "the template repeats a text so often that it has too many windows"
            )

    def _cut(self) -> list[_Ranges]:
        counts, limit = self.token_counts, self.truncation
        if limit is None:
            return [_Ranges(count, count) for count in counts]
        added = self.pipeline.reserved(len(counts)) if self.flags.add_special else 0
        lengths = limit.lengths(counts, added)
        if self.pipeline.origin.engine == "transformers" and limit.strategy == "LongestFirst":
            # Python's `truncate_sequences` gives an odd place to the first text, not the longer.
            can_swap = lengths[-1] == lengths[0] + 1 <= counts[0] and lengths != counts
            lengths = lengths[::-1] if can_swap else lengths
        for name, count, length in zip(("first", "second"), counts, lengths, strict=False):
            if 0 < length < count and length <= limit.stride:
                raise TokenizerError(
                    f"stride must be less than {length:,}, which is the room that max_length "
                    f"{limit.max_length:,} leaves for the {name + ' ' if counts[1:] else ''}text, "
                    f"but it is {limit.stride:,}"
                )
        return [
            _Ranges(count, length, limit.stride, limit.direction == "Left")
            for count, length in zip(counts, lengths, strict=True)
        ]

    def __getitem__(self, index: int) -> Window:
        if not 0 <= index < self.count:
            raise IndexError(index)
        stretches: list[Stretch] = []
        sequences = {}
        for part, choice in self._parts(index):
            for sequence_id, slots in part.sequences.items():
                first = len(stretches)
                sequences[sequence_id] = range(first + slots.start, first + slots.stop)
            for slot in part.slots:
                tokens = range(1) if slot.text is None else self._ranges[slot.text].at(choice)
                stretches.append(Stretch(slot, tokens))
        return Window(self, index, self._undoubled(stretches), sequences)

    def _parts(self, index: int) -> list[tuple[Part, int]]:
        """Each part of a window, with which range of its text it takes.

        `Encoding::merge_with` puts the first range of the earlier text last: two ranges of each
        come as (0, 0), (1, 0), (1, 1), (0, 1).
        """
        parts, before = [], self.count
        for place in reversed(range(len(self.layout))):
            before //= (choices := self._choices[place])
            mixed = (before - 1) * choices
            if index > mixed:
                index, choice = 0, index - mixed
            elif index:
                index, choice = divmod(index - 1 + choices, choices)
            else:
                choice = 0
            parts.append(((self._overflow_layout if choice else self.layout)[place], choice))
        return parts[::-1]

    def _undoubled(self, stretches: list[Stretch]) -> list[Stretch]:
        """Empty the added token after a text that ends with it, if the post-processor would."""
        if all(stage.doubles_last_token for stage in self.pipeline.post_processor):
            return stretches
        for place, ((_, _, text), tokens) in enumerate(stretches[:-1]):
            following = stretches[place + 1].slot
            if text is not None and tokens and self.encoded[text].ids[tokens[-1]] == following.id:
                stretches[place + 1] = Stretch(following, range(0))
        return stretches

    @cached_property
    def padded_length(self) -> int:
        """The first window decides it for all."""
        padding = self.pipeline.padding
        return padding.length(self[0].unpadded_length) if padding else 0

    def all(self) -> list[Window]:
        """Every window, unless they are past the limit."""
        slots = [slot for part in self.layout for slot in part.slots]
        cut = [self._ranges[slot.text] for slot in slots if slot.text is not None]
        size = sum(self.count // ranges.number * ranges.token_count for ranges in cut)
        size = max(size + self.count * (len(slots) - len(cut)), self.count * self.padded_length)
        limit = max(MAX_WINDOW_TOKENS, MAX_GROWTH * sum(self.token_counts))
        if size > limit and self.count > 1:
            is_product = sum(ranges.number > 1 for ranges in self._ranges) > 1
            raise TokenizerError(
                f"the {counted(self.count, 'window')} would have {size:,} tokens in all, past the "
                f"limit of {limit:,}; "
                + ("cut one text alone, with only_second" if is_product else "use a smaller stride")
            )
        return [self[index] for index in range(self.count)]


class Stretch(NamedTuple):
    slot: Slot
    tokens: range
    """Which tokens of the slot's text, or as many as there are of its added token."""


class Window:
    """A `WindowView` that works each column out when it is read."""

    def __init__(
        self, windows: Windows, index: int, stretches: list[Stretch], sequences: dict[int, range]
    ) -> None:
        self.windows, self.index = windows, index
        self._stretches, self._sequences = stretches, sequences
        self.unpadded_length = sum(len(tokens) for _, tokens in stretches)

    @cached_property
    def stretches(self) -> list[Stretch]:
        padding, count = self.windows.pipeline.padding, self._pad_count
        if padding is None or not count:
            return self._stretches
        pads = Stretch(Slot(padding.pad_id, padding.pad_type_id), range(count))
        return [pads, *self._stretches] if self._pads_left else [*self._stretches, pads]

    @property
    def _pad_count(self) -> int:
        return max(0, self.windows.padded_length - self.unpadded_length)

    @property
    def _pads_left(self) -> bool:
        padding = self.windows.pipeline.padding
        return padding is not None and padding.direction == "Left"

    def _column(self, of_text: Callable[[_Text, slice], Sequence[_Item]]) -> list[_Item | None]:
        column: list[_Item | None] = []
        for slot, tokens in self.stretches:
            if slot.text is None:
                column += [None] * len(tokens)
            else:
                column += of_text(self.windows.encoded[slot.text], slice(tokens.start, tokens.stop))
        return column

    @property
    def ids(self) -> list[int]:
        ids: list[int] = []
        for slot, tokens in self.stretches:
            if slot.id is None:
                ids += self.windows.encoded[slot.text or 0].ids[tokens.start : tokens.stop]
            else:
                ids += [slot.id] * len(tokens)
        return ids

    @property
    def tokens(self) -> Tokens:
        spans = self._column(lambda text, held: text.byte_spans[held])
        return Tokens(self.ids, spans, self.windows.pipeline.piece)

    @property
    def char_spans(self) -> list[Span | None]:
        return self._column(lambda text, held: text.characters.spans(text.byte_spans[held]))

    @property
    def word_ids(self) -> list[int | None]:
        return self._column(lambda text, held: text.word_ids[held])

    @property
    def type_ids(self) -> list[int]:
        return [slot.type_id for slot, tokens in self.stretches for _ in tokens]

    @property
    def text_numbers(self) -> list[int | None]:
        return [slot.text for slot, tokens in self.stretches for _ in tokens]

    @property
    def sequence_ids(self) -> list[int | None]:
        """`Encoding::get_sequence_ids`: an id that was given to no slots takes the whole window."""
        first = self._pad_count if self._pads_left else 0
        starts = list(accumulate((len(tokens) for _, tokens in self._stretches), initial=first))
        column: list[int | None] = [None] * (self.unpadded_length + self._pad_count)
        for sequence_id in range(len(self._sequences) or 1):
            slots = self._sequences.get(sequence_id)
            start, end = (starts[slots.start], starts[slots.stop]) if slots else (0, len(column))
            column[start:end] = [sequence_id] * (end - start)
        return column

    @property
    def ranges(self) -> list[range]:
        held = {slot.text: tokens for slot, tokens in reversed(self._stretches)}
        return [held.get(number, range(0)) for number in range(len(self.windows.texts))]


@cached_on_owner
def _layouts_of(pipeline: Pipeline) -> Computed[tuple[int, bool], tuple[Layout, Layout]]:
    return Computed(lambda key: _layouts(pipeline, *key))


def _layouts(pipeline: Pipeline, text_count: int, add_special: bool) -> tuple[Layout, Layout]:
    """For a text's first range, and for its later ones."""
    first, later = (
        pipeline.arrange(text_count, add_special, is_overflow=it) for it in (False, True)
    )
    is_0_23 = pipeline.origin.engine == "tokenizers" and pipeline.json_version == "1.0"
    # A transformers class that adds no tokens still has a post-processor, which is left out here.
    if pipeline.post_processor or not is_0_23 or "class_folder" in pipeline.origin.facts:
        return first, later
    # `default_process` gives sequence ids only to the first range of each text of a pair.
    later = [part._replace(sequences={}) for part in later]
    return first if text_count > 1 else later, later


def truncation_for(pipeline: Pipeline, options: WindowOptions) -> Truncation | None:
    """What the call asks for, or else what the model stores, if that is switched on."""
    stored = pipeline.truncation
    if options.max_length is None:
        if stored is None or not stored.enabled:
            return None
        return stored if pipeline.json_version == "1.0" else replace(stored, stride=0)  # Ignored.
    config = pipeline.origin.configs.get("tokenizer_config.json", {})
    side = options.truncation_side or config.get("truncation_side") or (stored and stored.direction)
    room = options.max_length - pipeline.reserved(1)
    if 0 <= room < options.stride:  # `with_truncation` refuses this, whatever the texts.
        raise TokenizerError(
            f"stride must be less than {room:,}, which is the room that max_length "
            f"{options.max_length:,} leaves for text, but it is {options.stride:,}"
        )
    return Truncation(
        options.max_length,
        "Left" if side in ("left", "Left") else "Right",
        options.truncation.title().replace("_", ""),
        options.stride,
        enabled=True,
        wraps_around=pipeline.json_version == "1.0",
    )
