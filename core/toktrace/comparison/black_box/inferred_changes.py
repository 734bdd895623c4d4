"""Changes to try that are read from the ids themselves: added tokens, limits and renumbering."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice

from toktrace.base.errors import TokenizerError
from toktrace.base.wording import counted, quoted, quoted_list
from toktrace.comparison.black_box.alignment import Place, added_counts, differing_places
from toktrace.comparison.black_box.option_changes import option_change
from toktrace.comparison.black_box.variants import (
    Answers,
    Change,
    Variant,
    editing_ids,
    editing_slot,
)
from toktrace.comparison.candidates import ABSENT
from toktrace.explain.spelling import Spelling
from toktrace.pipeline.options import added_token_options, find_option
from toktrace.pipeline.pipeline import Pipeline
from toktrace.pipeline.tokens import Tokens
from toktrace.stages.added_tokens import MATCHING_FLAGS, AddedToken, AddedTokens
from toktrace.stages.post_processors import IdTemplate, Padding, Truncation
from toktrace.stages.values import format_value

_MARKER = re.compile(r"<.+>|\[.+\]")
_MAX_TOKENS_TRIED = 4
_MAX_ADDED_AROUND = 8
_MAX_PLACES = 50


def inferred_changes(spelling: Spelling, variant: Variant, wrong: Answers) -> Iterator[Change]:
    yield from _limits(variant, wrong)
    yield from _renumberings(variant, wrong)
    frames: Counter[tuple[tuple[int, ...], tuple[int, ...]]] = Counter()
    new_tokens: dict[str, int] = {}
    nearby: Counter[int] = Counter()
    for text, theirs in wrong.items():
        try:
            tokens = variant.pipeline.tokenize(text, variant.flags)
        except TokenizerError:
            continue
        counts = added_counts(spelling, tokens, theirs), _counts_around(tokens, theirs)
        for before, after in dict.fromkeys(filter(None, counts)):
            if before + after <= _MAX_ADDED_AROUND:
                frames[tuple(theirs[:before]), tuple(theirs[len(theirs) - after :])] += 1
        for place in islice(differing_places(spelling, text.encode(), tokens, theirs), _MAX_PLACES):
            new_tokens.update(_new_tokens(spelling, text, place))
            ours = place.stretch.ours
            beside = tokens[max(0, ours.start - 1) : ours.stop + 1]
            nearby.update(id_ for id_, _, span in (*beside, *place.theirs) if span)
    added = [spelling.added[id_] for id_, _ in nearby.most_common() if id_ in spelling.added]
    yield from _token_changes(spelling.pipeline, added[:_MAX_TOKENS_TRIED])
    for (first, last), count in frames.most_common(2):
        # On one text, any ordinary ids could be passed off as added ones.
        if count > 1 or {*first, *last} <= spelling.pipeline.special_ids:
            yield from _frame_changes(spelling, list(first), list(last))
    for content, id_ in islice(new_tokens.items(), _MAX_TOKENS_TRIED):
        make = editing_slot(
            "added_tokens", partial(_with_tokens, {content}, [AddedToken(id_, content)])
        )
        name = f"added_tokens[{content}]"
        clause = f"{quoted(content)} were an added token with the id {id_}"
        yield Change("added_tokens", name, (ABSENT, str(id_)), clause, make, replaces=name)
    if len(new_tokens) > 1:
        more = [AddedToken(id_, content) for content, id_ in new_tokens.items()]
        make = editing_slot("added_tokens", partial(_with_tokens, new_tokens, more))
        clause = f"{quoted_list(new_tokens, 3)} were added tokens"
        values = ABSENT, counted(len(new_tokens), "added token")
        yield Change("added_tokens", "added_tokens", values, clause, make)


def unmatched_token_changes(pipeline: Pipeline, answers: Answers) -> Iterator[Change]:
    """Try removing all the added tokens that were typed but never given by the black box."""
    typed, given = "\0".join(answers), set(chain.from_iterable(answers.values()))
    tokens = pipeline.added_tokens.tokens
    lost = [token.content for token in tokens if token.id not in given and token.content in typed]
    if 1 < len(lost) < len(tokens):
        clause = f"{quoted_list(lost, 3)} were not added tokens"
        make = editing_slot("added_tokens", partial(_with_tokens, set(lost), ()))
        values = counted(len(lost), "added token"), ABSENT
        yield Change("added_tokens", "added_tokens", values, clause, make)


def _counts_around(tokens: Tokens, theirs: list[int]) -> tuple[int, int] | None:
    """How many ids stand before and after the text's own, special or not, if those are equal."""
    own = [id_ for id_, span in zip(tokens.ids, tokens.byte_spans, strict=True) if span]
    for at in range(_MAX_ADDED_AROUND if own else 0):
        if theirs[at : at + len(own)] == own:
            return at, len(theirs) - at - len(own)
    return None


def _frame_changes(spelling: Spelling, first: list[int], last: list[int]) -> Iterator[Change]:
    pipeline = spelling.pipeline
    if pipeline.origin.format == "gguf":
        for key, ids in (("bos_token_id", first), ("eos_token_id", last)):
            if len(ids) == 1 and ids[0] != (option := find_option(pipeline, key)).value:
                yield option_change("post_processor", option, ids[0])

    def shown(layout: list[int | None]) -> str:
        return " ".join("TEXT" if id_ is None else spelling.piece(id_) for id_ in layout)

    def with_frame(variant: Variant) -> Variant:
        single = [{"ids": first}, {"seq": "A"}, {"ids": last}]
        stage = IdTemplate(single, [{"seq": "A"}, {"seq": "B"}])
        changed = replace(variant.pipeline, post_processor=(stage,))
        return replace(variant, pipeline=changed, flags=variant.flags._replace(add_special=True))

    values = shown(pipeline.layout(True)), shown([*first, None, *last])
    clause = f"the post_processor gave {values[1]}"
    if values[0] != values[1] and (first or last):  # To add nothing is add_special's doing.
        clause += f" instead of {values[0]}"
        yield Change(
            "post_processor", "post_processor", values, clause, with_frame, replaces="ends"
        )


