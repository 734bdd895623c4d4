"""Fetching a tokenizer's files, and never a model's weights, through huggingface_hub."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, cast

import huggingface_hub as hub
from huggingface_hub import errors
from huggingface_hub.errors import HTTPError  # type: ignore[attr-defined]
from huggingface_hub.utils import build_hf_headers, get_session, hf_raise_for_status, tqdm  # type: ignore[attr-defined]

from toktrace.base.errors import TokenizerError
from toktrace.formats.companions import MAX_TEMPLATES, TEMPLATE_FOLDER
from toktrace.formats.detection import kind_of
from toktrace.formats.file import HEAD_BYTES, MAX_FILE_BYTES, ModelFile
from toktrace.formats.folder import USUAL_NAMES
from toktrace.sources.hub_cache import Snapshot, cache_folder, store
from toktrace.sources.hub_ids import HubId, files_beside, is_plain_path

Report = Callable[[str, int, int | None], None]
_RANGE_BYTES = 1 << 20
_READ_TIMEOUT_SECONDS = 30


class UnavailableError(TokenizerError):
    """The hub gave nothing, so a cached copy, if there is one, is the best to be had."""


def fetch(hub_id: HubId, report: Report, timeout_seconds: float) -> tuple[Snapshot, list[str]]:
    """The snapshot, and the files that the id may mean. The first of them is in the cache."""
    with _plain_errors(hub_id):
        repository = _Repository(hub_id, report, timeout_seconds)
        report(hub_id.repo, 0, None)
        commit, names = repository.listing()
        if not commit.isalnum():
            raise UnavailableError("the hub's answer names no commit; check HF_ENDPOINT")
        if not (choices := hub_id.choices(names)):
            what = f"file or tokenizer {hub_id.file!r}" if hub_id.file else "tokenizer"
            raise TokenizerError(
                f"the repository has no {what}; check the name, or name the model it is based on"
            )
        snapshot, chosen = Snapshot(hub_id, commit), choices[0]
        wanted = files_beside(chosen)
        if posixpath.basename(chosen) in USUAL_NAMES or not repository.kept_gguf(chosen, snapshot):
            templates = posixpath.join(posixpath.dirname(chosen), TEMPLATE_FOLDER, "")
            more = sorted(n for n in names if n.startswith(templates) and n.endswith(".jinja"))
            repository.download(chosen, [*names.intersection(wanted), *more[:MAX_TEMPLATES]])
        snapshot.record(repository.known_absent({*wanted, *hub_id.rivals(chosen)} - names))
        if chosen not in snapshot.files:
            raise UnavailableError("the repository changed while it was being fetched; try again")
        return snapshot, choices


class _Repository:
    def __init__(self, hub_id: HubId, report: Report, timeout_seconds: float) -> None:
        self._id = hub_id
        self._report = report
        self._timeout = timeout_seconds
        self._probed: dict[str, str | None] = {}

    def listing(self) -> tuple[str, set[str]]:
        """The commit and its files. Of a mirror that lists nothing, the usual names are asked."""
        try:
            info = hub.HfApi().model_info(
                self._id.repo, revision=self._id.revision, timeout=self._timeout
            )
            if info.sha and info.siblings:
                return info.sha, {s.rfilename for s in info.siblings if is_plain_path(s.rfilename)}
        except (errors.HfHubHTTPError, ValueError, KeyError, TypeError) as error:
            if _status(error) == 429:
                raise
        usual = [posixpath.join(self._id.folders[0], name) for name in USUAL_NAMES]
        for name in [self._id.file, *usual] if self._id.file else usual:
            if commit := self._probe(name):
                with ThreadPoolExecutor() as pool:
                    list(pool.map(self._probe, files_beside(name)))
                return commit, {name for name, found in self._probed.items() if found}
        raise UnavailableError("the hub has no tokenizer by that name; check the spelling")

    def _probe(self, name: str) -> str | None:
        self._probed[name] = None
        try:
            self._probed[name] = self._metadata(name).commit_hash
        except (errors.RepositoryNotFoundError, errors.RevisionNotFoundError):
            raise
        except errors.HfHubHTTPError as error:
            if _status(error) != 404:
                raise
        return self._probed[name]

    def known_absent(self, names: set[str]) -> set[str]:
        return names & self._probed.keys() if self._probed else names

    def _url(self, name: str) -> str:
        return hub.hf_hub_url(self._id.repo, name, revision=self._id.revision)

    def _metadata(self, name: str) -> hub.HfFileMetadata:
        return hub.get_hf_file_metadata(self._url(name), timeout=self._timeout)

    def download(self, chosen: str, others: list[str]) -> None:
        def get(name: str, report: Report) -> None:
            hub.hf_hub_download(
                self._id.repo,
                name,
                revision=self._id.revision,
                cache_dir=cache_folder(),
                etag_timeout=_READ_TIMEOUT_SECONDS,
                tqdm_class=_reporting_bar(name, report),
            )

        with ThreadPoolExecutor() as pool:
            small = [pool.submit(get, name, lambda *_: None) for name in others]
            get(chosen, self._report)
            for each in small:
                each.result()

    def kept_gguf(self, name: str, snapshot: Snapshot) -> bool:
        """Look at a file before fetching it: refuse weights, and of a GGUF keep the metadata."""
        from toktrace.formats.gguf.metadata import read_metadata

        if (snapshot.headers / name).exists() or (snapshot.folder / name).exists():
            return (snapshot.headers / name).exists()
        size = self._metadata(name).size or 0
        remote = _RemoteStart(self._url(name), size, lambda done: self._report(name, done, None))
        try:
            if kind_of(ModelFile(Path(name), remote.read(HEAD_BYTES))) != "gguf":
                return False
            remote.seek(0)
            metadata = read_metadata(cast(BinaryIO, remote), size)
        except TokenizerError as error:
            raise TokenizerError(f"{f'{name}: ' * (name != self._id.file)}{error}") from None
        remote.seek(0)
        store(snapshot.headers / name, remote.read(metadata.byte_count))
        return True


class _RemoteStart:
    """The start of a file on the hub, fetched by ranges as far as it is read."""

    def __init__(self, url: str, size: int, report: Callable[[int], None]) -> None:
        self._url = url
        self._size = size
        self._report = report
        self._data = bytearray()
        self._position = 0

    def seek(self, position: int) -> None:
        self._position = position

    def read(self, byte_count: int) -> bytes:
        start, end = self._position, min(self._position + byte_count, self._size)
        if end > (have := len(self._data)):
            self._extend(min(max(end, have + _RANGE_BYTES * bool(have)), self._size))
        self._position = end
        return bytes(self._data[start:end])

    def _extend(self, end: int) -> None:
        headers = build_hf_headers() | {
            "Range": f"bytes={len(self._data)}-{end - 1}",
            "Accept-Encoding": "identity",
        }
        with get_session().stream(
            "GET", self._url, headers=headers, follow_redirects=True, timeout=_READ_TIMEOUT_SECONDS
        ) as response:
            hf_raise_for_status(response)
            if response.status_code != 206:  # The server ignores ranges, so hang up in time.
                self._data.clear()
            for block in response.iter_bytes():
                self._data += block
                self._report(len(self._data))
                if len(self._data) > end:
                    break
        if len(self._data) < end:
            raise ConnectionError("the download was cut")


def _reporting_bar(name: str, report: Report) -> Any:
    """The library reports through a tqdm class. This one draws nothing, and keeps the limit."""

    class Bar(tqdm):
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **{**options, "disable": True})  # type: ignore[no-untyped-call]
            self.update(0)

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            if max(self.n, self.total or 0) > MAX_FILE_BYTES:
                raise TokenizerError(
                    f"{name} is past the limit of {MAX_FILE_BYTES >> 20} MB of tokenizer data"
                )
            report(name, int(self.n), self.total)

    return Bar


@contextmanager
def _plain_errors(hub_id: HubId) -> Iterator[None]:
    try:
        yield
    except TokenizerError:
        raise
    except (OSError, HTTPError, ValueError, RuntimeError) as error:
        raise UnavailableError(_problem(error, hub_id)) from None


def _problem(error: BaseException, hub_id: HubId) -> str:
    if isinstance(error, errors.LocalEntryNotFoundError) and error.__cause__:
        error = error.__cause__
    if isinstance(error, errors.GatedRepoError):
        return "the hub's model is gated; accept its terms on its page, then run `hf auth login`"
    if isinstance(error, errors.RevisionNotFoundError):
        return f"the hub's model has no revision {hub_id.revision!r}; check the spelling"
    if isinstance(error, errors.RepositoryNotFoundError) or _status(error) in (401, 403, 404):
        return (
            "the hub has no such model, or none that you may read; check the spelling, or run "
            "`hf auth login`"
        )
    if status := _status(error):
        return f"the hub answered with the status {status}; try again later"
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename} cannot be written ({error.strerror}); set HF_HUB_CACHE"
    reason = str(error).strip().partition("\n")[0] or type(error).__name__
    return f"the hub cannot be reached ({reason:.120}); check the connection and HF_ENDPOINT"


def _status(error: BaseException) -> int | None:
    return error.response.status_code if isinstance(error, errors.HfHubHTTPError) else None
