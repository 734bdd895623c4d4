"""The chat template that TRL trains with under `assistant_only_loss`.

`get_training_chat_template` swaps each template that it knows for one of its own that has
generation tags. scripts/record_trainers.py writes their hashes and names to trl_templates.json.
"""

from __future__ import annotations

import hashlib
import importlib.util
import json
import re
from pathlib import Path

from toktrace.corpus.labels.labelled import Note
from toktrace.corpus.labels.options import TRAINER_VERSIONS

TABLE = Path(__file__).with_suffix(".json")
_TRL = TRAINER_VERSIONS["trl"]
_TAG = re.compile(r"\{%-?\s*generation\s*-?%\}")


def template_hash(source: str) -> str:
    """One last line end makes no difference to Jinja, or to TRL."""
    data = source.removesuffix("\n").encode(errors="surrogatepass")
    return hashlib.sha256(data).hexdigest()[:16]


def training_template(source: str | None) -> tuple[str | None, Note | None]:
    """TRL's own template if it has one for this and it can be read, and what to say of that."""
    if source is None:
        return None, None
    if known := json.loads(TABLE.read_bytes()).get(template_hash(source)):
        name, own_hash = known
        swap = f"For assistant_only_loss, {_TRL} swaps this chat template for its own {name}."
        if own := _installed(name, own_hash):
            return own, Note("template-swapped", f"{swap} The ids and labels are made with that.")
        return None, Note(
            "template-swapped",
            f"{swap} That is not installed here, so the ids and labels are made with the model's "
            "template, and TRL's may differ.",
            f"Install {_TRL} beside toktrace, or use --chat-template trl/chat_templates/{name}.",
        )
    if _TAG.search(source):
        return None, None
    return None, Note(
        "trainer-raises",
        f"{_TRL} raises: assistant_only_loss needs {{% generation %}} tags, which this chat "
        "template lacks, and TRL has no template of its own for it.",
        "Put the tags in with `toktrace doctor --fix`. The labels are those that such tags give.",
    )


def _installed(name: str, wanted_hash: str) -> str | None:
    """Finding the package does not import it, which would take seconds and need torch."""
    spec = importlib.util.find_spec("trl")
    for folder in (spec and spec.submodule_search_locations) or ():
        path = Path(folder, "chat_templates", name)
        if path.is_file():
            source = path.read_text(encoding="utf-8", errors="replace")
            return source if template_hash(source) == wanted_hash else None
    return None
