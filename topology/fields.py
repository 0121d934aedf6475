"""The kinds of field that a part can have.

A field's annotation says all that checking, saving and binding to CasADi need to know, so a new kind of part is
only a dataclass. Any number may be the name of a parameter instead.
"""

import dataclasses
import math
import numbers
import reprlib
import typing
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Literal

import casadi as ca
import numpy as np
from numpy.typing import NDArray

from .errors import ModelError, suggestion
from .spatial import Pose, rotation, symmetric

type Array = NDArray[np.float64]

ANY_LENGTH = -1
_LARGEST = 1e45  # products of a few such numbers stay finite


@dataclass(frozen=True)
class Numbers:
    """Numbers in one of the given shapes. `rule` returns what is wrong with their values, if anything."""

    wanted: str
    shapes: tuple[tuple[int, ...], ...]
    rule: Callable[[Array], str | None] | None = None
    geometry: Literal["position", "vector", "tensor", "rotation", "turn", "length"] | None = None
    parametric: bool = True

    def clean(self, value: object) -> Any:
        """The value as floats and parameter names in nested tuples."""
        cleaned = _nested(value, self.wanted, depth=2)
        shape = _shape(cleaned)
        if not any(_fits(shape, allowed) for allowed in self.shapes):
            raise ModelError(f"must be {self.wanted}, not {reprlib.repr(value)}.")
        if not self.parametric and (text := next((x for x in leaves(cleaned) if isinstance(x, str)), None)) is not None:
            raise ModelError(f"must be plain numbers, without parameters, but holds {reprlib.repr(text)}.")
        return cleaned


@dataclass(frozen=True)
class Names:
    """The name of a part in another section or, with a `count`, a list of such names."""

    section: str
    count: int | None = None

    def clean(self, value: object) -> Any:
        if self.count is None and isinstance(value, str):
            return value
        if self.count is not None and isinstance(value, list | tuple):
            fits = self.count in (ANY_LENGTH, len(value))
            if fits and all(isinstance(name, str) for name in value):
                return tuple(value)
        wanted = {None: "one name", ANY_LENGTH: "a list of names"}.get(self.count, f"a list of {self.count} names")
        raise ModelError(f"must be {wanted} from the {self.section}, not {reprlib.repr(value)}.")


@dataclass(frozen=True)
class Plain:
    """Anything else: a choice, a flag, a text or a Python callable."""

    hint: Any

    def clean(self, value: object) -> Any:
        if typing.get_origin(self.hint) is Literal:
            options = typing.get_args(self.hint)
            if not any(isinstance(value, type(option)) and value == option for option in options):
                raise ModelError(f"cannot be {reprlib.repr(value)}. {suggestion(value, map(str, options))}")
        if self.hint in (str, bool, int) and not isinstance(value, self.hint):
            raise ModelError(f"must be of type {self.hint.__name__}, not {reprlib.repr(value)}.")
        if typing.get_origin(self.hint) is Callable and not callable(value):
            raise ModelError(f"must be a Python function, not {reprlib.repr(value)}. A file cannot hold one.")
        return value


def _nested(value: object, wanted: str, depth: int) -> Any:
    if isinstance(value, ca.DM):
        value = value.full().squeeze()
    if hasattr(value, "__array__") and not isinstance(value, ca.SX | ca.MX):  # a column of a table, too
        value = np.asarray(value).tolist()
    if isinstance(value, str):
        return value
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        if not -_LARGEST < value < _LARGEST:  # type: ignore[operator]
            raise ModelError(f"must be finite and below {_LARGEST:g} in size, not {reprlib.repr(value)}.")
        return float(value)
    if depth and isinstance(value, list | tuple):
        return tuple(_nested(entry, wanted, depth - 1) for entry in value)
    raise ModelError(f"must be {wanted}, but holds {reprlib.repr(value)}.")


