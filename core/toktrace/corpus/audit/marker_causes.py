"""Why a marker is not found, what stands in its place, and which marker would be."""

from __future__ import annotations

from collections.abc import Iterator
from difflib import get_close_matches

from toktrace.base.sequences import common_prefix_length
from toktrace.base.wording import quoted, shell_word
from toktrace.corpus.audit.case import Case, Explanation

_SPELLINGS = "{}\n", "{}\n\n", "{}", " {}", "\n{}"


def marker_missing(case: Case) -> Explanation:
    seq, pipeline = case.seq, case.checker.pipeline
    instruction, response = case.checker.labeller.markers or ("", "")
    name = "instruction" if seq.labelled.markers and seq.labelled.markers.response else "response"
    marker = (instruction if name == "instruction" else response) or ""
    outcome = "every label is -100 and nothing is trained"
    if name == "instruction":
        outcome = "nothing marks where an answer ends, and later questions may be trained"
    message = f"The {name} marker {quoted(marker)} is not found in {case.rows}, so {outcome}."
    fix, options = marker_fix(case, name)
    if "\\n" in marker:
        message += " It has a backslash and an n, not a line end."
    encoded = seq.labelled.encoded
    if encoded and (at := encoded.text.encode().find(marker.encode())) >= 0:
        end = at + len(marker.encode())
        found = seq.tokens_at(at, end) or range(0)
        alone = pipeline.encode(marker, case.options.flags.text_only)
        there = seq.ids[found.start : found.stop]
        skipped = max(0, common_prefix_length(alone, there) - 2)
        dots = "…│" if skipped else ""
        merge = case.merge_across(end) or case.merge_across(at)
        message += (
            f" Its text is there, but not its ids: alone it is {dots}"
            f"{case.pieces(alone[skipped:])}, and in {case.row} it is {dots}"
            f"{case.pieces(there[skipped:])}"
            f"{f', where {merge}' if merge else ''}."
        )
        return Explanation(message, fix, found, options=options)
    instead = options.get(f"{name}_marker") or next(_marker_candidates(case, name), None)
    if instead is None:
        return Explanation(message, fix)
    turn = "an answer" if name == "response" else "a question"
    message += f" What stands before {turn} instead is {quoted(instead)}."
    tokens = case.find(instead)
    line = case.line_at(case.byte_at(tokens.start)) if tokens else None
    return Explanation(message, fix, tokens, line, options)


def _marker_candidates(case: Case, name: str) -> Iterator[str]:
    """The template's own headers, then the row's lines that are most like the given marker."""
    seq, encoded = case.seq, case.seq.labelled.encoded
    text = (
        encoded.text
        if encoded
        else case.checker.pipeline.decode([id_ for id_ in seq.ids if id_ in case.controls.known])
    )
    header = seq.format.headers[name == "response"]
    for id_ in case.controls.declared_stops:
        header = header.rpartition(case.controls.piece(id_))[2] or header
    own = [seq.format.generation_prompt] if name == "response" else []
    given = (case.checker.labeller.markers or ("", ""))[name == "response"] or ""
    starts = {line[: len(given.strip()) + 8].partition(": ")[0] for line in text.split("\n")}
    starts = {f"{start}:" if f"{start}:" in text else start for start in starts}
    alike = get_close_matches(given.strip(), sorted(starts), 2, 0.5)
    for each in (*own, header.lstrip(), *([given] if given in text else []), *alike):
        if each.strip() and each.strip() in text:
            core = each.strip()
            spellings = [each.rstrip(" "), *(form.format(core) for form in _SPELLINGS)]
            yield from (found for found in spellings if found in text and found != given)


def marker_fix(case: Case, name: str) -> tuple[str, dict[str, str]]:
    """Find a marker that removes the fault when it is tried, or two if both are missing."""
    hits = case.seq.labelled.markers
    others: list[dict[str, str]] = [{}]
    if name == "response" and case.options.instruction_marker and hits and not hits.instruction:
        others = [{"instruction_marker": text} for text in _marker_candidates(case, "instruction")]
    instruction, response = case.checker.labeller.markers or (None, None)
    for text in dict.fromkeys(_marker_candidates(case, name)):
        for other in others[:4]:
            options = {f"{name}_marker": text, **other}
            both = {"instruction_marker": instruction, "response_marker": response, **options}
            if case.is_cured(**both):
                flags = (f"--{k.replace('_', '-')} {shell_word(v)}" for k, v in options.items())
                return f"Use {' '.join(flags)}.", options
    return f"Give the text that stands before each {name} in these rows as the marker.", {}
