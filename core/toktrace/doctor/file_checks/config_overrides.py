"""Settings of the configs under which transformers gives other ids than tokenizer.json does."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from toktrace.base.wording import listed, quoted, quoted_list
from toktrace.doctor.codes import report
from toktrace.doctor.file_checks.added_tokens import MAX_OPTIONS, flag_name
from toktrace.doctor.finding import Finding
from toktrace.doctor.other_readers import first_mismatch
from toktrace.doctor.subject import CONFIG, Subject
from toktrace.doctor.transformers_classes import ADDS_BOS_BY_DEFAULT, class_with_own_post_processor
from toktrace.doctor.wording import split_as
from toktrace.formats.classes.choice import has_own_code
from toktrace.formats.companions import content_of
from toktrace.pipeline.declared import TOKEN_LIST_KEYS, configured_tokens
from toktrace.stages.added_tokens import MATCHING_FLAGS
from toktrace.stages.pre_tokenizers import ByteLevel
from toktrace.stages.values import format_value

_CODE = "config-overrides-file"
_SAVE_AGAIN = "Load the folder with AutoTokenizer and save it again, so that the files agree."


def config_overrides_file(subject: Subject) -> Iterator[Finding]:
    if subject.origin.format == "tokenizer.json" and not has_own_code(subject.origin.configs):
        for check in (_tokens_added, _flags_changed, _specials_split, _prefix_space, _default_bos):
            yield from check(subject)


def listed_tokens(subject: Subject) -> Iterator[tuple[str, str]]:
    """Each token that transformers adds on loading, with the key or file that lists it."""
    configs, settings = subject.origin.configs, subject.config
    if "added_tokens_decoder" not in settings:  # Only then are the older files read.
        settings = {**settings, **configs.get("special_tokens_map.json", {})}
        yield from ((piece, "added_tokens.json") for piece in configs.get("added_tokens.json", ()))
    for key in ("added_tokens_decoder", *reversed(TOKEN_LIST_KEYS)):
        value = settings.get(key)
        entries = list(value.values()) if isinstance(value, dict) else value
        for entry in entries if isinstance(entries, list) else ():
            if piece := content_of(entry):
                yield piece, key


def _tokens_added(subject: Subject) -> Iterator[Finding]:
    missing = {
        piece: source
        for piece, source in listed_tokens(subject)
        if piece not in subject.added and not _is_one_token(subject, piece)
    }
    if missing:
        first = next(iter(missing))
        outcome = "does not know it"
        if subject.covers(first):
            outcome = f"spells {quoted(first)} as {split_as(subject.pieces(first))}"
        yield report(
            _CODE,
            f"{listed(missing.values())} lists {quoted_list(missing)}, which added_tokens in "
            "tokenizer.json lacks. transformers adds such a token on loading, but whatever reads "
            f"the file alone {outcome}.",
            _SAVE_AGAIN,
            settings=(*dict.fromkeys(missing.values()), "added_tokens"),
            tokens=missing,
            example=first,
        )


def _is_one_token(subject: Subject, piece: str) -> bool:
    return subject.covers(piece) and subject.pieces(piece) == [piece]


def _flags_changed(subject: Subject) -> Iterator[Finding]:
    changes: dict[str, Any] = {}
    texts = []
    for _, content, entry in configured_tokens(subject.config):
        if token := subject.added.get(content):
            for flag in MATCHING_FLAGS:
                if entry.get(flag) is (not getattr(token, flag)) and len(changes) < MAX_OPTIONS:
                    changes[flag_name(token, flag)] = entry[flag]
                    texts += [
                        gap.join((subject.word, token.content, subject.word)) for gap in (" ", "")
                    ]
    if changes and (mismatch := first_mismatch(subject, subject.changed(changes), texts)):
        yield report(
            _CODE,
            f"added_tokens_decoder in {CONFIG} has other flags than tokenizer.json: "
            f"{listed(f'{name} is {format_value(value)}' for name, value in changes.items())}. "
            f"transformers goes by the config, so {mismatch.outcome}.",
            _SAVE_AGAIN,
            settings=("added_tokens_decoder", *changes),
            options=changes,
            example=mismatch.text,
        )


def _specials_split(subject: Subject) -> Iterator[Finding]:
    special = next((piece for piece, token in subject.added.items() if token.special), None)
    if subject.config.get("split_special_tokens") is True and special:
        yield report(
            _CODE,
            f"split_special_tokens is true in {CONFIG}, so transformers spells {quoted(special)} "
            "and the like as ordinary text, also in a rendered chat. The file alone matches them.",
            "Remove it, and pass split_special_tokens=True only for other people's text.",
            settings=("split_special_tokens",),
            example=special,
            options={"tokenizer_config.split_special_tokens": None},
        )


def _prefix_space(subject: Subject) -> Iterator[Finding]:
    """Report an `add_prefix_space` that transformers 4 writes over the file's ByteLevel."""
    stages, stated = subject.pipeline.pre_tokenizer, subject.config.get("add_prefix_space", False)
    if not subject.config or len(stages) != 1 or not isinstance(stages[0], ByteLevel):
        return
    written = subject.origin.facts.get("written_pre_tokenizer") or {}
    if written.get("type") == "Sequence" or stated is not (not stages[0].add_prefix_space):
        return
    changed = subject.changed({"pre_tokenizer.add_prefix_space": stated})
    if mismatch := first_mismatch(subject, changed):
        given = "is" if "add_prefix_space" in subject.config else "is missing, which means"
        yield report(
            _CODE,
            f"add_prefix_space in {CONFIG} {given} {format_value(stated)}, against "
            f"pre_tokenizer.add_prefix_space. transformers 4 goes by the config, so "
            f"{mismatch.outcome}.",
            f"Set add_prefix_space to {format_value(not stated)} in {CONFIG}.",
            settings=("add_prefix_space", "pre_tokenizer.add_prefix_space"),
            options={"tokenizer_config.add_prefix_space": not stated},
            example=mismatch.text,
        )


def _default_bos(subject: Subject) -> Iterator[Finding]:
    """Report a missing `add_bos_token` or `add_eos_token` whose default differs from the file."""
    if (name := class_with_own_post_processor(subject)) is None:
        return
    defaults = {"bos": ADDS_BOS_BY_DEFAULT[name], "eos": False}
    for (role, adds), added in zip(defaults.items(), subject.pipeline.added_around(), strict=True):
        flag, id_ = f"add_{role}_token", subject.role_id(role)
        if flag not in subject.config and id_ is not None and adds != (id_ in added):
            yield report(
                _CODE,
                f"{CONFIG} has no {flag}, so {name} in transformers 4 "
                f"{'adds' if adds else 'leaves out'} {quoted(subject.role(role) or '')}, which "
                f"post_processor {'does not add' if adds else 'adds'}.",
                f"Set {flag} to {format_value(not adds)} in {CONFIG}.",
                settings=(flag, "post_processor"),
                tokens=(subject.role(role),),
                example=subject.word,
                options={f"tokenizer_config.{flag}": not adds},
            )
