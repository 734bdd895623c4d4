r"""Decide whether two sequences of split patterns cut every text alike.

A cut text is a string of characters that each have a mark: it starts a word, joins the word before
it, or is dropped. `\d{1,2}` cuts `123` into `12` and `3`, which is start, join, start. The strings
that a pattern can produce are a regular language, so two patterns can be compared as automata.

    alphabet    all characters, reduced to the few classes that a pattern tells apart
    program     the pattern as nodes, and which of them lead to a match on the rest of a text
    marking     from that, the automaton of the marked strings of one split
    automaton   the automaton of one split after another, made deterministic and minimal
    product     two automata side by side: the texts that they mark differently, if there are any

`\d+` against `\d{1,2}` gives `000`. `\d+` against `\d\d*` gives no text, which is a proof.
"""

from toktrace.text.patterns.equivalence.automaton import CutAutomaton
from toktrace.text.patterns.equivalence.budget import Budget, UndecidedError
from toktrace.text.patterns.equivalence.marking import SplitRule, cut_automaton
from toktrace.text.patterns.equivalence.product import CutProduct

__all__ = ["Budget", "CutAutomaton", "CutProduct", "SplitRule", "UndecidedError", "cut_automaton"]
