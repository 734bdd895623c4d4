"""The chat template that TRL trains with under `assistant_only_loss`.

`get_training_chat_template` swaps each template that it knows for one of its own that has
generation tags. scripts/record_trainers.py writes what is known of them to trl_templates.json.
"""

from __future__ import annotations

import hashlib
import importlib.util
import json
import re
from pathlib import Path
from typing import NamedTuple

from toktrace.corpus.labels.labelled import Note
from toktrace.corpus.labels.options import TRAINER_VERSIONS

TABLE = Path(__file__).with_suffix(".json")
_TRL = TRAINER_VERSIONS["trl"]
_TAG = re.compile(r"\{%-?\s*generation\s*-?%\}")


class OwnTemplate(NamedTuple):
    """One of TRL's templates, as the table has it under the hash of the one that it replaces."""

    name: str
    hash: str
    renders_alike: bool
    """Whether the two give the same text for a plain chat of several turns."""
    trained_space: str
    """The whitespace after an answer's end that it trains as well, such as ChatML's line end."""


class TrainingTemplate(NamedTuple):
    source: str | None = None
    """None to keep the model's."""
    note: Note | None = None
    trained_space: str = ""
    """What to add to each of the model's assistant spans, to stand in for TRL's template."""


def template_hash(source: str) -> str:
    """Identify a template, ignoring one last line end as Jinja and TRL do."""
    data = source.removesuffix("\n").encode(errors="surrogatepass")
    return hashlib.sha256(data).hexdigest()[:16]


def training_template(source: str | None) -> TrainingTemplate:
    if source is None:
        return TrainingTemplate()
    if known := json.loads(TABLE.read_bytes()).get(template_hash(source)):
        return _swapped(OwnTemplate(*known))
    if _TAG.search(source):
        return TrainingTemplate()
    note = Note(
        "trainer-raises",
        f"{_TRL} raises: assistant_only_loss needs {{% generation %}} tags, which this chat "
        "template lacks, and TRL has no template of its own for it.",
        "Put the tags in with `toktrace doctor --fix`. The labels are those that such tags give.",
    )
    return TrainingTemplate(note=note)


def _swapped(own: OwnTemplate) -> TrainingTemplate:
    swap = f"For assistant_only_loss, {_TRL} swaps this chat template for its own {own.name}"
    if source := _installed(own.name, own.hash):
        message = f"{swap}. The ids and labels are made with that."
        return TrainingTemplate(source, Note("template-swapped", message))
    outcome = (
        "The two render a plain chat alike, but TRL's labels may differ at an answer's edges."
        if own.renders_alike
        else "The two render even a plain chat differently, so TRL's ids are not these."
    )
    note = Note(
        "template-swapped",
        f"{swap}, which is not installed here, so the model's template stands in. {outcome}",
        f"Install {_TRL} beside toktrace, or use --chat-template trl/chat_templates/{own.name}.",
    )
    return TrainingTemplate(None, note, own.trained_space)


def _installed(name: str, wanted_hash: str) -> str | None:
    """Read TRL's own template if that version is installed, without importing TRL."""
    spec = importlib.util.find_spec("trl")
    for folder in (spec and spec.submodule_search_locations) or ():
        path = Path(folder, "chat_templates", name)
        if path.is_file():
            source = path.read_text(encoding="utf-8", errors="replace")
            return source if template_hash(source) == wanted_hash else None
    return None
