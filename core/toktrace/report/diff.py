"""A comparison of two models: the verdict, each difference with its cause, and what was checked."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING

from toktrace.base.wording import counted, listed, span_label
from toktrace.comparison.declared.declarations import Status
from toktrace.report.blocks import (
    ELLIPSIS,
    FAIL,
    PASS,
    Block,
    Entry,
    Fields,
    Joined,
    Paragraph,
    Role,
    Run,
    Section,
    Text,
    dim,
    literal,
    phrase,
)
from toktrace.report.chats import chat_summary
from toktrace.report.proof import example_text, proof_blocks
from toktrace.report.tokens import piece_list

if TYPE_CHECKING:
    from toktrace.comparison.comparison import Comparison, SampleChats
    from toktrace.comparison.differences import Difference
    from toktrace.comparison.hunt import Hunt
    from toktrace.comparison.inventory import Inventory, ListComparison
    from toktrace.pipeline.tokens import Token

_MAX_TOKENS = 16
_MAX_SOURCE_BYTES = 160
_MAX_PLACES, _MAX_CHAT_PLACES = 10, 2
_MAX_ENTRIES = 5
_HEADINGS = {
    "tokens": "split differently",
    "post_processor": "added or cut",
    "decoded": "decoded differently",
    "renumbered": "renumbered",
    "refused": "refused by one",
    "prompt": "rendered differently",
    "declared": "declared differently",
}
_SCOPE_TITLES: dict[Status, tuple[str, Role]] = {
    Status.SAME: ("Declared alike", "dim"),
    Status.NOT_COMPARED: ("Not compared", "warning"),
}


def comparison_report(comparison: Comparison, *, with_hunt: bool = True) -> Iterator[Block]:
    """The verdict, the differences grouped by setting, and then what the files list.

    A front that shows the proof and the counterexamples by itself leaves them out here.
    """
    for side, label in zip("AB", comparison.labels, strict=True):
        yield Paragraph(label, _side(side))
    if comparison.proof and with_hunt:
        yield Section("", list(proof_blocks(comparison)))
    example = []
    if comparison.hunt and comparison.text is not None:
        example = [Paragraph(example_text(comparison.text), Run("Counterexample  ", "bold"))]
    if not (comparison.proof and comparison.same):
        yield Section("", [*example, verdict(comparison)])
    data = (comparison.text or "").encode()
    groups: dict[tuple[str, str, str], list[Difference]] = {}
    for each in comparison.differences:
        groups.setdefault((each.kind, each.phase, each.setting), []).append(each)
    said: set[str] = set()
    yield from (Section("", [_group(group, data, said)]) for group in groups.values())
    if comparison.hunt and with_hunt:
        yield from _other_examples(comparison.hunt, said)
    if comparison.chats:
        yield _sample_chats(comparison.chats)
    if comparison.inventory:
        yield Section("", list(_inventory(comparison, comparison.inventory)))
    if scope := list(scope_blocks(comparison)):
        yield Section("", scope)


def counterexamples(comparison: Comparison) -> list[tuple[str, Block]]:
    """Each text that the hunt found, with its difference."""
    said: set[str] = set()
    examples = comparison.hunt.examples if comparison.hunt else ()
    return [(text, _difference_block(found, text.encode(), said)) for text, found in examples]


def verdict(comparison: Comparison) -> Paragraph:
    counts = comparison.token_counts
    if not comparison.same:
        facts = [f"{counted(counts[0], 'token')} in A, {counts[1]:,} in B"] if counts else []
        at_least = "" if comparison.explained_bytes is None else "at least "
        head: Text = Run(at_least + counted(len(comparison.differences), "difference"), "error")
        if comparison.same_ids and {it.kind for it in comparison.differences} == {"decoded"}:
            places = counted(len(comparison.differences), "place")
            differ = Run(f"the decodes differ in {at_least}{places}", "error")
            head = phrase(differ, dim(" · "), Run("the ids are equal", "good"))
            facts = [counted(counts[0], "token")] if counts else []
        return Paragraph(phrase(head, dim("".join(f" · {fact}" for fact in facts))), FAIL)
    text = "no difference found on the texts tried"
    if counts:
        equal = listed(f"equal {name}" for name in comparison.checked)
        text = f"same: {counted(counts[0], 'token')}, {equal}"
    return Paragraph(Run(text, "good"), PASS)


def scope_blocks(comparison: Comparison) -> Iterator[Block]:
    """What the verdict does and does not cover."""
    groups: dict[Status, dict[str, list[str]]] = {status: {} for status in Status}
    for found in comparison.declared:
        groups[found.status].setdefault(found.note, []).append(found.setting)
    if comparison.hunt:
        yield Paragraph(dim(_effort(comparison.hunt, comparison.proved)))
    yield from (Paragraph(Run(note, "warning")) for note in comparison.notes)
    if comparison.hunt:
        for status, (title, role) in _SCOPE_TITLES.items():
            parts = [
                listed(names, len(names)) + (f" ({note})" if note else "")
                for note, names in groups[status].items()
            ]
            if parts:
                yield Paragraph(Run(f"{title}: {'; '.join(parts)}.", role))
        return
    blamed = {difference.setting for difference in comparison.differences}
    differing = chain.from_iterable(groups[Status.DIFFERENT].values())
    if others := [name for name in differing if name not in blamed]:
        also = f"Beyond this input, the models differ in {listed(others)}"
        yield Paragraph(Run(f"{also}: compare them with no input to see how.", "warning"))


def place(difference: Difference, data: bytes) -> Text | None:
    """`bytes 3..7  text`, or None for a difference that has no place. `data` is the text."""
    is_of_chat = (difference.kind, difference.phase) == ("refused", "chat_template")
    if difference.kind in ("renumbered", "declared") or is_of_chat:
        return None
    start, end = difference.byte_span
    whose = " of A's prompt" if difference.kind == "prompt" else ""
    source = literal(data[start : min(end, start + _MAX_SOURCE_BYTES)], "bold")
    more = ELLIPSIS if end - start > _MAX_SOURCE_BYTES else None
    return phrase(dim(f"bytes {span_label((start, end))}{whose}  "), source, more)


def token_rows(difference: Difference) -> list[Paragraph]:
    """Each side's pieces and ids at the place."""
    sides = {"A": difference.a_tokens, "B": difference.b_tokens}
    rows = [Paragraph(_tokens(tokens), _side(side)) for side, tokens in sides.items()]
    return rows if any(sides.values()) else []


