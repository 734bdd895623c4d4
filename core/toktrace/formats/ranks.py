"""Reading tiktoken's rank files: a token in base64 and its rank on each line."""

from __future__ import annotations

import hashlib
import re
from binascii import a2b_base64
from collections import Counter
from dataclasses import replace

from toktrace.base.errors import TokenizerError
from toktrace.formats.file import MAX_LINE_FILE_BYTES, ModelFile
from toktrace.formats.presets import PRESETS, Preset, preset_named, preset_with_hash
from toktrace.models.bpe import Bpe
from toktrace.models.late_lookup_bpe import LateLookupBpe
from toktrace.models.merging import Merges
from toktrace.models.vocabulary import Vocabulary
from toktrace.pipeline.config_keys import Configs
from toktrace.pipeline.origin import Origin
from toktrace.pipeline.pipeline import Pipeline
from toktrace.stages.added_tokens import AddedToken, AddedTokens
from toktrace.stages.base import TextStage
from toktrace.stages.byte_decoders import Aliases
from toktrace.stages.decoders import ByteLevelDecoder
from toktrace.stages.normalizers import Nfc
from toktrace.stages.post_processors import AddSpecial
from toktrace.stages.pre_tokenizers import ByteLevel, Split
from toktrace.text.byte_alphabet import ALPHABET, spell
from toktrace.text.patterns import Pattern

MAX_RANKS = 2_000_000

# Whisper's file has an empty token, written as a lone `=`.
_BASE64 = r"(?>[A-Za-z0-9+/]{4})*+(?>[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=|=)?+"
_LINE = rf"(?=[^ \t]){_BASE64}[ \t]++[0-9]{{1,9}}+[ \t]*+(?![^\r\n])"
_LINES = re.compile(rf"[ \t\r\n]*+(?>{_LINE}[ \t\r\n]*+)*+")


def read(
    file: ModelFile,
    preset: str | None = None,
    pattern: str | None = None,
    configs: Configs | None = None,
    as_folder: bool = False,
) -> Pipeline:
    """A `pattern` replaces the preset's, whether that was named, configured or recognised."""
    chosen = None if preset is None else preset_named(preset)
    tokens, ranks, known = _parse(file)
    if chosen is None and configs:
        from toktrace.formats.classes.rank_presets import generic_preset, kimi_preset

        chosen = kimi_preset(configs, len(ranks), file.sha256)
        if chosen is None and as_folder:
            chosen = generic_preset(configs, len(ranks), file.sha256, known)
        known = chosen or known
    chosen = chosen or known
    source = chosen.pattern if chosen and pattern is None else pattern
    if source is None:
        raise TokenizerError(
            f"is a tiktoken rank file of {len(ranks):,} tokens that toktrace does not recognise, "
            f"and such a file does not say how to split text. Give --preset ({', '.join(PRESETS)}) "
            "or --pattern; if it should be one of those files, download it again"
        )
    ids = _ids(tokens, ranks, file)
    specials = chosen.special_tokens(len(ids)) if chosen else {}
    is_own_file = bool(chosen and known and chosen.sha256 == known.sha256)
    pipeline = from_ranks(
        ids, source, specials, file, nfc=bool(chosen and chosen.nfc), may_clash=not is_own_file
    )
    origin = replace(
        pipeline.origin,
        preset=preset,
        pattern=pattern,
        notes=_notes(chosen, known, len(ids)),
        facts={"preset": chosen.name} if chosen else {},
        named_tokens=dict(chosen.named_tokens) if chosen else {},
    )
    ends = (_post_processor(chosen, specials),) if chosen else ()
    return replace(pipeline, post_processor=ends, origin=origin)


def from_ranks(
    ids: dict[str, int],
    pattern: str,
    specials: dict[str, int],
    file: ModelFile,
    *,
    nfc: bool = False,
    may_clash: bool = True,
) -> Pipeline:
    """What a tiktoken Encoding does. `may_clash` if a special token's id may also be a rank."""
    # Of two names for one id, the first goes last, which makes it the one that the id decodes to.
    ordered = sorted(specials.items(), key=lambda special: -special[1])[::-1]
    added = tuple(AddedToken(id_, content, normalized=nfc) for content, id_ in ordered)
    model = _model(ids, file)
    aliases = _clashes(specials, model.vocabulary, file) if may_clash else {}
    return Pipeline(
        model,
        AddedTokens(added),
        (Nfc(current_tables=True),) if nfc else (),
        byte_level_split(pattern),
        decoder=(*([Aliases(aliases)] if aliases else []), ByteLevelDecoder()),
        origin=Origin(format="tiktoken", engine="tiktoken"),
    )


