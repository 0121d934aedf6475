"""Which motors act, and what they must do for a motion."""

from collections.abc import Mapping, Sequence

import numpy as np

from constraints import Given
from dae import Actuation, Efforts, Inputs, Motor, Moving, Record, Signals, motor_joints
from topology import Array, Model, ModelError, blame, listing, look_up, require_names

from .. import options
from ..results import Results

type Motors = Sequence[str] | Mapping[str, float]


def weights(model: Model, motors: Motors | None, inputs: Inputs | None, moved: Given | None) -> dict[str, float]:
    """By the name of an input, or of a joint that has none. `moved` has the joints whose motion is prescribed."""
    if motors is None:
        given, moved = (table if isinstance(table, Mapping) else {} for table in (inputs, moved))
        motors = [name for name in model.inputs or filter(model.moves.get, moved) if name not in given]
    found, by_joint = {}, {joint: name for name, joint in motor_joints(model).items()}
    for name in require_names(motors, "motors"):
        look_up(model.inputs | model.joints, name, "input or joint")
        with blame(f"Motor {name!r}:"):
            weight = options.number(motors[name], "weight", 1e-100) if isinstance(motors, Mapping) else 1.0
        found[name if name in model.inputs else by_joint.get(name, name)] = weight
    return found


def actuated(
    actuation: Actuation, motion: Results, v_dot: Array, weights: Mapping[str, float], inputs: Inputs | None
) -> tuple[Record, tuple[Array, Array]]:
    """The record of a motion with its inputs and its work, and v̇ and λ."""
    engine, record = motion.engine, motion.record
    model, (t, x, near), p = engine.model, record[:3], record.p
    u = engine.simulator.inputs(Signals(engine.kinematics, inputs, t), t, x, near, p)
    shares, moving = np.zeros(u.shape[1]), Moving(t, x.copy(), v_dot)
    limits = {name: _limits(model, name, p) for name in weights}
    for name, weight in weights.items():
        own, (lower, upper) = model.input_places[name], limits[name]
        shares[own] = weight**-0.5
        u[:, own] = u[:, own].clip(np.nextafter(lower, upper), np.nextafter(upper, lower))  # where it has a slope
    efforts = actuation.efforts(moving, u, shares, p)
    if not efforts.fits.all():
        raise _unmade(motion, efforts, limits)
    for name, (lower, upper) in limits.items():
        efforts.u[:, model.input_places[name]] = efforts.u[:, model.input_places[name]].clip(lower, upper)
    power = efforts.power[:, 0]
    work = np.concatenate([[0.0], np.cumsum(np.diff(t) * (power[1:] + power[:-1]) / 2)])
    return record._replace(x=moving.x, work=work, u=efforts.u), (v_dot, efforts.lam)


def _limits(model: Model, name: str, p: Array) -> tuple[float, float]:
    motor = model.forces[name]
    if not isinstance(motor, Motor):
        return -np.inf, np.inf
    return (
        -np.inf if motor.lower is None else float(model.value(motor.lower, p)[0]),
        np.inf if motor.upper is None else float(model.value(motor.upper, p)[0]),
    )


def _unmade(motion: Results, efforts: Efforts, limits: Mapping[str, tuple[float, float]]) -> ModelError:
    engine, record, k = motion.engine, motion.record, int(efforts.fits.argmin())
    when, places = f" at t = {record.t[k]:.6g} s" * (len(record.t) > 1), engine.model.input_places
    for name, (lower, upper) in limits.items():
        for value in efforts.u[k, places[name]]:
            if not lower <= value <= upper:
                return ModelError(
                    f"The motor {name!r} needs an input of {value:.6g}{when}, past its limit of "
                    f"{np.clip(value, lower, upper):g}. Raise the limit, or ease the motion."
                )
    x, equations = record.x[k].copy(), engine.equations
    x[equations.q.numel() :][: equations.v.numel()] = np.nan_to_num(efforts.unborne[k]) * equations.v_units
    manifold = engine.manifold(record.p)
    joints = manifold.moving(engine.from_tree(x, record.near[k], record.p)[1] / manifold.units)
    subject = f"The motors {listing(limits)} cannot make" if limits else "There is no motor to make"
    return ModelError(
        f"{subject} this motion{when}: nothing supplies the effort for the freedom that moves {joints}. "
        "Add a motor on one of these joints, or keep away from poses where the motors have no leverage."
    )
