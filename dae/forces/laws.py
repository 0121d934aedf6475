"""Calls a user's Python function on CasADi symbols."""

from collections.abc import Callable
from typing import Any

import casadi as ca

import topology


def traced(function: Callable[..., Any], size: int, **arguments: Any) -> ca.SX:
    """The `size` numbers that a function returns. It gets as many of the `arguments` as it needs, and at least one."""
    names, taken = list(arguments), list(arguments.values())[: max(1, topology.arity(function))]
    forms = " or ".join(f"f({', '.join(names[: count + 1])})" for count in range(len(names)))
    return topology.traced(function, *taken, form=forms, size=size)
