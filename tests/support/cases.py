"""The broken tokenizers in tests/cases, each with its healthy twin."""

import json
from pathlib import Path

FOLDER = Path(__file__).parents[1] / "cases"
CASES = {
    path.parent.name: json.loads(path.read_text(encoding="utf-8"))
    for path in sorted(FOLDER.glob("*/case.json"))
}


def model_path(slug, *, fixed=False):
    case = CASES[slug]
    return FOLDER / slug / (case["fixed"] if fixed else case)["model"]
