"""The checks of a sequence's ids and labels. They run on every row, so they must be quick."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from toktrace.base.sequences import common_prefix_length
from toktrace.corpus.audit.faults import Fault, Symptom
from toktrace.corpus.audit.sequence import TURN_END_TOKENS, CheckedSequence
from toktrace.corpus.labels import IGNORED, Answer
from toktrace.corpus.labels.rules import trained_ranges

_SHIFTS = (1, -1, 2, -2)


def one(index: int) -> range:
    return range(index, index + 1)


def given_ids(seq: CheckedSequence) -> Iterator[Symptom]:
    """Check a row's own ids against the vocabulary, and its own labels against its ids."""
    if seq.pretokenized is None:
        return
    ids, labels, known = seq.ids, seq.labels, seq.controls.known
    for name, values, allowed in (("input_ids", ids, ()), ("labels", labels, (IGNORED,))):
        if strays := set(values).difference(known, allowed):
            at = next(index for index, value in enumerate(values) if value in strays)
            yield Symptom(Fault.ID_OUT_OF_RANGE, one(at), str(values[at]), name)
            break
    for name, column in vars(seq.pretokenized).items():
        if column is not None and len(column) != len(ids):
            yield Symptom(Fault.LABELS_LENGTH, one(min(len(column), len(ids) - 1)), name)
            return
    stretches = trained_ranges(labels) if labels != ids else []
    for each in stretches:
        same = common_prefix_length(labels, ids, each.start, each.start)
        if same < len(each):
            shift = next((by for by in _SHIFTS if _is_shifted(seq, stretches, by)), None)
            fault = Fault.LABELS_DIFFER if shift is None else Fault.LABELS_SHIFTED
            yield Symptom(fault, one(each.start + same), variant=str(shift or ""))
            return


def _is_shifted(seq: CheckedSequence, stretches: list[range], by: int) -> bool:
    """Whether each label is the id that many places on. Those at the row's ends may be anything."""
    inner = [(max(each.start, -by), min(each.stop, len(seq.ids) - by)) for each in stretches]
    return any(a < b for a, b in inner) and all(
        seq.labels[a:b] == seq.ids[a + by : b + by] for a, b in inner if a < b
    )


def only_stop_trained(seq: CheckedSequence) -> Iterator[Symptom]:
    if (
        seq.pretokenized
        and len(seq.answers) == 1
        and len(tokens := seq.answers[0].tokens) <= TURN_END_TOKENS
    ):
        solid = seq.controls.stripped(seq.ids[tokens.start : tokens.stop])
        if seq.controls.stops.issuperset(solid):
            yield Symptom(Fault.EMPTY_ANSWER, tokens)


def padding(seq: CheckedSequence) -> Iterator[Symptom]:
    for tokens in (range(seq.body.start), range(seq.body.stop, len(seq.ids))):
        if seq.trained_count(tokens):
            yield Symptom(Fault.PADDING_TRAINED, tokens)


def doubled_tokens(seq: CheckedSequence) -> Iterator[Symptom]:
    ids, controls, body = seq.ids, seq.controls, seq.body
    if len(body) < 2:
        return
    first = body.start
    if ids[first] in controls.starts:
        second = seq.next_non_blank(first + 1)
        if second is not None and ids[second] == ids[first]:
            yield Symptom(Fault.BOS_DOUBLED, range(first, second + 1))
    if seq.prompt is None and ids[last := body.stop - 1] in controls.declared_stops:
        before = seq.last_non_blank(range(max(first + 1, last - TURN_END_TOKENS), last))
        if before is not None and ids[before] == ids[last]:
            yield Symptom(Fault.EOS_DOUBLED, range(before, last + 1))


def unknown_tokens(seq: CheckedSequence) -> Iterator[Symptom]:
    unknown, body, encoded = seq.controls.unknown, seq.body, seq.labelled.encoded
    if unknown is not None and unknown in (ids := seq.ids[body.start : body.stop]):
        tokens = one(body.start + ids.index(unknown))
        source = encoded.text.encode()[slice(*encoded.byte_span(tokens))] if encoded else b""
        yield Symptom(Fault.UNKNOWN_TOKEN, tokens, source.decode(errors="replace").strip())


def new_tokens(seq: CheckedSequence) -> Iterator[Symptom]:
    if past := seq.controls.past_embeddings:
        for id_ in sorted(past.intersection(seq.ids)):
            yield Symptom(
                Fault.ID_PAST_EMBEDDINGS, one(seq.ids.index(id_)), seq.controls.piece(id_)
            )


def untrained_tokens(seq: CheckedSequence, untrained: Mapping[int, object]) -> Iterator[Symptom]:
    if untrained and not untrained.keys().isdisjoint(seq.ids):
        for index in seq.body:
            if seq.ids[index] in untrained and not (seq.labelled.is_cut and index in seq.cut):
                yield Symptom(Fault.UNTRAINED_TOKEN, one(index), seq.controls.piece(seq.ids[index]))


