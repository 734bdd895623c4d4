"""Finding a text on which two tokenizers differ, and shrinking it. No pipeline is needed."""
