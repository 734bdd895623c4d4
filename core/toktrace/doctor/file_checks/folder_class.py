"""A folder without a tokenizer.json whose class toktrace does not follow."""

from __future__ import annotations

from collections.abc import Iterator

from toktrace.base.wording import quoted
from toktrace.doctor.codes import report
from toktrace.doctor.finding import Finding
from toktrace.doctor.subject import Subject
from toktrace.formats.classes.choice import is_known
from toktrace.formats.classes.facts import NOT_FOLLOWED


def class_not_followed(subject: Subject) -> Iterator[Finding]:
    name = subject.origin.facts.get(NOT_FOLLOWED)
    if name is None:
        return
    owner = "transformers" if is_known(name) else "the model's own code"
    yield report(
        "class-not-followed",
        f"The folder has no tokenizer.json, and its class, {quoted(name)}, may renumber the pieces "
        "and add tokens. toktrace does not follow it, so these are the bare file's ids, and no "
        "other check has seen the model's.",
        f"Compare a few texts with the ids that {owner} gives, or open the model's tokenizer.json "
        "or GGUF file if it has one.",
        settings=("tokenizer_class",),
    )


CHECKS = (class_not_followed,)
