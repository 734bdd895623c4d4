"""The table of codes, the checks that use it and docs/findings.md agree."""

import re
import shutil
from pathlib import Path

import pytest

import toktrace
from tests.core.doctor import test_cases, test_chats
from tests.core.doctor.test_formats import GGUF_FAULTS, gguf
from tests.core.doctor.test_kinds import KINDS, TRUNCATION, add, load, put, rename
from tests.support.cases import model_path
from tests.support.trained import healthy, write
from tests.support.weights import model_folder, trained
from toktrace.chat import read_chat, render_chat
from toktrace.doctor.codes import CODES
from toktrace.doctor.examine import text_findings

PAGE = Path(__file__).parents[3] / "docs" / "findings.md"


def test_the_page_has_the_table():
    rows = re.findall(
        r"^\| `([a-z-]+)` \| (.+) \| (file|text|both) \| (.+) \|$", PAGE.read_text(), re.M
    )
    assert rows == [
        (name, ", ".join(code.severities), code.shows_in, code.meaning)
        for name, code in CODES.items()
    ]


def in_case(slug):
    return lambda _: test_cases.diagnose(slug)


def in_template(*arguments):
    return lambda _: test_chats.examined(*arguments)


def in_family(family, change, text=None):
    return lambda folder: toktrace.diagnose(load(folder, family, change), text)


def in_gguf(change):
    return lambda folder: toktrace.diagnose(toktrace.load(gguf(folder, **change)))


def in_text_alone(family, change, text):
    """For a code that joins the file's own finding when both are asked for."""
    return lambda folder: text_findings(load(folder, family, change)._pipeline, text)


def beside(name, content):
    def find(folder):
        (folder / name).write_text(content)
        return in_family("bytes", put())(folder)

    return find


def without_config(folder):
    document = healthy("bytes")[0]
    rename("<go>", "<s>")(document, None)
    document["added_tokens"][1]["content"] = "<s>"
    return toktrace.diagnose(toktrace.load(write(folder, {**document, "post_processor": None}, {})))


def under_unknown_class(folder):
    shutil.copy(model_path("nul-in-text"), folder)
    (folder / "tokenizer_config.json").write_text('{"tokenizer_class": "BartphoTokenizer"}')
    return toktrace.diagnose(toktrace.load(folder))


def in_chat(_):
    pipeline = test_cases.load("double-bos")._pipeline
    prompt = render_chat(pipeline, read_chat('[{"role": "user", "content": "a<|done|>"}]'))
    return text_findings(pipeline, prompt.text, prompt=prompt)


WAYS_TO_RAISE = {
    **{code: in_case(slug) for slug, (code, _) in test_cases.EXPECTED.items()},
    **{row[0]: in_template(*row[3:]) for row in test_chats.FAULTS},
    **{code: in_gguf(change) for code, change in GGUF_FAULTS},
    **{code: in_family(*rest) for code, _, *rest in KINDS},
    "prefix-space-mismatch": in_family("unigram", put(decoder__prepend_scheme="never")),
    **dict.fromkeys(
        (
            *("unknown-characters", "lossy-normalizer", "whitespace-lost", "word-limit"),
            *("decoder-cleans-spaces", "text-unknown", "text-respaced", "control-parsed"),
        ),
        in_family("wordpiece", put(), "the  ᚠ <stop>"),
    ),
    "text-dropped": in_text_alone("suffix", put(model__unk_token=None), "theᚠ"),
    "text-garbled": in_text_alone("bytes", add("señor"), "señor"),
    "text-truncated": in_text_alone("bytes", put(truncation=TRUNCATION), "a b c d e"),
    "text-cleaned-up": in_text_alone(
        "words", put(config__clean_up_tokenization_spaces=True), "a ,"
    ),
    "cannot-encode": in_text_alone("words", put(model__unk_token="[UNK]"), "ᚠ"),
    "added-token-strips": in_family("bytes", put(added_tokens__2__lstrip=True)),
    "llama-cpp-pre": in_family("bytes", put()),
    "needs-newer-reader": in_family("bytes", put()),
    "template-repeats-bos": in_case("double-bos"),
    "nothing-added": without_config,
    "control-in-message": in_chat,
    "config-unreadable": beside("config.json", "{"),
    "weights-unreadable": beside("model.safetensors", "{"),
    "vocabulary-past-embeddings": lambda folder: toktrace.diagnose(
        toktrace.load(model_folder(folder, {"wte": trained(600)}))
    ),
    "gguf-pre-changed": in_gguf({"pre": "glm4"}),
    "gguf-key-unknown": in_gguf({"tokenizer.ggml.lower_case": True}),
    "engine-versions-differ": in_family("bytes", put(decoder={"type": "Fuse"})),
    "class-not-followed": under_unknown_class,
    "length-limits-differ": beside("config.json", '{"n_positions": 64}'),
}


@pytest.mark.filterwarnings("ignore::toktrace.TokenizerWarning")
@pytest.mark.parametrize("code", CODES)
def test_every_code_is_raised(tmp_path, code):
    assert code in [finding.code for finding in WAYS_TO_RAISE[code](tmp_path)]
