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


def traced(function: Callable[..., Any], *arguments: object, form: str, size: int | None = None) -> ca.SX:
    """What `function` returns for symbols, as a column. `form`, such as "f(t)", says in messages how to write it."""
    try:
        returned = function(*arguments)
        if returned is None:
            raise ModelError("its function returns nothing. Add a `return`.")
        value = column(returned)
    except ModelError:
        raise
    except (TypeError, RuntimeError, NotImplementedError, ValueError, AttributeError) as error:
        said = str(error).strip().splitlines()[-1:] or [type(error).__name__]
        raise ModelError(
            f"its function fails on CasADi symbols ({said[0]}). "
            f"Write it as {form} with CasADi's functions, and casadi.if_else in place of `if`."
        ) from error
    if size is not None and value.numel() != size:
        raise ModelError(f"its function must return {size} number(s), not {value.numel()}.")
    if holds_nan(value):
        raise ModelError("its function is not a number. Use CasADi's functions (casadi.sin), not those of math.")
    return value
