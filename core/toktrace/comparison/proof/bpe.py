"""Whether two BPE models give every word the same ids, though their tables differ in form.

Two neighbouring parts were made as they would be from their text alone, since no merge has crossed
its ends. So a piece can only ever come from one pair: the two parts that its text passes through
when it is merged alone. With the merges `a b`, `b c`, `a bc` and `ab c`, the text `abc` passes
through `ab|c`, and `a bc` is never used in any word. Two tables merge alike if they agree on those
pairs and their order. That holds between a list of merges, a rank file and SentencePiece's scores.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from itertools import chain, islice, pairwise, repeat
from operator import add

from toktrace.base.cancellation import checkpoint
from toktrace.base.errors import TokenizerError
from toktrace.base.wording import counted, quoted
from toktrace.comparison.proof.merge_order import (
    contests,
    deciding_swaps,
    lists_every_split,
    overtaken,
)
from toktrace.comparison.proof.obstacles import Obstacle
from toktrace.comparison.proof.understood import same_state
from toktrace.models.bpe import Bpe
from toktrace.models.late_lookup_bpe import LateLookupBpe
from toktrace.models.merging import NO_MERGES, Merges
from toktrace.models.scored_bpe import ScoredBpe
from toktrace.models.version_2 import BpeV2
from toktrace.models.vocabulary import APART, BYTE_PIECES
from toktrace.text.byte_alphabet import ALPHABET

UTF8_BYTES = (*range(0xC0), *range(0xC2, 0xF5))
_LETTERS = frozenset(ALPHABET[byte] for byte in UTF8_BYTES)
_BYTE_PIECE = re.compile("<0x[0-9A-F]{2}>")
_NEVER = 1 << 62
_MAX_PIECE_CHARS = 2000
_MAX_SUSPECTS = 300

PieceTexts = Callable[[list[str]], Iterator[str]]
"""From pieces to texts in which they might come up."""


class BpeRules:
    """What decides the ids of one BPE model, in one form for all of its classes."""

    def __init__(self, model: Bpe | ScoredBpe, is_byte_level: bool) -> None:
        self.model = model
        self.is_byte_level = is_byte_level
        self.ids: Mapping[str, int] = model.vocabulary.ids
        self.merges: Merges = model.merges
        self.whole: Mapping[str, int] = model.whole_words
        self.unk_token = ""
        self.falls_back = model.byte_fallback
        self.looks_up_first = not isinstance(model, LateLookupBpe | ScoredBpe)
        self.specialties: dict[str, object]
        """The settings with which it does more than merge a word's characters."""
        self.unknowns: dict[str, object]
        """The settings that decide what becomes of text that has no piece."""
        if isinstance(model, ScoredBpe):
            self.ids = {piece: self.ids[piece] for piece in model.merges.costs}
            self.specialties = {"user-defined pieces": model.frozen, "unused pieces": model.unused}
            self.unknowns = {"unk_id": model.unk_id}
            return
        self.merges = NO_MERGES if model.dropout == 1 else model.merges
        self.unk_token = model.unk_token or ""
        self.falls_back &= not (isinstance(model, BpeV2) and model.byte_level)
        self.specialties = {
            "continuing_subword_prefix": model.continuing_subword_prefix or "",
            "end_of_word_suffix": model.end_of_word_suffix or "",
            "a prefix in its merges": model.merges.prefix_length,
        }
        self.unknowns = {
            "unk_token": (model.unk_token, self.ids.get(self.unk_token)),
            "fuse_unk": model.fuse_unk,
            "when characters are looked up": self.looks_up_first,
        }
        if isinstance(model, LateLookupBpe):
            self.unknowns["refuses_unknown"] = model.refuses_unknown
            if model.whole_newline_runs:
                runs = {piece: id_ for piece, id_ in self.ids.items() if not piece.strip("\n")}
                self.whole = {**self.whole, **runs}

    @cached_property
    def characters(self) -> dict[str, int]:
        """The characters that can reach the model and have ids."""
        if self.is_byte_level:
            return {char: self.ids[char] for char in sorted(_LETTERS) if char in self.ids}
        return {piece: id_ for piece, id_ in self.ids.items() if len(piece) == 1}

    @cached_property
    def fallback(self) -> dict[str, object]:
        """All that decides the ids of any other character. It is empty if there is no other."""
        if self.is_byte_level and len(self.characters) == len(_LETTERS):
            return {}
        known = self.model.vocabulary.ids
        ids = [known.get(BYTE_PIECES[byte]) for byte in UTF8_BYTES] if self.falls_back else [None]
        return {"byte_fallback": ids, **(self.unknowns if None in ids else {})}

    @cached_property
    def results(self) -> list[str]:
        """Every text that a merge could give, and maybe more."""
        joint, keys = self.merges.joint, self.merges.costs
        if not joint:
            return [key for key in keys if len(key) > 1]
        found = dict.fromkeys(map(str.replace, keys, repeat(joint), repeat(""), repeat(1)))
        for key in keys if self.has_joint_in_parts else ():
            found.update({key[:at] + key[at + 1 :]: None for at, c in enumerate(key) if c == joint})
        return [text for text in found if len(text) > 1]

    @cached_property
    def has_joint_in_parts(self) -> bool:
        joint = self.merges.joint
        return not set(map(str.count, self.merges.costs, repeat(joint))) <= {1}

    @cached_property
    def neighbours(self) -> set[str]:
        """Each two characters that a merge could join, and maybe more."""
        text = APART.join(self.results)
        return set(map(add, text, text[1:]))

    @cached_property
    def merged_stand_in(self) -> str | None:
        """A merge's result that holds a character with no id, or what stands in for one."""
        if not self.fallback:
            return None
        known = self.characters.keys()
        unk_token = self.unk_token if "unk_token" in self.fallback else ""
        for text in self.results:
            has_bytes = self.falls_back and len(text) > 6 and _BYTE_PIECE.search(text)
            has_unknown = unk_token and unk_token != text and unk_token in text
            if has_bytes or has_unknown or not all(map(known.__contains__, text)):
                return text
        return None

    def last_pair(self, text: str) -> tuple[str, str] | None:
        """The two parts that a text passes through when it is merged alone, if it does.

        This is `merging.merge` for a short text, without its heap, which would take twice as long.
        """
        checkpoint()
        rank, joint, parts = self.merges.order.get, self.merges.joint, list(text)
        ranks = list(map(rank, map(joint.join, pairwise(text)), repeat(_NEVER)))
        for last in range(len(text) - 2, 0, -1):
            best = min(ranks)
            if best == _NEVER:
                return None
            at = ranks.index(best)
            part = parts[at] = parts[at] + parts.pop(at + 1)
            del ranks[at]
            if at:
                ranks[at - 1] = rank(parts[at - 1] + joint + part, _NEVER)
            if at < last:
                ranks[at] = rank(part + joint + parts[at + 1], _NEVER)
        return parts[0], parts[1]

    def ranks(self, pairs: list[tuple[str, str]]) -> list[int]:
        """Each pair's place in the order of merging, or -1 if it does not merge."""
        return list(map(self.merges.order.get, map(self.merges.joint.join, pairs), repeat(-1)))

    def merges_to(self, word: str, id_: int) -> bool:
        """Whether merging alone is sure to give this word this one id."""
        if self.ids.get(word) != id_ or not 0 < len(word) <= _MAX_PIECE_CHARS:
            return False
        if len(word) == 1:
            return True
        pair = self.last_pair(word) if all(map(self.ids.__contains__, word)) else None
        return pair is not None and self.ranks([pair])[0] >= 0


