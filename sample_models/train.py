"""Train the sample tokenizers on text.txt, each with its home engine.

Run `python sample_models/train.py [NAME ...]`. The trainers of `tokenizers` break ties in hash
order, so a new run may number tokens differently.
"""

from __future__ import annotations

import io
import json
import string
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import sentencepiece
from tokenizers import (
    Regex,
    Tokenizer,
    decoders,
    models,
    normalizers,
    pre_tokenizers,
    processors,
    trainers,
)

HERE = Path(__file__).parent
TEXT = (HERE / "text.txt").read_text(encoding="utf-8")
CHARACTERS = sorted(char for char in set(TEXT + string.printable) if not char.isspace())
CHAT_TEMPLATE = (
    "{% for message in messages %}"
    "{{ '<|im_start|>' + message['role'] + '\\n' + message['content'] + '<|im_end|>\\n' }}"
    "{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}"
)
THREE_SPLITS = (
    r"\p{N}{1,3}",
    r"[\p{Han}\p{Hiragana}\p{Katakana}ー]+",
    r" ?[\p{L}\p{M}]+| ?[\p{P}\p{S}]+|\s*[\r\n]+|\s+(?!\S)|\s+",
)

Files = dict[str, bytes]


def json_files(tokenizer: Tokenizer, **config: Any) -> Files:
    files = {"tokenizer.json": tokenizer.to_str()}
    if config:
        config = {"tokenizer_class": "PreTrainedTokenizerFast", **config}
        files["tokenizer_config.json"] = json.dumps(config, indent=2)
    return {name: (text + "\n").encode() for name, text in files.items()}


def train_on_bytes(pre_tokenizer: Any, special_tokens: list[str]) -> Tokenizer:
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizer
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=1500,
        special_tokens=special_tokens,
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator([TEXT], trainer)
    return tokenizer


def byte_bpe() -> Files:
    tokenizer = train_on_bytes(
        pre_tokenizers.ByteLevel(add_prefix_space=False),
        ["<|endoftext|>", "<|im_start|>", "<|im_end|>"],
    )
    tokenizer.post_processor = processors.ByteLevel(trim_offsets=False)
    return json_files(
        tokenizer, eos_token="<|im_end|>", pad_token="<|endoftext|>", chat_template=CHAT_TEMPLATE
    )


def split_sequence() -> Files:
    splits = [pre_tokenizers.Split(Regex(pattern), "isolated") for pattern in THREE_SPLITS]
    spelling = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    tokenizer = train_on_bytes(
        pre_tokenizers.Sequence([*splits, spelling]), ["<|begin|>", "<|end|>", "<|pad|>"]
    )
    tokenizer.post_processor = processors.TemplateProcessing(
        single="<|begin|> $A",
        pair="<|begin|> $A <|begin|>:1 $B:1",
        special_tokens=[("<|begin|>", 0)],
    )
    return json_files(tokenizer, bos_token="<|begin|>", eos_token="<|end|>", pad_token="<|pad|>")


def train_with_suffix(**trainer_options: str) -> Files:
    tokenizer = Tokenizer(models.BPE(unk_token="<unk>", end_of_word_suffix="</w>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.decoder = decoders.BPEDecoder(suffix="</w>")
    trainer = trainers.BpeTrainer(
        vocab_size=1500, special_tokens=["<unk>"], show_progress=False, **trainer_options
    )
    # A character gets its suffixed form only if it ends a word, so each is also a word alone.
    tokenizer.train_from_iterator([TEXT, *CHARACTERS], trainer)
    return json_files(tokenizer)


def suffix_bpe() -> Files:
    return train_with_suffix(end_of_word_suffix="</w>")


def suffix_lost() -> Files:
    """The trainer is not told of the suffix, and silently erases the model's."""
    return train_with_suffix()


def wordpiece() -> Files:
    named = {f"{role}_token": f"[{role.upper()}]" for role in ("pad", "unk", "cls", "sep", "mask")}
    tokenizer = Tokenizer(models.WordPiece(unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer(lowercase=True)
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.decoder = decoders.WordPiece()
    trainer = trainers.WordPieceTrainer(
        vocab_size=1300, special_tokens=list(named.values()), show_progress=False
    )
    # Doubled, a letter is seen both starting and continuing a word. Like BERT, it knows no emoji.
    text = "".join(char for char in TEXT if ord(char) < 0x10000)
    doubled = [char * 2 for char in CHARACTERS if char.isalnum() or char.isascii()]
    tokenizer.train_from_iterator([text, *doubled], trainer)
    tokenizer.post_processor = processors.TemplateProcessing(
        single="[CLS] $A [SEP]",
        pair="[CLS] $A [SEP] $B:1 [SEP]:1",
        special_tokens=[(token, tokenizer.token_to_id(token)) for token in ("[CLS]", "[SEP]")],
    )
    return json_files(tokenizer, **named)


def train_sentencepiece(**options: Any) -> Files:
    # A model keeps the paths that it was trained with, so it is given none.
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([*TEXT.split("\n"), string.ascii_letters, string.punctuation]),
        model_writer=model,
        character_coverage=1.0,
        num_threads=1,
        minloglevel=2,
        **options,
    )
    return {"tokenizer.model": model.getvalue()}


def sp_bpe() -> Files:
    return train_sentencepiece(
        model_type="bpe",
        vocab_size=1600,
        byte_fallback=True,
        split_digits=True,
        normalization_rule_name="identity",
        remove_extra_whitespaces=False,
        allow_whitespace_only_pieces=True,
    )


def sp_unigram() -> Files:
    return train_sentencepiece(model_type="unigram", vocab_size=900, hard_vocab_limit=False)


SAMPLES: dict[str, Callable[[], Files]] = {
    "byte-bpe": byte_bpe,
    "suffix-bpe": suffix_bpe,
    "suffix-lost": suffix_lost,
    "wordpiece": wordpiece,
    "sp-bpe": sp_bpe,
    "sp-unigram": sp_unigram,
    "split-sequence": split_sequence,
}


def main(names: list[str]) -> None:
    if unknown := set(names) - set(SAMPLES):
        sys.exit(f"no sample is called {', '.join(sorted(unknown))}; try {', '.join(SAMPLES)}")
    for name in names or SAMPLES:
        folder = HERE / "models" / name
        folder.mkdir(parents=True, exist_ok=True)
        for file_name, data in SAMPLES[name]().items():
            (folder / file_name).write_bytes(data)
            print(f"{name}/{file_name}: {len(data):,} bytes")


if __name__ == "__main__":
    main(sys.argv[1:])
