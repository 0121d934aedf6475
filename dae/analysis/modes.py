"""A linear model and its modes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from topology import Array

type Complex = NDArray[np.complex128]


@dataclass(frozen=True, eq=False)
class Linearization:
    """ż = A z + B u for small departures z of the `states` and u of the `inputs`, in SI units.

    `C` and `D` give all states as outputs, so `scipy.signal.StateSpace(*linear.matrices)` is the model. A mode is a
    real eigenvalue or a conjugate pair. The modes run from the slowest to the quickest.
    """

    A: Array
    B: Array
    states: tuple[str, ...]
    inputs: tuple[str, ...]
    steady: bool  # whether A stays the same along the motion: if not, its eigenvalues say nothing of stability
    _poses: dict[str, Array]  # each joint's departure, from z

    @property
    def C(self) -> Array:
        """The identity."""
        return np.eye(len(self.A))

    @property
    def D(self) -> Array:
        """Zeros."""
        return np.zeros(self.B.shape)

    @property
    def matrices(self) -> tuple[Array, Array, Array, Array]:
        """A, B, C and D."""
        return self.A, self.B, self.C, self.D

    @cached_property
    def _eigen(self) -> tuple[Complex, Complex]:
        values, vectors = (np.asarray(part, complex) for part in np.linalg.eig(self.A))
        order = np.lexsort((-values.imag, values.real, abs(values)))
        return values[order], vectors[:, order]

    @property
    def eigenvalues(self) -> Complex:
        """Of A [1/s], by increasing magnitude. A freedom that nothing restores gives zeros."""
        return self._eigen[0].copy()

    @property
    def _modes(self) -> Complex:
        return self.eigenvalues[self.eigenvalues.imag >= 0]

    @property
    def frequencies(self) -> Array:
        """The natural frequency |λ| of each mode [rad/s]."""
        return np.abs(self._modes)

    @property
    def damping_ratios(self) -> Array:
        """−Re λ / |λ| for each mode: 1 if it decays without swinging, and below 0 if it grows."""
        return -self._modes.real / np.where(self.frequencies > 0, self.frequencies, 1.0) + 0.0

    @property
    def mode_shapes(self) -> dict[str, Complex]:
        """By joint, its amplitude in each mode, scaled so that the largest of all joints is 1."""
        vectors = self._eigen[1][:, self.eigenvalues.imag >= 0]
        shapes = {name: pose @ vectors for name, pose in self._poses.items()}
        stacked = np.vstack([np.zeros((1, vectors.shape[1])), *shapes.values()])
        largest = stacked[abs(stacked).argmax(axis=0), np.arange(vectors.shape[1])]
        shapes = {name: shape / np.where(largest == 0, 1, largest) for name, shape in shapes.items()}
        return {name: shape[0] if len(shape) == 1 else shape.T for name, shape in shapes.items()}

    @property
    def stable(self) -> bool:
        """Whether no mode grows exponentially. One that is undamped, or that nothing restores, counts as stable."""
        sizes = abs(self.eigenvalues)
        zero = sizes <= 1e-6 * sizes.max(initial=0)  # rounding splits a double zero by its square root
        return bool((zero | (self.eigenvalues.real <= 1e-7 * sizes + 1e-12 * sizes.max(initial=0))).all())

    def __repr__(self) -> str:
        verdict = ("stable" if self.stable else "unstable") if self.steady else "not about a steady motion"
        return f"<Linearization with {len(self.states)} states and {len(self.inputs)} inputs: {verdict}>"
