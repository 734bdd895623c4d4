"""Find or download the rank file of an OpenAI encoding (`cl100k_base`), in tiktoken's cache."""

from __future__ import annotations

import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from toktrace.base.errors import TokenizerError
from toktrace.base.writing import replace_file
from toktrace.formats.presets import Preset, preset_named

BASE_URL = "https://openaipublic.blob.core.windows.net/encodings"
MAX_DOWNLOAD_BYTES = 16 * 2**20
TIMEOUT_SECONDS = 20


def encoding_file(name: str, *, offline: bool = False) -> Path:
    """The rank file of the preset called `name`, downloaded once if no cache has it."""
    preset = preset_named(name)
    if preset.openai_file is None:
        raise TokenizerError(
            f"{name} is a preset for a rank file that toktrace cannot download. "
            f"Give the path of that file, with --preset {name} if it has been changed."
        )
    url = f"{BASE_URL}/{preset.openai_file}.tiktoken"
    # tiktoken's read_file_cached names a file after its address, so each finds the other's.
    key = hashlib.sha1(url.encode(), usedforsecurity=False).hexdigest()
    paths = [folder / key for folder in _cache_folders()]
    for path in paths:
        with suppress(OSError):
            small = path.is_file() and path.stat().st_size <= MAX_DOWNLOAD_BYTES
            if small and _is_file_of(preset, path.read_bytes()):
                return path
    if offline:
        raise TokenizerError(_no_download(preset, url, "toktrace is offline"))
    data = _download(preset, url)
    for path in reversed(paths):
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            replace_file(path, data)
            return path
    raise TokenizerError(
        f"{name} was downloaded, but {paths[-1].parent} cannot be written. "
        "Set TIKTOKEN_CACHE_DIR to a folder that can."
    )


def _cache_folders() -> Iterator[Path]:
    """Where to look. Downloads go to the last: tiktoken's default is emptied with /tmp."""
    from platformdirs import user_cache_path

    own = user_cache_path("toktrace") / "encodings"
    chosen = os.environ.get("TIKTOKEN_CACHE_DIR", os.environ.get("DATA_GYM_CACHE_DIR"))
    if chosen is None:
        yield Path(tempfile.gettempdir()) / "data-gym-cache"
    yield own
    if chosen:
        yield Path(chosen)


def _is_file_of(preset: Preset, data: bytes) -> bool:
    return hashlib.sha256(data).hexdigest() == preset.sha256


def _download(preset: Preset, url: str) -> bytes:
    from http.client import HTTPException
    from urllib.request import urlopen

    try:
        with urlopen(url, timeout=TIMEOUT_SECONDS) as response:
            data: bytes = response.read(MAX_DOWNLOAD_BYTES)
    except (OSError, HTTPException, ValueError) as error:
        reason = getattr(error, "reason", error)
        raise TokenizerError(_no_download(preset, url, f"the download failed: {reason}")) from None
    if not _is_file_of(preset, data):
        reason = f"the {len(data):,} bytes downloaded do not have its SHA-256 and were not kept"
        raise TokenizerError(_no_download(preset, url, reason))
    return data


def _no_download(preset: Preset, url: str, reason: str) -> str:
    return (
        f"{preset.name} is not in tiktoken's cache, and {reason}. "
        f"Save {url} and give the path of that file."
    )
