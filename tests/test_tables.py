"""Trajectories as CSV, NPZ and pandas."""

import csv
import re

import numpy as np
import pytest
from mechanisms import G, bob, slider_crank

import holonom as hn
from holonom.columns import columns

T = np.linspace(0, 0.5, 6)


def thrown(point="corner"):
    """A body that flies at 2 m/s and spins at 3 rad/s about a principal axis."""
    mechanism = hn.Mechanism("thrown", gravity=[0, 0, -G])
    mechanism.add("brick", hn.Body(1.5, inertia=[2, 3, 4]))
    mechanism.add("flight", hn.Floating("ground", "brick", rate=[2, 0, 0, 0, 0, 3]))
    mechanism.add(point, hn.Point("brick", at=[0.4, 0, 0]))
    return hn.System(mechanism).simulate(T, tolerance=1e-11)


def read(path):
    with path.open(encoding="utf-8", newline="") as stream:
        header, *rows = csv.reader(stream)
    return dict(zip(header, np.array(rows, float).T, strict=True))


def test_each_column_holds_what_its_name_says(tmp_path):
    thrown().to_csv(tmp_path / "run.csv")
    table = read(tmp_path / "run.csv")
    truth = {
        "t": T,
        "corner.x": 2 * T + 0.4 * np.cos(3 * T),
        "corner.y": 0.4 * np.sin(3 * T),
        "corner.z": -G * T**2 / 2,
        "flight.coordinate.qz": np.sin(1.5 * T),
        "flight.rate.vz": -G * T,
        "flight.rate.wz": 3 + 0 * T,
        "energy.potential": -1.5 * G**2 * T**2 / 2,
        "energy.total": 1.5 * 2**2 / 2 + 4 * 3**2 / 2 + 0 * T,
    }
    assert next(iter(table)) == "t"
    for name, values in truth.items():
        assert table[name] == pytest.approx(values, abs=1e-7), name


def test_the_formats_agree_to_the_last_bit(tmp_path):
    run = thrown('coin arrière, "1"')
    run.save(tmp_path / "run.CSV")
    run.save(tmp_path / "run.npz")
    text, frame = read(tmp_path / "run.CSV"), run.to_pandas() if pytest.importorskip("pandas") else None
    with np.load(tmp_path / "run.npz") as arrays:
        assert list(text) == list(arrays) == list(frame)
        assert all((text[name] == arrays[name]).all() and (text[name] == frame[name]).all() for name in text)


def test_results_are_chosen_by_name_and_have_units():
    run = hn.System(bob(at=(0, -1, 0), velocity=(2, 0, 0))).simulate([0.0])
    found = columns(run, ["rod.multiplier", "bob.ay", "rod.force.y", "loose.rate.vx", "hook"])
    assert [(column.name, column.unit) for column in found] == [
        ("rod.multiplier", "N"),
        ("bob.ay", "m/s²"),
        ("rod.force.y", "N"),
        ("loose.rate.vx", "m/s"),
        *((f"hook.{axis}", "m") for axis in "xyz"),
    ]
    assert [column.values[0] for column in found] == pytest.approx([G + 4, 4, G + 4, 2, 0, 0, 0], abs=1e-6)


def test_a_name_that_a_part_lacks_gets_a_suggestion():
    run = hn.System(slider_crank()).simulate([0.0], inputs={"motor": 1.0})
    effort, acceleration = columns(run, ["motor.effort", "shaft.acceleration"])
    assert (effort.unit, acceleration.unit) == ("N m", "rad/s²")
    assert [effort.values[0], acceleration.values[0]] == pytest.approx([1, 0.5])
    with pytest.raises(hn.ModelError, match=r"Did you mean 'shaft\.rate'"):
        columns(run, ["shaft.rat"])


@pytest.mark.parametrize("name", ["=1+1", "+A1", "-A1", "@SUM(A1)", " =1", "\t=1", "a;=1+1", 'a;"=1', "a\n=1"])
def test_no_cell_begins_like_a_formula(name, tmp_path):
    thrown(name).to_csv(tmp_path / "run.csv")
    cells = re.split(r"[,;\t\n]", (tmp_path / "run.csv").read_text(encoding="utf-8").partition("\n0.0,")[0])
    assert not [cell for cell in cells if cell.lstrip(' "').startswith(tuple("=+-@"))]


def test_an_unknown_ending_is_refused(tmp_path):
    with pytest.raises(hn.ModelError, match=r"\.csv"):
        thrown().save(tmp_path / "run.xlsx")
