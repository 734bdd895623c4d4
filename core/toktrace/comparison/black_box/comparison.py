"""Comparing a model with a black box: on a text, on a chat, or by a hunt."""

from __future__ import annotations

from dataclasses import replace
from itertools import islice

from toktrace.base.errors import TokenizerError
from toktrace.base.wording import listed, model_letter, quoted
from toktrace.chat import Chat, render_chat
from toktrace.comparison.black_box import chats
from toktrace.comparison.black_box.evidence import Evidence, hunting_probes
from toktrace.comparison.black_box.ids_only import compare_ids
from toktrace.comparison.black_box.inquiry import Inquiry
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
    """At least one side is a black box. The caller closes it."""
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
    evidence = [Evidence(box, flags) for box in boxes.values()]
    known = a if isinstance(a, Pipeline) else b
    if isinstance(known, Pipeline):
        inquiry = Inquiry(known, evidence[0], known_side=int(0 in boxes))
        if given is None:
            found = _hunt(inquiry)
        else:
            found = _on_text(inquiry, given) if isinstance(given, str) else _on_chat(inquiry, given)
    elif isinstance(given, Chat):
        raise TokenizerError("a chat needs a model on one side, to render its template")
    else:
        found = compare_ids(evidence[0], evidence[1], given)
    return replace(found, notes=(*notes, *found.notes))


def _result(inquiry: Inquiry, text: str | None, differences: list[Difference]) -> BoxComparison:
    counts = None
    if text is not None:
        ours, theirs = inquiry.known.ids(text), inquiry.evidence.answers.get(text)
        if ours is not None and theirs is not None:
            counts = inquiry.in_order((len(ours), len(theirs)))
    labels = inquiry.in_order((inquiry.known.pipeline.label, inquiry.evidence.box.label))
    same = not differences
    return BoxComparison(
        same, text, differences, labels, checked=("ids",), same_ids=same, token_counts=counts
    )


def _on_text(inquiry: Inquiry, text: str) -> BoxComparison:
    """Where the ids differ, other texts are asked about, to tell the explanations apart."""
    evidence = inquiry.evidence
    if evidence.ids(text) is None or inquiry.known.ids(text) is None:
        return _result(inquiry, text, inquiry.differences(text))
    if not inquiry.differs(text):
        return _result(inquiry, text, [])
    if evidence.box.takes_any_text:
        inquiry.ask_about_excerpt(text)
        for probe in islice(hunting_probes(inquiry.known.pipeline), _PROBES_BESIDE_A_TEXT):
            evidence.ids(probe.text)
    inquiry.explain()
    return _explained(inquiry, text)


def _explained(inquiry: Inquiry, text: str) -> BoxComparison:
    behavior, evidence, notes = inquiry.behavior(), inquiry.evidence, []
    if text in evidence.answers and not evidence.is_repeatable(text):
        notes.append(
            f"{inquiry.letters[1]} gave other ids when it was asked about {quoted(text)} again. "
            "It may sample, as BPE dropout does, or answer out of turn."
        )
    found = _result(inquiry, text, inquiry.differences(text, behavior))
    return replace(found, behavior=behavior, notes=tuple(notes))


def _hunt(inquiry: Inquiry) -> BoxComparison:
    evidence, known, effort = inquiry.evidence, inquiry.known, SearchEffort()
    for probe in hunting_probes(known.pipeline):
        is_refused = None in (evidence.ids(probe.text), known.ids(probe.text))
        effort.count(probe, ProbeResult(inquiry.differs(probe.text), is_refused=is_refused))
    effort.is_complete = effort.entry_count >= len(known.pipeline.model.vocabulary)
    templates, notes, has_chats = _hunt_chats(inquiry)
    examples: list[Counterexample] = []
    if any(map(inquiry.differs, [*evidence.answers, *evidence.refusals])):
        texts = inquiry.explained_examples()
        found = _explained(inquiry, texts[0])
        for text in texts:
            shown = {example.difference.setting for example in examples}
            shown |= {each.setting for each in found.differences if examples and each.confirmed}
            differences = inquiry.differences(text, found.behavior)
            new = (each for each in differences if each.setting not in shown)
            inner = sorted(new, key=lambda each: each.kind == "post_processor")
            examples += [Counterexample(text, each) for each in inner[:1]]
    else:
        found = _result(inquiry, None, [])
    return replace(
        found,
        same=found.same and not templates,
        differences=[*found.differences, *templates],
        checked=("ids", "chat_template") if has_chats else ("ids",),
        notes=(*found.notes, *notes),
        hunt=Hunt(tuple(examples), effort, ()),
    )


def _hunt_chats(inquiry: Inquiry) -> tuple[list[Difference], list[str], bool]:
    box = inquiry.evidence.box
    if not isinstance(box, ChatBox):
        return [], [], False
    if not inquiry.known.pipeline.origin.chat_templates:
        return [], [f"Chats were not compared: {inquiry.letters[0]} has no chat template."], False
    return chats.hunt_chats(inquiry, box)


def _on_chat(inquiry: Inquiry, chat: Chat) -> BoxComparison:
    box, (known, other) = inquiry.evidence.box, inquiry.letters
    if not isinstance(box, ChatBox):
        prompt = render_chat(inquiry.known.pipeline, chat).text
        as_text = _on_text(inquiry, prompt)
        note = f"The prompts were not compared: {other} renders none, so {known}'s was the text."
        prompts = inquiry.in_order((prompt, None))
        return replace(as_text, prompts=prompts, notes=(note, *as_text.notes))
    try:
        outcome = chats.ask_chat(inquiry, box, chat)
        is_other = not outcome.is_same and chats.has_other_prompt(inquiry, box, outcome)
    except RefusedError as error:
        raise TokenizerError(f"{box.label} refuses the chat: {error}") from None
    text, differences = outcome.prompt.text, []
    found: BoxComparison | None = None
    if is_other:
        differences = chats.prompt_differences(inquiry, box, outcome)
    elif not outcome.is_same:
        # One prompt with other ids: the causes are the tokenizer's, wherever a text shows them.
        found = _on_text(inquiry, text)
        causes = {
            (each.byte_span, each.a_tokens, each.b_tokens): each for each in found.differences
        }
        for place in chats.chat_places(inquiry, outcome):
            seen = inquiry.unexplained(place, text)
            differences.append(causes.get((seen.byte_span, seen.a_tokens, seen.b_tokens), seen))
    return replace(
        found or _result(inquiry, text, differences),
        same=outcome.is_same,
        same_ids=outcome.is_same,
        differences=differences,
        token_counts=inquiry.in_order((len(outcome.tokens), len(outcome.reply.ids))),
        prompts=inquiry.in_order((text, outcome.reply.prompt)),
        notes=(*outcome.notes, *(found.notes if found else ())),
    )
