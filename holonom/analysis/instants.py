"""The linear maps from rates and accelerations at one state."""

from collections.abc import Mapping, Sequence

import numpy as np

from constraints import RANK_TOLERANCE, Given, null_space
from dae import finite, motor_joints
from topology import Array, ModelError, blame, listing, look_up, require_names

from ..engine import Result
from ..results import State


class Instant:
    """Works in the dimensionless v̇ of a state's own equations."""

    def __init__(self, state: State) -> None:
        self.state, self.engine, self.model = state, state.engine, state.engine.model
        self.units, rows = self.engine.equations.v_units, self.engine.equations.rows
        bias, G = self._affine(self.engine.result("acceleration_violations"))
        self._bias, self._G = bias / rows.scales, G / rows.scales[:, None]

    def _affine(self, result: Result) -> tuple[Array, Array]:
        """A quantity at v̇ = 0, and its slopes. Those are taken at rest, so that no large terms cancel."""
        record, equations, n = self.state.record, self.engine.equations, len(self.units)
        x = np.tile(record.x[0], (n + 2, 1))
        x[1:, equations.q.numel() :][:, :n] = 0.0
        arguments = [record.t, x, record.near[0], record.u[0], record.p]
        if result.dynamic:
            arguments += [np.eye(n + 2, n, -2) * self.units, np.zeros(len(equations.rows))]
        (values,) = result.evaluate.over(n + 2, *arguments)
        return values[0], (values[2:] - values[1]).T

    def _of(self, names: Sequence[str]) -> tuple[Array, Array, Array]:
        """The accelerations of joints or points: at v̇ = 0, their slopes, and their units."""
        parts = [self._affine(self.engine.result("acceleration", name)) for name in names]
        space = self.engine.space
        scales = space.chart.scales(self.model.size)[1]
        units = [scales[space.rates[name]] if name in space.rates else [self.model.size] * 3 for name in names]
        return (
            np.concatenate([np.zeros(0), *(value for value, _ in parts)]),
            np.vstack([self._G[:0], *(slopes for _, slopes in parts)]),
            np.concatenate([np.zeros(0), *units]),
        )

    def nearest(self, rates: Mapping[str, Array], deviations: Mapping[str, float]) -> Array:
        """The v whose joints' rates are nearest to the given ones, by least squares in their deviations."""
        state, equations = self.state, self.engine.equations
        _, slopes, units = self._of(list(rates))
        spreads = np.concatenate([np.full(len(rates[name]), deviations.get(name, np.nan)) for name in rates])
        spreads, Z = np.where(np.isnan(spreads), units, spreads), null_space(self._G)
        misses = np.concatenate([rate - state.rate(name) for name, rate in rates.items()]) / spreads
        change = Z @ np.linalg.lstsq(slopes @ Z / spreads[:, None], misses, 1e-10)[0]
        return state.record.x[0, equations.q.numel() :][: len(change)] + change * self.units  # type: ignore[no-any-return]

    def fitted(self, accelerations: Given) -> Array:
        """The v̇ with the given accelerations. What they leave open accelerates as it would with no input."""
        wanted = [np.zeros(0)]
        for name, value in accelerations.items():
            size = self.engine.result("acceleration", name).shape[0]
            with blame(f"The acceleration of {name!r}:"):
                wanted.append(finite(value, "its values").ravel())
                if len(wanted[-1]) != size:
                    raise ModelError(f"give {size} number(s), not {len(wanted[-1])}.")
        value, slopes, units = self._of(list(accelerations))
        A = np.vstack([self._G, slopes / units[:, None]])
        b = np.concatenate([-self._bias, (np.concatenate(wanted) - value) / units])
        found = np.linalg.lstsq(A, b, RANK_TOLERANCE)[0]
        if abs(A @ found - b).max(initial=0) > 10 * RANK_TOLERANCE * abs(b).max(initial=0):
            raise ModelError(
                f"The accelerations given for {listing(accelerations)} conflict with the constraints. "
                "Give no more than the mechanism has freedoms, for joints and points that can move at this pose."
            )
        if (Z := null_space(A)).size:
            balance, M = (self.units * part.T for part in self._affine(self.engine.result("balance")))
            found -= Z @ np.linalg.solve(Z.T @ M @ Z, Z.T @ (balance + M @ found))
        return found * self.units

    def jacobian(self, point: str, joints: Sequence[str] | None) -> Array:
        """See `System.jacobian`."""
        model = self.model
        if joints is None:
            joints = [*dict.fromkeys(motor_joints(model).values())] or [*model.joints]
        joints = [name for name in require_names(joints, "joints") if look_up(model.moves, name, "joint")]
        Z, (_, rates, units) = null_space(self._G), self._of(joints)
        rates, moves = rates @ Z / units[:, None], self._affine(self.engine.result("point_acceleration", point))[1] @ Z
        if abs(moves @ null_space(rates)).max(initial=0) > 100 * RANK_TOLERANCE * model.size:
            raise ModelError(
                f"The point {point!r} can move while {listing(joints) or 'no joints'} stand still, so it has no "
                "Jacobian by them. Name more joints, or move away from this singular pose."
            )
        return moves @ np.linalg.pinv(rates, RANK_TOLERANCE) / units
