"""The causes of faults of a whole row: it has no ids, or it is too long."""

from __future__ import annotations

from toktrace.base.wording import clipped, counted, listed, quoted
from toktrace.chat import template_for
from toktrace.corpus.audit.case import Case, Explanation, capital, line_of
from toktrace.corpus.audit.faults import Fault
from toktrace.corpus.shapes import ChatExample

_MAX_REASON_CHARS = 90


def _problem(case: Case) -> str:
    problem = case.checked.labelled.problem
    return problem.message.rstrip(".") if problem else ""


def _other_reasons(case: Case) -> str:
    others = [clipped(reason, _MAX_REASON_CHARS) for reason in case.group.subjects[1:4]]
    return f" Among the others: {'; '.join(others)}." if others else ""


def _cannot(case: Case) -> str:
    return "No row can" if case.is_every_row else f"{capital(case.rows)} cannot"


def bad_row(case: Case) -> Explanation:
    row = case.checked.row
    place = f"{case.row} ({row.place})" if row.file else case.row
    rest = " The rest of that file was not read." if row.ends_file else ""
    lead = f"{_cannot(case)} be read. " if case.group.count > 1 else ""
    return Explanation(
        f"{lead}{capital(place)}: {_problem(case)}.{rest}{_other_reasons(case)}",
        "Correct or remove such rows: most trainers stop at the first.",
    )


def template_error(case: Case) -> Explanation:
    labelled, pipeline = case.checked.labelled, case.checker.pipeline
    failure = labelled.problem.failure if labelled.problem else None
    assert failure is not None
    message = f"{_cannot(case)} be rendered: {_problem(case)}.{_other_reasons(case)}"
    if failure.kind == "no template":
        return Explanation(message, "Give the template with --chat-template FILE.")
    fix = "Change such rows to what the template takes, or use another with --chat-template."
    if failure.kind == "syntax":
        fix = "Correct the template."
    elif failure.key:
        fix = f"Change {failure.key} in such rows, or use another template with --chat-template."
    source = pipeline.origin.chat_templates.get("default", "")
    if isinstance(labelled.example, ChatExample):
        source = template_for(pipeline, labelled.example.chat)
    sought = failure.cause[:20] if failure.kind == "refused" else failure.key or ""
    return Explanation(message, fix, line=line_of(source, failure.line, sought))


def unencodable(case: Case) -> Explanation:
    return Explanation(
        f"The tokenizer refuses {case.rows}: {_problem(case)}.",
        "Remove that text, or see what `toktrace doctor` says of the model.",
    )


def trainer_raises(case: Case) -> Explanation:
    return Explanation(f"At {case.rows}, {_problem(case)}.", "Correct or remove such rows.")


def row_dropped(case: Case) -> Explanation:
    return Explanation(
        f"{case.trainer} leaves out {case.rows}, since no label is left within max_length.",
        "Raise max_length, or shorten the prompts.",
    )


def mask_unknown(case: Case) -> Explanation:
    fix = "Give a template with {% generation %} tags with --chat-template, or name the markers."
    return Explanation(
        f"Which tokens are trained in {case.rows} cannot be known: {_problem(case)}. Their labels "
        "were not checked.",
        fix if case.seq.prompt else "Name the marker that opens each answer, or train every token.",
    )


def mask_approximate(case: Case) -> Explanation:
    return Explanation(
        f"The template has no generation tags, and the mask that was worked out for {case.rows} "
        f"has a caveat: {case.symptom.subject.rstrip('.')}.",
        "To settle it, give a template with {% generation %} tags with --chat-template.",
    )


def _limit(case: Case) -> str:
    """`max_length 1,024 (the default of TRL 1.20.0)`."""
    if stored := case.checker.stored_limit:
        return f"a max_length of {stored.tokens} ({stored.source})"
    origin = "" if case.options.max_length else f" (the default of {case.trainer})"
    return f"max_length {case.checker.limit}{origin}"


def _longer(case: Case, message: str) -> Explanation:
    """Advise the `max_length` that the longest of these rows needs, if that removes the fault."""
    length, positions = case.group.needed_length, case.checker.positions
    if positions and length > positions.tokens:
        fix = (
            f"Shorten or split such rows: they need a max_length of up to {length}, and the "
            f"model takes {positions.tokens:,}."
        )
        return Explanation(message, fix)
    if not case.is_cured(case.group.worst, max_length=length):
        return Explanation(message, "Raise max_length, or shorten such rows.")
    rows = "these rows" if case.group.count > 1 else "the row"
    fix = f"Raise max_length to {length}, or shorten {rows}."
    return Explanation(message, fix, options={"max_length": length})


