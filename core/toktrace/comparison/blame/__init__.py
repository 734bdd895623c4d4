"""Naming the setting behind a difference, by swapping one at a time between two pipelines."""
