"""The vocabulary itself: its lines, its ids, and what merges never reach."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from toktrace.base.errors import TokenizerError
from toktrace.base.wording import counted, listed, quoted, quoted_list
from toktrace.doctor.codes import report
from toktrace.doctor.finding import Finding
from toktrace.doctor.subject import Subject
from toktrace.doctor.wording import split_as
from toktrace.explain.reach.whole_pieces import unreached
from toktrace.models.bpe import Bpe
from toktrace.pipeline.trace import PipelineTrace

_PLACEHOLDER = re.compile(r"<.+>|\[.+\]|madeupword\d+")
_MAX_TRIED = 2000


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


def unreachable_tokens(subject: Subject) -> Iterator[Finding]:
    model = subject.model
    if not isinstance(model, Bpe) or model.ignore_merges or model.dropout or not subject.words:
        return
    lexicon = subject.lexicon
    if any(not marker.is_space and marker not in lexicon.named for marker in lexicon.markers):
        return  # The markers' check says why.
    skipped = lexicon.reserved | {model.unk_token}
    pieces = [p for p in unreached(model) if p not in skipped and not _PLACEHOLDER.fullmatch(p)]
    if not pieces:
        return
    whole = {piece: text for piece in pieces[:_MAX_TRIED] if (text := _as_word(subject, piece))}
    piece, text = next(iter(whole.items()), (pieces[0], None))
    options = subject.first_working_fix(
        [{"model.ignore_merges": True}] if whole else [], lambda c: piece in c.pieces(text or "")
    )
    message = (
        f"No sequence of merges builds {counted(len(pieces), 'token')} of the vocabulary "
        f"({quoted_list([*whole, *pieces])})."
    )
    if text and options:
        message += (
            f" With ignore_merges false, {quoted(text)} gives {split_as(subject.pieces(text))}; an "
            f"engine that looks the whole word up first, as tiktoken does, gives {quoted(piece)}."
        )
        fix = "Set model.ignore_merges to true if the vocabulary came from a rank file; otherwise "
        fix += "restore the missing merges."
        if subject.origin.format == "gguf":
            fix = "Set tokenizer.ggml.pre to a value that implies ignore_merges, as llama-bpe does."
    else:
        fix = "Nothing, if they are reserved entries. Otherwise make them added tokens."
    finding = report(
        "unreachable-tokens",
        f"{message} `toktrace vocab --only unreachable` lists every entry that no text gives.",
        fix,
        "warning" if options else "note",
        settings=("model.ignore_merges",) if options else ("model.merges",),
        example=text,
        options=options,
    )
    # Other findings list a sample of their tokens. This one is the list.
    yield replace(finding, tokens=tuple(pieces), ids=tuple(model.vocabulary.ids[p] for p in pieces))


def _as_word(subject: Subject, piece: str) -> str | None:
    """A text in which the model is given exactly this piece as one of the words."""
    text = subject.spelling.plain(piece).decode(errors="ignore")
    # In running text, where a model that never splits has no use for ignore_merges.
    text = f"{subject.word}{text}" if text[:1] == " " else f"{text} {subject.word}"
    try:
        words = PipelineTrace(subject.pipeline, text).model_input
    except TokenizerError:
        return None
    return text if any(word.text == piece for word in words) else None
