"""MJCF: MuJoCo's compiled model as bodies, joints and exact constraints."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.polynomial import Polynomial

from topology import GROUND, Array

from .draft import Draft
from .frames import Frame, from_quaternion
from .mjcf_forces import Names, add_forces
from .mjcf_parser import compiled
from .source import Tag

_KINDS = ("floating", "spherical", "prismatic", "revolute")  # by mjtJoint


def read_mjcf(root: Tag, path: Path, *, floating: bool | None) -> Draft:
    """The model drawn with every hinge and slide at zero. Those with a `ref` start there, as in MuJoCo."""
    draft = Draft(root.word("model", path.stem))
    model = compiled(root, path, draft)
    reader = _Reader(draft, model)
    for body in range(1, model.nbody):
        reader.add_body(body, floating=floating)
    reader.add_markers()
    for equality in range(model.neq):
        reader.add_equality(equality)
    reader.weld()
    add_forces(draft, model, reader.names)
    return draft


def _frame(position: Array, wxyz: Array) -> Frame:
    return from_quaternion(position, np.roll(wxyz, -1))


class _Reader:
    """Goes through the model's arrays, in which parents come before their children."""

    def __init__(self, draft: Draft, model: Any) -> None:
        import mujoco  # type: ignore[import-untyped, import-not-found, unused-ignore]

        self.draft, self.model, self.mujoco = draft, model, mujoco
        self.names = Names([GROUND], {}, [], {name[7:] for name, bit in _bits(mujoco) if bit & model.opt.disableflags})
        self.frames = [Frame()]
        # Loops that close at `ref` are open at zero, so the start must name every joint, or assembly would move some.
        self.pinned = model.neq and model.qpos0[model.jnt_qposadr[model.jnt_type >= 2]].any()
        self.welds: list[tuple[str, str, str, str, Frame]] = []
        draft.gravity = np.zeros(3) if "GRAVITY" in self.names.disabled else model.opt.gravity.copy()

    def add_body(self, index: int, *, floating: bool | None) -> None:
        """A body and its joints. Where it has several, a massless body lies between each and the next."""
        draft, model, body = self.draft, self.model, self.model.body(index)
        above = model.body_parentid[index]
        X_WL, steps = self.frames[above] @ _frame(body.pos, body.quat), []
        for joint in range(body.jntadr[0], body.jntadr[0] + body.jntnum[0]):
            kind, axis = _KINDS[model.jnt_type[joint]], X_WL.R @ model.jnt_axis[joint]
            X_WF, ref = X_WL @ Frame(p=model.jnt_pos[joint]), float(model.qpos0[model.jnt_qposadr[joint]])
            keys: dict[str, Any] = {"axis": axis, "coordinate": ref or None} if kind in _KINDS[2:] else {}
            if self.pinned and kind != "floating":
                keys["coordinate"] = ref if keys else [1, 0, 0, 0]
            steps.append((joint, kind, X_WF, keys))
            if kind == "prismatic":  # back from `ref`, where the file draws it, to zero
                X_WL = Frame(p=-ref * axis) @ X_WL
            elif kind == "revolute":
                turn = from_quaternion(X_WF.p, np.append(np.sin(-ref / 2) * axis, np.cos(ref / 2)))
                X_WL = turn @ Frame(p=-X_WF.p) @ X_WL if ref else X_WL
        X_LC, parent = _frame(body.ipos, body.iquat), self.names.bodies[above]
        name = draft.link(body.name or f"body{index}", X_WL, float(body.mass[0]), X_LC, np.diag(body.inertia))
        self.frames.append(X_WL)
        self.names.bodies.append(name)
        for joint, kind, X_WF, keys in steps:
            label, child = model.joint(joint).name or f"joint{joint}", name
            if joint != steps[-1][0]:
                child = draft.add("bodies", f"{label}_carrier", mass=0, center=X_WF.p)
            if kind == "floating" and floating is False:
                draft.joint(label, "fixed", parent, child, X_WF)
            else:
                self.names.joints[joint] = draft.joint(label, kind, parent, child, X_WF, None, **keys)
            parent = child
        if not steps:
            kind = "floating" if floating and not above else "fixed"
            self.welds.append((f"{name}_mount", kind, parent, name, X_WL))

    def weld(self) -> None:
        """Joins the bodies that have no joint to their parents. It comes last, so that the file's names come first."""
        for name, kind, parent, child, X_WF in self.welds:
            self.draft.joint(name, kind, parent, child, X_WF)

    def add_markers(self) -> None:
        """Sites as points, and primitive geoms as shapes."""
        model, bodies = self.model, self.names.bodies
        for index in range(model.nsite):
            body, X_WS = self._site(index)
            name = model.site(index).name or f"site{index}"
            self.names.sites.append(self.draft.add("points", name, body=body, at=X_WS.p))
        for index, body in enumerate(model.geom_bodyid):
            a, b, c = 2 * model.geom_size[index]
            forms = {
                "SPHERE": ("sphere", (a, a, a)),
                "ELLIPSOID": ("sphere", (a, b, c)),
                "CAPSULE": ("cylinder", (a, a, b + a / 2)),
                "CYLINDER": ("cylinder", (a, a, b)),
                "BOX": ("box", (a, b, c)),
            }
            if form := forms.get(self.mujoco.mjtGeom(model.geom_type[index]).name.removeprefix("mjGEOM_")):
                X_WS = self.frames[body] @ _frame(model.geom_pos[index], model.geom_quat[index])
                self.draft.shape(bodies[body], *form, X_WS)

    def _site(self, index: int) -> tuple[str, Frame]:
        model, body = self.model, self.model.site_bodyid[index]
        return self.names.bodies[body], self.frames[body] @ _frame(model.site_pos[index], model.site_quat[index])

    def add_equality(self, index: int) -> None:
        """An equality, which MuJoCo holds softly, as an exact joint or constraint."""
        draft, model = self.draft, self.model
        name, data = model.eq(index).name or f"equality{index}", model.eq_data[index]
        kind = self.mujoco.mjtEq(model.eq_type[index]).name.removeprefix("mjEQ_").lower()
        one, two = model.eq_obj1id[index], model.eq_obj2id[index]
        if not model.eq_active0[index] or self.names.disabled & {"EQUALITY", "CONSTRAINT"}:
            return
        if kind in ("connect", "weld"):
            if model.eq_objtype[index] == self.mujoco.mjtObj.mjOBJ_SITE:
                (parent, X_WF), (child, X_WM) = self._site(one), self._site(two)
            else:
                parent, child = self.names.bodies[one], self.names.bodies[two]
                near, far = Frame(p=data[:3]), Frame(p=data[3:6])
                if kind == "weld":  # whose first anchor is the one on the second body
                    near, far = _frame(data[3:6], data[6:10]), near
                X_WF, X_WM = self.frames[one] @ near, self.frames[two] @ far
            draft.joint(name, "fixed" if kind == "weld" and data[10] else "spherical", parent, child, X_WF, X_WM)
        elif kind == "joint":
            x0, y0 = model.qpos0[model.jnt_qposadr[[two, one]]]
            if two < 0:
                draft.add("constraints", name, type="driver", joint=self.names.joints[one], speed=0)
                draft.joints[self.names.joints[one]]["coordinate"] = y0 + data[0]
            else:
                law = y0 + Polynomial(data[:5])(Polynomial([-x0, 1]))
                draft.couple(name, self.names.joints[two], self.names.joints[one], law.trim().coef)
        elif kind == "tendon" and two < 0 and (ends := self.names.ends(model, one)):
            draft.add("constraints", name, type="distance", between=ends, length=model.tendon_length0[one] + data[0])
        else:
            draft.omit(f"{kind} equalities", name)


def _bits(mujoco: Any) -> list[tuple[str, int]]:
    return [(name, int(bit)) for name, bit in mujoco.mjtDisableBit.__members__.items() if name.startswith("mjDSBL_")]
