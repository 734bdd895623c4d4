"""Explain one token: the steps that build it from its own text, or what prevents that.

A token counts as reached only if some text was encoded and really gave it.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

from toktrace.base.errors import TokenizerError
from toktrace.explain.reach.partial import fits_utf8
from toktrace.explain.reach.search import search_for
from toktrace.explain.why.obstacles import (
    Reason,
    model_obstacle,
    model_steps,
    quote_pieces,
    stage_obstacle,
)
from toktrace.models.word_steps import MergeSteps, UnigramSteps, WordPieceSteps, WordSteps
from toktrace.pipeline.flags import TEXT_ONLY, EncodeFlags
from toktrace.pipeline.pipeline import Pipeline
from toktrace.pipeline.tokens import Token
from toktrace.pipeline.trace import PipelineTrace
from toktrace.stages.added_tokens import AddedToken

Reach = Literal["own text", "in context", "not reached"]


@dataclass(frozen=True)
class Explanation:
    id: int
    piece: str
    kind: str
    """`normal`, `added`, `special`, `control`, `unknown`, `byte`, `unused` or `user_defined`."""
    data: bytes
    """Its own text, which may start or end inside a character."""
    reach: Reach = "not reached"
    code: str = ""
    """Such as `merges` or `outmerged`: how its own text produces it, or why not."""
    reason: str = ""
    """The same in words. It quotes pieces unescaped."""
    setting: str | None = None
    """The stage or option to look at."""
    text: str | None = None
    """The text that gives it or, if none does, its own."""
    tokens: tuple[Token, ...] = ()
    """What `text` encodes as."""
    account: WordSteps | None = None
    """The model's steps towards it, or away from it."""

    def to_dict(self) -> dict[str, Any]:
        names = "id", "piece", "kind", "reach", "code", "reason", "setting", "text"
        found = {name: getattr(self, name) for name in names}
        found |= {"bytes": self.data.hex(), "tokens": [t._asdict() for t in self.tokens]}
        if isinstance(self.account, MergeSteps):
            unit = "score" if self.account.by == "score" else "rank"
            merged = (step.merged for step in self.account.steps)
            found["merges"] = [{"left": m.left, "right": m.right, unit: m.priority} for m in merged]
        elif isinstance(self.account, UnigramSteps):
            paths = self.account.best, *self.account.runners_up()
            found["paths"] = [{"pieces": path.pieces, "score": path.total} for path in paths]
        return found


def explain_token(pipeline: Pipeline, id_: int, parse_special: bool = True) -> Explanation:
    piece = pipeline.piece(id_)
    if piece is None:
        highest = max((known for known, _ in pipeline.entries()), default=0)
        raise TokenizerError(
            f"{pipeline.origin.name} has no token with the id {id_}; its highest id is {highest}"
        )
    found = _Explainer(pipeline, id_, piece, parse_special).explain()
    if id_ in pipeline.layout(add_special=True):
        return replace(found, reason=f"{found.reason} The post-processor adds it to every text.")
    return found


