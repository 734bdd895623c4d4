"""No test touches the user's settings, caches or tokens, or any host but this one."""

import atexit
import gc
import ipaddress
import os
import shutil
import signal
import sys
import tempfile

import pytest

_FOLDERS = ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME")
_FOREIGN_PREFIXES = ("HF_", "HUGGING", "TRANSFORMERS_", "TIKTOKEN_", "DATA_GYM_", "TOKTRACE_DEBUG")
_TERMINAL_SETTINGS = ("NO_COLOR", "FORCE_COLOR", "COLUMNS", "LINES")


def _isolate():
    """At import, since huggingface_hub reads its variables once. Child processes inherit them."""
    home = tempfile.mkdtemp(prefix="toktrace-tests-")
    atexit.register(shutil.rmtree, home, ignore_errors=True)
    for name in list(os.environ):
        is_proxy = name.lower().endswith("_proxy")
        if is_proxy or name.startswith(_FOREIGN_PREFIXES) or name in _TERMINAL_SETTINGS:
            del os.environ[name]
    os.environ.update(dict.fromkeys(("HOME", "USERPROFILE", *_FOLDERS), home))
    os.environ.update(
        HF_HOME=f"{home}/huggingface",
        HF_HUB_OFFLINE="1",
        TIKTOKEN_CACHE_DIR=f"{home}/tiktoken",
    )


def _is_local(host):
    name = host.decode() if isinstance(host, bytes) else host
    try:
        return not name or name == "localhost" or ipaddress.ip_address(name).is_loopback
    except ValueError:
        return False


def _refuse_other_hosts(event, arguments):
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if not _is_local(host):
        pytest.fail(f"a test tried to reach {host}")


# A background job starts with Ctrl+C ignored, which the commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)
_isolate()
sys.addaudithook(_refuse_other_hosts)


def pytest_collection_finish():
    """The collector otherwise spends a twentieth of the run walking over modules and tests."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(autouse=True)
def _own_settings(monkeypatch):
    """Nor does one test find the session that another stored."""
    home = tempfile.mkdtemp(dir=os.environ["HOME"])
    for name in ("HOME", *_FOLDERS):
        monkeypatch.setenv(name, home)
