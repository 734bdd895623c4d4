"""Rows saved in each format, by the standard library and pyarrow."""

import bz2
import csv
import gzip
import io
import json
import lzma
import tarfile
import zipfile

import pyarrow
import pyarrow.parquet


def chat_rows(count):
    def messages(n):
        question = f'it\'s "{n}",\r\nпривет ] }} \\ 🤗\u2028\x85'
        return [{"role": "user", "content": question}, {"role": "assistant", "content": f"a {n}"}]

    return [{"messages": messages(n), "text": f'tide {n}, "é";\n\tà'} for n in range(count)]


def json_lines(rows, end="\n"):
    return "".join(json.dumps(row, ensure_ascii=False) + end for row in rows).encode()


def json_array(rows, indent=None):
    return json.dumps(rows, ensure_ascii=False, indent=indent).encode()


def table(rows, separator=",", spell=repr):
    text = io.StringIO(newline="")
    writer = csv.writer(text, delimiter=separator)
    writer.writerow(rows[0])
    writer.writerows([v if isinstance(v, str) else spell(v) for v in row.values()] for row in rows)
    return text.getvalue().encode()


def parquet(rows):
    sink = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), sink, row_group_size=23)
    return sink.getvalue()


def arrow(rows, new_writer=pyarrow.ipc.new_stream):
    sink, whole = io.BytesIO(), pyarrow.Table.from_pylist(rows)
    with new_writer(sink, whole.schema) as writer:
        writer.write_table(whole, max_chunksize=17)
    return sink.getvalue()


def tar(members):
    sink = io.BytesIO()
    with tarfile.open(fileobj=sink, mode="w") as archive:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return sink.getvalue()


def zipped(members):
    sink = io.BytesIO()
    with zipfile.ZipFile(sink, "w") as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return sink.getvalue()


def _members(rows):
    others = {"README.md": b"# Card", "._a.csv": b"\0\5", "notes.txt": b"A note."}
    return others | {"a.jsonl": json_lines(rows[:1]), "b.parquet": parquet(rows[1:])}


FORMATS = {
    "a.jsonl": json_lines,
    "lines.json": json_lines,
    "windows.jsonl": lambda rows: b"\xef\xbb\xbf" + json_lines(rows, "\r\n\r\n"),
    "utf-16.jsonl": lambda rows: json_lines(rows).decode().encode("utf-16"),
    "array.json": json_array,
    "array.jsonl": json_array,
    "indented.json": lambda rows: json_array(rows, 2),
    "jq.json": lambda rows: b"\n".join(json_array(row, 2) for row in rows),
    "python.csv": table,
    "json.TSV": lambda rows: table(rows, "\t", json.dumps),
    "titled.csv": lambda rows: b"\xef\xbb\xbfExport;\r\n;\r\n" + table(rows, ";") + b";\r\n",
    "a.parquet": parquet,
    "stream.arrow": arrow,
    "file.arrow": lambda rows: arrow(rows, pyarrow.ipc.new_file),
    "a.jsonl.gz": lambda rows: gzip.compress(json_lines(rows), mtime=0),
    "a.csv.bz2": lambda rows: bz2.compress(table(rows)),
    "a.json.xz": lambda rows: lzma.compress(json_array(rows, 1)),
    "a.jsonl.zst": lambda rows: pyarrow.compress(json_lines(rows), "zstd", asbytes=True),
    "a.parquet.gz": lambda rows: gzip.compress(parquet(rows), mtime=0),
    "a.tar.gz": lambda rows: gzip.compress(tar(_members(rows)), mtime=0),
    "a.zip": lambda rows: zipped(_members(rows)),
}
