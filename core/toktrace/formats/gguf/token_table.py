"""A GGUF's tokens, with the attributes that `llama_vocab::impl::load` ends up giving them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress, count
from typing import Any

from toktrace.base.errors import TokenizerError
from toktrace.formats.gguf.metadata import Metadata
from toktrace.models.vocabulary import PieceKind, Vocabulary

PREFIX = "tokenizer.ggml."
MAX_SPECIAL_TOKENS = 500_000
NORMAL, UNKNOWN, CONTROL, USER_DEFINED, UNUSED, BYTE = range(1, 7)
"""The values of `token_type`."""
_KINDS: dict[int, PieceKind] = {
    UNKNOWN: "unknown",
    CONTROL: "control",
    USER_DEFINED: "user_defined",
    BYTE: "byte",
}

# Our name for each role, and the keys that give its id. A later key wins.
_ID_KEYS = {
    **{role: (role,) for role in ("bos", "eos", "eot", "eom", "mask", "fim_pad", "fim_rep")},
    "unk": ("unknown",),
    "sep": ("seperator",),
    "pad": ("padding",),
    "fim_pre": ("fim_pre", "prefix"),
    "fim_suf": ("fim_suf", "suffix"),
    "fim_mid": ("fim_mid", "middle"),
    "fim_sep": ("fim_sep",),
}
# Where the file names no token for the role, one so spelled takes it and becomes a control token.
_FILL_IN_SPELLINGS = {
    "fim_pre": "<|fim_prefix|> <fim-prefix> <fim_prefix> <｜fim▁begin｜> <PRE> ▁<PRE> "
    "<|code_prefix|> <|prefix|>",
    "fim_suf": "<|fim_suffix|> <fim-suffix> <fim_suffix> <｜fim▁hole｜> <SUF> ▁<SUF> "
    "<|code_suffix|> <|suffix|>",
    "fim_mid": "<|fim_middle|> <fim-middle> <fim_middle> <｜fim▁end｜> <MID> ▁<MID> "
    "<|code_middle|> <|middle|>",
    "fim_pad": "<|fim_pad|> <fim-pad> <fim_pad> <PAD> [PAD]",
    "fim_rep": "<|fim_repo|> <|repo_name|> <fim-repo> <REPO> <reponame>",
    "fim_sep": "<|file_sep|>",
}
# Always control tokens, since they end a generation.
END_SPELLINGS = (
    *("<|eot_id|>", "<|eom_id|>", "<|im_end|>", "<|end|>", "<|return|>", "<|call|>", "<|flush|>"),
    *("<|calls|>", "<end_of_turn>", "<|endoftext|>", "</s>", "<EOT>", "_<EOT>", "[EOT]", "[EOS]"),
    *("<|end_of_text|>", "<end_of_utterance>", "<eos>", "<turn|>", "<|tool_response>"),
    "<｜end▁of▁sentence｜>",
)
# Always user-defined, so that a chat parser sees them in the output.
_HARMONY_SPELLINGS = ("<|channel|>", "<|message|>", "<|start|>", "<|constrain|>")


@dataclass
class TokenTable:
    """`types` are the file's. The sets of ids are what llama.cpp makes of them."""

    pieces: list[str]
    ids: dict[str, int]
    types: Sequence[int]
    roles: dict[str, int]
    raw_pieces: dict[int, bytes]
    """The tokens that are not UTF-8, whose `pieces` are only labels."""
    control: set[int] = field(default_factory=set)
    """Matched only with `parse_special`, and left out by `skip_special`."""
    user_defined: set[int] = field(default_factory=set)
    made_normal: set[int] = field(default_factory=set)
    lstrip: set[int] = field(default_factory=set)
    rstrip: set[int] = field(default_factory=set)
    warnings: list[str] = field(default_factory=list)

    @cached_property
    def not_normal(self) -> list[int]:
        return list(compress(count(), map(NORMAL.__ne__, self.types)))

    def of_type(self, token_type: int) -> list[int]:
        return [token_id for token_id in self.not_normal if self.types[token_id] == token_type]

    def vocabulary(self, scores: Sequence[float] | None = None) -> Vocabulary:
        # A type that llama.cpp does not know decodes to nothing, like an unused token.
        kinds = {i: _KINDS.get(self.types[i], "unused") for i in self.not_normal}
        kinds |= dict.fromkeys(self.user_defined, "user_defined")
        kinds |= dict.fromkeys(self.control.difference(self.of_type(UNKNOWN)), "control")
        for token_id in self.made_normal:
            kinds.pop(token_id, None)
        return Vocabulary(self.ids, scores=scores, kinds=kinds)

    def find(self, *pieces: str) -> set[int]:
        return {self.ids[piece] for piece in pieces if piece in self.ids}


def read_token_table(metadata: Metadata, default_roles: dict[str, int]) -> TokenTable:
    pieces, raw_pieces = _read_pieces(metadata)
    ids = dict(zip(pieces, count()))
    if len(ids) < len(pieces):
        piece = Counter(pieces).most_common(1)[0][0]
        raise TokenizerError(
            f"{PREFIX}tokens holds {piece!r:.80} as both id {pieces.index(piece)} and id "
            f"{ids[piece]}, which makes llama.cpp abort. Rename one and convert the model again."
        )
    types = per_token(metadata, "token_type", len(pieces), "int32", "uint32")
    table = TokenTable(pieces, ids, types or [NORMAL] * len(pieces), {}, raw_pieces)
    if raw_pieces:
        table.warnings.append(
            f"{len(raw_pieces):,} tokens, from id {min(raw_pieces)}, are not UTF-8. They decode as "
            "in llama.cpp, but are never produced here, where llama.cpp may use them for bytes."
        )
    _read_roles(table, metadata, default_roles)
    _override_attributes(table)
    _mark_stripping(table, metadata)
    return table


