"""Files as editors, Windows and caches leave them give the same tokenizer as clean ones."""

import codecs
import os
import shutil
import threading
from pathlib import Path

import pytest

from tests.support.small_models import TEXT, text_formats, write_files
from toktrace.formats.load import load_path
from toktrace.sources.samples import sample_folder

FORMATS = text_formats()
SAVES = {
    "BOM": (lambda text: text.encode("utf-8-sig"), "byte order mark"),
    "CRLF": (lambda text: text.replace("\n", "\r\n").encode(), None),
    "CR": (lambda text: text.replace("\n", "\r").encode(), ""),
    "UTF-16": (lambda text: text.replace("\n", "\r\n").encode("utf-16"), "UTF-16"),
    "UTF-16 BE": (lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"), "UTF-16"),
    "UTF-16 bare": (lambda text: text.encode("utf-16-le"), "UTF-16"),
    "no last newline": (lambda text: text.rstrip("\n").encode(), None),
    "extra newlines": (lambda text: (text + "\r\n\n").encode(), ""),
}


def load(path):
    return load_path(path, pattern=r"\w+|\W")


def behaviour(pipeline):
    return pipeline.origin.format, pipeline.encode(TEXT), list(pipeline.entries())


@pytest.mark.parametrize("way", SAVES)
@pytest.mark.parametrize("format_", FORMATS)
def test_any_way_of_saving(tmp_path, format_, way):
    save, warning = SAVES[way]
    clean = load(write_files(tmp_path / "clean", FORMATS[format_]))
    saved = load(write_files(tmp_path / "saved", FORMATS[format_], save))
    assert (clean.origin.format, clean.origin.warnings) == (format_, ())
    assert behaviour(saved) == behaviour(clean)
    if warning is None:
        assert saved.origin.warnings == ()
    elif warning:
        assert sum(warning in each for each in saved.origin.warnings) == len(FORMATS[format_])


@pytest.mark.parametrize("format_", FORMATS)
def test_any_name_and_letter_case(tmp_path, format_):
    files = FORMATS[format_]
    clean = behaviour(load(write_files(tmp_path / "clean", files)))
    upper = write_files(tmp_path / "my modèle", {name.upper(): it for name, it in files.items()})
    assert behaviour(load(upper)) == behaviour(load(upper.parent)) == clean
    blob = upper.rename(upper.with_name("sha256-0f3a"))
    assert behaviour(load(blob)) == behaviour(load(blob.parent)) == clean


@pytest.mark.parametrize("name", ["tokenizer.json", "vocab.txt", "sha256-0f3a"])
def test_a_binary_file_under_a_misleading_name(tmp_path, name):
    gguf = Path(__file__).parents[2] / "cases/gguf-missing-pre/fixed/vocab.gguf"
    for original in (sample_folder("sp-bpe") / "tokenizer.model", gguf):
        shutil.copy(original, tmp_path / name)
        assert behaviour(load(tmp_path / name)) == behaviour(load(original))


def test_the_links_of_the_hubs_cache(tmp_path):
    files, repository = FORMATS["vocab.json+merges.txt"], tmp_path / "models--org--name"
    write_files(repository / "blobs", {str(i): text for i, text in enumerate(files.values())})
    write_files(repository / "refs", {"main": "abc123"})
    (snapshot := repository / "snapshots/abc123").mkdir(parents=True)
    for index, name in enumerate(files):
        (snapshot / name).symlink_to(f"../../blobs/{index}")
    clean = behaviour(load(write_files(tmp_path / "clean", files)))
    for path in (snapshot / "vocab.json", snapshot, repository):
        assert (behaviour(load(path)), load(path).origin.name) == (clean, "name")


def test_a_pipe_is_read_once():
    path = sample_folder("suffix-bpe") / "tokenizer.json"
    reader, writer = os.pipe()

    def feed():
        with os.fdopen(writer, "wb") as pipe:
            pipe.write(path.read_bytes())

    threading.Thread(target=feed).start()
    piped = load(Path(f"/dev/fd/{reader}"))
    os.close(reader)
    assert (behaviour(piped), piped.origin.sha256) == (
        behaviour(load(path)),
        load(path).origin.sha256,
    )