def _shape(value: Any) -> tuple[int, ...] | None:
    """None for ragged or empty lists."""
    if not isinstance(value, tuple):
        return ()
    inner = {_shape(entry) for entry in value}
    return (len(value), *shape) if len(inner) == 1 and (shape := inner.pop()) is not None else None


def _fits(shape: tuple[int, ...] | None, allowed: tuple[int, ...]) -> bool:
    if shape is None or len(shape) != len(allowed):
        return False
    return all(want in (have, ANY_LENGTH) for have, want in zip(shape, allowed, strict=True))


def leaves(value: Any) -> Iterator[Any]:
    """The single numbers or names in a cleaned value."""
    if isinstance(value, tuple):
        for entry in value:
            yield from leaves(entry)
    elif value is not None:
        yield value


def replaced(value: Any, meanings: Mapping[str, Any]) -> Any:
    """A cleaned value with other names, or numbers, in place of some of its names."""
    return (
        tuple(replaced(entry, meanings) for entry in value) if isinstance(value, tuple) else meanings.get(value, value)
    )


def evaluate(value: Any, parameters: Mapping[str, float]) -> Array:
    """A cleaned value as an array, with the parameters' values put in."""
    try:
        flat = [parameters[leaf] if isinstance(leaf, str) else leaf for leaf in leaves(value)]
    except KeyError as missing:
        (name,) = missing.args
        hint = suggestion(name, parameters) if parameters else "Write a number without quotes, or add the parameter."
        raise ModelError(f"holds {reprlib.repr(name)}, which is neither a number nor a parameter. {hint}") from None
    return np.array(flat, float).reshape(_shape(value) or ())


def bind(value: Any, symbols: Mapping[str, ca.SX]) -> ca.SX:
    """A cleaned value as a CasADi scalar, column or matrix in the parameters' symbols."""
    flat = list(leaves(value))
    if any(isinstance(leaf, str) for leaf in flat):
        column = ca.vertcat(*(symbols[leaf] if isinstance(leaf, str) else ca.SX(leaf) for leaf in flat))
    else:
        column = ca.SX(ca.DM(flat))
    shape = _shape(value) or ()
    return ca.reshape(column, shape[1], shape[0]).T if len(shape) == 2 else column


def unbind(value: ca.SX | None, holds: Numbers) -> Any:
    """A constant expression as a cleaned value."""
    if value is None:
        return None
    array = ca.evalf(value).full() + 0.0  # no negative zeros
    if not value.is_column():
        return holds.clean(array)
    return holds.clean(array.item() if array.size == 1 and () in holds.shapes else array.ravel())


def moved(value: Any, geometry: str | None, X: Pose) -> Any:
    """A bound value once the drawing that holds it has been moved by X."""
    if geometry == "rotation":
        return X.R if value is None else X.R @ rotation(value)
    match None if value is None else geometry:
        case "position":
            return X.R @ value + X.p if value.is_column() else value @ X.R.T + ca.repmat(X.p.T, value.size1(), 1)
        case "vector":
            return X.R @ value
        case "tensor":
            return symmetric(X.R @ (ca.diag(value) if value.is_column() else (value + value.T) / 2) @ X.R.T)
        case "turn":
            return X.R @ rotation(value) @ X.R.T
    return value


def _not_negative(value: Array) -> str | None:
    return "cannot be negative" if (value < 0).any() else None


def _positive(value: Array) -> str | None:
    return "must be above zero" if (value <= 0).any() else None


def _increasing(value: Array) -> str | None:
    if (stalled := np.flatnonzero(np.diff(value) <= 0)).size:
        return f"must increase, but {value[stalled[0] + 1]:g} follows {value[stalled[0]]:g}: sort them, without repeats"
    return None if len(value) > 1 else "needs at least two entries"


def _placement(value: Array) -> str | None:
    return next(filter(None, map(_not_zero, value[:, 3:6])), None)


def _not_zero(value: Array) -> str | None:
    return None if np.linalg.norm(value) > 1 / _LARGEST else "has no direction: give a vector that is not zero"


