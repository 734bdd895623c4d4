"""GGUF vocabularies, read as llama.cpp reads them at commit f5e6915c2."""

from toktrace.formats.gguf.reader import read

__all__ = ["read"]
