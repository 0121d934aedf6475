"""Turning a user's Python function into a CasADi expression."""

import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

import casadi as ca

from .errors import ModelError, listing
from .spatial import column, holds_nan

_FLOAT = ca.SX.__float__.__code__
_COMPARISONS = (ca.OP_EQ, ca.OP_NE, ca.OP_LT, ca.OP_LE, ca.OP_NOT, ca.OP_AND, ca.OP_OR)
_NOT_A_NUMBER = (
    "is not a number. Use CasADi's functions (casadi.sin), not those of math, and put symbols in lists, not arrays."
)


def arity(function: Callable[..., Any]) -> int:
    """The number of arguments that a function needs."""
    if isinstance(function, ca.Function):
        return function.n_in()
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        return 1
    return sum(one.default is one.empty and one.kind <= one.POSITIONAL_OR_KEYWORD for one in parameters)


def traced(function: Callable[..., Any], size: int | None = None, **arguments: object) -> ca.SX:
    """The `size` numbers that a function returns. It gets as many of the `arguments` as it needs, and at least one."""
    try:
        with _noting_conversions() as converted:
            returned = function(*list(arguments.values())[: max(1, arity(function))])
        if returned is None:
            raise ModelError("its function returns nothing. Add a `return`.")
        value = column(returned)
    except ModelError:
        raise
    except (TypeError, RuntimeError, NotImplementedError, ValueError, AttributeError) as error:
        said = str(error).strip().splitlines()[-1:] or [type(error).__name__]
        forms = " or ".join(f"f({', '.join(list(arguments)[: count + 1])})" for count in range(len(arguments)))
        raise ModelError(
            f"its function fails on CasADi symbols ({said[0]}). "
            f"Write it as {forms} with CasADi's functions, and casadi.if_else in place of `if`."
        ) from error
    if size is not None and value.numel() != size:
        raise ModelError(f"its function must return {size} number(s), not {value.numel()}.")
    if converted:
        raise ModelError(f"its function {_NOT_A_NUMBER}")
    require_number(value, "its function")
    known = ca.symvar(column(*(getattr(one, "_symbols", one) for one in arguments.values())))
    if loose := ca.Function("f", [column(*known)], [value], {"allow_free": True}).free_sx():
        raise ModelError(
            f"its function uses the symbol {listing(map(str, loose))}, which has no value. "
            "Use only its arguments, and make a number that is to change a parameter."
        )
    return value


@contextmanager
def _noting_conversions() -> Iterator[list[object]]:
    """Collects the symbols that are taken for floats. CasADi gives NaN for those, which a comparison would hide."""
    converted: list[object] = []
    if sys.getprofile():  # a user's profiler could not be put back
        yield converted
        return

    def note(frame: FrameType, event: str, _: object) -> None:
        if frame.f_code is _FLOAT and event == "call" and not (symbol := frame.f_locals["self"]).is_constant():
            converted.append(symbol)

    sys.setprofile(note)  # for this thread alone, unlike a patch on the class
    try:
        yield converted
    finally:
        sys.setprofile(None)


def require_number(expression: ca.SX, subject: str) -> None:
    """Raises ModelError if `math` or `float` has made NaN of a symbol."""
    if holds_nan(expression):
        raise ModelError(f"{subject} {_NOT_A_NUMBER}")


def require_residual(expression: ca.SX, subject: str) -> None:
    """Raises ModelError unless the expression can be held at zero."""
    require_number(expression, subject)
    if any(row.op() in _COMPARISONS for row in ca.vertsplit(expression)):
        raise ModelError(f"{subject} is a comparison. In place of a == b, return a - b, which is held at zero.")
