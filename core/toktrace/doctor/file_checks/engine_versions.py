"""Where tokenizers 0.23 and 1.0 treat one file differently."""

CHECKS = ()