def answer_lost(case: Case) -> Explanation:
    seq = case.seq
    start = seq.answers[0].tokens.start
    outcome = "only the prompt is trained" if seq.rule == "all" else "nothing is trained"
    message = (
        f"In {case.rows}, the answer lies wholly past {_limit(case)}, so after truncation "
        f"{outcome}. The prompt{f' of {case.row}' if case.group.count > 1 else ''} "
        f"alone takes {counted(start, 'token')}."
    )
    span = case.message_span(0)
    if span and (tokens := seq.tokens_at(span[0], span[0])) and tokens.start > max(start / 2, 16):
        message += f" The template writes {tokens.start:,} of them before the first message."
    return _longer(case, message)


def answer_cut(case: Case) -> Explanation:
    seq, cut = case.seq, case.seq.cut
    lost = seq.trained_count(range(cut.start, min(cut.stop, case.symptom.needed_length)))
    what = (
        "the text"
        if seq.rule == "all" and not seq.labelled.prompt_end and not seq.prompt
        else "an answer"
    )
    loses_stop = not case.controls.stops.isdisjoint(seq.ids[cut.start : cut.stop])
    stop = ", the stop token among them" if lost > 1 else ", the stop token"
    return _longer(
        case,
        f"In {case.rows}, {what} is cut at {_limit(case)}. {capital(case.it)} loses "
        f"{counted(lost, 'trained token')}{stop if loses_stop else ''}.",
    )


def past_positions(case: Case) -> Explanation:
    positions = case.checker.positions
    assert positions is not None
    return Explanation(
        f"After truncation, {case.rows} can be as long as {case.group.needed_length:,} tokens, "
        f"past {positions.source}. The model fails there, or reads positions it never learned.",
        f"Shorten such rows to {positions.tokens} tokens, unless you are extending the context.",
    )


def pair_equal(case: Case) -> Explanation:
    if case.symptom.fault is Fault.PAIR_EQUAL:
        return Explanation(
            f"In {case.rows}, chosen and rejected have the same ids, so the pair teaches nothing.",
            "Remove such rows.",
        )
    lost = (
        "" if case.seq.labelled.trained_count else " The prompt alone fills it, so both are lost."
    )
    return _longer(
        case,
        f"In {case.rows}, chosen and rejected are equal after truncation at {_limit(case)}, so the "
        f"pair teaches nothing. In {case.it} they differ only after {case.at:,} tokens.{lost}",
    )


def id_out_of_range(case: Case) -> Explanation:
    column, known = case.symptom.variant, case.controls.known
    fix = "Encode the data again with this model's tokenizer, and any tokens that you added to it."
    if column == "labels":
        fix = (
            "Make each label its token's id, or -100: no other value marks a token as not trained."
        )
    return Explanation(
        f"In {case.rows}, {column} has ids that are out of range or not in the vocabulary: "
        f"{listed(case.group.subjects)}. The ids of {case.checker.pipeline.label} run from "
        f"{min(known, default=0)} to {max(known, default=0)}.",
        fix,
    )


def id_past_embeddings(case: Case) -> Explanation:
    return Explanation(
        f"In {case.rows}, there are added tokens whose ids are out of range for vocab_size "
        f"{case.controls.vocab_size} in config.json: {case.subjects}. The model has no embedding "
        "for them.",
        "Call resize_token_embeddings, and train the embeddings and lm_head too.",
    )


def untrained_token(case: Case) -> Explanation:
    first = case.checker.untrained[case.seq.ids[case.at]]
    return Explanation(
        f"In {case.rows}, there are tokens whose embeddings look untrained: {case.subjects}. "
        f"The candidate {quoted(first.piece)} scores {first.score:.2f} ({first.reason}), where the "
        "median token has 1. Such tokens can make the loss jump, and the model garbles them.",
        "Train the embeddings and lm_head too (with LoRA, name them in modules_to_save), or keep "
        "these tokens out of the data. `toktrace vocab MODEL --only untrained` lists them all.",
    )


def unknown_token(case: Case) -> Explanation:
    source = f", for {case.subjects}" if case.subjects else ""
    return Explanation(
        f"In {case.rows}, there is the unknown token "
        f"{quoted(case.controls.piece(case.seq.ids[case.at]))}{source}. That text is lost.",
        "Replace that text, or use a tokenizer that covers it.",
    )
