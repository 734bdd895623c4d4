"""Comparing a model with a black box: on a text, on a chat, or by a hunt."""

from __future__ import annotations

from dataclasses import replace
from itertools import islice

from toktrace.base.errors import TokenizerError
from toktrace.base.wording import listed, model_letter, quoted
from toktrace.chat import Chat, render_chat
from toktrace.comparison.black_box import chats
from toktrace.comparison.black_box.answers import BoxAnswers, hunting_probes
from toktrace.comparison.black_box.box_pair import BoxPair
from toktrace.comparison.black_box.ids_only import compare_ids
from toktrace.comparison.black_box.result import BoxComparison
from toktrace.comparison.differences import Difference
from toktrace.comparison.hunt import Counterexample, Hunt
from toktrace.comparison.search.counterexamples import ProbeResult, SearchEffort
from toktrace.engines.black_boxes.base import BlackBox, ChatBox, RefusedError
from toktrace.pipeline.flags import EncodeFlags
from toktrace.pipeline.pipeline import Pipeline, check_text

Side = Pipeline | BlackBox

_PROBES_BESIDE_A_TEXT = 180


def compare_with_box(
    a: Side, b: Side, given: str | Chat | None, flags: EncodeFlags
) -> BoxComparison:
    """Compare two sides, of which at least one is a black box. The caller closes it."""
    boxes = {side: box for side, box in enumerate((a, b)) if isinstance(box, BlackBox)}
    if isinstance(given, str):
        check_text(given)
    if given is None and not all(box.takes_any_text for box in boxes.values()):
        raise TokenizerError("ids: needs the text that the ids were made from, as in -t TEXT")
    notes = []
    for side, box in boxes.items():
        if forced := [name for name in box.always_on if not getattr(flags, name)]:
            flags = flags._replace(**dict.fromkeys(forced, True))
            letter = model_letter(side)
            notes.append(f"{letter} cannot turn {listed(forced)} off, so it is on for both.")
    evidence = [BoxAnswers(box, flags) for box in boxes.values()]
    known = a if isinstance(a, Pipeline) else b
    if isinstance(known, Pipeline):
        pair = BoxPair(known, evidence[0], known_side=int(0 in boxes))
        if given is None:
            found = _hunt(pair)
        else:
            found = _on_text(pair, given) if isinstance(given, str) else _on_chat(pair, given)
    elif isinstance(given, Chat):
        raise TokenizerError("a chat needs a model on one side, to render its template")
    else:
        found = compare_ids(evidence[0], evidence[1], given)
    return replace(found, notes=(*notes, *found.notes))


def _result(pair: BoxPair, text: str | None, differences: list[Difference]) -> BoxComparison:
    counts = None
    if text is not None:
        ours, theirs = pair.known.ids(text), pair.evidence.answers.get(text)
        if ours is not None and theirs is not None:
            counts = pair.in_order((len(ours), len(theirs)))
    labels = pair.in_order((pair.known.pipeline.label, pair.evidence.box.label))
    same = not differences
    return BoxComparison(
        same, text, differences, labels, checked=("ids",), same_ids=same, token_counts=counts
    )


def _on_text(pair: BoxPair, text: str) -> BoxComparison:
    """Compare on one text. If the ids differ, ask about probe texts too, to find the cause."""
    evidence = pair.evidence
    if evidence.ids(text) is None or pair.known.ids(text) is None:
        return _result(pair, text, pair.differences(text))
    if not pair.differs(text):
        return _result(pair, text, [])
    if evidence.box.takes_any_text:
        pair.ask_about_excerpt(text)
        for probe in islice(hunting_probes(pair.known.pipeline), _PROBES_BESIDE_A_TEXT):
            evidence.ids(probe.text)
    pair.explain()
    return _explained(pair, text)


