"""The ids that files declare for added tokens, against those that the engine gives."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from toktrace.base.wording import listed, quoted, quoted_list
from toktrace.doctor.added_tokens_decoder import added_tokens_decoder
from toktrace.doctor.codes import report
from toktrace.doctor.finding import Finding
from toktrace.doctor.subject import CONFIG, Subject
from toktrace.pipeline.declared import configured_tokens
from toktrace.stages.added_tokens import AddedToken


def _declared(token: AddedToken) -> int:
    return token.id if token.declared_id is None else token.declared_id


def declared_ids(subject: Subject) -> Iterator[Finding]:
    """Report each token once: as a collision, else as reassigned, else as against the config."""
    if subject.origin.engine not in ("tokenizers", "tiktoken"):
        return
    shared = _shared_ids(subject)
    colliding = {piece for pieces in shared.values() for piece in pieces}
    moved = [token for token in subject.added.values() if token.declared_id is not None]
    yield from _collisions(shared, colliding, moved)
    yield from _reassigned(subject, [token for token in moved if token.content not in colliding])
    if subject.origin.engine == "tokenizers":
        yield from _other_in_config(subject, colliding | {token.content for token in moved})


def _shared_ids(subject: Subject) -> dict[int, list[str]]:
    """The ids that several tokens claim, as declared or as loaded, with those tokens."""
    vocabulary = subject.model.vocabulary
    claims: defaultdict[int, dict[str, None]] = defaultdict(dict)
    for token in subject.added.values():
        for id_ in {token.id, _declared(token)}:
            holder = vocabulary.pieces.get(id_)
            claims[id_].update({} if holder is None else {holder: None})
        claims[_declared(token)][token.content] = None
        if token.id in vocabulary.pieces:
            claims[token.id][token.content] = None
    return {id_: list(pieces) for id_, pieces in claims.items() if len(pieces) > 1}


def _collisions(
    shared: dict[int, list[str]], colliding: set[str], moved: list[AddedToken]
) -> Iterator[Finding]:
    if shared:
        given = [f"{quoted(t.content)} the id {t.id}" for t in moved if t.content in colliding]
        yield report(
            "id-collision",
            "Tokens collide: "
            + listed(f"id {id_} is claimed by {quoted_list(p)}" for id_, p in shared.items())
            + (f". The engine ignores declared ids, and gives {listed(given)}." if given else "."),
            "Give each added token an id of its own, counting on from the end of the vocabulary, "
            "and check which row of the embeddings it was trained in.",
            settings=("added_tokens",),
            tokens=sorted(colliding),
            ids=shared,
        )


def _reassigned(subject: Subject, moved: list[AddedToken]) -> Iterator[Finding]:
    if moved:
        gap = _declared(moved[0]) - moved[0].id
        is_gap = gap > 0 and moved[0].content not in subject.model.vocabulary.ids
        yield report(
            "id-reassigned",
            listed(
                f"{quoted(t.content)} is declared as id {t.declared_id} but loaded as {t.id}"
                for t in moved
            )
            + ". The engine ignores declared ids: a token keeps its id in the vocabulary, and "
            "the others are numbered in order from the vocabulary's size.",
            f"Fill the gap with placeholder added tokens, {gap} before {quoted(moved[0].content)}"
            ", or list the tokens in the order of their ids."
            if is_gap
            else "Declare the id that the engine gives, if the model was trained with that one.",
            settings=("added_tokens",),
            tokens=[token.content for token in moved],
            ids=[id_ for token in moved for id_ in (token.declared_id, token.id)],
            example=moved[0].content,
        )


def _other_in_config(subject: Subject, known: set[str]) -> Iterator[Finding]:
    pipeline = subject.pipeline
    wrong = {
        piece: key
        for key, piece, _ in configured_tokens(subject.config)
        if piece not in known and pipeline.id_of(piece) is not None
        if str(pipeline.id_of(piece)) != key
    }
    if wrong:
        yield report(
            "config-id-mismatch",
            f"added_tokens_decoder in {CONFIG} disagrees with the vocabulary: "
            + listed(f"{quoted(p)} is {pipeline.id_of(p)}, not {key}" for p, key in wrong.items())
            + ".",
            "Save the tokenizer again, so that both files come from one state.",
            settings=("added_tokens_decoder",),
            tokens=wrong,
            options={"tokenizer_config.added_tokens_decoder": added_tokens_decoder(pipeline)},
        )
