"""llama.cpp's answers, from a child process, since a failed assertion there ends it.

LIBLLAMA names the library, of either of two builds:
- f5e6915c2, which toktrace follows. It has to be compiled, with BUILD_SHARED_LIBS.
- b9222, which the doctor compares with. `micromamba create -p DIR -c conda-forge llama.cpp=9222`
  installs it as DIR/lib/libllama.so.
"""

import ctypes as c
import functools
import json
import os
import subprocess
import sys

LIBRARY = os.environ.get("LIBLLAMA")
FLAG_PAIRS = [(False, False), (True, True)]
"""`add_special` and `parse_special` act apart, so two runs see both values of each."""


@functools.cache
def is_b9222():
    """The library does not tell its build, but only the later one has a function for NFC."""
    with open(LIBRARY, "rb") as library:  # noqa: PTH123
        return b"unicode_cpts_normalize_nfc" not in library.read()


def ask(jobs):
    """Answer each (path, texts, id lists) with ids, decodes and stop ids. None if it fails.

    A fourth item, if true, has the tensors loaded too.
    """
    answers = []
    while len(answers) < len(jobs):
        request = json.dumps(jobs[len(answers) :], default=os.fspath)
        run = subprocess.run(
            [sys.executable, __file__], input=request, capture_output=True, text=True, check=False
        )
        lines = run.stdout.splitlines()
        assert lines[:1] == ["ready"], run.stderr
        answers += map(json.loads, lines[1:])
        if run.returncode:
            answers.append(None)
    return answers


def _serve():
    os.environ["GGML_NO_BACKTRACE"] = "1"  # An abort would print one among the answers.

    class ModelParams(c.Structure):
        _fields_ = (
            ("pointers", c.c_void_p * 2),
            ("load_settings", c.c_int32 * (3 if is_b9222() else 5)),
            ("more_pointers", c.c_void_p * 4),
            ("vocab_only", c.c_bool),
            ("other_flags", c.c_bool * 7),
        )

    library = c.CDLL(LIBRARY)
    silence = c.CFUNCTYPE(None, c.c_int, c.c_char_p, c.c_void_p)(lambda *_: None)
    library.llama_log_set(silence, None)
    library.llama_backend_init()
    library.llama_model_default_params.restype = ModelParams
    library.llama_model_load_from_file.restype = c.c_void_p
    library.llama_model_get_vocab.restype = c.c_void_p
    library.llama_vocab_is_eog.restype = c.c_bool
    params = library.llama_model_default_params()

    def convert(function, vocab, source, item_type, *flags):
        out = (item_type * (256 * len(source) + 16))()
        count = function(vocab, source, len(source), out, len(out), *map(c.c_bool, flags))
        assert count >= 0
        return out[:count]

    def answer(path, texts, id_lists, with_tensors=False):
        params.vocab_only = not with_tensors
        model = c.c_void_p(library.llama_model_load_from_file(os.fsencode(path), params))
        if not model:
            return None
        vocab = c.c_void_p(library.llama_model_get_vocab(model))
        ids = [
            convert(library.llama_tokenize, vocab, text.encode(), c.c_int32, *flags)
            for text in texts
            for flags in FLAG_PAIRS
        ]
        decoded = [
            convert(library.llama_detokenize, vocab, tokens, c.c_char, False, not skip_special)
            for tokens in ((c.c_int32 * len(row))(*row) for row in id_lists)
            for skip_special in (False, True)
        ]
        every_id = range(library.llama_vocab_n_tokens(vocab))
        stop_ids = [id_ for id_ in every_id if library.llama_vocab_is_eog(vocab, id_)]
        library.llama_model_free(model)
        texts = [data.decode(errors="replace") for data in decoded]
        return {"ids": ids, "decoded": texts, "stop_ids": stop_ids}

    print("ready", flush=True)
    for job in json.load(sys.stdin):
        print(json.dumps(answer(*job)), flush=True)


if __name__ == "__main__":
    _serve()
