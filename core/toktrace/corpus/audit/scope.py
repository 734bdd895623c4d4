"""What an audit looked at and what it did not, so that its verdict claims no more than that."""

from __future__ import annotations

from toktrace.base.wording import counted, listed
from toktrace.corpus.audit.checker import Checker
from toktrace.corpus.audit.tally import Tally
from toktrace.corpus.labels import TRAINER_VERSIONS
from toktrace.doctor.scope import Scope

_RULES = {
    "own": "the rows' own labels",
    "all": "every token",
    "assistant": "the assistant's turns",
    "last": "the last answer",
    "completion": "the completion",
    "markers": "what follows the response marker",
}


def trained_part(checker: Checker, tally: Tally) -> str:
    """`the assistant's turns, by the template's generation tags`."""
    rules, trainer = tally.rules, checker.options.trainer
    parts = [listed(name for rule, name in _RULES.items() if rules[rule]) or "nothing"]
    if rules["assistant"] or rules["last"]:
        parts += ["by the template's generation tags"] if rules["tags"] else []
        parts += ["worked out, as the template has no generation tags"] if rules["derived"] else []
    return ", ".join([*parts, f"as in {TRAINER_VERSIONS[trainer]}"] if trainer else parts)


def audit_scope(checker: Checker, tally: Tally) -> Scope:
    checked, not_checked = ["the ids and labels of every row that was read"], []
    if tally.chats:
        checked.append("what the chat template makes of each message")
    elif not checker.formats.of(None).separator:
        not_checked.append("turns within the text (there is no chat template to find them by)")
    if checker.controls.declared_stops:
        checked.append("stop tokens")
    else:
        not_checked.append("the stop token (no file names one)")
    if checker.limit is None:
        not_checked.append("truncation (give --max-length)")
    else:
        checked.append(f"truncation at {checker.limit}")
    if checker.options.trainer is None:
        not_checked.append("a trainer's own rules (give --trainer)")
    if any(note.kind == "template-swapped" and note.fix for note in checker.labeller.notes):
        not_checked.append("the labels that TRL's own template gives")
    not_checked += "packing", "the collator"
    if (untrained := checker.weights.untrained) is None:
        not_checked.append("untrained tokens (give the model's --weights)")
    elif untrained.reference_ids:
        checked.append(f"untrained tokens ({counted(len(untrained.candidates), 'candidate')})")
    else:
        checked.append("embeddings that are as a resize left them")
        not_checked.append("rarely seen tokens (the weights have no untrained rows to go by)")
    return Scope(checked, not_checked)
