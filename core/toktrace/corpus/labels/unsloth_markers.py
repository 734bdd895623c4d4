"""How unsloth-zoo 2026.10.9 turns two markers into ids, and detects them when none are given.

Detection (`get_chat_template_parts`) renders three exchanges and reads the text between them:

    …QUESTION<|im_end|>\\n<|im_start|>assistant\\nANSWER<|im_end|>\\n<|im_start|>user\\nQUESTION…

The response marker is the generation prompt, if the text before an answer ends with that. What
stands before it ends a turn, and the instruction marker is the text after an answer, less that.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from toktrace.base.errors import TokenizerError
from toktrace.base.sequences import common_prefix_length
from toktrace.base.wording import quoted
from toktrace.chat import Chat, try_render
from toktrace.corpus.labels.encoded import TrainingEncoder
from toktrace.corpus.labels.markers import Marker, MarkerSearch, TurnEnds

_NEIGHBOURS = "\\{aA1(.<}>"
"""The characters beside which a marker's edges are tried."""
# No template trims or rewrites these, since each starts and ends with a word joiner.
_QUESTION, _ANSWER = "\u2060QUESTION\u2060", "\u2060ANSWER\u2060"
_EMPTY_REASONING = re.compile(r"<([^\s/>]+)>\s*</\1>\s*$"), re.compile(r"</([^\s/>]+)>\s*$")
_Content = Callable[[str], Any]


def marker_search(encoder: TrainingEncoder, asking: Marker, answering: Marker) -> MarkerSearch:
    pipeline = encoder.pipeline
    answering = _distinct(answering, asking)
    asking = _distinct(asking, answering)
    named = {role: pipeline.id_of(piece) for role, piece in pipeline.origin.named_tokens.items()}
    openers = [Marker(answering.core)]
    if (bos_id := named.get("bos_token")) is not None:
        openers.append(Marker([bos_id]))
    shared = asking.core[: common_prefix_length(asking.core, answering.core)]
    if set(shared) <= {*pipeline.special_ids, *named.values()} and _has_added(encoder, shared):
        openers.append(Marker(shared))
    return MarkerSearch(answering, asking, TurnEnds(named.get("eos_token"), openers))


def stable_marker(encoder: TrainingEncoder, text: str, ids: list[int]) -> Marker:
    """A marker whose edge ids are optional where a neighbouring character could change them."""
    start, end = 0, len(ids)
    for char in _NEIGHBOURS:
        end = min(end, common_prefix_length(ids, encoder.encode(text + char).ids))
        kept = common_prefix_length(ids[::-1], encoder.encode(char + text).ids[::-1])
        start = max(start, len(ids) - kept)
    if _has_added(encoder, ids[start:end]):
        return Marker(ids[start:end], tuple(ids[:start]), tuple(ids[end:]))
    return Marker(ids)


def _has_added(encoder: TrainingEncoder, ids: Iterable[int]) -> bool:
    """Whether one of these is an added token that is not whitespace."""
    pieces = (encoder.pipeline.piece(id_) for id_ in encoder.added_ids.intersection(ids))
    return any(piece and piece.strip() for piece in pieces)


def _distinct(marker: Marker, other: Marker) -> Marker:
    """Require a marker's right edge, if its core alone would match the other marker too."""
    if not marker.is_at(other.core, 0):
        return marker
    return Marker([*marker.core, *marker.right], marker.left)


def detect_markers(encoder: TrainingEncoder) -> tuple[str, str]:
    """The instruction marker and the response marker. A TokenizerError's text follows "since"."""
    if not encoder.pipeline.origin.chat_templates:
        raise TokenizerError("the model has no chat template")
    for question, answer in ((str, str), (_as_parts, _as_parts), (_as_parts, str)):
        detector = _Detector(encoder, question, answer)
        if _QUESTION in detector.text and _ANSWER in detector.text:
            return detector.markers()
    raise TokenizerError("the chat template does not render three plain exchanges")


def _as_parts(text: str) -> list[dict[str, str]]:
    return [{"type": "text", "text": text}]


