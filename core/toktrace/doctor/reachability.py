"""Which entries of a BPE vocabulary its merges never build."""

from __future__ import annotations

from toktrace.base.cancellation import checkpoint
from toktrace.models.bpe import Bpe
from toktrace.models.merging import merge


def unreached(model: Bpe) -> list[str]:
    """The entries whose own symbols do not merge into them. No other text does either."""
    prefix, suffix = model.continuing_subword_prefix or "", model.end_of_word_suffix or ""
    proved = set() if prefix else _certainly_built(model, suffix)
    found = []
    for index, piece in enumerate(model.vocabulary.ids):
        if not index % 256:
            checkpoint()
        if piece in proved:
            continue
        symbols = _symbols(piece, prefix, suffix)
        if len(symbols) > 1 and any(merge(symbols, model.merges)[1:]):
            found.append(piece)
    return found


def _symbols(piece: str, prefix: str, suffix: str) -> list[str]:
    """What merging starts from: `##ing` gives `##i`, `##n`, `##g`."""
    lead = prefix if piece.startswith(prefix) else ""
    tail = suffix if piece.endswith(suffix) else ""
    chars = piece[len(lead) : len(piece) - len(tail)]
    symbols = [lead + chars[:1], *(prefix + char for char in chars[1:])]
    symbols[-1] += tail
    return symbols


def _certainly_built(model: Bpe, suffix: str) -> set[str]:
    """Entries that are certainly built, found without merging them.

    With the merges `a b`, `c d`, `ab cd`, the entry `abcd` is built, since both halves are. Put
    `b c` first and it is not: `abcd` becomes `a bc d` before either half exists.

    So take the merges in order. If both halves are built by earlier merges, the pair is built
    unless something merges across the middle first. The only candidates are the pieces that touch
    the middle along the way (`ab` and `b` on the left, `cd` and `c` on the right).
    """
    cost, joint = model.merges.costs.get, model.merges.joint
    built: dict[str, tuple[float, str, str]] = {}
    symbol = (-1.0, "", "")

    def is_built(piece: str) -> bool:
        return piece in built or len(piece.removesuffix(suffix)) == 1

    for index, (left, right) in enumerate(model.merges.pairs()):
        if not index % 512:
            checkpoint()
        if left + right in built or not (is_built(left) and is_built(right)):
            continue
        rank = model.merges.costs[left + joint + right]
        a, b = left, right
        while True:
            (a_rank, _, a_inner), (b_rank, b_inner, _) = built.get(a, symbol), built.get(b, symbol)
            if a_rank == b_rank == -1:
                built[left + right] = rank, left, right
                break
            # Undo the later of the two merges, and see whether a rival would have beaten it.
            a, b, limit = (a_inner, b, a_rank) if a_rank > b_rank else (a, b_inner, b_rank)
            rival = cost(a + joint + b)
            if rival is not None and rival <= limit:
                break
    return set(built)
