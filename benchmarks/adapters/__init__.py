"""Other simulators, behind one interface. Each `<name>_peer` module has

    Simulation(spec, **options)     builds the peer's model from a mechanism dict
    Simulation.run(times, knob)     {point name: array (len(times), 3)}, always from the drawn pose

`times` is evenly spaced from 0. `knob` is a tolerance for adaptive solvers and a step size otherwise.

`settings.json` lists, for each problem and error, the peers that reach the error, fastest first. Their options came
from a search over models, solvers and knobs (Exudyn 1.14.6, MuJoCo 4.2.0, Pinocchio 4.1.0), and each knob is the
loosest found that meets the error. MuJoCo's constraints are hardened beyond its documented settings.
"""
