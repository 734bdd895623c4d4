"""On a real Dask cluster of two worker processes, on loopback."""

import gzip
import os
import signal
import socket
import sys
from functools import partial
from operator import methodcaller

import pytest

from tests.core.corpus.saving import FORMATS, chat_rows, json_lines
from tests.support.cli import run
from toktrace import TokenizerError
from toktrace.corpus import cluster as cluster_module
from toktrace.corpus.dataset import open_dataset
from toktrace.corpus.parallel import map_batches

distributed = pytest.importorskip("distributed")


def local_cluster(worker_count):
    return distributed.LocalCluster(
        n_workers=worker_count,
        threads_per_worker=2,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    )


@pytest.fixture(scope="module")
def cluster():
    with local_cluster(2) as started:
        yield started


def rows_on(address, dataset, progress=None):
    read = partial(methodcaller, "rows")
    with map_batches(read, dataset, cluster=address, progress=progress) as results:
        return list(results)


def test_large_files_are_split_into_the_batches_of_a_local_run(cluster, tmp_path):
    rows = [{"text": f"{n} é\n", "id": n} for n in range(9000)]
    for name in ("a.jsonl", "indented.json", "python.csv", "a.parquet", "stream.arrow", "a.zip"):
        (tmp_path / name).write_bytes(FORMATS[name](rows))
    (tmp_path / "cut.jsonl.gz").write_bytes(gzip.compress(json_lines(rows))[:-200])
    dataset = open_dataset(tmp_path)
    for file in dataset.files:
        shards = cluster_module._find_shards(file, 0, dataset.options)
        assert len(shards) > 1 or file.name.endswith(".zip")
    assert rows_on(cluster.scheduler_address, dataset) == [b.rows() for b in dataset.batches()]


def test_rows_that_are_in_no_file_are_sent(cluster):
    found = rows_on(cluster.scheduler_address, open_dataset(iter(chat_rows(200))))
    assert [row.value for rows in found for row in rows] == chat_rows(200)


@pytest.mark.parametrize("flags", [[], ["--chat"]])
def test_stats_gives_what_it_gives_here(cluster, tmp_path, flags):
    (tmp_path / "a.jsonl").write_bytes(json_lines(chat_rows(700)) + b"{oops")
    command = ("stats", "sample:byte-bpe", "-f", tmp_path, *flags, "--format", "json")
    assert run(*command, "--cluster", cluster.scheduler_address) == run(*command, "--jobs", "1")


@pytest.mark.skipif(os.name != "posix", reason="it needs SIGKILL")
def test_a_worker_that_is_killed_midway_changes_nothing(cluster, tmp_path):
    for n in range(40):
        (tmp_path / f"{n}.jsonl").write_bytes(json_lines(chat_rows(50)))
    dataset, victims = open_dataset(tmp_path), [nanny.pid for nanny in cluster.workers.values()]

    def kill_one_at_a_time(_, row_count):
        if row_count in (250, 1000):
            os.kill(victims.pop(), signal.SIGKILL)

    found = rows_on(cluster.scheduler_address, dataset, kill_one_at_a_time)
    assert (victims, found) == ([], [batch.rows() for batch in dataset.batches()])


def test_a_file_that_the_workers_do_not_see_is_named(cluster, tmp_path):
    (tmp_path / "a.jsonl").write_text("{}")
    dataset = open_dataset(tmp_path)
    (tmp_path / "a.jsonl").unlink()
    with pytest.raises(TokenizerError, match=r"a\.jsonl: a worker of the cluster does not see"):
        rows_on(cluster.scheduler_address, dataset)


def test_another_version_of_toktrace_is_refused(cluster, monkeypatch):
    monkeypatch.setattr(cluster_module, "__version__", "99")
    with pytest.raises(TokenizerError, match="install toktrace 99 on the scheduler and on every"):
        rows_on(cluster.scheduler_address, open_dataset([{}]))


def test_a_cluster_without_workers_is_not_waited_for(monkeypatch):
    monkeypatch.setattr(cluster_module, "NO_WORKER_SECONDS", 0.1)
    with local_cluster(0) as empty, pytest.raises(TokenizerError, match="has had no worker"):
        rows_on(empty.scheduler_address, open_dataset([{}]))


@pytest.mark.parametrize("address", ["tcp://127.0.0.1:{}", "nonsense://127.0.0.1:{}", "", "x"])
def test_a_wrong_address_is_a_clear_error(address, monkeypatch):
    monkeypatch.setattr(cluster_module, "CONNECT_SECONDS", 0.2)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        with pytest.raises(TokenizerError, match="looks like tcp://HOST:8786"):
            rows_on(address.format(reserved.getsockname()[1]), open_dataset([{}]))


def test_the_address_of_a_worker_or_of_the_dashboard_is_a_clear_error(cluster, monkeypatch):
    monkeypatch.setattr(cluster_module, "CONNECT_SECONDS", 1)
    dashboard = f"127.0.0.1:{cluster.scheduler.http_server.port}"
    for address in (next(iter(cluster.scheduler.workers)), dashboard):
        with pytest.raises(TokenizerError, match="no Dask scheduler answers"):
            rows_on(address, open_dataset([{}]))


def test_a_missing_dask_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(TokenizerError, match=r"toktrace\[cluster\]"):
        rows_on("tcp://127.0.0.1:1", open_dataset([{}]))