def cause(difference: Difference) -> Paragraph:
    confirmed = " (confirmed by changing it)" if difference.confirmed else ""
    return Paragraph(difference.cause + confirmed)


def _new_in_cause(difference: Difference, said: set[str]) -> list[Paragraph]:
    """The cause, less what is in `said` already. It is added to that."""
    found = [cause(difference)]
    if difference.reason in said:
        is_new = difference.seen and difference.cause not in said
        found = [Paragraph(difference.seen)] if is_new else []
    said.update((difference.reason, difference.cause))
    return found


def _difference_block(difference: Difference, data: bytes, said: set[str]) -> Block:
    if (head := place(difference, data)) is None:
        return cause(difference)
    return Entry(head, [*token_rows(difference), *_new_in_cause(difference, said)])


def _side(letter: str) -> Run:
    return Run(f"{letter} ", "bold")


def _tokens(tokens: Sequence[Token]) -> Text:
    if not tokens:
        return dim("no token")
    ids = " ".join(str(token.id) for token in tokens[:_MAX_TOKENS])
    more = f" and {len(tokens) - _MAX_TOKENS:,} more" if len(tokens) > _MAX_TOKENS else ""
    return phrase(piece_list(tokens, "differs", _MAX_TOKENS), dim(f"  {ids}{more}"))


def _group(group: list[Difference], data: bytes, said: set[str]) -> Entry:
    first = group[0]
    setting = (
        None if first.setting == first.phase else phrase(Run(first.setting, "bold"), dim(" · "))
    )
    places = f" in {len(group):,} places" if len(group) > 1 else ""
    head = phrase(
        Run(first.phase, "accent"), dim(" · "), setting, dim(_HEADINGS[first.kind] + places)
    )
    shown = group if len(group) <= _MAX_PLACES else _unlike_each_other(group)
    body = [_difference_block(each, data, said) for each in shown]
    if len(group) > len(shown):
        body.append(Paragraph(dim(f"and {len(group) - len(shown):,} more; --format json has all")))
    return Entry(head, body)


