"""What a pipeline's origin records about its folder's class, for the doctor and for `verify`."""

from __future__ import annotations

import os
from dataclasses import replace

from toktrace.base.wording import quoted
from toktrace.formats.classes.choice import GENERIC, chosen_class
from toktrace.formats.file import ModelFile
from toktrace.formats.folder import Folder
from toktrace.pipeline.config_keys import Configs
from toktrace.pipeline.pipeline import Pipeline

FOLLOWED = "tokenizer_class"
FOLDER = "class_folder"
"""Set only where AutoTokenizer, given that folder, builds this class from these files."""
NOT_FOLLOWED = "class_not_followed"


def with_class(
    pipeline: Pipeline, name: str, folder: Folder, configs: Configs, *, is_found: bool
) -> Pipeline:
    """`is_found` says that the files have the names under which the class looks for them."""
    facts = {FOLLOWED: name}
    if (
        is_found
        and name == (chosen_class(configs) or GENERIC)
        and not folder.find("tokenizer.json")
    ):
        facts[FOLDER] = os.path.abspath(folder.path)  # noqa: PTH100 (resolve follows links)
    return _with_facts(pipeline, facts)


def not_followed(pipeline: Pipeline, name: str, file: ModelFile) -> Pipeline:
    file.warn(
        f"belongs to the class {quoted(name)}, which toktrace does not follow for this file; "
        "these are the bare file's ids, and the model's may differ"
    )
    return _with_facts(pipeline, {NOT_FOLLOWED: name})


def _with_facts(pipeline: Pipeline, facts: dict[str, str]) -> Pipeline:
    origin = replace(pipeline.origin, facts={**pipeline.origin.facts, **facts})
    return replace(pipeline, origin=origin)
