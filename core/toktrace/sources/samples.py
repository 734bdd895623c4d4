"""The small tokenizers that come with toktrace."""

from __future__ import annotations

from pathlib import Path

from toktrace.base.errors import TokenizerError

_DESCRIPTIONS = {
    "byte-bpe": "Byte-level BPE, as in GPT-2",
    "suffix-bpe": "BPE that marks the end of each word with </w>",
    "suffix-lost": "BPE whose word suffix was lost in training, so decoding glues words together",
    "wordpiece": "Lowercasing WordPiece, as in BERT",
    "sp-bpe": "SentencePiece BPE with byte fallback, as in Llama 2",
    "sp-unigram": "SentencePiece Unigram, as in T5",
    "split-sequence": "Byte-level BPE after three splits, as in DeepSeek",
}


def sample_names() -> dict[str, str]:
    """Each name that may follow `sample:`, with a line that describes it."""
    return dict(_DESCRIPTIONS)


def sample_folder(name: str) -> Path:
    if name not in _DESCRIPTIONS:
        raise TokenizerError(
            f"sample:{name}: no such sample; the samples are {', '.join(_DESCRIPTIONS)}"
        )
    package = Path(__file__).parents[1]
    in_wheel = package / "samples" / name
    return in_wheel if in_wheel.is_dir() else package.parents[1] / "sample_models" / "models" / name
