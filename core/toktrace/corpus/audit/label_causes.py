"""The causes of faults in which tokens are trained."""

from __future__ import annotations

from toktrace.base.wording import counted, quoted, quoted_list
from toktrace.corpus.audit.case import Case, Explanation, TemplateLine, capital, writer
from toktrace.corpus.audit.contents import contents, sample_of
from toktrace.corpus.audit.marker_causes import marker_fix
from toktrace.corpus.labels import IGNORED

_TAGS = "{% generation %}"


def _mask_maker(case: Case) -> str:
    """What chose the trained tokens, as the subject of a sentence."""
    seq = case.seq
    if seq.rule == "markers":
        return "the search for markers"
    if seq.pretokenized:
        names = ("labels", "completion_mask", "assistant_masks", "attention_mask")
        name = next((name for name in names if getattr(seq.pretokenized, name) is not None), None)
        return f"the column {name!r}" if name else "the lack of labels and masks"
    is_tagged = seq.prompt and seq.prompt.mask and seq.prompt.mask.source == "tags"
    return f"the template's {_TAGS} block" if is_tagged else "the mask"


def nothing_trained(case: Case) -> Explanation:
    lead = f"In {case.rows}, nothing is trained"
    if not case.seq.ids:
        return Explanation(f"{lead}: there are no tokens at all.", "Remove such rows.")
    fix = "Correct the code that makes the labels, or remove such rows."
    if case.seq.rule == "markers":
        fix = "Give markers that have the answer between them."
    elif case.seq.prompt:
        fix = f"Put the assistant's content and stop token inside {_TAGS}."
    return Explanation(
        f"{lead}: every label is -100, since {_mask_maker(case)} leaves no token in.",
        fix,
    )


def labels_length(case: Case) -> Explanation:
    name, seq = case.symptom.subject, case.seq
    return Explanation(
        f"In {case.rows}, a column is not as long as input_ids. {capital(case.it)} has "
        f"{counted(len(seq.ids), 'id')} and {len(getattr(seq.pretokenized, name)):,} in {name!r}.",
        "Truncate and pad every column together with input_ids.",
    )


def labels_shifted(case: Case) -> Explanation:
    shift = int(case.symptom.variant)
    return Explanation(
        f"In {case.rows}, the labels are shifted: labels[i] is input_ids[i {'+-'[shift < 0]} "
        f"{abs(shift)}]. The model shifts them by one itself, so it learns to "
        f"{'skip' if shift > 0 else 'repeat'} a token.",
        "Make labels[i] equal to input_ids[i], or -100.",
    )


def labels_differ(case: Case) -> Explanation:
    seq, at = case.seq, case.at
    label = quoted(case.controls.piece(seq.labels[at]))
    return Explanation(
        f"In {case.rows}, some labels differ from the ids. In {case.it}, input_ids[{at}] is "
        f"{seq.ids[at]} ({case.piece(at)}) and labels[{at}] is {seq.labels[at]} ({label}).",
        "Make the labels from the same ids, with -100 for each token that is not to be trained.",
    )


def padding_trained(case: Case) -> Explanation:
    count = case.seq.trained_count(case.symptom.tokens or range(0))
    return Explanation(
        f"In {case.rows}, padding is trained: {case.it} has {counted(count, 'label')} on the pad "
        f"token {case.piece(case.at)}. They are easy to predict, and drown the loss.",
        "Set the labels to -100 wherever attention_mask is 0, or leave padding to the collator.",
    )


def stop_masked(case: Case) -> Explanation:
    seq, stop = case.seq, case.piece(case.at)
    lead = (
        f"In {case.rows}, the stop token {stop} ends an answer but is masked, so the model does "
        "not learn to stop"
    )
    if seq.pretokenized and seq.ids[case.at] == case.controls.pad:
        return Explanation(
            f"{lead}. pad_token is that same token, so masking the padding by its id masks it too.",
            "Mask the padding by position (attention_mask), or use another pad_token.",
        )
    if (
        seq.prompt
        and seq.prompt.mask
        and seq.prompt.mask.source == "tags"
        and seq.rule != "markers"
    ):
        line = case.line_at(case.byte_at(case.at))
        message = f"{lead}: {writer(line)} writes it outside the {_TAGS} block."
        return Explanation(message, f"Move {stop} before {{% endgeneration %}}.", line=line)
    fix = "Train each answer through its stop token."
    if seq.rule == "markers":
        fix = f"Leave {stop} out of the instruction marker."
    return Explanation(f"{lead}: {_mask_maker(case)} leaves it out.", fix)


def _other_end_token(case: Case, stops: str, line: TemplateLine | None) -> Explanation:
    """Explain an answer that ends with a control token which is no stop token.

    If EOS follows it, it is most likely listed in a generation_config.json that was not read.
    """
    seq, last, origin = case.seq, case.piece(case.at), case.checker.pipeline.origin
    is_sure = "generation_config.json" in origin.configs or origin.format == "gguf"
    source = f", which {writer(line)} writes," if seq.prompt else ","
    outcome = "The EOS after it is masked" if case.symptom.variant else "EOS is never trained"
    return Explanation(
        f"In {case.rows}, the answer ends with {last}{source} but that is not a stop token "
        f"({stops}){'' if is_sure else ', and no generation_config.json was read'}. {outcome}, so "
        f"generation runs on unless it is told to stop at {last}.",
        f"Set eos_token to {last}, or add its id {seq.ids[case.at]} to eos_token_id in "
        "generation_config.json.",
        line=line,
        severity="note" if case.symptom.variant and not is_sure else None,
    )


