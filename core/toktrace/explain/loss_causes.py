"""Find the stage and option to blame for one loss in a round trip.

Under BERT, "Café ." comes back as "cafe.", with three losses:

- "C" → "c" at 0..1. The normalizer recorded a change there. Turning its options off one at a time
  shows that `normalizer.lowercase` makes it. Likewise "é" → "e" is `normalizer.strip_accents`.
- " " → "" at 5..6. The pre-tokenizer drops every such space and the decoder should put it back, so
  the nearby tokens are decoded again with each decoder option flipped. With `decoder.cleanup` off,
  the space returns.

`LossCauses.of` lists the possible causes in the order in which they are tried.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum, auto
from functools import cached_property
from itertools import pairwise

from toktrace.base.errors import TokenizerError
from toktrace.explain.decoded import Decoded
from toktrace.explain.flips import other_values, variant
from toktrace.explain.rewrites import Rewrite, classify, option_behind
from toktrace.pipeline.flags import TEXT_ONLY
from toktrace.pipeline.options import Option, stage_options
from toktrace.pipeline.pipeline import NamedStage, Phase, Pipeline
from toktrace.pipeline.record import Change, StageOutput, record
from toktrace.stages.base import Decoder, TextStage
from toktrace.stages.decoders import decoded_text, decoder_outputs
from toktrace.stages.values import format_value
from toktrace.text.alignment import Span

_MAX_RUN_BYTES = 256


class LossKind(StrEnum):
    """What happened to the text. Trace files store these values."""

    REWRITTEN = auto()
    """Normalized, respaced, or left with a word marker in it."""
    UNKNOWN = auto()
    TOO_LONG = auto()
    """A word past WordPiece's limit, which also becomes the unknown token."""
    DROPPED = auto()
    """By the model or the decoder."""
    GARBLED = auto()
    ABSORBED = auto()
    """Whitespace taken by an added token's `lstrip` or `rstrip`."""
    TRUNCATED = auto()


@dataclass(frozen=True)
class Cause:
    phase: Phase
    stage: str
    """Its dotted name, such as `normalizer.1`."""
    kind: str
    """The stage's type, such as `Lowercase`."""
    setting: str | None
    """The option to blame, where the stage has one that decides."""
    label: str
    """A few words for a summary, such as `lowercased`."""
    note: str = ""
    loss_kind: LossKind = LossKind.REWRITTEN

    def __hash__(self) -> int:
        return hash(self.label)  # It is taken for each of a long text's losses.

    @property
    def culprit(self) -> str:
        return self.setting or f"{self.stage} ({self.kind})"


class _StageChanges:
    """One stage's changes, searched by input byte."""

    def __init__(self, named: NamedStage, output: StageOutput) -> None:
        self.named, self._output = named, output

    @cached_property
    def _changes(self) -> list[Change]:
        return [c for c in self._output.changes if c.kind not in ("spelled", "matched")]

    @cached_property
    def _starts(self) -> list[int]:
        return [change.byte_span[0] for change in self._changes]

    def change_at(self, start: int, end: int) -> Change | None:
        """The change that altered these bytes or, if there are none, that put text here."""
        first = max(0, bisect_left(self._starts, start) - 2)
        for change in self._changes[first : bisect_right(self._starts, end)]:
            left, right = change.byte_span
            if start < end:
                if left < end and start < right:
                    return change
            elif left <= start <= right and len(change.after) > len(change.before):
                return change
        return None


