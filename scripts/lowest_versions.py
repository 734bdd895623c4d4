"""Print each of pyproject.toml's dependencies pinned to its lower bound, for `make lowest`."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
for requirement in project["dependencies"]:
    bound = re.match(r"([\w.-]+)>=([\w.]+)", requirement)
    if bound is None:
        raise SystemExit(f"pyproject.toml: {requirement} has no lower bound")
    print(f"{bound[1]}=={bound[2]}")
