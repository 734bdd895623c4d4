"""Comparing with a tokenizer of which only the ids can be seen. Start at comparison.py."""
