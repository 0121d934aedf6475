"""MJCF against MuJoCo itself."""

import math

import numpy as np
import pytest
from robots import PARALLELOGRAM_ACCELERATION, quietly, saved

import holonom as hn

mujoco = pytest.importorskip("mujoco")
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def mjcf(bodies, more=""):
    flags = '<flag contact="disable" refsafe="disable"/>'
    options = f'<option gravity="0.3 -0.2 -9" tolerance="0" iterations="200">{flags}</option>'
    return f"<mujoco>{options}<worldbody>{bodies}</worldbody>{more}</mujoco>"


def random_tree(rng):
    def numbers(size, low=-0.5, high=0.5):
        return " ".join(map(str, rng.uniform(low, high, size)))

    def joint(name, kind):
        passive = f'damping="{numbers(1, 0, 1)}" armature="{numbers(1, 0, 0.1)}"'
        if kind in ("hinge", "slide"):
            passive += (
                f' stiffness="{numbers(1, 0, 9)}" springref="{numbers(1)}" ref="{numbers(1)}" axis="{numbers(3)}"'
            )
        return f'<joint name="{name}" type="{kind}" {passive} pos="{"0 0 0" if kind == "free" else numbers(3)}"/>'

    choices = [(), ("hinge",), ("slide",), ("ball",), ("slide", "hinge", "hinge"), ("slide", "ball")]
    kinds = [[("free",), ("hinge",)][rng.integers(2)], ("hinge",), *rng.permutation(np.array(choices, object))]

    def body(k):
        joints = "".join(joint(f"j{k}_{i}", kind) for i, kind in enumerate(kinds[k]))
        geom = f'<geom type="box" size="{numbers(3, 0.05, 0.2)}" pos="{numbers(3)}" quat="{numbers(4)}"/>'
        below = "".join(body(child) for child in (2 * k + 1, 2 * k + 2) if child < len(kinds))
        pose = f'pos="{numbers(3)}" quat="{numbers(4)}" gravcomp="{k % 3 / 4}"'
        return f'<body name="b{k}" {pose}>{joints}{geom}<site name="s{k}" pos="{numbers(3)}"/>{below}</body>'

    return mjcf(
        body(0),
        """<compiler angle="radian"/>
        <tendon><spatial stiffness="30" damping="2" springlength="0.2">
          <site site="s3"/><site site="s6"/></spatial></tendon>
        <actuator><motor name="u0" joint="j1_0" gear="7" armature="0.01" damping="0.02"/>
          <position name="u1" joint="j1_0" kp="11" kv="2" gear="1.5"/></actuator>""",
    )


def assert_same_motion(state, model, data, tolerance):
    """The positions of all sites, and the accelerations of all hinges and slides."""
    for k in range(model.nsite):
        assert state.position(model.site(k).name) == pytest.approx(data.site_xpos[k], abs=1e-12)
    single = [model.joint(k) for k in range(model.njnt) if model.jnt_type[k] >= 2]
    ours, theirs = ([state.acceleration(j.name) for j in single], [data.qacc[j.dofadr[0]] for j in single])
    assert ours == pytest.approx(theirs, abs=tolerance * np.abs(theirs).max())


@pytest.mark.parametrize("seed", range(4))
def test_trees_accelerate_as_in_mujoco(tmp_path, seed):
    rng = np.random.default_rng(seed)
    text = random_tree(rng)
    model = mujoco.MjModel.from_xml_string(text)
    data = mujoco.MjData(model)
    mechanism = hn.load(saved(tmp_path, "tree.xml", text))
    coordinates, rates = {}, {}
    for joint in map(model.joint, range(model.njnt)):
        if joint.type[0] >= 2:
            data.qpos[joint.qposadr[0]] = coordinates[joint.name] = rng.uniform(-1, 1)
    mujoco.mj_forward(model, data)
    data.qvel[:], data.ctrl[:] = rng.uniform(-2, 2, model.nv), rng.uniform(-2, 2, model.nu)
    for joint in map(model.joint, range(model.njnt)):  # MuJoCo's angular velocities are in the child's axes
        own, R = data.qvel[joint.dofadr[0] :], data.xmat[joint.bodyid[0]].reshape(3, 3)
        if joint.type[0] == 0:
            rates[joint.name] = np.concatenate([own[:3], R @ own[3:6]])
        else:
            rates[joint.name] = R @ own[:3] if joint.type[0] == 1 else own[0]
    mujoco.mj_forward(model, data)
    system = hn.System(mechanism)
    state = system.assemble(coordinates, rates, inputs={"u0": data.ctrl[0], "u1": data.ctrl[1]})
    assert_same_motion(state, model, data, 1e-10)
    mechanism.save(tmp_path / "tree.toml")
    assert hn.load(tmp_path / "tree.toml") == mechanism