def _limits(variant: Variant, wrong: Answers) -> Iterator[Change]:
    """Truncation at the black box's longest answer, and padding to its shortest."""
    lengths = [(len(variant.ids(text) or ()), len(ids), ids) for text, ids in wrong.items()]
    longest = max((theirs for ours, theirs, _ in lengths if theirs < ours), default=0)
    for side in ("Right", "Left") if longest else ():
        cut = Truncation(longest, side, enabled=True)
        clause = f"it were truncated to {counted(longest, 'token')}, on the {side.lower()}"
        yield _limit("truncation", cut, str(longest), clause)
    if longest and variant.pipeline.layout(variant.flags.add_special)[-1:] != [None]:
        clause = f"its ids were cut after {longest:,}, with the token that ends them"
        make = editing_ids(lambda ids: ids[:longest])
        yield Change("post_processor", "truncation", (ABSENT, str(longest)), clause, make)
    padded = min((ids for ours, theirs, ids in lengths if theirs > ours + 1), key=len, default=[])
    for side, ids in (("Right", padded[::-1]), ("Left", padded)):
        if ids and ids[0] == ids[1]:
            padding = Padding({"Fixed": len(ids)}, side, pad_id=ids[0], enabled=True)
            clause = f"it were padded to {len(ids):,} with the id {ids[0]}, on the {side.lower()}"
            yield _limit("padding", padding, str(len(ids)), clause)


def _limit(slot: str, stage: Truncation | Padding, value: str, clause: str) -> Change:
    make = editing_slot(slot, lambda _: stage)
    return Change("post_processor", slot, (ABSENT, value), clause, make, replaces=slot)


def _renumberings(variant: Variant, wrong: Answers) -> Iterator[Change]:
    shifts: Counter[int] = Counter()
    for text, theirs in wrong.items():
        if len(ours := variant.ids(text) or []) == len(theirs):
            shifts.update(b - a for a, b in zip(ours, theirs, strict=True) if a != b)
    for shift, count in shifts.most_common(1):
        how = f"{abs(shift):,} {'higher' if shift > 0 else 'lower'}"
        kept = {"": frozenset[int](), " but a special token's": variant.pipeline.special_ids}
        for but, ids in kept.items() if count > 1 else ():
            make = editing_ids(partial(_renumbered, shift, ids))
            clause = f"every id{but} were {how}"
            yield Change("model", "model.vocab", ("its ids", how), clause, make, replaces="ids")


def _renumbered(shift: int, kept: frozenset[int], ids: list[int]) -> list[int]:
    return [id_ if id_ in kept else id_ + shift for id_ in ids]


def _token_changes(pipeline: Pipeline, nearby: list[AddedToken]) -> Iterator[Change]:
    """Try changing each added token near a difference, and then all of them at once."""
    for token in nearby:
        for option in added_token_options(pipeline, token.content):
            yield option_change("added_tokens", option, not option.value)
        name, make = f"added_tokens[{token.content}]", partial(_with_tokens, {token.content}, ())
        clause = f"{quoted(token.content)} were not an added token"
        values = "an added token", ABSENT
        yield Change("added_tokens", name, values, clause, editing_slot("added_tokens", make))
    listed = {token.id for token in pipeline.added_tokens.tokens}
    if controls := pipeline.special_ids - listed:
        ids = (i for i in (*sorted(controls), pipeline.model.unknown_id) if i is not None)
        more = tuple(AddedToken(id_, piece) for id_ in ids if (piece := pipeline.piece(id_)))
        edit = editing_slot("added_tokens", lambda old: replace(old, tokens=(*old.tokens, *more)))
        clause = "its control pieces were matched in the text"
        yield Change("added_tokens", "added_tokens", ("never matched", "matched"), clause, edit)
    if not nearby:
        return
    for name in MATCHING_FLAGS:
        for value in (True, False):
            values = format_value(not value), format_value(value)
            clause = f"{name} were {values[1]} for every added token"
            edit = editing_slot("added_tokens", partial(_with_all, name, value))
            yield Change("added_tokens", f"added_tokens[*].{name}", values, clause, edit)
    edit = editing_slot("added_tokens", lambda _: AddedTokens())
    clause = "no added token were matched in the text"
    yield Change("added_tokens", "added_tokens", ("matched", ABSENT), clause, edit)


def _new_tokens(spelling: Spelling, text: str, place: Place) -> Iterator[tuple[str, int]]:
    """Find texts that the black box treats as added tokens, and the known model does not."""
    for id_, piece, span in place.theirs[:_MAX_TOKENS_TRIED]:
        if spelling.pipeline.piece(id_) is None and span:
            source = text.encode()[slice(*span)].decode(errors="ignore")
            marker = _MARKER.search(source)
            if content := marker[0] if marker else source.strip():
                yield content, id_
        elif _MARKER.fullmatch(piece) and piece in text and id_ not in spelling.added:
            yield piece, id_


def _with_tokens(old: Container[str], new: Sequence[AddedToken], added: AddedTokens) -> AddedTokens:
    others = (token for token in added.tokens if token.content not in old)
    return replace(added, tokens=(*others, *new))


def _with_all(name: str, value: bool, added: AddedTokens) -> AddedTokens:
    return replace(added, tokens=tuple(replace(t, **{name: value}) for t in added.tokens))  # type: ignore[arg-type]
