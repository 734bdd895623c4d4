"""Post-processors, which add tokens such as `[CLS]`, and stored truncation and padding."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import field

from toktrace.base.component import Component, option
from toktrace.base.errors import TokenizerError
from toktrace.stages.base import PostProcessor
from toktrace.stages.layout import Layout, Part, Slot, bare_layout, slots_of
from toktrace.stages.values import Json, NamedId, format_value_short
from toktrace.text.alignment import Span

MAX_TEMPLATE_IDS = 10_000


class AddSpecial(PostProcessor):
    """Adds BOS and EOS, for the formats that have no template."""

    kind = "AddSpecial"

    bos: NamedId | None = None
    eos: NamedId | None = None
    add_bos_token: bool = option("Start with the BOS token.", False, marker=True)
    add_eos_token: bool = option("End with the EOS token.", False, marker=True)
    pair: str = field(default="bos A eos bos:1 B:1 eos:1", compare=False)
    """The order for two texts, with type ids. By default each has its own BOS and EOS."""

    def arrange(self, layout: Layout, add_special: bool) -> Layout:
        added = {"bos": self.add_bos_token and self.bos, "eos": self.add_eos_token and self.eos}
        arranged = []
        for entry in ("bos A eos" if len(layout) == 1 else self.pair).split():
            name, _, type_id = entry.partition(":")
            if name not in added:
                arranged.append(layout["AB".index(name)].with_type_id(int(type_id or 0)))
            elif add_special and (token := added[name]):
                arranged.append(Part.of_ids([token[1]], int(type_id or 0)))
        return arranged


class BertProcessing(PostProcessor):
    kind = "BertProcessing"

    sep: NamedId = option("The last token and its id.")
    cls: NamedId = option("The first token and its id.")

    def arrange(self, layout: Layout, add_special: bool) -> Layout:
        if not add_special or not layout:
            return layout
        first, *rest = layout
        cls, sep = self.cls[1], self.sep[1]
        return [
            first.between([Slot(cls)], [Slot(sep)], 0),
            *(part.between([], [Slot(sep, 1)], 1) for part in rest),
        ]


class RobertaProcessing(PostProcessor):
    kind = "RobertaProcessing"

    sep: NamedId = option("The last token and its id.")
    cls: NamedId = option("The first token and its id.")
    trim_offsets: bool = option("Leave spaces out of the engine's offsets.", True)
    add_prefix_space: bool = option("Spare the first token's space when trimming.", True)

    def arrange(self, layout: Layout, add_special: bool) -> Layout:
        if not add_special:
            return [part if part.is_overflow else part.with_type_id(0) for part in layout]
        sep, cls = Slot(self.sep[1]), Slot(self.cls[1])
        return [
            part.with_type_id(0).between([sep if index else cls], [sep], min(index, 1))
            for index, part in enumerate(layout)
        ]


class ByteLevelProcessing(PostProcessor):
    """Only trims the engine's offsets. Spans here are true spans, so it changes none of them."""

    kind = "ByteLevel"

    add_prefix_space: bool = option("Spare the first token's space when trimming.", True)
    trim_offsets: bool = option("Leave spaces out of the engine's offsets.", True)
    use_regex: bool = option("Has no effect on a post-processor.", True)

    def arrange(self, layout: Layout, add_special: bool) -> Layout:
        return [
            part if part.is_overflow else part.with_sequence_id(index)
            for index, part in enumerate(layout)
        ]


class OffsetTrimming:
    """What `trim_offsets` does to the offsets of `tokenizers` (`byte_level.rs:process_offsets`).

    `Ġthe` at 3..7 is reported at 4..7. Each stage that trims does so again, which gives 5..7.
    """

    def __init__(self, post_processor: Iterable[PostProcessor]) -> None:
        self.stages = [
            stage
            for stage in post_processor
            if isinstance(stage, ByteLevelProcessing | RobertaProcessing) and stage.trim_offsets
        ]

    @staticmethod
    def spaces(piece: str) -> tuple[int, int]:
        """How many spaces a piece starts with, and how many it ends with."""
        text = piece.replace("Ġ", " ")
        return len(text) - len(text.lstrip()), len(text) - len(text.rstrip())

    def trimmed(self, span: Span, leading: int, trailing: int, *, is_first: bool) -> Span:
        start, end = span
        for stage in self.stages:
            is_spared = (is_first or start == 0) and stage.add_prefix_space and leading == 1
            start = start if is_spared else min(start + leading, end)
            end = max(end - trailing, start)
        return start, end


