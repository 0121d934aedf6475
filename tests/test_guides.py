"""Points on lines, planes and curves, knife edges, rails and the user's own constraints, against closed forms."""

import casadi as ca
import numpy as np
import pytest
from mechanisms import G, X, Y, Z
from pytest import approx
from saved import both_coordinates, example, from_file
from scipy.interpolate import CubicSpline

import holonom as hn

T = np.linspace(0, 1, 6)


def particle(at=(0, 0, 0), velocity=None, gravity=G, **parameters):
    """1.3 kg, with z up."""
    mechanism = hn.Mechanism(gravity=[0, 0, -gravity], parameters=parameters)
    mechanism.add("bead", hn.Sphere(1.3, center=at, radius=0.1))
    mechanism.add("loose", hn.Floating("ground", "bead", rate=velocity and [*velocity, 0, 0, 0]))
    mechanism.add("bead", hn.Point("bead", at=at))
    return mechanism


def helix(count):
    angles = np.linspace(0, 9, count)
    return np.column_stack([0.5 * np.cos(angles), 0.5 * np.sin(angles), -0.1 * angles])


@both_coordinates
def test_a_bead_slides_down_a_line(coordinates):
    mechanism, along = particle([1, 2, 3]), np.array([2, -1, -2]) / 3
    mechanism.add("wire", hn.PointOnLine("bead", axis=3 * along))
    run = from_file(mechanism, coordinates).simulate(T)
    assert run.position("bead") == approx(np.outer(G * T**2 / 3, along) + np.array([1, 2, 3]), abs=1e-6)
    assert run.force("wire")[-1] == approx(1.3 * G * (2 / 3 * along + Z), abs=1e-5)


@both_coordinates
def test_a_bead_flies_out_along_a_turning_wire(coordinates):
    mechanism = particle([0.3, 0, 0])
    mechanism.add("arm", hn.Rod(1.0, start=[0, 0, 0], end=X))
    mechanism.add("shaft", hn.Revolute("ground", "arm", at=[0, 0, 0], axis=Z))
    mechanism.add("drive", hn.Driver("shaft", speed=2.0))
    mechanism.add("wire", hn.PointOnLine("bead", "arm", axis=X, at=[0, 0, 0]))
    run = from_file(mechanism, coordinates).simulate(T, tolerance=1e-10)
    r, r_dot = 0.3 * np.cosh(2 * T), 0.6 * np.sinh(2 * T)
    assert np.linalg.norm(run.position("bead"), axis=1) == approx(r, abs=1e-7)
    assert run.effort("drive") == approx(2 * 1.3 * r * r_dot * 2, abs=1e-5)


@both_coordinates
def test_a_particle_is_put_on_its_plane_and_slides_down_it(coordinates):
    mechanism, normal = particle(height=0.0), np.array([0.6, 0, 0.8])
    mechanism.add("slope", hn.PointOnPlane("bead", normal=5 * normal, at=[0, 0, "height"]))
    run = from_file(mechanism, coordinates).simulate(T, parameters={"height": 0.5})
    assert run.position("bead") == approx(0.4 * normal + np.outer(G * T**2 / 2, 0.8 * normal - Z), abs=1e-6)
    assert run.multiplier("slope") == approx(-1.3 * G * 0.8, rel=1e-6)


@both_coordinates
def test_a_bead_on_a_helical_curve_moves_as_on_the_rail_through_the_same_points(coordinates):
    mechanism = particle(helix(24)[0])
    mechanism.add("wire", hn.PointOnCurve("bead", waypoints=helix(24)))
    mechanism.add("car", hn.Body(1.3, center=helix(24)[0]))
    mechanism.add("rail", hn.Rail("ground", "car", waypoints=helix(24)))
    system = from_file(mechanism, coordinates)
    run = system.simulate(2 * T, tolerance=1e-9)
    assert (system.dof, system.redundant) == (5, 0)
    assert run.position("bead") == approx(run.position("car"), abs=1e-5)
    assert run.force("wire") == approx(run.reaction("rail").force, abs=1e-3)
    assert run.position("bead")[:, 2] == approx(-G * 0.01 / 0.26 * (2 * T) ** 2 / 2, abs=5e-3)


def test_long_rails_and_curves_close_loops():
    mechanism = particle(helix(120)[0])
    mechanism.add("wire", hn.PointOnCurve("bead", waypoints=helix(120)))
    mechanism.add("car", hn.Sphere(1.3, center=helix(120)[0], radius=0.1))
    mechanism.add("adrift", hn.Floating("ground", "car"))
    for name in ("rail", "twin"):
        mechanism.add(name, hn.Rail("ground", "car", waypoints=helix(120)))
    run = from_file(mechanism).simulate(T)
    for name in ("bead", "car"):
        assert run.position(name)[:, 2] == approx(-G * 0.01 / 0.26 * T**2 / 2, abs=2e-4)


