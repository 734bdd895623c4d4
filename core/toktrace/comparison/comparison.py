"""Comparing two models: on a text, on a chat, or as a whole."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from toktrace.base.errors import TokenizerError
from toktrace.base.memo import cached_on_owner
from toktrace.comparison.candidates import SIDES
from toktrace.comparison.declared.all_declarations import compare_declarations
from toktrace.comparison.declared.declarations import Declaration, Status
from toktrace.comparison.differences import Difference, TextComparison
from toktrace.comparison.gguf_keys import older_build_notes, with_gguf_keys
from toktrace.comparison.pair import ModelPair
from toktrace.pipeline.flags import DEFAULT_FLAGS, EncodeFlags
from toktrace.pipeline.pipeline import Pipeline, check_text

if TYPE_CHECKING:
    from toktrace.chat import Chat, Prompt
    from toktrace.comparison.hunt import Hunt
    from toktrace.comparison.inventory import Inventory
    from toktrace.comparison.proof.verdict import Proof

_ON_A_TEXT = ("ids", "decodes")


@dataclass(frozen=True)
class Comparison:
    same: bool
    """Whether all that is in `checked` agrees.

    On a text: equal ids, and equal decodes once the post-processor's tokens are left out. On a
    chat: that, and equal prompts. With neither: no such text was found, and nothing that both
    models declare differs.
    """
    text: str | None
    """The text given, A's prompt, or the counterexample found. None if there is none."""
    differences: list[Difference]
    labels: tuple[str, str] = field(repr=False)
    checked: tuple[str, ...] = field(default=_ON_A_TEXT, repr=False)
    token_counts: tuple[int, int] | None = field(default=None, repr=False)
    declared: tuple[Declaration, ...] = field(default=(), repr=False)
    """Templates, special tokens, stop ids and configs. They count only without a text or chat."""
    prompts: tuple[str | None, str | None] | None = field(default=None, repr=False)
    """For a chat, each model's own. None for one that has no template, or refuses the chat."""
    notes: tuple[str, ...] = field(default=(), repr=False)
    inventory: Inventory | None = field(default=None, repr=False)
    hunt: Hunt | None = field(default=None, repr=False)
    same_ids: bool = False
    """Whether the ids are equal: for the text or the chat, or else for every text tried."""
    proof: Proof | None = field(default=None, repr=False)
    """Only without a text or a chat."""

    @property
    def proved(self) -> bool:
        """True only when the ids are equal for every text, with the flags that were given."""
        return self.proof is not None and self.proof.verdict == "proved"

    def to_dict(self) -> dict[str, Any]:
        """As `toktrace diff --format json` prints it."""
        return {
            "same": self.same,
            "same_ids": self.same_ids,
            "proved": self.proved,
            "text": self.text,
            "differences": [difference.to_dict() for difference in self.differences],
            "a": self.labels[0],
            "b": self.labels[1],
            "checked": list(self.checked),
            "declared": [declaration.to_dict() for declaration in self.declared],
            "notes": list(self.notes),
            **({"prompts": dict(zip("ab", self.prompts, strict=True))} if self.prompts else {}),
            **(self.inventory.to_dict() if self.inventory else {}),
            **({"hunt": self.hunt.to_dict()} if self.hunt else {}),
            **({"proof": self.proof.to_dict()} if self.proof else {}),
        }


def compare(
    a: Pipeline, b: Pipeline, given: str | Chat | None = None, flags: EncodeFlags = DEFAULT_FLAGS
) -> Comparison:
    """With nothing given, this proves the ids equal or hunts for a text, which takes seconds."""
    return compare_pair(ModelPair(a, b), given, flags)


def compare_pair(pair: ModelPair, given: str | Chat | None, flags: EncodeFlags) -> Comparison:
    """For a caller that compares many texts, and keeps the pair for its caches."""
    if given is None:
        return _as_a_whole(pair, flags)
    found = _on_text(pair, given, flags) if isinstance(given, str) else _on_chat(pair, given, flags)
    return replace(found, declared=_declared(pair))


@cached_on_owner
def _declared(pair: ModelPair) -> tuple[Declaration, ...]:
    return compare_declarations(*pair.pipelines, try_chats=False)


