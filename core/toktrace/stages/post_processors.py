"""Post-processors, which add tokens such as `[CLS]`, and stored truncation and padding."""

from __future__ import annotations

from itertools import chain, islice

from toktrace.base.component import Component, option
from toktrace.base.errors import TokenizerError
from toktrace.stages.base import Layout, PostProcessor
from toktrace.stages.values import Json, NamedId, format_value_short

MAX_TEMPLATE_IDS = 10_000


class AddSpecial(PostProcessor):
    """Adds BOS and EOS, for the formats that have no template."""

    kind = "AddSpecial"

    bos: NamedId | None = None
    eos: NamedId | None = None
    add_bos_token: bool = option("Start with the BOS token.", False, marker=True)
    add_eos_token: bool = option("End with the EOS token.", False, marker=True)

    def arrange(self, layout: Layout, add_special: bool) -> Layout:
        first = [self.bos[1]] if add_special and self.add_bos_token and self.bos else []
        last = [self.eos[1]] if add_special and self.add_eos_token and self.eos else []
        return [[*first, *(item for sequence in layout for item in sequence), *last]]


class BertProcessing(PostProcessor):
    kind = "BertProcessing"

    sep: NamedId = option("The last token and its id.")
    cls: NamedId = option("The first token and its id.")

    def arrange(self, layout: Layout, add_special: bool) -> Layout:
        if not add_special or not layout:
            return layout
        first, *rest = layout
        return [[self.cls[1], *first, self.sep[1]], *([*more, self.sep[1]] for more in rest)]


class RobertaProcessing(PostProcessor):
    kind = "RobertaProcessing"

    sep: NamedId = option("The last token and its id.")
    cls: NamedId = option("The first token and its id.")
    trim_offsets: bool = option("Leave spaces out of the engine's offsets.", True)
    add_prefix_space: bool = option("Spare the first token's space when trimming.", True)

    def arrange(self, layout: Layout, add_special: bool) -> Layout:
        if not add_special:
            return layout
        sep, cls = self.sep[1], self.cls[1]
        return [[sep if index else cls, *sequence, sep] for index, sequence in enumerate(layout)]


class ByteLevelProcessing(PostProcessor):
    """Only trims the engine's offsets. Spans here are true spans, so it changes nothing."""

    kind = "ByteLevel"

    add_prefix_space: bool = option("Spare the first token's space when trimming.", True)
    trim_offsets: bool = option("Leave spaces out of the engine's offsets.", True)
    use_regex: bool = option("Has no effect on a post-processor.", True)


class TemplateProcessing(PostProcessor):
    kind = "TemplateProcessing"

    single: Json = option("The template for one text.")
    pair: Json = option("The template for two texts.")
    special_tokens: Json = option("The ids of the tokens that the templates name.")

    def __post_init__(self) -> None:
        try:
            parts = self._fill(self.single, [[None]], True)
            ids = list(islice(chain.from_iterable(parts), MAX_TEMPLATE_IDS + 1))
        except (KeyError, IndexError, TypeError, ValueError, AttributeError) as error:
            raise TokenizerError(
                "post_processor.single must be a list of Sequence A and of SpecialToken entries "
                f"that special_tokens defines ({type(error).__name__}: {error})"
            ) from None
        if len(ids) > MAX_TEMPLATE_IDS:
            raise TokenizerError(
                f"post_processor.single adds more than the limit of {MAX_TEMPLATE_IDS:,} tokens"
            )
        if not all(item is None or (type(item) is int and item >= 0) for item in ids):
            raise TokenizerError("post_processor.special_tokens has an id that is not a number")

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
        # Each part of a template's output counts as a text of its own to a later template.
        try:
            return self._fill({1: self.single, 2: self.pair}[len(layout)], layout, add_special)
        except (KeyError, IndexError, TypeError, ValueError, AttributeError):
            raise TokenizerError(
                "post_processor has a TemplateProcessing that cannot take the output of the one "
                "before it"
            ) from None

    def _fill(self, template: Json, layout: Layout, add_special: bool) -> Layout:
        filled = []
        for entry in template:
            ((kind, part),) = entry.items()
            if kind == "Sequence":
                filled.append(layout[["A", "B"].index(part["id"])])
            elif kind != "SpecialToken":
                raise KeyError(kind)
            elif add_special:
                filled.append(self.special_tokens[part["id"]]["ids"])
        return filled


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
        if len(self.arrange([[None]], True)[0]) > MAX_TEMPLATE_IDS:
            raise TokenizerError(
                f"post_processor.single adds more than the limit of {MAX_TEMPLATE_IDS:,} tokens"
            )

    def arrange(self, layout: Layout, add_special: bool) -> Layout:
        if not add_special:
            return layout
        text = list(chain.from_iterable(layout))
        return [[id_ for part in self.single for id_ in (text if "seq" in part else part["ids"])]]


def _is_id_part(part: Json) -> bool:
    match part:
        case {"seq": name}:
            return name in ("A", "B")
        case {"ids": list(ids)}:
            return all(type(id_) is int and 0 <= id_ < 1 << 31 for id_ in ids)
    return False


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

    def kept(self, count: int, added: int) -> slice:
        """Which of the text's `count` tokens stay, when the post-processor adds `added` more."""
        room = self.max_length - added if self.wraps_around else max(0, self.max_length - added)
        if not self.enabled or room < 0 or count <= room:
            return slice(None)
        if self.strategy == "OnlySecond" and room:
            raise TokenizerError("truncation.strategy is OnlySecond, but there is only one text")
        return slice(room) if self.direction == "Right" else slice(count - room, None)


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

    def missing(self, count: int) -> int:
        if not self.enabled:
            return 0
        length: int = count if self.strategy == "BatchLongest" else self.strategy["Fixed"]
        if self.pad_to_multiple_of:
            length += -length % self.pad_to_multiple_of
        if length - count > 1 << 24:
            raise TokenizerError(f"padding to {length:,} tokens is past the limit of {1 << 24:,}")
        return max(0, length - count)
