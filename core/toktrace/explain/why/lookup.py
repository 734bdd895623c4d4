"""Look up the tokens that a typed piece or plain text could mean, and suggest near misses."""

from __future__ import annotations

import difflib

from toktrace.explain.spelling import Spelling
from toktrace.pipeline.pipeline import Pipeline

_MAX_COMPARED_CHARS = 200


def find_tokens(pipeline: Pipeline, typed: str) -> list[int]:
    """The piece that is spelled so, then those that stand for that plain text."""
    spelling = Spelling(pipeline)
    forms = [typed, spelling.spelled(typed)]
    word = spelling.spelled(typed.strip(" "))
    if word and (spelling.suffix or spelling.prefix):
        forms.append(word + spelling.suffix)
    elif typed == typed.strip(" ") and spelling.space_mark != " ":
        forms.append(spelling.space_mark + word)
    fallback = [f"<0x{ord(typed):02X}>"] if len(typed) == 1 and typed.isascii() else []
    return _ids(pipeline, forms if typed else [typed]) or _ids(pipeline, fallback)


def near_pieces(pipeline: Pipeline, typed: str, count: int = 5) -> list[str]:
    """Pieces that differ from it in case or markers, then those that are spelled much like it."""
    spelling = Spelling(pipeline)
    space = spelling.spelled(" ")

    def bare(piece: str) -> str:
        return spelling.unmarked(piece).removeprefix(space).casefold()

    is_spelled = typed.startswith(space) and space != " "
    wanted = bare(typed if is_spelled else spelling.spelled(typed))[:_MAX_COMPARED_CHARS]
    head, tail = wanted[:2], wanted[-2:]
    alike: dict[str, list[str]] = {}
    for _, piece in pipeline.entries():
        if abs(len(piece) - len(wanted)) <= 6 and (head in (p := piece.casefold()) or tail in p):
            alike.setdefault(bare(piece), []).append(piece)
    close = difflib.get_close_matches(wanted, alike, count, 0.7)
    return [piece for key in close for piece in alike[key] if piece != typed][:count]


def _ids(pipeline: Pipeline, pieces: list[str]) -> list[int]:
    return [id_ for id_ in dict.fromkeys(map(pipeline.id_of, pieces)) if id_ is not None]