class _Detector:
    def __init__(self, encoder: TrainingEncoder, question: _Content, answer: _Content) -> None:
        self._encoder, self._question, self._answer = encoder, question(_QUESTION), answer
        named = encoder.pipeline.origin.named_tokens
        added = map(encoder.pipeline.piece, encoder.added_ids)
        self._specials = sorted(filter(None, {*named.values(), *added}), key=len, reverse=True)
        self._padding = " ", "\t", named.get("eos_token", ""), named.get("bos_token", "")
        self._messages = _exchange(self._question, answer(_ANSWER)) * 3
        self.text = self._render(self._messages) or ""
        self._before_answers = _between(self.text, _QUESTION, _ANSWER)
        self._before_answer = _commonest(self._before_answers)
        self._before_question = _commonest(_between(self.text, _ANSWER, _QUESTION))

    def _render(self, messages: Sequence[Mapping[str, Any]], is_open: bool = False) -> str | None:
        chat = Chat(tuple(messages), {"add_generation_prompt": is_open})
        return prompt.text if (prompt := try_render(self._encoder.pipeline, chat)) else None

    def markers(self) -> tuple[str, str]:
        opened, closed = (self._render(self._messages[:-1], is_open) for is_open in (True, False))
        if opened is None or closed is None:
            raise TokenizerError("the chat template fails on a chat that ends with a question")
        open_end, closed_end = (
            text.rpartition(_QUESTION)[2] if _QUESTION in text else "" for text in (opened, closed)
        )
        header = "" if opened == closed else self._without_shared_start(open_end, closed_end)[0]
        instruction, response = self._around_header(header)
        is_only_markup = not self._without_shared_start(closed_end, closed_end)[0]
        if is_only_markup and self._image_parts_them(closed_end, response):
            instruction = _without_prefixes(instruction, closed_end)
            response = response.removeprefix(closed_end)
        response = self._common_to_all_turns(self._without_empty_reasoning(response))
        return self._findable(instruction.strip(" \t")), self._findable(response.strip(" \t"))

    def _around_header(self, header: str) -> tuple[str, str]:
        """Both markers, given the generation prompt."""
        instruction, response = self._before_question, self._before_answer
        if header and header == response:
            response, instruction = self._without_shared_start(response, instruction)
        elif header and response.endswith(header):
            return _without_prefixes(instruction, response.removesuffix(header)), header
        else:
            response = _without_prefixes(response, *self._padding)
        return _without_prefixes(instruction, *self._padding), response

    def _without_shared_start(self, a: str, b: str) -> tuple[str, str]:
        """Less the special tokens and the runs of whitespace that both start with."""
        while True:
            space = a[: len(a) - len(a.lstrip())]
            if not space or space != b[: len(b) - len(b.lstrip())]:
                space = next(filter(a.startswith, self._specials), "")
            if not space or not b.startswith(space):
                return a, b
            a, b = a[len(space) :], b[len(space) :]

    def _image_parts_them(self, turn_end: str, response: str) -> bool:
        """Whether an image would stand between the question's end and the rest of the marker."""
        rest = response.removeprefix(turn_end)
        if rest in ("", response):
            return False
        question = [*_as_parts(_QUESTION), {"type": "image"}]
        text = self._render(_exchange(question, self._answer(_ANSWER))) or ""
        return rest in text and response not in text

    def _without_empty_reasoning(self, response: str) -> str:
        """Less a closing `<think></think>` that an answer with reasoning does not start with."""
        found = next(filter(None, (each.search(response) for each in _EMPTY_REASONING)), None)
        if found is None or not (header := response[: found.start()]):
            return response
        answer = self._answer(f"<{found[1]}>because</{found[1]}>{_ANSWER}")
        _, seen, after = (self._render(_exchange(self._question, answer)) or "").rpartition(header)
        return header if seen and not after.startswith(response[found.start() :]) else response

    def _common_to_all_turns(self, response: str) -> str:
        """Cut back to a space or a special token, if the last answer starts in another way."""
        usual, gaps = self._before_answer, self._before_answers
        at = usual.find(response) if response else -1
        if at < 0 or not gaps or response in gaps[-1] or not gaps[-1].startswith(usual[:at]):
            return response
        shared = usual[at : common_prefix_length(usual, gaps[-1])]
        while shared and not shared[-1].isspace() and not shared.endswith(tuple(self._specials)):
            shared = shared[:-1]
        is_usable = shared.strip() and shared not in self._before_question
        return shared if is_usable and all(shared in gap for gap in gaps) else response

    def _findable(self, marker: str) -> str:
        """The marker, with a space or a line end before it if only then its ids are found."""
        if not marker:
            raise TokenizerError("the chat template puts nothing before a question or an answer")
        ids = self._encoder.encode(self.text).ids
        counts = {}
        for spelling in (marker, f" {marker}", f"\n{marker}"):
            sought = stable_marker(self._encoder, spelling, self._encoder.encode(spelling).ids)
            counts[spelling] = len(sought.places(ids)) if sought.core else 0
        found = [text for text, count in counts.items() if count > 1]
        found += [text for text in (marker, f" {marker}") if counts[text]]
        if not found:
            raise TokenizerError(f"the ids of {quoted(marker)} are not found in a rendered chat")
        return found[0]


def _exchange(question: object, answer: object) -> list[dict[str, Any]]:
    return [{"role": "user", "content": question}, {"role": "assistant", "content": answer}]


def _between(text: str, first: str, second: str) -> list[str]:
    """The text from each `first` to the next `second`."""
    return re.findall(f"(?s)(?<={first})(?=(.*?){second})", text)


def _commonest(texts: Iterable[str]) -> str:
    return next((text for text, _ in Counter(texts).most_common(1)), "")


def _without_prefixes(text: str, *prefixes: str) -> str:
    while prefix := next((each for each in prefixes if each and text.startswith(each)), ""):
        text = text[len(prefix) :]
    return text