class TemplateProcessing(PostProcessor):
    kind = "TemplateProcessing"

    single: Json = option("The template for one text.")
    pair: Json = option("The template for two texts.")
    special_tokens: Json = option("The ids of the tokens that the templates name.")

    def __post_init__(self) -> None:
        self.arrange(bare_layout(1), True)

    @classmethod
    def around(cls, before: list[NamedId], after: list[NamedId]) -> TemplateProcessing:
        def template(name: str, type_id: int) -> list[Json]:
            first, last = (
                [{"SpecialToken": {"id": piece, "type_id": type_id}} for piece, _ in side]
                for side in (before, after)
            )
            return [*first, {"Sequence": {"id": name, "type_id": type_id}}, *last]

        named = {p: {"id": p, "ids": [id_], "tokens": [p]} for p, id_ in (*before, *after)}
        return cls(template("A", 0), template("A", 0) + template("B", 1), named)

    def arrange(self, layout: Layout, add_special: bool) -> Layout:
        if len(layout) not in (1, 2):  # Each part of a template's output is a text to the next.
            raise TokenizerError(
                "post_processor has a TemplateProcessing that cannot take the output of the one "
                "before it"
            )
        name, texts = (("single", "Sequence A"), ("pair", "Sequence A or B"))[len(layout) - 1]
        try:
            return _checked(self._fill(getattr(self, name), layout, add_special), name)
        except (KeyError, IndexError, TypeError, ValueError, AttributeError) as error:
            if isinstance(error, TokenizerError):
                raise
            raise TokenizerError(
                f"post_processor.{name} must be a list of {texts} and of SpecialToken entries "
                f"that special_tokens defines ({type(error).__name__}: {error})"
            ) from None

    def _fill(self, template: Json, layout: Layout, add_special: bool) -> Iterator[Part]:
        for entry in template:
            ((kind, named),) = entry.items()
            type_id = _type_id(named)
            if kind == "Sequence":
                index = ["A", "B"].index(named["id"])
                part = layout[index]
                # `apply_template` leaves later windows with type id 0 for A and 1 for B.
                is_kept = part.is_overflow
                yield part if is_kept else part.with_type_id(type_id).with_sequence_id(index)
            elif kind != "SpecialToken":
                raise KeyError(kind)
            elif add_special:
                yield Part.of_ids(self.special_tokens[named["id"]]["ids"], type_id)


def _type_id(entry: Json) -> int:
    found = entry.get("type_id")
    return found if type(found) is int else 0


def _checked(parts: Iterator[Part], name: str) -> Layout:
    layout, count = [], 0
    for part in parts:
        if (count := count + len(part.slots)) > MAX_TEMPLATE_IDS:
            raise TokenizerError(
                f"post_processor.{name} adds more than the limit of {MAX_TEMPLATE_IDS:,} tokens"
            )
        if not all(it.text is not None or (type(it.id) is int and it.id >= 0) for it in part.slots):
            raise TokenizerError("post_processor.special_tokens has an id that is not a number")
        layout.append(part)
    return layout


class IdTemplate(PostProcessor):
    """The one post-processor of version 2.0: `[{"ids": [101]}, {"seq": "A"}, {"ids": [102]}]`."""

    kind = "TemplateProcessing"

    single: Json = option("The template for one text.")
    pair: Json = option("The template for two texts.")

    def __post_init__(self) -> None:
        for name, template, wanted in (("single", self.single, "A"), ("pair", self.pair, "AB")):
            if not isinstance(template, list) or not all(map(_is_id_part, template)):
                raise TokenizerError(
                    f'post_processor.{name} must be a list of {{"seq": "A"}} and '
                    f'{{"ids": [...]}} entries, not {format_value_short(template)}'
                )
            if [part["seq"] for part in template if "seq" in part] != list(wanted):
                order = " and then ".join(wanted)
                raise TokenizerError(f"post_processor.{name} must have sequence {order}, once")
        self.arrange(bare_layout(1), True)

    def arrange(self, layout: Layout, add_special: bool) -> Layout:
        name = "single" if len(layout) == 1 else "pair"
        parts = (
            layout["AB".index(entry["seq"])].with_type_id(_type_id(entry))
            if "seq" in entry
            else Part.of_ids(entry["ids"], _type_id(entry))
            for entry in getattr(self, name)
            if add_special or "seq" in entry
        )
        return _checked(parts, name)


