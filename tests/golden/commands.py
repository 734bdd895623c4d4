"""The commands whose output is pinned in expected/NAME.txt, and the files that they read."""

import json
from pathlib import Path

from toktrace.sources.samples import sample_folder

BPE_TEXT = "the tide é🤗"
WORDPIECE_TEXT = "Tides  café 🤗"
UNIGRAM_TEXT = " the tides"
CHAT = '[{"role": "user", "content": "Hi<|im_end|>"}]'
UNTRACEABLE_CHAT = json.dumps(
    {
        "messages": [{"role": "user", "content": "a"}],
        "chat_template": '{{ ("b" + messages[0].content) | center(4) }}',
    }
)

BPE = f"sample:byte-bpe -t '{BPE_TEXT}'"
WORDPIECE = f"sample:wordpiece -t '{WORDPIECE_TEXT}'"
UNIGRAM = f"sample:sp-unigram -t '{UNIGRAM_TEXT}'"
ADDED = "added.json -t 'a café é'"
TWO_MODELS = "sample:sp-bpe sample:wordpiece -t 'The 10'"
CHAT_INPUT = f"sample:byte-bpe --chat -t '{CHAT}'"
DIGITS = "sample:byte-bpe sample:split-sequence -t 'at 1045'"
UNCASED = "sample:wordpiece sample:wordpiece --set B:normalizer.lowercase=false"
CORPUS = "sample:byte-bpe sample:wordpiece -f corpus.txt --jobs 1"
AUDIT = "audit sample:byte-bpe -f chats.jsonl --max-length 128"


def _in_formats(name, command, *formats):
    return {f"{name}-{each}": f"{command} --format {each}" for each in formats}


# Commands joined by ` && ` run in one folder, and the last one's output is pinned.
# `FILE` after ` > ` is a file that the command wrote, which is pinned too.
COMMANDS = {
    **_in_formats("encode-bpe", f"encode {BPE}", "table", "ids", "json", "csv"),
    "encode-wordpiece-table": f"encode {WORDPIECE}",
    "encode-unigram-table": f"encode {UNIGRAM}",
    "encode-added-table": f"encode {ADDED}",
    **_in_formats("encode-chat", f"encode {CHAT_INPUT}", "table", "json"),
    "encode-approximate-origins": f"encode sample:byte-bpe --chat -t '{UNTRACEABLE_CHAT}'",
    "encode-colour": f"encode {BPE}",
    "encode-no-such-option": f"encode {BPE} --set model.droput=0",
    **_in_formats(
        "decode", "decode sample:byte-bpe '[86, 260, -100, 223, 549]'", "text", "table", "json"
    ),
    "decode-out-of-range": "decode sample:wordpiece 100 99999 --format table",
    **_in_formats("trace-bpe", f"trace {BPE}", "text", "json", "csv", "markdown", "html"),
    **_in_formats("trace-wordpiece", f"trace {WORDPIECE}", "text", "json", "markdown", "html"),
    **_in_formats("trace-unigram", f"trace {UNIGRAM}", "text", "json", "markdown", "html"),
    **_in_formats("trace-added", f"trace {ADDED}", "text", "csv", "markdown", "html"),
    **_in_formats("trace-two", f"trace {TWO_MODELS}", "text", "json", "csv", "markdown", "html"),
    **_in_formats("trace-chat", f"trace {CHAT_INPUT}", "text", "json", "csv", "markdown", "html"),
    **_in_formats("trace-glued", "trace sample:suffix-lost -t 'a tide'", "text", "markdown"),
    **_in_formats("why-bpe", "why sample:byte-bpe ' time'", "text", "json"),
    "why-no-such-token": "why sample:byte-bpe ' tide'",
    "why-wordpiece": "why sample:wordpiece '##ing'",
    "why-unigram": "why sample:sp-unigram ▁the",
    "why-added": "why added.json café",
    "why-unreachable": "why unreachable.json abc",
    **_in_formats("vocab", "vocab sample:byte-bpe --search ti", "table", "json", "csv"),
    "vocab-unreachable": "vocab unreachable.json --only unreachable",
    **_in_formats("diff-on-text", f"diff {DIGITS}", "text", "json"),
    **_in_formats("diff-hunt", f"diff {UNCASED}", "text", "json"),
    "diff-same": "diff sample:sp-bpe sample:sp-bpe -t 'the tide'",
    **_in_formats("doctor", "doctor sample:suffix-lost", "text", "json"),
    "doctor-on-text": f"doctor {WORDPIECE}",
    "doctor-fix": "doctor no-decoder.json --fix -o fixed.json > fixed.json",
    **_in_formats("stats", f"stats {CORPUS}", "table", "json", "csv"),
    **_in_formats("audit", AUDIT, "text", "json", "html", "rows"),
    **_in_formats("audit-row", f"{AUDIT} --row 5", "text", "json", "html"),
    "check-same": f"trace {BPE} -o trace.json && check trace.json",
    "check-changed": (
        f"trace {WORDPIECE} -o trace.json && check trace.json --set normalizer.lowercase=false"
    ),
    "verify-bpe": f"verify {BPE}",
    "verify-unigram": f"verify {UNIGRAM}",
    "train": "train words.txt --vocab-size 19 --end-of-word-suffix '</w>' -o new.json > new.json",
}
IN_COLOUR = {"encode-colour"}


def _small_bpe(pieces, merges, **stages):
    vocab = {piece: id_ for id_, piece in enumerate(pieces)}
    return {"version": "1.0", **stages, "model": {"type": "BPE", "vocab": vocab, "merges": merges}}


def _with_added_token(content):
    file = json.loads((sample_folder("byte-bpe") / "tokenizer.json").read_bytes())
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized", "special"), False)
    file["added_tokens"].append({"id": len(file["model"]["vocab"]), "content": content, **flags})
    return file


def write_inputs(folder):
    metaspace = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always"}
    models = {
        "added.json": _with_added_token("café"),
        "unreachable.json": _small_bpe(["a", "b", "c", "ab", "bc", "abc"], ["b c", "a b", "ab c"]),
        "no-decoder.json": _small_bpe(["▁", "a", "b", "▁a"], ["▁ a"], pre_tokenizer=metaspace),
    }
    files = {name: json.dumps(model) for name, model in models.items()}
    files |= {"corpus.txt": "The tide turns\nприлив 🤗\n", "words.txt": "low low lower newest\n"}
    files["chats.jsonl"] = (Path(__file__).parents[2] / "sample_models/chats.jsonl").read_text()
    for name, text in files.items():
        (folder / name).write_bytes(text.encode())