def stop_missing(case: Case) -> Explanation:
    seq, controls = case.seq, case.controls
    stops = quoted_list(map(controls.piece, controls.declared_stops)) or "no file names one"
    lead = f"In {case.rows}, no stop token ({stops}) follows the answer, so the model does not "
    lead += "learn to stop"
    line = case.line_at(case.byte_at(case.at))
    if seq.ids[case.at] in controls.controls:
        return _other_end_token(case, stops, line)
    text = seq.labelled.encoded.text.rstrip() if seq.labelled.encoded else ""
    if spelled := next(filter(text.endswith, map(controls.piece, controls.declared_stops)), None):
        return Explanation(
            f"{lead}: {quoted(spelled)} is written, but encoded as plain text.",
            "Use a tokenizer that has it as an added token, and parses special tokens in text.",
            line=line,
        )
    if seq.prompt:
        fix = "End each assistant's turn with {{ eos_token }} in the template."
        return Explanation(f"{lead}: {writer(line)} ends the turn without one.", fix, line=line)
    if not seq.pretokenized:
        fix = "End each text with tokenizer.eos_token."
        return Explanation(f"{lead}. {case.trainer} adds none.", fix)
    if len(case.group.subjects) > 1 or case.group.count == 1:
        return Explanation(f"{lead}.", "Append the stop token's id to input_ids and labels.")
    return Explanation(
        f"{lead}. All of them have {counted(len(seq.ids), 'token')}, as if cut at a max_length.",
        "Unless they are packed, encode them again with a greater max_length, and a stop token.",
        severity=None if IGNORED in seq.labels else "note",
    )


def _content(case: Case) -> range | None:
    """The first words of the symptom's message."""
    index = case.symptom.message_index
    texts = [each.text for each in contents(case.seq.messages) if each.message_index == index]
    words = next(filter(None, map(sample_of, texts)), case.symptom.subject)
    return case.symptom.tokens or case.find(words[:40], index)


def prompt_trained(case: Case) -> Explanation:
    seq, tokens = case.seq, _content(case)
    what = case.message if seq.prompt else "the question"
    fix, line = "Set the labels to -100 up to the start of each answer.", None
    if seq.rule == "markers":
        fix = "Give an instruction marker that opens such turns too, or mask by generation tags."
    elif seq.prompt:
        fix = f"Keep only the assistant's turns inside {_TAGS}."
        line = case.line_at(case.byte_at(tokens.start)) if tokens else None
    return Explanation(
        f"In {case.rows}, part of the prompt is trained, so the model learns to write it: "
        f"{_mask_maker(case)} takes in {what}{f' at line {line.number}' if line else ''}.",
        fix,
        tokens,
        line,
    )


def everything_trained(case: Case) -> Explanation:
    message = f"In {case.rows}, every token of a chat is trained, the user's and the system's too."
    if case.options.trainer == "trl" and case.seq.prompt:
        message += " That is TRL's default for messages."
    if case.seq.prompt and case.is_cured(train_on="assistant"):
        name = " (assistant_only_loss=True)" if case.options.trainer == "trl" else ""
        fix = f"To train only the answers, use --train-on assistant{name}."
        return Explanation(message, fix, options={"train_on": "assistant"})
    return Explanation(message, "To train only the answers, give the rows as messages, or masks.")


def generation_prompt_trained(case: Case) -> Explanation:
    tokens = case.symptom.tokens or range(0)
    trained = [index for index in tokens if case.seq.is_trained(index)]
    line = case.line_at(case.byte_at(trained[0])) if case.seq.rule != "markers" else None
    return Explanation(
        f"In {case.rows}, {_mask_maker(case)} takes in "
        f"{case.pieces(case.seq.ids[index] for index in trained)}, which the generation prompt "
        "supplies at inference. The model never has to write that.",
        f"Start the trained part after {quoted(case.seq.format.generation_prompt)}.",
        range(trained[0], trained[-1] + 1),
        line,
    )


def answer_untrained(case: Case) -> Explanation:
    tokens = _content(case)
    message = (
        f"In {case.rows}, part of what the assistant says is not trained: {_mask_maker(case)} "
        f"leaves out {case.message}"
    )
    if case.seq.rule != "markers":
        line = case.line_at(case.byte_at(tokens.start)) if tokens else None
        fix = f"Put all of the assistant's turn inside {_TAGS}."
        return Explanation(f"{message}, which {writer(line)} writes.", fix, tokens, line)
    fix, options = marker_fix(case, "response")
    before = case.seq.ids[max(0, tokens.start - 5) : tokens.start] if tokens else []
    message += f". The response marker's ids are not before it; there stands {case.pieces(before)}."
    return Explanation(message, fix, tokens, options=options)
