"""What is no tokenizer gets one line with the file's name, the cause and the cure."""

import bz2
import gzip
import io
import json
import lzma
import os
import pickle
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from toktrace.base.errors import TokenizerError
from toktrace.formats.load import load_path
from toktrace.pipeline.flags import TEXT_ONLY
from toktrace.pipeline.options import with_options
from toktrace.sources.samples import sample_folder

CASES = Path(__file__).parents[2] / "cases"
SOUND = (sample_folder("byte-bpe") / "tokenizer.json").read_bytes()
PROTO = (sample_folder("sp-bpe") / "tokenizer.model").read_bytes()


def zipped(name):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr(name, SOUND)
    return buffer.getvalue()


def edited(**changes):
    return json.dumps(json.loads(SOUND) | changes).encode()


BROKEN = {
    "is empty": b"",
    "is empty; fetch": b"\xef\xbb\xbf \r\n",
    "Git LFS.*git lfs pull": b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n",
    "only the path": b"../../blobs/4b988bccc9dc",
    "HTML.*raw file": b"\n<!DOCTYPE html>\n<html>" + b" " * 5000,
    "HTML": b"<html>\n<head><title>404</title></head>\n</html>\n",
    "starts 'Entry not found'": b"Entry not found",
    "server's error, 'Invalid": b'{"error": "Invalid username or password."}',
    r"cut short at line \d+, column \d+; fetch": SOUND[:5000],
    "cut short": SOUND[:5000] + bytes(5000),
    "byte 8, in line 2; if the download was cut": b'{\n"a": "\xc4',
    "byte 7, in line 1; save it as UTF-8": b'{"a": "\xe9"}',
    r"not valid JSON at line 2, column \d+": b'{"a": 1,\n"b" 2, "c": 3, "d": 4}',
    "not valid JSON at line 1, column 1": b"```json\n" + SOUND,
    "damaged SentencePiece.*cut": PROTO[:-3],
    "zero bytes": bytes(10000),
    r"weights \(safetensors": (123).to_bytes(8, "little") + b'{"a": {"dtype": "F32"}}',
    "pickle": pickle.dumps({"a": 1}),
    "weights .*PyTorch": zipped("archive/data.pkl"),
    "weights .ONNX": b"\x08\x07\x12\x07pytorch\x1a\x032.1",
    "zip archive; unpack": zipped("tokenizer.json"),
    "gzip; unpack": gzip.compress(SOUND),
    "xz; unpack": lzma.compress(SOUND),
    "bzip2; unpack": bz2.compress(SOUND),
    "binary data": b"\x89PNG\r\n\x1a\n" + bytes(range(256)),
    "nested past the limit": b'{"model": ' + b"[" * 200_000,
    "number with thousands of digits": b'{"model": ' + b"9" * 100_000 + b"}",
    "thousands of digits": b'{"model": 0.' + b"0" * 100_000 + b"}",
    "NaN.* at line 2, column 3": b'{"model":\n  NaN}',
    "saved trace.*toktrace check": b'{"format": "toktrace-trace", "version": 1, "model": {}}',
    r"config\.json.*their folder": b'{"model_type": "gpt2", "n_ctx": 1024, "n_head": 12}',
    r"tokenizer_config\.json": b'{"model_max_length": 1024}',
    "JSON list": b'[{"a": 1}]',
    "JSON with the keys 'name'": b'{"name": "x"}',
    r"\.vocab does.*\.model": "<unk>\t0\n▁a\t-1.5\nb\t-2\n".encode(),
    "list of words": b"one\ntwo\nthree\n",
    'decoder has the unknown type "Magic"': edited(decoder={"type": "Magic"}),
    r"normalizer\.prepend must be text, not 3": edited(
        normalizer={"type": "Prepend", "prepend": 3}
    ),
    r"model must be an object, not \[1, 1, .*…$": edited(model=[1] * 1000),
    "limit of 6 ByteLevel": edited(normalizer={"normalizers": [{"type": "ByteLevel"}] * 7}),
    "adds more than the limit": edited(
        post_processor={
            "single": [{"SpecialToken": {"id": "x", "type_id": 0}}] * 200,
            "pair": [],
            "special_tokens": {"x": {"ids": [1] * 200}},
        }
    ),
}


