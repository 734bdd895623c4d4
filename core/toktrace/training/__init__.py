"""Build a BPE tokenizer from options, or train one on texts."""
