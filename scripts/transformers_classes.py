"""Record how AutoTokenizer chooses a class, and each class's default tokens and language codes.

Run it from the project's root after upgrading transformers. It rewrites the table that
toktrace.formats.classes.choice reads.
"""

import inspect
import json
from pathlib import Path

TABLE = Path("core/toktrace/formats/classes/transformers.json")
GENERIC = ("TokenizersBackend", "PythonBackend", "MistralCommonBackend")


def default_tokens(cls):
    """The defaults of the nearest `__init__` that names any token."""
    for each in cls.__mro__:
        parameters = inspect.signature(each.__init__).parameters.values()
        named = [it for it in parameters if it.name.endswith("_token")]
        if tokens := {it.name: it.default for it in named if isinstance(it.default, str)}:
            return tokens
    return {}


def table():
    import transformers
    from transformers.convert_slow_tokenizer import SLOW_TO_FAST_CONVERTERS
    from transformers.models.auto import tokenization_auto as auto
    from transformers.models.m2m_100.tokenization_m2m_100 import FAIRSEQ_LANGUAGE_CODES as M2M100
    from transformers.models.mbart.tokenization_mbart import FAIRSEQ_LANGUAGE_CODES as MBART
    from transformers.models.mbart50.tokenization_mbart50 import FAIRSEQ_LANGUAGE_CODES as MBART50
    from transformers.models.whisper.tokenization_whisper import LANGUAGES, TO_LANGUAGE_CODE

    types = {
        key: name.removesuffix("Fast") for key, name in auto.TOKENIZER_MAPPING_NAMES.items() if name
    }
    names = {*types.values(), *(name for name in dir(transformers) if name.endswith("Tokenizer"))}
    names |= SLOW_TO_FAST_CONVERTERS.keys()  # Names of the past, which still resolve.
    aliases, tokens = {"BloomTokenizer": GENERIC[0]}, {}
    for name in sorted(names - {"AutoTokenizer", *GENERIC}):
        cls = auto.tokenizer_class_from_name(name)
        if cls is None or cls.__name__ in GENERIC:
            aliases[name] = GENERIC[0]
        elif cls.__name__ != name:
            aliases[name] = cls.__name__
        else:
            tokens[name] = default_tokens(cls)
    by_class = {}
    for key, name in sorted(types.items()):
        by_class.setdefault(name, []).append(key)
    places = {code: place for place, code in enumerate(LANGUAGES)}
    return {
        "transformers": transformers.__version__,
        "model_types": {name: " ".join(keys) for name, keys in sorted(by_class.items())},
        "distrusted": " ".join(sorted(auto.MODELS_WITH_INCORRECT_HUB_TOKENIZER_CLASS)),
        "aliases": aliases,
        "tokens": tokens,
        "languages": {
            "mbart": " ".join(MBART),
            "mbart50": " ".join(MBART50),
            **{name: " ".join(codes) for name, codes in M2M100.items()},
        },
        "whisper_languages": places | {name: places[it] for name, it in TO_LANGUAGE_CODE.items()},
    }


def lines(value, depth=0):
    """JSON with a line for each entry of the large tables, so that an upgrade's diff is plain."""
    if not isinstance(value, dict) or depth == 2 or {*map(type, value.values())} == {int}:
        return json.dumps(value, ensure_ascii=False)
    entries = (f"{json.dumps(key)}: {lines(item, depth + 1)}" for key, item in value.items())
    return "{\n" + ",\n".join(entries) + "\n}"


if __name__ == "__main__":
    TABLE.write_text(lines(table()) + "\n", encoding="utf-8")
