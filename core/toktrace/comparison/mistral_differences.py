"""Where a chat's ids differ between mistral-common's own encoding and the other model's."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Final

from toktrace.base.wording import quoted
from toktrace.comparison.blame.causes import quoted_bytes
from toktrace.comparison.candidates import SIDES
from toktrace.comparison.chat_ids import ChatEncoder, EncodedChat
from toktrace.comparison.differences import Difference
from toktrace.comparison.search.id_stretches import differing_stretches
from toktrace.pipeline.flags import TEXT_ONLY
from toktrace.pipeline.tokens import Tokens

_SETTING: Final = "chat_template"
_MAX_PLACES = 50


def mistral_differences(
    encoders: Sequence[ChatEncoder], chats: Sequence[EncodedChat]
) -> Iterator[Difference]:
    """Yield the first places where the ids differ. Spans are in A's text."""
    names = [
        f"{side} ({'mistral-common' if each.mistral else 'the template'})"
        for side, each in zip(SIDES, encoders, strict=True)
    ]
    for stretch in islice(
        differing_stretches(chats[0].tokens.ids, chats[1].tokens.ids), _MAX_PLACES
    ):
        places = [slice(side.start, side.stop) for side in stretch]
        tokens = [chat.tokens[place] for chat, place in zip(chats, places, strict=True)]
        written = [
            b"".join(map(each.spelling.bytes_of, own.ids))
            for each, own in zip(encoders, tokens, strict=True)
        ]
        a, b = (quoted_bytes(each) if each else "nothing" for each in written)
        cause, confirmed = f"{names[0]} writes {a} where {names[1]} writes {b}", False
        if written[0] == written[1]:
            cause = f"{names[0]} and {names[1]} both write {a}, but as other ids"
        for side in (0, 1):
            if written[1 - side] == b" " + written[side] and not encoders[side].mistral:
                before = chats[side].tokens[: places[side].start][-1:]
                after = f" after {quoted(before[0].piece)}" if before else ""
                cause += (
                    ": mistral-common encodes each part of a chat alone, which gives it a prefix "
                    f"space, and the template writes no space{after}"
                )
                wanted = chats[1 - side].tokens.ids[places[1 - side]]
                confirmed = _space_mends(encoders[side], chats[side], places[side], wanted)
        span = _byte_span(chats[0].tokens, places[0])
        mine, theirs = map(tuple, tokens)
        yield Difference("prompt", span, _SETTING, cause, _SETTING, a, b, confirmed, mine, theirs)


def _byte_span(tokens: Tokens, place: slice) -> tuple[int, int]:
    inside = [span for span in tokens.byte_spans[place] if span]
    if inside:
        return inside[0][0], inside[-1][1]
    before = tokens.byte_spans[place.start - 1] if place.start else None
    return (before[1], before[1]) if before else (0, 0)


def _space_mends(encoder: ChatEncoder, chat: EncodedChat, place: slice, wanted: list[int]) -> bool:
    data, (start, _) = chat.text.encode(), _byte_span(chat.tokens, place)
    spaced = (data[:start] + b" " + data[start:]).decode(errors="ignore")
    return encoder.pipeline.encode(spaced, TEXT_ONLY)[place.start :][: len(wanted)] == wanted
