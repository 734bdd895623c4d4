"""Mending what lies beside a model: templates, special tokens, stop ids and other settings."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from toktrace.base.wording import counted
from toktrace.comparison.declared.config_settings import config_settings, stated_value
from toktrace.comparison.declared.declarations import Status
from toktrace.comparison.declared.special_tokens import special_tokens
from toktrace.comparison.declared.stop_ids import compare_stop_ids
from toktrace.comparison.declared.templates import named_templates, processor_templates
from toktrace.doctor.agreement.mender import Edit, Mender
from toktrace.pipeline.config_keys import (
    PROCESSOR_OPTION,
    ConfigKey,
    role_options,
    template_option,
)
from toktrace.pipeline.declared import (
    ADDED_TOKENS_FILE,
    TOKEN_FILES,
    TOKEN_LIST_KEYS,
    TOKENIZER_CONFIG,
    own_configs,
    own_templates,
    processor_template,
    stop_ids,
)
from toktrace.pipeline.pipeline import Pipeline

_LEFT_ALONE = ADDED_TOKENS_FILE, "model_type"
"""These decide ids or the architecture, which a repair keeps."""


def mend_configs(mender: Mender) -> None:
    a = mender.a
    for check in (config_settings, special_tokens, compare_stop_ids):
        for found in list(check(a, mender.b)):
            if found.status is Status.DIFFERENT and found.setting not in _LEFT_ALONE:
                options = dict(_options(a, mender.b, found.phase, found.setting))
                mender.set(options, [Edit(next(iter(options), found.setting), found.b, found.a)])
    mend_templates(mender)


def _options(a: Pipeline, b: Pipeline, phase: str, setting: str) -> Iterator[tuple[str, Any]]:
    """The options that give B what A declares for one setting."""
    theirs, own = own_configs(a), b.origin.configs
    if phase == "config":
        yield f"tokenizer_config.{setting}", stated_value(theirs[TOKENIZER_CONFIG], setting)
    elif setting in TOKEN_LIST_KEYS:
        for key in (ConfigKey(file, name) for file in TOKEN_FILES for name in TOKEN_LIST_KEYS):
            if key.file in own:
                yield key.name, theirs.get(key.file, {}).get(key.key)
    elif phase == "special_tokens":
        yield from role_options(own, setting, a.origin.named_tokens.get(setting)).items()
    elif ":" in setting:
        key = ConfigKey(*setting.split(":"))
        if key.key in theirs[key.file]:
            yield key.name, theirs[key.file][key.key]
    else:
        ids = sorted(stop_ids(a))
        yield "generation_config.eos_token_id", ids[0] if len(ids) == 1 else ids or None


def mend_templates(mender: Mender) -> None:
    """B gets each template of A's that it lacks, or that may give another prompt."""
    theirs, own = own_templates(mender.a), own_templates(mender.b)
    for name, found in named_templates(mender.a, mender.b).items():
        if found.status is Status.DIFFERENT or name not in own:
            _set_template(mender, template_option(name), own.get(name), theirs.get(name))
    if any(it.status is Status.DIFFERENT for it in processor_templates(mender.a, mender.b)):
        old, new = processor_template(mender.b), processor_template(mender.a)
        _set_template(mender, PROCESSOR_OPTION, old, new)


def _set_template(mender: Mender, option: str, old: str | None, new: str | None) -> None:
    before, after = (
        f"{whose} {counted(len(text), 'character')}" if text else "absent"
        for whose, text in (("B's", old), ("A's", new))
    )
    mender.set({option: new}, [Edit(option, before, after)])
