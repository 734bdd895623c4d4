"""The fast path: the steps and the model, composed into one function from text to tokens.

Each step wraps the function for the steps after it. For GPT-2 on `a cat a cat`:

    match added tokens -> split -> cache -> spell bytes -> BPE
                          a · ␣cat · ␣a · ␣cat

What follows a split depends on the word alone, so each split has a cache of finished words. The
second `␣cat` costs one lookup, however many stages remain. `record` is the slow path, for traces.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from toktrace.base.cancellation import checkpoint
from toktrace.models.base import GAP, Measure, Model
from toktrace.pipeline.runs import Run, join, pack, pull_back, single, without_prefix
from toktrace.stages.base import Matcher, Rewriter, Splitter, Step, first_head
from toktrace.stages.piece_normalizers import fused
from toktrace.stages.steps import Prefix, SpellBytes, Substitute
from toktrace.text.alignment import utf8_len
from toktrace.text.byte_alphabet import spell

_Encode = Callable[[str, int], Run]
"""From a text and its `head` (see `Rewriter.head_after`) to its tokens."""

CACHE_BYTES = 16 << 20
_ENTRY_BYTES = 130
_MAX_CACHED_CHARS = 256
_MIN_CUT_CHARS = 32
_MANY_RUNS = 4096


class _WordCache(dict[str, Run]):
    """Emptied when full, which costs less than tracking use and is as good on real text."""

    def __init__(self, encode: _Encode) -> None:
        self.encode = encode
        self._size_bytes = 0

    def __missing__(self, word: str) -> Run:
        checkpoint()
        run = self.encode(word, 0)
        if len(word) <= _MAX_CACHED_CHARS:
            self._size_bytes += _ENTRY_BYTES + 2 * len(word) + len(run)
            if self._size_bytes > CACHE_BYTES:
                self.clear()
                self._size_bytes = 0
            self[word] = run
        return run


class Encoder:
    def __init__(self, steps: Sequence[Step], model: Model) -> None:
        self._start_steps = [s for s in steps if isinstance(s, Rewriter) and s.only_at_start]
        steps = fused(steps)
        # Matchers come before any split, so both ways of treating special tokens share the caches.
        shared = max((i + 1 for i, s in enumerate(steps) if isinstance(s, Matcher)), default=0)
        rest = _compose_with_model(steps[shared:], model)
        self._encoders = {parse: _compose(steps[:shared], rest, parse) for parse in (False, True)}

    def run(self, text: str, parse_special: bool) -> Run:
        checkpoint()
        head = first_head(self._start_steps, text) if self._start_steps else 0
        return self._encoders[parse_special](text, head) if text else b""


def _compose_with_model(steps: Sequence[Step], model: Model) -> _Encode:
    """Compose the steps, skipping the edits of a last rewrite that only respells the text.

    `Ġcat` stands for 4 bytes and `▁cat` for 4, so the model can measure its tokens directly.
    """
    last = max((i for i, step in enumerate(steps) if isinstance(step, Rewriter)), default=-1)
    spelling = steps[last] if last >= 0 else None

    def tail(first: int, measure: Measure) -> _Encode:
        return _compose(steps[first:], _for_model(model, measure), False, measure)

    if isinstance(spelling, SpellBytes) and not model.settings().get("byte_fallback"):
        spelled = tail(last + 1, len)
        return _compose(steps[:last], lambda text, _: spelled(spell(text.encode()), 0), False)
    is_prefix = last > 0 and isinstance(spelling, Prefix)
    first = last - is_prefix  # Metaspace marks the spaces, and then the start.
    marking = steps[first] if first >= 0 else None
    mark = marking.space_mark if isinstance(marking, Substitute) else ""
    if not mark or not model.keeps_whole(mark) or (is_prefix and not _ensures(steps[last], mark)):
        return tail(0, utf8_len)
    extra_bytes = utf8_len(mark) - 1
    marked = tail(last + 1, lambda text: utf8_len(text) - extra_bytes * text.count(mark))
    aligned = tail(first, utf8_len)

    def encode(text: str, head: int) -> Run:
        if mark in text:
            return aligned(text, head)
        if is_prefix and text[0] != " ":
            return without_prefix(marked(mark + text.replace(" ", mark), 0), 1)
        return marked(text.replace(" ", mark), 0)

    return _compose(steps[:first], encode, False)


def _ensures(step: Step, mark: str) -> bool:
    """Whether a step puts this mark before every text that does not start with it."""
    if not isinstance(step, Prefix) or step.only_at_start:
        return False
    return step.rewrite(" ")[0] == mark + " " and step.rewrite(mark)[0] == mark


def _compose(
    steps: Sequence[Step], encode: _Encode, parse_special: bool, measure: Measure = utf8_len
) -> _Encode:
    for step in reversed(steps):
        if isinstance(step, Rewriter):
            encode = _for_rewriter(step, encode)
        elif isinstance(step, Splitter):
            encode = _for_splitter(step, encode, measure)
        else:
            assert isinstance(step, Matcher)
            encode = _for_matcher(step, encode, parse_special)
    return encode


def _for_model(model: Model, measure: Measure) -> _Encode:
    id_of_whole, parts_of, look_up = model.whole_words.get, model.parts, model.look_up
    run_of = _WordCache(lambda part, _: pack(*look_up(part, measure)) if part else b"").__getitem__

    def encode(text: str, _: int, is_cut: bool = False) -> Run:
        if (id_ := id_of_whole(text)) is not None:
            return single(id_, measure(text))
        # The first cut costs a scan of the vocabulary, so short texts wait for a long one.
        may_cut = not is_cut and (len(text) >= _MIN_CUT_CHARS or len(cache) > 0)
        if may_cut and len(words := model.words(text)) > 1:
            return b"".join(map(cache.__getitem__, words))
        parts = parts_of(text)
        if parts is None:
            return pack(*model.encode(text, measure))
        runs = map(run_of, parts)
        return b"".join(runs) if len(parts) < _MANY_RUNS else join(runs)

    cache = _WordCache(lambda word, _: encode(word, 0, True))
    return encode


def _for_rewriter(step: Rewriter, rest: _Encode) -> _Encode:
    rewrite, only_at_start = step.rewrite, step.only_at_start

    def encode(text: str, head: int) -> Run:
        if only_at_start and not head:
            return rest(text, 0)
        new, edits = rewrite(text)
        if not new:
            return single(GAP, utf8_len(text))
        run = rest(new, step.head_after(head, new, edits) if head > 0 else head)
        return pull_back(run, edits) if edits.kept else run

    return encode


def _for_splitter(step: Splitter, rest: _Encode, measure: Measure) -> _Encode:
    cache = _WordCache(rest)
    gap_cache = _WordCache(lambda gap, _: single(GAP, measure(gap)) if gap else b"")

    def encode(text: str, head: int) -> Run:
        words, gaps = step.split(text)
        if len(words) == 1 and not gaps and len(text) < _MIN_CUT_CHARS:
            return rest(text, head)
        if not head and not gaps and len(words) > _MANY_RUNS:
            return join(map(cache.__getitem__, words))
        runs: list[Run] = []
        while head and len(runs) < len(words):
            head = max(0, head - utf8_len(gaps[len(runs)])) if gaps else head
            word = words[len(runs)]
            runs.append(rest(word, head))
            head = max(0, head - utf8_len(word))
        runs += map(cache.__getitem__, words[len(runs) :] if runs else words)
        if gaps:
            both = [b""] * (len(words) + len(gaps))
            both[1::2], both[0::2] = runs, map(gap_cache.__getitem__, gaps)
            runs = both
        return b"".join(runs) if len(runs) < _MANY_RUNS else join(runs)

    return encode


def _for_matcher(step: Matcher, rest: _Encode, parse_special: bool) -> _Encode:
    cache = _WordCache(rest)  # For what recurs between a chat's markers: a role, a line end.

    def encode(text: str, head: int) -> Run:
        matches = step.find(text, parse_special)
        if not matches:
            return rest(text, head)
        runs, position = [], 0
        for start, end, id_ in matches:
            if start > position:
                between = text[position:start]
                is_short = not head and start - position < _MIN_CUT_CHARS
                runs.append(cache[between] if is_short else rest(between, head))
            elif start < position:  # The token before absorbed whitespace that this one matches.
                runs.append(single(GAP, -utf8_len(text[start:position])))
            runs.append(single(id_, utf8_len(text[start:end])))
            head = head and max(0, head - utf8_len(text[position:end]))
            position = end
        if position < len(text):
            runs.append(rest(text[position:], head))
        return b"".join(runs)

    return encode
