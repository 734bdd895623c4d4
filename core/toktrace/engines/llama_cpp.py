"""Calling llama.cpp, in a child process: its library if one is found, or else `llama-tokenize`."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from toktrace.base.wording import listed
from toktrace.engines.base import Engine, EngineError, NoEngineError, check_changes, file_of
from toktrace.engines.process import LineProcess, NoAnswerError, ProcessEndedError, timeout_seconds
from toktrace.formats.gguf.b9222 import older_build
from toktrace.formats.gguf.metadata import read_metadata
from toktrace.formats.gguf.reader import GgufOrigin
from toktrace.pipeline.flags import EncodeFlags
from toktrace.pipeline.pipeline import Pipeline

_LIBRARY_NAMES = ("libllama.so", "libllama.dylib", "llama.dll")
_PROGRAMS = ("llama-tokenize", "llama-server", "llama-cli")
_NEWEST_KEY = b"tokenizer.ggml.normalizer.nfc"
_TENSOR_COUNT = slice(8, 16)


def open_llama_cpp(pipeline: Pipeline) -> Engine:
    check_changes(pipeline, ())
    if library := os.environ.get("LIBLLAMA") or next(_libraries(), None):
        return _Library(pipeline, library)
    if program := shutil.which(_PROGRAMS[0]):
        return _Program(pipeline, program)
    raise NoEngineError(
        "llama.cpp is not installed; put its programs on PATH, name its library in LIBLLAMA, or "
        "run: pip install llama-cpp-python"
    )


def _libraries() -> Iterator[str]:
    """Yield libllama from llama-cpp-python, from beside the programs on PATH, or the system's."""
    folders = []
    if (package := find_spec("llama_cpp")) and package.origin:
        own = os.environ.get("LLAMA_CPP_LIB_PATH") or Path(package.origin).parent / "lib"
        folders.append(Path(own))
    for program in filter(None, map(shutil.which, _PROGRAMS)):
        folder = Path(program).resolve().parent
        folders += folder, folder.parent / "lib", folder.parent / "lib64"
    folders += map(Path, filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)))
    for path in (folder / name for folder in folders for name in _LIBRARY_NAMES):
        if path.is_file():
            yield str(path.absolute())
    from ctypes.util import find_library

    yield from filter(None, [find_library("llama")])


class _LlamaCpp(Engine):
    package = "llama.cpp"

    def __init__(self, pipeline: Pipeline, place: str) -> None:
        assert isinstance(pipeline.origin, GgufOrigin)
        self._place, self._build = place, older_build(pipeline.origin)
        self._is_older = not Path(place).is_file() or _NEWEST_KEY not in Path(place).read_bytes()
        if self._is_older and self._build.undone:
            self.older_builds = (self._build.older, *(each for _, each in self._build.undone))
        self._folder = tempfile.TemporaryDirectory(prefix="toktrace-")
        self._path = _loadable(file_of(pipeline), Path(self._folder.name))

    @property
    def label(self) -> str:
        return f"llama.cpp ({self._place})"

    def close(self) -> None:
        self._folder.cleanup()

    def _refusal(self, reason: str) -> NoEngineError | EngineError:
        """The error for a refused file: no fault of the file's if the build is too old for it."""
        self.close()
        if self._is_older and self._build.refusals:
            known = listed(self._build.refusals.values())
            return NoEngineError(f"{self.label} is too old for it: it {known}")
        if re.search("unknown model architecture|error loading model hyperparameters", reason):
            return NoEngineError(f"{self.label} does not get as far as the tokenizer: {reason}")
        return EngineError(f"{self.label} refuses this tokenizer: {reason}")


def _loadable(path: Path, folder: Path) -> str:
    """A path that llama.cpp can load. A GGUF with only its keys gets a tensor count of zero."""
    size = path.stat().st_size
    with path.open("rb") as stream:
        if read_metadata(stream, size).byte_count < size:
            return str(path.absolute())
    data = bytearray(path.read_bytes())
    data[_TENSOR_COUNT] = bytes(8)
    (folder / "keys.gguf").write_bytes(data)
    return str(folder / "keys.gguf")


class _Library(_LlamaCpp):
    def __init__(self, pipeline: Pipeline, library: str) -> None:
        super().__init__(pipeline, library)
        self._process: LineProcess | None = None
        self._start()

    def _start(self) -> LineProcess:
        worker = str(Path(__file__).with_name("llama_cpp_worker.py"))
        environment = {**os.environ, "GGML_NO_BACKTRACE": "1"}
        self._process = LineProcess([sys.executable, "-I", worker], environment)
        try:
            reply = self._process.ask(["load", self._place, self._path])
        except ProcessEndedError as error:
            reply = {"refused": f"it {error}"}
        except NoAnswerError as error:
            reply = {"unusable": f"it {error}"}
        if "unusable" in reply:
            self.close()
            raise NoEngineError(f"{self.label} cannot be called: {reply['unusable']}")
        if "refused" in reply:
            raise self._refusal(reply["refused"])
        return self._process

    def _ask(self, *request: object) -> Any:
        """Send a request. If llama.cpp aborts on it, the next request starts a new process."""
        process = self._process or self._start()
        try:
            return process.ask(request)
        except NoAnswerError as error:
            process.close()
            self._process = None
            kind = EngineError if isinstance(error, ProcessEndedError) else NoEngineError
            raise kind(f"{self.label} {error}") from None

    def encode(self, text: str, flags: EncodeFlags) -> list[int]:
        return list(self._ask("encode", text, *flags))

    def decode(self, ids: list[int], skip_special: bool) -> str:
        return str(self._ask("decode", ids, skip_special))

    def close(self) -> None:
        if self._process:
            self._process.close()
        super().close()


class _Program(_LlamaCpp):
    """Calls `llama-tokenize` for each text, where a build has no shared library."""

    can_decode = False
    notes = ("llama-tokenize does not decode, so only the ids are compared",)

    def __init__(self, pipeline: Pipeline, program: str) -> None:
        layout = pipeline.layout(True)
        if layout[0] is None and len(layout) > 1:
            raise NoEngineError("llama-tokenize adds no EOS without a BOS; set LIBLLAMA")
        super().__init__(pipeline, program)
        try:
            self.encode("", EncodeFlags())
        except EngineError as error:
            raise self._refusal(str(error)) from None

    def encode(self, text: str, flags: EncodeFlags) -> list[int]:
        arguments = [self._place, "-m", self._path, "--stdin", "--ids", "--no-escape"]
        arguments += [] if flags.add_special else ["--no-bos"]
        arguments += [] if flags.parse_special else ["--no-parse-special"]
        try:
            done = subprocess.run(
                arguments, input=text.encode(), capture_output=True, timeout=timeout_seconds()
            )
        except subprocess.TimeoutExpired:
            raise NoEngineError(f"{self.label} timed out") from None
        ids = re.search(rb"(?m)^\[[0-9, ]*\]\s*\Z", done.stdout)
        if done.returncode or not ids:
            log = done.stderr.decode(errors="replace")
            error = re.search("(?im)^.*(?:error|assert|what).*$", log)
            raise EngineError(error[0] if error else f"it exited with status {done.returncode}")
        return list(json.loads(ids[0]))
