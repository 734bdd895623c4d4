"""Traces as files, and their replay."""
