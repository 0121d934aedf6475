"""CasADi expressions as SymPy ones that a person would write.

SymPy's own simplification takes minutes on recursive dynamics, and leaves rounding noise standing. So an expression is
multiplied out here, with sines and cosines as powers of e^(iθ). That form is unique, and all that can cancel does.
"""

import cmath
import math
import operator
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from typing import Any

import casadi as ca
import sympy

from topology import ModelError

# A key holds the exponent of each generator in its own field of bits, so multiplying two terms adds their keys.
type Polynomial = dict[int, complex]

_BITS = 16
_ROUNDING = 1e-12
_MOST_PRODUCTS = 3_000_000
_MOST_TERMS = 600


def _flag(relation: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *sides: sympy.Piecewise((1, relation(*sides)), (0, True))


def _true(value: Any) -> Any:
    flag = isinstance(value, sympy.Piecewise) and [piece.expr for piece in value.args] == [1, 0]
    return value.args[0].cond if flag else sympy.Ne(value, 0)


_SAME = "exp log tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh erf erfinv floor sign sqrt"
_FUNCTIONS: dict[int, Callable[..., Any]] = {
    getattr(ca, f"OP_{name.upper()}"): getattr(sympy, name) for name in _SAME.split()
} | {
    ca.OP_POW: operator.pow,
    ca.OP_CONSTPOW: operator.pow,
    ca.OP_FABS: sympy.Abs,
    ca.OP_FMIN: sympy.Min,
    ca.OP_FMAX: sympy.Max,
    ca.OP_CEIL: sympy.ceiling,
    ca.OP_LOG1P: lambda a: sympy.log(1 + a),
    ca.OP_EXPM1: lambda a: sympy.exp(a) - 1,
    ca.OP_HYPOT: lambda a, b: sympy.sqrt(a**2 + b**2),
    ca.OP_FMOD: lambda a, b: sympy.sign(a) * sympy.Mod(abs(a), abs(b)),
    ca.OP_REMAINDER: lambda a, b: a - b * sympy.floor(a / b + sympy.S.Half),
    ca.OP_COPYSIGN: lambda a, b: sympy.Piecewise((-abs(a), b < 0), (abs(a), True)),
    ca.OP_LT: _flag(sympy.Lt),
    ca.OP_LE: _flag(sympy.Le),
    ca.OP_EQ: _flag(sympy.Eq),
    ca.OP_NE: _flag(sympy.Ne),
    ca.OP_NOT: _flag(lambda a: ~_true(a)),
    ca.OP_AND: _flag(lambda a, b: _true(a) & _true(b)),
    ca.OP_OR: _flag(lambda a, b: _true(a) | _true(b)),
    ca.OP_IF_ELSE_ZERO: lambda a, b: sympy.Piecewise((b, _true(a)), (0, True)),
}


class Translator:
    """Terms are collected over the `constants`. Each of the `quaternions`, four symbols, has unit length."""

    def __init__(self, constants: Iterable[Any], quaternions: Iterable[list[Any]]) -> None:
        self._constants, self._products = set(constants), 0
        self._keys: dict[tuple[Any, bool], int] = {}  # a generator is an expression, or with True its e^(i·)
        self._generators: list[tuple[Any, bool]] = []
        self._units = [
            (self._key(w), {0: 1 + 0j} | {2 * self._key(other): -1 + 0j for other in rest}) for w, *rest in quaternions
        ]

    def translate(self, inputs: ca.SX, symbols: list[Any], outputs: ca.SX) -> list[Any]:
        """Each entry of a dense column, with `symbols` for the `inputs`."""
        function = ca.Function("terms", [inputs], [outputs], {"cse": True})
        work: dict[int, Polynomial] = {}
        found = [sympy.S.Zero] * outputs.numel()
        for k in range(function.n_instructions()):
            code, sources, targets = (
                function.instruction_id(k),
                function.instruction_input(k),
                function.instruction_output(k),
            )
            if code == ca.OP_OUTPUT:
                found[targets[1]] = self._written(work[sources[0]])
            elif code == ca.OP_INPUT:
                work[targets[0]] = self._atom(symbols[sources[1]])
            elif code == ca.OP_CONST:
                value = function.instruction_constant(k)
                work[targets[0]] = {0: complex(value)} if abs(value) > 1e-150 else {}  # less only guards a square root
            else:
                work[targets[0]] = self._apply(code, *(work[source] for source in sources))
        return found

    def _apply(self, code: int, *arguments: Polynomial) -> Polynomial:
        a, b = arguments[0], arguments[-1]
        match code:
            case ca.OP_ADD:
                return _sum([*a.items(), *b.items()])
            case ca.OP_SUB:
                return _sum([*a.items(), *((key, -value) for key, value in b.items())])
            case ca.OP_NEG | ca.OP_TWICE:
                return self._times(a, {0: -1 if code == ca.OP_NEG else 2})
            case ca.OP_MUL | ca.OP_SQ:
                return self._times(a, b)
            case ca.OP_DIV | ca.OP_INV:
                inverse = {-k: 1 / c for k, c in b.items()} if len(b) == 1 else self._atom(1 / self._written(b))
                return inverse if code == ca.OP_INV else self._times(a, inverse)
            case ca.OP_SIN | ca.OP_COS:
                return self._wave(a, -0.5j if code == ca.OP_SIN else 0.5)
        if code not in _FUNCTIONS:
            raise ModelError("These equations call a function, such as a spline, that SymPy lacks. Use CasADi's form.")
        return self._atom(_FUNCTIONS[code](*map(self._written, arguments)))

    def _key(self, expression: Any, *, wave: bool = False) -> int:
        if (expression, wave) not in self._keys:
            self._keys[expression, wave] = 1 << _BITS * len(self._generators)
            self._generators.append((expression, wave))
        return self._keys[expression, wave]

    def _atom(self, expression: Any) -> Polynomial:
        if expression.is_number:
            return {0: complex(expression)} if expression != 0 else {}
        coefficient, rest = expression.as_coeff_Mul()
        base, power = rest.as_base_exp()
        return {int(power) * self._key(base) if power.is_Integer else self._key(rest): complex(coefficient)}

    def _powers(self, key: int) -> Iterator[tuple[Any, bool, int]]:
        for expression, wave in self._generators:
            if not key:
                return
            if power := _exponent(key, 1):
                yield expression, wave, power
            key = (key - power) >> _BITS

    def _wave(self, angle: Polynomial, weight: complex) -> Polynomial:
        """weight · e^(i·angle), plus its conjugate."""
        key, weight = 0, weight * cmath.exp(1j * angle.get(0, 0).real)
        for term in sympy.Add.make_args(self._written({k: c for k, c in angle.items() if k})):
            count, rest = term.as_coeff_Mul()
            if not count.is_Integer or abs(count) > 8:
                count, rest = sympy.sign(count), abs(count) * rest
            key += int(count) * self._key(rest, wave=True)
        weight = _rounded(weight)
        return _sum([(key, weight), (-key, weight.conjugate())])

    def _times(self, a: Polynomial, b: Polynomial) -> Polynomial:
        self._products += len(a) * len(b)
        if self._products > _MOST_PRODUCTS:
            raise _too_large()
        product = _sum((j + k, c * d) for j, c in a.items() for k, d in b.items())
        for key, square in self._units:
            product = _reduced(product, key, square)
        return product

    def _written(self, polynomial: Polynomial) -> Any:
        """With sums of angles or with products of sines, whichever is shorter."""
        if len(polynomial) > 2 * _MOST_TERMS:
            raise _too_large()
        plain, waves = {}, defaultdict[Any, int](int)
        for key in polynomial:
            plain[key] = sum(power * self._key(base) for base, wave, power in self._powers(key) if not wave)
            for base, wave, power in self._powers(key - plain[key]):
                waves[base] = max(waves[base], abs(power) * wave)
        forms = [self._with_sums(polynomial, plain)]
        if len(forms[0]) > 1 and waves and sum(waves.values()) <= 8:
            forms += self._with_products(polynomial, plain, list(waves))
        groups = defaultdict(list)
        for key, value in min(forms, key=len).items():
            factors = [(base**power, base.free_symbols <= self._constants) for base, _, power in self._powers(key)]
            moving, constant = (sympy.Mul(*(f for f, fixed in factors if fixed == want)) for want in (False, True))
            groups[moving].append(_number(value.real) * constant)
        whole = sympy.Add(*(sympy.factor_terms(sympy.Add(*own), clear=False) * part for part, own in groups.items()))
        return min(whole, sympy.factor_terms(whole, clear=False), key=sympy.count_ops) if len(groups) < 9 else whole

    def _with_sums(self, polynomial: Polynomial, plain: dict[int, int]) -> Polynomial:
        terms = {}
        for key, value in polynomial.items():
            angle = sympy.Add(*(power * base for base, _, power in self._powers(key - plain[key])))
            if key == plain[key]:
                terms[key] = value
            elif not angle.could_extract_minus_sign():
                terms |= {plain[key] + self._key(wave): complex(size) for size, wave in _waves(2 * value, angle)}
        return terms

    def _with_products(self, polynomial: Polynomial, plain: dict[int, int], angles: list[Any]) -> list[Polynomial]:
        pairs = {angle: (self._key(sympy.cos(angle)), self._key(sympy.sin(angle))) for angle in angles}
        terms = []
        for key, value in polynomial.items():
            own = {plain[key]: value}
            for angle, _, power in self._powers(key - plain[key]):
                for _ in range(abs(power)):
                    own = self._times(own, {pairs[angle][0]: 1, pairs[angle][1]: 1j if power > 0 else -1j})
            terms += [(k, complex(_rounded(c).real)) for k, c in own.items()]
        forms = [_sum(terms)] * 2
        for cosine, sine in pairs.values():
            forms = [_reduced(forms[0], cosine, {0: 1, 2 * sine: -1}), _reduced(forms[1], sine, {0: 1, 2 * cosine: -1})]
        return forms


def _exponent(key: int, generator: int) -> int:
    half = 1 << _BITS - 1
    return ((key + generator // 2) // generator + half) % (2 * half) - half


def _sum(terms: Iterable[tuple[int, complex]]) -> Polynomial:
    """Leaves out what cancels but for rounding."""
    sums, sizes = defaultdict[int, complex](complex), defaultdict[int, float](float)
    for key, value in terms:
        sums[key] += value
        sizes[key] += abs(value)
    return {key: value for key, value in sums.items() if abs(value) > _ROUNDING * sizes[key]}


def _reduced(polynomial: Polynomial, generator: int, square: Polynomial) -> Polynomial:
    """With `square` in place of the generator's square."""
    while high := [key for key in polynomial if _exponent(key, generator) > 1]:
        rest = dict(polynomial)
        lowered = [(key - 2 * generator, rest.pop(key)) for key in high]
        polynomial = _sum([*rest.items(), *((j + k, c * d) for j, c in lowered for k, d in square.items())])
    return polynomial


def _waves(value: complex, angle: Any) -> list[tuple[float, Any]]:
    """The real part of value · e^(i·angle). Parts drawn at an angle read best with that angle as a phase."""
    a, b = _rounded(value).real, -_rounded(value).imag
    if not a or not b or all(abs(float(f"{x:.6g}") - x) < _ROUNDING * abs(x) for x in (a, b)):
        return [(size, wave(angle)) for size, wave in ((a, sympy.cos), (b, sympy.sin)) if size]
    size, phase, wave = (a, math.atan(-b / a), sympy.cos) if abs(a) > abs(b) else (b, math.atan(a / b), sympy.sin)
    turns = _number(phase / math.pi)
    shift = turns * sympy.pi if turns.is_Rational else sympy.Float(f"{phase:.12g}", 15)
    return [(math.copysign(abs(value), size), wave(angle + shift))]


def _rounded(value: complex) -> complex:
    least = 10 * _ROUNDING * abs(value)
    return complex(*(part if abs(part) > least else 0.0 for part in (value.real, value.imag)))


def _number(value: float) -> Any:
    fraction = Fraction(value).limit_denominator(12)
    if abs(value) < 1e6 and abs(fraction - value) <= _ROUNDING * abs(value) and fraction.denominator % 5:
        return sympy.Rational(fraction)
    return sympy.Float(f"{value:.13g}", 15)


def _too_large() -> ModelError:
    return ModelError(
        "These equations are too long to read in SymPy. Use their CasADi form, or their values at a state."
    )
