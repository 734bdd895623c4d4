"""Comparing two models' chat templates, by name, and finding a chat that tells them apart."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from toktrace.base.errors import TokenizerError
from toktrace.base.sequences import common_prefix_length
from toktrace.base.wording import clipped, counted
from toktrace.comparison.candidates import SIDES
from toktrace.comparison.declared.declarations import (
    Declaration,
    Status,
    compare_values,
    have_like_files,
)
from toktrace.pipeline.config_keys import processor_key
from toktrace.pipeline.declared import own_configs, own_templates, processor_template
from toktrace.pipeline.pipeline import Pipeline

_CHARS_BEFORE, _EXCERPT_CHARS = 20, 60
_ERROR_CHARS = 200


def _setting_name(name: str) -> str:
    return "chat_template" if name == "default" else f"chat_template[{name}]"


def templates(a: Pipeline, b: Pipeline, *, try_chats: bool) -> Iterator[Declaration]:
    """Compare every template. With `try_chats`, find a chat for each that differs, in a process."""
    for name, found in named_templates(a, b).items():
        first, second = own_templates(a).get(name), own_templates(b).get(name)
        is_tried = try_chats and found.status is Status.DIFFERENT
        if is_tried and first is not None and second is not None:
            found = _with_example(found, a, b, (first, second))
        yield found
    yield from processor_templates(a, b)


def named_templates(a: Pipeline, b: Pipeline) -> dict[str, Declaration]:
    """Compare the tokenizers' templates by their code, for each name that either has."""
    mine, theirs = own_templates(a), own_templates(b)
    found = {}
    for name in {**mine, **theirs}:
        setting, first, second = _setting_name(name), mine.get(name), theirs.get(name)
        if first is not None and second is not None:
            found[name] = compare_sources(setting, first, second)
        else:
            found[name] = compare_values(
                "chat_template",
                setting,
                *(None if source is None else "present" for source in (first, second)),
                absence_counts=have_like_files(a, b) or bool(mine and theirs),
                effect=f"only {SIDES[first is None]} has it",
            )
    return found


def processor_templates(a: Pipeline, b: Pipeline) -> Iterator[Declaration]:
    """The templates that `AutoProcessor` reads, if either model's tokenizer has another."""
    own = [own_templates(side).get("default") for side in (a, b)]
    first, second = processor_template(a), processor_template(b)
    if first and second and [first, second] != own:
        holder = b if second != own[1] else a
        found = compare_sources(processor_key(own_configs(holder)).file, first, second)
        is_different = found.status is Status.DIFFERENT
        yield found._replace(note="a processor renders chats with it") if is_different else found


def compare_sources(setting: str, a: str, b: str) -> Declaration:
    """Two templates by their code. The values of two that differ are the lines where they do."""
    same = Declaration("chat_template", setting, Status.SAME, "present", "present")
    if a == b:
        return same
    from toktrace.comparison.declared.template_syntax import first_other_lines

    if (numbers := first_other_lines(a, b)) is None:
        return same._replace(note="written differently, in ways that cannot change a prompt")
    first, second = _excerpts(a, b, numbers)
    return same._replace(status=Status.DIFFERENT, a=first, b=second)


def _excerpts(a: str, b: str, numbers: tuple[int, int]) -> Iterator[str]:
    """Each template from just before it differs. Some are one line of thousands of characters."""
    rests = ["".join(t.split("\n", n - 1)[n - 1 :]) for t, n in zip((a, b), numbers, strict=True)]
    at = common_prefix_length(rests[0], rests[1])
    line_start = rests[0].rfind("\n", 0, at) + 1
    start = max(line_start, at - _CHARS_BEFORE)
    for rest, number in zip(rests, numbers, strict=True):
        line = rest[start : start + _EXCERPT_CHARS + 1].partition("\n")[0].strip()
        excerpt = ("…" if start > line_start else "") + clipped(line, _EXCERPT_CHARS)
        yield f"line {number + rest.count(chr(10), 0, at)}: {excerpt}".rstrip(": ")


def _with_example(
    found: Declaration, a: Pipeline, b: Pipeline, sources: tuple[str, str]
) -> Declaration:
    """Add the first sample chat that the templates render differently, given the same tokens."""
    from toktrace.chat import Prompt, render_chat
    from toktrace.chat.samples import SUITE
    from toktrace.comparison.prompt_places import differing_places

    tokens = {**b.origin.named_tokens, **a.origin.named_tokens}
    rendered_count = 0
    for description, chat, *_ in SUITE:
        prompts: list[Prompt | TokenizerError] = []
        for pipeline, source in zip((a, b), sources, strict=True):
            variables = {**tokens, **chat.variables, "chat_template": source}
            try:
                prompts.append(render_chat(pipeline, replace(chat, variables=variables)))
            except TokenizerError as error:
                prompts.append(error)
        mine, theirs = prompts
        if isinstance(mine, Prompt) and isinstance(theirs, Prompt):
            rendered_count += 1
            if mine.text == theirs.text:
                continue
            seen = differing_places(mine, theirs)[0].described(mine, theirs)
        elif isinstance(mine, Prompt) or isinstance(theirs, Prompt):
            side = isinstance(mine, Prompt)
            seen = (
                f"only {SIDES[not side]} renders it ({clipped(str(prompts[side]), _ERROR_CHARS)})"
            )
        elif rendered_count:
            continue
        else:  # Templates that run until their time limit would do so for every chat.
            return found._replace(
                note=f"neither renders {description} ({clipped(str(mine), _ERROR_CHARS)})"
            )
        return found._replace(note=f"for {description}, {seen}", confirmed=True)
    tried = counted(rendered_count, "sample chat")
    return found._replace(note=f"its code differs, though {tried} gave equal prompts")
