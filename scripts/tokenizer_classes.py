"""Record the pipeline that each tokenizer class of transformers builds in place of the file's.

Run it from the project's root after upgrading transformers. It rewrites the doctor's table.
"""

import inspect
import itertools
import json
from pathlib import Path

import transformers
from transformers import TokenizersBackend

TABLE = Path("core/toktrace/doctor/tokenizer_classes.json")
SWITCHES = ("add_prefix_space", "do_lower_case", "legacy")
MODEL_SETTINGS = (
    *("type", "continuing_subword_prefix", "end_of_word_suffix", "byte_fallback", "ignore_merges"),
)


def built_by(cls, arguments):
    document = json.loads(cls(**arguments).backend_tokenizer.to_str())
    model = {name: document["model"][name] for name in MODEL_SETTINGS if name in document["model"]}
    return [document["normalizer"], document["pre_tokenizer"], model, document["decoder"]]


def variants(cls):
    """By the switches that a config sets. Those that change nothing are left out."""
    plain = built_by(cls, {})
    named = [name for name in SWITCHES if name in inspect.signature(cls.__init__).parameters]
    found = {"": plain}
    for values in itertools.product((None, False, True), repeat=len(named)):
        arguments = {n: value for n, value in zip(named, values, strict=True) if value is not None}
        if (built := built_by(cls, arguments)) != plain:
            found[",".join(f"{n}={json.dumps(value)}" for n, value in arguments.items())] = built
    return named, found


def main():
    parts, classes = {}, {}
    for name in sorted(name for name in dir(transformers) if name.endswith("Tokenizer")):
        try:
            cls = getattr(transformers, name)
            if not issubclass(cls, TokenizersBackend) or "__init__" not in cls.__dict__:
                continue  # Such a class loads tokenizer.json as it is.
            named, found = variants(cls)
        except Exception as error:
            print(f"left out {name}: {type(error).__name__}")
            continue
        numbered = {
            key: [parts.setdefault(json.dumps(part), len(parts)) for part in built]
            for key, built in found.items()
        }
        classes[name] = {"switches": named, "builds": numbered}
    rows = ",\n".join(f"{json.dumps(name)}: {json.dumps(row)}" for name, row in classes.items())
    listed = ",\n".join(parts)
    TABLE.write_text(
        f'{{"transformers": "{transformers.__version__}",\n'
        f'"parts": [\n{listed}\n],\n"classes": {{\n{rows}\n}}}}\n',
        encoding="utf-8",
    )


if __name__ == "__main__":
    main()
