"""A row of decoded ids as JSON."""

from __future__ import annotations

from typing import Any

from toktrace.base.memo import Computed
from toktrace.explain.pasted_ids import DecodedIds, IdRow, ReadToken
from toktrace.export.json_text import JsonRows, json_row


def reading_document(row: IdRow, reading: DecodedIds) -> dict[str, Any]:
    """For `json_parts`: the tokens' rows are made as they are written."""

    def rows(at: slice) -> list[str]:
        return list(map(written.__getitem__, reading.tokens[at]))

    written = Computed(_token_row)
    return {
        "name": row.name,
        "text": reading.text,
        "tokens": JsonRows(len(reading.tokens), rows) if reading.tokens else [],
        "not_canonical": [
            {"indexes": [at.start, at.stop], "text": text, "canonical": list(canonical)}
            for at, text, canonical in reading.non_canonical
        ],
    }


def _token_row(token: ReadToken) -> str:
    id_, status, piece, data = token
    return json_row({"id": id_, "status": status, "piece": piece, "bytes": data.hex()})
