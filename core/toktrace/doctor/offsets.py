"""The offsets that `tokenizers` reports, where trimming them cuts into the text."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from toktrace.base.wording import listed, quoted
from toktrace.doctor.codes import MAX_EVIDENCE, report
from toktrace.doctor.finding import Finding
from toktrace.doctor.subject import Subject
from toktrace.doctor.wording import setting
from toktrace.pipeline.encoded import EncodedText
from toktrace.pipeline.flags import EncodeFlags
from toktrace.stages.post_processors import OffsetTrimming
from toktrace.stages.values import format_value
from toktrace.text.alignment import Span


class Cut(NamedTuple):
    """A token whose trimmed offsets miss a character: `Ġthe` at the start reported as `he`."""

    piece: str
    byte_span: Span
    true_text: str
    reported_text: str


def cut_offsets(subject: Subject, text: str, parse_special: bool = True) -> Iterator[Cut]:
    """Find the tokens whose trimmed offsets miss a character."""
    trimming = OffsetTrimming(subject.pipeline.post_processor)
    if not trimming.stages:
        return
    data = text.encode()
    tokens = EncodedText(subject.pipeline, text, EncodeFlags(False, parse_special)).tokens
    pieces = {id_: subject.pipeline.piece(id_) or "" for id_ in set(tokens.ids)}
    spaces = {
        id_: 0 if it in subject.added else trimming.spaces(it)[0] for id_, it in pieces.items()
    }
    columns = map(spaces.__getitem__, tokens.ids), tokens.byte_spans
    for index, (leading, span) in enumerate(zip(*columns, strict=True)):
        if (
            not leading
            or span is None
            or (leading * len(trimming.stages) == 1 and data[span[0] : span[0] + 1] == b" ")
        ):
            continue
        start, end = trimming.trimmed(span, leading, 0, is_first=index == 0)
        if data[span[0] : start].decode(errors="replace").strip():
            true, reported = (data[at:end].decode(errors="ignore") for at in (span[0], start))
            yield Cut(pieces[tokens.ids[index]], span, true.strip(), reported)


def offsets_finding(
    subject: Subject, text: str, parse_special: bool, has_spans: bool
) -> Iterator[Finding]:
    cuts = cut_offsets(subject, text, parse_special)
    if not (found := list(islice(cuts, MAX_EVIDENCE))):
        return
    flags = subject.options("add_prefix_space", "trim_offsets")
    flags = [o for o in flags if o.slot == "post_processor" or o.field.name == "add_prefix_space"]
    # Agreeing on the prefix space is the smaller change, so it is tried first.
    flips = [
        {option.name: not option.value}
        for field in ("add_prefix_space", "trim_offsets")
        for option in subject.options(field, slot="post_processor")
    ]
    options = subject.first_working_fix(
        flips, lambda changed: not any(cut_offsets(changed, text, parse_special))
    )
    first = found[0]
    yield report(
        "offsets-cut",
        f"The engine's offsets for {quoted(first.piece)} cover {quoted(first.reported_text)}, not "
        f"{quoted(first.true_text)}: trimming skips a space that is in the token but not at that "
        f"place in the text. Here {listed(f'{o.name} is {format_value(o.value)}' for o in flags)}.",
        setting(options) if options else "Set trim_offsets to false on the post_processor.",
        settings=[option.name for option in flags],
        tokens=[cut.piece for cut in found],
        example=None if has_spans else text,
        byte_spans=(cut.byte_span for cut in chain(found, cuts)) if has_spans else (),
        options=options,
        fix_kind="repair",
    )


def offsets_cut(subject: Subject) -> Iterator[Finding]:
    """Look for cut offsets in several short texts, since only some first words show them."""
    texts = (f"{word} {word}, {word}" for word in subject.lexicon.words)
    if text := next((text for text in texts if any(cut_offsets(subject, text))), None):
        yield from offsets_finding(subject, text, parse_special=True, has_spans=False)
