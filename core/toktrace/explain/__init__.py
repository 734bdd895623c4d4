"""Explain what a tokenizer did: the round trip, the effects of settings, how a token is built."""