def test_a_closed_curve_is_lapped_and_its_waypoints_may_be_parameters():
    mechanism = particle([1, 0, 0], velocity=[0, 9, 0], gravity=0, width=1.0)
    ring = [[1, 0, 0], [0, "width", 0], [-1, 0, 0], [0, -1, 0], [1, 0, 0]]
    mechanism.add("ring", hn.PointOnCurve("bead", waypoints=ring))
    run = from_file(mechanism).simulate(np.linspace(0, 2, 41), parameters={"width": 1.5}, tolerance=1e-9)
    ring[1][1] = 1.5
    curve = CubicSpline(range(5), ring, bc_type="periodic")(np.linspace(0, 4, 20001))
    x, y, _ = run.position("bead").T
    assert np.linalg.norm(curve - run.position("bead")[:, None], axis=2).min(axis=1) == approx(0, abs=3e-4)
    assert np.linalg.norm(run.velocity("bead"), axis=1) == approx(9, rel=1e-5)
    assert np.unwrap(np.arctan2(y, x))[-1] > 4 * np.pi


def test_an_open_curve_runs_straight_on_past_its_end():
    mechanism, waypoints = particle(velocity=[0, 0, 0]), [[0, 0, 0], [0.2, 0, -0.3], [0.5, 0.1, -0.5]]
    mechanism.add("wire", hn.PointOnCurve("bead", waypoints=waypoints))
    end = from_file(mechanism).simulate(T)[-1]
    tangent = CubicSpline(range(3), waypoints, bc_type="natural")(2, 1)
    assert end.position("bead")[2] < -1
    assert np.cross(end.position("bead") - waypoints[-1], tangent) == approx(0, abs=1e-6)


@both_coordinates
@pytest.mark.parametrize("own", [False, True])
def test_a_spinning_skate_on_a_slope_draws_a_cycloid(coordinates, own):
    mechanism = hn.Mechanism(gravity=[2.0, 0, -9.0])
    mechanism.add("skate", hn.Box(1.3, size=[0.4, 0.1, 0.1]))
    mechanism.add("ice", hn.Planar("ground", "skate", axis=Z, rate=[0, 0, 3]))
    mechanism.add("blade", hn.Point("skate", at=[0, 0, 0]))
    if own:
        mechanism.add("edge", hn.Nonholonomic(lambda m: ca.dot(m.orientation("skate")[:, 1], m.velocity("blade"))))
        system = hn.System(mechanism, coordinates, compile=False)
    else:
        mechanism.add("edge", hn.KnifeEdge("blade", normal=[0, 2, 0]))
        system = from_file(mechanism, coordinates)
    run = system.simulate(2 * T, tolerance=1e-10)
    angle = 3 * run.t
    cycloid = 2 / 18 * np.column_stack([np.sin(angle) ** 2, angle - np.sin(2 * angle) / 2, 0 * angle])
    assert system.dof == 2
    assert run.position("blade") == approx(cycloid, abs=1e-6)
    assert run.multiplier("edge") == approx(-2 * 1.3 * 2 * np.sin(angle), abs=1e-5)


@both_coordinates
def test_the_users_own_constraint_may_move_with_time(coordinates):
    mechanism = particle(lift=0.2)
    mechanism.add("table", hn.Holonomic(lambda t, m: m.position("bead")[2] - m.parameter("lift") * ca.sin(4 * t)))
    run = hn.System(mechanism, coordinates, compile=False).simulate(T, tolerance=1e-10)
    assert run.force("table")[:, 2] == approx(1.3 * (G - 0.2 * 16 * np.sin(4 * T)), abs=1e-5)


def test_a_function_cannot_be_saved(tmp_path):
    mechanism = particle()
    mechanism.add("table", hn.Holonomic(lambda motion: motion.position("bead")[2]))
    with pytest.raises(hn.ModelError, match=r"Constraint 'table'.*Python function"):
        mechanism.save(tmp_path / "table.toml")


@both_coordinates
def test_a_disc_rolls_down_a_plane_that_misses_the_origin(coordinates):
    mechanism = hn.Mechanism(gravity=[3.0, 0, -9.0])
    mechanism.add("disc", hn.Cylinder(1.3, center=[0, 0, 2.2], axis=Y, radius=0.2))
    mechanism.add("loose", hn.Floating("ground", "disc"))
    mechanism.add("tyre", hn.Rolling("disc", center=[0, 0, 2.2], axis=Y, radius=0.2, normal=Z, ground_at=[5, 5, 2]))
    assert from_file(mechanism, coordinates).simulate(T).position("disc")[-1] == approx([1, 0, 2.2], abs=1e-6)


