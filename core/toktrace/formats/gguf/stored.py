"""The keys that a GGUF needs in order to give a changed pipeline. A GGUF stores no stages."""

from __future__ import annotations

from dataclasses import replace

from toktrace.base.errors import TokenizerError
from toktrace.base.wording import listed
from toktrace.formats.gguf.contents import Contents
from toktrace.formats.gguf.keys import FIELDS, PREFIX
from toktrace.formats.gguf.reader import GgufOrigin
from toktrace.pipeline.options import has_same_stages
from toktrace.pipeline.pipeline import Pipeline

_KEY_FIELDS = {
    **{each.name: each.name for each in FIELDS.values()},
    "add_dummy_prefix": "add_space_prefix",
}
"""For the option of a stage, the key that decides it."""


def stored_contents(pipeline: Pipeline) -> Contents:
    """`decoder.clean_spaces` is stored as `clean_spaces`. Raises for what no key gives."""
    origin = pipeline.origin
    assert isinstance(origin, GgufOrigin)
    contents = origin.contents
    to_stages = {
        name: value
        for name, value in pipeline.changes
        if not name.startswith(("tokenizer.", "general."))
    }
    if not to_stages:
        return contents
    fields = ((_KEY_FIELDS.get(name.rpartition(".")[2]), v) for name, v in to_stages.items())
    keys = replace(contents.keys, **{field: value for field, value in fields if field})
    contents = replace(contents, keys=keys)
    if not has_same_stages(origin.with_contents(contents), pipeline):
        raise TokenizerError(
            f"a GGUF has no place for {listed(to_stages)} alone; set one of its own keys, such as "
            f"{PREFIX}pre or {PREFIX}add_space_prefix"
        )
    return contents
