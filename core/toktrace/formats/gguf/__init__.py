"""GGUF vocabularies, read as llama.cpp b9222 reads them."""
