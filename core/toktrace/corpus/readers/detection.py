"""Which format a file is in, by its first bytes and its name."""

from __future__ import annotations

import re
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import PurePath

from toktrace.corpus.shapes import SHAPE_COLUMNS


class Format(Enum):
    JSON = auto()
    CSV = auto()
    TSV = auto()
    PARQUET = auto()
    ARROW = auto()
    TAR = auto()
    ZIP = auto()


class PlainText(Enum):
    """Which files are read as lines of text."""

    NONE = auto()
    UNSTRUCTURED = auto()
    """Those that are neither JSON nor a table."""
    ALL = auto()
    """JSON and CSV too."""


@dataclass(frozen=True)
class ReadOptions:
    encoding: str | None = None
    columns: frozenset[str] = SHAPE_COLUMNS
    """In lower case. One of them marks a table's header."""
    plain_text: PlainText = PlainText.NONE


_ENDINGS = {
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), Format.JSON),
    **dict.fromkeys((".parquet", ".pq"), Format.PARQUET),
    **dict.fromkeys((".arrow", ".arrows", ".feather"), Format.ARROW),
    **dict.fromkeys((".tar", ".tgz"), Format.TAR),
    ".csv": Format.CSV,
    ".tsv": Format.TSV,
    ".zip": Format.ZIP,
}
_MARKS = {
    rb"PAR1[\x00-\x1f]": Format.PARQUET,
    rb"ARROW1\0\0|\xff\xff\xff\xff": Format.ARROW,
    rb"(?s).{257}ustar(\0|  \0)": Format.TAR,
    rb"PK\x03\x04": Format.ZIP,
}
_COMPRESSED = re.compile(r"\.(gz|gzip|bz2|xz|zst|zstd)\Z")
_JSON_START = re.compile(rb"(\xef\xbb\xbf)?\s*(\{|\[\s*[{\]])")
_DESCRIPTION = re.compile(
    r"(readme|licen[cs]e|notice|citation|changelog|dataset_?card)([._-]\w+)?(\.(md|txt|rst|cff))?"
    r"|(dataset_infos?|dataset_dict|state|config|metadata|croissant)\.json|_success"
)


def format_by_name(name: str) -> Format | None:
    return _ENDINGS.get(PurePath(_COMPRESSED.sub("", name.lower())).suffix)


def binary_format(head: bytes) -> Format | None:
    return next((found for mark, found in _MARKS.items() if re.match(mark, head)), None)


def starts_as_json(head: bytes) -> bool:
    return bool(_JSON_START.match(head))


def is_hidden(name: str) -> bool:
    return any(re.match(r"\.[^.]|__MACOSX$", part) for part in PurePath(name).parts)


def is_description(name: str) -> bool:
    """Whether this is a dataset's README, licence, card or metadata, by its name."""
    base = PurePath(name).name.lower()
    is_shard = format_by_name(base) is not None and not base.endswith(".json")
    return not is_shard and bool(_DESCRIPTION.fullmatch(base))
