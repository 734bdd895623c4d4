"""BOS, EOS and padding: what the files name, and what the post-processor really adds."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from toktrace.base.wording import listed, quoted
from toktrace.doctor.codes import report
from toktrace.doctor.finding import Finding
from toktrace.doctor.subject import CONFIG, Options, Subject
from toktrace.doctor.transformers_classes import class_with_own_post_processor
from toktrace.pipeline.config_keys import role_options
from toktrace.stages.post_processors import (
    BertProcessing,
    ByteLevelProcessing,
    RobertaProcessing,
    TemplateProcessing,
)
from toktrace.stages.registry import write_stages

_USUAL_FIRST = ("<s>", "<bos>", "[BOS]", "[CLS]", "<|begin_of_text|>", "<|startoftext|>")


def _template(subject: Subject, before: list[int], after: list[int]) -> Options:
    """Options for a post-processor that adds just these, if that works."""
    pipeline = subject.pipeline
    first, last = ([(pipeline.piece(id_) or "", id_) for id_ in side] for side in (before, after))
    kept = [stage for stage in pipeline.post_processor if isinstance(stage, ByteLevelProcessing)]
    stages = (*kept, TemplateProcessing.around(first, last))
    options = {"post_processor": write_stages("post_processor", stages)}
    return subject.first_working_fix(
        [options], lambda c: c.pipeline.added_around() == (before, after)
    )


def _template_fix(subject: Subject, before: list[int], after: list[int]) -> str:
    names = [subject.pipeline.piece(id_) or "" for id_ in (*before, *after)]
    names.insert(len(before), "$A")
    return f"Set post_processor to a TemplateProcessing {quoted(' '.join(names))}."


def special_never_added(subject: Subject) -> Iterator[Finding]:
    if subject.origin.engine != "tokenizers" or any(_stale_ids(subject)):
        return
    before, after = subject.pipeline.added_around()
    asked = [
        role
        for role, added in (("bos", before), ("eos", after))
        if subject.config.get(f"add_{role}_token") and subject.role_id(role) not in (None, *added)
    ]
    roles = asked or ([] if before or after else _roles_likely_meant(subject))
    if not roles:
        return
    ids = {role: subject.role_id(role) or 0 for role in roles}
    before = [*(id_ for role, id_ in ids.items() if role in ("bos", "cls")), *before]
    after = [*after, *(id_ for role, id_ in ids.items() if role in ("eos", "sep"))]
    kinds = listed(stage.kind for stage in subject.pipeline.post_processor) or "null"
    named = listed(f"{quoted(subject.role(role) or '')} as {role}_token" for role in roles)
    message = (
        f"The config names {named}, but post_processor is {kinds}, so encoding never adds "
        f"{'them' if len(roles) > 1 else 'it'}, even with add_special_tokens=True."
    )
    flags = [f"add_{role}_token" for role in asked]
    fix = _template_fix(subject, before, after)
    if flags:
        message += f" {listed(flags)} in {CONFIG} is true, but {_flag_fate(subject)}."
    else:
        fix = f"Nothing, if the model was trained without them. Otherwise: {fix}"
    yield report(
        "special-never-added",
        message,
        fix,
        "warning" if flags or _looks_unfinished(subject) else "note",
        settings=("post_processor", *flags),
        tokens=map(subject.role, roles),
        ids=ids.values(),
        example=subject.word,
        options=_template(subject, before, after),
        fix_kind="repair" if flags else "guess",
    )


def _roles_likely_meant(subject: Subject) -> list[str]:
    """The roles of the tokens that such a model usually adds, where no flag says."""
    if subject.role_id("bos") is None:
        roles = [role for role in ("cls", "sep") if subject.role_id(role) is not None]
        return roles if "cls" in roles else []
    # GPT-2 and its kin name one token for several roles, and do not add it.
    is_shared = subject.role("bos") in map(subject.role, ("eos", "pad", "unk"))
    is_templated = subject.chat and subject.chat.text.lstrip().startswith(subject.role("bos") or "")
    if is_shared or is_templated or subject.config.get("add_bos_token") is False:
        return []
    is_bare = not (subject.pipeline.post_processor or subject.chat)
    is_eos_open = subject.role_id("eos") is not None and subject.config.get("add_eos_token") is None
    return ["bos", "eos"] if is_bare and is_eos_open else ["bos"]


def _looks_unfinished(subject: Subject) -> bool:
    """Whether adding nothing is more likely an oversight than a choice, as it is for BLOOM.

    An encoder always needs its [CLS]. A tokenizer with a padding token of its own was set up for
    training, where the lack does harm, and with neither post-processor nor chat template nothing
    at all would write BOS or EOS.
    """
    if subject.role_id("bos") is None:
        return True
    has_own_pad = subject.role("pad") not in (None, subject.role("eos"))
    return has_own_pad and not (subject.pipeline.post_processor or subject.chat)


def _flag_fate(subject: Subject) -> str:
    """What transformers does with `add_bos_token` and `add_eos_token`."""
    if (name := class_with_own_post_processor(subject)) is not None:
        return f"only transformers 4 follows that, in {name}, and 5 ignores it"
    return "that has no effect where there is a tokenizer.json"


def nothing_is_added(subject: Subject) -> Iterator[Finding]:
    """Note a token spelled like BOS that nothing adds, where no config names the roles."""
    if subject.origin.engine != "tokenizers" or subject.config or subject.role("bos"):
        return
    first = next((piece for piece in _USUAL_FIRST if piece in subject.added), None)
    if first and subject.pipeline.added_around() == ([], []):
        yield report(
            "nothing-added",
            f"There is a token {quoted(first)}, but no post_processor adds it to a text.",
            "If the model was trained with it, add a TemplateProcessing that does.",
            settings=("post_processor",),
            tokens=(first,),
        )


def special_added_against_config(subject: Subject) -> Iterator[Finding]:
    if subject.origin.format != "tokenizer.json":
        return
    for role, added in zip(("bos", "eos"), subject.pipeline.added_around(), strict=True):
        flag = f"add_{role}_token"
        if subject.config.get(flag) is False and subject.role_id(role) in added:
            yield report(
                "special-added-anyway",
                f"post_processor adds {quoted(subject.role(role) or '')}. {flag} in {CONFIG} is "
                f"false, but {_flag_fate(subject)}.",
                f"Make them agree: remove the token from post_processor, or set {flag} to true.",
                settings=(flag, "post_processor"),
                tokens=(subject.role(role),),
                example=subject.word,
                options={f"tokenizer_config.{flag}": True},
            )


def special_added_twice(subject: Subject) -> Iterator[Finding]:
    sides = subject.pipeline.added_around()
    if twice := [id_ for side in sides for id_ in set(side) if side.count(id_) > 1]:
        pieces = [subject.pipeline.piece(id_) or "" for id_ in twice]
        before, after = (list(dict.fromkeys(side)) for side in sides)
        yield report(
            "special-added-twice",
            f"post_processor adds {listed(map(quoted, pieces))} more than once in a row.",
            _template_fix(subject, before, after),
            settings=("post_processor",),
            tokens=pieces,
            ids=twice,
            example=subject.word,
            options=_template(subject, before, after),
            fix_kind="repair",
        )


class _StoredId(NamedTuple):
    setting: str
    piece: str
    id: int


def _stated_ids(subject: Subject) -> Iterator[_StoredId]:
    """Each place that stores a token with its id."""
    for _, name, stage, _ in subject.pipeline.members("post_processor"):
        if isinstance(stage, BertProcessing | RobertaProcessing):
            yield _StoredId(f"{name}.cls", *stage.cls)
            yield _StoredId(f"{name}.sep", *stage.sep)
        elif isinstance(stage, TemplateProcessing) and isinstance(stage.special_tokens, dict):
            for entry in stage.special_tokens.values():
                match entry:
                    case {"tokens": list(pieces), "ids": list(ids)}:
                        for piece, id_ in zip(pieces, ids, strict=False):
                            yield _StoredId(f"{name}.special_tokens", str(piece), id_)
    if padding := subject.stored.padding:
        yield _StoredId("padding.pad_id", padding.pad_token, padding.pad_id)


def _stale_ids(subject: Subject) -> list[_StoredId]:
    return [each for each in _stated_ids(subject) if subject.pipeline.id_of(each.piece) != each.id]


def stale_special_id(subject: Subject) -> Iterator[Finding]:
    if not (stale := _stale_ids(subject)):
        return
    pipeline, sentences = subject.pipeline, []
    for name, piece, id_ in stale:
        holder, real = pipeline.piece(id_), pipeline.id_of(piece)
        sentences.append(
            f"{name} gives {quoted(piece)} the id {id_}, which "
            f"{'has no token' if holder is None else f'is {quoted(holder)}'}; "
            + ("the vocabulary lacks it." if real is None else f"its id is {real}.")
        )
    options = subject.first_working_fix([_renumbered(subject, stale)], lambda c: not _stale_ids(c))
    right = listed(f"{pipeline.id_of(each.piece)} for {quoted(each.piece)}" for each in stale)
    yield report(
        "stale-special-id",
        " ".join(sentences[:4]) + " The engine uses the stored id without checking it.",
        f"Store {right}." if options else "Name tokens that the vocabulary has, with their ids.",
        settings=dict.fromkeys(each.setting for each in stale),
        tokens=[each.piece for each in stale],
        ids=[each.id for each in stale],
        example=subject.word,
        options=options,
        fix_kind="repair",
    )


def _renumbered(subject: Subject, stale: list[_StoredId]) -> Options:
    id_of = subject.pipeline.id_of
    templates = {option.name: option.value for option in subject.options("special_tokens")}
    options: dict[str, Any] = {}
    for name, piece, _ in stale:
        if name in templates:
            options[name] = {
                key: {**entry, "ids": list(map(id_of, entry["tokens"]))}
                for key, entry in templates[name].items()
            }
        else:
            options[name] = id_of(piece) if name == "padding.pad_id" else [piece, id_of(piece)]
    return options


def _padding_options(subject: Subject, piece: str) -> Options:
    """Name this as the padding token wherever one is named."""
    id_, configs = subject.pipeline.id_of(piece), subject.origin.configs
    options = role_options(configs, "pad_token", piece) if subject.role("pad") else {}
    for file in ("config", "generation_config"):
        if configs.get(f"{file}.json", {}).get("pad_token_id") is not None:
            options[f"{file}.pad_token_id"] = id_
    if subject.stored.padding:
        options |= {"padding.pad_token": piece, "padding.pad_id": id_}
    return options


def pad_equals_eos(subject: Subject) -> Iterator[Finding]:
    padding, eos = subject.stored.padding, subject.role("eos")
    if eos is None and (after := subject.pipeline.added_around()[1]):
        eos = subject.pipeline.piece(after[-1])
    pad = subject.role("pad") or (padding and subject.pipeline.piece(padding.pad_id))
    if not eos or pad != eos:
        return
    spare = next((p for p in subject.added if "pad" in p.lower() and p != eos), None)
    # Collators get their tokenizer from transformers; the other formats are for inference.
    is_trained_here = subject.origin.engine == "tokenizers" and not subject.is_clip
    yield report(
        "pad-equals-eos",
        f"pad_token and eos_token are both {quoted(eos)}. A collator that masks padding by its id "
        "also masks every real EOS label, so the fine-tuned model does not learn to stop.",
        f"Before fine-tuning, set pad_token to {quoted(spare) if spare else 'a token of its own'}"
        ", or mask labels by the attention mask.",
        "warning" if is_trained_here else "note",
        settings=("pad_token", "eos_token"),
        tokens=(eos,),
        ids=[id_ for id_ in [subject.pipeline.id_of(eos)] if id_ is not None],
        options=_padding_options(subject, spare) if spare and is_trained_here else {},
    )
