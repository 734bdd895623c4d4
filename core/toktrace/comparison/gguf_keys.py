"""Name the GGUF key that removes a difference, by setting keys and looking again.

A GGUF's stages cannot be edited, but its keys can. If B lacks `tokenizer.ggml.pre` and so splits
`1045` otherwise than A, every `pre` is tried on B. Of those that make `1045` agree, the one that
agrees with A on the most other texts is reported, as `--set B:tokenizer.ggml.pre=llama-bpe`.
"""

from __future__ import annotations

import shlex
from bisect import bisect_left
from collections.abc import Hashable, Iterator
from dataclasses import replace
from operator import ne
from typing import TYPE_CHECKING, Any

from toktrace.base.cancellation import checkpoint
from toktrace.base.errors import TokenizerError
from toktrace.base.memo import Computed, cached_on_owner
from toktrace.base.wording import listed, model_letter
from toktrace.comparison.pair import ModelPair, spans_meet, text_tokens
from toktrace.explain.decoded import Decoded
from toktrace.explain.regions import unmatched_tokens
from toktrace.pipeline.config_keys import setting_text
from toktrace.pipeline.declared import PRE_KEY, is_gguf, uses_pre
from toktrace.pipeline.encoded import is_long
from toktrace.pipeline.flags import DEFAULT_FLAGS, EncodeFlags
from toktrace.pipeline.options import find_option, has_same_stages, with_options
from toktrace.pipeline.pipeline import Pipeline
from toktrace.stages.base import Splitter
from toktrace.stages.values import format_value
from toktrace.text.alignment import Span
from toktrace.text.tricky_texts import TRICKY_TEXTS

if TYPE_CHECKING:
    from toktrace.comparison.differences import Difference

_Settings = tuple[tuple[str, Any], ...]
"""Keys by a name that `with_options` takes, and their values."""

_TEXT_SWITCHES = (
    *("add_space_prefix", "remove_extra_whitespaces"),
    *(f"tokenizer.ggml.normalizer.{name}" for name in ("lowercase", "strip_accents", "nfc")),
)
_PROBES = (
    *(
        text
        for family in ("plain text", "digits", "Unicode forms")
        for text in TRICKY_TEXTS[family]
    ),
    *("a  b \n c\t\td\n\n\n  e", "~a ~~ `x` a/\nb", "L'été d'A"),
)
_NEARBY_BYTES, _CLOSE_BYTES = 300, 40
_MAX_CAUSES = 20


def with_gguf_keys(
    pair: ModelPair, text: str, flags: EncodeFlags, differences: list[Difference]
) -> list[Difference]:
    """The same differences, each naming the key and value that remove it, if any do."""
    sides = [side for side in (1, 0) if is_gguf(pair.pipelines[side])]
    by_cause: dict[Hashable, list[int]] = {}
    for index, each in enumerate(differences if sides else ()):
        if each.kind in ("tokens", "post_processor", "decoded"):
            end = each.byte_span if each.kind == "post_processor" else None
            by_cause.setdefault((each.kind, each.phase, each.setting, end), []).append(index)
    found = list(differences)
    known: list[list[_Settings]] = [[], []]
    for indexes in list(by_cause.values())[:_MAX_CAUSES]:
        for side in sides:
            alike = [differences[index] for index in indexes]
            if named := _searches(pair)[side].named(text, flags, alike, known[side]):
                for index, difference in zip(indexes, named, strict=True):
                    found[index] = difference
                break
    return found


def older_build_notes(pair: ModelPair, text: str, flags: EncodeFlags) -> list[str]:
    """A sentence for each GGUF for which llama.cpp b9222 gives this text other ids."""
    notes = []
    for side, pipeline in enumerate(pair.pipelines):
        if is_gguf(pipeline):
            from toktrace.formats.gguf.b9222 import changes_in_text

            if changes := changes_in_text(pipeline, text, flags):
                notes.append(
                    f"llama.cpp b9222 gives {model_letter(side)} other ids for this text than the "
                    f"later llama.cpp that is followed here: it "
                    f"{listed(change.behavior for change in changes)}."
                )
    return notes


@cached_on_owner
def _searches(pair: ModelPair) -> tuple[_KeySearch, _KeySearch]:
    return _KeySearch(pair, 0), _KeySearch(pair, 1)


