"""A faulty mechanism or request is refused, naming the part and the remedy."""

from contextlib import suppress

import numpy as np
import pytest
from mechanisms import X, Z, parallelogram, pendulum, slider_crank
from stations import STATIONS

import holonom as hn


def edited(mechanism, path, value):
    """A mechanism's table with one entry, such as "bodies.rod.mass", replaced."""
    table = entry = mechanism.to_dict()
    *keys, last = path.split(".")
    for key in keys:
        entry = entry[key]
    entry[last] = value
    return table


@pytest.mark.parametrize(
    ("path", "value", "words"),
    [
        ("joints.pivot.axis", [0, 0, 0], "'pivot'.*'axis'"),
        ("joints.pivot.at", [0, 0], "'pivot'.*'at'.*three"),
        ("joints.pivot.type", "revolut", "'pivot'.*Did you mean 'revolute'"),
        ("joints.pivot.axes", Z, "'pivot'.*Did you mean 'axis'"),
        ("joints.pivot.child", "rood", "'pivot'.*Did you mean 'rod'"),
        ("joints.pivot.parent", "rod", "'pivot'.*itself"),
        ("joints.pivot.coordinate", [1, 2], "'pivot'.*1 number"),
        ("bodies.rod.mass", -1.0, "'rod'.*'mass'.*negative"),
        ("bodies.rod.mass", np.nan, "'rod'.*'mass'.*finite"),
        ("bodies.rod.mass", "m", "'rod'.*'m'.*parameter"),
        ("bodies.rod.inertia", [1, 1, -3], "'rod'.*negative"),
        ("bodies.rod", {"mass": 0.0}, "'pivot'.*no inertia"),
        ("bodies.stray", {"mass": 1.0}, "'stray' to the ground"),
        ("points.tip.body", "rods", "'tip'.*Did you mean 'rod'"),
        ("forces.motor.joint", "pivots", "'motor'.*Did you mean 'pivot'"),
        ("gravity", [0, np.inf, 0], "'gravity'"),
        ("gravty", X, "Did you mean 'gravity'"),
        ("format", 2, "Upgrade"),
        ("format", np.ones(2), "Write format = 1"),
        ("bodies.rod", hn.Point("ground", X), "'rod'.*Move it to the points"),
        ("forces.pull", {"type": "gravitation", "between": list(map(str, range(301)))}, "'pull'.*at most 300"),
    ],
)
def test_a_faulty_part_is_named(path, value, words):
    with pytest.raises(hn.ModelError, match=words):
        hn.System(hn.Mechanism.from_dict(edited(pendulum(), path, value))).simulate(0.1)


@pytest.mark.parametrize(
    ("part", "words"),
    [
        (hn.Prismatic("ground", "rod", axis=[0, 0, 0]), "no direction"),
        (hn.Helical("ground", "rod", at=X, axis=Z, pitch=X), "'pitch' must be a number"),
        (hn.Cylindrical("ground", "rod", at=X, axis=Z, rate=1.0), "2 number"),
        (hn.Universal("ground", "rod", at=X, axis=Z, axis2=[0, 0, -2]), "parallel"),
        (hn.Planar("ground", "rod", axis=Z, x_axis=Z), "parallel"),
        (hn.Spherical("ground", "rod", at=X, coordinate=[1, 1, 0, 0]), "Scale it to 1"),
        (hn.Floating("ground", "rod", rate=np.zeros(7)), "6 number"),
        (hn.Free("ground", "rod", coordinate=np.zeros(7)), "6 number"),
        (hn.Fixed("ground", "rod", child_orientation=np.ones((3, 3))), "rotation matrix"),
        (hn.Distance(["tip", "tip"]), "drawn at one place"),
        (hn.Rolling("rod", center=X, axis=Z, radius=0, normal=X), "'radius' must be above zero"),
        (hn.Effort("pivot", [1, 2]), "gives 2 effort"),
        (hn.JointSpring("pivot", stiffness=[1, 2]), "'stiffness' must be a number"),
        (hn.Shape("rod", "cilinder", size=[1, 1, 1], at=X), "Did you mean 'cylinder'"),
    ],
    ids=lambda value: getattr(value, "kind", ""),
)
def test_a_bad_field_of_a_common_kind_is_named(part, words):
    mechanism = pendulum()
    with pytest.raises(hn.ModelError, match=f"'odd'.*{words}"):
        mechanism.add("odd", part)
        hn.System(mechanism)


def test_a_part_that_is_swapped_in_is_checked_like_one_that_is_added():
    mechanism = pendulum()
    mechanism.bodies["rod"] = hn.Body(2, center=np.array([0.5, 0, 0]))
    assert hn.System(mechanism).assemble().acceleration("pivot") == pytest.approx(-9.81 / 0.5)
    mechanism.bodies["rod"] = hn.Body(-2.0, center=(0.5, 0.0, 0.0))
    with pytest.raises(hn.ModelError, match=r"'rod'.*negative"):
        hn.System(mechanism)


def test_the_number_of_bodies_is_limited():
    mechanism = pendulum()
    mechanism.bodies |= dict.fromkeys(map(str, range(19_999)), mechanism.bodies["rod"])
    with pytest.raises(hn.ModelError, match=r"'more'.*at most 20000 bodies"):
        mechanism.add("more", hn.Body(1.0))


ODD = [None, True, 0, -1, 1e-300, 1e44, 10**400, np.nan, "", "ground", "body", "joint", "eye", b"x", 1j, {}, {"a": 1}]
ODD += [[], [[]], [0], [0, 0, 0], [1e30, 1, 0], ["body", "body"], [[1, 2], [3]], [None] * 3, np.eye(3)]


