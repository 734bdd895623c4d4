"""Text as the engines see it: alignment, pinned Unicode tables, patterns and the byte alphabet."""
