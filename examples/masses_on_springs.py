"""A mass 2m hangs from a spring, and two masses m hang from it: where they rest, and their three modes."""

import matplotlib.pyplot as plt

import holonom as hn

M, K = 0.5, 80.0
HANGERS = {"top": ("ground", 2 * M), "left": ("top", M), "right": ("top", M)}


def build():
    """Each slide measures how far its spring is stretched."""
    masses = hn.Mechanism("masses on springs", gravity=[0, -9.81, 0], parameters={"k": K})
    for name, (holder, mass) in HANGERS.items():
        masses.add(name, hn.Body(mass))
        masses.add(name, hn.Prismatic(holder, name, axis=[0, -1, 0]))
        masses.add(name, hn.JointSpring(name, stiffness="k"))
    return masses


if __name__ == "__main__":
    system = hn.System(build())
    rest = system.equilibrium()
    print("At rest they hang", [round(-float(rest.position(name)[1]), 4) for name in HANGERS], "m down")
    linear = system.linearize(rest)
    print("The modes swing at", linear.frequencies.round(3), "rad/s")

    figure, panels = plt.subplots(1, 3, figsize=(8, 3), layout="constrained", sharey=True)
    for mode, panel in enumerate(panels):
        start = {name: rest.coordinate(name) + 0.05 * linear.mode_shapes[name][mode].real for name in HANGERS}
        run = system.simulate(1.5, start)
        for name, style in zip(HANGERS, ("-", "-", "--"), strict=True):
            panel.plot(run.t, run.position(name)[:, 1] - rest.position(name)[1], style, label=name)
        panel.set(title=f"{linear.frequencies[mode]:.2f} rad/s", xlabel="time [s]")
    panels[0].set(ylabel="height above rest [m]")
    panels[2].legend()
    figure.savefig("masses_on_springs.png", dpi=90)
