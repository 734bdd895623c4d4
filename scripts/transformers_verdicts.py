"""Record what the installed transformers makes of configs, and which class names it has.

Run it from the project's root with `-m`, once under transformers 4 and once under 5. Each run
rewrites its own version's part of the doctor's list of names and of the tests' answers.
"""

import json
import tempfile
from pathlib import Path

import tokenizers
import transformers

from tests.support.config_variants import ANSWERS, TEXT, VARIANTS, write_variant

NAMES = Path("core/toktrace/doctor/class_names.json")
MAJOR = transformers.__version__.partition(".")[0]


def verdict(variant):
    """`same` or `differs`, against tokenizer.json alone, or `fails`."""
    with tempfile.TemporaryDirectory() as folder:
        path = write_variant(Path(folder), variant)
        own = tokenizers.Tokenizer.from_file(str(path)).encode(TEXT).ids
        try:
            ids = transformers.AutoTokenizer.from_pretrained(folder)(TEXT)["input_ids"]
        except (AssertionError, AttributeError, TypeError, ValueError):
            return "fails"
    return "same" if ids == own else "differs"


def record(path, part):
    parts = json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}
    rows = (
        f'"{major}": {json.dumps(each)}' for major, each in sorted({**parts, MAJOR: part}.items())
    )
    path.write_text("{" + ",\n".join(rows) + "}\n", encoding="utf-8")


if __name__ == "__main__":
    endings = ("Tokenizer", "TokenizerFast", "Backend")
    names = {name for name in dir(transformers) if name.endswith(endings)}
    # tokenizer_class_from_name of version 5 maps this one to the generic class by name.
    record(NAMES, sorted(names | ({"BloomTokenizer"} if MAJOR == "5" else set())))
    record(ANSWERS, {name: verdict(variant) for name, variant in VARIANTS.items()})
