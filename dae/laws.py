"""Calls a user's Python function on CasADi symbols."""

import inspect
from collections.abc import Callable
from typing import Any

import casadi as ca

from topology import ModelError, column, spatial

type Law = Callable[..., Any]


def traced(function: Law, size: int, **arguments: Any) -> ca.SX:
    """The `size` numbers that a function returns. It gets the first of the `arguments`, and as many more as it needs."""
    try:
        value = column(function(*list(arguments.values())[: max(1, _required_arguments(function))]))
    except ModelError:
        raise
    except (TypeError, RuntimeError, ValueError) as error:
        names = list(arguments)
        forms = " or ".join(f"f({', '.join(names[: count + 1])})" for count in range(len(names)))
        raise ModelError(
            f"its function fails on CasADi symbols ({str(error).strip().rpartition('\n')[2]}). "
            f"Write it as {forms} with CasADi's functions, and casadi.if_else in place of `if`."
        ) from error
    if value.numel() != size:
        raise ModelError(f"its function must return {size} number(s), not {value.numel()}.")
    if spatial.holds_nan(value):
        raise ModelError("its function is not a number. Use CasADi's functions (casadi.sin), not those of math.")
    return value


def _required_arguments(function: Law) -> int:
    if isinstance(function, ca.Function):
        return function.n_in()
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        return 1
    return sum(one.default is one.empty and one.kind <= one.POSITIONAL_OR_KEYWORD for one in parameters)
