"""Read a kernel from text such as "2 * RBF(lengthscale=1.3) + Linear()". Nothing is evaluated.

Python's parser gives the tree, and only these nodes have a meaning: the kernel classes,
`RBF.from_gamma(...)`, `.normalized()`, `.on(...)`, `.named(...)`, numbers, strings, tuples,
lists and `+ - * / **`.
"""

from __future__ import annotations

import ast
import dataclasses
import difflib
import math
import operator
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from kmref.gram import precomputed as precomputed  # a class is known once it is imported
from kmref.kernels import RBF, Kernel, Normalized
from kmref.kernels.catalogue import every_kind, kernel_kinds

MOST_CHARACTERS = 1_000_000
MOST_DEPTH = 100
MOST_EVALUATIONS = 10_000

_OPERATORS: dict[type[ast.operator], Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
}
_METHODS = {"normalized": [], "on": ["columns"], "named": ["name"]}
_EXAMPLE = '"2 * RBF(lengthscale=1.3) + Linear()"'


def parse_kernel(text: str, names: Mapping[str, object] | None = None) -> Kernel:
    """Read a kernel from its text, without evaluating the text as code.

    `parse_kernel(repr(k)) == k` for every built-in kernel. The text may hold kernel classes,
    numbers, `+`, `*`, `**`, `RBF.from_gamma(...)`, `.normalized()`, `.on(...)` and `.named(...)`.

    Args:
        text: Such as `"2 * RBF(lengthscale=1.3) + Linear()"`. A class of your own is known once it
            is imported.
        names: Classes by name, such as `globals()`, which come before kmref's of the same name.

    Returns:
        The kernel.

    Raises:
        ValueError: If the text is no kernel, has a parameter out of its range, or is nested more
            than 100 deep. The message names the part at fault.
        TypeError: If `text` is not a string.

    Example:
        >>> kmref.parse_kernel("2 * RBF(1.3) + Linear()") == 2 * kmref.RBF(1.3) + kmref.Linear()
        True
    """
    if not isinstance(text, str):
        raise TypeError(f"a kernel to parse must be text, not {type(text).__name__}")
    try:
        return _Reader(text.strip(), names or {}).kernel()
    except (ValueError, TypeError, ArithmeticError) as error:
        shown = text if len(text) <= 60 else f"{text[:57]}..."
        raise ValueError(f"cannot read the kernel {shown!r}: {error}") from None


def _evaluations(kernel: Kernel) -> int:
    """How many formulas one value takes. Each level of normalising triples the work."""
    inner = sum(map(_evaluations, kernel.inner_kernels.values()))
    return 1 + inner * (3 if isinstance(kernel, Normalized) else 1)


def _choices(name: str, known: Iterable[str]) -> str:
    names = {each.lower(): each for each in sorted(known)}
    close = difflib.get_close_matches(name.lower(), names, n=1)
    return f"did you mean {names[close[0]]}?" if close else f"choose from {list(names.values())}"


class _Reader:
    def __init__(self, text: str, names: Mapping[str, object]) -> None:
        known = set(every_kind())
        given = {k: v for k, v in names.items() if isinstance(v, type) and v in known}
        self.text, self.kinds = text, kernel_kinds() | given

    def kernel(self) -> Kernel:
        if len(self.text) > MOST_CHARACTERS:
            raise ValueError(f"it is longer than {MOST_CHARACTERS:,} characters")
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(self.text, mode="eval")
        except SyntaxError as error:
            raise ValueError(f"{error.msg}; write it like {_EXAMPLE}") from None
        except (RecursionError, MemoryError):
            raise ValueError(f"it is nested more than {MOST_DEPTH} deep") from None
        kernel = self.value(tree.body, 0)
        if not isinstance(kernel, Kernel):
            raise ValueError(f"it is not a kernel; write it like {_EXAMPLE}")
        if _evaluations(kernel) > MOST_EVALUATIONS:
            raise ValueError(f"one value would take more than {MOST_EVALUATIONS:,} formulas")
        return kernel

    def value(self, node: ast.expr, depth: int) -> Any:
        if depth > MOST_DEPTH:
            raise ValueError(f"it is nested more than {MOST_DEPTH} deep")
        match node:
            case ast.Constant(value) if type(value) in (int, float, str):
                return value
            case ast.Tuple(items) | ast.List(items):
                return tuple(self.value(item, depth + 1) for item in items)
            case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
                factor = -1 if isinstance(sign, ast.USub) else 1
                return _combined(ast.Mult, factor, self.value(operand, depth + 1))
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                operands = self.value(left, depth + 1), self.value(right, depth + 1)
                return _combined(type(op), *operands)
            case ast.BinOp(op=ast.BitXor()):
                raise ValueError("a power is written **, not ^")
            case ast.Call(ast.Attribute(inner, method)) if method in _METHODS:
                if isinstance(kernel := self.value(inner, depth + 1), Kernel):
                    return self.call(node, getattr(kernel, method), _METHODS[method], depth)
            case ast.Call(ast.Attribute(ast.Name("RBF"), "from_gamma")):
                return self.call(node, RBF.from_gamma, ["gamma"], depth)
            case ast.Call(ast.Name(name)):
                kind = self.kind(name)
                return self.call(node, kind, [f.name for f in dataclasses.fields(kind)], depth)
            case ast.Name("inf"):
                return math.inf
            case ast.Name(name):
                fields = ", ".join(f"{f.name}=..." for f in dataclasses.fields(self.kind(name)))
                raise ValueError(f"write {name}({fields}), with its brackets")
        raise ValueError(f"{ast.get_source_segment(self.text, node)!r:.60} has no meaning here")

    def kind(self, name: str) -> type[Kernel]:
        if name not in self.kinds:
            raise ValueError(f"no kernel is named {name!r:.60}; {_choices(name, self.kinds)}")
        return self.kinds[name]

    def call(self, node: ast.Call, make: Callable[..., Any], names: list[str], depth: int) -> Any:
        named = {}
        for keyword in node.keywords:
            if make is RBF and keyword.arg == "gamma":
                raise ValueError("RBF takes a lengthscale; for γ, write RBF.from_gamma(...)")
            if keyword.arg is None or keyword.arg in named:
                raise ValueError("give each parameter once, by name or by position")
            if keyword.arg not in names:
                hint = _choices(keyword.arg, names) if names else "it takes none"
                raise ValueError(f"{make.__name__} has no parameter {keyword.arg!r:.60}; {hint}")
            named[keyword.arg] = self.value(keyword.value, depth + 1)
        return make(*(self.value(item, depth + 1) for item in node.args), **named)


def _combined(op: type[ast.operator], left: Any, right: Any) -> Any:
    operands = left, right
    if not all(isinstance(each, int | float | Kernel) for each in operands):
        raise ValueError("only numbers and kernels can be combined")
    if not any(isinstance(each, Kernel) for each in operands):
        # In floats, so that 9 ** 9 ** 9 overflows at once.
        result = _OPERATORS[op](float(left), float(right))
        if isinstance(result, complex):
            raise ValueError(f"({left}) ** {right} is not a real number")
        return result
    if op is ast.Sub:
        raise ValueError("a difference of kernels need not be a kernel")
    if op is ast.Div:
        raise ValueError("a kernel cannot be divided; multiply it, as in 0.5 * k")
    if op is ast.Add and not isinstance(left, Kernel):
        return right + left  # which explains that a number is written Constant(c)
    return _OPERATORS[op](left, right)
