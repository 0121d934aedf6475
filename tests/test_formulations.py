"""One mechanism, every formulation, one answer."""

from functools import cache

import numpy as np
import pytest
from mechanisms import REGULAR, SINGULAR, bob, parallelogram, problem, system_of

import holonom as hn
from holonom import testing

FORMULATIONS = ["baumgarte", "index1", "ggl", "minimal"]
COORDINATES = ["joint", "absolute"]


@cache
def interpreted(name, coordinates):
    return hn.System(problem(name).mechanism, coordinates, compile=False)


@pytest.mark.parametrize("formulation", FORMULATIONS)
@pytest.mark.parametrize("coordinates", COORDINATES)
@pytest.mark.parametrize("name", REGULAR)
def test_every_formulation_follows_the_reference(name, coordinates, formulation):
    case = problem(name)

    run = interpreted(name, coordinates).simulate(case.t, tolerance=1e-10, formulation=formulation)

    assert case.error(run) <= 1e-5


@pytest.mark.parametrize("formulation", FORMULATIONS[1:])
@pytest.mark.parametrize("name", SINGULAR)
@pytest.mark.parametrize(("coordinates", "tolerance"), [("joint", 1e-7), ("joint", 1e-10), ("absolute", 1e-7)])
def test_a_singular_pose_keeps_the_branch_or_raises(name, coordinates, formulation, tolerance):
    case = problem(name)

    try:
        run = interpreted(name, coordinates).simulate(case.t, tolerance=tolerance, formulation=formulation)
    except hn.SimulationError as error:
        assert "'baumgarte'" in str(error)
        run = error.partial

    for point, path in case.reference["points"].items():
        assert run.position(point) == pytest.approx(np.array(path)[: len(run)], abs=1e-2 * case.reference["size"])


@pytest.mark.parametrize("formulation", FORMULATIONS[1:])
def test_a_whirling_parallelogram_never_crosses_over(formulation):
    system, random = hn.System(parallelogram(), compile=False), np.random.default_rng(1)
    for angle, rate, digits in random.uniform([-1, 7, 2.5], [1, 15, 9], (8, 3)):
        start = system.assemble({"pivot0": angle}, {"pivot0": rate})
        try:
            run = system.simulate(np.linspace(0, 1, 11), start, tolerance=10**-digits, formulation=formulation)
        except hn.SimulationError as error:
            run = error.partial

        assert run.coordinate("pivot1") == pytest.approx(run.coordinate("pivot0"), abs=0.1)


def test_drift_over_a_thousand_seconds_stays_small_unless_unstabilised():
    system = system_of("bricard")

    run, loose = system.simulate(1000), system.simulate(1000, formulation="index1")

    testing.assert_drift(run, position=1e-6)
    testing.assert_drift_bounded(run, growth=2, floor=0)
    with pytest.raises(AssertionError, match="grows"):
        testing.assert_drift_bounded(loose)
    given = {joint: loose.coordinate(joint) for joint in system.equations().names.q}
    assert testing.from_states(system, loose.t, given).drift.position == pytest.approx(loose.drift.position, abs=1e-10)


@pytest.mark.parametrize("integrator", ["idas", "erk", "rosenbrock", "cvodes"])
@pytest.mark.parametrize("damping", [1.0, 0.3])
def test_a_violation_dies_away_by_baumgartes_law(integrator, damping):
    system = hn.System(bob())
    start = system.assemble({"loose": [1e-3, 0, 0, 1, 0, 0, 0]}, project=False)

    run = system.simulate(1, start, tolerance=1e-11, integrator=integrator, pole=10, damping=damping)

    s, ringing = 10 * run.t, np.sqrt(1 - damping**2)
    law = 1e-3 * np.exp(-damping * s) * (np.cos(ringing * s) + damping * s * np.sinc(ringing * s / np.pi))
    assert np.linalg.norm(run.position("bob"), axis=1) - 1 == pytest.approx(law, abs=2e-8)
    assert run.drift.position == pytest.approx(abs(law), abs=2e-8)


@pytest.mark.parametrize("formulation", FORMULATIONS)
@pytest.mark.parametrize("coordinates", COORDINATES)
def test_idas_starts_at_every_tolerance(coordinates, formulation):
    system = hn.System(bob(), coordinates)
    for tolerance in 10.0 ** np.arange(-11, -5):
        end = system.simulate([0, 0.591960], tolerance=tolerance, formulation=formulation)[-1]

        assert end.position("bob") == pytest.approx([0, -1, 0], abs=max(5e-6, 100 * tolerance))
        assert end.multiplier("rod") == pytest.approx(29.43, abs=max(1e-5, 2000 * tolerance))


def test_ggl_starts_from_any_consistent_state():
    system, random = hn.System(parallelogram()), np.random.default_rng(4)
    for angle, rate, digits in random.uniform([-1, -1, 6], [1, 1, 12], (25, 3)):
        start = system.assemble({"pivot0": angle}, {"pivot0": rate})

        run = system.simulate([0, 0.2], start, tolerance=10**-digits, formulation="ggl")

        testing.assert_energy_balance(run, 1e-3)


@pytest.mark.parametrize("formulation", FORMULATIONS)
def test_the_first_sample_has_its_true_multiplier(formulation):
    run = hn.System(bob(at=(0, -1, 0), velocity=(2, 0, 0))).simulate(0.1, formulation=formulation)

    assert run.multiplier("rod")[0] == pytest.approx(13.81)


@pytest.mark.parametrize(
    ("formulation", "integrator", "remedy"),
    [
        ("ggl", "erk", "'idas'"),
        ("ggl", "rosenbrock", "'idas'"),
        ("ggl", "cvodes", "'idas'"),
        ("index1", "erk", "'idas' or 'rosenbrock'"),
        ("index1", "cvodes", "'idas' or 'rosenbrock'"),
        ("index2", "idas", "export.*'ggl'"),
        ("index3", "idas", "export.*'ggl'"),
    ],
)
def test_a_pairing_that_cannot_work_is_refused_with_those_that_can(formulation, integrator, remedy):
    with pytest.raises(hn.ModelError, match=remedy):
        system_of("four_bar_spring").simulate(1, integrator=integrator, formulation=formulation)


@pytest.mark.parametrize(
    ("formulation", "integrator"),
    [("index1", "rosenbrock"), ("minimal", "erk"), ("minimal", "rosenbrock"), ("minimal", "cvodes")],
)
def test_the_other_pairings_run(formulation, integrator):
    case = problem("four_bar_spring")

    run = system_of("four_bar_spring").simulate(case.t, None, None, None, 1e-10, integrator, formulation)

    assert case.error(run) <= 1e-5
