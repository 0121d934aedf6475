"""How the cost of a chain in minimal coordinates grows, for each way of writing the chain."""

from functools import partial

import holonom as hn

from .families import particle_chain, spatial_chain
from .measuring import best, once, print_table
from .scaling import A_STEP

CHAINS = {
    "Hinges": (spatial_chain, "joint"),
    "Hinges, in absolute coordinates": (spatial_chain, "absolute"),
    "Particles on rods": (particle_chain, "joint"),
}


def cost(name: str, n: int) -> tuple[float, float]:
    """From the description to the end of a first step [s], and of a later step of erk, interpreted [ms]."""
    family, coordinates = CHAINS[name]

    def build() -> hn.System:
        system = hn.System(hn.Mechanism.from_dict(family(n)), coordinates, compile=False)
        system.simulate(**A_STEP, formulation="minimal")
        return system

    seconds, system = once(build)
    return seconds, 1e3 * best(partial(system.simulate, **A_STEP, formulation="minimal", integrator="erk"))[0]


def row(name: str) -> list[str]:
    cost(name, 2)  # loads the libraries
    pairs = zip(cost(name, 30), cost(name, 300), strict=True)
    return [name, *(f"{small:.3g} to {large:.3g}: **{large / small:.1f}**" for small, large in pairs)]


if __name__ == "__main__":
    print_table("Minimal coordinates from 30 to 300 links", ["Chain", "Build [s]", "A step [ms]"], map(row, CHAINS))
