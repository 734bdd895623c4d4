"""The whole vocabulary: its list, and how a corpus uses it."""
