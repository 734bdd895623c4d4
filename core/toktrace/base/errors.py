"""The one error and the one warning that toktrace raises."""


class TokenizerError(ValueError):
    """A file, an option or a text cannot be used. The message names it and the cause."""


class TokenizerWarning(UserWarning):
    """Something was assumed, or works here but sets a trap."""
