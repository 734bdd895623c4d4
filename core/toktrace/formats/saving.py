"""Save a changed model as a new file or folder, in its own format, and load that again.

Everything is written into a hidden folder beside the target, loaded from there, and only then
renamed. So the target appears whole or not at all.
"""

from __future__ import annotations

import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from toktrace.base.cancellation import checkpoint
from toktrace.base.errors import TokenizerError, os_cause
from toktrace.base.wording import counted, listed
from toktrace.base.writing import temporary_folder, would_overwrite, write_atomically
from toktrace.formats.classes.choice import named_tokens
from toktrace.formats.folder import Folder
from toktrace.formats.folder_writer import changed_companions, files_to_copy
from toktrace.formats.load import load_path
from toktrace.formats.new_file import NewFile
from toktrace.formats.registry import TOKENIZER_JSON, format_to_write
from toktrace.pipeline.config_keys import is_beside_model
from toktrace.pipeline.options import has_same_stages
from toktrace.pipeline.pipeline import Pipeline

Progress = Callable[[str, int, int | None], None]
"""What is being written, the bytes done, and the bytes in all."""

_ENDINGS = {".json": "tokenizer.json", ".model": "sentencepiece", ".gguf": "gguf"}
_FIRST_PART = re.compile(r"(.*)-00001(-of-(\d{5})\.gguf)", re.DOTALL)
_OLLAMA_BLOB = re.compile(r"sha256[-:][0-9a-f]{64}")
_SPARE_BYTES = 1 << 20


class Saved(NamedTuple):
    pipeline: Pipeline
    """As it loads from what was written."""
    notes: list[str]
    """What became of the other files."""


