"""A whole trace, in two orders: as it happened, for a terminal, and result first, for a page."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from toktrace.base.sequences import common_prefix_length
from toktrace.base.wording import clipped, counted, model_letter, span_label
from toktrace.explain.regions import differing_regions
from toktrace.report import shell
from toktrace.report.blocks import (
    CAUTION,
    Block,
    Column,
    Command,
    Fields,
    Paragraph,
    Part,
    Passage,
    Run,
    Section,
    Table,
    Text,
    dim,
    literal,
    phrase,
)
from toktrace.report.findings import finding_entry
from toktrace.report.options import flags_off
from toktrace.report.phases import phase_entries
from toktrace.report.round_trip import effect_entries, loss_blocks, round_trip_verdict
from toktrace.report.tokens import (
    distinct_labels,
    left_out,
    model_title,
    piece_list,
    settings_by_token,
    text_size,
    token_strip,
    token_table,
)
from toktrace.report.words import distinct_words, word_entries
from toktrace.stages.values import format_value
from toktrace.text.alignment import Span, utf8_len
from toktrace.text.spans import text_spans
from toktrace.tracefile.trace import ModelTrace, TextTrace
from toktrace.version import __version__

_REGIONS_TITLE = "Where the models split differently"
_EFFECTS_TITLE = "Settings that change this result"
_MAX_STEPS = 100
_MAX_OF_LONG_TEXT = 2000


class Limits(NamedTuple):
    """How much a page holds. It says what it leaves out."""

    tokens: int
    rows: int
    words: int
    chars: int


def full_report(trace: TextTrace) -> Iterator[Block]:
    """Every phase, each word's steps, the tokens, the round trip and the settings that matter."""
    for index, each in enumerate(trace.models):
        letter = Run(f"{model_letter(index)} ", "bold") if len(trace.models) > 1 else None
        title = model_title(each.model, counted(len(each.tokens), "token"))
        yield Part(phrase(letter, title), _in_order(each))
    if (regions := _regions(trace)) is not None:
        table = _region_table(trace.models, regions) if regions else Paragraph(dim("nowhere"))
        yield Part(Run(_REGIONS_TITLE + _in_opening(trace.models[0]), "bold"), [table])


def _in_order(trace: ModelTrace) -> Iterator[Block]:
    opening, within = trace.opening, _in_opening(trace)
    settings, token_count = _settings(trace)
    yield from _opening_note(trace)
    yield Section(f"Phases{within}", phase_entries(opening))
    yield Section(f"Steps for each word{within}", word_entries(distinct_words(opening.first_words)))
    yield Section("Tokens", token_table(trace, settings, token_count))
    trip, most = trace.round_trip, _MAX_OF_LONG_TEXT if within else None
    yield Section("Round trip", [round_trip_verdict(trip), *loss_blocks(trip, most, most)])
    yield Section(_EFFECTS_TITLE + within, effect_entries(opening.effects, opening.tokens))


def _in_opening(trace: ModelTrace) -> str:
    """For the title of what is only about the start of a long text."""
    opening = trace.opening
    return "" if opening is trace else f", in the first {text_size(opening.text)[1]}"


def _opening_note(trace: ModelTrace) -> Iterator[Block]:
    if trace.opening is not trace:
        yield Paragraph(
            f"The text is long, so only its first {text_size(trace.opening.text)[1]} are traced "
            "in depth, as a text of their own. The count of tokens, the round trip and any "
            "findings are of all of it, and `toktrace encode` lists every token.",
            CAUTION,
        )


def _settings(trace: ModelTrace) -> tuple[dict[int, str], int | None]:
    """What each token depends on and, if that is known for only the first few, for how many."""
    opening = trace.opening
    settings = settings_by_token(opening.effects)
    if opening is trace:
        return settings, None
    shared = common_prefix_length(opening.tokens.ids, trace.tokens.ids)
    return {at: names for at, names in settings.items() if at < shared}, shared or _MAX_OF_LONG_TEXT


def brief_report(trace: ModelTrace, limits: Limits) -> Iterator[Block]:
    """What fits a screen: the phases, the tokens, the round trip and the text's faults."""
    yield Paragraph(model_title(trace.model, counted(len(trace.tokens), "token")))
    yield Section(f"Phases{_in_opening(trace)}", phase_entries(trace.opening, limits.chars))
    yield Section("Tokens", token_table(trace, _settings(trace)[0], limits.rows))
    faults = (finding_entry(each) for each in trace.findings if each.is_fault and each.byte_spans)
    yield Section("", [round_trip_verdict(trace.round_trip, "round trip"), *faults])


def page_report(trace: TextTrace, limits: Limits) -> Iterator[Block]:
    """For each model: its tokens, its verdict and its faults, and then the depth."""
    regions = _regions(trace)
    facts = [*text_size(trace.text)]
    has_one_set = all(each.flags == trace.flags for each in trace.models)
    facts += flags_off(trace.flags) if has_one_set else []
    if regions is not None:
        cuts = f"cut differently in {counted(len(regions), 'place')}" if regions else "cut alike"
        facts.append(cuts + _in_opening(trace.models[0]))
    yield Paragraph(dim(" · ".join(facts)))
    yield from (Paragraph(Run(f"Left out: {told}", "warning")) for told in trace.left_out)
    labels = distinct_labels([each.model.label for each in trace.models])
    for each, label in zip(trace.models, labels, strict=True):
        facts = [each.model.origin.format, counted(len(each.tokens), "token")]
        facts += [] if has_one_set else flags_off(each.flags)
        title = model_title(each.model, *facts, label=label)
        yield Part(title, _result_first(each, regions or (), limits))
    if regions:
        table = _region_table(trace.models, regions[: limits.rows])
        yield Part(
            _REGIONS_TITLE + _in_opening(trace.models[0]),
            [table, *left_out(len(regions) - limits.rows, "place")],
        )


