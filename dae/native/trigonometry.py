"""Sines and cosines as polynomials. In line, they take a fraction of the time of calls to the C library."""

import math
from functools import cache

import casadi as ca
import numpy as np

_TERMS = 9
# In parts so short that their products with a count of turns are exact (Cody and Waite).
_PI = (3.1415926218032837, 3.178650942459171e-08, 1.2246467991473532e-16)


@cache
def _sine_and_cosine() -> ca.Function:
    """From those of half the angle, which repeat after half a turn but for a sign that then cancels."""
    angle = ca.SX.sym("angle")
    turns, half = ca.floor(angle * (1 / math.tau) + 0.5), 0.5 * angle
    for part in _PI:
        half = half - turns * part
    square, series = half * half, []
    for odd in (1, 0):
        taylor = np.polynomial.Polynomial([(-1) ** k / math.factorial(2 * k + odd) for k in range(1, 15)])
        short = taylor.convert([0, (math.pi / 2) ** 2], np.polynomial.Chebyshev).truncate(_TERMS - odd)
        powers = short.convert(kind=np.polynomial.Polynomial).coef[::-1]
        series.append(1 + square * ca.polyval(ca.SX(ca.DM(powers)), square))
    sine, cosine = half * series[0], series[1]
    return ca.Function("sine_and_cosine", [angle], [2 * sine * cosine, 1 - 2 * sine * sine])


def with_polynomials(function: ca.Function) -> ca.Function:
    """The same function, to rounding."""
    operations = [function.instruction_id(k) for k in range(function.n_instructions())]
    if ca.OP_CALL in operations or not {ca.OP_SIN, ca.OP_COS} & set(operations):
        return function
    inputs, outputs = function.sx_in(), [ca.SX(function.sparsity_out(i)) for i in range(function.n_out())]
    registers: dict[int, ca.SX] = {}
    pairs: dict[int, tuple[ca.SX, list[ca.SX]]] = {}  # each keeps its angle alive, and so its hash unique
    for k, operation in enumerate(operations):
        sources, targets = function.instruction_input(k), function.instruction_output(k)
        if operation == ca.OP_OUTPUT:
            outputs[targets[0]].nz[targets[1]] = registers[sources[0]]
            continue
        if operation == ca.OP_INPUT:
            value = inputs[sources[0]].nz[sources[1]]
        elif operation == ca.OP_CONST:
            value = ca.SX(function.instruction_constant(k))
        elif operation in (ca.OP_SIN, ca.OP_COS):
            angle = registers[sources[0]]
            if (key := angle.element_hash()) not in pairs:
                pairs[key] = angle, _sine_and_cosine().call([angle])
            value = pairs[key][1][operation == ca.OP_COS]
        else:
            operands = [registers[source] for source in sources]
            value = ca.SX.unary(operation, operands[0]) if len(operands) == 1 else ca.SX.binary(operation, *operands)
        registers[targets[0]] = value
    return ca.Function(function.name(), inputs, outputs, function.name_in(), function.name_out())