def _explained(pair: BoxPair, text: str) -> BoxComparison:
    behavior, evidence, notes = pair.behavior(), pair.evidence, []
    if text in evidence.answers and not evidence.is_repeatable(text):
        notes.append(
            f"{pair.letters[1]} gave other ids when it was asked about {quoted(text)} again. "
            "It may sample, as BPE dropout does, or answer out of turn."
        )
    found = _result(pair, text, pair.differences(text, behavior))
    return replace(found, behavior=behavior, notes=tuple(notes))


def _hunt(pair: BoxPair) -> BoxComparison:
    evidence, known, effort = pair.evidence, pair.known, SearchEffort()
    for probe in hunting_probes(known.pipeline):
        is_refused = None in (evidence.ids(probe.text), known.ids(probe.text))
        effort.count(probe, ProbeResult(pair.differs(probe.text), is_refused=is_refused))
    effort.is_complete = effort.entry_count >= len(known.pipeline.model.vocabulary)
    templates, notes, has_chats = _hunt_chats(pair)
    examples: list[Counterexample] = []
    if any(map(pair.differs, [*evidence.answers, *evidence.refusals])):
        texts = pair.explained_examples()
        found = _explained(pair, texts[0])
        for text in texts:
            shown = {example.difference.setting for example in examples}
            shown |= {each.setting for each in found.differences if examples and each.confirmed}
            differences = pair.differences(text, found.behavior)
            new = (each for each in differences if each.setting not in shown)
            inner = sorted(new, key=lambda each: each.kind == "post_processor")
            examples += [Counterexample(text, each) for each in inner[:1]]
    else:
        found = _result(pair, None, [])
    return replace(
        found,
        same=found.same and not templates,
        differences=[*found.differences, *templates],
        checked=("ids", "chat_template") if has_chats else ("ids",),
        notes=(*found.notes, *notes),
        hunt=Hunt(tuple(examples), effort, ()),
    )


def _hunt_chats(pair: BoxPair) -> tuple[list[Difference], list[str], bool]:
    box = pair.evidence.box
    if not isinstance(box, ChatBox):
        return [], [], False
    if not pair.known.pipeline.origin.chat_templates:
        return [], [f"Chats were not compared: {pair.letters[0]} has no chat template."], False
    return chats.hunt_chats(pair, box)


def _on_chat(pair: BoxPair, chat: Chat) -> BoxComparison:
    box, (known, other) = pair.evidence.box, pair.letters
    if not isinstance(box, ChatBox):
        prompt = render_chat(pair.known.pipeline, chat).text
        as_text = _on_text(pair, prompt)
        note = f"The prompts were not compared: {other} renders none, so {known}'s was the text."
        prompts = pair.in_order((prompt, None))
        return replace(as_text, prompts=prompts, notes=(note, *as_text.notes))
    try:
        outcome = chats.ask_chat(pair, box, chat)
        is_other = not outcome.is_same and chats.has_other_prompt(pair, box, outcome)
    except RefusedError as error:
        raise TokenizerError(f"{box.label} refuses the chat: {error}") from None
    text, differences = outcome.prompt.text, []
    found: BoxComparison | None = None
    if is_other:
        differences = chats.prompt_differences(pair, box, outcome)
    elif not outcome.is_same:
        # One prompt with other ids: the causes are the tokenizer's, wherever a text shows them.
        found = _on_text(pair, text)
        causes = {
            (each.byte_span, each.a_tokens, each.b_tokens): each for each in found.differences
        }
        for place in chats.chat_places(pair, outcome):
            seen = pair.unexplained(place, text)
            differences.append(causes.get((seen.byte_span, seen.a_tokens, seen.b_tokens), seen))
    return replace(
        found or _result(pair, text, differences),
        same=outcome.is_same,
        same_ids=outcome.is_same,
        differences=differences,
        token_counts=pair.in_order((len(outcome.tokens), len(outcome.reply.ids))),
        prompts=pair.in_order((text, outcome.reply.prompt)),
        notes=(*outcome.notes, *(found.notes if found else ())),
    )
