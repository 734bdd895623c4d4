"""Whatever is done to a file, loading and using it gives a result or a TokenizerError."""

import copy
import json
import random
from contextlib import suppress

import pytest

from tests.support.fuzzing import damaged
from tests.support.invariants import assert_consistent
from tests.support.random_models import random_document, random_text, seeds
from tests.support.small_models import text_formats, write_files
from tests.support.version_2 import random_document_2
from toktrace.base.errors import TokenizerError
from toktrace.formats.load import load_path
from toktrace.formats.sentencepiece_schema import model_message
from toktrace.pipeline.trace import PipelineTrace
from toktrace.sources.samples import sample_folder

ODD_VALUES = [
    *(None, True, False, 0, 1, -1, 2, 0.5, 1e308, 2**31, 2**32, 2**63, 10**400),
    *("", " ", "a", "ab", "\0", "\ud800", "▁", "(", "A", "B", "Sequence", "Left", "a\nb"),
    *([], [[]], [None], ["a", 1], ["\ud800", 1], ["a", 2**70], ["a", "b"]),
    *({}, {"type": []}, {"Regex": ""}, {"String": ""}, {"Fixed": 2**40}, {"\ud800": 1}),
]
FORMATS = text_formats()


def places(value):
    """Each container with a key of it. A large one has no more than a small one."""
    keys = list(value) if isinstance(value, dict) else range(len(value))
    for key in keys if len(keys) < 12 else [keys[0], keys[-1]]:
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


def mutate(document, rng):
    for _ in range(rng.choice([1, 1, 2])):
        every = list(places(document)) or [(document, "a")]
        (container, key), (other, other_key) = rng.choice(every), rng.choice(every)
        if (draw := rng.random()) < 0.15:
            with suppress(KeyError):
                del container[key]
        else:
            new = other[other_key] if draw < 0.3 and other else rng.choice(ODD_VALUES)
            container[key] = copy.deepcopy(new)
    return document


def works(path, rng):
    try:
        pipeline = load_path(path)
    except TokenizerError as error:
        assert "\n" not in str(error)
        assert len(str(error).encode()) < 1000
        return False
    entries = dict(pipeline.entries())
    "".join(
        (*entries.values(), *pipeline.origin.warnings, *pipeline.origin.named_tokens.values())
    ).encode()
    with suppress(TokenizerError):
        pipeline.decode(entries).encode()
    for text in ("", random_text(rng), random_text(rng)):
        with suppress(TokenizerError):
            assert_consistent(pipeline, text)
            tracing = PipelineTrace(pipeline, text)
            assert all(word.account or len(word.tokens) == 1 for word in tracing.words)
            pipeline.decode(tracing.tokens.ids, skip_special=True).encode()
    return True


def assert_both_outcomes(outcomes):
    assert set(outcomes) == {True, False}


@pytest.mark.parametrize("seed", seeds(8))
def test_mutated_tokenizer_json(tmp_path, seed):
    rng, path = random.Random(seed), tmp_path / "file"

    def attempt():
        path.write_text(json.dumps(mutate(random_document(rng), rng)))
        return works(path, rng)

    assert_both_outcomes(attempt() for _ in range(60))


@pytest.mark.parametrize("seed", seeds(6))
def test_mutated_tokenizer_json_of_version_2(tmp_path, seed):
    rng, path = random.Random(seed), tmp_path / "file"

    def attempt():
        document = random_document_2(rng) | {"role_to_token": {"eos_token": "</s>"}}
        path.write_text(json.dumps(mutate(document, rng)))
        return works(path, rng)

    assert_both_outcomes(attempt() for _ in range(60))


def mutate_message(message, rng):
    field = rng.choice(message.DESCRIPTOR.fields)
    value = getattr(message, field.name)
    if field.name == "pieces":
        mutate_message(value[rng.choice([0, 1, 2, 3, -1, rng.randrange(len(value))])], rng)
    elif rng.random() < 0.1:
        message.ClearField(field.name)
    elif field.message_type:
        mutate_message(value, rng)
    elif isinstance(value, bytes):
        odd = [b"", b" ", b"\0", b"\xff", b"<unk>", b"<0x41>", "▁".encode(), damaged(value, rng)]
        setattr(message, field.name, rng.choice(odd) if len(value) < 99 else odd[-1])
    else:
        odd = {bool: [not value], int: range(-1, 8), float: [0, 3e38, -3e38, float("nan")]}
        setattr(message, field.name, rng.choice(odd[type(value)]))


@pytest.mark.parametrize("seed", seeds(4))
def test_mutated_sentencepiece_model(tmp_path, seed):
    rng, path = random.Random(seed), tmp_path / "file"
    sample = sample_folder(["sp-bpe", "sp-unigram"][seed % 2])
    data = (sample / "tokenizer.model").read_bytes()

    def attempt():
        message = model_message().FromString(data)
        for _ in range(rng.randint(1, 6)):
            mutate_message(message, rng)
        path.write_bytes(message.SerializeToString() if rng.random() < 0.8 else damaged(data, rng))
        return works(path, rng)

    assert_both_outcomes(attempt() for _ in range(30))


@pytest.mark.parametrize("seed", seeds(1))
@pytest.mark.parametrize("format_", ["tokenizer.json", "vocab.json+merges.txt", "vocab.txt"])
def test_damaged_bytes(tmp_path, format_, seed):
    rng = random.Random(seed)

    def attempt():
        path = write_files(tmp_path, FORMATS[format_])
        victim = tmp_path / rng.choice(list(FORMATS[format_]))
        data = victim.read_bytes()
        victim.write_bytes(damaged(data, rng) if rng.random() < 0.9 else data + b" ")
        return works(path, rng)

    assert_both_outcomes(attempt() for _ in range(60))


@pytest.mark.parametrize("seed", seeds(1))
def test_mutated_companions(tmp_path, seed):
    rng, token = random.Random(seed), {"content": "<a>", "lstrip": True, "special": True}
    configs = {
        "tokenizer_config.json": {
            "tokenizer_class": "BertTokenizer",
            "do_lower_case": False,
            "unk_token": token,
            "cls_token": "<b>",
            "extra_special_tokens": {"x_token": "<c>"},
            "added_tokens_decoder": {"7": token},
            "chat_template": [{"name": "a", "template": "b"}],
        },
        "special_tokens_map.json": {
            "sep_token": token,
            "additional_special_tokens": [token, "<d>"],
        },
        "added_tokens.json": {"<e>": 900},
        "config.json": {"model_type": "bert"},
    }

    def attempt():
        mutated = json.loads(json.dumps(configs))
        if rng.random() < 0.5:
            del mutated["tokenizer_config.json"][
                rng.choice(["tokenizer_class", "added_tokens_decoder"])
            ]
        files = {name: json.dumps(it) for name, it in mutate(mutated, rng).items()}
        return works(write_files(tmp_path, FORMATS["vocab.txt"] | files), rng)

    assert_both_outcomes(attempt() for _ in range(100))