def _unlike_each_other(group: list[Difference]) -> list[Difference]:
    """Where only some places are shown, a word that differs many times is shown once."""
    shown: dict[tuple[tuple[int, ...], ...], Difference] = {}
    for each in group:
        ids = tuple(tuple(token.id for token in side) for side in (each.a_tokens, each.b_tokens))
        shown.setdefault(ids, each)
        if len(shown) == _MAX_PLACES:
            break
    return list(shown.values())


def _title(title: str, text: str) -> Text:
    return phrase(Run(title.ljust(12), "bold"), text)


def _inventory(comparison: Comparison, inventory: Inventory) -> Iterator[Block]:
    """A setting that a reader derived is listed only if a difference was traced to it."""
    examples = comparison.hunt.examples if comparison.hunt else ()
    blamed = {it.setting for it in (*comparison.differences, *(found for _, found in examples))}
    settings = [it for it in inventory.settings if not it.derived_in or it.setting in blamed]
    count = (
        counted(len(settings), "difference") if settings else "no difference among those compared"
    )
    rows = [
        (Run(name, "accent"), Joined((phrase(_side("A"), a), phrase(_side("B"), b)), "  "))
        for name, a, b, _ in settings
    ]
    body: list[Block] = [Fields(rows)] if rows else []
    if phases := listed(it.derived_in for it in inventory.settings if it not in settings):
        body.append(
            Paragraph(dim(f"Left out: what the format implies for {phases}. --format json has it."))
        )
    yield Entry(_title("Settings", count), body)
    lists = {
        "Vocabulary": inventory.vocabulary,
        "Merges": inventory.merges,
        "Scores": inventory.scores,
    }
    yield from (_list_entry(title, compared) for title, compared in lists.items() if compared)


def _list_entry(title: str, compared: ListComparison) -> Entry:
    a, b = compared.counts
    sizes = f"{a:,} in both" if a == b else f"{a:,} in A, {b:,} in B"
    groups = [
        (f"{len(only):,} only in {side}", only)
        for side, only in zip("AB", compared.only, strict=True)
    ]
    body = []
    for label, items in (*groups, (compared.note, compared.changed)):
        if items:
            shown = [literal(item, "differs") for item in items[:_MAX_ENTRIES]]
            more = [ELLIPSIS] if len(items) > _MAX_ENTRIES else []
            body.append(Paragraph(Joined((f"{label}:", *shown, *more), "  ")))
    return Entry(
        _title(title, f"the same, {sizes}" if compared.is_same and a == b else sizes), body
    )


def _other_examples(hunt: Hunt, said: set[str]) -> Iterator[Block]:
    entries = [
        Entry(
            phrase(example_text(text), "  ", Run(found.setting, "accent")),
            _new_in_cause(found, said),
        )
        for text, found in hunt.examples[1:]
    ]
    if entries:
        yield Section("Other counterexamples", entries)


def _sample_chats(chats: SampleChats) -> Section:
    if chats.chat is None:
        return Section("", [Paragraph(f"{counted(chats.count, 'sample chat')} give equal ids.")])
    data = (chats.text or "").encode()
    said: set[str] = set()
    places = [_difference_block(each, data, said) for each in chats.differences[:_MAX_CHAT_PLACES]]
    return Section("Smallest chat that differs", [Paragraph(chat_summary(chats.chat)), *places])


def _effort(hunt: Hunt, are_ids_proved: bool) -> str:
    effort = hunt.effort
    entries = f", with {effort.entry_count:,} vocabulary entries" if effort.entry_count else ""
    tried = f"{counted(effort.text_count, 'text')} ({counted(effort.size_bytes, 'byte')}{entries})"
    sentences = [f"Tried {tried}: {', '.join(effort.families)}."]
    if effort.unencodable_count:
        sentences.append(f"Of those, {effort.unencodable_count:,} could not be encoded.")
    if not effort.is_complete and not hunt.examples:
        sentences.append("It stopped at its limit of work, so the entries are a sample.")
    if not hunt.examples:
        unproved = "that other texts decode alike" if are_ids_proved else "that no other text does"
        found = "On those, no difference found" if are_ids_proved else "None of them differs"
        sentences.append(f"{found}, which is no proof {unproved}.")
    return " ".join(sentences)
