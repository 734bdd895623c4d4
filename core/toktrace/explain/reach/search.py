"""Search for a text that encodes to a token. A token is reached only if such a text is found."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import chain, dropwhile, islice, product
from typing import Literal, NamedTuple

from toktrace.base.errors import TokenizerError
from toktrace.base.memo import cached_on_owner
from toktrace.explain.reach.normalizers import Normalizers
from toktrace.explain.reach.partial import Completions, characters_with, fits_utf8
from toktrace.explain.reach.whole_pieces import stay_apart
from toktrace.explain.reach.words import loner, model_words
from toktrace.explain.spelling import Spelling
from toktrace.models.unigram import Unigram
from toktrace.models.wordpiece import WordPiece
from toktrace.pipeline import runs
from toktrace.pipeline.pipeline import Pipeline
from toktrace.stages.base import Splitter
from toktrace.stages.pre_tokenizers import FixedLength
from toktrace.stages.steps import SpellBytes

Obstacle = Literal[
    "unmerged", "outscored", "split", "rewritten", "added-token-first", "duplicate", "not-utf8",
    "not-needed", "marked-unused", "too-long", "no-context",
]  # fmt: skip

RARE_CHARACTERS = "🤗𓀀ꙮ\U0010fffd~"
_MAX_TRIES = 6000
_MAX_STEMS = 1500
_MAX_COMPLETIONS = 3000
_COMPLETIONS_AT_ONCE = 4
_NEIGHBOURS = (*"axqz1.-(\n", " ", "q ", "Z", "é", "я", "中")
# One of each kind that patterns and normalizers tell apart. Marks make a longer grapheme.
_FRAMES = (
    *((kind, kind) for kind in ("q", "1", ".", "\n", " ", "中", "Z", "\t")),
    *product(("q", "1", "."), ("\n", " q", "\u20dd\u20dd")),
    *product(("\n", " ", "q ", "'"), ("q", "1", ".")),
    ("1", "q"), ("q", "1"), (".", "q"), ("q", "."), (".", "1"), ("1", "."), ("Z", "q"),
)  # fmt: skip


class Outcome(NamedTuple):
    example: str | None
    obstacle: Obstacle | None = None
    """What is in the way, if there is no example."""


def search_for(pipeline: Pipeline, parse_special: bool) -> Search:
    searches = _searches(pipeline)
    if parse_special not in searches:
        searches[parse_special] = Search(pipeline, parse_special)
    return searches[parse_special]


@cached_on_owner
def _searches(pipeline: Pipeline) -> dict[bool, Search]:
    return {}


class Search:
    def __init__(self, pipeline: Pipeline, parse_special: bool) -> None:
        self.pipeline, self.parse_special = pipeline, parse_special
        self.spelling = Spelling(pipeline)
        # A split that comes after the bytes are spelled may fall inside a character.
        later = dropwhile(lambda step: not isinstance(step, SpellBytes), pipeline.steps)
        places = (True, False) if any(isinstance(step, Splitter) for step in later) else (True,)
        self._completions = [Completions(self.spelling, in_one_word=each) for each in places]
        self._normalizers = Normalizers(self.spelling)
        self._arriving: dict[str, bool] = {}

    @cached_property
    def loner(self) -> str:
        try:
            return loner(self.spelling, self.parse_special)
        except TokenizerError:
            return ""

    def outcome(self, id_: int) -> Outcome:
        pipeline, spelling = self.pipeline, self.spelling
        piece, kind = spelling.piece(id_), pipeline.model.vocabulary.kinds.get(id_)
        if id_ == pipeline.model.unknown_id:
            texts = *RARE_CHARACTERS, piece, "a" * 1000
            return _or(self.first_giving(id_, texts), "not-needed")
        if pipeline.id_of(piece) != id_:
            # The model may still give its own id for a piece that is also an added token.
            is_models = pipeline.model.vocabulary.ids.get(piece) == id_
            return _or(self._of_piece(id_, piece).example if is_models else None, "duplicate")
        if id_ in spelling.added:
            if example := self.first_giving(id_, chain([piece], self._framed(piece))):
                return Outcome(example)
            if pipeline.model.vocabulary.ids.get(piece) != id_:
                return Outcome(None, self._stage_obstacle(piece))
        if (byte := spelling.byte_of(id_)) is not None:
            return self._of_fallback_byte(id_, byte)
        if kind in ("unused", "control"):
            text = spelling.plain(piece).decode(errors="ignore")
            return _or(self.first_giving(id_, [text, f"{self.loner}{text}a"]), "marked-unused")
        return self._of_piece(id_, piece)

    def first_giving(self, id_: int, texts: Iterable[str]) -> str | None:
        """The first of the texts whose ids include this one."""
        return next((text for text in islice(texts, _MAX_TRIES) if id_ in self._ids(text)), None)

    def _ids(self, text: str) -> list[int]:
        try:
            return runs.ids_of(self.pipeline.run(text, self.parse_special))
        except TokenizerError:
            return []

    def _of_fallback_byte(self, id_: int, byte: int) -> Outcome:
        if not fits_utf8(bytes([byte])):
            return Outcome(None, "not-utf8")
        texts: Iterable[str] = chain([chr(byte)], self._framed(chr(byte)))
        if byte >= 0x80:
            known = self.pipeline.model.vocabulary.ids if not self.spelling.prefix else {}
            chars = (c for c in characters_with(byte) if c not in known or self.spelling.suffix)
            texts = _printable_first(chars)
        if self.spelling.is_byte_level:  # What falls back is a letter of the byte alphabet.
            texts = self._one_for_each_byte.get(id_, ())
        if not getattr(self.pipeline.model, "byte_fallback", False):
            texts = []
        example = self.first_giving(id_, texts)
        return _or(example or self._of_piece(id_, self.spelling.piece(id_)).example, "not-needed")

    @cached_property
    def _one_for_each_byte(self) -> dict[int, list[str]]:
        """The ids that characters with each of the bytes give, with one such character."""
        high = (char for byte in range(0x80, 0x100) for char in islice(characters_with(byte), 1))
        texts = [t for char in chain(map(chr, range(0x80)), high) for t in (f"q{char}q", char)]
        return {id_: [text] for text in texts for id_ in self._ids(text)}

    def _of_piece(self, id_: int, piece: str) -> Outcome:
        spelling, model = self.spelling, self.pipeline.model
        data = spelling.plain(spelling.unmarked(piece))
        if not fits_utf8(data):
            return Outcome(None, "not-utf8")
        if isinstance(model, WordPiece) and len(spelling.unmarked(piece)) > model.max_chars:
            return Outcome(None, "too-long")
        try:
            is_built = bool(piece) and stay_apart(model, piece)
        except TokenizerError:
            is_built = False
        never: Obstacle = "outscored" if isinstance(model, Unigram) else "unmerged"
        try:
            text = data.decode()
        except UnicodeDecodeError:
            return self._of_partial(id_, piece, data) if is_built else Outcome(None, never)
        # A first space may be the one that the tokenizer itself puts before a text.
        if example := self.first_giving(id_, dict.fromkeys([text, text.removeprefix(" ")])):
            return Outcome(example)
        if not is_built and piece not in model.whole_words:
            return Outcome(None, never)
        fits = self._place_test(piece) if is_built else piece.__eq__
        for form in self._forms(text):
            if example := self._in_context(id_, form, fits, is_checked=form != text):
                return Outcome(example)
        return Outcome(None, self._stage_obstacle(text) if is_built else never)

    def _of_partial(self, id_: int, piece: str, data: bytes) -> Outcome:
        found = (islice(each.texts(piece, data), _MAX_COMPLETIONS) for each in self._completions)
        texts = chain.from_iterable(found)
        first = next(texts, None)
        if first is None:
            return Outcome(None, "no-context")
        if example := self.first_giving(id_, [first]):
            return Outcome(example)
        inner, bare = data.decode(errors="ignore"), self.spelling.unmarked(piece)
        spelled = self.spelling.spelled(inner)
        if inner and not any(spelled in word for word in self._words_around(inner)):
            return Outcome(None, self._stage_obstacle(inner))
        rest = chain([first], texts)
        while batch := list(islice(rest, _COMPLETIONS_AT_ONCE)):
            framed = [it for t in batch for it in (t, f"{t}q", f"q{t}", f"{t}.", f".{t}", t * 2)]
            is_held = any(bare in word for word in self._words(framed))
            if is_held and (example := self.first_giving(id_, framed)):
                return Outcome(example)
        return Outcome(None, "split")

    def _in_context(
        self, id_: int, text: str, fits: Callable[[str], bool], *, is_checked: bool
    ) -> str | None:
        """The long search is made only if a word holds the piece, and its neighbours join that."""
        if not is_checked and not all(map(self._arrives, text)):
            return None
        near = f"a{text}", f"{text}a", f"{self.loner}{text}", f"{self.loner}{text}{self.loner}"
        unjoined = f"{text}q", f"{text}ꙮ", f"{text}⁂", f"ꙮ{text}"
        if example := self.first_giving(id_, (*unjoined, *near) if self.spelling.suffix else near):
            return example
        if example := self.first_giving(id_, (padding + text for padding in self._paddings)):
            return example
        words = set(filter(fits, self._words_around(text)))
        if not words:
            return None
        more = self._many_contexts(text) if len(words) > 2 else ()
        return self.first_giving(id_, chain([text], self._framed(text), more))

    def _place_test(self, piece: str) -> Callable[[str], bool]:
        """Whether a word holds the piece where its markers say: `##s` is not at the start."""
        spelling = self.spelling
        bare, continues = spelling.unmarked(piece), spelling.continues_word(piece)
        must_start = bool(spelling.prefix) and not continues
        must_end = spelling.ends_word(piece)
        last = -1 if spelling.suffix and not must_end else None

        def fits(word: str) -> bool:
            if bare not in word[continues:last]:
                return False
            return (word.startswith(bare) or not must_start) and (
                word.endswith(bare) or not must_end
            )

        return fits

    def _framed(self, text: str) -> Iterator[str]:
        frames = (*_FRAMES, (text[:1], text[-1:]), (text, text), *self._own_frames)
        return (before + text + after for before, after in frames)

    @cached_property
    def _own_frames(self) -> list[tuple[str, str]]:
        """An added token ends a word whatever the splits are, and is the end of a text to them."""
        tokens = (t for t in self.spelling.added.values() if self.parse_special or not t.special)
        plain = sorted(tokens, key=lambda t: t.single_word or t.lstrip or t.rstrip)
        ends = {token.normalized: token.content for token in reversed(plain)}.values()
        around = [frame for end in ends for frame in ((end, end), (end, "q"), ("q", end))]
        return [(self.loner, self.loner), *around]

    @cached_property
    def _paddings(self) -> list[str]:
        """What moves a text to each place among words of a fixed length."""
        lengths = [s.length for s in self.pipeline.steps if isinstance(s, FixedLength)]
        return ["q" * count for count in range(1, min(max(lengths, default=0), 64) + 1)]

    def _words_around(self, text: str) -> list[str]:
        return self._words(self._framed(text))

    def _words(self, texts: Iterable[str]) -> list[str]:
        try:
            joined = "q\n".join(["", *texts, ""])
            return model_words(self.pipeline, joined, self.parse_special)
        except TokenizerError:
            return []

    def _many_contexts(self, text: str) -> Iterator[str]:
        near = (text[:1], text[-1:], *_NEIGHBOURS, *RARE_CHARACTERS)
        for other in near:
            yield from (other + text, text + other)
        yield from (before + text + after for before, after in product(near, near))
        for stem in self._stems:
            yield from (stem + text, text + stem.strip())

    @cached_property
    def _stems(self) -> list[str]:
        stride = max(1, self.pipeline.size // _MAX_STEMS)
        entries = islice(self.pipeline.entries(), 0, None, stride)
        return [self.spelling.bytes_of(id_).decode(errors="ignore") for id_, _ in entries]

    def _arrives(self, char: str) -> bool:
        """Whether this character, typed as itself, can reach the model."""
        if char not in self._arriving:
            spelled = self.spelling.spelled(char)
            is_plain = char.isalnum() and self.pipeline.normalize(char).strip(" ▁") == char
            self._arriving[char] = is_plain or any(spelled in w for w in self._words_around(char))
        return self._arriving[char]

    def _forms(self, text: str) -> Iterator[str]:
        """The text, and others that the normalizers turn into it."""
        yield text
        marked = text.replace(" ", self.spelling.space_mark)
        yield from [marked] if marked != text else []
        if not self.pipeline.normalizer:
            return
        sources = self._normalizers.sources
        # A character that is deleted keeps its neighbours from being composed or matched first.
        if "" in sources and self._stage_obstacle(text) != "split" and len(text) > 1:
            yield from [sources[""].join(text)] if all(map(self._arrives, text)) else []
        for image, source in sources.items():
            text = text.replace(image, source) if image else text
        yield from [text] if text != marked.replace(self.spelling.space_mark, " ") else []

    def _stage_obstacle(self, text: str) -> Obstacle:
        if self._normalizers.normal(text).strip(" ") != text.strip(" "):
            return "rewritten"
        added = self.spelling.added
        is_taken = any(added[id_].content in text for id_ in self._ids(text) if id_ in added)
        return "added-token-first" if is_taken else "split"


def _or(example: str | None, obstacle: Obstacle) -> Outcome:
    return Outcome(example, obstacle if example is None else None)


def _printable_first(chars: Iterable[str]) -> Iterator[str]:
    """Those make better examples."""
    later = []
    for char in islice(chars, _MAX_TRIES):
        if char.isprintable():
            yield char
        else:
            later.append(char)
    yield from later
