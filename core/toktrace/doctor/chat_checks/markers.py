"""Whether each marker that the template writes is one token, and what it may have meant if not."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from difflib import get_close_matches

from toktrace.base.wording import quoted, quoted_list
from toktrace.chat import Chat, Prompt
from toktrace.doctor.chat_checks.renderer import ChatRenderer, Observation
from toktrace.doctor.subject import MARKER, Options, Subject
from toktrace.doctor.wording import split_as
from toktrace.pipeline.config_keys import template_option

_TAG = re.compile(r"<[|｜][^<>\n]{1,60}>|<[^\s<>]{1,60}>|\[/?[A-Z_]{2,30}\]")
"""It may be meant as plain text, as `<tools>` and the first Mistral's `[INST]` are."""
_NOT_PARSING = ("sentencepiece", "mistral-common", "tiktoken")
"""These engines find no marker in a text, or only those of a preset."""
_SIMILARITY = 0.85


def markers(renderer: ChatRenderer) -> Iterator[Observation]:
    subject = renderer.subject
    if subject.origin.engine in _NOT_PARSING:
        return
    written: dict[str, tuple[Chat, Prompt]] = {}
    for sample, prompt in renderer.rendered():
        for marker in _TAG.findall(prompt.text):
            if marker not in written and marker not in repr(sample.chat):
                written[marker] = sample.chat, prompt
    # Some families, such as Zephyr, were tuned on markers that are plain text throughout.
    clear = set(filter(MARKER.fullmatch, written)) - {subject.role("eos")}
    is_mixed = not clear.isdisjoint(subject.added)
    missing = []
    for marker, (chat, prompt) in written.items():
        place = prompt, prompt.data.index(marker.encode())
        pieces = _pieces_at(renderer, *place, len(marker.encode()))
        if any(marker in piece for piece in pieces) or len(pieces) == 1:
            continue
        spelled = f"{quoted(marker)} is spelled {split_as(pieces)}"
        if (id_ := renderer.pipeline.id_of(marker)) is not None:
            if marker in subject.added or MARKER.fullmatch(marker):
                yield Observation(
                    "template-marker-split",
                    "warning",
                    f"The vocabulary has {quoted(marker)} (id {id_}), but in a prompt {spelled}.",
                    "Make it an added token that is special, with single_word and normalized off.",
                    chat,
                    quoted(marker),
                    place=place,
                    tokens=[marker],
                    ids=[id_],
                )
        elif lookalike := _lookalike(renderer, marker, prompt.template):
            id_, spelling = subject.added[lookalike].id, _other_characters(marker, lookalike)
            yield Observation(
                "template-marker-missing",
                "warning",
                f"chat_template writes {quoted(marker)}, which the vocabulary lacks, but it has "
                f"{quoted(lookalike)} (id {id_}){spelling}. So {spelled}.",
                f"Write {quoted(lookalike)} in the template.",
                chat,
                kind=marker,
                place=place,
                tokens=[marker, lookalike],
                options=_respelled(renderer, chat, marker, lookalike),
                ids=[id_],
            )
        elif MARKER.fullmatch(marker):
            missing.append((marker, spelled, chat, place))
    if missing:
        names, (_, spelled, chat, place) = [each[0] for each in missing], missing[0]
        yield Observation(
            "template-marker-missing",
            "warning" if is_mixed or subject.role("eos") in names else "note",
            f"chat_template writes {quoted_list(names)}, which the vocabulary lacks, so {spelled}.",
            "If the model was not tuned on them as plain text, use its own template.",
            chat,
            place=place,
            tokens=names,
        )


def _pieces_at(renderer: ChatRenderer, prompt: Prompt, start: int, length: int) -> list[str]:
    return [
        piece
        for _, piece, span in renderer.tokens(prompt.text)
        if span and span[0] < start + length and start < span[1]
    ]


def _folded(marker: str) -> str:
    """`<｜End▁of▁turn｜>` is `endofturn`."""
    return re.sub(r"[^a-z0-9/]", "", unicodedata.normalize("NFKC", marker).lower())


def _lookalike(renderer: ChatRenderer, marker: str, source: str) -> str | None:
    """The unused added token that a marker may be a misspelling of."""
    unused = {_folded(piece): piece for piece in renderer.subject.added if piece not in source}
    if not (name := _folded(marker)):
        return None
    if name in unused and (MARKER.fullmatch(marker) or unused[name][0] == marker[0]):
        return unused[name]
    alike = [each for each in unused if ("/" in each) == ("/" in name)]
    close = get_close_matches(name, alike, 1, _SIMILARITY) if MARKER.fullmatch(marker) else []
    return unused[close[0]] if close else None


def _respelled(renderer: ChatRenderer, chat: Chat, marker: str, lookalike: str) -> Options:
    """The model's template with the lookalike, if it then gives that token."""
    source = renderer.source(chat)
    templates = renderer.pipeline.origin.chat_templates.items()

    def has_token(changed: Subject) -> bool:
        prompt = ChatRenderer(changed, renderer.template).prompt(chat)
        return prompt is not None and lookalike in changed.pieces(prompt.text)

    own = [name for name, each in templates if each == source and marker in source]
    fixes = ({template_option(name): source.replace(marker, lookalike)} for name in own)
    return renderer.subject.first_working_fix(fixes, has_token)


def _other_characters(marker: str, lookalike: str) -> str:
    """A clause that names look-alike characters by code point, such as `|` and `｜`."""
    pairs = zip(marker, lookalike, strict=False) if len(marker) == len(lookalike) else ()
    for mine, theirs in pairs:
        if mine != theirs and not (mine + theirs).isascii():
            return f", with U+{ord(theirs):04X} in place of U+{ord(mine):04X}"
    return ""
