"""How a token is reached, or why its own text does not produce it."""

from toktrace.explain.why.explanation import Explanation, explain_token
from toktrace.explain.why.lookup import find_tokens, near_pieces

__all__ = ["Explanation", "explain_token", "find_tokens", "near_pieces"]
