"""The vocabulary itself: its lines and ids, its markers' types, and what merges never reach."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

from toktrace.doctor.codes import report
from toktrace.doctor.finding import Finding
from toktrace.doctor.of_file.templates import MARKER
from toktrace.doctor.reachability import unreached
from toktrace.doctor.subject import Subject
from toktrace.doctor.wording import counted, listed, quoted, quoted_list
from toktrace.errors import TokenizerError
from toktrace.models.bpe import Bpe
from toktrace.pipeline.trace import Tracing
from toktrace.text.byte_alphabet import unspell

_PLACEHOLDER = re.compile(r"<.+>|\[.+\]|madeupword\d+")
_MOST_TRIED = 2000


def vocabulary_lines(subject: Subject) -> Iterator[Finding]:
    facts = subject.origin.facts
    if blank := facts.get("blank_lines"):
        shift = (
            " A token that holds a newline is written as two blank lines, and makes every later "
            "id one too high."
        )
        lost = [line - 1 for line in blank if subject.pipeline.piece(line - 1) is None]
        yield report(
            "vocabulary-blank-lines",
            f"vocab.txt is blank on {'lines' if len(blank) > 1 else 'line'} {listed(blank, 8)}. "
            "Each takes an id"
            + (f", and there is no token with the id {listed(lost)}." if lost else ".")
            + shift,
            "Replace the blank lines that stood for one token with one placeholder, such as "
            "[unused0], and check the later ids against the model's embeddings.",
            "error" if lost else "warning",
            lines=blank,
            ids=[line - 1 for line in blank],
        )
    if repeated := {p: lines for p, lines in facts.get("repeated_lines", {}).items() if p}:
        yield report(
            "vocabulary-repeats",
            f"vocab.txt repeats {counted(len(repeated), 'token')}: "
            + listed(f"{quoted(p)} is on lines {listed(lines)}" for p, lines in repeated.items())
            + ". The last line wins, and the ids of the earlier ones have no token.",
            "Rename the lines that are not meant to placeholders. Deleting them would shift ids.",
            tokens=repeated,
            lines=sorted(line for lines in repeated.values() for line in lines),
            ids=sorted(line - 1 for lines in repeated.values() for line in lines),
        )


def vocabulary_ids(subject: Subject) -> Iterator[Finding]:
    vocabulary = subject.model.vocabulary
    ids, pieces = vocabulary.ids, vocabulary.pieces
    if subject.origin.engine != "tokenizers" or subject.origin.format == "vocab.txt":
        return
    if len(pieces) > len(ids):
        twice = [piece for piece, count in Counter(pieces.values()).items() if count > 1]
        yield report(
            "vocabulary-repeats",
            f"model.vocab lists {quoted_list(twice)} more than once. Only the last id of each "
            "is ever produced.",
            "Rename the entries that are not meant to placeholders.",
            settings=("model.vocab",),
            tokens=twice,
            ids=[id_ for id_, piece in pieces.items() if ids[piece] != id_],
        )
    elif len(pieces) < len(ids):
        shared = {piece: id_ for piece, id_ in ids.items() if pieces[id_] != piece}
        yield report(
            "id-collision",
            "Entries of the vocabulary collide: "
            + listed(f"{quoted(p)} and {quoted(pieces[i])} share id {i}" for p, i in shared.items())
            + ". Which of them an id decodes to is unpredictable.",
            "Give each entry an id of its own.",
            settings=("model.vocab",),
            tokens=[each for piece, id_ in shared.items() for each in (piece, pieces[id_])],
            ids=shared.values(),
        )
    elif (last := max(pieces, default=0)) >= len(pieces) > 0:
        holes = (i for i in range(min(last, 2 * len(pieces))) if subject.pipeline.piece(i) is None)
        if missing := list(holes):
            yield report(
                "vocabulary-holes",
                f"The vocabulary has {counted(len(pieces), 'entry', 'entries')} but ids up to "
                f"{last:,}, with no token for {listed(missing)}. New tokens are numbered from "
                "the count, so they would collide with existing ids.",
                "Fill the holes with placeholder entries.",
                settings=("model.vocab",),
                ids=missing,
            )


def marker_is_ordinary(subject: Subject) -> Iterator[Finding]:
    """Tokens that are plainly meant to control the model, but are stored as text."""
    pipeline, vocabulary = subject.pipeline, subject.model.vocabulary
    roles = {subject.role(role) for role in ("bos", "eos", "eot", "eom", "pad", "sep", "cls")}
    chat = subject.chat.text if subject.chat else ""
    template = "".join(subject.origin.chat_templates.values())
    ordinary = {
        piece: id_
        for piece, id_ in vocabulary.ids.items()
        if piece[-1:] in ">]" or piece in roles
        if id_ not in vocabulary.kinds and piece not in subject.added and len(piece) > 2
        if piece in roles
        or MARKER.fullmatch(piece)
        or (_PLACEHOLDER.fullmatch(piece) and piece in template and not _is_whole(subject, piece))
    }
    if ordinary:
        first = next((p for p in ordinary if p in roles or p in chat), next(iter(ordinary)))
        stored, fix, name = {
            "gguf": (
                "typed NORMAL in tokenizer.ggml.token_type where CONTROL is meant",
                "Set their token_type to CONTROL (3), or convert again with them marked special.",
                "tokenizer.ggml.token_type",
            ),
            "sentencepiece": (
                "typed NORMAL where CONTROL or USER_DEFINED is meant",
                "Train with them in control_symbols or user_defined_symbols.",
                "pieces.type",
            ),
        }.get(
            subject.origin.format,
            (
                "stored as normal entries, and not as special added_tokens",
                "List them in added_tokens, with special true.",
                "added_tokens",
            ),
        )
        spelled = subject.pieces(first) if subject.keeps(first) else []
        outcome = f"typed, {quoted(first)} takes {len(spelled)} tokens, and " * (len(spelled) > 1)
        yield report(
            "marker-typed-normal",
            f"{quoted_list(ordinary)} {'are' if len(ordinary) > 1 else 'is'} {stored}: "
            f"{outcome}decoding never skips such a token.",
            fix,
            settings=(name,),
            tokens=ordinary,
            ids=ordinary.values(),
            example=first,
        )
    plain = [t for p, t in subject.added.items() if p in roles and t.id not in pipeline.special_ids]
    if plain and subject.origin.format in ("tokenizer.json", "gguf"):
        is_gguf = subject.origin.format == "gguf"
        stored = "typed USER_DEFINED where CONTROL is meant" if is_gguf else "not marked special"
        flags = {f"added_tokens[{token.content}].special": True for token in plain}
        yield report(
            "marker-not-special",
            f"{quoted_list(token.content for token in plain)} has a special role, but is {stored}, "
            "so it stays in decoded text and is always matched in a user's.",
            "Set its token_type to CONTROL (3)." if is_gguf else "Set special to true on it.",
            settings=("tokenizer.ggml.token_type",) if is_gguf else flags,
            tokens=[token.content for token in plain],
            ids=[token.id for token in plain],
            example=plain[0].content,
            options=subject.cure([flags], lambda c: plain[0].id in c.pipeline.special_ids),
        )


def _is_whole(subject: Subject, piece: str) -> bool:
    return subject.keeps(piece) and piece in subject.pieces(piece)


def unreachable_tokens(subject: Subject) -> Iterator[Finding]:
    model = subject.model
    if not isinstance(model, Bpe) or model.ignore_merges or model.dropout or not subject.words:
        return
    lexicon = subject.lexicon
    marks = {model.continuing_subword_prefix, model.end_of_word_suffix, "▁", "Ġ"}
    if any(marker.text not in marks for marker in lexicon.markers if len(marker.text) > 1):
        return  # The markers' check says why.
    skipped = lexicon.reserved | {model.unk_token}
    pieces = [p for p in unreached(model) if p not in skipped and not _PLACEHOLDER.fullmatch(p)]
    if not pieces:
        return
    whole = {piece: text for piece in pieces[:_MOST_TRIED] if (text := _as_word(subject, piece))}
    piece, text = next(iter(whole.items()), (pieces[0], None))
    options = subject.cure(
        [{"model.ignore_merges": True}] if whole else [], lambda c: piece in c.pieces(text or "")
    )
    message = (
        f"No sequence of merges builds {counted(len(pieces), 'token')} of the vocabulary "
        f"({quoted_list([*whole, *pieces])})."
    )
    if text and options:
        message += (
            f" With ignore_merges false, {quoted(text)} takes {len(subject.ids(text))} tokens; "
            "an engine that looks the whole word up first, as tiktoken does, gives that one."
        )
        fix = "Set model.ignore_merges to true if the vocabulary came from a rank file; otherwise "
        fix += "restore the missing merges."
        if subject.origin.format == "gguf":
            fix = "Set tokenizer.ggml.pre to a value that implies ignore_merges, as llama-bpe does."
    else:
        fix = "Nothing, if they are reserved entries. Otherwise make them added tokens."
    yield report(
        "unreachable-tokens",
        message,
        fix,
        "warning" if options else "note",
        settings=("model.ignore_merges",) if options else ("model.merges",),
        tokens=pieces,
        ids=map(model.vocabulary.ids.__getitem__, pieces),
        example=text,
        options=options,
    )


def _as_word(subject: Subject, piece: str) -> str | None:
    """A text in which the model is given exactly this piece as a word."""
    data = unspell(piece) if subject.spells_bytes else piece.replace("▁", " ").encode()
    text = (data or b"").decode(errors="ignore")
    try:
        words = Tracing(subject.pipeline, text).model_input
    except TokenizerError:
        return None
    return text if any(word.text == piece for word in words) else None
