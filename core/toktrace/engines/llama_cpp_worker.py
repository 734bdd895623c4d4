"""A program that calls libllama for llama_cpp.py. A failed assertion there ends the process.

It reads lines of JSON, `["load", LIBRARY, GGUF]` first, and answers each with a line.
"""

from __future__ import annotations

import ctypes as c
import json
import os
import sys
from typing import Any

_FIRST_FLAG_OFFSET = 56
_ERROR_LEVEL = 4


class _ModelParams(c.Structure):
    """Larger than any build's `llama_model_params`, whose fields differ from build to build."""

    _fields_ = (("data", c.c_ubyte * 256),)


def _set_vocab_only(params: _ModelParams) -> None:
    """Turn on `vocab_only`, the first of the flags, which are the first bytes that are not zero."""
    data = bytes(params.data)
    for at in range(_FIRST_FLAG_OFFSET, len(data), 8):
        if any(data[at : at + 8]):
            if data[at] == 0 and set(data[at : at + 4]) == {0, 1}:
                params.data[at] = 1
                return
            break
    raise AttributeError("its llama_model_params has an unknown layout")


class _Vocabulary:
    def load(self, library_path: str, path: str) -> dict[str, Any]:
        errors: list[str] = []

        def keep(level: int, text: bytes, _: object) -> None:
            if level == _ERROR_LEVEL:
                errors.append(text.decode(errors="replace").strip())

        self._log = c.CFUNCTYPE(None, c.c_int, c.c_char_p, c.c_void_p)(keep)
        try:
            self._library = library = c.CDLL(library_path)
            library.llama_log_set(self._log, None)
            library.llama_model_default_params.restype = _ModelParams
            library.llama_model_load_from_file.restype = c.c_void_p
            library.llama_model_get_vocab.restype = c.c_void_p
            params = library.llama_model_default_params()
            _set_vocab_only(params)
        except (OSError, AttributeError) as error:
            return {"unusable": str(error)}
        library.llama_backend_init()
        model = library.llama_model_load_from_file(os.fsencode(path), params)
        if not model:
            return {"refused": errors[0] if errors else "it gave no reason"}
        self._vocab = c.c_void_p(library.llama_model_get_vocab(c.c_void_p(model)))
        return {}

    def encode(self, text: str, add_special: bool, parse_special: bool) -> Any:
        function = self._library.llama_tokenize
        return self._convert(function, text.encode(), c.c_int32, add_special, parse_special)

    def decode(self, ids: list[int], skip_special: bool) -> str:
        tokens, function = (c.c_int32 * len(ids))(*ids), self._library.llama_detokenize
        data: bytes = self._convert(function, tokens, c.c_char, False, not skip_special)
        return data.decode(errors="replace")

    def _convert(self, function: Any, source: Any, item_type: Any, *flags: bool) -> Any:
        """Call a C function that fills a buffer, again with more room if it asks for that."""
        room = len(source) + 16
        while True:
            out = (item_type * room)()
            count = function(self._vocab, source, len(source), out, room, *map(c.c_bool, flags))
            if count >= 0:
                return out[:count]
            room = max(-count, room * 2)


def _serve() -> None:
    replies = os.fdopen(os.dup(1), "w", encoding="ascii")
    os.dup2(2, 1)  # Whatever the library prints must not pass for a reply.
    vocabulary = _Vocabulary()
    for line in sys.stdin:
        action, *arguments = json.loads(line)
        print(json.dumps(getattr(vocabulary, action)(*arguments)), file=replies, flush=True)


if __name__ == "__main__":
    _serve()
