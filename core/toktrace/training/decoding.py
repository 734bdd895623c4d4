"""Choose the decoders that undo a built BPE's word markers, Metaspace and byte-level encoding."""

from __future__ import annotations

from collections.abc import Iterable

from toktrace.stages.base import Decoder, TextStage
from toktrace.stages.byte_level_specials import respellings
from toktrace.stages.decoders import (
    BpeDecoder,
    ByteLevelDecoder,
    Fuse,
    MetaspaceDecoder,
    ReplaceDecoder,
    WordPieceDecoder,
)
from toktrace.stages.pre_tokenizers import Metaspace
from toktrace.stages.steps import spells_bytes
from toktrace.text.byte_alphabet import spell
from toktrace.text.patterns import Pattern
from toktrace.text.patterns.oniguruma import escape
from toktrace.training.merges import Markers
from toktrace.training.words import count_words

_SPELLED_SPACE = spell(b" ")
_SPELLED = r"[!-~\x{A1}-\x{AC}\x{AE}-\x{143}]"
_PROBE = "a b"


def decoders_for(
    markers: Markers,
    normalizer: tuple[TextStage, ...],
    pre_tokenizer: tuple[TextStage, ...],
    pieces: Iterable[str],
    special_tokens: Iterable[str],
) -> tuple[Decoder, ...]:
    """The decoder chain for these settings.

    If the pre-tokenizer keeps spaces, markers are just removed. If it drops them, each word's
    boundary becomes a space: `hi</w>`, `you</w>` decodes to `hi you`.
    """
    byte_level = spells_bytes((*normalizer, *pre_tokenizer))
    metaspace = next((stage for stage in pre_tokenizer if isinstance(stage, Metaspace)), None)
    spaces = {" ", _SPELLED_SPACE} if byte_level else {" "}
    probed = "".join(count_words([_PROBE], normalizer, pre_tokenizer))
    has_spaces = metaspace is not None or not spaces.intersection(probed).isdisjoint(
        "".join(pieces)
    )

    chain: list[Decoder] = [*respellings(special_tokens)] if byte_level else []
    chain += _removing(markers) if has_spaces else _spacing(markers, byte_level)
    if byte_level:
        chain.append(ByteLevelDecoder())
        if markers.suffix and not has_spaces:
            chain.append(_replace(r" \z", ""))  # The engine's Strip panics on empty text.
    if metaspace and byte_level:
        chain.append(_replace(escape(metaspace.replacement), " "))
        chain += [] if metaspace.prepend_scheme == "never" else [_replace(r"\A ", "")]
    elif metaspace:
        chain.append(MetaspaceDecoder(metaspace.replacement, metaspace.prepend_scheme))
    return tuple(chain) or (Fuse(),)


def _replace(pattern: str, content: str) -> Decoder:
    return ReplaceDecoder(Pattern(pattern), content)


def _prefix_removal(markers: Markers) -> list[Decoder]:
    """Strip the prefix from each piece, unless it is the whole piece and so is text."""
    rest = f"(?:{escape(markers.suffix)})?" if markers.suffix else ""
    return [_replace(rf"\A{escape(markers.prefix)}(?!{rest}\z)", "")] if markers.prefix else []


def _suffix_replacement(markers: Markers, content: str) -> Decoder:
    return _replace(rf"(?!\A){escape(markers.suffix)}\z", content)


def _removing(markers: Markers) -> list[Decoder]:
    return _prefix_removal(markers) + ([_suffix_replacement(markers, "")] if markers.suffix else [])


def _spacing(markers: Markers, byte_level: bool) -> list[Decoder]:
    """Decoders that turn word boundaries into spaces, written `Ġ` if ByteLevel is to follow."""
    if markers.suffix and byte_level:
        return [*_prefix_removal(markers), _suffix_replacement(markers, _SPELLED_SPACE)]
    if markers.suffix:
        return [*_prefix_removal(markers), BpeDecoder(markers.suffix)]
    if not markers.prefix:
        return []
    spelling = [_replace(rf"\A (?={_SPELLED}+\z)", _SPELLED_SPACE)] if byte_level else []
    return [WordPieceDecoder(markers.prefix, cleanup=False), *spelling]