@dataclass
class LossCauses:
    """Finds causes for the losses of one text. Stages are traced only when needed."""

    decoded: Decoded
    text: str
    data: bytes
    parse_special: bool

    def __post_init__(self) -> None:
        self._pipeline = self.decoded.pipeline
        self._probed: dict[tuple[object, ...], Cause] = {}

    def unknown(self, lost: str) -> Cause:
        """The cause for text that became the unknown token."""
        model = self._pipeline.model
        label = f"lost as {self._pipeline.piece(model.unknown_id or 0)}"
        limit = model.settings().get("max_input_chars_per_word")
        if limit is not None and len(lost) > limit:
            label, note = f"a long word {label}", f"over {limit} characters"
            return self._model_cause(LossKind.TOO_LONG, label, note, "max_input_chars_per_word")
        note = "the vocabulary cannot spell it"
        return self._model_cause(LossKind.UNKNOWN, label, note, "unk_token", "unk_id")

    def _model_cause(self, kind: LossKind, label: str, note: str, *fields: str) -> Cause:
        """Blame the first of these options that the model has."""
        model = self._pipeline.model
        setting = next((f"model.{name}" for name in fields if name in model.settings()), None)
        return Cause("model", "model", model.kind, setting, label, note, kind)

    def of(self, span: Span, before: str, after: str) -> Cause:
        """The cause for the input at `span`, `before`, coming back as `after`."""
        return (
            self._marker_left_in(before, after)
            or self._absorbed(span, before)
            or self._rewritten(self._normalizers, span, before, after)
            or self._glued(span, before, after)
            or self._pre_tokenized(span, before, after)
            or self._earlier_in_run(span, before, after)
            or self._dropped(span, before, after)
            or self._by_decoders(span, before, after)
        )

    @cached_property
    def _normalizers(self) -> list[_StageChanges]:
        whole = self._pipeline
        if not whole.normalizer:
            return []
        early = variant(whole, "normalizers", lambda: replace(whole, pre_tokenizer=()))
        return list(self._changes(early, "normalizer"))

    @cached_property
    def _pre_tokenizers(self) -> list[_StageChanges]:
        return list(self._changes(self._pipeline, "pre_tokenizer"))

    def _changes(self, pipeline: Pipeline, phase: Phase) -> Iterator[_StageChanges]:
        outputs = record(pipeline, self.text, self.parse_special)
        for named, output in zip(pipeline.text_stages, outputs, strict=True):
            if named.phase == phase:
                yield _StageChanges(named, output)

    def _rewritten(
        self, stages: list[_StageChanges], span: Span, before: str, after: str
    ) -> Cause | None:
        """Blame the first of these stages that recorded a change at the span."""
        for changes in stages:
            if change := changes.change_at(*span):
                phase, name, stage, _ = changes.named
                assert isinstance(stage, TextStage)
                field = option_behind(stage, change, self.data)
                rewrite = classify(before, after)
                if not change.before and any(
                    f.name == field and f.metadata["marker"] for f in stage.option_fields()
                ):
                    note = "the decoder keeps it"
                    label = (
                        "prefix space kept" if rewrite is Rewrite.SPACES_ADDED else "prefix kept"
                    )
                    return Cause(phase, name, stage.kind, f"{name}.{field}", label, note)
                return Cause(phase, name, stage.kind, field and f"{name}.{field}", rewrite.value)
        return None

    def _pre_tokenized(self, span: Span, before: str, after: str) -> Cause | None:
        may_insert = any(o.is_marker for o in self._options if o.slot == "pre_tokenizer")
        if not before and not may_insert:
            return None
        return self._rewritten(self._pre_tokenizers, span, before, after)

    def _earlier_in_run(self, span: Span, before: str, after: str) -> Cause | None:
        """Look for an added space at the start of its run of spaces: a diff puts it last."""
        if before or not after.isspace():
            return None
        lead = self.data[max(0, span[0] - _MAX_RUN_BYTES) : span[0]]
        at = span[0] - len(lead) + len(lead.rstrip())
        if at == span[0]:
            return None
        found = self._rewritten(self._normalizers, (at, at), before, after)
        return found or self._pre_tokenized((at, at), before, after)

    def _tokens_at(self, span: Span) -> range:
        """The tokens that overlap a span, or else the one on each side of it."""
        first = bisect_right(self._token_ends, span[0])
        stop = bisect_left(self._token_starts, span[1])
        if first < stop:
            return range(first, stop)
        return range(max(0, stop - 1), min(first + 1, len(self._token_ends)))

    @cached_property
    def _token_starts(self) -> list[int]:
        return [start for start, _ in self.decoded.byte_spans]

    @cached_property
    def _token_ends(self) -> list[int]:
        return [end for _, end in self.decoded.byte_spans]

    def _is_in_a_token(self, span: Span) -> bool:
        return _covers([self.decoded.byte_spans[i] for i in self._tokens_at(span)], span)

    def _absorbed(self, span: Span, before: str) -> Cause | None:
        if not before.isspace() or not self._stripping_tokens:
            return None
        for index in self._tokens_at(span):
            start, end = self.decoded.byte_spans[index]
            content = self._stripping_tokens.get(self.decoded.ids[index])
            if content is not None and start <= span[0] < end:
                is_unknown = self.decoded.ids[index] == self._pipeline.model.unknown_id
                if is_unknown and content.encode() not in self.data[start:end]:
                    return self.unknown(before)  # The model gave it, so it absorbed nothing.
                side = "rstrip" if self.data[start : span[0]].decode().strip() else "lstrip"
                setting = f"added_tokens[{content}].{side}"
                label, kind = f"whitespace absorbed by {content}", LossKind.ABSORBED
                return Cause("added_tokens", "added_tokens", "AddedToken", setting, label, "", kind)
        return None

    @cached_property
    def _stripping_tokens(self) -> dict[int, str]:
        return {t.id: t.content for t in self._pipeline.added_tokens.tokens if t.lstrip or t.rstrip}

    def _dropped(self, span: Span, before: str, after: str) -> Cause | None:
        """Blame the model if no token covers the text, even when it is encoded alone."""
        if not before or after.strip("\ufffd"):
            return None
        if self._is_in_a_token(span):  # Its neighbours may have merged across it.
            if before.isspace() and " " in before:
                return None
            try:
                alone = self._pipeline.tokenize(before[0], TEXT_ONLY)
            except TokenizerError:
                return None
            if _covers(list(filter(None, alone.byte_spans)), (0, len(before[0].encode()))):
                return None
        note = "it has no piece, and there is no unknown token"
        return self._model_cause(LossKind.DROPPED, "dropped by the model", note, "unk_token")

    @cached_property
    def _options(self) -> list[Option]:
        return stage_options(self._pipeline)

    @cached_property
    def _affix_options(self) -> dict[str, dict[str, Option]]:
        """The options for a word's prefix and for its suffix, by slot."""
        by_side: dict[str, dict[str, Option]] = {"prefix": {}, "suffix": {}}
        for option in self._options:
            if side := option.field.metadata["affix"]:
                by_side[side][option.slot] = option
        return by_side

    def _marker_left_in(self, before: str, after: str) -> Cause | None:
        """Blame the decoder if the model's `##` or `</w>` shows in the decoded text."""
        for options in self._affix_options.values():
            option = options.get("model")
            if option and option.value and option.value in after and option.value not in before:
                own = options.get("decoder")
                note = f"{option.name} is {format_value(option.value)}, and no decoder removes it"
                return self._decoder_cause(own, f"{option.value} left in", note)
        return None

    def _glued(self, span: Span, before: str, after: str) -> Cause | None:
        """Blame the decoder if the space between two words is missing and it should add it."""
        start, end = span
        is_whole_gap = (
            self.data[max(0, start - 1) : start].strip() and self.data[end : end + 1].strip()
        )
        if after or not before.isspace() or not is_whole_gap or self._is_in_a_token(span):
            return None
        for options in self._affix_options.values():
            if own := options.get("decoder"):
                theirs = options.get("model")
                if theirs and theirs.value != own.value:
                    mine, other = format_value(own.value), format_value(theirs.value)
                    note = f"it is {mine}, but {theirs.name} is {other}"
                    return self._decoder_cause(own, "words glued together", note)
                cause = self._by_decoders(span, " ", "")
                return cause if cause.setting else self._decoder_cause(own, "words glued together")
        cause = self._by_decoders(span, " ", "")
        return cause if cause.setting else None

    def _decoder_cause(self, option: Option | None, label: str, note: str = "") -> Cause:
        members = self._pipeline.members("decoder")
        if not members:
            return Cause("decoder", "decoder", "Sequence", None, label, note)
        named = members[option.index if option else -1]
        setting = option.name if option else None
        return Cause("decoder", named.name, named.stage.kind, setting, label, note)

    def _by_decoders(self, span: Span, before: str, after: str) -> Cause:
        near = self._tokens_at(span)
        # The tokens before go along, so that what happens only at the start is not blamed.
        lead = self.decoded.ids[max(0, near.start - 2) : near.start]
        ids = self.decoded.ids[near.start : min(near.stop, near.start + 8) + 1]
        key = (len(lead), *lead, *ids, before, after)
        if key not in self._probed:
            self._probed[key] = self._probe_decoders(lead, ids, before, after)
        return self._probed[key]

    def _probe_decoders(self, lead: list[int], ids: list[int], before: str, after: str) -> Cause:
        """Find the decoder option whose flip brings the text back, or else the decoder at fault.

        `lead` holds the tokens before `ids`.
        """
        decoders, pieces = self._pipeline.decoder, self._pipeline.decoder_input(lead + ids)

        def count(chain: tuple[Decoder, ...]) -> int:
            """How often the first lost character comes out of `ids` under these decoders."""
            whole, start = decoded_text(chain, pieces), decoded_text(chain, pieces[: len(lead)])
            return whole.count(before[0]) - start.count(before[0])

        rewrite = classify(before, after)
        label, kind = rewrite.value, LossKind.REWRITTEN
        if before.isspace() and not after:
            label = "spaces removed"
        elif before and not after:
            label, kind = "dropped by the decoder", LossKind.DROPPED
        elif before and rewrite is not Rewrite.LOWERCASED:
            label, kind = "garbled by the decoder", LossKind.GARBLED
        if before and not after:
            now = count(decoders)
            for option in sorted(self._options, key=lambda option: option.is_marker):
                is_switch = option.slot == "decoder" and (option.type != "str" or option.choices)
                for value in other_values(self._pipeline, option)[:1] if is_switch else ():
                    stage = replace(decoders[option.index], **{option.field.name: value})
                    chain = (*decoders[: option.index], stage, *decoders[option.index + 1 :])
                    if count(chain) > now:
                        return replace(self._decoder_cause(option, label), loss_kind=kind)
        cause = replace(self._decoder_cause(None, label), loss_kind=kind)
        char = (before or after)[0]
        counts = ["".join(out).count(char) for out in (pieces, *decoder_outputs(decoders, pieces))]
        members = self._pipeline.members("decoder")
        for member, (was, now) in zip(members, pairwise(counts), strict=True):
            if (now < was) if before else (now > was):
                return replace(cause, stage=member.name, kind=member.stage.kind)
        return cause


def _covers(spans: list[Span], span: Span) -> bool:
    reached = span[0]
    for start, end in spans:
        if start <= reached:
            reached = max(reached, end)
    return reached >= span[1]
