"""A small model of every format and kind, and a text that is awkward for exports."""

from pathlib import Path

from tests.support.small_models import text_formats, write_files
from toktrace.sources.resolve import open_source

GGUF = Path(__file__).parents[1] / "cases/gguf-missing-pre/fixed/vocab.gguf"
SAMPLES = ("byte-bpe", "split-sequence", "wordpiece", "suffix-bpe", "sp-bpe", "sp-unigram")
NAMES = (*SAMPLES, "vocab.json+merges.txt", "vocab.txt", "tiktoken", "tekken", "gguf")
AWKWARD = (
    "=SUM(A1) Tokenizers love 🤗 <script>alert(1)</script> | `x` ```\r\n"
    "\x1b[31m\x9b\x00\x7f\u202e café 'q' \"d\" 100% \\n $(id) <|im_end|>[SEP] the the 中文\n"
)


def pipeline_of(name, folder):
    if name in SAMPLES:
        return open_source(f"sample:{name}")
    path = GGUF if name == "gguf" else write_files(folder / "model", text_formats()[name])
    return open_source(path, pattern=r"\w+|\W")
