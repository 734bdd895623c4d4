"""BOS, EOS and padding: what the files name, and what the post-processor really adds."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from toktrace.base.wording import listed, quoted
from toktrace.doctor.codes import report
from toktrace.doctor.finding import Finding
from toktrace.doctor.subject import CONFIG, Options, Subject
from toktrace.pipeline.pipeline import Pipeline
from toktrace.stages.post_processors import (
    BertProcessing,
    ByteLevelProcessing,
    RobertaProcessing,
    TemplateProcessing,
)
from toktrace.stages.registry import write_stages

_BERT_ROLES = {"bos": "cls", "eos": "sep"}
_USUAL_FIRST = ("<s>", "<bos>", "[BOS]", "[CLS]", "<|begin_of_text|>", "<|startoftext|>")


def added_around(pipeline: Pipeline) -> tuple[list[int], list[int]]:
    """The ids that the post-processor puts before the text, and after it."""
    layout = pipeline.layout(add_special=True)
    at = layout.index(None) if None in layout else len(layout)
    before, after = ([i for i in side if i is not None] for side in (layout[:at], layout[at:]))
    return before, after


def _template(subject: Subject, before: list[int], after: list[int]) -> Options:
    """Options for a post-processor that adds just these, if that works."""
    pipeline = subject.pipeline
    first, last = ([(pipeline.piece(id_) or "", id_) for id_ in side] for side in (before, after))
    kept = [stage for stage in pipeline.post_processor if isinstance(stage, ByteLevelProcessing)]
    stages = (*kept, TemplateProcessing.around(first, last))
    options = {"post_processor": write_stages("post_processor", stages)}
    return subject.first_working_fix(
        [options], lambda c: added_around(c.pipeline) == (before, after)
    )


def _template_fix(subject: Subject, before: list[int], after: list[int]) -> str:
    names = [subject.pipeline.piece(id_) or "" for id_ in (*before, *after)]
    names.insert(len(before), "$A")
    return f"Set post_processor to a TemplateProcessing {quoted(' '.join(names))}."


def special_never_added(subject: Subject) -> Iterator[Finding]:
    if subject.origin.engine != "tokenizers" or any(_stale_ids(subject)):
        return
    before, after = added_around(subject.pipeline)
    bos, eos = subject.role_id("bos"), subject.role_id("eos")
    if bos is None and not before and not after:
        bos, eos = subject.role_id("cls"), subject.role_id("sep") if eos is None else eos
    wants_bos, wants_eos = (subject.config.get(f"add_{r}_token") for r in ("bos", "eos"))
    chat = subject.chat.text if subject.chat else ""
    is_templated = bos is not None and chat.lstrip().startswith(subject.pipeline.piece(bos) or "")
    # GPT-2 and its kin name one token for both roles, and add neither.
    is_expected = wants_bos is None and bos != eos and not (before or after or is_templated)
    lacks_bos = bos is not None and bos not in before and (wants_bos or is_expected)
    is_bare = lacks_bos and not (subject.pipeline.post_processor or chat) and wants_eos is None
    lacks_eos = eos is not None and eos not in after and (wants_eos or (is_bare and not wants_bos))
    missing = {r: i for r, i, lacks in (("bos", bos, lacks_bos), ("eos", eos, lacks_eos)) if lacks}
    if not missing:
        return
    before = [bos, *before] if bos is not None and lacks_bos else before
    after = [*after, eos] if eos is not None and lacks_eos else after
    pieces = {role: subject.pipeline.piece(id_ or 0) or "" for role, id_ in missing.items()}
    flags = [f"add_{role}_token" for role in missing if subject.config.get(f"add_{role}_token")]
    kinds = listed(stage.kind for stage in subject.pipeline.post_processor) or "null"
    keys = {role: role if subject.role(role) else _BERT_ROLES[role] for role in missing}
    named = listed(f"{quoted(piece)} as {keys[role]}_token" for role, piece in pieces.items())
    message = (
        f"The config names {named}, but "
        f"post_processor is {kinds}, so encoding never adds {'them' if len(pieces) > 1 else 'it'}, "
        "even with add_special_tokens=True."
    )
    if flags:
        message += f" {listed(flags)} in {CONFIG} has no effect where there is a tokenizer.json."
    fix = _template_fix(subject, before, after)
    if lacks_eos and not wants_eos and subject.role("eos"):
        fix += " Leave the last token out if the texts are prompts to continue."
    yield report(
        "special-never-added",
        message,
        fix,
        settings=("post_processor", *flags),
        tokens=pieces.values(),
        ids=missing.values(),
        example=subject.word,
        options=_template(subject, before, after),
    )


def nothing_is_added(subject: Subject) -> Iterator[Finding]:
    """With no config to say what is meant, a token's spelling is only a hint."""
    if subject.origin.engine != "tokenizers" or subject.config or subject.role("bos"):
        return
    first = next((piece for piece in _USUAL_FIRST if piece in subject.added), None)
    if first and added_around(subject.pipeline) == ([], []):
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
    for role, added in zip(("bos", "eos"), added_around(subject.pipeline), strict=True):
        flag = f"add_{role}_token"
        if subject.config.get(flag) is False and subject.role_id(role) in added:
            yield report(
                "special-added-anyway",
                f"{CONFIG} sets {flag} to false, but post_processor adds "
                f"{quoted(subject.role(role) or '')}, and tokenizer.json wins.",
                f"Make them agree: remove the token from post_processor, or set {flag} to true.",
                settings=(flag, "post_processor"),
                tokens=(subject.role(role),),
                example=subject.word,
            )


def special_added_twice(subject: Subject) -> Iterator[Finding]:
    sides = added_around(subject.pipeline)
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
        )


class _Stated(NamedTuple):
    setting: str
    piece: str
    id: int


def _stated_ids(subject: Subject) -> Iterator[_Stated]:
    """Each place that stores a token with its id."""
    for _, name, stage, _ in subject.pipeline.members("post_processor"):
        if isinstance(stage, BertProcessing | RobertaProcessing):
            yield _Stated(f"{name}.cls", *stage.cls)
            yield _Stated(f"{name}.sep", *stage.sep)
        elif isinstance(stage, TemplateProcessing) and isinstance(stage.special_tokens, dict):
            for entry in stage.special_tokens.values():
                match entry:
                    case {"tokens": list(pieces), "ids": list(ids)}:
                        for piece, id_ in zip(pieces, ids, strict=False):
                            yield _Stated(f"{name}.special_tokens", str(piece), id_)
    if padding := subject.stored.padding:
        yield _Stated("padding.pad_id", padding.pad_token, padding.pad_id)


def _stale_ids(subject: Subject) -> list[_Stated]:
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
    )


def _renumbered(subject: Subject, stale: list[_Stated]) -> Options:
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


def pad_equals_eos(subject: Subject) -> Iterator[Finding]:
    padding, eos = subject.stored.padding, subject.role("eos")
    if eos is None and (after := added_around(subject.pipeline)[1]):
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
    )
