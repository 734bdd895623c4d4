"""Corpus statistics: what a body of text costs under each of several models."""