class _KeySearch:
    """Tries the keys of one side, which is a GGUF, against the other side as it is."""

    def __init__(self, pair: ModelPair, side: int) -> None:
        # Not the pair itself, which owns this and would then be freed only by the collector.
        self._side, self._same = side, pair.same
        self._own, self._other = pair.pipelines[side], pair.pipelines[1 - side]
        self._variants: dict[_Settings, Pipeline | None] = {(): self._own}
        self._mismatches: dict[_Settings, frozenset[str]] = {}

    def named(
        self, text: str, flags: EncodeFlags, alike: list[Difference], known: list[_Settings]
    ) -> list[Difference]:
        """Differences of one cause, naming the key that removes the first. Empty if no key does.

        `known` has the settings that removed earlier causes. They are tried first, since one key
        may decide several stages, and the one that is chosen is added to them.
        """
        first, data = alike[0], text.encode()
        excerpt, span = _around(data, first.byte_span)
        mending = [
            settings
            for settings in dict.fromkeys((*known, *self._candidates(first)))
            if self._mends(settings, first.kind, excerpt, span, flags)
        ]
        if not mending:
            return []
        best = mending[0] if first.kind != "tokens" else min(mending, key=self._rank)
        breaks_others = first.kind == "tokens" and bool(self._failed(best) - self._failed(()))
        if (
            breaks_others
            and best[0][0] == PRE_KEY
            and len(self._failed(best)) > len(self._failed(()))
        ):
            return []  # A worse split that happens to agree here.
        known.append(best)
        if is_long(text):  # Each place is looked at in the text that is near it.
            is_mended = Computed[tuple[str, Span], bool](
                lambda near: self._mends(best, first.kind, *near, flags)
            )
            mended = [is_mended[_around(data, each.byte_span, _CLOSE_BYTES)] for each in alike]
        else:
            left = self._differing(best, first.kind, text, flags)
            mended = [left is not None and not _touches(left, each.byte_span) for each in alike]
        return [
            self._naming(each, best, breaks_others=breaks_others) if is_gone else each
            for each, is_gone in zip(alike, mended, strict=True)
        ]

    def _mends(
        self, settings: _Settings, kind: str, text: str, span: Span, flags: EncodeFlags
    ) -> bool:
        left = self._differing(settings, kind, text, flags)
        return left is not None and not _touches(left, span)

    def _candidates(self, difference: Difference) -> Iterator[_Settings]:
        if difference.kind == "post_processor":
            yield from self._frame_candidates()
            return
        if difference.phase == "added_tokens":
            yield from self._special_token_candidates(difference)
            return
        ignore = {each.model.settings().get("ignore_merges") for each in (self._own, self._other)}
        if difference.phase == "pre_tokenizer" or (difference.phase == "model" and len(ignore) > 1):
            yield from (((PRE_KEY, name),) for name in self._pre_names())
        switches = ("clean_spaces", "add_space_prefix") if difference.kind == "decoded" else None
        for name in switches or _TEXT_SWITCHES:
            yield from (((name, value),) for value in (True, False))
        yield from ((("metaspace.prepend_scheme", value),) for value in ("first", "never"))
        if (unknown := self._own_id(self._other.model.unknown_id)) is not None:
            yield (("unknown_token_id", unknown),)

    def _pre_names(self) -> list[str]:
        from toktrace.formats.gguf.pre_table import DISTINCT_NAMES, PRE_TABLE

        facts = self._own.origin.facts
        if not uses_pre(self._own):
            return []
        spelling = PRE_TABLE.get(facts.get(PRE_KEY, ""), PRE_TABLE["default"]).spelling
        names = (self._other.origin.facts.get(PRE_KEY), *DISTINCT_NAMES)
        return [
            name for name in names if name in PRE_TABLE and PRE_TABLE[name].spelling is spelling
        ]

    def _frame_candidates(self) -> Iterator[_Settings]:
        layout = self._other.layout(True)
        for role, end in (("bos", layout[:1]), ("eos", layout[-1:])):
            switch = f"add_{role}_token"
            yield from (((switch, value),) for value in (True, False))
            if end and (id_ := self._own_id(end[0])) is not None:
                yield ((f"{role}_token_id", id_),)
                yield (("seperator_token_id", id_),)
                yield (switch, True), (f"{role}_token_id", id_)

    def _special_token_candidates(self, difference: Difference) -> Iterator[_Settings]:
        theirs = {token.content: token for token in self._other.added_tokens.tokens}
        mine = {token.content for token in self._own.added_tokens.tokens}
        for token in (*difference.a_tokens, *difference.b_tokens):
            id_, added = self._own.id_of(token.piece), theirs.get(token.piece)
            if id_ is not None and (added or token.piece in mine):
                wanted = "NORMAL" if not added else "CONTROL" if added.special else "USER_DEFINED"
                yield ((f"token_type[{id_}]", wanted),)
        # The name is all that makes tokens absorb whitespace.
        yield from ((("general.name", name),) for name in (None, "Phi-3", "modern-bert"))

    def _own_id(self, other_id: int | None) -> int | None:
        piece = None if other_id is None else self._other.piece(other_id)
        return None if piece is None else self._own.id_of(piece)

    def _variant(self, settings: _Settings) -> Pipeline | None:
        """None if the settings change nothing, or llama.cpp would then refuse the file."""
        if settings not in self._variants:
            checkpoint()
            try:
                variant: Pipeline | None = with_options(self._own, dict(settings))
            except TokenizerError:
                variant = None
            if variant is not None:
                is_refused = not set(variant.origin.refusals) <= set(self._own.origin.refusals)
                if is_refused or has_same_stages(variant, self._own):
                    variant = None
            self._variants[settings] = variant
        return self._variants[settings]

    def _differing(
        self, settings: _Settings, kind: str, text: str, flags: EncodeFlags
    ) -> list[Span] | None:
        """Where differences of this kind are left with the settings. None if they cannot apply."""
        if (variant := self._variant(settings)) is None:
            return None
        a, b = (self._other, variant) if self._side else (variant, self._other)
        try:
            if kind == "post_processor":
                return self._differing_ends(a, b, len(text.encode()))
            if kind == "decoded":
                first, second = (Decoded.of(each, each.tokenize(text, flags)) for each in (a, b))
                return sorted(change.byte_span for change in first.changes_to(second))
            x, y = (text_tokens(each, text, flags.parse_special) for each in (a, b))
        except TokenizerError:
            return None
        regions = unmatched_tokens(
            x.byte_spans, y.byte_spans, lambda i, j: self._same[x.ids[i], y.ids[j]]
        )
        return [region.byte_span for region in regions]

    def _differing_ends(self, a: Pipeline, b: Pipeline, size_bytes: int) -> list[Span]:
        def ends(pipeline: Pipeline) -> list[list[str | None]]:
            return [list(map(pipeline.piece, ids)) for ids in pipeline.added_around()]

        sides = zip((0, size_bytes), ends(a), ends(b), strict=True)
        return [(at, at) for at, first, second in sides if first != second]

    def _failed(self, settings: _Settings) -> frozenset[str]:
        """The probe texts whose tokens differ with these settings."""
        if settings not in self._mismatches:
            self._mismatches[settings] = frozenset(
                text
                for text in _PROBES
                if self._differing(settings, "tokens", text, DEFAULT_FLAGS) != []
            )
        return self._mismatches[settings]

    def _rank(self, settings: _Settings) -> tuple[int, int, int]:
        """Lower is better. Of those that give the same ids, the one that also splits alike wins."""
        variant = self._variant(settings) or self._own
        ignore = {each.model.settings().get("ignore_merges") for each in (variant, self._other)}
        ends = self._differing(settings, "post_processor", "a", DEFAULT_FLAGS) or ()
        splits = sum(map(ne, _probe_words(variant), _probe_words(self._other)))
        return len(self._failed(settings)), splits, len(ignore) + len(ends)

    def _naming(self, found: Difference, settings: _Settings, *, breaks_others: bool) -> Difference:
        """The difference, with the keys as its cause in place of the stages made from them."""
        letter = model_letter(self._side)
        options = [(find_option(self._own, name), value) for name, value in settings]
        now = ["missing" if it.value is None else format_value(it.value) for it, _ in options]
        wanted = [format_value(value) for _, value in options]
        stated = listed(f"{it.name} is {old}" for (it, _), old in zip(options, now, strict=True))
        flags = shlex.join(
            word
            for it, value in options
            for word in ("--set", f"{letter}:{it.name}={setting_text(it.name, value)}")
        )
        caveat = ", though other texts then differ" if breaks_others else ""
        seen = found.seen or found.cause
        cause = f"{stated} in {letter}: {seen}. With another value they agree here{caveat}: {flags}"
        a, b = (wanted[0], now[0]) if self._side else (now[0], wanted[0])
        setting = options[0][0].name
        return replace(found, setting=setting, a=a, b=b, cause=cause, seen=seen, confirmed=True)


@cached_on_owner
def _probe_words(pipeline: Pipeline) -> list[list[str]]:
    """Each probe text as the splits alone cut it."""
    cut = [[text] for text in _PROBES]
    for step in pipeline.steps:
        if isinstance(step, Splitter):
            cut = [[word for text in texts for word in step.split(text).words] for texts in cut]
    return cut


def _around(data: bytes, span: Span, margin: int = _NEARBY_BYTES) -> tuple[str, Span]:
    """The part of a text that is near a span, and the span within it."""
    before = data[max(0, span[0] - margin) : span[0]].decode(errors="ignore")
    rest = data[span[0] : span[1] + margin].decode(errors="ignore")
    start = len(before.encode())
    return before + rest, (start, start + span[1] - span[0])


def _touches(sorted_spans: list[Span], span: Span) -> bool:
    at = bisect_left(sorted_spans, span[0], key=lambda each: each[1])
    return any(spans_meet(each, span) for each in sorted_spans[at : at + 2])
