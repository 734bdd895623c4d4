"""Files that are dropped on a page. They lie in a private folder until the server ends.

Their name comes from their content, so the browser's copies get it again after a restart.
"""

from __future__ import annotations

import hashlib
import re
import shutil
import tempfile
from dataclasses import dataclass, fields
from os.path import lexists, realpath
from pathlib import Path
from typing import Literal

from aiohttp import BodyPartReader, web
from aiohttp.http import HttpProcessingError

from toktrace.services.basics import os_cause
from toktrace.services.models import Confinement
from toktrace_app.session.access import Access
from toktrace_app.session.launch import BrowserPolicy

MAX_DROP_BYTES = 64 << 20
MAX_KEPT_BYTES = 512 << 20
_MAX_FILES = 32
_NAME_DIGITS = 12
_HEAD_BYTES = 4096
_MODEL_NAME = re.compile(r".*\.(gguf|model|spm|tiktoken|model\.v\d+)|vocab\.txt|tekken.*\.json")
_MODEL_KEY = re.compile(rb'"(added_tokens|pre_tokenizer|normalizer|model)"\s*:\s*(\{|\[|null)')
_DATASET_ENDINGS = {".jsonl", ".ndjson", ".parquet", ".arrow"}


class Drops:
    def __init__(self, folder: Path) -> None:
        self.folder, self._kept_bytes = folder.resolve(), 0

    async def receive(self, request: web.Request) -> web.Response:
        """Answers with the name that opens the file, or the folder if there are several."""
        size = request.content_length
        if size is None or request.content_type != "multipart/form-data":
            raise web.HTTPBadRequest(text="That is not a form with files.")
        if size > MAX_DROP_BYTES + _MAX_FILES * _HEAD_BYTES:
            raise web.HTTPBadRequest(text=f"At most {MAX_DROP_BYTES >> 20} MB can be dropped.")
        if self._kept_bytes + size > MAX_KEPT_BYTES:
            told = f"{MAX_KEPT_BYTES >> 20} MB have been dropped; start the server again for more."
            raise web.HTTPBadRequest(text=told)
        self._kept_bytes += size
        arriving = Path(tempfile.mkdtemp(dir=self.folder))
        try:
            (first, *others), digest = await _write_files(request, arriving, size)
            folder = self.folder / "dropped" / digest[:_NAME_DIGITS]
            if not folder.exists():
                folder.parent.mkdir(exist_ok=True)
                arriving.rename(folder)
        except (ValueError, OSError, HttpProcessingError, AssertionError) as error:
            # Older versions of aiohttp assert that a form is not cut short.
            cause = os_cause(error) if isinstance(error, OSError) else error
            raise web.HTTPBadRequest(text=f"The files were not taken: {cause}") from None
        finally:
            if arriving.exists():
                shutil.rmtree(arriving)
                self._kept_bytes -= size
        name = folder if others else folder / first.name
        return web.Response(text=name.relative_to(self.folder).as_posix())


async def _write_files(
    request: web.Request, folder: Path, room_bytes: int
) -> tuple[list[Path], str]:
    """The files, and a hash of their names and contents."""
    paths: list[Path] = []
    digest = hashlib.sha256()
    async for part in await request.multipart():
        if not isinstance(part, BodyPartReader) or len(paths) == _MAX_FILES:
            raise ValueError(f"at most {_MAX_FILES} files can be dropped at once")
        paths.append(folder / (re.sub(r"[^\w. -]", "_", part.filename or "").strip(".") or "file"))
        with paths[-1].open("xb") as file:
            while chunk := await part.read_chunk(1 << 20):
                if (room_bytes := room_bytes - file.write(chunk)) < 0:
                    raise ValueError("they are longer than was said")
                digest.update(chunk)
            digest.update(f"/{paths[-1].name}/{file.tell()}/".encode())
    if not paths:
        raise ValueError("there are none")
    return paths, digest.hexdigest()


@dataclass(frozen=True)
class AccessWithDrops(Access):
    """A dropped file is confined to the folder of drops, as any other is to `--root`."""

    drops: Path = Path()

    @classmethod
    def of(cls, access: Access, drops: Path) -> AccessWithDrops:
        own = {each.name: getattr(access, each.name) for each in fields(Access)}
        return cls(**own, drops=drops)

    def _is_dropped(self, name: str) -> bool:
        path = self.drops / name
        return lexists(path) and Path(realpath(path)).is_relative_to(self.drops / "dropped")

    def path(self, name: str) -> Path:
        if self._is_dropped(name):
            return Access(BrowserPolicy(self.drops)).path(name)
        return super().path(name)

    def confinement(self, source: str) -> Confinement | None:
        return Confinement(self.drops) if self._is_dropped(source) else super().confinement(source)


def likely_kind(path: Path) -> Literal["model", "text", "trace", "dataset"]:
    name = path.name.lower()
    if path.is_dir() or _MODEL_NAME.fullmatch(name):
        return "model"
    if _DATASET_ENDINGS.intersection(Path(name).suffixes):
        return "dataset"
    if name.endswith(".json") and path.is_file():
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
        if re.search(rb'"format"\s*:\s*"toktrace-trace"', head):
            return "trace"
        if _MODEL_KEY.search(head):
            return "model"
    return "text"