class Destination:
    """Where a changed copy of `original` is to go. Making one raises if it cannot go there."""

    def __init__(self, original: Pipeline, path: Path, *, as_file: bool = False) -> None:
        self.original, self.path = original, path
        self.format = format_to_write(original)
        origin = original.origin
        self._source = Path(origin.path or "")
        self._place = Path(os.path.realpath(path))
        named = _ENDINGS.get(path.suffix.lower())
        self.may_be_folder = origin.is_folder and self.format.name != "gguf"
        is_free = path.is_dir() or not (as_file or named or path.exists())
        self.is_folder = self.may_be_folder and is_free
        if path.is_dir() and not self.is_folder:
            raise TokenizerError(f"-o {path} is a folder; name a file")
        if path.is_dir() and Folder(path).names:
            raise TokenizerError(f"-o {path} is a folder that is not empty; name a new one")
        if not self.is_folder and named not in (None, self.format.name):
            ending = next(end for end, name in _ENDINGS.items() if name == self.format.name)
            raise TokenizerError(
                f"-o {path}: the copy of {origin.name} is a {self.format.name} file; "
                f"name one that ends in {ending}"
            )
        for name in () if self.is_folder else (self._place.name, *self._other_parts):
            if would_overwrite(self._place.parent / name, self._originals()):
                raise TokenizerError(f"-o {path} would overwrite the model; choose another name")
        if self.format.name == "gguf":
            self._check_space(self._files(original)[0])

    def file_if_enough(self, changed: Pipeline) -> Destination:
        """The same new name as one tokenizer.json, if that holds all of these changes."""
        if not self.is_folder or self.path.exists() or self.format is not TOKENIZER_JSON:
            return self
        file = Destination(self.original, self.path, as_file=True)
        return self if file.why_not(changed) else file

    def why_not(self, changed: Pipeline) -> str | None:
        """Why these changes cannot be saved here, if they cannot."""
        beside = [name for name, _ in changed.changes if is_beside_model(name)]
        if beside and not self.is_folder:
            return f"{listed(beside)} is kept in a file beside the model, so it takes a folder"
        try:
            if self.format.name == "gguf":
                from toktrace.formats.gguf.stored import stored_contents

                stored_contents(changed)
            elif self._needs_model_file(changed):
                self._model_file(changed)
        except TokenizerError as error:
            return str(error)
        return None

    def save(self, changed: Pipeline, progress: Progress) -> Saved:
        if reason := self.why_not(changed):
            raise TokenizerError(f"-o {self.path}: {reason}")
        files, notes = self._files(changed)
        self._check_space(files)
        try:
            with temporary_folder(self._parent) as folder:
                top = folder / self._place.name if self.is_folder else folder
                self._write(files, top, progress)
                pipeline = self._loaded(folder, changed)
                for name in (*self._other_parts, self._place.name):
                    self._move(folder / name, self._place.parent / name)
        except OSError as error:
            raise TokenizerError(f"{self.path}: cannot be written: {os_cause(error)}") from None
        return Saved(pipeline, notes)

    @property
    def _is_device(self) -> bool:
        return self.path.exists() and not (self.path.is_file() or self.path.is_dir())

    @property
    def _parent(self) -> Path:
        return Path(tempfile.gettempdir()) if self._is_device else self._place.parent

    def _originals(self) -> list[str | Path]:
        return [*self.original.origin.files, *self._other_parts.values()]

    @cached_property
    def _other_parts(self) -> dict[str, Path]:
        """The later parts of a split GGUF, by their new names: llama.cpp finds them by name."""
        old = _FIRST_PART.fullmatch(self._source.name)
        if not old or self.format.name != "gguf" or int(old[3]) < 2:
            return {}
        new = _FIRST_PART.fullmatch(self._place.name)
        if not new or new[2] != old[2]:
            raise TokenizerError(
                f"-o {self.path}: llama.cpp finds the parts of a split model by their names; "
                f"name it {(new[1] if new else self.path.stem)}-00001{old[2]}"
            )
        return {
            f"{new[1]}-{part:05}{old[2]}": self._source.with_name(f"{old[1]}-{part:05}{old[2]}")
            for part in range(2, int(old[3]) + 1)
        }

    def _needs_model_file(self, changed: Pipeline) -> bool:
        """Whether the model's own file must be written. A folder's unchanged one is copied."""
        if not self.is_folder:
            return True
        unchanged = self.original
        if changed.origin.configs != unchanged.origin.configs and unchanged.origin.reconfigure:
            unchanged = unchanged.origin.reconfigure(unchanged, changed.origin.configs)
        return not (
            has_same_stages(changed, unchanged)
            and changed.origin.facts.get("model_keys") == unchanged.origin.facts.get("model_keys")
            and all(
                _table(changed, name) == _table(unchanged, name)
                for name in ("merges.costs", "vocabulary.scores", "vocabulary.kinds")
            )
        )

    def _model_file(self, changed: Pipeline) -> NewFile:
        assert self.format.write
        return self.format.write(changed)

    def _files(self, changed: Pipeline) -> tuple[dict[str, NewFile], list[str]]:
        """What to write, by name, and sentences on it."""
        if self.is_folder:
            return self._folder_files(changed)
        files, notes = {self._place.name: self._model_file(changed)}, []
        parts = {name: path for name, path in self._other_parts.items() if path.is_file()}
        files |= {name: NewFile.copied(path) for name, path in parts.items()}
        if parts:
            notes.append(f"Copied {counted(len(parts), 'other part')} beside it, unchanged.")
        if missing := [name for name in self._other_parts if name not in parts]:
            notes.append(f"Some parts were not found: it needs {listed(missing)} beside it.")
        if _OLLAMA_BLOB.fullmatch(self._source.name):
            notes.append(
                "Ollama's own copy is unchanged: name this file after FROM in the model's "
                "Modelfile, and run ollama create."
            )
        if self.format.name != "gguf" and (configs := changed.origin.configs):
            notes.append(f"The copy does not carry {listed(configs, len(configs))}.")
        return files, notes

    def _folder_files(self, changed: Pipeline) -> tuple[dict[str, NewFile], list[str]]:
        source = self._source.parent
        written = changed_companions(changed.origin, Folder(source))
        if self._needs_model_file(changed):
            is_own = self.format.name == changed.origin.format
            own_name = self._source.name if is_own else TOKENIZER_JSON.name
            written[own_name] = self._model_file(changed)
        found, left_out = files_to_copy(source)
        copied = {name: NewFile.copied(path) for name, path in found.items() if name not in written}
        files = {name: file for name, file in written.items() if file is not None}
        notes = [f"Written anew: {listed(files, len(files))}."] if files else []
        notes += [f"Copied unchanged: {listed(copied, 8)}."] if copied else []
        if left_out := [name for name in left_out if source / name != self._place]:
            notes.append(f"Not copied, being hidden or a large folder: {listed(left_out, 8)}.")
        if "hub_commit" in changed.origin.facts:
            notes.append("Files that were never downloaded, such as weights, are not in it.")
        return files | copied, notes

    def _check_space(self, files: dict[str, NewFile]) -> None:
        needed = sum(file.size_bytes for file in files.values())
        with suppress(OSError):  # Writing will tell what is wrong with the place.
            disk = shutil.disk_usage(self._parent)
            if disk.total and disk.free < needed + _SPARE_BYTES:
                raise TokenizerError(
                    f"-o {self.path}: the copy needs {needed / 1e6:,.0f} MB, and the disk has "
                    f"{disk.free / 1e6:,.0f} MB free; nothing was written"
                )

    def _write(self, files: dict[str, NewFile], folder: Path, progress: Progress) -> None:
        total_bytes, done_bytes = sum(file.size_bytes for file in files.values()), 0
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            with (folder / name).open("xb") as file:
                for chunk in content.chunks:
                    checkpoint()
                    done_bytes += file.write(chunk)
                    progress(f"writing {self.path}", done_bytes, total_bytes)
                file.flush()
                os.fsync(file.fileno())

    def _move(self, written: Path, target: Path) -> None:
        if self._is_device:
            write_atomically(self.path, NewFile.copied(written).chunks)
        elif written.exists():
            if target.exists():
                with suppress(PermissionError):  # FAT has no modes.
                    shutil.copymode(target, written)
            if written.is_dir() and target.is_dir():
                target.rmdir()  # It is empty, and Windows renames nothing over a folder.
            written.replace(target)

    def _loaded(self, folder: Path, changed: Pipeline) -> Pipeline:
        """Load what was written. A lone file keeps the original's configs, with their faults."""
        written, known = folder / self._place.name, changed.origin

        def renamed(texts: tuple[str, ...]) -> Iterator[str]:
            return (text.replace(str(written), str(self.path)) for text in texts)

        try:
            pipeline = load_path(written, preset=known.preset, pattern=known.pattern)
        except TokenizerError as error:
            (reason,) = renamed((str(error),))
            raise TokenizerError(f"nothing was saved, since it would not load: {reason}") from None
        origin = replace(pipeline.origin, name=str(self.path), source=str(self.path))
        path = self._place / Path(origin.path or "").relative_to(written)
        origin = replace(origin, path=str(path), warnings=tuple(renamed(origin.warnings)))
        facts = {k: v for k, v in known.facts.items() if k == "unreadable_files"}
        if self.format.name != "gguf":
            origin = replace(origin, facts={**origin.facts, **facts})
        if not self.is_folder and self.format.name != "gguf":
            tokens = {**named_tokens(known.configs), **origin.named_tokens}
            origin = replace(origin, configs=known.configs, named_tokens=tokens)
            origin = replace(origin, chat_templates=known.chat_templates)
        return replace(pipeline, origin=origin)


def _table(pipeline: Pipeline, name: str) -> object:
    holder, field = name.split(".")
    return getattr(getattr(pipeline.model, holder, None), field, None)
