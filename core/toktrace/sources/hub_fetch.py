"""Download a tokenizer's files into the hub's cache, and never a whole file of weights."""

from __future__ import annotations

import json
import math
import posixpath
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, cast
from urllib.parse import quote

import huggingface_hub as hub
from huggingface_hub import constants, errors

from toktrace.base.errors import TokenizerError
from toktrace.formats.companions import CLASS_CONFIGS, MAX_TEMPLATES, TEMPLATE_FOLDER
from toktrace.formats.detection import kind_of
from toktrace.formats.file import HEAD_BYTES, MAX_FILE_BYTES, ModelFile
from toktrace.formats.folder import USUAL_NAMES
from toktrace.sources import hub_http
from toktrace.sources.hub_cache import Snapshot, store
from toktrace.sources.hub_http import CutShortError, UnavailableError
from toktrace.sources.hub_ids import HubId, files_beside, is_plain_path

Progress = Callable[[str, int, int | None], None]
_RETRIES = 2
_PROBED_NAMES = (*USUAL_NAMES, *CLASS_CONFIGS)


def fetch(hub_id: HubId, report: Progress, timeout_seconds: float) -> tuple[Snapshot, list[str]]:
    """The snapshot, and the files that the id may mean. The first of them is in the cache."""
    with hub_http.plain_errors(hub_id.revision):
        repository = Repository(hub_id, report, timeout_seconds)
        report(hub_id.repo, 0, None)
        commit, names = repository.listing()
        if not commit.isalnum():
            raise UnavailableError("the hub's answer names no commit; check HF_ENDPOINT")
        if not (choices := hub_id.choices(names)):
            raise TokenizerError(hub_id.no_match(names))
        snapshot, chosen = Snapshot(hub_id, commit), choices[0]
        wanted = files_beside(chosen)
        if posixpath.basename(chosen) in _PROBED_NAMES or not repository.kept_gguf(
            chosen, snapshot
        ):
            templates = posixpath.join(posixpath.dirname(chosen), TEMPLATE_FOLDER, "")
            more = sorted(n for n in names if n.startswith(templates) and n.endswith(".jinja"))
            others = [*names.intersection(wanted), *more[:MAX_TEMPLATES]]
            repository.download(snapshot, chosen, others)
        snapshot.record(repository.known_absent({*wanted, *hub_id.rivals(chosen)} - names))
        return snapshot, choices


