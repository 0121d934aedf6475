"""SDFormat against closed forms and its specification."""

import math

import numpy as np
import pytest
from robots import PARALLELOGRAM_ACCELERATION, SDF_PARALLELOGRAM, saved, sdf, sdf_joint

import holonom as hn

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
Z = "<xyz>0 0 1</xyz>"


@pytest.fixture
def load(tmp_path):
    return lambda text, **options: hn.load(saved(tmp_path, "model.sdf", text), **options)


def test_a_loop_posed_through_frames_swings_and_survives_saving(load, tmp_path):
    mechanism = load(SDF_PARALLELOGRAM)
    system = hn.System(mechanism)
    state = system.assemble({"A": math.radians(30)})
    assert (system.dof, system.redundant) == (1, 3)
    assert state.acceleration("D") == pytest.approx(PARALLELOGRAM_ACCELERATION)
    assert state.position("knee") == pytest.approx([1, 2 - 0.5, 3 - math.sqrt(0.75)])
    assert mechanism.shapes["coupler"].size == (0.1, 2, 0.1)
    mechanism.save(tmp_path / "model.toml")
    assert hn.load(tmp_path / "model.toml") == mechanism


@pytest.mark.parametrize(
    ("version", "extra", "axis"),
    [
        ("1.4", "", (1, 0, 0)),
        ("1.6", "", (0, 1, 0)),
        ("1.6", "<use_parent_model_frame>1</use_parent_model_frame>", (1, 0, 0)),
    ],
)
def test_the_frame_of_an_axis_follows_the_version(load, version, extra, axis):
    turned = f'<link name="a"><pose>0 0 0 0 0 {math.pi / 2}</pose></link>'
    mechanism = load(sdf(turned, sdf_joint("j", "world", "a", axis=f"<xyz>1 0 0</xyz>{extra}"), version=version))
    assert mechanism.joints["j"].axis == pytest.approx(axis)


def test_a_model_floats_unless_it_is_static_or_asked_to_stay(load):
    parts = '<link name="arm"/><link name="hub"/>', sdf_joint("j", "hub", "arm")
    assert hn.System(load(sdf(*parts))).dof == 7
    assert hn.System(load(sdf(*parts), floating=False)).dof == 1
    assert load(sdf(*parts), floating=False).joints["base"].child == "hub"
    assert hn.System(load(sdf("<static>true</static>", *parts))).dof == 0


def test_a_world_gives_gravity_and_scopes_the_names_of_its_models(load):
    inner = '<model name="hand"><pose>0 0 1 0 0 0</pose><link name="palm"><gravity>false</gravity></link></model>'
    weld = sdf_joint("j", "a", "hand", "fixed")
    arm = f'<model name="arm"><pose>1 0 0 0 0 0</pose><link name="a"/>{inner}{weld}</model>'
    ball = '<model name="ball"><link name="a"/></model>'
    mechanism = load(f'<sdf version="1.9"><world name="moon"><gravity>0 0 -1.6</gravity>{arm}{ball}</world></sdf>')
    run = hn.System(mechanism).simulate(1.0)
    assert run.position("ball::a")[-1] == pytest.approx([0, 0, -0.8])
    assert run.position("arm::hand::palm")[0] == pytest.approx([1, 0, 1])
    assert run.position("arm::hand::palm")[-1] == pytest.approx([1, 0, 0.6])  # only half of the arm has weight


def test_a_joint_spring_acts_on_the_default_inertia(load):
    spring = "<spring_stiffness>5</spring_stiffness><spring_reference>0.2</spring_reference><damping>3</damping>"
    mechanism = load(sdf('<link name="a"/>', sdf_joint("j", "world", "a", axis=f"{Z}<dynamics>{spring}</dynamics>")))
    assert hn.System(mechanism).assemble({"j": 1}, {"j": 2}).acceleration("j") == pytest.approx(-5 * 0.8 - 3 * 2)


@pytest.mark.parametrize(
    "pitch", ["<screw_thread_pitch>0.5</screw_thread_pitch>", f"<thread_pitch>{-4 * math.pi}</thread_pitch>"]
)
def test_both_spellings_of_a_screw_advance_alike(load, pitch):
    system = hn.System(load(sdf('<link name="nut"/>', sdf_joint("j", "world", "nut", "screw", Z, pitch))))
    assert system.assemble({"j": math.tau}).position("nut") == pytest.approx([0, 0, 0.5])


@pytest.mark.parametrize("more", ["", "<dynamics><damping>1</damping></dynamics>"])
def test_a_universal_joint_has_two_freedoms_however_it_is_built(load, more):
    second = f"<axis2><xyz>1 0 0</xyz>{more}</axis2>"
    body = '<link name="a"><inertial><inertia><ixx>2</ixx><iyy>3</iyy><izz>4</izz></inertia></inertial></link>'
    system = hn.System(load(sdf(body, sdf_joint("j", "world", "a", "universal", Z, second))))
    assert pytest.approx(np.diag([4, 2])) == system.equations(system.assemble()).M


def test_gearboxes_and_mimics_couple_hinges(load):
    box = f"<axis2>{Z}</axis2><gearbox_reference_body>world</gearbox_reference_body><gearbox_ratio>3</gearbox_ratio>"
    mimic = '<mimic joint="one"><multiplier>2</multiplier><offset>0.1</offset><reference>0.5</reference></mimic>'
    text = sdf(
        '<link name="a"/><link name="b"/><link name="c"/>',
        sdf_joint("box", "a", "b", "gearbox", Z, box),
        sdf_joint("one", "world", "a", axis=Z),
        sdf_joint("two", "world", "b", axis="<xyz>0 0 -1</xyz>"),
        sdf_joint("three", "world", "c", axis=Z + mimic),
    )
    state = hn.System(load(text)).assemble({"one": 0.2})
    assert (state.coordinate("two"), state.coordinate("three")) == pytest.approx((0.6, -0.5))


def test_what_is_left_out_is_named(load):
    text = sdf('<self_collide>1</self_collide><plugin name="pid"/><link name="a"><collision name="c"/></link>')
    with pytest.warns(UserWarning, match=r"plugins \('pid'\).*contact between links \('a'\)"):
        load(text)


@pytest.mark.parametrize(
    ("part", "message"),
    [
        ('<link name="a"><pose relative_to="b"/></link><link name="b"><pose relative_to="a"/></link>', "on itself"),
        ('<link name="arm"/>' + sdf_joint("j", "world", "arn"), "Did you mean 'arm'"),
        ('<link name="a"/><include><uri>model://hand</uri></include>', "gz sdf -p"),
        ('<link name="a"><inertial auto="true"/></link>', "automatic inertia"),
        ('<link name="a"><pose>1 2 3</pose></link>', "Line 3.*6 finite numbers"),
        ("", "no <model> with a <link>"),
    ],
)
def test_a_fault_is_named(load, part, message):
    with pytest.raises(hn.ModelError, match=message):
        load(sdf(part))
