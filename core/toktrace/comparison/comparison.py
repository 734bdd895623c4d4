"""Comparing two models: on a text, on a chat, or as a whole."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from toktrace.base.errors import TokenizerError
from toktrace.base.memo import cached_on_owner
from toktrace.comparison.candidates import SIDES
from toktrace.comparison.declared.all_declarations import compare_declarations
from toktrace.comparison.declared.declarations import Declaration, Status
from toktrace.comparison.differences import Difference, TextComparison
from toktrace.comparison.gguf_keys import older_build_notes, with_gguf_keys
from toktrace.comparison.new_tokens import NewTokens, new_token_effects
from toktrace.comparison.pair import ModelPair
from toktrace.engines.mistral_chat import is_mistral_file
from toktrace.pipeline.encoded import LONG_BYTES
from toktrace.pipeline.flags import DEFAULT_FLAGS, TEXT_ONLY, EncodeFlags
from toktrace.pipeline.pipeline import Pipeline, check_text
from toktrace.text.alignment import utf8_len
from toktrace.text.patterns.timeouts import remembering_timeouts

if TYPE_CHECKING:
    from toktrace.chat import Chat, Prompt
    from toktrace.comparison.chat_ids import ChatEncoder
    from toktrace.comparison.hunt import Hunt
    from toktrace.comparison.inventory import Inventory
    from toktrace.comparison.proof.verdict import Proof

_ON_A_TEXT = ("ids", "decodes")


@dataclass(frozen=True)
class SampleChats:
    """What the suite of sample chats showed. All but the count is of the smallest that differs."""

    count: int
    chat: dict[str, Any] | None = None
    """As JSON."""
    ids: tuple[list[int] | None, list[int] | None] = (None, None)
    text: str | None = None
    differences: tuple[Difference, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        return {
            "tried": self.count,
            "smallest": self.chat,
            "ids": dict(zip("ab", self.ids, strict=True)),
            "text": self.text,
            "differences": [difference.to_dict() for difference in self.differences],
        }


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
    chats: SampleChats | None = field(default=None, repr=False)
    """With no input, where both models can encode chats."""
    same_ids: bool = False
    """Whether the ids are equal: for the text or the chat, or else for every text tried."""
    proof: Proof | None = field(default=None, repr=False)
    """Only without a text or a chat."""
    explained_bytes: int | None = field(default=None, repr=False)
    """Where the list of differences ends, if a long text has more. `same` is of the whole text."""
    new_tokens: NewTokens | None = field(default=None, repr=False)
    """With a text, where B is A with more tokens: what each of them does to it."""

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
            **({"chats": self.chats.to_dict()} if self.chats else {}),
            **({} if self.explained_bytes is None else {"explained_bytes": self.explained_bytes}),
            **({"new_tokens": self.new_tokens.to_dict()} if self.new_tokens else {}),
            **({"proof": self.proof.to_dict()} if self.proof else {}),
        }


def compare(
    a: Pipeline, b: Pipeline, given: str | Chat | None = None, flags: EncodeFlags = DEFAULT_FLAGS
) -> Comparison:
    """Compare on a text or a chat. With neither, prove the ids equal or find a counterexample."""
    return compare_pair(ModelPair(a, b), given, flags)


@remembering_timeouts()
def compare_pair(pair: ModelPair, given: str | Chat | None, flags: EncodeFlags) -> Comparison:
    """Like `compare`, for a caller that compares many texts and keeps the pair for its caches."""
    if given is None:
        return _as_a_whole(pair, flags)
    if isinstance(given, str):
        found = _on_text(pair, given, flags, with_new_tokens=True)
    else:
        found = _on_chat(pair, given, flags)
    return replace(found, declared=_declared(pair))


@cached_on_owner
def _declared(pair: ModelPair) -> tuple[Declaration, ...]:
    return compare_declarations(*pair.pipelines, try_chats=False)


def _on_text(
    pair: ModelPair, text: str, flags: EncodeFlags, *, with_new_tokens: bool = False
) -> Comparison:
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
    if with_new_tokens:
        effects = new_token_effects(pair, text, *compared.splits, flags.parse_special)
        found = replace(found, new_tokens=effects)
    if (end := compared.explained_bytes) is not None:
        found = replace(found, explained_bytes=end)
        notes += (
            f"The models differ in too many places to explain them all: the list is whole up to "
            f"byte {end:,} of {utf8_len(text):,}, and other causes may show after that. "
            f"A part of up to {LONG_BYTES >> 10} KB is explained whole.",
        )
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
    chats, chat_notes = _on_sample_chats(pair)
    if chats and chats.differences and (chat_notes or not differences):
        first = chats.differences[0]  # Nothing above accounts for it.
        cause = f"on a chat, {first.cause}"
        differences.append(replace(first, kind="declared", byte_span=(0, 0), cause=cause))
    more = (SettingDifference(it.setting, it.a, it.b) for it in differing if not it.is_in_pipeline)
    compared = (it.setting for it in declared if it.status is not Status.NOT_COMPARED)
    return replace(
        found,
        same=found.same and not differences,
        differences=differences,
        checked=(*_ON_A_TEXT, "vocabulary", *compared, *(["chats"] if chats else [])),
        declared=declared,
        notes=(*hunted.notes, *chat_notes),
        inventory=replace(listed, settings=(*listed.settings, *more)),
        hunt=hunted,
        chats=chats,
        same_ids=proof.text is None,
        proof=proof,
    )


def _on_sample_chats(pair: ModelPair) -> tuple[SampleChats | None, list[str]]:
    """Compare on the sample chats. The notes say how each file of Mistral's was encoded."""
    if not all(each.origin.chat_templates or is_mistral_file(each) for each in pair.pipelines):
        return None, []
    from toktrace.chat.editing import chat_document
    from toktrace.comparison.chat_ids import chat_encoders, try_suite

    notes = [each.note for each in chat_encoders(pair) if each.note]
    if (result := try_suite(pair)) is None:
        return None, notes
    count, chat, ids = result
    if chat is None:
        return SampleChats(count), notes
    found = _on_chat(pair, chat, TEXT_ONLY)
    return SampleChats(count, chat_document(chat), ids, found.text, (*found.differences,)), notes