@pytest.mark.parametrize("seed", range(2))
def test_any_odd_field_gives_a_model_or_a_model_error(seed):
    rng, built = np.random.default_rng(seed), 0
    for name, mechanism in STATIONS.items():
        parts = [(section, *item) for section, own in mechanism.sections.items() for item in own.items()]
        section, own, part = next(entry for entry in parts if entry[2].kind == name)
        for key in ("type", *vars(part)):
            table = edited(mechanism, f"{section}.{own}.{key}", ODD[rng.integers(len(ODD))])
            with suppress(hn.ModelError):
                assert np.isfinite(hn.System(hn.Mechanism.from_dict(table)).assemble().point_acceleration("eye")).all()
                built += 1
    assert built > 5


@pytest.mark.parametrize("coordinates", ["joint", "absolute"])
def test_a_loop_that_cannot_close_names_its_joints_and_the_gap(coordinates):
    """Two cranks of 1 m and a coupler of 2 m cannot span 4.5 m."""
    table = edited(parallelogram(), "joints.pivot1.child_at", [2, 0, 0])
    table["joints"]["pivot1"]["at"] = [4.5, 0, 0]
    with pytest.raises(hn.ModelError) as caught:
        hn.System(hn.Mechanism.from_dict(table), coordinates)
    assert all(repr(joint) in str(caught.value) for joint in table["joints"])
    assert "0.5" in str(caught.value)


@pytest.mark.parametrize("key", ["coordinates", "rates"])
def test_conflicting_start_values_are_named(key):
    with pytest.raises(hn.ModelError, match=r"'shaft'.*'guide'|'guide'.*'shaft'"):
        hn.System(slider_crank()).assemble(**{key: {"shaft": 1.0, "guide": -0.1}})


def test_a_freedom_with_no_inertia_in_a_loop():
    table = edited(slider_crank(), "bodies.crank", {"mass": 0.0})
    table["bodies"]["slider"]["mass"] = 0.0
    with pytest.raises(hn.ModelError, match="no inertia"):
        hn.System(hn.Mechanism.from_dict(table))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"times": [0, 2, 1]}, "must increase"),
        ({"times": [0, 1, 1]}, "must increase"),
        ({"times": -1.0}, "above zero"),
        ({"times": []}, "times"),
        ({"times": [0, np.nan]}, "finite"),
        ({"times": range(10**12)}, "too many"),
        ({"tolerance": 0}, "tolerance"),
        ({"tolerance": np.nan}, "tolerance"),
        ({"integrator": "ida"}, "Did you mean 'idas'"),
        ({"formulation": "baumgart"}, "Did you mean 'baumgarte'"),
        ({"parameters": {"lenght": 1.0}}, "Did you mean 'length'"),
        ({"parameters": {"length": np.nan}}, "'length'"),
        ({"parameters": {"length": 0.5}}, "'shaft'"),
        ({"start": {"shaf": 1.0}}, "Did you mean 'shaft'"),
        ({"start": {"shaft": np.inf}}, "'shaft'"),
        ({"start": [0.1, 0.2]}, "name"),
    ],
)
def test_a_faulty_request_is_refused(options, words):
    with pytest.raises(hn.ModelError, match=words):
        hn.System(slider_crank()).simulate(**{"times": 1.0} | options)


def test_a_parameter_obeys_the_rule_of_its_field():
    table = edited(pendulum(), "bodies.rod.mass", "m") | {"parameters": {"m": 3.0}}
    with pytest.raises(hn.ModelError, match=r"'rod'.*negative"):
        hn.System(hn.Mechanism.from_dict(table)).simulate(1.0, parameters={"m": -3.0})


def test_a_state_of_another_mechanism_is_refused():
    with pytest.raises(hn.ModelError, match="another mechanism"):
        hn.System(pendulum()).simulate(1.0, hn.System(slider_crank()).assemble())


@pytest.mark.parametrize(
    ("result", "name"),
    [(result, "pivot") for result in ("coordinate", "rate", "acceleration", "reaction")]
    + [("position", "tip"), ("velocity", "tip"), ("orientation", "rod"), ("effort", "motor"), ("input", "motor")],
)
def test_a_mistyped_result_gets_a_suggestion(result, name):
    with pytest.raises(hn.ModelError, match=f"Did you mean '{name}'"):
        getattr(hn.System(pendulum()).assemble(), result)(name + "s")


def test_a_system_is_a_snapshot_and_results_are_the_users_own():
    mechanism, t = pendulum(1.0), np.linspace(0, 1, 5)
    system = hn.System(mechanism)
    run = system.simulate(t)
    tip, angle = run.position("tip").copy(), run.coordinate("pivot").copy()
    mechanism.gravity, run.position("tip")[:], run.coordinate("pivot")[:], t[:] = X, 0, 0, 2 * t
    for again in (run, system.simulate(t / 2)):
        assert again.t[-1] == 1
        assert np.array_equal(again.position("tip"), tip)
        assert np.array_equal(again.coordinate("pivot"), angle)


def test_columns_of_a_table_do_for_numbers():
    pandas = pytest.importorskip("pandas")
    log, plain, tabled = pandas.DataFrame({"t": [0, 1, 2], "q": [0, 0.5, 2]}), pendulum(), pendulum()
    plain.add("drive", hn.Driver("pivot", times=[0, 1, 2], coordinates=[0, 0.5, 2]))
    tabled.add("drive", hn.Driver("pivot", times=log.t, coordinates=log.q))
    assert tabled == plain


def test_toml_is_not_saved_under_the_name_of_a_robot_format(tmp_path):
    with pytest.raises(hn.ModelError, match=r"End it in \.toml"):
        pendulum().save(tmp_path / "pendulum.urdf")


def test_one_name_stands_for_a_list_of_one():
    assert hn.System(pendulum()).jacobian("tip", joints="pivot").ravel() == pytest.approx(X)
