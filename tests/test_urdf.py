"""URDF against closed forms and its specification."""

import math

import numpy as np
import pytest
from robots import LOOPS, OPEN_PARALLELOGRAM, PARALLELOGRAM_ACCELERATION, TIPS, joint, link, quietly, saved, urdf

import holonom as hn

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
ROD = {"moments": (0, 1 / 12, 1 / 12), "center": "0.5 0 0"}


@pytest.fixture
def load(tmp_path):
    return lambda *parts, **options: hn.load(saved(tmp_path, "robot.urdf", urdf(*parts)), **options)


def test_a_mimic_declared_before_its_leader_follows_it(load):
    mimic = '<mimic joint="leader" multiplier="-2" offset="0.1"/>'
    parts = link("a"), link("b"), joint("follower", "base", "b", more=mimic), joint("leader", "base", "a")
    system = hn.System(load(*parts, motors=["leader"]))
    state = system.assemble({"leader": 0.3}, inputs={"leader": 1.0})
    assert system.dof == 1
    assert state.coordinate("follower") == pytest.approx(-0.5)
    assert state.acceleration("leader") == pytest.approx(0.2)


def test_the_limits_of_a_mimic_bind_its_leader(load):
    follower = '<limit lower="-0.7" upper="-0.3"/><mimic joint="leader" multiplier="-2" offset="0.1"/>'
    leader = joint("leader", "base", "a", "revolute", more='<limit lower="-1" upper="1"/>')
    system = hn.System(load(link("a"), link("b"), leader, joint("follower", "base", "b", "revolute", more=follower)))
    run = system.simulate(1.0, system.assemble(rates={"leader": 1.0}))
    assert run.coordinate("follower")[0] == pytest.approx(-0.3)
    assert run.coordinate("follower").min() == pytest.approx(-0.7, abs=0.01)


@pytest.mark.parametrize(
    ("kind", "limit"),
    [("continuous", '<limit lower="-1" upper="1"/>'), ("revolute", '<limit effort="1" velocity="2"/>')],
)
def test_a_joint_without_limits_turns_on_and_on(load, kind, limit):
    system = hn.System(load(link("wheel"), joint("axle", "base", "wheel", kind, more=limit)))
    assert system.simulate(1.0, system.assemble(rates={"axle": 10})).coordinate("axle")[-1] == pytest.approx(10)


def test_a_falling_rod_comes_to_rest_on_its_limit(load):
    parts = link("rod", **ROD), joint("hinge", "base", "rod", "revolute", axis="0 1 0", more='<limit upper="0.6"/>')
    assert load(*parts).forces["hinge_limit"].lower == 0
    assert hn.System(load(*parts)).simulate(2.0).coordinate("hinge")[-1] == pytest.approx(0.6, abs=2e-3)
    assert hn.System(load(*parts, limits=False)).simulate(1.0).coordinate("hinge").max() > 3


def test_a_joint_drawn_outside_its_limits_starts_within_them(load):
    limit = '<limit lower="-3" upper="-0.4"/>'
    run = hn.System(load(link("arm"), joint("elbow", "base", "arm", "revolute", more=limit))).simulate(0.2)
    assert run.coordinate("elbow") == pytest.approx(-0.4)


def test_damping_and_friction_slow_a_slide(load):
    more = '<dynamics damping="3" friction="0.5"/>'
    system = hn.System(load(link("cart", mass=2), joint("rail", "base", "cart", "prismatic", axis="2 0 0", more=more)))
    speed = system.simulate(0.5, system.assemble(rates={"rail": 4})).rate("rail")[-1]
    assert speed == pytest.approx((4 + 0.5 / 3) * math.exp(-3 / 2 * 0.5) - 0.5 / 3, rel=1e-4)


def test_a_massless_link_and_the_default_axis(load):
    second = '<joint name="second" type="continuous"><parent link="cross"/><child link="body"/></joint>'
    parts = '<link name="cross"/>', link("body", moments=(2, 3, 4)), joint("first", "base", "cross"), second
    system = hn.System(load(*parts))
    assert pytest.approx(np.diag([4, 2])) == system.equations(system.assemble()).M


def test_origins_turn_by_roll_then_pitch_then_yaw_about_fixed_axes(load):
    quarter = math.pi / 2
    mechanism = load(
        link("arm", moments=(2, 3, 4), center="1 0 0", rpy=f"0 0 {quarter}"),
        joint("hinge", "base", "arm", xyz="0 0 5", rpy=f"{quarter} 0 {quarter}"),  # x to y, y to z, z to x
    )
    assert mechanism.bodies["arm"].center == pytest.approx((0, 1, 5))
    assert np.array(mechanism.bodies["arm"].inertia) == pytest.approx(np.diag([4, 3, 2]))
    assert mechanism.joints["hinge"].axis == pytest.approx((1, 0, 0))
    assert mechanism.points["arm"].at == (0, 0, 5)


