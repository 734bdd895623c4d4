"""Lists of pieces, as Python, NumPy and JSON print them: `['▁Hello', 'Ġworld', '##ing']`."""

from __future__ import annotations

import ast
import json
import re
import warnings
from typing import NamedTuple

from toktrace.base.errors import TokenizerError
from toktrace.base.wording import clipped, counted, listed, quoted
from toktrace.explain.pasted_ids.lexer import QUOTED_IDS, STRING
from toktrace.explain.pasted_ids.rows import IdRow, PastedId, PastedIds
from toktrace.explain.spelling import Spelling
from toktrace.pipeline.pipeline import Pipeline
from toktrace.text.alignment import Span

_ITEM = re.compile(rf"{STRING}|\.\.\.")
_LIST = re.compile(rf"(?:\[|(?<!\w)\()\s*+((?>(?:{_ITEM.pattern})\s*+,?\s*+)++)([\])]|\Z)?")
_NAME = re.compile(r"(\w+)['\"]?\s*[:=]\s*(?:\w+\()?\[*\s*\Z")
_PIECE_NAME = re.compile(r"(?:token|piece|subword)s?$", re.IGNORECASE)
_NAME_CHARS = 80


class PieceList(NamedTuple):
    name: str
    span: Span
    items: list[re.Match[str]]
    """Each a string literal, or `...`."""


def find_piece_lists(text: str) -> list[PieceList]:
    """A list of quoted numbers, such as `["15496", "995"]`, is of ids and is not among them."""
    lists: list[PieceList] = []
    for found in _LIST.finditer(text):
        items = list(_ITEM.finditer(text, *found.span(1)))
        strings = [item[0][:-1].lstrip("bu")[1:] for item in items if item[0] != "..."]
        has_ids = [bool(QUOTED_IDS.match(string)) for string in strings]
        is_log = any(is_ids and " " in it for it, is_ids in zip(strings, has_ids, strict=True))
        is_subscript = text[found.start() - 1 : found.start()].isalnum() and len(items) == 1
        if found[2] is None or not strings or is_log or is_subscript:
            continue
        # In a batch of pieces, one row may well be all digits.
        is_next_row = bool(lists) and not text[lists[-1].span[1] : found.start()].strip(", \r\n")
        if is_next_row:
            lists.append(PieceList(lists[-1].name, found.span(), items))
        elif not all(has_ids):
            name = _NAME.search(text, max(0, found.start() - _NAME_CHARS), found.start())
            lists.append(PieceList(name[1] if name else "", found.span(), items))
    return lists


def without_lists(text: str, lists: list[PieceList]) -> str:
    edges = [0, *(edge for found in lists for edge in found.span), len(text)]
    return "[]".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


def read_pieces(lists: list[PieceList], pipeline: Pipeline) -> PastedIds:
    """Raises TokenizerError for pieces that the model lacks."""
    named = [found for found in lists if _PIECE_NAME.search(found.name)] or lists
    spelling, rows, missing = Spelling(pipeline), [], []
    known: dict[str, int | None] = {"...": None}
    for found in named:
        for literal in (item[0] for item in found.items if item[0] not in known):
            piece = _value(literal)
            known[literal] = _id_of(spelling, piece)
            if known[literal] is None:
                missing.append(piece)
        rows.append(IdRow(found.name, [PastedId(known[it[0]], it.span()) for it in found.items]))
    if missing:
        raise TokenizerError(_missing_message(spelling, missing))
    skipped = [found.name or "a list" for found in lists if not _PIECE_NAME.search(found.name)]
    is_choice = len(named) < len(lists)
    return PastedIds(rows, [f"not read as pieces: {listed(skipped)}"] if is_choice else [])


def _value(literal: str) -> str | bytes:
    """Python reads JSON's strings too, except for `\\/` and surrogate pairs."""
    if literal[0] == '"':
        try:
            return str(json.loads(literal, strict=False))
        except ValueError:  # Python's own escapes, such as \x1b.
            pass
    try:
        with warnings.catch_warnings(action="ignore"):
            value: str | bytes = ast.literal_eval(literal)
    except (SyntaxError, ValueError):
        raise TokenizerError(f"{clipped(literal, 40)} is not a valid string") from None
    return value


def _id_of(spelling: Spelling, piece: str | bytes) -> int | None:
    """Bytes are what a token stands for, as tiktoken and llama.cpp give them."""
    if isinstance(piece, str):
        return spelling.pipeline.id_of(piece)
    return next((i for i in spelling.ids_for(piece) if spelling.bytes_of(i) == piece), None)


def _missing_message(spelling: Spelling, missing: list[str | bytes]) -> str:
    names = listed(quoted(it) if isinstance(it, str) else repr(it[:40]) for it in missing)
    message = f"{spelling.pipeline.label} lacks {counted(len(missing), 'piece')}: {names}. "
    if isinstance(first := missing[0], str):
        text = re.sub(r"^##|</w>$", "", first).replace("▁", " ").replace("Ġ", " ")
        if text and (ids := spelling.ids_for(text.encode(errors="replace"))):
            message += f"The nearest to {quoted(first)} is {quoted(spelling.piece(ids[0]))}. "
    return message + "Decode pieces with the model whose vocabulary they came from."
