"""Checks that find the faults of a tokenizer, or of a text under it."""
