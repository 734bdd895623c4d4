"""Which of a GGUF's tokens are special, as `llama_vocab::impl::load` decides it.

The file gives each token a type and names some by role. llama.cpp then overrides types by
spelling: `<|im_end|>` becomes a control token even if the file says NORMAL.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import compress, count

from toktrace.base.errors import TokenizerError
from toktrace.base.wording import counted, listed
from toktrace.formats.gguf.contents import BYTE, CONTROL, NORMAL, UNKNOWN, USER_DEFINED, Contents
from toktrace.formats.gguf.keys import PREFIX, TYPE_KEY
from toktrace.models.vocabulary import PieceKind, Vocabulary

MAX_SPECIAL_TOKENS = 500_000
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
_STOP_ROLES = ("eos", "eot", "eom", "fim_pad", "fim_rep", "fim_sep")
# Where the file names no token for the role, one so spelled takes it and becomes a control token.
_FILL_IN_SPELLINGS = {
    "fim_pre": "<|fim_prefix|> <fim-prefix> <fim_prefix> <｜fim▁begin｜> <PRE> ▁<PRE> "
    "<|code_prefix|> <|prefix|> <|plamo:fim_prefix|>",
    "fim_suf": "<|fim_suffix|> <fim-suffix> <fim_suffix> <｜fim▁hole｜> <SUF> ▁<SUF> "
    "<|code_suffix|> <|suffix|> <|plamo:fim_suffix|>",
    "fim_mid": "<|fim_middle|> <fim-middle> <fim_middle> <｜fim▁end｜> <MID> ▁<MID> "
    "<|code_middle|> <|middle|> <|plamo:fim_middle|>",
    "fim_pad": "<|fim_pad|> <fim-pad> <fim_pad> <PAD> [PAD]",
    "fim_rep": "<|fim_repo|> <|repo_name|> <fim-repo> <REPO> <reponame>",
    "fim_sep": "<|file_sep|> <|plamo:file_separator|>",
}
# Always control tokens, since they end a generation.
END_SPELLINGS = (
    *("<|eot_id|>", "<|eom_id|>", "<|im_end|>", "<|end|>", "<|return|>", "<|call|>", "<|flush|>"),
    *("<|calls|>", "<end_of_turn>", "<|endoftext|>", "</s>", "<EOT>", "_<EOT>", "[EOT]", "[EOS]"),
    *("<|end_of_text|>", "<end_of_utterance>", "<eos>", "<turn|>", "<|tool_response>"),
    *("<｜end▁of▁sentence｜>", "<|eot|>", "[e~[", "<|ifm|im_end|>"),
)
# Always user-defined, so that a chat parser sees them in the output.
_HARMONY_SPELLINGS = ("<|channel|>", "<|message|>", "<|start|>", "<|constrain|>")


class TokenTable:
    """`types` are the file's. The sets of ids are what llama.cpp makes of them."""

    def __init__(
        self, contents: Contents, default_roles: dict[str, int], more_ends: tuple[str, ...] = ()
    ) -> None:
        self._contents = contents
        self.pieces, self.types = contents.pieces, contents.types
        self.not_normal = list(compress(count(), map(NORMAL.__ne__, self.types)))
        self.warnings: list[str] = []
        self.refusals: list[str] = []
        """The faults for which llama.cpp refuses the file or aborts, though it loads here."""
        self.default_roles = default_roles
        self.roles = self._read_roles()
        self.control = {*self.of_type(CONTROL), *self.of_type(UNKNOWN)}
        """Matched only with `parse_special`, and left out by `skip_special`."""
        self.user_defined = set(self.of_type(USER_DEFINED))
        self.made_normal: set[int] = set()
        self.stop_ids: set[int] = set()
        """The tokens that end a generation."""
        self.lstrip: set[int] = set()
        self.rstrip: set[int] = set()
        self._check_contents()
        self._find_fill_in_tokens()
        self._override_types(more_ends)
        self._mark_stripping()

    def of_type(self, token_type: int) -> list[int]:
        return [token_id for token_id in self.not_normal if self.types[token_id] == token_type]

    def vocabulary(self, scores: Sequence[float] | None = None) -> Vocabulary:
        # A type that llama.cpp does not know decodes to nothing, like an unused token.
        kinds = {i: _KINDS.get(self.types[i], "unused") for i in self.not_normal}
        kinds |= dict.fromkeys(self.user_defined, "user_defined")
        kinds |= dict.fromkeys(self.control.difference(self.of_type(UNKNOWN)), "control")
        for token_id in self.made_normal:
            kinds.pop(token_id, None)
        return Vocabulary(self._contents.ids, scores=scores, kinds=kinds)

    def unknown_piece(self) -> str:
        """Where the file names none, llama.cpp gives the id -1, and this makes encoding fail."""
        return self.pieces[self.roles["unk"]] if "unk" in self.roles else "[no unknown_token_id]"

    def _find(self, *spellings: str) -> set[int]:
        ids, plain = self._contents.ids, self._contents.older_rules.plain_spellings
        return {ids[piece] for piece in spellings if piece in ids and piece not in plain}

    def _check_contents(self) -> None:
        if len(self.control) + len(self.user_defined) > MAX_SPECIAL_TOKENS:
            raise TokenizerError(
                f"{TYPE_KEY} marks more than the limit of {MAX_SPECIAL_TOKENS:,} tokens as "
                "special. Convert the model again."
            )
        if raw := self._contents.raw_pieces:
            self.warnings.append(
                f"has {counted(len(raw), 'token')} whose bytes are not UTF-8, from id {min(raw)}. "
                "Those decode as in llama.cpp, but are never produced here, where llama.cpp may "
                "use them for bytes."
            )
        if self._contents.has_unsigned_types:
            self.refusals.append(
                f"{TYPE_KEY} is uint32, which llama.cpp refuses; write it as int32"
            )

    def _read_roles(self) -> dict[str, int]:
        size = len(self.pieces)
        roles = {role: token_id for role, token_id in self.default_roles.items() if token_id < size}
        for role, names in _ID_KEYS.items():
            for name in names:
                token_id = getattr(self._contents.keys, f"{name}_token_id")
                if token_id is not None and token_id < size:
                    roles[role] = token_id
                elif token_id is not None:
                    self.warnings.append(
                        f"{PREFIX}{name}_token_id is {token_id}, past the last of {size:,} tokens, "
                        "so llama.cpp ignores it."
                    )
        return roles

    def _find_fill_in_tokens(self) -> None:
        for role, spellings in _FILL_IN_SPELLINGS.items():
            candidates = self._find(*spellings.split())
            if role in self.roles or not candidates:
                continue
            chosen = self.roles[role] = max(candidates)
            if len(candidates) > 1 and not candidates <= self.control:
                names = listed(self.pieces[token_id] for token_id in sorted(candidates))
                self.warnings.append(
                    f"llama.cpp makes a control token of whichever of {names} its hash table gives "
                    f"first; {self.pieces[chosen]} is assumed. "
                    f"Set {PREFIX}{role}_token_id to be sure."
                )
            self.control.add(chosen)

    def _override_types(self, more_ends: tuple[str, ...]) -> None:
        ends = self._find(*END_SPELLINGS, *more_ends)
        self.stop_ids = ends | {self.roles[role] for role in _STOP_ROLES if role in self.roles}
        shown = self._find(*_HARMONY_SPELLINGS)
        if self._find("<|call|>", "<|calls|>") and self._find("<|return|>", "<|flush|>"):
            shown |= self._find("<|end|>")
            self.stop_ids -= self._find("<|end|>")
        # These tell Gemma 4, PLaMo and Beam, to which </s> is only an HTML tag.
        is_plamo = self._find("<|plamo:eos|>") & self.stop_ids
        if is_plamo or self._find("<|tool_response>", '<rfl:parameter name="'):
            self.made_normal = self._find("</s>")
        self.stop_ids -= self.made_normal
        self.control = (self.control | ends) - shown - self.made_normal
        self.user_defined = (self.user_defined | shown) - self.made_normal

    def _mark_stripping(self) -> None:
        """A GGUF cannot say which tokens absorb whitespace, so llama.cpp goes by names."""

        def mentions(text: str | None, *words: str) -> bool:
            return any(word in (text or "") for word in words)

        keys = self._contents.keys
        name = (keys.name or "").encode().lower().decode()
        if mentions(keys.pre, "jina-v2-de", "jina-v2-es", "jina-v2-code", "mmbert") or mentions(
            keys.architecture, "nomic-bert-moe", "jina-bert-v3"
        ):
            self.lstrip = self._find("<mask>")
        elif mentions(name, "phi-3", "phi3"):
            spared = ("<unk>", "<s>", "<|endoftext|>")
            self.rstrip = (self.control | self.user_defined) - self._find(*spared)
            if missing := [piece for piece in (*spared, "</s>") if not self._find(piece)]:
                self.refusals.append(
                    f"general.name makes llama.cpp take this for Phi-3, and then refuse it for "
                    f"lacking {missing[0]}. Give the model another name"
                )
        elif mentions(name, "modern-bert"):
            self.lstrip = self._find("[MASK]")
