"""How each class renumbers the pieces of its .model file, and which tokens it adds to them.

SentencePiece starts with `<unk> <s> </s>`, and fairseq with `<s> <pad> </s> <unk>`. So XLM-R drops
the file's first three pieces and puts four in front, which moves every ordinary id up by one.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable

from toktrace.formats.classes.choice import table
from toktrace.formats.classes.recipe import ScoredPieces
from toktrace.formats.classes.settings import Entry, Settings

Renumbering = Callable[[ScoredPieces, Settings], ScoredPieces]
_NEVER_CHOSEN = -100.0
_FAIRSEQ_ROLES = ("bos_token", "pad_token", "eos_token", "unk_token")


def language_codes(family: str) -> list[str]:
    return str(table()["languages"][family]).split()


def fairseq(languages: str | None = None, first_role: str = "bos_token") -> Renumbering:
    def renumber(pieces: ScoredPieces, settings: Settings) -> ScoredPieces:
        first = map(settings.token, (first_role, *_FAIRSEQ_ROLES[1:]))
        codes = language_codes(languages) if languages else []
        return [*_scored(first), *pieces[3:], *_scored([*codes, settings.token("mask_token")])]

    return renumber


def nllb(pieces: ScoredPieces, settings: Settings) -> ScoredPieces:
    first = list(map(settings.token, _FAIRSEQ_ROLES))
    return [*_scored(first), *(entry for entry in pieces if entry[0] not in first)]


def camembert(pieces: ScoredPieces, settings: Settings) -> ScoredPieces:
    pad, unk, mask = map(settings.token, ("pad_token", "unk_token", "mask_token"))
    first = _scored(["<s>NOTUSED", pad, "</s>NOTUSED", unk])
    return [*first, ("<unk>NOTUSED", _NEVER_CHOSEN), *pieces[1:], (mask, 0.0)]


def t5(pieces: ScoredPieces, settings: Settings) -> ScoredPieces:
    return [*pieces, *_scored(reversed(sentinels(settings)))]


def pegasus(pieces: ScoredPieces, settings: Settings) -> ScoredPieces:
    # The converter's two default masks are the class's, swapped.
    defaults = {"mask_token": "<mask_1>", "mask_token_sent": "<mask_2>"}
    masks = (settings.text(k) if k in settings.given else it for k, it in defaults.items())
    first = [settings.token("pad_token"), settings.token("eos_token")]
    first += filter(None, dict.fromkeys(masks))
    return [*_scored(first), *_scored(_spare_unknowns(settings), _NEVER_CHOSEN), *pieces[2:]]


def sentinels(settings: Settings) -> list[str]:
    return [f"<extra_id_{number}>" for number in range(settings.count("extra_ids", 100))]


def with_sentinels(controls: list[Entry], settings: Settings) -> list[Entry]:
    return [*controls, *sentinels(settings)]


def with_languages(family: str) -> Callable[[list[Entry], Settings], list[Entry]]:
    return lambda controls, _: [*language_codes(family), *controls]


def pegasus_extras(_: list[Entry], settings: Settings) -> list[Entry]:
    return [*filter(None, [settings.text("mask_token_sent")]), *_spare_unknowns(settings)]


def _spare_unknowns(settings: Settings) -> list[str]:
    return [f"<unk_{number}>" for number in range(2, settings.count("offset", 103))]


def _scored(pieces: Iterable[str], score: float = 0.0) -> ScoredPieces:
    return [(piece, score) for piece in pieces]
