"""The forces of a compiled MuJoCo model: passive ones, tendons and actuators, and a note of all the others."""

from typing import Any, NamedTuple

import numpy as np

from .draft import SINGLE, Draft

_SITE_WRAP = 3  # mjWRAP_SITE


class Names(NamedTuple):
    """The draft's names for MuJoCo's numbers, and the option flags that are disabled."""

    bodies: list[str]
    joints: dict[int, str]
    sites: list[str]
    disabled: set[str]

    def ends(self, model: Any, tendon: int) -> list[str] | None:
        """The two points of a tendon that runs straight from one site to another."""
        path = slice(model.tendon_adr[tendon], model.tendon_adr[tendon] + model.tendon_num[tendon])
        straight = model.wrap_type[path].tolist() == [_SITE_WRAP] * 2
        return [self.sites[site] for site in model.wrap_objid[path]] if straight else None

    def on(self, *flags: str) -> bool:
        """Whether none of these is disabled."""
        return self.disabled.isdisjoint(flags)


def add_forces(draft: Draft, model: Any, names: Names) -> None:
    """Everything but the tree and the equalities."""
    for index, joint in names.joints.items():
        _add_passive(draft, model, names, index, joint)
    for index in range(model.ntendon):
        _add_tendon(draft, model, names, index)
    for index in range(model.nactuator):
        _add_actuator(draft, model, names, index)
    for index in (np.flatnonzero(model.body_gravcomp[1:]) + 1).tolist():
        if names.on("SPRING") or names.on("DAMPER"):
            draft.lift(names.bodies[index], model.body_gravcomp[index])
    for body in _touching(model) if names.on("CONTACT", "CONSTRAINT") else ():
        draft.omit("contact", names.bodies[body])
    for index in range(model.nflex):
        draft.omit("flexible bodies", f"flex{index}")
    if model.opt.density or model.opt.viscosity:
        draft.omit("the drag of the medium", "option")
    if model.nplugin:
        draft.omit("MuJoCo's plugins", "extension")


def _touching(model: Any) -> list[int]:
    """The bodies that can touch another, after MuJoCo's filters: the bit masks, and parent against child."""
    found = set(model.geom_bodyid[np.concatenate([model.pair_geom1, model.pair_geom2])].tolist())
    rows = np.column_stack([model.body_weldid[model.geom_bodyid], model.geom_contype, model.geom_conaffinity])
    welds, types, affinities = np.unique(rows, axis=0).T
    parents = model.body_weldid[model.body_parentid[welds]]
    for weld, parent, own, affinity in zip(welds, parents, types, affinities, strict=True):
        related = (welds == weld) | ((welds == parent) & (parent > 0)) | ((parents == weld) & (weld > 0))
        if (((own & affinities) | (affinity & types)).astype(bool) & ~related).any():
            found.add(int(weld))
    return sorted(found - {0})


def _add_passive(draft: Draft, model: Any, names: Names, index: int, joint: str) -> None:
    dof = model.jnt_dofadr[index]
    draft.passive(
        joint,
        stiffness=model.jnt_stiffness[index] * names.on("SPRING"),
        rest=model.qpos_spring[model.jnt_qposadr[index]] if draft.joints[joint]["type"] in SINGLE else 0,
        damping=model.dof_damping[dof] * names.on("DAMPER"),
        friction=model.dof_frictionloss[dof] * names.on("FRICTIONLOSS", "CONSTRAINT"),
    )
    _add_armature(draft, joint, model.dof_armature[dof])
    if model.jnt_limited[index] and names.on("LIMIT", "CONSTRAINT"):
        draft.limit(joint, *model.jnt_range[index])
    if model.jnt_stiffnesspoly[index].any() or model.dof_dampingpoly[dof].any() or model.jnt_springyield[index]:
        draft.omit("the nonlinear terms of springs and dampers", joint)
    if model.jnt_actfrclimited[index]:
        draft.omit("the ranges of actuators", joint)


def _add_armature(draft: Draft, joint: str, inertia: float) -> None:
    if inertia:
        draft.add("forces", f"{joint}_armature", type="armature", joint=joint, inertia=inertia)


def _add_tendon(draft: Draft, model: Any, names: Names, index: int) -> None:
    name, (rest, slack) = model.tendon(index).name or f"tendon{index}", model.tendon_lengthspring[index]
    stiffness = model.tendon_stiffness[index] * names.on("SPRING")
    damping = model.tendon_damping[index] * names.on("DAMPER")
    if stiffness or damping:
        if (ends := names.ends(model, index)) and (rest == slack or not stiffness):
            draft.add(
                "forces", name, type="spring", between=ends, stiffness=stiffness, damping=damping, rest_length=rest
            )
        else:
            draft.omit("springs in tendons that are fixed, wrapped or slack", name)
    others = ("limited", "frictionloss", "armature", "stiffnesspoly", "dampingpoly", "springyield", "capnum")
    if any(np.any(getattr(model, f"tendon_{key}")[index]) for key in others):
        draft.omit("the limits, friction, armature and nonlinear terms of tendons", name)


def _add_actuator(draft: Draft, model: Any, names: Names, index: int) -> None:
    """The effort is gear·(gain·input + b₀ + b₁·gear·q + b₂·gear·q̇), which covers motors and plain servos."""

    def own(key: str) -> Any:
        return getattr(model, f"actuator_{key}")[index]

    name = model.actuator(index).name or f"actuator{index}"
    joint = names.joints.get(own("trnid")[0]) if own("trntype") <= 1 else None
    if joint is None or draft.joints[joint]["type"] not in SINGLE:
        draft.omit("actuators that do not act on one hinge or slide", name)
        return
    gear = model.actuator_gear[own("outadr"), 0]
    draft.passive(joint, damping=gear**2 * own("damping") * names.on("DAMPER"))
    _add_armature(draft, joint, gear**2 * own("armature"))
    if not names.on("ACTUATION") or (0 <= own("group") < 31 and model.opt.disableactuator >> own("group") & 1):
        return
    if own("dyntype") or own("gaintype") or own("biastype") > 1:
        draft.omit("actuators with states or variable gains", name)
        return
    ratio = gear * own("gainprm")[0]
    draft.add("forces", name, type="motor", joint=joint, gear=None if ratio == 1 else ratio)
    b0, b1, b2 = own("biasprm")[:3] * own("biastype")
    if b1 or b2:
        gains = {"stiffness": -b1 * gear**2, "damping": -b2 * gear**2}
        draft.add("forces", f"{name}_servo", type="joint_spring", joint=joint, **gains)
    if b0:
        draft.add("forces", f"{name}_bias", type="effort", joint=joint, value=gear * b0)
    if model.actuator_ctrllimited[own("ctrladr")] or own("forcelimited"):
        draft.omit("the ranges of actuators", name)
    if own("delay") or own("dampingpoly").any():
        draft.omit("the delay and nonlinear damping of actuators", name)
