"""What the pictures show, read back from their artists and pixels."""

import numpy as np
import pytest
from matplotlib import pyplot
from mechanisms import X, Y, Z, bob, parallelogram, rod, system_of
from PIL import Image
from scipy.spatial.transform import Rotation

import holonom as hn
from holonom.pictures import draw_graph
from holonom.pictures.scene import Scene

T = np.linspace(0, 1, 41)


@pytest.fixture(autouse=True)
def closed_figures():
    yield
    pyplot.close("all")


def rotor(R=None, scale=1.0, tip="tip"):
    """An arm that turns at 2 rad/s about R's third axis, from R's first."""
    R = np.eye(3) if R is None else R
    mechanism = hn.Mechanism(tip, parameters={"width": 0.2})
    mechanism.add("arm", rod([0, 0, 0], scale * R @ X))
    mechanism.add("hub", hn.Revolute("ground", "arm", at=[0, 0, 0], axis=R @ Z, rate=2.0))
    mechanism.add(tip, hn.Point("arm", at=scale * R @ X))
    return mechanism


def labels(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_each_quantity_has_its_own_axes_with_unit_and_legend():
    angle, place = hn.System(rotor()).simulate(T).plot("hub", "tip.x", "tip.y")
    assert (angle.get_ylabel(), place.get_ylabel(), place.get_xlabel()) == (
        "coordinate [rad]",
        "position [m]",
        "time [s]",
    )
    assert labels(place) == ["tip.x", "tip.y"]
    assert angle.lines[0].get_xydata() == pytest.approx(np.column_stack([T, 2 * T]), abs=1e-6)
    assert place.lines[1].get_ydata() == pytest.approx(np.sin(2 * T), abs=1e-6)


def test_given_axes_are_used():
    run, (_, pair) = hn.System(rotor()).simulate(T), pyplot.subplots(2)
    assert run.plot("hub", "hub.rate", ax=pair[0]) is pair[0]
    assert labels(pair[0]) == ["hub.coordinate [rad]", "hub.rate [rad/s]"]
    with pytest.raises(hn.ModelError, match="or 3"):
        run.plot("hub", "hub.rate", "tip", ax=pair)
    with pytest.raises(hn.ModelError, match="does not fit"):
        run.strobe(ax=pair[1], view="3d")


@pytest.mark.parametrize("seed", range(4))
def test_a_flat_mechanism_is_seen_in_its_own_plane_at_any_tilt_and_size(seed):
    scale = 10.0 ** (2 * seed - 4)
    ax = hn.System(rotor(Rotation.random(rng=seed).as_matrix(), scale)).simulate(T).plot_paths()
    assert ax.name != "3d"
    assert np.linalg.norm(ax.lines[0].get_xydata(), axis=1) == pytest.approx(scale, rel=1e-6)


def test_a_spatial_mechanism_is_drawn_in_3d_with_gravity_down():
    run = system_of("bricard").simulate(1.0)
    ax = run.strobe(2)
    assert (ax.name, ax.get_zlabel()) == ("3d", "y [m]")
    assert run.plot_paths(view="xz").get_ylabel() == "z [m]"
    ax.figure.canvas.draw()


def test_a_strobe_shows_the_link_at_even_times():
    ax = hn.System(rotor()).simulate(T).strobe(3)
    links = [item.get_segments()[0] for item in ax.collections if hasattr(item, "get_segments")]
    assert np.array(links) == pytest.approx(np.array([[[0, 0], [np.cos(a), np.sin(a)]] for a in (0, 1, 2)]), abs=1e-6)


def test_a_shape_takes_the_place_of_the_link_and_follows_parameters():
    mechanism = rotor()
    quarter_turn = [0.5**0.5, 0, 0, 0.5**0.5]
    mechanism.add("bar", hn.Shape("arm", "box", size=["width", 1, 0.1], at=[0.5, 0, 0], orientation=quarter_turn))
    run = hn.System(mechanism).simulate(np.pi / 4, parameters={"width": 0.6})
    (body,) = (item for item in Scene(run, 2).items if item.name == "arm")
    assert body.at(1).min(axis=0) == pytest.approx([-0.3, 0, -0.05], abs=1e-6)
    assert body.at(1).max(axis=0) == pytest.approx([0.3, 1, 0.05], abs=1e-6)


def test_a_loose_body_is_drawn_as_the_box_of_its_inertia_and_a_rod_as_a_line():
    mechanism = bob()
    mechanism.add("brick", hn.Body(12.0, inertia=[2**2 + 3**2, 1 + 3**2, 1 + 2**2]))
    mechanism.add("flight", hn.Floating("ground", "brick"))
    items = {item.role: item.at(0) for item in Scene(hn.System(mechanism).simulate(T), 2).items}
    assert np.ptp(items["solid"], axis=0) == pytest.approx([1, 2, 3])
    assert items["rod"] == pytest.approx(np.array([[0, 0, 0], X]))


def test_a_gif_shows_the_arm_turning_in_real_time(tmp_path):
    hn.System(rotor()).simulate(np.linspace(0, 1, 101)).animate(speed=1, paths=[]).save(tmp_path / "a.gif", width=200)
    with Image.open(tmp_path / "a.gif") as gif:
        assert (gif.n_frames, gif.info["duration"]) == (26, 40)
        for index in (0, 10, 25):
            gif.seek(index)
            rows, columns = (abs(np.asarray(gif.convert("RGB")).astype(int) - [47, 109, 181]).sum(2) < 40).nonzero()
            along = np.linalg.eigh(np.cov(columns, -rows))[1][:, 1]
            assert abs(along @ [np.cos(0.08 * index), np.sin(0.08 * index)]) > 0.998


def test_names_are_never_mathematics_and_never_hidden():
    name = r"_$\notasymbol{$"
    mechanism = rotor(tip=name)
    mechanism.add(name, hn.Body(1.0, center=Y))
    mechanism.add(name, hn.Fixed("arm", name))
    system = hn.System(mechanism)
    run = system.simulate(T)
    for ax in (run.plot(f"{name}.x"), run.strobe(1), draw_graph(system.engine)):
        ax.figure.canvas.draw()  # which fails on bad mathematics
        assert any("notasymbol" in text for text in [*labels(ax), *(text.get_text() for text in ax.texts)])


@pytest.mark.parametrize(("coordinates", "cuts"), [("joint", 2), ("absolute", 6)])
def test_the_graph_has_a_cut_for_each_loop(coordinates, cuts):
    mechanism = parallelogram(cranks=3)
    ax = hn.System(mechanism, coordinates).draw_graph()
    assert sorted(line.get_linestyle() for line in ax.lines) == ["-"] * (6 - cuts) + ["--"] * cuts
    assert {text.get_text() for text in ax.texts} == {"ground", *mechanism.bodies, *mechanism.joints}


def test_one_time_can_be_drawn_and_none_is_refused(tmp_path):
    run = hn.System(rotor()).simulate(T)
    run[:1].plot()
    run[:1].animate(tmp_path / "still.gif")
    with pytest.raises(hn.ModelError, match="no times"):
        run[:0].animate()
