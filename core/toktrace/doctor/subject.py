"""The tokenizer that the checks examine, with helpers to encode sample text and try fixes."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from toktrace.base.errors import TokenizerError
from toktrace.base.wording import quoted
from toktrace.doctor.lexicon import MARKER_SIDES, MODEL_MARKER_FIELDS, Lexicon, Marker, Side
from toktrace.explain.spelling import Spelling
from toktrace.pipeline.declared import TOKENIZER_CONFIG
from toktrace.pipeline.flags import TEXT_ONLY
from toktrace.pipeline.options import Option, stage_options, with_options
from toktrace.pipeline.pipeline import Pipeline
from toktrace.stages.added_tokens import AddedToken

if TYPE_CHECKING:
    from toktrace.chat import Prompt

Options = Mapping[str, Any]
CONFIG = TOKENIZER_CONFIG
SELF_CONTAINED_FORMATS = ("gguf", "tekken")
"""Their engines read no config beside the file."""
MARKER = re.compile(r"<[|｜][^\s<>|｜]+[|｜]>|<(?:start|end)_of_\w+>")
"""Spellings that no one means as ordinary text."""
_PHRASES = ("the tide is unhurried", "the sea is tireless", "this is a teapot")
_PROSE = ("It's 1234567 o'clock, isn't it?", "(Yes.)\n\nCafé", "WE'LL pay $12031.50 for myFile_2")
_RARE_LETTERS = "øʘᚠꙮ𐐨𑣀"
"""Lowercase or caseless, and left alone by every normal form."""


class Subject:
    """A pipeline without truncation or padding, with sample words from its own vocabulary."""

    def __init__(self, pipeline: Pipeline, parent: Subject | None = None) -> None:
        self.stored = pipeline
        """With its truncation and padding as they are."""
        limits = pipeline.truncation, pipeline.padding
        if any(limit and limit.enabled for limit in limits):
            pipeline = replace(pipeline, truncation=None, padding=None)
        self.pipeline = pipeline
        self.origin = pipeline.origin
        self.model = pipeline.model
        self.config: Mapping[str, Any] = self.origin.configs.get(CONFIG, {})
        self._parent = parent
        self._fixes: list[tuple[Options, Subject]] = []

    @cached_property
    def added(self) -> dict[str, AddedToken]:
        return {token.content: token for token in self.pipeline.added_tokens.tokens}

    @cached_property
    def lexicon(self) -> Lexicon:
        if self._parent:
            return self._parent.lexicon
        vocabulary = self.model.vocabulary
        reserved = filter(None, map(vocabulary.pieces.get, vocabulary.kinds))
        named = (
            Marker(MARKER_SIDES[option.field.name], option.value)
            for option in self.options(*MARKER_SIDES)
            if option.value and option.slot != "decoder"
        )
        return Lexicon(vocabulary, frozenset((*self.added, *reserved)), tuple(named))

    @cached_property
    def words(self) -> list[str]:
        """A few ordinary words that this vocabulary was made for."""
        words = self.lexicon.words
        kept = list(filter(self._survives_normalizer, words)) or words
        sound = list(filter(self.covers, kept))
        return (sound if len(sound) > 2 else kept)[:3]

    @cached_property
    def sentence(self) -> str:
        """Ordinary words and, if the model can spell one, a word of several tokens."""
        for phrase in _PHRASES:
            words = phrase.split()
            is_spelled = all(map(self._survives_normalizer, words)) and self.covers(phrase)
            if is_spelled and len(self.ids(words[-1])) > 1 and self.lexicon.has_letters(phrase):
                return phrase
        words = [word for word in self.lexicon.words if self._survives_normalizer(word)]
        joined = (a + b for a in self.words for b in (*words[3:], *self.words, *"aeinost"))
        long = next(
            (word for word in joined if self.covers(word) and len(self.ids(word)) > 1), None
        )
        return " ".join(filter(None, [*self.words[:2], long, *self.words[2:]]))

    @property
    def ordinary_texts(self) -> list[str]:
        """The sentence, then prose with capitals, numbers, punctuation and line ends."""
        return [self.sentence, *(f"{self.word} {text}" for text in _PROSE)]

    @property
    def word(self) -> str:
        return self.words[0] if self.words else "a"

    @cached_property
    def rare_letter(self) -> str:
        """A letter that has no entry of its own."""
        known = self.model.vocabulary
        return next((c for c in _RARE_LETTERS if not known.holds(c)), _RARE_LETTERS[-1])

    @cached_property
    def spelling(self) -> Spelling:
        return Spelling(self.pipeline)

    @cached_property
    def chat(self) -> Prompt | None:
        """One exchange as the chat template renders it, if there is a template and it does."""
        if "default" not in self.origin.chat_templates:
            return None
        from toktrace.chat import sample_chat, try_render

        return try_render(self.pipeline, sample_chat())

    @property
    def is_clip(self) -> bool:
        """Whether it is CLIP or SigLIP, which never generate and finish decoding in Python."""
        return str(self.config.get("tokenizer_class")).startswith(("CLIP", "Siglip"))

    @property
    def is_for_transformers(self) -> bool:
        """Whether transformers would load this file with the configs beside it."""
        return self.origin.format not in SELF_CONTAINED_FORMATS

    def role(self, name: str) -> str | None:
        """The piece that the files name as `bos`, `eos`, `pad` or the like."""
        return self.origin.named_tokens.get(f"{name}_token")

    def role_id(self, name: str) -> int | None:
        piece = self.role(name)
        return None if piece is None else self.pipeline.id_of(piece)

    def model_marker(self, side: Side) -> str | None:
        """The model's own `continuing_subword_prefix` or `end_of_word_suffix`."""
        return getattr(self.model, MODEL_MARKER_FIELDS[side], None)

    def options(self, *fields: str, slot: str | None = None) -> list[Option]:
        return [
            option
            for option in stage_options(self.pipeline)
            if option.field.name in fields and slot in (None, option.slot)
        ]

    def ids(self, text: str) -> list[int]:
        return self.pipeline.encode(text, TEXT_ONLY)

    def pieces(self, text: str) -> list[str]:
        return [self.pipeline.piece(id_) or "" for id_ in self.ids(text)]

    def round_trip(self, text: str) -> str:
        return self.pipeline.decode(self.ids(text))

    def outcome(self, text: str) -> str:
        """A clause on a text's round trip: `'a b' comes back as 'ab'`."""
        try:
            return f"{quoted(text)} comes back as {quoted(self.round_trip(text).strip(' '))}"
        except TokenizerError:
            return f"{quoted(text)} cannot be encoded"

    def round_trips(self, text: str) -> bool:
        """Whether a text comes back, give or take the space that many models put at one end."""
        return self.round_trip(text).strip(" ") == text

    def covers(self, text: str) -> bool:
        """Whether all but the whitespace of a text ends up in tokens that are not unknown."""
        try:
            return not self.dropped(text).strip() and self.model.unknown_id not in self.ids(text)
        except TokenizerError:
            return False

    def dropped(self, text: str) -> str:
        """The characters of a text that have a byte in no token."""
        covered = {
            at
            for span in self.pipeline.tokenize(text, TEXT_ONLY).byte_spans
            for at in range(*span or (0, 0))
        }
        lost, start = "", 0
        for char in text:
            end = start + len(char.encode())
            lost += "" if covered.issuperset(range(start, end)) else char
            start = end
        return lost

    def changed(self, options: Options) -> Subject:
        """A copy with these options set. One that was found to be a fix is not built again."""
        known = (changed for fix, changed in self._fixes if fix == options)
        return next(known, None) or Subject(with_options(self.stored, options), self)

    def first_working_fix(
        self, candidates: Iterable[Options], is_fixed: Callable[[Subject], bool]
    ) -> Options:
        """The first of these sets of options under which `is_fixed` holds, or an empty one."""
        for options in filter(None, candidates):
            try:
                if is_fixed(changed := self.changed(options)):
                    self._fixes.append((options, changed))
                    return options
            except TokenizerError:
                continue  # It does not fit this model, or breaks it.
        return {}

    def _survives_normalizer(self, word: str) -> bool:
        """Whether the normalizer leaves a word as it is, but for markers around it."""
        return word in self.pipeline.normalize(word)
