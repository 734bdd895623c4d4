"""Tokenizers of which only the ids can be seen: a server, a command, a function, pasted ids."""