def per_token(metadata: Metadata, key: str, token_count: int, *types: str) -> list[Any] | None:
    values = metadata.items(PREFIX + key, *types)
    if values is not None and len(values) < token_count:
        raise TokenizerError(
            f"{PREFIX}{key} has {len(values):,} values for {token_count:,} tokens. "
            "Convert the model again."
        )
    return None if values is None else list(values[:token_count])


def c_strings(items: Sequence[bytes], errors: str) -> list[str]:
    """Decode, as far as any NUL: llama.cpp takes an array's strings as C strings."""
    strings = b"\0".join(items).decode(errors=errors).split("\0")
    if len(strings) == len(items):
        return strings
    return [item.partition(b"\0")[0].decode(errors=errors) for item in items]


def _read_pieces(metadata: Metadata) -> tuple[list[str], dict[int, bytes]]:
    items = metadata.items(PREFIX + "tokens", "string")
    if not items:
        raise TokenizerError(f"has no tokens in {PREFIX}tokens. Convert the model again.")
    pieces, raw_pieces = c_strings(items, errors="surrogateescape"), {}
    if not all(pieces):
        pieces = [piece or f"[EMPTY_{token_id}]" for token_id, piece in enumerate(pieces)]
    try:
        "".join(pieces).encode()
    except UnicodeEncodeError:
        for token_id, piece in enumerate(pieces):
            raw = piece.encode(errors="surrogateescape")
            if raw.decode(errors="replace") != piece:
                raw_pieces[token_id] = raw
                pieces[token_id] = f"[NOT_UTF8_{raw.hex().upper()}]"
    return pieces, raw_pieces


def _read_roles(table: TokenTable, metadata: Metadata, defaults: dict[str, int]) -> None:
    size = len(table.pieces)
    table.roles = {role: token_id for role, token_id in defaults.items() if token_id < size}
    for role, names in _ID_KEYS.items():
        for key in (f"{PREFIX}{name}_token_id" for name in names):
            token_id = metadata.number(key, "uint32")
            if token_id is not None and token_id < size:
                table.roles[role] = token_id
            elif token_id is not None:
                table.warnings.append(
                    f"{key} is {token_id}, past the last of {size:,} tokens, "
                    "so llama.cpp ignores it."
                )
    for role in sorted(defaults.keys() - table.roles.keys()):
        table.warnings.append(
            f"names no {role.upper()} token and has too few tokens for the default, id "
            f"{defaults[role]}, so llama.cpp refuses it."
        )


def _override_attributes(table: TokenTable) -> None:
    table.control = {*table.of_type(CONTROL), *table.of_type(UNKNOWN)}
    table.user_defined = set(table.of_type(USER_DEFINED))
    if len(table.control) + len(table.user_defined) > MAX_SPECIAL_TOKENS:
        raise TokenizerError(
            f"{PREFIX}token_type marks more than the limit of {MAX_SPECIAL_TOKENS:,} tokens as "
            "special. Convert the model again."
        )
    for role, spellings in _FILL_IN_SPELLINGS.items():
        candidates = table.find(*spellings.split())
        if role in table.roles or not candidates:
            continue
        chosen = table.roles[role] = max(candidates)
        if len(candidates) > 1 and not candidates <= table.control:
            names = " and ".join(table.pieces[token_id] for token_id in sorted(candidates))
            table.warnings.append(
                f"llama.cpp makes a control token of whichever of {names} its hash table gives "
                f"first; {table.pieces[chosen]} is assumed. "
                f"Set {PREFIX}{role}_token_id to be sure."
            )
        table.control.add(chosen)
    table.control |= table.find(*END_SPELLINGS)

    shown = table.find(*_HARMONY_SPELLINGS)
    if table.find("<|call|>", "<|calls|>") and table.find("<|return|>", "<|flush|>"):
        shown |= table.find("<|end|>")
    if table.find("<|tool_response>"):
        table.made_normal = table.find("</s>")
    table.control -= shown | table.made_normal
    table.user_defined = (table.user_defined | shown) - table.made_normal


def _mark_stripping(table: TokenTable, metadata: Metadata) -> None:
    """A GGUF cannot say which tokens absorb whitespace, so llama.cpp goes by the model's name."""

    def mentions(text: str | None, *words: str) -> bool:
        return any(word in (text or "") for word in words)

    name = (metadata.text("general.name") or "").encode().lower().decode()
    jina = mentions(metadata.text(PREFIX + "pre"), "jina-v2-de", "jina-v2-es", "jina-v2-code")
    if jina or mentions(metadata.text("general.architecture"), "nomic-bert-moe", "jina-bert-v3"):
        table.lstrip = table.find("<mask>")
    elif mentions(name, "phi-3", "phi3"):
        spared = ("<unk>", "<s>", "<|endoftext|>")
        table.rstrip = (table.control | table.user_defined) - table.find(*spared)
        missing = [piece for piece in (*spared, "</s>") if piece not in table.ids]
        if missing:
            table.warnings.append(
                f"general.name makes llama.cpp take this for Phi-3, and then refuse it for "
                f"lacking {missing[0]}. Give the model another name."
            )
    elif mentions(name, "modern-bert"):
        table.lstrip = table.find("[MASK]")