def _on_chat(pair: ModelPair, chat: Chat, flags: EncodeFlags) -> Comparison:
    from toktrace.chat.arguments import argument_notes
    from toktrace.comparison.chat_ids import chat_encoders

    encoders = chat_encoders(pair)
    notes = [each.note for each in encoders if each.note]
    if any(each.mistral for each in encoders):
        found = _by_mistral_common(pair, encoders, chat)
    else:
        found = _by_templates(pair, chat, flags)
        notes += dict.fromkeys(
            f"{it}." for side in pair.pipelines for it in argument_notes(side, chat)
        )
    if flags.add_special and any(each.kind == "post_processor" for each in found.differences):
        notes.append(
            "What post_processor adds differs only if a prompt is encoded again with special "
            "tokens. --no-add-special compares the ids of apply_chat_template."
        )
    return replace(found, notes=(*notes, *found.notes))


def _by_mistral_common(pair: ModelPair, encoders: Sequence[ChatEncoder], chat: Chat) -> Comparison:
    """Compare a chat's ids where mistral-common encodes one side, which gives no prompt."""
    from toktrace.comparison.chat_ids import EncodedChat
    from toktrace.comparison.mistral_differences import mistral_differences

    outcomes = [each.encode(chat) for each in encoders]
    chats = [each for each in outcomes if isinstance(each, EncodedChat)]
    reasons = [each.reason for each in outcomes if not isinstance(each, EncodedChat)]
    if not chats:
        raise TokenizerError("; ".join(dict.fromkeys(reasons)))
    first, second = (each.text if isinstance(each, EncodedChat) else None for each in outcomes)
    found = Comparison(False, chats[0].text, [], pair.labels, ("ids",), prompts=(first, second))
    if reasons:
        cause = f"only {SIDES[first is None]} encodes this chat ({reasons[0]})"
        a, b = ("refuses it" if text is None else "encodes it" for text in (first, second))
        refusal = Difference(
            "refused", (0, 0), "chat_template", cause, "chat_template", a, b, False
        )
        return replace(found, differences=[refusal])
    differences = list(mistral_differences(encoders, chats))
    counts = len(chats[0].tokens), len(chats[1].tokens)
    same = not differences
    return replace(found, same=same, same_ids=same, differences=differences, token_counts=counts)


def _by_templates(pair: ModelPair, chat: Chat, flags: EncodeFlags) -> Comparison:
    """Compare the two prompts for a chat, and then both models' tokens for A's prompt."""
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
