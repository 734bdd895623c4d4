"""The causes of faults where a prompt meets its answer, and at a row's two ends."""

from __future__ import annotations

from toktrace.base.sequences import common_prefix_length
from toktrace.base.wording import quoted
from toktrace.chat import Chat
from toktrace.corpus.audit.case import Case, Explanation, excerpt, writer
from toktrace.corpus.shapes import CompletionExample, PreferenceExample


def boundary_merge(case: Case) -> Explanation:
    seq, at, labelled = case.seq, case.at, case.seq.labelled
    if labelled.prompt_end:
        prompt = labelled.prompt_end.encoded
        end, alone = len(prompt.text.encode()), prompt.ids[at:]
    else:
        spans = (each.byte_span for each in labelled.answers if each.tokens.start == at)
        end, alone = (next(spans) or (0, 0))[0], seq.format.prompt_tail[1][-1:]
        at -= case.byte_at(at) == end
    across = seq.tokens_at(end, end) or range(at, at + 1)
    tokens = range(at, max(across.stop, at + 1))
    cause = case.merge_across(end) or "the text is split differently when more follows"
    line = case.line_at(end - 1)
    message = (
        f"In {case.rows}, tokens merge across the prompt's end, so the model is trained on a "
        f"boundary that it does not get at inference. Alone, the prompt of {case.row} ends in "
        f"{case.pieces(alone)}; with the answer it has {case.pieces(seq.ids[at : tokens.stop])}: "
        f"{cause}."
    )
    return Explanation(message, _boundary_fix(case, end), tokens, line)


def _boundary_fix(case: Case, end: int) -> str:
    example, row = case.seq.example, case.checked.row
    if (prompt := case.seq.prompt) is not None:
        if prompt.data[end : end + 1].isspace():
            return "Strip the whitespace from the start of such answers."
        return "End the template's generation prompt in a line end or a special token."
    assert isinstance(example, CompletionExample | PreferenceExample)
    text, data = str(example.prompt), row.data
    names = [n for n in ("completion", "chosen", "rejected") if isinstance(data.get(n), str)]
    space = text[len(text.rstrip()) :]
    moved = {"prompt": text.rstrip()} | {name: space + data[name] for name in names}
    spaced = {name: f" {data[name]}" for name in names}
    for changes, fix in (
        (moved, f"Move {quoted(space)} from the prompt's end to the completion's start."),
        ({n: data[n].lstrip() for n in names}, "Strip the whitespace from the completion's start."),
        (spaced, "Start the completion with a space."),
    ):
        if "prompt" in data and case.is_cured(row._replace(value={**data, **changes})):
            return fix
    return "End the prompt where a token ends, such as before a space or after a special token."


def prompt_not_prefix(case: Case) -> Explanation:
    labelled = case.seq.labelled
    assert labelled.prompt_end and labelled.encoded
    alone = labelled.prompt_end.encoded
    lead = f"In {case.rows}, the prompt's ids are not a prefix of those of prompt and completion"
    if case.symptom.variant:
        return Explanation(
            f"{lead}: post_processor ends the prompt with "
            f"{case.pieces(alone.ids[alone.own.stop :])} when it is encoded alone.",
            "Set add_eos_token to false, and end each completion with EOS yourself.",
        )
    asked, whole = alone.text.encode(), labelled.encoded.text.encode()
    at = case.token_start(common_prefix_length(asked, whole))
    line = None
    if case.seq.prompt and isinstance(
        example := case.seq.example, CompletionExample | PreferenceExample
    ):
        variables = {**example.variables, "add_generation_prompt": True}
        messages = case.seq.messages[: len(example.prompt or ())]
        line = case.line_at(at, case.render(Chat(tuple(messages), variables)))
    return Explanation(
        f"{lead}. For the prompt of {case.row}, {writer(line)} writes {excerpt(asked, at)}; with "
        f"the answer, {excerpt(whole, at)} stands there. The model is trained on a prompt that "
        "it does not get at inference.",
        "Write the answers as the model would go on from that prompt, or change the template so "
        "that both agree.",
        line=line,
    )


def bos_doubled(case: Case) -> Explanation:
    seq, bos, encoded = case.seq, case.piece(case.at), case.seq.labelled.encoded
    lead = f"In {case.rows}, the BOS token {bos} is doubled"
    if seq.prompt:
        line = case.line_at(case.byte_at((case.symptom.tokens or range(1))[-1]))
        message = f"{lead}: {writer(line)} writes it a second time."
        return Explanation(message, "Write bos_token once in the template.", line=line)
    if encoded is None:
        return Explanation(
            f"{lead}, as when a rendered chat is encoded with special tokens.",
            "Encode rendered text with add_special_tokens=False.",
        )
    if not encoded.own.start:
        return Explanation(f"{lead}: the text starts with two.", "Remove one.")
    fix = f"Remove {bos} from the start of the text"
    if case.options.trainer is None and case.is_cured(flags=case.options.flags.text_only):
        fix += ", or encode it with add_special_tokens=False (--no-add-special)"
    return Explanation(
        f"{lead}: the text starts with it, and post_processor adds another.", f"{fix}."
    )


def eos_doubled(case: Case) -> Explanation:
    return Explanation(
        f"In {case.rows}, the ids end with the stop "
        f"token {case.piece(case.at)} twice. A trainer or post_processor adds one to a text that "
        "does not end exactly in it.",
        "Strip the stop token, or the whitespace after it, from the end of the text.",
    )