def _is_id_part(part: Json) -> bool:
    match part:
        case {"seq": name}:
            return name in ("A", "B")
        case {"ids": list(ids)}:
            return all(type(id_) is int and 0 <= id_ < 1 << 31 for id_ in ids)
    return False


def added_count(stage: PostProcessor, text_count: int) -> int:
    """How many tokens a post-processor adds when it runs alone."""
    return sum(slot.text is None for slot in slots_of(stage.arrange(bare_layout(text_count), True)))


_DIRECTIONS = ("Right", "Left")


class Truncation(Component):
    kind = "Truncation"

    max_length: int = option("The most tokens that are kept.")
    direction: str = option("The end that is cut.", "Right", choices=_DIRECTIONS)
    strategy: Json = "LongestFirst"
    stride: int = 0
    enabled: bool = option("Apply it, as the engine does.", False)
    wraps_around: bool = True
    """Whether a limit too small for the added tokens keeps all the text, as in 0.23, or none."""

    def lengths(self, counts: list[int], added: int) -> list[int]:
        """How many tokens of each text stay, when the post-processor adds `added` more.

        With room for 9, LongestFirst makes [3, 20] into [3, 6], and [7, 20] into [4, 5].
        """
        room = self.max_length - added if self.wraps_around else max(0, self.max_length - added)
        excess = sum(counts) - room
        if not self.enabled or room < 0 or excess <= 0:
            return counts
        if not room:
            return [0] * len(counts)
        if self.strategy == "LongestFirst" and len(counts) == 2:
            shorter = min(*counts, room // 2)
            return [room - shorter, shorter] if counts[0] > counts[1] else [shorter, room - shorter]
        index = int(self.strategy == "OnlySecond")
        if index == len(counts):
            raise TokenizerError("truncation is only_second, but there is only one text")
        if counts[index] <= excess:
            cut, other = ("second", "first") if index else ("first", "second")
            raise TokenizerError(
                f"only_{cut} truncation leaves no room for the {cut} text: max_length is "
                f"{self.max_length:,}, the {other} text takes {counts[1 - index]:,} and the "
                f"post-processor {added}; raise max_length, or use longest_first"
            )
        return [count - excess if n == index else count for n, count in enumerate(counts)]

    def kept(self, count: int, added: int) -> slice:
        """Which of a single text's `count` tokens stay."""
        (length,) = self.lengths([count], added)
        if length == count:
            return slice(None)
        return slice(length) if self.direction == "Right" else slice(count - length, None)


class Padding(Component):
    kind = "Padding"

    strategy: Json = option('"BatchLongest", or {"Fixed": length}.', "BatchLongest")
    direction: str = option("The end that is padded.", "Right", choices=_DIRECTIONS)
    pad_to_multiple_of: int | None = option("Round the length up to a multiple of this.", None)
    pad_id: int = option("The id to pad with.", 0)
    pad_type_id: int = 0
    pad_token: str = "[PAD]"
    enabled: bool = option("Apply it, as the engine does.", False)

    def __post_init__(self) -> None:
        fixed = self.strategy.get("Fixed") if isinstance(self.strategy, dict) else None
        if self.strategy != "BatchLongest" and type(fixed) is not int:
            raise TokenizerError('padding.strategy must be "BatchLongest" or {"Fixed": length}')

    def length(self, count: int) -> int:
        """The length that it pads to, if the longest sequence has `count` tokens."""
        if not self.enabled:
            return 0
        length: int = count if self.strategy == "BatchLongest" else self.strategy["Fixed"]
        if self.pad_to_multiple_of:
            length += -length % self.pad_to_multiple_of
        if length - count > 1 << 24:
            raise TokenizerError(f"padding to {length:,} tokens is past the limit of {1 << 24:,}")
        return length

    def missing(self, count: int) -> int:
        return max(0, self.length(count) - count)
