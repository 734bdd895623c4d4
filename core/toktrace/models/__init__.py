"""The algorithms that turn one word into tokens."""
