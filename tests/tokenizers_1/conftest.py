"""These tests need `tokenizers` 1.0, which cannot be installed beside 0.23: `make test-1`."""

import os
from importlib.metadata import version

if version("tokenizers").startswith("0.") and not os.environ.get("TOKTRACE_TOKENIZERS_1"):
    collect_ignore_glob = ["test_*.py"]
