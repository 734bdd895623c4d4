import pytest


@pytest.fixture(autouse=True)
def raise_faults(monkeypatch):
    """Otherwise the app would show a bug in its pane, and carry on."""
    monkeypatch.setenv("TOKTRACE_DEBUG", "1")
    monkeypatch.delenv("NO_COLOR", raising=False)
