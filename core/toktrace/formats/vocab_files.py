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

from toktrace.base.errors import Refusal, TokenizerError
from toktrace.base.wording import quoted
from toktrace.formats.classes import choice
from toktrace.formats.classes.assembly import assemble, settings_for
from toktrace.formats.classes.facts import not_followed, with_class
from toktrace.formats.classes.guessing import guessed_recipe
from toktrace.formats.classes.table import RECIPES
from toktrace.formats.companions import CONFIG_NAMES
from toktrace.formats.detection import FORMATS, kind_of, refuse_stand_in
from toktrace.formats.file import ModelFile, NamedError, named_errors, open_file
from toktrace.formats.folder import Folder, partner_names
from toktrace.formats.json_models import read_merges, read_vocabulary
from toktrace.models.bpe import Bpe
from toktrace.models.vocabulary import Vocabulary
from toktrace.models.wordpiece import WordPiece
from toktrace.pipeline.config_keys import Configs
from toktrace.pipeline.pipeline import Pipeline
from toktrace.stages.registry import Warn
from toktrace.text.unicode import WHITESPACE

_BLANK_END = "ends in a blank line, which tokenizers {}; remove it"
_VOCABULARY_START = r'\s*\{\s*"(\\.|[^"\\])*"\s*:\s*\d+\s*,\s*"(\\.|[^"\\])*"\s*:\s*\d'


def read(file: ModelFile, kind: str, folder: Folder, configs: Configs) -> Pipeline:
    """`file` is a vocab.txt, or either of a vocab.json and a merges.txt."""
    if kind == "vocab.txt":
        return _read_wordpiece(file, folder, configs)
    name = _class_reading("vocab.json", configs)
    partner = _partner(file, kind, folder)
    if partner is None:
        raise _no_partner(kind, configs, name is not None)
    vocab_file, merges_file = (file, partner) if kind == "vocab.json" else (partner, file)
    with named_errors(vocab_file.path):
        vocabulary = _vocabulary(vocab_file)
    recipe = RECIPES[name] if name else guessed_recipe("BPE", vocabulary.ids, configs, file.warn)
    settings = settings_for(name, recipe, configs)
    with named_errors(merges_file.path):
        lines, place = _merge_lines(merges_file)
        prefix = recipe.model_options.get("continuing_subword_prefix")
        merges = read_merges(lines, vocabulary, prefix, place)
    unknown = settings.named.get("unk_token") if recipe.uses_unk_token else None
    model = Bpe(vocabulary, merges, unk_token=unknown, **recipe.model_options)
    pipeline = assemble(model, recipe, settings, settings.fallback_extras, file.warn)
    origin = replace(
        pipeline.origin,
        format="vocab.json+merges.txt",
        sha256=vocab_file.sha256,
        warnings=tuple(f"{partner.path}: {message}" for message in partner.warnings),
        refusals=tuple(
            f"its {partner.path.name} {it}" for it in partner.warnings if isinstance(it, Refusal)
        ),
        facts={"merge_count": len(lines)},
    )
    is_found = (vocab_file.path.name, merges_file.path.name) == ("vocab.json", "merges.txt")
    return _with_class(replace(pipeline, origin=origin), name, file, folder, configs, is_found)


def _class_reading(file_name: str, configs: Configs) -> str | None:
    """The class to follow for a vocabulary of this name, or None if it has to be guessed."""
    name, declared = choice.chosen_class(configs), choice.declared_class(configs)
    if name in (None, choice.GENERIC):  # That class cannot use a bare vocabulary.
        candidates = (declared, choice.registered_class(configs))
        name = next((each for each in candidates if each not in (None, choice.GENERIC)), None)
    if name is None or name in RECIPES:
        return name if name and RECIPES[name].file == file_name else None
    from toktrace.formats.classes.python_classes import PYTHON_CLASSES

    if name in PYTHON_CLASSES:
        files = PYTHON_CLASSES[name].file or "no vocabulary"
        raise TokenizerError(f"belongs to a {name}, which starts from {files}; name its folder")
    if declared == name:
        raise TokenizerError(
            f"takes its pipeline from the class {quoted(name)}, which toktrace does not "
            "follow; name a tokenizer.json, or put `transformers:` before the folder's name"
        )
    return None


def _with_class(
    pipeline: Pipeline,
    name: str | None,
    file: ModelFile,
    folder: Folder,
    configs: Configs,
    is_found: bool,
) -> Pipeline:
    if name is not None:
        return with_class(pipeline, name, folder, configs, is_found=is_found)
    chosen = choice.chosen_class(configs)
    return (
        pipeline if chosen in (None, choice.GENERIC) else not_followed(pipeline, str(chosen), file)
    )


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
    lines = _without_last_blanks(file, Refusal(_BLANK_END.format("refuses")))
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


def _without_last_blanks(file: ModelFile, warning: str) -> list[str]:
    lines = file.lines()
    while lines and not lines[-1]:
        lines.pop()
        file.warn(warning)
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


def _no_partner(kind: str, configs: Configs, is_known_bpe: bool) -> TokenizerError:
    what, wanted = "a list of BPE merges", "vocab.json"
    cure = "put that file in the same folder, or name a tokenizer.json"
    if kind == "vocab.json":
        what, wanted = "a vocabulary", "merges.txt"
        model_type = configs.get("config.json", {}).get("model_type")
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


def _read_wordpiece(file: ModelFile, folder: Folder, configs: Configs) -> Pipeline:
    """`WordPiece::read_file` trims each line's end, and of two equal lines the later counts."""
    lines = _without_last_blanks(file, _BLANK_END.format("takes for one more token"))
    pieces = list(map(str.rstrip, lines, repeat(WHITESPACE)))
    vocabulary = Vocabulary(dict(zip(pieces, count())))
    name = _class_reading("vocab.txt", configs)
    if not (name or "vocab" in file.path.name.lower() or _is_wordpiece(vocabulary)):
        raise TokenizerError(
            f"is a list of words with no [UNK] and no ## piece, so no vocab.txt; name {FORMATS}"
        )
    ids = vocabulary.ids
    recipe = RECIPES[name] if name else guessed_recipe("WordPiece", ids, configs, file.warn)
    settings = settings_for(name, recipe, configs)
    model = WordPiece(vocabulary, unk_token=settings.named.get("unk_token", "[UNK]"))
    pipeline = assemble(model, recipe, settings, settings.fallback_extras, file.warn)
    origin = replace(pipeline.origin, format="vocab.txt", facts=_line_facts(pieces, ids))
    is_found = file.path.name == "vocab.txt"
    return _with_class(replace(pipeline, origin=origin), name, file, folder, configs, is_found)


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
