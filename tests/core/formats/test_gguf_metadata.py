import io
import struct

import gguf
import pytest

from tests.support.gguf_files import write_gguf
from toktrace.base.errors import TokenizerError
from toktrace.formats.gguf import metadata
from toktrace.formats.gguf.metadata import read_metadata

FIELDS = {
    "model": "llama",
    "tokens": ["a", "é", "", "x" * 300, *map(str, range(40))],
    "general.sizes": [1, 2, 3],
    "scores": [0.5, -2.0],
    "add_bos_token": True,
    "bos_token_id": 258,
}


def read(data, size_bytes=None):
    return read_metadata(io.BytesIO(data), size_bytes or len(data))


def header(key_count=1, version=3):
    return b"GGUF" + struct.pack("<IQQ", version, 0, key_count)


def entry(key, layout, *values):
    return struct.pack(f"<Q{len(key)}s{layout}", len(key), key, *values)


@pytest.mark.parametrize("read_bytes", [1, 9, 23, 2**18])
@pytest.mark.parametrize("endian", list(gguf.GGUFEndian))
def test_reads_what_the_gguf_package_wrote(tmp_path, monkeypatch, endian, read_bytes):
    monkeypatch.setattr(metadata, "_READ_BYTES", read_bytes)
    found = read(write_gguf(tmp_path / "a", FIELDS, endianess=endian).read_bytes())
    assert found.big_endian == (endian == gguf.GGUFEndian.BIG)
    assert found.text("tokenizer.ggml.model") == "llama"
    assert found.items("tokenizer.ggml.tokens", "string") == [t.encode() for t in FIELDS["tokens"]]
    assert list(found.items("tokenizer.ggml.scores", "float32")) == [0.5, -2.0]
    assert found.flag("tokenizer.ggml.add_bos_token")
    assert found.number("tokenizer.ggml.bos_token_id", "uint32") == 258
    assert found.text("absent") is None


def test_version_2_has_the_same_layout():
    assert read(header(version=2) + entry(b"n", "II", 4, 7)).number("n", "uint32") == 7


def test_the_tensors_of_a_huge_file_are_not_read(tmp_path):
    file = io.BytesIO(write_gguf(tmp_path / "a", FIELDS).read_bytes() + bytes(2**22))
    assert read_metadata(file, 40 * 2**30).text("tokenizer.ggml.model") == "llama"
    assert file.tell() < 2**20


def test_a_file_cut_anywhere_is_named_as_cut(tmp_path):
    data = write_gguf(tmp_path / "a", FIELDS).read_bytes()
    for length in range(1, len(data)):
        with pytest.raises(TokenizerError, match=f"cut short.*ends at byte {length:,},"):
            read(data[:length])


def test_a_file_that_shrinks_while_it_is_read_is_named_as_cut():
    with pytest.raises(TokenizerError, match="cut short"):
        read(header(), size_bytes=1000)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (header(version=1), "version 1"),
        (header(version=4), "version 4"),
        (header(key_count=2**63), "claims 9,223,372,036,854,775,808 keys"),
        (header() + entry(b"list", "IIQ", 9, 8, 2**40), "list claims .* items"),
        (header() + entry(b"list", "IIQ", 9, 12, 2**26), "128 MB"),
        (header() + entry(b"text", "IQ", 8, 2**30), "text runs to .* 128 MB"),
        (header() + entry(b"list", "IIQ", 9, 9, 1), "array of arrays"),
        (header() + entry(b"\x1b[2J", "I", 99), r"'\\x1b\[2J' is of unknown type 99"),
        (header(2) + entry(b"n", "II", 4, 7) * 2, "n twice"),
    ],
)
def test_claims_are_checked_before_anything_is_read(data, message):
    with pytest.raises(TokenizerError, match=message):
        read(data, size_bytes=40 * 2**30)


def test_a_key_of_the_wrong_type_is_named():
    with pytest.raises(TokenizerError, match=r"n has the type int32, where .* needs uint32"):
        read(header() + entry(b"n", "Ii", 5, 7)).number("n", "uint32")
