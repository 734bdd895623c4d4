"""How a token is reached, or why its own text does not produce it."""

from toktrace.analysis.why.explanation import Explanation, explain_token
from toktrace.analysis.why.lookup import find_tokens, near_pieces

__all__ = ["Explanation", "explain_token", "find_tokens", "near_pieces"]