def byte_level_split(pattern: str) -> tuple[TextStage, ...]:
    """tiktoken encodes the matches of its pattern, and loses whatever lies between them."""
    return Split(Pattern(pattern, "rust"), "Removed", invert=True), ByteLevel(False, False, False)


def _parse(file: ModelFile) -> tuple[list[str], list[int], Preset | None]:
    file.check_size(MAX_LINE_FILE_BYTES, "a rank file")
    text = file.text()
    known = preset_with_hash(file.sha256)
    if known is None:
        if max(text.count("\n"), text.count("\r")) > MAX_RANKS:
            raise TokenizerError(f"has more than the limit of {MAX_RANKS:,} lines")
        _check_lines(text)
    fields = text.split()
    tokens, ranks = fields[0::2], fields[1::2]
    if not tokens:
        raise TokenizerError("has no tokens; download it again")
    if known is None and any(len(ranks) == each.rank_count for each in PRESETS.values()):
        as_published = "".join(map("{} {}\n".format, tokens, ranks))
        known = preset_with_hash(hashlib.sha256(as_published.encode()).hexdigest())
    return tokens, list(map(int, ranks)), known


def _check_lines(text: str) -> None:
    sound = _LINES.match(text)
    end = sound.end() if sound else 0
    if end < len(text):
        line, *later = re.split("[\r\n]", text[end : end + 200])
        number = 1 + max(text.count("\n", 0, end), text.count("\r", 0, end))
        is_cut = not later and len(text) < end + 200
        raise TokenizerError(
            f"line {number:,} is {line!r:.60}, not a token in base64, a space and a rank; "
            + ("the file seems cut short, so download it again" if is_cut else "mend or remove it")
        )


def _ids(tokens: list[str], ranks: list[int], file: ModelFile) -> dict[str, int]:
    pieces = list(map(spell, map(a2b_base64, tokens)))
    ids = dict(zip(pieces, ranks, strict=True))
    if len(ids) < len(pieces):
        piece = Counter(pieces).most_common(1)[0][0]
        file.warn(f"lists the token {piece!r:.60} more than once; tiktoken keeps its last rank")
    if len(set(ids.values())) < len(ids):
        rank = Counter(ids.values()).most_common(1)[0][0]
        raise TokenizerError(
            f"gives the rank {rank} to more than one token, which tiktoken refuses; "
            "give each its own"
        )
    return ids


def _model(ids: dict[str, int], file: ModelFile) -> Bpe:
    vocabulary, merges = Vocabulary(ids), Merges("result rank", ids)
    missing = [byte for byte, char in enumerate(ALPHABET) if char not in ids]
    if not missing:
        return Bpe(vocabulary, merges, ignore_merges=True)
    file.warn(
        f"has no rank for {len(missing)} of the 256 bytes, such as 0x{missing[0]:02X}; "
        "tiktoken fails on a text that needs one"
    )
    return LateLookupBpe(vocabulary, merges, ignore_merges=True, refuses_unknown=True)


def _clashes(specials: dict[str, int], vocabulary: Vocabulary, file: ModelFile) -> dict[str, str]:
    pieces = vocabulary.pieces
    clashes = {content: pieces[id_] for content, id_ in specials.items() if id_ in pieces}
    for content, piece in list(clashes.items())[:1]:
        file.warn(
            f"the preset gives {content} the id {specials[content]}, which is already the rank of "
            f"{piece!r:.60} and decodes as that; the preset is probably for another file"
        )
    return clashes


def _post_processor(preset: Preset, specials: dict[str, int]) -> AddSpecial:
    names = (preset.named_tokens.get(role) for role in ("bos_token", "eos_token"))
    bos, eos = ((name, specials[name]) if name else None for name in names)
    return AddSpecial(bos, eos, preset.adds_bos, preset.adds_eos)


def _notes(chosen: Preset | None, known: Preset | None, rank_count: int) -> tuple[str, ...]:
    if chosen is None:
        return ("a pattern alone gives a rank file no special tokens",)
    if known is None or known.sha256 != chosen.sha256:
        found = f"that of {known.name}" if known else f"another, with {rank_count:,}"
        return (f"{chosen.name}'s own file has {chosen.rank_count:,} ranks; this is {found}",)
    return ()