def _inertia(value: Array) -> str | None:
    matrix = np.diag(value) if value.ndim == 1 else value
    rounding = 1e-6 * abs(matrix).max()  # files hold six digits or so
    if abs(matrix - matrix.T).max() > rounding:
        return "must be a symmetric matrix"
    if (least := np.linalg.eigvalsh(matrix)[0]) < -rounding:
        return f"has a negative principal moment, {least:.6g}: no body has one, so check its signs"
    return None


def _rotation(value: Array) -> str | None:
    if value.ndim == 1:
        return None if math.isclose(np.linalg.norm(value), 1, abs_tol=1e-2) else "must be a quaternion of length 1"
    proper = np.allclose(value @ value.T, np.eye(3), atol=1e-9, rtol=0) and np.linalg.det(value) > 0
    return None if proper else "must be a rotation matrix to nine digits, or else a quaternion"


_THREE = "three numbers [x, y, z]"
_QUATERNION = "a quaternion [w, x, y, z] or a 3x3 matrix"
Number = Annotated[Any, Numbers("a number", ((),))]
NotNegative = Annotated[Any, Numbers("a number", ((),), _not_negative)]
Positive = Annotated[Any, Numbers("a number", ((),), _positive)]
Length = Annotated[Any, Numbers("a number", ((),), _positive, "length")]
Series = Annotated[Any, Numbers("a number or a list of numbers", ((), (ANY_LENGTH,)))]
Values = Annotated[Any, Numbers("a list of numbers", ((ANY_LENGTH,),))]
Times = Annotated[Any, Numbers("a list of times", ((ANY_LENGTH,),), _increasing, parametric=False)]
Masses = Annotated[Any, Numbers("a list of numbers", ((ANY_LENGTH,),), _not_negative)]
Edges = Annotated[Any, Numbers("three edge lengths", ((3,),), _not_negative)]
Position = Annotated[Any, Numbers(_THREE, ((3,),), None, "position")]
Positions = Annotated[Any, Numbers("a list of points [x, y, z]", ((ANY_LENGTH, 3),), None, "position")]
Vector = Annotated[Any, Numbers(_THREE, ((3,),), None, "vector")]
Direction = Annotated[Any, Numbers(_THREE, ((3,),), _not_zero, "vector")]
Inertia = Annotated[Any, Numbers("three moments or a 3x3 matrix", ((3,), (3, 3)), _inertia, "tensor")]
# A Rotation says where a frame's axes point. A Turn takes one drawn thing to another, so it moves as a tensor does.
Rotation = Annotated[Any, Numbers(_QUATERNION, ((4,), (3, 3)), _rotation, "rotation")]
Turn = Annotated[Any, Numbers(_QUATERNION, ((4,), (3, 3)), _rotation, "turn")]
Placement = Annotated[Any, Numbers("rows [x, y, z, axis x, axis y, axis z, angle]", ((ANY_LENGTH, 7),), _placement)]
BodyName = Annotated[str, Names("bodies")]
JointName = Annotated[str, Names("joints")]
PointName = Annotated[str, Names("points")]
TwoPoints = Annotated[Any, Names("points", 2)]


def schema(part: Any) -> dict[str, Numbers | Names | Plain]:
    """What each field of a dataclass holds. A plain `float` counts as a `Number`."""
    return _schema(part.__class__)


@cache
def _schema(kind: Any) -> dict[str, Numbers | Names | Plain]:
    hints = typing.get_type_hints(kind, include_extras=True)
    found: dict[str, Numbers | Names | Plain] = {}
    for field in dataclasses.fields(kind):
        hint = hints[field.name]
        if typing.get_origin(hint) is typing.Union:  # optional, or a number that may also be a parameter's name
            hint = typing.get_args(hint)[0]
        notes = getattr(Number if hint is float else hint, "__metadata__", ())
        found[field.name] = next((note for note in notes if isinstance(note, Numbers | Names)), Plain(hint))
    return found
