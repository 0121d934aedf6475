"""Bodies from shapes and point masses, and the textbook brick."""

import numpy as np
import pytest
from mechanisms import G, X, Z
from pytest import approx
from saved import both_coordinates, example, from_file
from scipy.spatial.transform import Rotation

import holonom as hn

TILT = Rotation.from_rotvec([0.3, -0.8, 0.5])
CENTER, AXIS = np.array([0.4, -0.2, 0.7]), TILT.apply(Z)
BRICK = example("tossed_brick")
MASSES, CORNERS = np.array(BRICK["MASSES"]), np.array(BRICK["CORNERS"])
BRICK_CENTER = MASSES @ CORNERS / MASSES.sum()
T = np.linspace(0, 1, 21)


def spun(body, rate, joint=hn.Free):
    mechanism = hn.Mechanism(parameters={"radius": 0.2})
    mechanism.add("body", body)
    mechanism.add("flight", joint("ground", "body", rate=rate))
    return mechanism


@pytest.mark.parametrize(
    ("body", "mass", "moments", "form", "size"),
    [
        (hn.Rod(2, start=CENTER - 0.3 * AXIS, end=CENTER + 0.3 * AXIS), 2, [0.03, 0.03, 0], "cylinder", None),
        (
            hn.Rod(density=50, start=CENTER - 0.3 * AXIS, end=CENTER + 0.3 * AXIS, radius="radius"),
            1.2 * np.pi,
            [0.04, 0.04, 0.02],
            "cylinder",
            [0.4, 0.4, 0.6],
        ),
        (
            hn.Cylinder(density=50, center=CENTER, axis=2 * AXIS, radius="radius", length=0.6),
            1.2 * np.pi,
            [0.04, 0.04, 0.02],
            "cylinder",
            [0.4, 0.4, 0.6],
        ),
        (hn.Cylinder(2, center=CENTER, axis=AXIS, radius=0.2), 2, [0.01, 0.01, 0.02], "cylinder", None),
        (hn.Sphere(density=375, center=CENTER, radius="radius"), 4 * np.pi, [0.016] * 3, "sphere", [0.4] * 3),
        (
            hn.Box(density=10, center=CENTER, size=[0.6, 1.2, 1.8], orientation=TILT.as_quat(scalar_first=True)),
            12.96,
            [0.39, 0.30, 0.15],
            "box",
            [0.6, 1.2, 1.8],
        ),
    ],
)
def test_a_shape_has_the_tabulated_inertia_and_draws_itself(body, mass, moments, form, size):
    velocity, spin = np.array([1.0, -2, 3]), TILT.apply([3, -5, 0 if moments[2] == 0 else 7])
    mechanism = spun(body, [*velocity, *spin])
    state = from_file(mechanism).assemble()
    own = mass * TILT.apply(moments * TILT.inv().apply(spin))
    assert state.center_of_mass == approx(CENTER)
    assert state.linear_momentum == approx(mass * velocity)
    assert state.angular_momentum == approx(own + mass * np.cross(CENTER, velocity))
    (shape,) = mechanism.bodies["body"].evaluated(mechanism.parameters).shapes("body")
    assert (shape.body, shape.form, shape.at) == ("body", form, approx(CENTER))
    assert min(shape.size) > 0
    assert size is None or shape.size == approx(size)
    assert form != "cylinder" or np.array(shape.orientation)[:, 2] == approx(AXIS)


@both_coordinates
def test_the_tossed_bricks_centre_follows_the_parabola(coordinates):
    run = from_file(BRICK["build"](), coordinates).simulate(0.6)
    parabola = BRICK_CENTER + np.outer(run.t, [0.5, 0, 2]) - np.outer(G * run.t**2 / 2, Z)
    weighed = sum(mass * run.position(f"corner {k}") for k, mass in enumerate(MASSES, 1)) / MASSES.sum()
    assert abs(weighed - parabola).max() < 1e-7


@both_coordinates
def test_free_and_floating_joints_agree_past_two_turns(coordinates):
    free, floating = (
        from_file(spun(hn.PointMasses(MASSES, CORNERS), [0, 0, 0, 0, 15, 0], joint), coordinates).simulate(T)
        for joint in (hn.Free, hn.Floating)
    )
    assert (floating.coordinate("flight").shape[1], floating.rate("flight").shape[1]) == (7, 6)
    assert np.linalg.norm(floating.coordinate("flight")[:, 3:], axis=1) == approx(1, abs=1e-12)
    turns = Rotation.from_rotvec(free.coordinate("flight")[:, 3:])
    assert (turns[1:] * turns[:-1].inv()).magnitude().sum() > 4 * np.pi
    assert turns.as_matrix() == approx(floating.orientation("body"), abs=1e-6)


@pytest.mark.parametrize("turn", [[0, 0, 0], [1e-9, 0, 0], [0.4, -1.1, 2.0], [0, 7.0, 0]])
def test_a_free_joint_starts_from_any_rotation_vector(turn):
    state = from_file(spun(hn.Sphere(1, radius=1), None)).assemble({"flight": [1, 2, 3, *turn]})
    assert state.orientation("body") == approx(Rotation.from_rotvec(turn).as_matrix())
    assert state.coordinate("flight") == approx([1, 2, 3, *Rotation.from_rotvec(turn).as_rotvec()])


@both_coordinates
def test_four_corners_turn_like_one_body_with_their_inertia(coordinates):
    arms, rate = CORNERS - BRICK_CENTER, [0, 0, 0, 3, 12, -2]
    inertia = sum(mass * (arm @ arm * np.eye(3) - np.outer(arm, arm)) for mass, arm in zip(MASSES, arms, strict=True))
    welded = spun(hn.Body(0.0, BRICK_CENTER), rate)
    for k, (mass, corner) in enumerate(zip(MASSES, CORNERS, strict=True)):
        welded.add(f"corner{k}", hn.Body(mass, corner))
        welded.add(f"weld{k}", hn.Fixed("body", f"corner{k}"))
    corners, whole = spun(hn.PointMasses(MASSES, CORNERS), rate), spun(hn.Body(7.5, BRICK_CENTER, inertia), rate)
    first, *others = (
        from_file(one, coordinates).simulate(T, tolerance=1e-12).orientation("body") for one in (whole, corners, welded)
    )
    assert all(other == approx(first, abs=1e-8) for other in others)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (hn.Rod(1, start=X, end=X), "same point"),
        (hn.Rod(density=1, start=X, end=Z), "no volume"),
        (hn.Rod(-1, start=X, end=Z), "'mass' cannot be negative"),
        (hn.Box(size=[1, 1, 1]), "either its 'mass' or its 'density'"),
        (hn.Box(1, density=1, size=[1, 1, 1]), "either its 'mass' or its 'density'"),
        (hn.Box(1, size=[1, -1, 1]), "'size' cannot be negative"),
        (hn.Box(1, size=[1, 1, 1], orientation=[1, 1, 0, 0]), "length 1"),
        (hn.Cylinder(1, radius=1, axis=[0, 0, 0]), "'axis' has no direction"),
        (hn.Sphere(1, radius=0), "'radius' must be above zero"),
        (hn.PointMasses([1, 2], [X]), "2 'masses' but 1"),
        (hn.PointMasses([1, -2], [X, Z]), "cannot be negative"),
        (hn.PointMasses([0, 0], [X, Z]), "all zero"),
    ],
)
def test_bad_fields_name_the_body(body, words):
    with pytest.raises(hn.ModelError, match=f"Body 'odd'.*{words}"):
        hn.Mechanism().add("odd", body)
