"""Turning a user's Python function into a CasADi expression."""

import inspect
from collections.abc import Callable
from typing import Any

import casadi as ca

from .errors import ModelError
from .spatial import column, holds_nan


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
    require_number(value, "its function")
    return value


def require_number(expression: ca.SX, subject: str) -> None:
    """Raises ModelError if `math` or `float` has made NaN of a symbol."""
    if holds_nan(expression):
        raise ModelError(f"{subject} is not a number. Use CasADi's functions (casadi.sin), not those of math.")
