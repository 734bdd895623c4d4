"""What the files beside a tokenizer say of its tokens and ids."""

from __future__ import annotations

from collections.abc import Iterator

from toktrace.base.wording import listed, quoted
from toktrace.doctor.codes import report
from toktrace.doctor.file_checks.config_overrides import listed_tokens
from toktrace.doctor.finding import Finding
from toktrace.doctor.subject import Subject
from toktrace.formats.classes.choice import chosen_class, default_tokens
from toktrace.pipeline.config_keys import ConfigKey
from toktrace.pipeline.declared import generation_value, vocab_size


def named_token_missing(subject: Subject) -> Iterator[Finding]:
    named = subject.origin.named_tokens
    listed_too = dict(listed_tokens(subject))  # Those have a finding of their own.
    missing = {r: p for r, p in named.items() if p and subject.pipeline.id_of(p) is None}
    missing = {role: piece for role, piece in missing.items() if piece not in listed_too}
    if not missing or subject.origin.engine != "tokenizers":
        return
    stated = {**subject.origin.configs.get("special_tokens_map.json", {}), **subject.config}
    defaults = default_tokens(chosen_class(subject.origin.configs))
    is_default = all(r not in stated and defaults.get(r) == p for r, p in missing.items())
    yield report(
        "named-token-missing",
        f"The {'class by default' if is_default else 'config'} names "
        f"{listed(f'{quoted(p)} as {role}' for role, p in missing.items())}, which the vocabulary "
        "lacks. transformers makes up a new id for such a token, one that the model was not "
        "trained on.",
        "Name a token that the vocabulary has, or add this one and resize the embeddings.",
        "note" if is_default else "warning",
        settings=missing,
        tokens=missing.values(),
    )


def model_config_disagrees(subject: Subject) -> Iterator[Finding]:
    pipeline = subject.pipeline
    if subject.origin.engine != "tokenizers":
        return  # The model's config counts ids as tokenizer.json does.
    for file in ("config.json", "generation_config.json"):
        for role in ("bos", "eos"):
            key, real = f"{role}_token_id", subject.role_id(role)
            id_ = generation_value(subject.origin.configs.get(file, {}), key)
            if type(id_) is int and real not in (None, id_) and id_ not in pipeline.special_ids:
                holder = pipeline.piece(id_)
                yield report(
                    "config-id-mismatch",
                    f"{file} sets {key} to {id_}, which "
                    f"{'has no token' if holder is None else f'is {quoted(holder)}'}, but "
                    f"{role}_token {quoted(subject.role(role) or '')} has the id {real}.",
                    f"Set {key} to {real} in {file}.",
                    settings=(key,),
                    ids=(id_, real),
                    options={ConfigKey(file, key).name: real},
                    fix_kind="repair" if holder is None else "guess",
                )


def ids_past_embeddings(subject: Subject) -> Iterator[Finding]:
    origin = subject.origin
    sizes = {key: value for key, value in origin.facts.items() if key.endswith(".vocab_size")}
    if origin.engine == "tokenizers":
        sizes["vocab_size in config.json"] = vocab_size(subject.pipeline)
    for name, rows in sizes.items():
        entries = subject.pipeline.entries() if type(rows) is int else ()
        if past := [(id_, piece) for id_, piece in entries if id_ >= rows]:
            yield report(
                "config-id-mismatch",
                f"{name} is {rows:,}, so the model has no embedding for "
                f"{listed(f'{quoted(piece)} (id {id_})' for id_, piece in past)}.",
                f"Resize the embeddings to at least {past[-1][0] + 1:,}.",
                settings=(name.split()[0],),
                tokens=[piece for _, piece in past],
                ids=[id_ for id_, _ in past],
            )