def stop_tokens(seq: CheckedSequence) -> Iterator[Symptom]:
    """Find an answer whose stop token is masked, or a last answer that has none."""
    ids, stops = seq.ids, seq.controls.stops
    for answer in seq.answers:
        last = seq.last_non_blank(answer.tokens)
        if last is None:
            continue
        ending = range(max(answer.tokens.start, last + 1 - TURN_END_TOKENS), last + 1)
        found = [index for index in ending if ids[index] in stops]
        if found and ids[last] not in seq.controls.controls and found[-1] != last:
            found = []  # Text follows it, so it is not the answer's end.
        if (after := seq.next_non_blank(answer.tokens.stop)) is not None and ids[after] in stops:
            found.append(after)
        if found and not any(map(seq.is_trained, found)):
            if ids[last] not in seq.controls.controls:
                yield Symptom(Fault.STOP_MASKED, one(found[0]))
            elif _is_final(seq, answer) and not _is_call(seq):
                yield Symptom(Fault.STOP_MISSING, one(last), variant="EOS follows")
        elif not found and _is_final(seq, answer) and _needs_stop(seq):
            length = str(len(ids)) if seq.pretokenized else ""
            if ids[last] not in seq.controls.added or not _is_call(seq):
                yield Symptom(Fault.STOP_MISSING, one(last), length)


def _is_call(seq: CheckedSequence) -> bool:
    """Whether the last message is a tool call, which may end with a token of its own."""
    return bool(seq.messages and seq.messages[-1].get("tool_calls"))


def _needs_stop(seq: CheckedSequence) -> bool:
    """Whether a stop token is known, so that a missing one can be reported."""
    controls = seq.controls
    return bool(
        seq.prompt or (controls.declared_stops if seq.pretokenized else controls.eos is not None)
    )


def _is_final(seq: CheckedSequence, answer: Answer) -> bool:
    is_answered = not seq.messages or seq.messages[-1].get("role") == "assistant"
    return answer is seq.answers[-1] and is_answered


def prompt_end(seq: CheckedSequence) -> Iterator[Symptom]:
    """Whether the ids before an answer are those that the model is given at inference."""
    labelled = seq.labelled
    if labelled.encoded is None:
        return
    if labelled.prompt_end is not None:
        alone, shared = labelled.prompt_end
        if shared < len(alone.ids):
            if not labelled.encoded.text.startswith(alone.text):
                yield Symptom(Fault.PROMPT_NOT_PREFIX, one(shared))
            elif shared >= alone.own.stop:
                yield Symptom(Fault.PROMPT_NOT_PREFIX, one(shared), variant="post_processor")
            else:
                yield Symptom(Fault.BOUNDARY_MERGE, one(shared))
        return
    tail, tail_ids = seq.format.prompt_tail
    if seq.prompt is None or len(tail_ids) < 2 or tail_ids[-1] in seq.controls.added:
        return
    for answer in seq.labelled.answers:
        start = answer.tokens.start
        is_at_tail = answer.byte_span and seq.prompt.data.endswith(tail, 0, answer.byte_span[0])
        if is_at_tail and answer.tokens and seq.ids[start - 1] != tail_ids[-1]:
            yield Symptom(Fault.BOUNDARY_MERGE, one(start), message_index=answer.message_index)


def rendered_chat(seq: CheckedSequence) -> Iterator[Symptom]:
    """Check a row without messages whose ids show that it holds a rendered chat."""
    if seq.prompt is not None or (separator := seq.format.separator) is None:
        return
    for place in separator.places(seq.ids):
        after = seq.next_non_blank(end := place + len(separator.core))
        if seq.rule == "all":
            yield Symptom(Fault.EVERYTHING_TRAINED, one(max(place - 1, 0)))
        elif seq.is_trained(place - 1) and seq.rule != "completion":
            start = next(a.tokens.start for a in seq.labelled.answers if a.tokens.stop >= place)
            yield Symptom(Fault.PROMPT_TRAINED, range(max(start, place - 8), place))
        if after is not None and seq.ids[after] in seq.controls.stops and seq.is_trained(after):
            yield Symptom(Fault.EMPTY_ANSWER, one(after))
        elif end >= seq.body.stop - 1 and after is None:
            yield Symptom(Fault.EMPTY_ANSWER, one(end - 1))


def generation_prompt(seq: CheckedSequence) -> Iterator[Symptom]:
    is_derived = seq.prompt and seq.prompt.mask and seq.prompt.mask.source == "derived"
    if seq.rule in ("all", "completion") or (is_derived and seq.rule != "markers"):
        return
    if opener := seq.format.opener:
        for place in opener.places(seq.ids):
            if seq.trained_count(tokens := range(place, place + len(opener.core))):
                yield Symptom(Fault.GENERATION_PROMPT_TRAINED, tokens)


def markers(seq: CheckedSequence, instruction: str | None) -> Iterator[Symptom]:
    """Find a missing marker. One exchange may lack a sound instruction marker."""
    if (hits := seq.labelled.markers) is None:
        return
    if not hits.response:
        yield Symptom(Fault.RESPONSE_MARKER_MISSING)
    elif instruction and not hits.instruction:
        is_sound = instruction.strip() in seq.format.two_turns
        is_exchange = len(hits.response) == 1 and len(seq.labelled.answers) == 1
        yield from [] if is_sound and is_exchange else [Symptom(Fault.INSTRUCTION_MARKER_MISSING)]


def truncation(seq: CheckedSequence, ends: list[int]) -> Iterator[Symptom]:
    if not ends or not (cut := seq.cut):
        return
    first, end = seq.answers[0].tokens.start, max(ends)
    needed = end if cut.stop == len(seq.ids) else len(seq.ids)
    if (cut.start <= first and end <= cut.stop) or not seq.labelled.trained_count:
        needed = needed if cut.start < end else len(seq.ids)
        yield Symptom(Fault.ANSWER_LOST, one(max(first, cut.start)), needed_length=needed)
    elif cut.start < end and first < cut.stop:
        yield Symptom(Fault.ANSWER_CUT, one(cut.start), needed_length=needed)
