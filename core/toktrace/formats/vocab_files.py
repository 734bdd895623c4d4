"""Reading vocab.txt, and vocab.json with merges.txt, as transformers puts them together."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import count, repeat
from pathlib import Path
from typing import Any

from toktrace.base.errors import TokenizerError
from toktrace.formats.companions import CONFIG_NAMES, Companions
from toktrace.formats.detection import FORMATS, kind_of, refuse_stand_in
from toktrace.formats.file import ModelFile, NamedError, named_errors, open_file
from toktrace.formats.folder import Folder, partner_names
from toktrace.formats.json_models import read_merges, read_vocabulary
from toktrace.formats.vocab_classes import assemble
from toktrace.formats.vocab_recipes import declared_recipe, inferred_recipe
from toktrace.models.bpe import Bpe
from toktrace.models.vocabulary import Vocabulary
from toktrace.models.wordpiece import WordPiece
from toktrace.pipeline.pipeline import Pipeline
from toktrace.stages.registry import Warn
from toktrace.text.unicode import WHITESPACE

_VOCABULARY_START = r'\s*\{\s*"(\\.|[^"\\])*"\s*:\s*\d+\s*,\s*"(\\.|[^"\\])*"\s*:\s*\d'


def read(file: ModelFile, kind: str, folder: Folder, companions: Companions) -> Pipeline:
    """`file` is a vocab.txt, or either of a vocab.json and a merges.txt."""
    if kind == "vocab.txt":
        return _read_wordpiece(file, companions)
    declared = declared_recipe("BPE", companions)
    partner = _partner(file, kind, folder)
    if partner is None:
        raise _no_partner(kind, companions, declared is not None)
    vocab_file, merges_file = (file, partner) if kind == "vocab.json" else (partner, file)
    with named_errors(vocab_file.path):
        vocabulary = _vocabulary(vocab_file)
    recipe = declared or inferred_recipe("BPE", vocabulary.ids, companions, file.warn)
    with named_errors(merges_file.path):
        lines, place = _merge_lines(merges_file)
        merges = read_merges(lines, vocabulary, recipe.prefix, place)
    model = Bpe(
        vocabulary,
        merges,
        unk_token=recipe.unknown_token(companions) if recipe.uses_unknown else None,
        continuing_subword_prefix=recipe.prefix,
        end_of_word_suffix=recipe.suffix,
    )
    pipeline = assemble(model, recipe, companions)
    origin = replace(
        pipeline.origin,
        format="vocab.json+merges.txt",
        sha256=vocab_file.sha256,
        warnings=tuple(f"{partner.path}: {message}" for message in partner.warnings),
        facts={**pipeline.origin.facts, "merge_count": len(lines)},
    )
    return replace(pipeline, origin=origin)


def read_vocab_json(path: str | os.PathLike[str], warn: Warn | None = None) -> dict[str, int]:
    with _reading(Path(path), warn) as file:
        return _vocabulary(file).ids


def read_merges_txt(
    path: str | os.PathLike[str], warn: Warn | None = None
) -> list[tuple[str, str]]:
    with _reading(Path(path), warn) as file:
        return [line.partition(" ")[::2] for line in _merge_lines(file)[0]]


@contextmanager
def _reading(path: Path, warn: Warn | None) -> Iterator[ModelFile]:
    try:
        with named_errors(path):
            yield (file := open_file(path))
    except NamedError as error:
        raise TokenizerError(str(error)) from None
    for message in file.warnings:
        if warn:
            warn(f"{path}: {message}")


def _vocabulary(file: ModelFile) -> Vocabulary:
    if kind_of(file) != "json":
        raise TokenizerError("is not JSON; a vocab.json maps each piece to its id")
    return read_vocabulary(file.json, "the vocabulary", file.warn)


def _merge_lines(file: ModelFile) -> tuple[list[str], Callable[[int], str]]:
    """The merges, and where each stands. `BPE::read_file` skips `#version` on any line."""
    refuse_stand_in(file)
    lines = _without_last_blanks(file, "tokenizers refuses")
    merges = [line for line in lines if not line.startswith("#version")]
    numbers: list[int] = []

    def place(index: int) -> str:
        if not numbers:
            numbers.extend(n for n, it in enumerate(lines, 1) if not it.startswith("#version"))
        return f"line {numbers[index]}"

    if set(map(str.count, merges, repeat(" "))) - {1}:
        index = next(i for i, line in enumerate(merges) if line.count(" ") != 1)
        cure = "mend or remove it (a piece with a raw newline or space breaks the format)"
        if index == len(merges) - 1 and " " not in merges[index]:
            cure = "if the download was cut, fetch it again"
        raise TokenizerError(
            f"{place(index)} is {merges[index]!r:.40}, but each line of merges.txt must be two "
            f"pieces and one space between them; {cure}"
        )
    return merges, place


def _without_last_blanks(file: ModelFile, consequence: str) -> list[str]:
    lines = file.lines()
    while lines and not lines[-1]:
        lines.pop()
        file.warn(f"ends in a blank line, which {consequence}; remove it")
    return lines


def _partner(file: ModelFile, kind: str, folder: Folder) -> ModelFile | None:
    """The other file of the pair: by a matching name, by the usual name, or by its content."""
    wanted = "merges.txt" if kind == "vocab.json" else "vocab.json"
    for name in (*partner_names(file.path.name), wanted):
        if (path := folder.find(name)) and path.name != file.path.name:
            with named_errors(path):
                return folder.file(path)
    found = [other for other in folder.heads() if _could_be(wanted, other)]
    return found[0] if len(found) == 1 else None


def _no_partner(kind: str, companions: Companions, is_known_bpe: bool) -> TokenizerError:
    what, wanted = "a list of BPE merges", "vocab.json"
    cure = "put that file in the same folder, or name a tokenizer.json"
    if kind == "vocab.json":
        what, wanted = "a vocabulary", "merges.txt"
        model_type = companions.configs.get("config.json", {}).get("model_type")
        if model_type and not is_known_bpe:  # Speech models list characters, and merge nothing.
            cure += f" (if a {model_type!r:.40} model has neither, toktrace cannot follow it)"
    return TokenizerError(f"holds only {what}, and there is no {wanted} beside it; {cure}")


def _could_be(wanted: str, file: ModelFile) -> bool:
    if wanted == "vocab.json":
        start = file.head.decode(file.encoding, errors="replace")
        return file.path.name.lower() not in CONFIG_NAMES and bool(
            re.match(_VOCABULARY_START, start)
        )
    with suppress(TokenizerError):
        return kind_of(file) == wanted
    return False


def _read_wordpiece(file: ModelFile, companions: Companions) -> Pipeline:
    """`WordPiece::read_file` trims each line's end, and of two equal lines the later counts."""
    lines = _without_last_blanks(file, "tokenizers takes for one more token")
    pieces = list(map(str.rstrip, lines, repeat(WHITESPACE)))
    vocabulary = Vocabulary(dict(zip(pieces, count())))
    declared = declared_recipe("WordPiece", companions)
    if not (declared or "vocab" in file.path.name.lower() or _is_wordpiece(vocabulary)):
        raise TokenizerError(
            f"is a list of words with no [UNK] and no ## piece, so no vocab.txt; name {FORMATS}"
        )
    recipe = declared or inferred_recipe("WordPiece", vocabulary.ids, companions, file.warn)
    model = WordPiece(vocabulary, unk_token=recipe.unknown_token(companions) or "[UNK]")
    pipeline = assemble(model, recipe, companions)
    facts = {**pipeline.origin.facts, **_line_facts(pieces, vocabulary.ids)}
    return replace(pipeline, origin=replace(pipeline.origin, format="vocab.txt", facts=facts))


def _is_wordpiece(vocabulary: Vocabulary) -> bool:
    ids = vocabulary.ids
    return "[UNK]" in ids or "<unk>" in ids or any(re.match(r"##\w", piece) for piece in ids)


def _line_facts(pieces: list[str], ids: dict[str, int]) -> dict[str, Any]:
    """The lines, counted from 1, that are blank, and those of each piece that is repeated."""
    repeated: dict[str, list[int]] = {}
    if len(ids) < len(pieces):
        for index, piece in enumerate(pieces):
            if ids[piece] != index or piece in repeated:
                repeated.setdefault(piece, []).append(index + 1)
    blank = repeated.get("", [ids[""] + 1]) if "" in ids else []
    return {"blank_lines": blank, "repeated_lines": repeated}
