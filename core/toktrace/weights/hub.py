"""Fetch a hub model's embeddings by byte ranges, and nothing else of its weights."""

from __future__ import annotations

import json
import posixpath
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, cast

from huggingface_hub import constants

from toktrace.base.errors import TokenizerError
from toktrace.pipeline.origin import Origin
from toktrace.sources import hub_http
from toktrace.sources.hub import TIMEOUT_SECONDS
from toktrace.sources.hub_cache import Snapshot, store
from toktrace.sources.hub_fetch import Progress, Repository
from toktrace.sources.hub_ids import HubId
from toktrace.sources.hub_urls import parse_url
from toktrace.weights.files import USUAL_NAMES, embeddings_in, folders_for, weights_name
from toktrace.weights.headers import matrices_in
from toktrace.weights.local import embeddings_beside
from toktrace.weights.tensors import Embeddings, NoWeightsError, Tensor


class HubWeights:
    """The weights beside a tokenizer that came from the hub."""

    def __init__(self, origin: Origin) -> None:
        hub_id = parse_url(origin.source) or HubId.parse(origin.source, may_be_path=False)
        assert hub_id and origin.path
        self._id, self._source, self._is_gguf = hub_id, origin.source, origin.format == "gguf"
        snapshot, path = Snapshot(hub_id, origin.facts["hub_commit"]), Path(origin.path)
        top = snapshot.headers if path.is_relative_to(snapshot.headers) else snapshot.folder
        self._origin = origin
        self._tokenizer = path.relative_to(top).as_posix()
        self._cache = snapshot.embeddings / self._tokenizer

    def cached(self) -> Embeddings | None:
        """None also if the copy is incomplete, so that it is fetched again."""
        with suppress(OSError, ValueError, TypeError):
            source, *sides = json.loads((self._cache / "tensors.json").read_bytes())
            found = self._in_cache(Embeddings(source, *(s and Tensor(*s) for s in sides)))
            if all(Path(each.file).stat().st_size == each.byte_count for each in found.tensors):
                return found
        return None

    def downloaded(self, id_count: int) -> Embeddings | None:
        """In whole files that another program has put in the cache, if they are all there."""
        with suppress(TokenizerError):
            return embeddings_beside(self._origin, id_count)
        return None

    def fetch(self, id_count: int, report: Progress) -> Embeddings:
        if constants.HF_HUB_OFFLINE:
            raise TokenizerError(
                f"{self._source}: the hub's cache has no weights for it; unset HF_HUB_OFFLINE to "
                "download its embeddings"
            )
        repository = Repository(self._id, report, TIMEOUT_SECONDS)
        try:
            with hub_http.plain_errors(self._id.revision):
                name = self._tokenizer if self._is_gguf else self._weights_name(repository)
                found = embeddings_in(_HubFiles(self._id, repository), name, id_count)
                copy = self._in_cache(found)
                for tensor, own in zip(found.tensors, copy.tensors, strict=True):
                    span = range(tensor.byte_offset, tensor.byte_offset + tensor.byte_count)
                    store(Path(own.file), repository.part(tensor.file, span, tensor.name))
                store(self._cache / "tensors.json", json.dumps(found).encode())
        except hub_http.UnavailableError as error:
            raise TokenizerError(f"{self._source}: {error}") from None
        return copy

    def _weights_name(self, repository: Repository) -> str:
        failures = []
        for folder in folders_for(posixpath.dirname(self._tokenizer)):
            names = repository.names_in(folder, (*USUAL_NAMES, "pytorch_model.bin"))
            try:
                return posixpath.join(folder, weights_name(self._source, names, is_asked=True))
            except NoWeightsError as error:
                failures.append(error)
        raise failures[0]

    def _in_cache(self, found: Embeddings) -> Embeddings:
        def moved(tensor: Tensor | None, name: str) -> Tensor | None:
            return tensor and tensor._replace(file=str(self._cache / name), byte_offset=0)

        return Embeddings(found.source, moved(found.input, "input"), moved(found.output, "output"))


class _HubFiles:
    def __init__(self, hub_id: HubId, repository: Repository) -> None:
        self._id, self._repository = hub_id, repository

    def label(self, name: str) -> str:
        return f"{self._id.repo}:{name}"

    def read(self, name: str) -> bytes:
        with hub_http.plain_errors(self._id.revision):
            remote = self._repository.open(name)
            return remote.read(remote.size)

    def matrices(self, name: str) -> list[Tensor]:
        with hub_http.plain_errors(self._id.revision):
            remote = self._repository.open(name)
            return matrices_in(cast(BinaryIO, remote), remote.size, name)