class _Explainer:
    def __init__(self, pipeline: Pipeline, id_: int, piece: str, parse_special: bool) -> None:
        self.pipeline, self.id, self.piece, self.parse_special = pipeline, id_, piece, parse_special
        self.search = search_for(pipeline, parse_special)
        self.spelling = self.search.spelling
        self.added = self.spelling.added.get(id_)
        self.data = piece.encode() if self.added else self.spelling.bytes_of(id_)
        self.kind: str = pipeline.model.vocabulary.kinds.get(id_, "normal")
        if self.added:
            self.kind = "special" if self.added.special else "added"
        elif self.spelling.byte_of(id_) is not None:
            self.kind = "byte"
        if id_ == pipeline.model.unknown_id:
            self.kind = "unknown"

    def explain(self) -> Explanation:
        if self.kind == "unknown":
            return self._unknown()
        if (twin := self.pipeline.id_of(self.piece)) != self.id:
            reason = f"The same piece also has the id {twin}, which is the one that encoding gives."
            return self._in_context_or_not(Reason("duplicate", reason), None)
        if self.added:
            return self._added(self.added)
        if self.kind == "byte":
            return self._byte()
        try:
            return self._of_whole_text(self.data.decode())
        except UnicodeDecodeError:
            return self._of_partial_character()

    def _first_text_giving(self, texts: Iterable[str]) -> str | None:
        return self.search.first_giving(self.id, texts)

    @cached_property
    def _example(self) -> str | None:
        return self.search.outcome(self.id).example

    def _in_context_or_not(self, why: Reason, own: str | None) -> Explanation:
        if self._example is None:
            return self._result("not reached", why, own)
        return self._result("in context", why, self._example)

    def _trace(self, text: str) -> PipelineTrace:
        return PipelineTrace(self.pipeline, text, EncodeFlags(False, self.parse_special))

    def _result(
        self, reach: Reach, why: Reason, text: str | None, account: WordSteps | None = None
    ) -> Explanation:
        try:
            tokens = () if text is None else tuple(self._trace(text).tokens)
        except TokenizerError:
            tokens = ()
        return Explanation(
            self.id, self.piece, self.kind, self.data, reach, *why, text, tokens, account
        )

    def _unknown(self) -> Explanation:
        role = "It stands for text that the model has no piece for."
        if self._example not in (None, self.piece):
            return self._in_context_or_not(Reason("unknown", role), None)
        text = self._first_text_giving([self.piece])
        if getattr(self.pipeline.model, "byte_fallback", False) or self.spelling.is_byte_level:
            role += " This model spells such text in bytes instead."
        role += " Typed out, it is matched as an added token." if text and self.added else ""
        return self._result("own text" if text else "not reached", Reason("unknown", role), text)

    def _added(self, token: AddedToken) -> Explanation:
        name = f"added_tokens[{token.content}]"
        if self._first_text_giving([token.content]) is not None:
            when = "after" if token.normalized else "before"
            reason = (
                f"It is an added token: it is matched whole, {when} normalizing, with no merges."
            )
            for flag, effect in (
                (token.special, "Being special, it is matched only while parse_special is on."),
                (token.single_word, "It is not matched inside a word (single_word)."),
                (token.lstrip, "It absorbs the whitespace before it (lstrip)."),
                (token.rstrip, "It absorbs the whitespace after it (rstrip)."),
            ):
                reason += f" {effect}" if flag else ""
            return self._result("own text", Reason("added-token", reason, name), token.content)
        if self.id in self.pipeline.encode(token.content, TEXT_ONLY):
            reason = "It is a special token, and parse_special is off, so its text is plain text."
            why = Reason("not-parsed", reason, "parse_special")
        elif not any(placed.phase == "added_tokens" for placed in self.pipeline.text_stages):
            why = self._control()
        else:
            trace = self._trace(token.content)
            why = stage_obstacle(self.spelling, trace, token.content) or self._control()
        return self._in_context_or_not(why, token.content)

    def _control(self) -> Reason:
        reason = f"It is a control token: {self.pipeline.origin.engine} never matches it in text."
        return Reason("control", f"{reason} A program has to put its id among the others.")

    def _byte(self) -> Explanation:
        byte = self.data[0]
        is_ascii = byte < 0x80
        if (example := self._example) is not None:
            reason = f"It spells the byte {byte:02X} of a character that has no piece of its own."
            why = Reason("byte-fallback", reason, "model.byte_fallback")
            return self._result(
                "own text" if example == chr(byte) and is_ascii else "in context", why, example
            )
        if not getattr(self.pipeline.model, "byte_fallback", False):
            reason = "It is a fallback byte, but model.byte_fallback is off."
            why = Reason("no-byte-fallback", reason, "model.byte_fallback")
        elif not is_ascii:
            why = self._no_text_holds_it()
        else:
            reason = "Bytes spell only characters that have no piece, and this one has its own."
            trace = self._trace(f"a{chr(byte)}a")
            has_piece = self.pipeline.id_of(self.spelling.spelled(chr(byte))) is not None
            found = None if has_piece else stage_obstacle(self.spelling, trace, chr(byte))
            why = found or Reason("has-piece", reason)
        return self._result("not reached", why, chr(byte) if is_ascii else None)

    def _no_text_holds_it(self) -> Reason:
        written = self.data.hex(" ").upper()
        if not fits_utf8(self.data):
            return Reason("not-utf8", f"No valid UTF-8 text holds {written}.")
        reason = f"{written} is part of a character, and every character tried took other tokens."
        return Reason("part-of-character", reason)

    def _of_partial_character(self) -> Explanation:
        account = model_steps(self.spelling, self.piece)
        if why := model_obstacle(self.spelling, self.piece, account):
            return self._result("not reached", why, None, account)
        if (example := self._example) is None:
            return self._result("not reached", self._no_text_holds_it(), None, account)
        how = _describe_steps(account)
        reason = f"It starts or ends inside a character, so it has no text of its own. {how}"
        return self._result("in context", Reason("part-of-character", reason), example, account)

    def _of_whole_text(self, text: str) -> Explanation:
        # A first space may be the one that the tokenizer itself puts before a text.
        own = text
        for shorter in [text[1:]] if text.startswith(" ") else []:
            words = [piece.text for piece in self._trace(shorter).model_input]
            own = shorter if "".join(words).startswith(self.spelling.spelled(" ")) else own
        if self._first_text_giving([own, text]) is not None:
            return self._reached(own if self._first_text_giving([own]) is not None else text)
        if self.kind == "control":
            return self._in_context_or_not(self._control(), own)
        if self.kind == "unused":
            reason = "It is marked unused, so the model never gives it."
            return self._in_context_or_not(Reason("unused", reason), own)
        account = model_steps(self.spelling, self.piece)
        never = model_obstacle(self.spelling, self.piece, account)
        early = stage_obstacle(self.spelling, self._trace(own), text)
        example = self._example
        if never and example is None and not self.pipeline.model.whole_words:
            return self._result("not reached", early or never, own, None if early else account)
        why = early or self._needs_context(own, text, example)
        if example is None:
            return self._result("not reached", why, own)
        why = why._replace(reason=f"{why.reason} {_describe_steps(account)}".strip())
        return self._result("in context", why, example, account)

    def _reached(self, text: str) -> Explanation:
        words = self._trace(text).words
        account = next((w.account for w in words if any(t.id == self.id for t in w.tokens)), None)
        code = {MergeSteps: "merges", UnigramSteps: "best-path", WordPieceSteps: "longest-match"}
        why = Reason(code.get(type(account), "lookup"), _describe_steps(account))
        return self._result("own text", why, text, account)

    def _needs_context(self, own: str, text: str, example: str | None) -> Reason:
        """Explain a piece that fits only at some place in a word, as `##ing` does."""
        spelling, trace = self.spelling, self._trace(own)
        if spelling.continues_word(self.piece):
            joined, setting = f"a{text}", "model.continuing_subword_prefix"
            reason = f'"{spelling.prefix}" marks it as continuing a word, so it cannot start one.'
        elif spelling.suffix and not spelling.ends_word(self.piece):
            joined, setting = f"{text}a", "model.end_of_word_suffix"
            reason = f'It lacks "{spelling.suffix}", so it cannot end a word.'
        else:
            words = [piece.text for piece in trace.model_input]
            joined = f"a{text}"
            reason = f"Alone, its text reaches the model as {quote_pieces(words, ', ')}."
            changed = (s.name for s in trace.stages if any(not c.before for c in s.changes))
            setting = next(changed, "model")
        if example is None:
            if cut := stage_obstacle(spelling, self._trace(joined), joined):
                return cut._replace(reason=f'{reason} Nor does "{joined}" help. {cut.reason}')
            reason += " None of the texts tried round it gave it either."
        return Reason("needs-context", reason, setting)


def _describe_steps(account: WordSteps | None) -> str:
    if isinstance(account, MergeSteps) and not account.note:
        count = len(account.steps)
        if not count:
            return "It is one of the symbols that merging starts from."
        return "One merge builds it." if count == 1 else f"{count} merges build it."
    if isinstance(account, UnigramSteps):
        best, others = account.best, account.runners_up(1)
        lead = "".join(f", ahead of {quote_pieces(o.pieces)} at {o.total:.4f}" for o in others)
        return f"It is on the best path, which scores {best.total:.4f}{lead}."
    if isinstance(account, WordPieceSteps):
        return "It is the longest piece that fits."
    return account.note if account else ""
