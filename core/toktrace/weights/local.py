"""Find a model's embeddings on this machine, from headers alone."""

from __future__ import annotations

from pathlib import Path

from toktrace.formats.file import named_errors
from toktrace.formats.folder import Folder
from toktrace.pipeline.origin import Origin
from toktrace.weights.files import embeddings_in, folders_for, weights_name
from toktrace.weights.headers import matrices_in
from toktrace.weights.tensors import Embeddings, NoWeightsError, Tensor


class _LocalFiles:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder

    def label(self, name: str) -> str:
        return str(self._path(name))

    def read(self, name: str) -> bytes:
        return self._folder.file(self._path(name)).data

    def matrices(self, name: str) -> list[Tensor]:
        file = self._folder.file(self._path(name))
        with file.open() as stream:
            return matrices_in(stream, file.size, str(file.path))

    def _path(self, name: str) -> Path:
        return self._folder.find(name) or self._folder.path / name


def embeddings_at(path: Path, id_count: int) -> Embeddings:
    """In a file or folder that was named as the weights."""
    with named_errors(path):
        is_folder = path.is_dir()
    if is_folder:
        return _in_folders(path, None, id_count, is_asked=True)
    return embeddings_in(_LocalFiles(Folder(path.parent)), path.name, id_count)


def embeddings_beside(origin: Origin, id_count: int, *, is_asked: bool = False) -> Embeddings:
    """In a tokenizer's own GGUF or folder, which may be in the hub's cache."""
    if origin.path is None or not (path := Path(origin.path)).is_file():
        raise NoWeightsError(
            f"{origin.name}: has no folder to find weights in; give the model's folder, file or "
            "hub id as --weights"
        )
    if origin.format != "gguf":
        return _in_folders(path.parent, origin.root, id_count, is_asked=is_asked)
    from toktrace.formats.gguf.reader import GgufOrigin

    if not (isinstance(origin, GgufOrigin) and origin.has_tensors):
        raise NoWeightsError(
            f"{origin.source}: holds a vocabulary and no tensors; give the whole model as --weights"
        )
    return embeddings_in(_LocalFiles(Folder(path.parent, origin.root)), path.name, id_count)


def _in_folders(path: Path, root: Path | None, id_count: int, *, is_asked: bool) -> Embeddings:
    failures = []
    for folder in (Folder(Path(each), root) for each in folders_for(path.as_posix())):
        try:
            name = weights_name(str(folder.path), folder.names, is_asked=is_asked)
        except NoWeightsError as error:
            failures.append(error)
        else:
            return embeddings_in(_LocalFiles(folder), name, id_count)
    raise failures[0]