CRANK = '<inertial pos="0 0 -0.5" mass="1" diaginertia="0.08333333333333333 0.08333333333333333 1e-9"/>'


def parallelogram(closure, ref=0):
    return f"""<mujoco><worldbody>
      <body name="left"><joint name="A" axis="0 1 0" ref="{ref}"/>{CRANK}
        <body name="coupler" pos="0 0 -1"><joint name="B" axis="0 1 0"/><site name="one" pos="2 0 0"/>
          <inertial pos="1 0 0" mass="1" diaginertia="1e-9 0.3333333333333333 0.3333333333333333"/></body></body>
      <body name="right" pos="2 0 0"><joint name="D" axis="0 1 0"/>{CRANK}<site name="two" pos="0 0 -1"/></body>
    </worldbody><equality>{closure}</equality></mujoco>"""


@pytest.mark.parametrize(
    "closure", ['<connect body1="coupler" body2="right" anchor="2 0 0"/>', '<connect site1="one" site2="two"/>']
)
def test_a_loop_is_closed_as_drawn_where_a_hinge_reads_its_ref(tmp_path, closure):
    system = hn.System(hn.load(saved(tmp_path, "loop.xml", parallelogram(closure, ref=30))))
    drawn = system.assemble()
    assert [drawn.coordinate(name) for name in "ABD"] == pytest.approx([math.radians(30), 0, 0], abs=1e-12)
    assert drawn.position("one") == pytest.approx([2, 0, -1])
    assert system.assemble({"A": math.radians(60)}).acceleration("D") == pytest.approx(PARALLELOGRAM_ACCELERATION)


def arm(name, base, count):
    rng, text = np.random.default_rng(count), ""
    for k in reversed(range(count)):
        axis, pos, quat, site = (" ".join(map(str, rng.uniform(-0.4, 0.4, size))) for size in (3, 3, 4, 3))
        joint = f'<joint name="{name}{k}" axis="{axis}" ref="{10 * k}"/>'
        text = f"""<body name="{name}{k}" pos="{pos if k else base}" quat="{quat}">{joint}
          <geom size="0.07" pos="{site}"/><site name="{name}{k}_site" pos="{site}" quat="{quat}"/>{text}</body>"""
    return text


@pytest.mark.parametrize(
    ("equality", "lost"),
    [
        ('<connect body1="a4" body2="b3" anchor="0.1 0.2 0.3"/>', 3),
        ('<weld body1="a4" body2="b3" anchor="0.1 0.2 0.3"/>', 6),
        ('<weld body1="a4" body2="b3" anchor="0.1 0 0" relpose="0.2 0.1 0 1 0.3 0.2 0.1"/>', 6),
        ('<weld site1="a4_site" site2="b3_site"/>', 6),
        ('<weld body1="a4" torquescale="0"/>', 3),
        ('<joint joint1="a2" joint2="b1" polycoef="0.1 -2 0.5 0.3 0.1"/>', 1),
        ('<joint joint1="a2" polycoef="0.3"/>', 1),
        ('<tendon tendon1="rod" polycoef="0.05"/>', 1),
        ('<weld body1="a4" active="false"/>', 0),
    ],
)
def test_equalities_are_the_stiff_limit_of_mujocos(tmp_path, equality, lost):
    rod = '<tendon><spatial name="rod"><site site="a4_site"/><site site="b3_site"/></spatial></tendon>'
    text = mjcf(arm("a", "0 0 0", 5) + arm("b", "0.1 0.1 0", 4), f"{rod}<equality>{equality}</equality>")
    system = hn.System(hn.load(saved(tmp_path, "loop.xml", text)))
    state = system.assemble()
    model = mujoco.MjModel.from_xml_string(text)
    model.eq_solimp[:, :2] = 0.9999  # as hard as MuJoCo allows; its regulariser is then scaled down further
    for weights in (model.body_invweight0, model.dof_invweight0, model.tendon_invweight0):
        weights[:] *= 1e-6
    data = mujoco.MjData(model)
    data.qpos[:] = [state.coordinate(model.joint(k).name) for k in range(model.njnt)]
    mujoco.mj_forward(model, data)
    assert system.dof == 9 - lost
    assert abs(data.efc_pos).max(initial=0) < 1e-10
    assert_same_motion(state, model, data, 1e-6)