class Repository:
    """One model on the hub, at one revision."""

    def __init__(self, hub_id: HubId, report: Progress, timeout_seconds: float) -> None:
        self._id = hub_id
        self._report = report
        self._timeout = timeout_seconds
        self._probed: dict[str, str | None] = {}
        self._opened: dict[str, str | None] = {}
        """The commit at which each file was opened."""

    def listing(self) -> tuple[str, set[str]]:
        """The commit and its files. A mirror that lists nothing is asked for the usual names."""
        if listing := self._api_listing():
            return listing
        usual = [posixpath.join(self._id.folders[0], name) for name in _PROBED_NAMES]
        for name in [self._id.file, *usual] if self._id.file else usual:
            if commit := self._probe(name):
                with ThreadPoolExecutor() as pool:
                    list(pool.map(self._probe, files_beside(name)))
                return commit, {name for name, found in self._probed.items() if found}
        what = f"file {self._id.file!r} in such a model" if self._id.file else "such tokenizer"
        raise UnavailableError(f"the hub has no {what}; check the spelling")

    def _api_listing(self) -> tuple[str, set[str]] | None:
        url = f"{constants.ENDPOINT}/api/models/{self._id.repo}"
        if self._id.revision:
            url += f"/revision/{quote(self._id.revision, safe='')}"
        try:
            with hub_http.get(url, self._timeout) as response:
                data = b"".join(hub_http.body(response, "its list of files", self._timeout))
        except errors.HfHubHTTPError as error:
            if error.response.status_code == 429:
                raise
            return None
        with suppress(ValueError, KeyError, TypeError, AttributeError):
            info = json.loads(data)
            if names := {each["rfilename"] for each in info["siblings"]}:
                return info["sha"].strip(), set(filter(is_plain_path, names))
        return None

    def _probe(self, name: str) -> str | None:
        self._probed[name] = None
        try:
            self._probed[name] = self._metadata(name).commit_hash
        except (errors.RepositoryNotFoundError, errors.RevisionNotFoundError):
            raise
        except errors.HfHubHTTPError as error:
            if error.response.status_code != 404:
                raise
        return self._probed[name]

    def known_absent(self, names: set[str]) -> set[str]:
        """Without a listing, only the names that were asked for are known to be absent."""
        return names & self._probed.keys() if self._probed else names

    def _url(self, name: str) -> str:
        return hub.hf_hub_url(self._id.repo, name, revision=self._id.revision)

    def _metadata(self, name: str) -> hub.HfFileMetadata:
        return hub.get_hf_file_metadata(self._url(name), timeout=self._timeout)

    def download(self, snapshot: Snapshot, chosen: str, others: list[str]) -> None:
        """`chosen` comes last, so that a failure never leaves it cached without its configs."""
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda name: self._save(snapshot, name, lambda *_: None), others))
        self._save(snapshot, chosen, self._report)

    def _save(self, snapshot: Snapshot, name: str, report: Progress) -> None:
        path = snapshot.folder / name
        for retries_left in range(_RETRIES, -1, -1):
            try:
                if not path.exists():
                    store(path, b"".join(self._blocks(name, snapshot.commit, report)))
                return
            except CutShortError:
                if not retries_left:
                    raise

    def _blocks(self, name: str, commit: str, report: Progress) -> Iterator[bytes]:
        timeout = constants.HF_HUB_DOWNLOAD_TIMEOUT
        report(name, 0, None)
        with hub_http.get(self._url(name), timeout) as response:
            _check_commit(response, commit)
            is_plain = "Content-Encoding" not in response.headers
            size = int(response.headers.get("Content-Length", 0)) if is_plain else 0
            if size > MAX_FILE_BYTES:
                raise hub_http.too_large(name)
            done_bytes = 0
            for block in hub_http.body(response, name, timeout):
                done_bytes += len(block)
                report(name, done_bytes, size or None)
                yield block

    def names_in(self, folder: str, usual: Iterable[str]) -> list[str]:
        """The files of a folder. A mirror that lists nothing is asked for the usual ones."""
        if listing := self._api_listing():
            return [posixpath.basename(n) for n in listing[1] if posixpath.dirname(n) == folder]
        return [name for name in usual if self._probe(posixpath.join(folder, name))]

    def open(self, name: str) -> hub_http.RemoteFile:
        metadata = self._metadata(name)
        size, self._opened[name] = metadata.size or 0, metadata.commit_hash
        return hub_http.RemoteFile(
            self._url(name), name, size, lambda done_bytes: self._report(name, done_bytes, None)
        )

    def part(self, name: str, span: range, label: str) -> Iterator[bytes]:
        """Some bytes of an opened file, of any size. If cut, it goes on from where it was."""
        timeout, done = constants.HF_HUB_DOWNLOAD_TIMEOUT, 0
        for _ in range(_RETRIES + 1):
            with (
                suppress(CutShortError),
                hub_http.get(self._url(name), timeout, span[done:]) as response,
            ):
                _check_commit(response, self._opened[name])
                to_skip = 0 if response.status_code == 206 else span[done]  # It ignores ranges.
                for block in hub_http.body(response, name, timeout, math.inf):
                    wanted = block[to_skip : to_skip + len(span) - done]
                    to_skip, done = max(to_skip - len(block), 0), done + len(wanted)
                    self._report(label, done, len(span))
                    yield wanted
                    if done == len(span):
                        return
        raise CutShortError(f"the download of {name} was cut after {done:,} bytes; try again")

    def kept_gguf(self, name: str, snapshot: Snapshot) -> bool:
        """Look at a file before fetching it: refuse weights, and of a GGUF keep the metadata."""
        from toktrace.formats.gguf.metadata import read_metadata

        if (snapshot.headers / name).exists() or (snapshot.folder / name).exists():
            return (snapshot.headers / name).exists()
        remote = self.open(name)
        try:
            if kind_of(ModelFile(Path(name), remote.read(HEAD_BYTES))) != "gguf":
                return False
            remote.seek(0)
            metadata = read_metadata(cast(BinaryIO, remote), remote.size)
        except UnavailableError:
            raise
        except TokenizerError as error:
            raise TokenizerError(error if name == self._id.file else f"{name}: {error}") from None
        remote.seek(0)
        store(snapshot.headers / name, remote.read(metadata.byte_count))
        return True


def _check_commit(response: Any, commit: str | None) -> None:
    for hop in (*response.history, response):
        if commit and hop.headers.get("X-Repo-Commit", commit) != commit:
            raise UnavailableError("the repository changed during the download; try again")