def _on_text(pair: ModelPair, text: str, flags: EncodeFlags) -> Comparison:
    check_text(text)
    compared = TextComparison(pair, text, flags)
    try:
        counts = len(compared.tokens[0]), len(compared.tokens[1])
    except TokenizerError:
        if refusal := compared.refusal():
            return Comparison(False, text, [refusal], pair.labels)
        raise
    differences = with_gguf_keys(pair, text, flags, compared.differences())
    notes = tuple(older_build_notes(pair, text, flags))
    found = Comparison(compared.same, text, differences, pair.labels, token_counts=counts)
    return replace(found, notes=notes, same_ids=compared.tokens[0].ids == compared.tokens[1].ids)


def _as_a_whole(pair: ModelPair, flags: EncodeFlags) -> Comparison:
    from toktrace.comparison.inventory import SettingDifference, inventory, unreached_ids
    from toktrace.comparison.proof.search import prove_or_hunt

    listed = inventory(pair)
    proof, hunted = prove_or_hunt(pair, listed, flags)
    if hunted.examples:
        found = _on_text(pair, hunted.examples[0].text, flags)
    else:
        found = Comparison(True, None, list(unreached_ids(pair, listed)), pair.labels)
    declared = compare_declarations(*pair.pipelines, try_chats=True)
    differing = [it for it in declared if it.status is Status.DIFFERENT]
    named = {it.setting for it in found.differences}
    differences = [
        *found.differences,
        *(d.to_difference() for d in differing if d.setting not in named),
    ]
    more = (SettingDifference(it.setting, it.a, it.b) for it in differing if not it.is_in_pipeline)
    compared = (it.setting for it in declared if it.status is not Status.NOT_COMPARED)
    return replace(
        found,
        same=found.same and not differences,
        differences=differences,
        checked=(*_ON_A_TEXT, "vocabulary", *compared),
        declared=declared,
        notes=hunted.notes,
        inventory=replace(listed, settings=(*listed.settings, *more)),
        hunt=hunted,
        same_ids=proof.text is None,
        proof=proof,
    )


def _on_chat(pair: ModelPair, chat: Chat, flags: EncodeFlags) -> Comparison:
    """Each renders its own prompt. Both then encode A's, to show how the tokenizers differ."""
    from toktrace.comparison.prompt_differences import chat_refusal, prompt_differences

    a, b = pair.pipelines
    mine, theirs = _render(a, chat), _render(b, chat)
    if not isinstance(mine, TokenizerError) and not isinstance(theirs, TokenizerError):
        found = _on_text(pair, mine.text, flags)
        found = replace(found, checked=("prompts", *_ON_A_TEXT), prompts=(mine.text, theirs.text))
        if mine.text == theirs.text:
            return found
        differences = [*prompt_differences(a, b, chat, mine, theirs), *found.differences]
        if found.token_counts:
            ids = a.encode(mine.text, flags), b.encode(theirs.text, flags)
            found = replace(
                found, token_counts=(len(ids[0]), len(ids[1])), same_ids=ids[0] == ids[1]
            )
        return replace(found, same=False, differences=differences)
    side = int(isinstance(theirs, TokenizerError))
    error, prompt = (theirs, mine) if side else (mine, theirs)
    if isinstance(prompt, TokenizerError):
        raise TokenizerError("; ".join(dict.fromkeys(map(str, (mine, theirs)))))
    found = _on_text(pair, prompt.text, flags)
    found = replace(found, prompts=(prompt.text, None) if side else (None, prompt.text))
    if not pair.pipelines[side].origin.chat_templates:
        note = (
            f"The prompts were not compared: {SIDES[side]} has no chat template, "
            f"so it was given the prompt of {SIDES[1 - side]}."
        )
        return replace(found, notes=(note, *found.notes))
    differences = [
        chat_refusal(pair.pipelines[side], side, chat, prompt, str(error)),
        *found.differences,
    ]
    checked = "prompts", *_ON_A_TEXT
    return replace(found, same=False, same_ids=False, differences=differences, checked=checked)


def _render(pipeline: Pipeline, chat: Chat) -> Prompt | TokenizerError:
    from toktrace.chat import render_chat

    try:
        return render_chat(pipeline, chat)
    except TokenizerError as error:
        return error
