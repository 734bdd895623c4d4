"""GGUF vocabularies, read as llama.cpp b9222 reads them."""

from toktrace.formats.gguf.reader import read

__all__ = ["read"]