@pytest.mark.parametrize(("kind", "dof"), [("fixed", 0), ("prismatic", 1), ("planar", 3), ("floating", 6)])
def test_each_type_has_its_freedoms_and_a_floating_base_six_more(load, kind, dof):
    parts = link("hub"), link("body"), joint("mount", "base", "hub", "fixed"), joint("j", "hub", "body", kind)
    assert hn.System(load(*parts, floating=True)).dof == dof + 6
    assert hn.System(load(*parts, link("wheel"), joint("axle", "base", "wheel"))).dof == dof + 1


def test_an_impossible_inertia_is_used_with_a_warning_and_a_negative_one_refused(load):
    with pytest.warns(UserWarning, match="Used as given.*'odd'"):
        system = hn.System(load(link("odd", moments=(1, 1, 3)), joint("hinge", "base", "odd"), motors=True))
    assert system.assemble(inputs={"hinge": 6}).acceleration("hinge") == pytest.approx(2)
    with pytest.raises(hn.ModelError, match=r"'odd'.*negative principal moment"):
        load(link("odd", moments=(1, 1, -3)), joint("hinge", "base", "odd"))


def test_a_negative_moment_is_kept_where_a_weld_outweighs_it(load):
    parts = link("arm"), link("cap", moments=(0.1, 0.1, -0.25)), joint("hinge", "base", "arm")
    with pytest.warns(UserWarning, match="negative moment.*'cap'"):
        system = hn.System(load(*parts, joint("weld", "arm", "cap", "fixed"), motors=True))
    assert system.assemble(inputs={"hinge": 3}).acceleration("hinge") == pytest.approx(4)


def test_a_missing_mesh_stops_nothing(load):
    mesh = '<geometry><mesh filename="package://$(find absent)/rod.stl"/></geometry>'
    rod = link("rod", **ROD, more=f"<visual>{mesh}</visual><collision>{mesh}</collision>")
    state = hn.System(load(rod, joint("hinge", "base", "rod", axis="0 1 0"))).assemble()
    assert state.acceleration("hinge") == pytest.approx(14.715)


_AXIS = '<axis xyz="0 1 0"/>'
_CLOSURES = {
    "6d": (TIPS, LOOPS),
    "3d": ((TIPS[0], TIPS[1].replace("continuous", "fixed"), TIPS[2]), "closed_loop: [[tip1, end]]\ntype: [3D]"),
    "loop": (
        (
            '<loop name="C" type="revolute"><predecessor link="coupler"><origin xyz="2 0 0"/></predecessor>'
            f'<successor link="right"><origin xyz="0 0 -1"/></successor>{_AXIS}</loop>',
        ),
        "",
    ),
    "loop_joint": (
        (
            '<loop_joint name="C" type="continuous"><link1 link="coupler" xyz="2 0 0"/>'
            f'<link2 link="right" xyz="0 0 -1"/>{_AXIS}</loop_joint>',
        ),
        "",
    ),
}


@pytest.mark.parametrize("closure", _CLOSURES)
def test_a_loop_drawn_open_closes_and_survives_saving(load, tmp_path, closure):
    parts, loops = _CLOSURES[closure]
    if loops:
        saved(tmp_path, "robot.yaml", loops)
    mechanism = load(*OPEN_PARALLELOGRAM, *parts)
    system = hn.System(mechanism)
    state = system.assemble({"A": math.radians(30)})
    assert system.dof == 1
    assert state.acceleration("D") == pytest.approx(PARALLELOGRAM_ACCELERATION)
    assert (closure == "6d") == isinstance(mechanism.forces.get("A"), hn.Motor)
    assert mechanism.shapes["left"].size == (0.04, 0.04, 1)
    mechanism.save(tmp_path / "robot.toml")
    assert hn.load(tmp_path / "robot.toml") == mechanism


@pytest.mark.parametrize("text", ["", "unrelated: settings"])
def test_a_list_that_holds_no_loops_is_named(load, tmp_path, text):
    saved(tmp_path, "robot.yaml", text)
    with pytest.warns(UserWarning, match=r"robot\.yaml"):
        assert hn.System(load(*OPEN_PARALLELOGRAM)).dof == 3


