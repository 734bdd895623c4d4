"""Record llama.cpp's answers on generated vocabularies, so GGUF is tested where it is absent.

    LIBLLAMA=/path/to/libllama.so python -m scripts.record_llama_cpp

Use a build of commit f5e6915c2. Run it again after changing tests/support/gguf_files.py.
"""

import json
import tempfile
from pathlib import Path

from tests.support import gguf_files, libllama
from toktrace.formats.gguf.pre_table import PRE_TABLE


def main() -> None:
    if not libllama.LIBRARY or libllama.is_b9222():
        raise SystemExit("Set LIBLLAMA to the libllama.so of llama.cpp at f5e6915c2.")
    names = [f"pre-{name}" for name in PRE_TABLE]
    names += [f"{model}-{seed}" for model in gguf_files.MODELS for seed in range(12)]
    names += [f"keys-{name}" for name in gguf_files.KEY_CASES]
    cases = list(map(gguf_files.recorded_case, names))
    with tempfile.TemporaryDirectory() as folder:
        answers = gguf_files.engine_answers(cases, Path(folder))
    lines = []
    for case, answer in zip(cases, answers, strict=True):
        if answer is None:
            raise SystemExit(f"llama.cpp failed on {case.name}.")
        row = {"name": case.name, "fingerprint": case.fingerprint(), **answer}
        lines.append(json.dumps(row, separators=(",", ":")) + "\n")
    gguf_files.RECORDED.write_text("".join(lines), "ascii", newline="\n")


if __name__ == "__main__":
    main()