def _result_first(trace: ModelTrace, regions: Sequence[Span], limits: Limits) -> Iterator[Block]:
    opening, within, trip = trace.opening, _in_opening(trace), trace.round_trip
    settings, token_count = _settings(trace)
    yield from _opening_note(trace)
    yield from token_strip(
        trace, settings, regions, min(limits.tokens, token_count or limits.tokens)
    )
    yield round_trip_verdict(trip, "round trip")
    yield from (finding_entry(each) for each in trace.findings if each.severity != "note")
    notes = [finding_entry(each) for each in trace.findings if each.severity == "note"]
    words = distinct_words(opening.first_words)
    steps = [
        *word_entries(words[: limits.words], _MAX_STEPS),
        *left_out(len(words) - limits.words, "word"),
    ]
    prompt = [] if trace.origins is None else [Passage(clipped(trace.text, limits.chars))]
    sections = [
        Section("The prompt that the chat template makes", prompt),
        Section("Tokens and ids", token_table(trace, settings, limits.rows)),
        Section("Changes in the round trip", loss_blocks(trip, limits.rows, limits.chars)),
        Section(f"Steps for {counted(len(words), 'distinct word')}{within}", steps, is_detail=True),
        Section(f"Phases{within}", [*phase_entries(opening, limits.chars)], is_detail=True),
        Section(
            _EFFECTS_TITLE + within,
            [*effect_entries(opening.effects, opening.tokens)],
            is_detail=True,
        ),
        Section(counted(len(notes), "note"), notes, is_detail=True),
        Section("Source", [_source(trace)], is_detail=True),
    ]
    yield from (section for section in sections if section.body)


def _source(trace: ModelTrace) -> Block:
    origin = trace.model.origin
    facts = [
        (key, getattr(origin, key)) for key in ("source", "sha256", "engine", "preset", "pattern")
    ]
    facts += [(name, format_value(value)) for name, value in trace.model.changes]
    return Fields([(dim(name), value) for name, value in facts if value])


def reproduction(trace: TextTrace, max_chars: int) -> Iterator[Block]:
    """The text, and the command that traces it again, for a bug report."""
    text, models = trace.text, [each.model for each in trace.models]
    yield Passage(clipped(text, max_chars))
    lead = f"To reproduce it with toktrace {__version__}"
    if not all(model.origin.source for model in models):
        lead += ", with the tokenizer saved as MODEL"
    pair = trace.window_options.pair
    has_pair_file = pair is not None and (len(pair) > max_chars or not shell.is_argument(pair))
    if pair is not None:
        yield Passage(clipped(pair, max_chars))
        digest = hashlib.sha256(pair.encode()).hexdigest()
        told = f", with the second text as pair.txt, whose SHA-256 is {digest}"
        lead += told if has_pair_file else ""
    windows = shell.window_arguments(trace.window_options, has_pair_file=has_pair_file)
    # One command takes one --pattern, and one set of flags.
    is_joint = len({(each.model.origin.pattern, each.flags) for each in trace.models}) == 1
    alone = [([each.model], each.flags) for each in trace.models]
    commands = [
        f"toktrace trace {shell.model_arguments(group, flags, is_chat=trace.is_chat)}"
        f"{windows} --format markdown"
        for group, flags in ([(models, trace.flags)] if is_joint else alone)
    ]
    if len(text) <= max_chars:
        commands = [shell.with_text(command, text) for command in commands]
    else:
        digest = hashlib.sha256(text.encode()).hexdigest()
        lead += f", with the whole text as input.txt, whose SHA-256 is {digest}"
        commands = [f"{command} -f input.txt" for command in commands]
    yield Paragraph(lead + ":")
    yield from map(Command, commands)


def _regions(trace: TextTrace) -> list[Span] | None:
    """Where the models cut the text differently, or None unless several encoded the same text."""
    models = trace.models
    if len(models) < 2 or len({each.text for each in models}) > 1:
        return None
    if (opening := models[0].opening) is models[0]:
        return differing_regions(opening.text.encode(), [each.tokens.byte_spans for each in models])
    # The tokens are the whole text's, so the one across the opening's end is taken in as well.
    size = utf8_len(opening.text)
    spans = [list(_spans_before(each, 2 * size)) for each in models]
    found = differing_regions(models[0].text[: 2 * size].encode()[: 2 * size], spans)
    return [region for region in found if region[0] < size]


def _spans_before(trace: ModelTrace, byte: int) -> Iterator[Span]:
    return takewhile(lambda span: span[0] < byte, text_spans(trace.tokens.byte_spans))


def _region_table(models: Sequence[ModelTrace], regions: Sequence[Span]) -> Table:
    data = models[0].text.encode()
    columns = [
        Column("bytes", list(map(span_label, regions)), "dim", is_numeric=True),
        Column("text", [literal(data[start:end]) for start, end in regions]),
    ]
    for index, trace in enumerate(models):
        own_tokens = ((token.byte_span, token) for token in trace.tokens if token.byte_span)
        own = list(takewhile(lambda it: it[0][0] < regions[-1][1], own_tokens))
        cells: list[Text] = []
        at = 0
        for start, end in regions:
            while at < len(own) and own[at][0][1] <= start and own[at][0][0] < start:
                at += 1
            first = at
            while at < len(own) and own[at][0][0] < end:
                at += 1
            cells.append(piece_list([token for _, token in own[first:at]]))
        columns.append(Column(model_letter(index), cells))
    return Table(columns)
