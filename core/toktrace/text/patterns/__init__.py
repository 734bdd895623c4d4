r"""Regular expressions that match exactly as they do in Oniguruma, fancy-regex or llama.cpp.

A pattern is parsed in its engine's dialect and written out again for Python, with every class
listed from that engine's own Unicode tables. So neither Python's syntax nor its tables matter.

    source     \p{N}{1,3}
    parser     Repeat(CharSet(name="oniguruma.n"), least=1, most=3)
    refusals   passes: Python can run it as the engine would
    cost       linear, so it needs no timeout
    emit       [0-9]{1,3} for an ASCII text, and a longer class for any other
    matchers   runs that with `re`
"""

from toktrace.text.patterns.pattern import Pattern

__all__ = ["Pattern"]
