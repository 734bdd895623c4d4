"""These need `tokenizers` 1.0, which cannot be installed beside 0.23: `make test-tokenizers-1`."""

from importlib.metadata import version

if version("tokenizers").startswith("0."):
    collect_ignore_glob = ["test_*.py"]
