"""A small BPE trainer."""