class BpeProof:
    def __init__(
        self, a: BpeRules, b: BpeRules, is_word: Callable[[str], bool], texts: PieceTexts
    ) -> None:
        """`is_word` is false only for what neither model is ever given."""
        self._a, self._b = a, b
        self._is_word = is_word
        self._texts = texts
        self._merged_alike: set[str] = set()

    def obstacles(self) -> Iterator[Obstacle]:
        a, b = self._a, self._b
        settings = [(it.specialties, it.unknowns, it.falls_back) for it in (a, b)]
        is_twin = settings[0] == settings[1] and a.model.vocabulary.ids == b.model.vocabulary.ids
        if not (is_twin and self._has_one_table):
            if special := [k for it in (a, b) for k, value in it.specialties.items() if value]:
                yield self._obstacle(
                    f"the models differ, and with {special[0]} only equal ones can be compared",
                    [piece for piece, _ in sorted(a.ids.items() ^ b.ids.items())],
                )
                return
            yield from self._character_obstacles()
            yield from self._merge_obstacles()
        yield from self._whole_word_obstacles()

    def ignores_cuts(self, can_meet: Callable[[str, str], bool]) -> bool:
        """Whether cutting a word never changes its ids, between characters that `can_meet`."""
        for rules in (self._a, self._b):
            if any(rules.specialties.values()) or len(rules.fallback) > 1:
                return False
            if any(can_meet(*pair) for pair in rules.neighbours if APART not in pair):
                return False
            if rules.merged_stand_in or not all(map(rules.ids.__contains__, rules.results)):
                return False
            words = (word for word, id_ in rules.whole.items() if not rules.merges_to(word, id_))
            if any(map(self._is_word, words)):
                return False
        return True

    @cached_property
    def _has_one_table(self) -> bool:
        a, b = self._a.merges, self._b.merges
        if a.joint == b.joint or not (a.joint and b.joint):
            return same_state(a, b)
        if a.prefix_length != b.prefix_length or [*a.costs.values()] != [*b.costs.values()]:
            return False
        if self._a.has_joint_in_parts or self._b.has_joint_in_parts:
            return False
        return list(map(str.replace, a.costs, repeat(a.joint), repeat(b.joint))) == list(b.costs)

    def _character_obstacles(self) -> Iterator[Obstacle]:
        a, b = self._a, self._b
        odd = sorted({char for char, _ in a.characters.items() ^ b.characters.items()})
        if odd:
            yield self._obstacle(self._id_difference(odd), odd)
        elif a.fallback != b.fallback:
            names = (
                it for it in a.fallback | b.fallback if a.fallback.get(it) != b.fallback.get(it)
            )
            missing = sorted(_LETTERS - a.characters.keys()) if a.is_byte_level else ["\U000e01ef"]
            reason = f"some characters have no piece, and the models differ in {next(names)}"
            around = (text for it in missing for text in (it, it * 2, f"t{it}h", f"a{it}t"))
            yield self._obstacle(reason, list(around))
        elif a.looks_up_first or b.looks_up_first:
            for piece in filter(None, {a.merged_stand_in, b.merged_stand_in}):
                reason = f"the merge to {quoted(piece)} may take in a character that has no piece"
                yield self._obstacle(reason, [piece])

    def _merge_obstacles(self) -> Iterator[Obstacle]:
        a, b = self._a, self._b
        quick = b if a.merges.joint else a  # Either will do, and a joint makes lookups slower.
        if self._has_one_table or lists_every_split(a.merges, b.merges):
            results = [text for text in quick.results if a.ids.get(text, -1) != b.ids.get(text)]
        else:
            results = list(dict.fromkeys(self._every_result()))
        if a.is_byte_level:
            results = list(filter(_LETTERS.issuperset, results))
        if (longest := max(results, key=len, default=""))[_MAX_PIECE_CHARS:]:
            yield self._obstacle(f"a piece has over {_MAX_PIECE_CHARS:,} characters", [longest])
            return
        pairs = list(filter(None, map(quick.last_pair, results)))
        both = list(zip(a.ranks(pairs), b.ranks(pairs), map("".join, pairs), strict=True))
        lopsided = [p for p, (x, y, _) in zip(pairs, both, strict=True) if (x < 0) != (y < 0)]
        ranks = [it for it in both if it[0] >= 0 <= it[1]]
        misnumbered = [text for _, _, text in ranks if a.ids.get(text, -1) != b.ids.get(text)]
        if lopsided:
            side = "B" if a.ranks(lopsided[:1])[0] < 0 else "A"
            reason = f"only {side} merges {' and '.join(map(quoted, lopsided[0]))}"
            yield self._obstacle(reason + _more(lopsided), list(map("".join, lopsided)))
        if misnumbered:
            yield self._obstacle(self._id_difference(misnumbered), misnumbered)
        swapped = (
            [] if lopsided else deciding_swaps(ranks, a.merges, b.merges, self._every_result())
        )
        if swapped:
            reason = "the merges to {} and {} are not in the same order"
            reason = reason.format(*map(quoted, swapped[0])) + _more(swapped)
            by_pair = {p: (x, y) for p, (x, y, _) in zip(pairs, both, strict=True) if x >= 0}
            suspects = chain(contests(swapped), overtaken(swapped, by_pair))
            yield self._obstacle(reason, list(islice(suspects, _MAX_SUSPECTS)))
        elif not lopsided and not misnumbered and not (a.fallback and a.merged_stand_in):
            self._merged_alike = {text for _, _, text in ranks}

    def _every_result(self) -> Iterator[str]:
        return chain(self._a.results, self._b.results)

    def _whole_word_obstacles(self) -> Iterator[Obstacle]:
        """Words that one takes whole (`ignore_merges`), and the other not, or with another id."""
        a, b = self._a, self._b
        odd = (
            word
            for mine, other in ((a, b), (b, a))
            for word, id_ in mine.whole.items()
            if other.whole.get(word) != id_
            and not (word not in other.whole and self._merges_whole(other, word, id_))
            and self._differs_on(word)
        )
        if a.whole != b.whole and (words := list(islice(odd, _MAX_SUSPECTS))):
            reason = f"the word {quoted(words[0])} is taken whole by one model (ignore_merges)"
            yield self._obstacle(f"{reason}, and gets other ids from the other", words)

    def _merges_whole(self, rules: BpeRules, word: str, id_: int) -> bool:
        if word in self._merged_alike:
            return rules.ids[word] == id_
        return not any(rules.specialties.values()) and rules.merges_to(word, id_)

    def _differs_on(self, word: str) -> bool:
        if not word or not self._is_word(word):
            return False
        try:
            return self._a.model.encode(word)[0] != self._b.model.encode(word)[0]
        except TokenizerError:
            return True

    def _id_difference(self, pieces: list[str]) -> str:
        first, second = (
            f"id {it.ids[pieces[0]]}" if pieces[0] in it.ids else "no id"
            for it in (self._a, self._b)
        )
        return f"the piece {quoted(pieces[0])} has {first} in A and {second} in B{_more(pieces)}"

    def _obstacle(self, reason: str, pieces: list[str]) -> Obstacle:
        return Obstacle("model", reason, self._texts(pieces[:_MAX_SUSPECTS]))


def _more(items: list[str] | list[tuple[str, str]]) -> str:
    return f", with {counted(len(items) - 1, 'more such case')}" if len(items) > 1 else ""
