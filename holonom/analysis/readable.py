"""The open equations in SymPy and LaTeX."""

import re
from collections.abc import Iterable
from typing import Any

import casadi as ca
import sympy
from sympy.printing.latex import greek_letters_set

from dae import SYMBOLS, Terms
from topology import column

from .polynomials import Translator

_ESCAPES = str.maketrans(
    {mark: "\\" + mark for mark in "#$%&_{} "} | {"\\": r"\backslash{}", "^": r"\hat{}", "~": r"\sim{}", "\n": r"\ "}
)
_ROLES = {"p": "_parameter", "u": "_input"}


class Readable:
    """`terms` holds SymPy matrices. A symbol has its CasADi name, with a suffix if that is taken."""

    def __init__(self, equations: Terms[ca.SX], quaternions: list[list[int]]) -> None:
        entries, names = equations.entries(), equations.names
        self._latex_names: dict[Any, str] = {}
        symbols: dict[str, list[Any]] = {}
        for key in ("q", "v", "v_dot", "p", "u", "s", "lam", "t"):
            symbols[key] = [self._symbol(key, str(symbol)) for symbol in entries[key].nonzeros()]
        for symbol, name in zip(symbols["lam"], names.g, strict=True):
            self._latex_names[symbol] = rf"\lambda_{{{_typeset(name)}}}"
        expressions = {key: value for key, value in entries.items() if key not in SYMBOLS}
        flat = iter(
            Translator(symbols["p"], [[symbols["q"][k] for k in own] for own in quaternions]).translate(
                column(*(entries[key] for key in symbols)),
                [symbol for own in symbols.values() for symbol in own],
                column(*(value.T for value in expressions.values())),
            )
        )
        found = {key: sympy.Matrix(len(own), 1, own) for key, own in symbols.items()}
        for key, value in expressions.items():
            found[key] = sympy.Matrix(*value.shape, [next(flat) for _ in range(value.numel())])
        self.terms = Terms(names, **found | {key: found[key][0] for key in ("t", "kinetic", "potential")})

    def _symbol(self, key: str, name: str) -> Any:
        while (symbol := sympy.Symbol(name)) in self._latex_names:
            name += _ROLES.get(key, "_")
        stem, _, accent = name.rpartition("_")
        dotted = key in ("v", "v_dot") and accent in ("dot", "ddot")
        self._latex_names[symbol] = _typeset(stem, "\\" + accent) if dotted else _typeset(name)
        return symbol

    def latex(self) -> str:
        """A line for each velocity, with its terms in the order M v̇ = C + G + Q + E − G_cᵀλ; then the constraints."""
        terms, lines = self.terms, []
        for row in range(len(terms.v)):
            left = _sum(map(self._product, terms.M[row, :], terms.v_dot, strict=True))
            forces = map(self._text, [terms.C[row], terms.G[row], terms.Q[row], terms.E[row]])
            right = _sum([*forces, *map(self._product, -terms.G_c[:, row], terms.lam, strict=True)])
            lines.append(f"{left} &= {right}")
        slips = terms.G_c @ terms.v + terms.g_t
        lines += [f"{self._text(g if g != 0 else slip)} &= 0" for g, slip in zip(terms.g, slips, strict=True)]
        return "\\begin{aligned}\n" + " \\\\\n".join(line for line in lines if line != "0 &= 0") + "\n\\end{aligned}"

    def _text(self, expression: Any) -> str:
        return str(sympy.latex(expression, symbol_names=self._latex_names))

    def _product(self, factor: Any, unknown: Any) -> str:
        """With the unknown last, where SymPy would sort it in among the factors."""
        if factor.is_number:
            return self._text(factor * unknown)
        text = rf"\left({self._text(factor)}\right)" if factor.is_Add else self._text(factor)
        return rf"{text} \, {self._text(unknown)}"


def _sum(texts: Iterable[str]) -> str:
    return " ".join(text if text[0] == "-" else f"+ {text}" for text in texts if text != "0").removeprefix("+ ") or "0"


def _typeset(name: str, accent: str = "") -> str:
    """`theta1` as θ₁ and `k_spring` as k with a subscript. Any other name stays upright text."""
    found = re.fullmatch(r"(.+?)(?:[_.]([^\W_]+)|(\d+))?", name, re.DOTALL)
    assert found is not None

    def word(text: str) -> str:
        if text in greek_letters_set:
            return str(sympy.latex(sympy.Symbol(text)))
        return (
            text if text.isalnum() and (len(text) == 1 or text.isdigit()) else rf"\mathrm{{{text.translate(_ESCAPES)}}}"
        )

    base, index = word(found[1]), found[2] or found[3]
    return (f"{accent}{{{base}}}" if accent else base) + (f"_{{{word(index)}}}" if index else "")
