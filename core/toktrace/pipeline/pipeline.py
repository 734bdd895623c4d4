"""The one pipeline that every format is read into."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import field
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeVar

from toktrace.base.component import Component, Frozen
from toktrace.base.errors import TokenizerError
from toktrace.base.memo import Computed
from toktrace.base.reading import MAX_TEXT_BYTES
from toktrace.models.base import Model
from toktrace.pipeline import runs
from toktrace.pipeline.encoder import Encoder
from toktrace.pipeline.flags import DEFAULT_FLAGS, EncodeFlags
from toktrace.pipeline.origin import Origin
from toktrace.pipeline.tokens import Tokens
from toktrace.stages.added_tokens import AddedTokens, AddedTokensV2
from toktrace.stages.base import Decoder, PostProcessor, Rewriter, Step, TextStage
from toktrace.stages.decoders import decoded_text
from toktrace.stages.layout import Layout, bare_layout, slots_of
from toktrace.stages.piece_normalizers import NoPrefixSpace
from toktrace.stages.post_processors import Padding, Truncation, added_count
from toktrace.stages.values import Version
from toktrace.text.alignment import Span
from toktrace.text.byte_alphabet import spell

Phase = Literal["added_tokens", "normalizer", "pre_tokenizer", "model", "post_processor", "decoder"]
PHASES: tuple[Phase, ...] = (
    "added_tokens",
    "normalizer",
    "pre_tokenizer",
    "model",
    "post_processor",
    "decoder",
)
_Item = TypeVar("_Item")


class NamedStage(NamedTuple):
    """A stage with its name, such as `normalizer.1`. Its options are `normalizer.1.lowercase`."""

    phase: Phase
    name: str
    stage: Component
    steps: tuple[Step, ...] = ()


class Pipeline(Frozen):
    """`dataclasses.replace` makes a changed copy, which shares no cache with this one."""

    model: Model
    added_tokens: AddedTokens = field(default_factory=AddedTokens)
    normalizer: tuple[TextStage, ...] = ()
    pre_tokenizer: tuple[TextStage, ...] = ()
    post_processor: tuple[PostProcessor, ...] = ()
    decoder: tuple[Decoder, ...] = ()
    truncation: Truncation | None = None
    padding: Padding | None = None
    origin: Origin = field(default_factory=Origin)
    changes: tuple[tuple[str, Any], ...] = ()
    """The options that were set since loading, with their values as JSON."""
    json_version: Version = "1.0"
    """The version of tokenizer.json that it is saved as. See `version_2` for what 2.0 implies."""

    @property
    def label(self) -> str:
        return self.origin.name + (" (modified)" if self.changes else "")

    def members(self, phase: Phase) -> list[NamedStage]:
        """The stages of a phase. Their names have an index if there is more than one."""
        stages = getattr(self, phase)
        own_names = [getattr(stage, "own_name", "") for stage in stages]
        count = own_names.count("")
        names = (f"{phase}.{index}" if count > 1 else phase for index in range(count))
        return [
            NamedStage(phase, own_name or next(names), stage, getattr(stage, "steps", ()))
            for own_name, stage in zip(own_names, stages, strict=True)
        ]

    @cached_property
    def text_stages(self) -> tuple[NamedStage, ...]:
        """Everything before the model, in the order in which it runs."""
        early, late = (
            [NamedStage("added_tokens", "added_tokens", self.added_tokens, (found,))]
            if found
            else []
            for found in self.added_tokens.matchers(self.normalize)
        )
        splitting = (m for m in self.members("pre_tokenizer") if type(m.stage) is not NoPrefixSpace)
        return (*early, *self.members("normalizer"), *late, *splitting)

    @cached_property
    def steps(self) -> tuple[Step, ...]:
        return tuple(step for named in self.text_stages for step in named.steps)

    def normalize(self, text: str) -> str:
        for step in self._normalizing_steps:
            text = text and step.rewrite(text)[0]
        return text

    @cached_property
    def _normalizing_steps(self) -> list[Rewriter]:
        return [s for stage in self.normalizer for s in stage.steps if isinstance(s, Rewriter)]

    def run(self, text: str, parse_special: bool = True) -> runs.Run:
        """The packed tokens of a text, before the post-processor."""
        check_text(text)
        return self._encoder.run(text, bool(parse_special))

    @cached_property
    def _encoder(self) -> Encoder:
        return Encoder(self.steps, self.model)

    def encode(self, text: str, flags: EncodeFlags = DEFAULT_FLAGS) -> list[int]:
        ids = runs.ids_of(self.run(text, flags.parse_special))
        return self._post_process(ids, self._layout_for(ids, flags.add_special), None)

    def try_encode(self, text: str, flags: EncodeFlags = DEFAULT_FLAGS) -> list[int] | None:
        """Like `encode`, but None for a text that cannot be encoded."""
        try:
            return self.encode(text, flags)
        except TokenizerError:
            return None

    def tokenize(self, text: str, flags: EncodeFlags = DEFAULT_FLAGS) -> Tokens:
        return self.finish(
            *runs.ids_and_spans(self.run(text, flags.parse_special)), flags.add_special
        )

    def finish(self, ids: list[int], spans: list[Span], add_special: bool) -> Tokens:
        """Put the tokens of a whole text through the post-processor."""
        layout = self._layout_for(ids, add_special)
        return Tokens(
            self._post_process(ids, layout, None),
            self._post_process(spans, layout, (None,)),  # type: ignore[arg-type]
            self.piece,
        )

    def layout(self, add_special: bool) -> list[int | None]:
        """The ids that the post-processor adds, with None where the text's tokens go."""
        return self._layouts[bool(add_special)]

    def added_around(self, add_special: bool = True) -> tuple[list[int], list[int]]:
        """The ids that the post-processor puts before a text, and those after it."""
        layout = self.layout(add_special)
        at = layout.index(None) if None in layout else len(layout)
        before, after = ([i for i in side if i is not None] for side in (layout[:at], layout[at:]))
        return before, after

    def _layout_for(self, ids: list[int], add_special: bool) -> list[int | None]:
        """The layout, less a last token that the text has and the post-processor won't double."""
        layout = self.layout(add_special)
        is_there = ids[-1:] == layout[-1:] and not self.post_processor[-1].doubles_last_token
        return layout[:-1] if is_there else layout

    @cached_property
    def _layouts(self) -> list[list[int | None]]:
        return [[slot.id for slot in slots_of(self.arrange(1, adds))] for adds in (False, True)]

    def arrange(self, text_count: int, add_special: bool, *, is_overflow: bool = False) -> Layout:
        """The layout of one text or of a pair, with its type ids."""
        layout = bare_layout(text_count, is_overflow=is_overflow)
        for stage in self.post_processor:
            layout = stage.arrange(layout, add_special)
        return layout

    def reserved(self, text_count: int) -> int:
        """The room that truncation leaves for added tokens. Each post-processor counts its own."""
        return self._reserved[text_count]

    @cached_property
    def _reserved(self) -> Computed[int, int]:
        stages = self.post_processor
        return Computed(lambda count: sum(added_count(stage, count) for stage in stages))

    def _post_process(
        self, column: list[_Item], layout: list[int | None], filler: tuple[_Item] | None
    ) -> list[_Item]:
        """Truncate, arrange and pad one column: added tokens show as `filler`, or as their ids."""
        if self.truncation and self.truncation.enabled:
            added = self.reserved(1) if any(id_ is not None for id_ in layout) else 0
            column = column[self.truncation.kept(len(column), added)]
        if layout != [None]:
            inner, column = column, []
            for item in layout:
                column += inner if item is None else filler or (item,)  # type: ignore[arg-type]
        if self.padding and (count := self.padding.missing(len(column))):
            pads: list[Any] = [*(filler or (self.padding.pad_id,))] * count
            column = column + pads if self.padding.direction == "Right" else pads + column
        return column

    def piece(self, id_: int) -> str | None:
        found = self._added_pieces.get(id_)
        return self.model.vocabulary.pieces.get(id_) if found is None else found

    def id_of(self, piece: str) -> int | None:
        return self._added_ids.get(piece, self.model.vocabulary.ids.get(piece))

    def entries(self) -> Iterator[tuple[int, str]]:
        """Every id with its piece, in order, added tokens included."""
        return iter(sorted({**self.model.vocabulary.pieces, **self._added_pieces}.items()))

    @cached_property
    def size(self) -> int:
        """How many ids have a piece."""
        known = self.model.vocabulary.ids.get
        added = self._added_pieces.items()
        return len(self.model.vocabulary) + sum(known(piece) != id_ for id_, piece in added)

    @cached_property
    def special_ids(self) -> frozenset[int]:
        """Special added tokens, and control pieces."""
        controls = (id_ for id_, kind in self.model.vocabulary.kinds.items() if kind == "control")
        return frozenset((*controls, *(t.id for t in self.added_tokens.tokens if t.special)))

    @cached_property
    def _added_pieces(self) -> dict[int, str]:
        return {token.id: token.content for token in self.added_tokens.tokens}

    @cached_property
    def _added_ids(self) -> dict[str, int]:
        return {token.content: token.id for token in self.added_tokens.tokens}

    def decode(self, ids: Iterable[int], skip_special: bool = False) -> str:
        return decoded_text(self.decoder, self.decoder_input(ids, skip_special))

    def decoder_input(self, ids: Iterable[int], skip_special: bool = False) -> list[str]:
        """The pieces that the first decoder is given. An id without a piece is an error."""
        ids = list(ids)
        try:
            pieces = list(map(self._decodable.__getitem__, ids))
        except KeyError as error:
            raise TokenizerError(
                f"{self.origin.name} has no token with the id {error.args[0]}"
            ) from None
        if not skip_special:
            return pieces
        if isinstance(self.added_tokens, AddedTokensV2):  # It skips by id, and 0.23 by text.
            special = self._special_added_ids
            return [piece for id_, piece in zip(ids, pieces, strict=True) if id_ not in special]
        if self.decoder and self.decoder[0].sees_skipped:
            special = self._special_added_ids
            return ["" if id_ in special else piece for id_, piece in zip(ids, pieces, strict=True)]
        skipped = self._skipped
        return [piece for piece in pieces if piece not in skipped]

    @cached_property
    def _decodable(self) -> dict[int, str]:
        """`tokenizers` decodes a `normalized` added token to its normalized text."""
        tokens = self.added_tokens.tokens
        added = {t.id: self.normalize(t.content) if t.normalized else t.content for t in tokens}
        pieces = self.model.vocabulary.pieces
        if self.decoder and self.decoder[0].reads_model_pieces:
            added = {id_: spell(text.encode()) for id_, text in added.items() if id_ not in pieces}
        return pieces if added.items() <= pieces.items() else pieces | added

    @cached_property
    def _special_added_ids(self) -> frozenset[int]:
        return frozenset(token.id for token in self.added_tokens.tokens if token.special)

    @cached_property
    def _skipped(self) -> frozenset[str]:
        return frozenset(token.content for token in self.added_tokens.tokens if token.special)


def check_text(text: str) -> None:
    if not isinstance(text, str):
        raise TypeError(f"the text must be a str, not {type(text).__name__}")
    try:
        size = len(text) if text.isascii() else len(text.encode())
    except UnicodeEncodeError as error:
        raise TokenizerError(
            f"the text has a lone surrogate, U+{ord(text[error.start]):04X}, at character "
            f"{error.start}; it has no UTF-8 form"
        ) from None
    if size > MAX_TEXT_BYTES:
        raise TokenizerError(
            f"the text has {size:,} bytes, past the limit of {MAX_TEXT_BYTES >> 20} MB at once"
        )
