"""Reads `module:Class(param=1)`. Nothing is evaluated: arguments are literals, or more classes."""

import ast
import inspect
import pkgutil
import re
from typing import Any, NamedTuple

from sre.errors import UserError

_STRING_OR_CLASS = re.compile(r"""("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|(?<=\w):(?=[A-Za-z_])""")
# A class must be a learner or a part of one, or naming `subprocess:Popen` would run a program.
_SIGNS_OF_A_PART = ("learn_one", "partial_fit", "clone", "get_params")


class Call(NamedTuple):
    name: str
    arguments: list[Any]
    keywords: dict[str, Any]


def parse(text: str, seed: int) -> Call:
    """The outermost call, with its arguments built.

    >>> parse("my.models:Tree(3, rule='a:b')", seed=0)
    Call(name='my.models.Tree', arguments=[3], keywords={'rule': 'a:b'})
    """
    dotted = _STRING_OR_CLASS.sub(lambda found: found[1] or ".", text.strip())
    try:
        return _call(ast.parse(dotted, mode="eval").body, seed)
    except SyntaxError as error:
        raise UserError(f"cannot read the learner {text}; write module:Class(param=1)") from error


def build(call: Call, seed: int) -> Any:
    """An instance of the class. It gets the seed, if it takes one and was given none."""
    try:
        kind = pkgutil.resolve_name(call.name)
    except Exception as error:  # A user's module may fail in any way.
        needs_river = isinstance(error, ModuleNotFoundError) and error.name == "river"
        fix = "pip install 'sre-stream[river]'" if needs_river else "check its name and its module"
        raise UserError(f"cannot import {call.name} ({error}); {fix}") from error
    if not (isinstance(kind, type) and any(hasattr(kind, sign) for sign in _SIGNS_OF_A_PART)):
        raise UserError(f"{call.name} is not a learner; name a class with learn_one or partial_fit")
    try:
        signature = inspect.signature(kind)
        given = signature.bind_partial(*call.arguments, **call.keywords).arguments
        unseeded = {"seed", "random_state"} & signature.parameters.keys() - given.keys()
        return kind(*call.arguments, **call.keywords, **dict.fromkeys(unseeded, seed % 2**32))
    except Exception as error:
        raise UserError(f"cannot make {call.name} ({error}); check its arguments") from error


def _call(node: ast.expr, seed: int) -> Call:
    call = node if isinstance(node, ast.Call) else ast.Call(node, [], [])
    name = ast.unparse(call.func)
    if not all(map(str.isidentifier, name.split("."))):
        raise SyntaxError
    keywords = {str(keyword.arg): _value(keyword.value, seed) for keyword in call.keywords}
    return Call(name, [_value(argument, seed) for argument in call.args], keywords)


def _value(node: ast.expr, seed: int) -> Any:
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        return build(_call(node, seed), seed)
    if isinstance(node, ast.List):
        return [_value(item, seed) for item in node.elts]
    try:
        return ast.literal_eval(node)
    except (ValueError, TypeError) as error:
        raise UserError(
            f"{ast.unparse(node)} is not a literal; give a number, quoted text or module:Class()"
        ) from error