def message_for(path):
    with pytest.raises(TokenizerError) as caught:
        load_path(path)
    message = str(caught.value)
    assert caught.type is TokenizerError
    assert message.startswith(str(path))
    assert "\n" not in message
    return message


@pytest.mark.parametrize("cause", BROKEN)
def test_a_broken_file(tmp_path, cause):
    (tmp_path / "file").write_bytes(BROKEN[cause])
    assert re.search(cause, message_for(tmp_path / "file"))


@pytest.mark.parametrize("slug", ["lfs-pointer", "merge-result-missing", "merges-raw-newline"])
def test_a_known_case_names_its_cause_and_loads_once_fixed(tmp_path, slug):
    case = json.loads((CASES / slug / "case.json").read_bytes())
    folder = shutil.copytree(CASES / slug, tmp_path / "case")
    message = message_for(folder / case["model"]).removeprefix(str(folder))
    assert all(word in message for word in case["cause_words"])
    fixed = load_path(folder / case["fixed"]["model"])
    assert fixed.encode(case["text"], TEXT_ONLY) == case["fixed"]["ids"]


@pytest.mark.parametrize(
    ("slot", "members"), [("normalizer", "normalizers"), ("decoder", "decoders")]
)
def test_replacements_cannot_multiply_a_text_without_end(tmp_path, slot, members):
    def chain(*pairs):
        stages = [{"type": "Replace", "pattern": {"Regex": a}, "content": b} for a, b in pairs]
        return {slot: {"type": "Sequence", members: stages}}

    doubling = chain(*[("e", "ee")] * 22)
    (tmp_path / "file").write_bytes(edited(**doubling))
    assert f"{slot} turns one match of 'e' into more" in message_for(tmp_path / "file")

    (tmp_path / "file").write_bytes(edited(**chain(*((chr(0x4E00 + n), "ab") for n in range(150)))))
    pipeline = with_options(load_path(tmp_path / "file"), chain(*[("e", "e" * 5000)] * 2))
    with pytest.raises(TokenizerError, match="past the limit"):
        pipeline.decode(pipeline.encode("e"))


def test_what_is_not_an_ordinary_file(tmp_path):
    assert "no tokenizer in it" in message_for(tmp_path)
    os.mkfifo(tmp_path / "tokenizer.json")
    assert "empty pipe" in message_for(tmp_path / "tokenizer.json")
    assert "not an ordinary file" in message_for(tmp_path)
    assert "device" in message_for(Path(os.devnull))
    (tmp_path / "link").symlink_to("gone")
    assert "link to gone" in message_for(tmp_path / "link")
    (tmp_path / "loop").symlink_to("loop")
    assert "cannot be read" in message_for(tmp_path / "loop")


def test_a_file_that_may_not_be_read(tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError

    (tmp_path / "file").write_bytes(SOUND)
    monkeypatch.setattr(Path, "open", refuse)  # File modes do not stop root.
    assert "permission denied" in message_for(tmp_path / "file")


@pytest.mark.parametrize("start", [SOUND, PROTO, b"[UNK]\n" * 1000], ids=["json", "proto", "lines"])
def test_a_huge_file_is_refused_unread(tmp_path, start):
    with (tmp_path / "file").open("wb") as file:
        file.write(start)
        file.truncate(40 << 30)
    assert "past the limit" in message_for(tmp_path / "file")


@pytest.mark.parametrize(
    ("start", "unit"),
    [
        (b'{"model": [', b"[],"),
        (b'{"model": [', b'"ab",'),
        (b"", b"\n\x08\n\x01a\x15\0\0\0\0"),
        (b"[UNK]\n", b"ab\n"),
    ],
    ids=["lists", "strings", "proto", "lines"],
)
def test_millions_of_tiny_things_are_refused_in_little_memory(tmp_path, start, unit):
    (tmp_path / "file").write_bytes(start + unit * (60_000_000 // len(unit)))
    code = "import resource, sys, toktrace; "
    code += "resource.setrlimit(resource.RLIMIT_DATA, (400 << 20,) * 2); toktrace.load(sys.argv[1])"
    command = [sys.executable, "-c", code, tmp_path / "file"]
    last_line = subprocess.run(command, capture_output=True, text=True).stderr.splitlines()[-1]
    assert re.search("TokenizerError.*the limit", last_line)
