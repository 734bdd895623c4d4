"""Reading the `model` of tokenizer.json, with the engine's checks done in bulk for speed."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import chain, count
from operator import eq, itemgetter
from typing import Any

from toktrace.base.errors import Refusal, TokenizerError
from toktrace.models.base import Model
from toktrace.models.bpe import Bpe
from toktrace.models.merging import Merges
from toktrace.models.unigram import UNKNOWN_PENALTY, Unigram
from toktrace.models.vocabulary import APART, Vocabulary
from toktrace.models.wordlevel import WordLevel
from toktrace.models.wordpiece import WordPiece
from toktrace.stages.registry import Warn
from toktrace.stages.values import Version, format_value_short, from_json, value_type

MAX_ID = (1 << 31) - 1
_ALL_BUT_SEPARATORS = bytes(set(range(256)) - set(b" \0"))
_TYPES: dict[str, type[Model]] = {each.kind: each for each in (Bpe, WordPiece, WordLevel, Unigram)}


def read_model(value: Any, warn: Warn, version: Version = "1.0") -> Model:
    if not isinstance(value, dict):
        raise TokenizerError(f"model must be an object, not {format_value_short(value)}")
    kind = value.get("type") or _kind_by_shape(value)
    if not isinstance(kind, str) or kind not in _TYPES:
        known = ", ".join(_TYPES)
        raise TokenizerError(
            f"model has the unknown type {format_value_short(kind)}; the known ones are {known}"
        )
    if "type" in value and not value["type"]:
        written = format_value_short(value["type"])
        warn(Refusal(f"model.type is {written}, which tokenizers refuses; took {kind}"))
    model_type = _type_in_version_2(kind) if version == "2.0" else _TYPES[kind]
    if (kind, version) == ("BPE", "2.0") and value.get("byte_level", False) is None:
        warn(Refusal("model.byte_level is null, which tokenizers refuses; took false"))
    settings = {}
    for field in model_type.option_fields():
        # Where a BPE's flag is null, the engine leaves it at its default.
        if value.get(field.name) is not None or (field.name in value and value_type(field)[1]):
            settings[field.name] = from_json(field, value[field.name], f"model.{field.name}")
        elif kind in ("WordPiece", "WordLevel") or (
            kind == "Unigram" and field.name in value and version == "1.0"
        ):
            warn(Refusal(f"model.{field.name} is missing or null, which tokenizers refuses"))
    if kind == "Unigram":
        return _unigram(value.get("vocab"), settings)
    vocabulary, joined = _vocabulary_and_text(value.get("vocab"), "model.vocab", warn)
    if kind != "BPE":
        return model_type(vocabulary, **settings)
    if 0 < (settings.get("dropout") or 0) < 1 and version == "1.0":
        warn("model.dropout makes the engine's ids random; these are its ids when no merge drops")
    prefix = settings.get("continuing_subword_prefix")
    merges, skipped = value.get("merges"), 0
    if isinstance(merges, list) and merges and str(merges[0]).startswith("#version"):
        merges, skipped = merges[1:], 1  # The header of a merges.txt, which the engine skips.
    ranks = read_merges(
        merges, vocabulary, prefix, lambda i: f"model.merges[{i + skipped}]", joined
    )
    assert issubclass(model_type, Bpe)
    return model_type(vocabulary, ranks, **settings)


def _type_in_version_2(kind: str) -> type[Model]:
    from toktrace.models.version_2 import BpeV2, WordPieceV2

    return BpeV2 if kind == "BPE" else WordPieceV2 if kind == "WordPiece" else _TYPES[kind]


def _kind_by_shape(value: dict[str, Any]) -> str:
    if "merges" in value:
        return "BPE"
    if isinstance(value.get("vocab"), list):
        return "Unigram"
    is_wordpiece = "continuing_subword_prefix" in value and "max_input_chars_per_word" in value
    return "WordPiece" if is_wordpiece else "WordLevel"


def read_vocabulary(value: Any, place: str, warn: Warn) -> Vocabulary:
    return _vocabulary_and_text(value, place, warn)[0]


def _vocabulary_and_text(value: Any, place: str, warn: Warn) -> tuple[Vocabulary, bytes]:
    if not isinstance(value, dict):
        raise TokenizerError(f"{place} must map pieces to ids, not be {format_value_short(value)}")
    ids = list(value.values())
    are_whole = set(map(type, ids)) <= {int}
    are_in_order = are_whole and all(map(eq, ids, count()))
    if not are_in_order and (not are_whole or min(ids) < 0 or max(ids) > MAX_ID):
        piece = next(p for p, i in value.items() if type(i) is not int or not 0 <= i <= MAX_ID)
        raise TokenizerError(
            f"{place} gives {piece!r:.80} the id {format_value_short(value[piece])}; "
            f"an id is a whole number from 0 to {MAX_ID:,}"
        )
    joined = _joined_pieces(value, place)
    if not are_in_order and (shared := len(ids) - len(set(ids))):
        warn(f"{place} repeats {shared} of its ids; the engine decodes those unpredictably")
    return Vocabulary(value), joined


def _joined_pieces(pieces: Iterable[str], place: str) -> bytes:
    """In UTF-8 with NULs between them, or an error if a piece has no such form."""
    try:
        return "\0".join(pieces).encode()
    except (UnicodeEncodeError, TypeError):
        raise TokenizerError(f"{place} has a piece that is not valid Unicode text") from None


def read_merges(
    value: Any,
    vocabulary: Vocabulary,
    prefix: str | None,
    place: Callable[[int], str] = "model.merges[{}]".format,
    joined_pieces: bytes = b"",
) -> Merges:
    """From `"a b"` strings or from pairs. Of two equal merges the later one counts."""
    if not isinstance(value, list):
        raise TokenizerError(f"model.merges must be a list, not {format_value_short(value)}")
    prefix = prefix or ""
    if _are_valid_lines(value, vocabulary, prefix, joined_pieces):
        return Merges("pair rank", dict(zip(value, count())), " ", len(prefix))
    if prefix or not _are_valid_pairs(value, vocabulary):
        value = [_checked(each, vocabulary, prefix, place(i)) for i, each in enumerate(value)]
    return Merges("pair rank", dict(zip(map(APART.join, value), count())), APART, len(prefix))


def _are_valid_lines(merges: list[Any], vocabulary: Vocabulary, prefix: str, pieces: bytes) -> bool:
    """Check in bulk that the parts and the result of each `"a b"` merge are in the vocabulary.

    A batch `["t h", "th e"]` is joined as `t h␀th e`. Splitting that gives the parts, and dropping
    the spaces gives the results, `th␀the`. A trainer lists those in the vocabulary in this order,
    so one `find` usually checks them all. After False, `_checked` finds the merge at fault.
    """
    pieces = pieces or "\0".join(vocabulary.ids).encode()
    if pieces.count(0) >= len(vocabulary.ids):
        pieces = "\0".join(piece for piece in vocabulary.ids if "\0" not in piece).encode()
    joint, place = b" " + prefix.encode(), 0
    used: set[bytes] = set()
    known: set[bytes] = set()
    for start in range(0, len(merges), 1024):
        batch = merges[start : start + 1024]
        try:
            lines = "\0".join(batch).encode()
        except (TypeError, UnicodeEncodeError):
            return False
        are_pairs = lines.translate(None, _ALL_BUT_SEPARATORS) + b"\0" == b" \0" * len(batch)
        if not are_pairs or (prefix and lines.count(joint) != len(batch)):
            return False
        results = lines.replace(joint, b"") if prefix else lines.translate(None, b" ")
        if place >= 0:  # A trainer lists the results in this very order.
            place = pieces.find(b"\0%b\0" % results, place)
        parts = lines.replace(b" ", b"\0").split(b"\0")
        if place >= 0:  # The same parts recur, so these are far fewer than the pieces.
            used.update(parts)
            continue
        known = known or set(pieces.split(b"\0"))
        if not known.issuperset(parts + results.split(b"\0")):
            return False
    return all(map(vocabulary.ids.__contains__, map(bytes.decode, used)))


def _are_valid_pairs(merges: list[Any], vocabulary: Vocabulary) -> bool:
    if not (set(map(type, merges)) <= {list, tuple} and set(map(len, merges)) <= {2}):
        return False
    try:
        needed = {*map("".join, merges)}
    except TypeError:
        return False
    needed.update(chain.from_iterable(merges))
    needed.difference_update(vocabulary.ids)
    return not needed


def _checked(merge: Any, vocabulary: Vocabulary, prefix: str, place: str) -> Sequence[str]:
    pair = merge.split(" ") if isinstance(merge, str) else merge
    if not isinstance(pair, list | tuple) or [type(part) for part in pair] != [str, str]:
        raise TokenizerError(
            f"{place} is {format_value_short(merge)}, but a merge must be a pair of pieces"
        )
    left, right = pair
    result = left + right[len(prefix) :]
    for role, piece in (("needs", left), ("needs", right), ("makes", result)):
        if piece not in vocabulary.ids:
            raise TokenizerError(
                f"{place}: the merge {left!r:.80} + {right!r:.80} {role} {piece!r:.80}, "
                "which is not in the vocabulary; put that token back, or remove the merge"
            )
    if len(right[: len(prefix)].encode()) != len(prefix.encode()):
        raise TokenizerError(
            f"{place}: the merge's second piece, {right!r}, lacks the prefix {prefix!r}"
        )
    return left, right


def _unigram(entries: Any, settings: dict[str, Any]) -> Unigram:
    if not isinstance(entries, list):
        raise TokenizerError(
            f"model.vocab must be a list of [piece, score], not {format_value_short(entries)}"
        )
    if not (
        set(map(type, entries)) <= {list}
        and set(map(len, entries)) <= {2}
        and set(map(type, pieces := list(map(itemgetter(0), entries)))) <= {str}
        and set(map(type, scores := list(map(itemgetter(1), entries)))) <= {int, float}
        and max(map(abs, scores), default=0) < 1e300
    ):
        index = next(i for i, entry in enumerate(entries) if not _is_scored_piece(entry))
        raise TokenizerError(
            f"model.vocab[{index}] must be [piece, score], not {format_value_short(entries[index])}"
        )
    _joined_pieces(pieces, "model.vocab")
    vocabulary = Vocabulary(dict(zip(pieces, count())), pieces=pieces, scores=scores)
    unknown_score = min(scores, default=0.0) - UNKNOWN_PENALTY
    return Unigram(vocabulary, dict(zip(pieces, scores, strict=True)), unknown_score, **settings)


def _is_scored_piece(entry: Any) -> bool:
    match entry:
        case [str(), int() | float() as score]:
            return not isinstance(score, bool) and abs(score) < 1e300
    return False
