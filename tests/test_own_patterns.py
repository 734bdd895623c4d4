"""Our own regular expressions must match alike on every Python that we support."""

import importlib
import pkgutil
import re
from re import _parser

import toktrace
import toktrace_app

_ONE_STEP = {"LITERAL", "NOT_LITERAL", "IN", "ANY", "GROUPREF", "ATOMIC_GROUP"}


def has_unsound_repeat(node):
    """Before 3.11.5, `(?:ab?c)*+` keeps the `a` of a failed round. `(?>ab?c)*+` does not."""
    if not isinstance(node, _parser.SubPattern | list | tuple):
        return False
    if len(node) == 2 and node[0] is _parser.POSSESSIVE_REPEAT:
        body = node[1][2]
        if len(body) != 1 or body[0][0].name not in _ONE_STEP:
            return True
    return any(map(has_unsound_repeat, node))


def test_a_possessive_repeat_holds_one_step_or_an_atomic_group():
    assert has_unsound_repeat(_parser.parse("x|((?:ab?c)*+)"))
    found = {
        f"{module.name}.{name}": value
        for package in (toktrace, toktrace_app)
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
        for name, value in vars(importlib.import_module(module.name)).items()
        if isinstance(value, re.Pattern)
    }
    assert len(found) > 100
    trees = {name: _parser.parse(each.pattern, each.flags) for name, each in found.items()}
    assert [name for name, tree in trees.items() if has_unsound_repeat(tree)] == []
