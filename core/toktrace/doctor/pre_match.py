r"""Find the `tokenizer.ggml.pre` under which llama.cpp cuts text as a source tokenizer does.

Every row of the table cuts some probe texts, and those that agree most with the source go on to
the proof. Qwen's pattern agrees with `qwen2` on all probes, and the proof then leaves only letters
that are newer than llama.cpp's Unicode tables. With `\p{N}{1,2}` in it no row agrees: `qwen2` or
`llama-bpe` is the nearest, and `12` or `123` shows how it differs.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from enum import IntEnum
from functools import cached_property
from itertools import chain, islice
from operator import ne
from typing import NamedTuple

from toktrace.base.cancellation import checkpoint
from toktrace.base.wording import counted, listed, quoted
from toktrace.comparison.proof.splits import CutVerdict, SplitProver
from toktrace.comparison.proof.verdict import ids_differ
from toktrace.comparison.search.shrinking import shrink
from toktrace.doctor.wording import split_as
from toktrace.explain.reach.whole_pieces import unreached
from toktrace.formats.gguf.b9222 import NEW_PRE_NAMES
from toktrace.formats.gguf.pre_table import DISTINCT_NAMES, PRE_TABLE, Pre, PreSpelling
from toktrace.models.bpe import Bpe
from toktrace.models.merging import merge
from toktrace.pipeline.declared import PRE_KEY
from toktrace.pipeline.flags import TEXT_ONLY
from toktrace.pipeline.pipeline import Pipeline
from toktrace.stages.base import Splitter, Step, TextStage
from toktrace.stages.steps import SpellBytes, spells_bytes
from toktrace.text.byte_alphabet import spell, unspell
from toktrace.text.tricky_texts import TRICKY_TEXTS

_PROBES = (
    *("the tide", " a  b   c", "a \n\n b\n", "a\tb\r\n", "a" + " " * 20 + "b", "a\n  ", "\n\nb"),
    *("1", "12", "1234567", "a 12", "a1 1a", "3.14", "1,000", "１２３４", "x²"),
    *("it's", "IT'S", "we'll 'em", "'sa", "L'été", "HelloWorld", "HTMLParser", "ÉcoleÉté"),
    *("(a)", " (a", "a, b.", "a...\n\nb", "a/\n/b", "a -> b", "$5 + ~x", "a_b", "a `x", "!?"),
    *("中文 a中", "カナかな", "한국어 a", "中。文", "привет Мир", "नमस्ते", "e\u0301a", "a 🤗🤗"),
)
_MAX_RANKS_TRIED = 3000
"""Without a list of merges each entry has to be merged. The last are the likeliest to fail."""
_MAX_TEXTS_SEEN = 400
_MAX_NEAR_SPLITS = 6


class Fit(IntEnum):
    """How well a name's split agrees with the source's, the best first."""

    PROVED = 0
    PROVED_BUT_FOR_RARE_CHARACTERS = 1
    UNDECIDED = 2
    DIFFERS = 3


class PreMatch(NamedTuple):
    name: str
    fit: Fit
    text: str | None
    """A text that the two cut differently, or on which their `ignore_merges` tells."""
    sentence: str
    others: tuple[str, ...]
    """The best known names that do as well."""

    @property
    def matches(self) -> bool:
        return self.fit is not Fit.DIFFERS


def has_pre(pipeline: Pipeline) -> bool:
    """Whether it is a byte-level BPE, of the kind that llama.cpp splits by name."""
    model = pipeline.model
    if not isinstance(model, Bpe) or model.end_of_word_suffix or model.continuing_subword_prefix:
        return False
    return spells_bytes(pipeline.pre_tokenizer)


def match_pre(source: Pipeline, called: str, current: str | None = None) -> PreMatch:
    """Find the best `pre` for a source that `has_pre`. Messages name the source as `called`.

    Of equally good names, `current` is kept.
    """
    return _Search(source, called, current).best()


def _steps(stages: Sequence[TextStage]) -> list[Step]:
    steps = (step for stage in stages for step in stage.steps)
    return [step for step in steps if isinstance(step, Splitter | SpellBytes)]


def _words(steps: Sequence[Step], text: str) -> list[str]:
    """Cut a text by these steps. A split after the bytes are spelled may cut a character."""
    words, is_spelled = [text], False
    for step in steps:
        if isinstance(step, Splitter):
            words = [word for whole in words for word in step.split(whole).words]
        else:
            words, is_spelled = [spell(word.encode()) for word in words], True
    return list(map(_plain, words)) if is_spelled else words


def _plain(piece: str) -> str:
    return (unspell(piece) or b"\xff").decode(errors="replace")


class _Search:
    def __init__(self, source: Pipeline, called: str, current: str | None) -> None:
        self._source, self._called, self._current = source, called, current
        self._own = _steps(source.pre_tokenizer)
        names = dict.fromkeys((source.origin.facts.get(PRE_KEY), current, *DISTINCT_NAMES))
        self._names = [
            name
            for name in names
            if name in PRE_TABLE
            and PRE_TABLE[name].spelling is PreSpelling.BYTES
            and (not PRE_TABLE[name].rewrites or name == source.origin.facts.get(PRE_KEY))
        ]
        self._rows = {
            PRE_TABLE[name].splits: _steps(PRE_TABLE[name].pre_tokenizer()) for name in self._names
        }

    def best(self) -> PreMatch:
        wanted, misses = [_words(self._own, text) for text in _PROBES], {}
        for splits, steps in self._rows.items():
            checkpoint()
            misses[splits] = sum(map(ne, wanted, (_words(steps, text) for text in _PROBES)))
        fewest, prover = min(misses.values()), SplitProver()
        if fewest:
            # A cut that no merge would have crossed does no harm, so the ids tell which is nearest.
            near = sorted(misses, key=misses.__getitem__)[:_MAX_NEAR_SPLITS]
            ranks = {splits: (len(self._other_ids(splits)), misses[splits]) for splits in near}
            misses = {splits: fewest for splits in near if ranks[splits] == min(ranks.values())}
        verdicts = {
            splits: prover.compare(self._own, self._rows[splits])
            for splits, count in misses.items()
            if count == fewest
        }
        grades = {splits: _grade(verdict, fewest) for splits, verdict in verdicts.items()}
        grade = min(grades.values())
        names = [name for name in self._names if grades.get(PRE_TABLE[name].splits) == grade]
        # The name that the file has, or that the source has, comes before one that b9222 knows.
        own = (self._source.origin.facts.get(PRE_KEY), self._current)
        names.sort(key=lambda name: (name == "default", name not in own, name in NEW_PRE_NAMES))
        if not self._looks_up_alike(names[0]) and self._unmerged_word is not None:
            names = list(filter(self._looks_up_alike, names)) or names
        others = (n for n in names[1:] if self._looks_up_alike(n) == self._looks_up_alike(names[0]))
        return self._described(names[0], grade, verdicts[PRE_TABLE[names[0]].splits], tuple(others))

    def _other_ids(self, splits: tuple[str | TextStage, ...]) -> list[str]:
        """The texts whose ids change when the source is given this split."""
        source, stages = self._source, Pre(splits).pre_tokenizer()
        changed = replace(source, pre_tokenizer=stages)
        texts = chain(_PROBES, *TRICKY_TEXTS.values())
        return [text for text in texts if ids_differ(source, changed, text, TEXT_ONLY)]

    def _looks_up_alike(self, name: str) -> bool:
        return PRE_TABLE[name].ignore_merges == getattr(self._source.model, "ignore_merges", False)

    @cached_property
    def _unmerged_word(self) -> str | None:
        """A word that is an entry, though its merges do not build it: `ignore_merges` decides."""
        model, added = self._source.model, self._source.added_tokens.tokens
        assert isinstance(model, Bpe)
        contents = {token.content for token in added}
        last = islice(reversed(model.vocabulary.ids), _MAX_RANKS_TRIED)
        unmerged = (piece for piece in last if any(merge(piece, model.merges)[1:]))
        for piece in unreached(model) if model.merges.joint else unmerged:
            text = _plain(piece)
            if piece not in contents and "\ufffd" not in text and _words(self._own, text) == [text]:
                return text
        return None

    def _described(
        self, name: str, grade: tuple[Fit, int], verdict: CutVerdict, others: tuple[str, ...]
    ) -> PreMatch:
        (fit, rare_count), steps = grade, self._rows[PRE_TABLE[name].splits]

        def differs(text: str) -> bool:
            return _words(steps, text) != _words(self._own, text)

        telling = self._other_ids(PRE_TABLE[name].splits) if fit is Fit.DIFFERS else []
        probe = next(filter(differs, (*telling, *_PROBES)), None)
        text = verdict.text if probe is None else shrink(probe, differs)
        if probe is None and fit is Fit.DIFFERS:
            text = next(filter(str.isascii, islice(verdict.texts(()), _MAX_TEXTS_SEEN)), text)
        source = self._called
        lead = f"With {PRE_KEY} = {quoted(name)}, llama.cpp cuts"
        if fit is Fit.PROVED:
            sentence = f"{lead} every text as {source} does; that is proved."
        elif fit is Fit.PROVED_BUT_FOR_RARE_CHARACTERS:
            sentence = (
                f"{lead} text as {source} does. That is proved for every text without any of "
                f"{counted(rare_count, 'rare character')}; {text!a} is one that differs."
            )
        elif fit is Fit.UNDECIDED:
            sentence = (
                f"{lead} {counted(len(_PROBES), 'probe text')} as {source} does. That is not "
                f"proved for others, since {verdict.reason}."
            )
        else:
            theirs, ours = (split_as(_words(each, text or "")) for each in (steps, self._own))
            sentence = (
                f"No {PRE_KEY} cuts text as {source} does. The nearest is {quoted(name)}, which "
                f"cuts {quoted(text or '')} into {theirs} where {source} has {ours}."
            )
            sentence += "" if telling else " No text that was tried gets other ids from that."
        if not self._looks_up_alike(name) and (word := self._unmerged_word) is not None:
            fit, text = Fit.DIFFERS, text if fit is Fit.DIFFERS else word
            sentence += (
                f" But ignore_merges is {str(PRE_TABLE[name].ignore_merges).lower()} under that "
                f"name and not in {source}, so {quoted(word)} gets other ids."
            )
        elif not self._looks_up_alike(name):
            sentence += " Their ignore_merges differs too, which changes no entry that was tried."
        if rewriters := self._rewriters():
            sentence += f" No name applies the {listed(rewriters)} of {source}."
        return PreMatch(name, fit, text, sentence, others)

    def _rewriters(self) -> list[str]:
        source = self._source
        if source.origin.format == "gguf":
            return []
        has_more = len(self._own) < sum(len(stage.steps) for stage in source.pre_tokenizer)
        kinds = [f"{stage.kind} normalizer" for stage in source.normalizer]
        return [*kinds, "prefix space or other rewriting"] if has_more else kinds


def _grade(verdict: CutVerdict, probes_missed: int) -> tuple[Fit, int]:
    """The fit, and how many characters a proof has to leave out."""
    if verdict.is_proved:
        return Fit.PROVED, 0
    if not probes_missed and verdict.exceptions is not None:
        count = sum(last - first + 1 for first, last in verdict.exceptions)
        return Fit.PROVED_BUT_FOR_RARE_CHARACTERS, count
    return Fit.UNDECIDED if verdict.text is None and not probes_missed else Fit.DIFFERS, 0
