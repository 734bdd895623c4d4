"""Finding the files of a corpus or a dataset, and telling a folder's data from its other files."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from toktrace.base.reading import read_problem
from toktrace.base.wording import counted, listed
from toktrace.corpus.readers.any_file import STANDARD_INPUT, DataFile
from toktrace.corpus.readers.detection import (
    PlainText,
    ReadOptions,
    binary_format,
    format_by_name,
    is_description,
    starts_as_json,
)
from toktrace.corpus.readers.streams import READ_ERRORS, Stream, blocks_of, unpacked
from toktrace.corpus.shapes import column_key

_MAX_METADATA_BYTES = 16 << 20


@dataclass
class FoundFiles:
    files: list[DataFile] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """Each path that cannot be read, and why."""
    notes: list[str] = field(default_factory=list)


def find_files(paths: Iterable[str], options: ReadOptions) -> FoundFiles:
    """Each file once, in order. In a folder, names that start with a dot are passed over."""
    finder = _Finder(options)
    unique: dict[str, DataFile] = {}
    for path in paths:
        for file in finder.files_at(path):
            unique.setdefault(_identity(file), file)
    finder.found.files = list(unique.values())
    return finder.found


def _identity(file: DataFile) -> str:
    """In the hub's cache, two shards with the same bytes are links to one file. Both count."""
    path = Path(file.path)
    return str(path.parent.resolve() / path.name if format_by_name(file.name) else path.resolve())


class _Finder:
    def __init__(self, options: ReadOptions) -> None:
        self.found = FoundFiles()
        self._options = options
        self._seen_folders: set[Path] = set()

    def files_at(self, name: str) -> list[DataFile]:
        if name == STANDARD_INPUT:
            return [DataFile(name, name, None)]
        files = list(self._walk(name))
        if [file.name for file in files] == [name]:
            return files
        data = self._data_among(files)
        if not data and self._options.plain_text is not PlainText.NONE:
            return sorted(files, key=lambda file: Path(file.name).parts)
        if others := [os.path.relpath(file.name, name) for file in files if file not in data]:
            self.found.notes.append(f"{name}: passed over {listed(others)}, as not data")
        formats = sorted({found.name for file in data if (found := format_by_name(file.name))})
        if len(formats) > 1:
            self.found.notes.append(
                f"{name}: has {listed(formats)} files, and all are read; name those that you mean "
                "if they are copies of each other"
            )
        return [file for file in files if file in data]

    def _walk(self, top: str) -> Iterator[DataFile]:
        pending = [top]
        while pending:
            path = Path(name := pending.pop())
            try:
                size = os.stat(name).st_size  # noqa: PTH116 (to Path, "" is the current folder)
                if path.is_file() or (name == top and not path.is_dir()):
                    yield DataFile(name, str(path.absolute()), size if path.is_file() else None)
                elif not path.is_dir():
                    self.found.problems.append(f"{name}: is not an ordinary file")
                elif path.resolve() not in self._seen_folders:
                    self._seen_folders.add(path.resolve())
                    inside = reversed(self._names_in(path))
                    pending += (os.path.join(name, each) for each in inside)  # noqa: PTH118 (keeps "./")
            except (OSError, ValueError) as error:
                self.found.problems.append(f"{name}: {read_problem(error)}")

    def _names_in(self, folder: Path) -> list[str]:
        """What `save_to_disk` or the hub's cache says is in the folder; else all of it."""
        match _small_json(folder / "state.json"), _small_json(folder / "dataset_dict.json"):
            case {"_data_files": list(shards)}, _:
                return [str(each.get("filename")) for each in shards if isinstance(each, dict)]
            case _, {"splits": list(splits)}:
                if len(splits) > 1:
                    self.found.notes.append(
                        f"{folder}: read {counted(len(splits), 'split')}, {listed(splits)}; "
                        f"for one alone, name its folder, as in {folder / str(splits[0])}"
                    )
                return list(map(str, splits))
        if (folder / "snapshots").is_dir() and (main := folder / "refs" / "main").is_file():
            return [str(Path("snapshots", main.read_text("ascii").strip()))]
        names = (path.name for path in folder.iterdir())
        return sorted((name for name in names if not name.startswith(".")), key=_natural_order)

    def _data_among(self, files: list[DataFile]) -> set[DataFile]:
        """The files that hold rows. There are none if the folder is one of prose."""
        others = [file for file in files if not is_description(file.name)]
        if self._options.plain_text is PlainText.ALL:
            return set(others) if all(format_by_name(file.name) for file in others) else set()
        data = [file for file in others if format_by_name(file.name) or _starts_as_data(file)]
        return {file for file in data if not self._is_metadata(file)} or set(data)

    def _is_metadata(self, file: DataFile) -> bool:
        """One JSON object with none of the wanted columns, such as a manifest or a tokenizer."""
        value = _small_json(Path(file.path)) if file.name.lower().endswith(".json") else None
        return isinstance(value, dict) and self._options.columns.isdisjoint(map(column_key, value))


def _natural_order(name: str) -> tuple[list[str | int], str]:
    """`part-2` comes before `part-10`."""
    parts = re.split(r"([0-9]+)", name)
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def _small_json(path: Path) -> Any:
    """The value in a file that may be metadata, which is small and no array; else None."""
    try:
        if not path.is_file() or path.stat().st_size > _MAX_METADATA_BYTES:
            return None
        with path.open("rb") as file:
            return None if file.peek(1).startswith(b"[") else json.load(file)
    except (OSError, ValueError, RecursionError):
        return None


def _starts_as_data(file: DataFile) -> bool:
    try:
        with Path(file.path).open("rb") as stored:
            head = unpacked(Stream(blocks_of(stored))).head
    except READ_ERRORS:
        return True  # So that reading it says what is wrong.
    return starts_as_json(head) or binary_format(head) is not None
