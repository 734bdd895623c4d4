"""Which entries of a vocabulary some text encodes to: one at a time, or all at once."""