@both_coordinates
def test_the_textbook_bead_follows_the_pendulum(coordinates):
    run = from_file(example("bead_on_a_rail")["build"](), coordinates).simulate(2.0, tolerance=1e-11)
    x, y, _ = run.position("bead").T
    assert run.coordinate("rail")[-1] == approx(0.3601358663, abs=1e-8)
    assert abs(np.arctan2(x, -y) - run.coordinate("pendulum")).max() == approx(9e-5, abs=1e-5)


@both_coordinates
def test_a_hinge_rides_on_a_rail_as_on_a_slide(coordinates):
    mechanism = hn.Mechanism(gravity=[0, -G, 0], parameters={"drop": 0.0})
    mechanism.add("rail", hn.Rail("ground", "rail_car", waypoints=[[0, 0, 0], [4, "drop", 0]]))
    mechanism.add("slide", hn.Prismatic("ground", "slide_car", axis=[4, -3, 0]))
    for name in ("rail", "slide"):
        mechanism.add(f"{name}_car", hn.Body(0.8))
        mechanism.add(f"{name}_rod", hn.Rod(1.1, start=[0, 0, 0], end=[0.6, 0, 0]))
        mechanism.add(f"{name}_hinge", hn.Revolute(f"{name}_car", f"{name}_rod", at=[0, 0, 0], axis=Z))
    run = from_file(mechanism, coordinates).simulate(T, parameters={"drop": -3}, tolerance=1e-10)
    assert 5 * run.coordinate("rail") == approx(run.coordinate("slide"), abs=1e-7)
    assert run.coordinate("rail_hinge") == approx(run.coordinate("slide_hinge"), abs=1e-7)
    assert run.reaction("rail").force == approx(run.reaction("slide").force, abs=1e-5)


@both_coordinates
def test_leaving_a_rail_is_an_error_with_the_motion_so_far(coordinates):
    mechanism = hn.Mechanism()
    mechanism.add("car", hn.Body(1.0))
    mechanism.add("track", hn.Rail("ground", "car", waypoints=[[0, 0, 0], X, [2, 0, 0]], rate=2.1))
    with pytest.raises(hn.SimulationError, match=r"t = 0\.4761.*'track' has reached the end") as caught:
        from_file(mechanism, coordinates).simulate(T)
    assert caught.value.partial.coordinate("track") == approx([0, 0.42, 0.84], abs=1e-6)


EIGHT = [[np.sin(a), np.sin(2 * a), 0] for a in np.linspace(0.2, 2 * np.pi + 0.2, 14)]


@pytest.mark.parametrize(
    ("part", "words"),
    [
        (hn.PointOnLine("bead", axis=[0, 0, 0]), "'axis' has no direction"),
        (hn.PointOnLine("bead", "bead", axis=X), "fixed on 'bead' already"),
        (hn.PointOnPlane("baed", normal=X), "Did you mean 'bead'"),
        (hn.PointOnPlane("bead", normal=[0, 1]), "three numbers"),
        (hn.PointOnCurve("bead", waypoints=[X]), "at least two"),
        (hn.PointOnCurve("bead", waypoints=EIGHT), "meets itself"),
        (hn.KnifeEdge("peg", normal=Y), "on the ground"),
        (hn.Holonomic(lambda motion: None), "returns nothing"),
        (hn.Holonomic(lambda motion: motion.position("baed")), "Did you mean 'bead'"),
        (hn.Holonomic(lambda motion: motion.velocity("bead")[0]), "cannot depend on velocities"),
        (hn.Holonomic(lambda motion: motion.time), "restricts no body"),
        (hn.Nonholonomic(lambda motion: ca.sumsqr(motion.velocity("bead")) - 1), "linear"),
        (hn.Nonholonomic(lambda motion: motion.position("bead")[0]), "no velocity"),
        (hn.Rail("ground", "bead", waypoints=[X, Y, Y]), "2 and 3 are the same"),
        (hn.Rail("ground", "bead", waypoints=[[0, 0, 0], [0.01, 0, 0], [5, 0, 0]]), "doubles back"),
        (hn.Rail("ground", "bead", waypoints=[X, [0, 1]]), "list of points"),
        (hn.Rail("ground", "bead", waypoints=[X, Y], at=Z), "first waypoint"),
        (hn.Rail("ground", "bead", waypoints=[X, Y], coordinate=1.2), "from 0 to 1"),
    ],
)
def test_bad_fields_name_the_part(part, words):
    mechanism = particle()
    mechanism.add("peg", hn.Point("ground", at=X))
    with pytest.raises(hn.ModelError, match=f"(Constraint|Joint) 'odd'.*{words}"):
        mechanism.add("odd", part)
        hn.System(mechanism)