def test_a_loop_can_be_closed_from_python(load):
    mechanism = load(*OPEN_PARALLELOGRAM, *TIPS[:1], TIPS[1].replace("continuous", "fixed"), TIPS[2])
    one, two = mechanism.points["tip1"], mechanism.points["tip2"]
    mechanism.add("closure", hn.Spherical(one.body, two.body, at=one.at, child_at=two.at))
    state = hn.System(mechanism).assemble({"A": math.radians(30)})
    assert state.acceleration("D") == pytest.approx(PARALLELOGRAM_ACCELERATION)


def test_a_loop_starts_within_the_limits_of_all_its_joints(load, tmp_path):
    saved(tmp_path, "robot.yaml", LOOPS)
    right = joint("D", "base", "right", "revolute", "2 0 0", axis="0 1 0", more='<limit lower="0.4" upper="2"/>')
    state = hn.System(load(*OPEN_PARALLELOGRAM[:-1], right, *TIPS)).assemble()
    assert (state.coordinate("A"), state.coordinate("D")) == pytest.approx((0.4, 0.4))


def test_one_warning_names_all_that_is_left_out(load):
    with pytest.warns(UserWarning) as caught:
        mechanism = load(
            link("arm"),
            joint(
                "hinge", "base", "arm", "revolute", more='<limit lower="0" upper="0" effort="5"/><dynamic damping="1"/>'
            ),
            '<transmission name="drive"><joint name="hinge"/></transmission>',
            '<gazebo reference="hinge"><springStiffness>4</springStiffness></gazebo>',
        )
    (message,) = (str(warning.message) for warning in caught)
    assert all(word in message for word in ("no room", "effort", "<dynamic>", "springStiffness", "'hinge'"))
    assert mechanism.forces["hinge"] == hn.Motor("hinge")


def test_links_may_have_the_names_that_the_library_uses(tmp_path):
    text = urdf(link("ground"), joint("base", "base", "ground", "prismatic"))
    state = hn.System(quietly(saved(tmp_path, "robot.urdf", text))).assemble({"base": 2})
    assert state.position("ground") == pytest.approx([0, 0, 2])
    assert state.acceleration("base") == pytest.approx(-9.81)


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        (('<xacro:include filename="arm.xacro"/>',), "Run `xacro"),
        ((link("a", mass="${mass}"), joint("j", "base", "a")), "Run `xacro"),
        ((link("arm"), joint("j", "base", "arn")), r"Line 6.*'j'.*Did you mean 'arm'"),
        ((link("a"), joint("j", "base", "a", "revolut")), "Did you mean 'revolute'"),
        ((link("a"), joint("j", "base", "a", xyz="0,5 0 0")), "Line 7.*no commas"),
        ((link("a"), joint("j", "base", "a", axis="0 0 0")), "'j'.*no direction"),
        ((link("a", mass="nan"), joint("j", "base", "a")), "Line 4.*mass"),
        ((link("a", mass=-1), joint("j", "base", "a")), "'a'.*negative"),
        ((link("a"),), "'base', 'a' have no parent"),
        ((link("a"), link("a")), "same name"),
        ((link("a"), joint("j", "base", "a"), joint("k", "base", "a")), "same child"),
        ((link("a"), link("b"), joint("j", "a", "b"), joint("k", "b", "a")), "circle"),
        ((link("a"), joint("j", "base", "a", more='<mimic joint="k"/>')), "no joint 'k'"),
        (("<link>",), "Line 5.*XML"),
    ],
)
def test_a_fault_is_named_with_its_place(load, parts, message):
    with pytest.raises(hn.ModelError, match=message):
        load(*parts)


@pytest.mark.parametrize(
    ("loops", "message"),
    [
        (LOOPS.replace("tip2", "tipp2"), "Did you mean 'tip2'"),
        (LOOPS.replace("6d", "5d"), "Line 2.*3d"),
        (LOOPS.replace("closed_loop", "closed_loops"), "Did you mean 'closed_loop'"),
        (LOOPS.replace("['6d']", "[]"), "'type' has 0"),
        (LOOPS.replace("'A'", "'Z'"), "no joint 'Z'"),
    ],
)
def test_a_fault_in_the_list_of_loops_names_that_file(load, tmp_path, loops, message):
    saved(tmp_path, "robot.yaml", loops)
    with pytest.raises(hn.ModelError, match=rf"robot\.yaml.*{message}"):
        load(*OPEN_PARALLELOGRAM, *TIPS)


def test_a_misspelt_attribute_is_named(tmp_path):
    text = urdf(link("arm"), joint("hinge", "base", "arm")).replace("<axis xyz", "<axis xzy")
    with pytest.warns(UserWarning, match=r"'xzy' in <axis> \('hinge'\)"):
        hn.load(saved(tmp_path, "robot.urdf", text))