ROD = f'<joint name="hinge" axis="0 1 0"/><inertial pos="0.5 0 0" mass="1" diaginertia="1e-9 {1 / 12} {1 / 12}"/>'


def test_missing_meshes_and_textures_stop_nothing_and_includes_are_read(tmp_path):
    assets = """<asset><mesh file="absent.stl"/><texture name="t" type="2d" file="absent.png"/>
      <material name="m" texture="t"/></asset>"""
    (tmp_path / "parts").mkdir()
    saved(tmp_path, "parts/all.xml", '<mujoco><include file="assets.xml"/></mujoco>')
    saved(tmp_path, "parts/assets.xml", f"<mujoco>{assets}</mujoco>")
    mesh = '<geom type="mesh" mesh="absent" material="m" contype="0" conaffinity="0"/>'
    text = f'<mujoco><include file="parts/all.xml"/><worldbody><body>{ROD}{mesh}</body></worldbody></mujoco>'
    state = hn.System(hn.load(saved(tmp_path, "rod.xml", text))).assemble()
    assert state.acceleration("hinge") == pytest.approx(14.715)


def test_a_mesh_that_is_there_gives_the_mass(tmp_path):
    (tmp_path / "meshes").mkdir()
    saved(tmp_path, "meshes/corner.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n")
    text = """<mujoco><compiler meshdir="meshes"/><asset><mesh file="corner.obj"/></asset><worldbody>
      <body name="corner"><freejoint/><geom type="mesh" mesh="corner" density="6"/></body></worldbody></mujoco>"""
    path = saved(tmp_path, "corner.xml", text)
    assert hn.load(path).bodies["corner"].mass == pytest.approx(1)
    assert (hn.System(hn.load(path)).dof, hn.System(hn.load(path, floating=False)).dof) == (6, 0)
    (tmp_path / "meshes/corner.obj").unlink()
    with pytest.raises(hn.ModelError, match=r"mass of missing meshes.*'corner'"):
        hn.load(path)


def test_one_warning_names_all_that_is_left_out(tmp_path):
    text = """<mujoco><option viscosity="1"/><worldbody><geom type="plane" size="1 1 1"/>
      <body name="ball"><joint name="neck" type="ball" stiffness="2"/><geom size="0.1"/><site name="s"/></body>
      </worldbody><actuator><motor name="thrust" site="s"/></actuator></mujoco>"""
    with pytest.warns(UserWarning) as caught:
        hn.load(saved(tmp_path, "ball.xml", text))
    (message,) = (str(warning.message) for warning in caught)
    assert all(word in message for word in ("contact ('ball')", "'neck'", "'thrust'", "medium"))


@pytest.mark.parametrize(
    ("bodies", "message"),
    [
        ('<body><joint typ="hinge"/></body>', "MuJoCo refuses.*typ"),
        ('<replicate count="999">' * 3 + '<geom size="1"/>' + "</replicate>" * 3, "limit"),
        ('<body pos="0 nan 0"/>', "Line 1.*'pos'"),
        ('<include file="none.xml"/>', "'none.xml', which does not exist"),
        ('<include file="bad.xml"/>', "includes itself"),
    ],
)
def test_faults_and_blow_ups_are_refused(tmp_path, bodies, message):
    with pytest.raises(hn.ModelError, match=message):
        quietly(saved(tmp_path, "bad.xml", mjcf(bodies)))
