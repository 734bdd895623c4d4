"""A debugger for language-model tokenizers."""
