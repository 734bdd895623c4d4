"""Requests to the Hugging Face hub that end in bounded time, and plain words for their failures.

They use huggingface_hub's session, token and endpoint. They do not use `hf_hub_download`, which
retries a silent server for minutes and reports no progress within a 10 MB chunk.
"""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from huggingface_hub import constants, errors
from huggingface_hub.errors import HTTPError  # type: ignore[attr-defined]
from huggingface_hub.utils import build_hf_headers, get_session, hf_raise_for_status  # type: ignore[attr-defined]

from toktrace.base.errors import TokenizerError, os_cause
from toktrace.base.wording import clipped
from toktrace.formats.file import MAX_FILE_BYTES

_MIN_BYTES_PER_TIMEOUT = 1024


class UnavailableError(TokenizerError):
    """The hub gave nothing, so a cached copy, if there is one, is the best to be had."""


class CutShortError(UnavailableError):
    """The connection broke in the middle of a file, so another try may succeed."""


@contextmanager
def get(url: str, timeout_seconds: float, byte_range: range | None = None) -> Iterator[Any]:
    """A successful response, not yet read. The session drops the token at a redirect elsewhere."""
    headers = build_hf_headers()
    token = headers.get("authorization", "")
    if not (token.isascii() and token.isprintable()):
        raise UnavailableError(f"{_token_source()} has a character that no token has; set it again")
    if byte_range:
        headers["Range"] = f"bytes={byte_range[0]}-{byte_range[-1]}"
        headers["Accept-Encoding"] = "identity"
    with get_session().stream(
        "GET", url, headers=headers, follow_redirects=True, timeout=timeout_seconds
    ) as response:
        hf_raise_for_status(response)
        yield response


def body(
    response: Any, name: str, timeout_seconds: float, limit_bytes: float = MAX_FILE_BYTES
) -> Iterator[bytes]:
    """A response's blocks. Less than a kilobyte in `timeout_seconds` is a stall."""
    size, checked_size, checked_at = 0, 0, time.monotonic()
    try:
        for block in response.iter_bytes():
            size += len(block)
            if size > limit_bytes:
                raise too_large(name)
            if size - checked_size >= _MIN_BYTES_PER_TIMEOUT:
                checked_size, checked_at = size, time.monotonic()
            elif time.monotonic() - checked_at > timeout_seconds:
                raise TimeoutError
            yield block
    except (HTTPError, TimeoutError) as error:
        if _is_timeout(error):
            raise stalled(name, size) from None
        raise CutShortError(
            f"the download of {name} was cut after {size:,} bytes; try again"
        ) from None


def too_large(name: str) -> TokenizerError:
    return TokenizerError(
        f"{name} is past the limit of {MAX_FILE_BYTES >> 20} MB of tokenizer data"
    )


def stalled(name: str, byte_count: int) -> UnavailableError:
    return UnavailableError(
        f"the download of {name} stalled after {byte_count:,} bytes and timed out; try again, or "
        "raise HF_HUB_DOWNLOAD_TIMEOUT"
    )


class RemoteFile:
    """A file on the hub, fetched by ranges only as far as it is read."""

    _RANGE_BYTES = 1 << 20

    def __init__(self, url: str, name: str, size: int, report: Callable[[int], None]) -> None:
        self._url = url
        self._name = name
        self.size = size
        self._report = report
        self._data = bytearray()
        self._position = 0

    def seek(self, position: int) -> None:
        self._position = position

    def read(self, byte_count: int) -> bytes:
        start, end = self._position, min(self._position + byte_count, self.size)
        if end > (have := len(self._data)):
            self._extend(min(max(end, have + self._RANGE_BYTES if have else 0), self.size))
        self._position = end
        return bytes(self._data[start:end])

    def _extend(self, end: int) -> None:
        timeout = constants.HF_HUB_DOWNLOAD_TIMEOUT
        with get(self._url, timeout, range(len(self._data), end)) as response:
            if response.status_code != 206:  # The server ignores ranges, so hang up in time.
                self._data.clear()
            for block in body(response, self._name, timeout):
                self._data += block
                self._report(len(self._data))
                if len(self._data) > end:
                    break
        if len(self._data) < end:
            raise CutShortError(f"the download of {self._name} was cut; try again")


@contextmanager
def plain_errors(revision: str | None) -> Iterator[None]:
    """Turn what the session, the hub or its cache raises into an UnavailableError."""
    try:
        yield
    except TokenizerError:
        raise
    except errors.HfHubHTTPError as error:
        raise UnavailableError(_refusal(error, revision)) from None
    except (OSError, HTTPError, ValueError, RuntimeError) as error:
        raise UnavailableError(_failure(error)) from None


def _refusal(error: errors.HfHubHTTPError, revision: str | None) -> str:
    status, headers = error.response.status_code, error.response.headers
    has_token = "authorization" in error.response.request.headers
    if isinstance(error, errors.GatedRepoError):
        if has_token:
            return (
                f"the hub's model is gated, and {_token_source()} does not open it; accept the "
                "model's terms on its page, or run `hf auth login` with another token"
            )
        return "the hub's model is gated; accept its terms on its page, then run `hf auth login`"
    if isinstance(error, errors.RevisionNotFoundError):
        return f"the hub's model has no revision {revision or 'main'!r}; check the spelling"
    if isinstance(error, errors.DisabledRepoError):
        return "the hub has disabled this model"
    # The hub also answers 401 for a model that does not exist, but then it gives an error code.
    if has_token and status == 401 and "X-Error-Code" not in headers:
        return (
            f"the hub rejects {_token_source()} as invalid or expired; replace it or remove it "
            "(`hf auth login`, `hf auth logout`)"
        )
    if has_token and status == 403:
        return f"the hub refuses access (403); check the permissions of {_token_source()}"
    if status in (401, 403, 404):
        return (
            "the hub has no such model, or none that you may read; check the spelling, or run "
            "`hf auth login`"
        )
    if status == 429:
        return "the hub is limiting the rate of requests (429); try again later"
    return f"the hub answered with the status {status}; try again later"


def _failure(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename} cannot be written ({os_cause(error)}); set HF_HUB_CACHE"
    if _is_timeout(error):
        return "the request to the hub stalled and timed out; check the connection and HF_ENDPOINT"
    if isinstance(error, OSError) and error.errno:
        return f"the hub's cache cannot be written ({os_cause(error)}); set HF_HUB_CACHE"
    reason = clipped(str(error).strip().partition("\n")[0] or type(error).__name__, 120)
    return f"the hub cannot be reached ({reason}); check the connection and HF_ENDPOINT"


def _is_timeout(error: Exception) -> bool:
    """Told by name: huggingface_hub's session is httpx's or httpx2's, depending on its version."""
    return any(kind.__name__ in ("TimeoutException", "TimeoutError") for kind in type(error).mro())


def _token_source() -> str:
    names = ("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN")
    return next((f"the token in {n}" for n in names if os.environ.get(n)), "your saved token")
