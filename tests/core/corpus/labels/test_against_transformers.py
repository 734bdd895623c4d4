"""The default rules against `AutoTokenizer` and `apply_chat_template`, run live."""

import json
import shutil

import pytest
from transformers import AutoTokenizer

from tests.support.config_variants import TEXT, VARIANTS, write_variant
from tests.support.training_rows import SAMPLES, TEMPLATES, RowMaker, label, special_pieces
from toktrace.corpus.labels import IGNORED
from toktrace.formats.load import load_path

TRIMMING = {"type": "ByteLevel", "add_prefix_space": True, "trim_offsets": True, "use_regex": True}
SPACED = "{% for m in messages %}{{ eos_token }}{% generation %}{{ m.content }}{% endgeneration %}"


def trims_offsets(document):
    document["post_processor"] = TRIMMING


def adds_prefix_space(document):
    document["pre_tokenizer"]["add_prefix_space"] = True


def absorbs_whitespace(document):
    for token in document["added_tokens"]:
        token.update(lstrip=True, rstrip=True)


def drops_whitespace(document):
    steps = [{"type": "WhitespaceSplit"}, document["pre_tokenizer"]]
    document["pre_tokenizer"] = {"type": "Sequence", "pretokenizers": steps}


def stores_truncation(document):
    document["truncation"] = {"max_length": 4, "strategy": "LongestFirst", "stride": 0}


def changed_sample(folder, changes):
    shutil.copytree(SAMPLES / "byte-bpe", folder, dirs_exist_ok=True)
    document = json.loads((folder / "tokenizer.json").read_bytes())
    document["post_processor"] = None
    for change in changes:
        change(document)
    (folder / "tokenizer.json").write_text(json.dumps(document))
    return load_path(folder), AutoTokenizer.from_pretrained(folder)


@pytest.mark.parametrize("is_trimmed", [False, True])
@pytest.mark.parametrize(
    "changes",
    [
        [],
        [adds_prefix_space],
        [absorbs_whitespace],
        [drops_whitespace],
        [adds_prefix_space, absorbs_whitespace, stores_truncation],
    ],
)
def test_assistant_masks_follow_the_engines_offsets(tmp_path, changes, is_trimmed):
    pipeline, theirs = changed_sample(
        tmp_path, [*changes, *([trims_offsets] if is_trimmed else [])]
    )
    maker = RowMaker(0, special_pieces(pipeline))
    rows = [maker.row("messages") for _ in range(60)]
    tagged = [source for name, source in TEMPLATES.items() if "tagged" in name]
    for source in (*tagged, SPACED + "{% endfor %}", SPACED + " x{% endfor %}"):
        for row, ours in zip(rows, label(pipeline, rows, chat_template=source), strict=True):
            expected = theirs.apply_chat_template(
                row["messages"], chat_template=source, return_assistant_tokens_mask=True
            )
            assert ours.input_ids == expected["input_ids"]
            mask = [int(each != IGNORED) for each in ours.labels]
            assert mask == expected["assistant_masks"], (source, row)


@pytest.mark.parametrize(
    "name",
    [
        *("healthy", "extra-list", "extra-map-new", "additional-new", "own-role-new"),
        *("pad-tagged-object", "decoder-same", "decoder-flag", "decoder-new", "prefix-in-config"),
        *("split-special", "GPT2Tokenizer", "Qwen3_5Tokenizer", "GPTNeoXTokenizer"),
        *("CohereTokenizer", "LlamaTokenizerFast"),
    ],
)
def test_a_folder_is_loaded_as_auto_tokenizer_loads_it(tmp_path, name):
    write_variant(tmp_path, VARIANTS[name])
    messages = [{"role": "user", "content": f"{TEXT}  1234 cafe\u0301"}]
    source = "{{ messages[0].content }}"
    (ours,) = label(load_path(tmp_path), [{"messages": messages}], chat_template=source)
    theirs = AutoTokenizer.from_pretrained(tmp_path)
    assert ours.input_ids == theirs.apply_chat_template(messages, chat_template=source)["input_ids"]
