"""A file is whole or untouched, however its write ends."""

import os
import signal
import subprocess
import sys

import pytest

from toktrace.base.errors import TokenizerError
from toktrace.base.writing import would_overwrite, write_atomically


@pytest.fixture
def old(tmp_path):
    path = tmp_path / "old.txt"
    path.write_text("old")
    return path


def mode_of(path):
    return path.stat().st_mode & 0o777


def is_untouched(path):
    return path.read_text() == "old" and list(path.parent.iterdir()) == [path]


def test_chunks_are_written_in_order_with_their_line_ends(old):
    write_atomically(old, iter(["é\r\n", "", "b\n"]))
    assert old.read_bytes() == b"\xc3\xa9\r\nb\n"


def test_a_private_file_is_never_readable_by_others(old):
    old.chmod(0o666)

    def chunks():
        (temporary,) = set(old.parent.iterdir()) - {old}
        yield oct(mode_of(temporary))

    write_atomically(old, chunks(), private=True)
    assert (old.read_text(), mode_of(old)) == ("0o600", 0o600)


@pytest.mark.parametrize("mode", [0o600, 0o666, 0o755])
def test_another_file_keeps_its_mode(old, mode):
    old.chmod(mode)
    write_atomically(old, "new")
    assert mode_of(old) == mode


@pytest.mark.parametrize("error", [TokenizerError("bad row"), KeyboardInterrupt("stop")])
def test_a_failure_of_the_content_is_passed_on_and_leaves_the_old_file(old, error):
    def chunks():
        yield "new"
        raise error

    with pytest.raises(type(error)) as raised:
        write_atomically(old, chunks())
    assert raised.value is error
    assert is_untouched(old)


def test_the_library_sets_no_signal_handler(old):
    def handlers():
        return str([signal.getsignal(n) for n in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT)])

    write_atomically(old, (handlers() for _ in range(1)))
    assert old.read_text() == handlers()


def test_an_exit_while_another_thread_writes_leaves_the_old_file(old):
    code = """if True:
        import sys, threading
        from toktrace.base.writing import write_atomically
        started = threading.Event()
        def chunks():
            yield "new"
            started.set()
            threading.Event().wait()
        threading.Thread(target=write_atomically, args=(sys.argv[1], chunks()), daemon=True).start()
        started.wait()
    """
    subprocess.run([sys.executable, "-c", code, old], check=True, timeout=60)
    assert is_untouched(old)


def test_a_file_is_known_by_any_of_its_names(old, tmp_path):
    (tmp_path / "link").symlink_to(old)
    os.link(old, tmp_path / "hard")
    (tmp_path / "copy").write_text("old")
    for name, is_same in {"link": True, "hard": True, "copy": False, "new": False}.items():
        assert would_overwrite(tmp_path / name, ["missing", old]) == is_same
        assert would_overwrite(old, [tmp_path / name]) == is_same
    assert not would_overwrite(os.devnull, [os.devnull])
