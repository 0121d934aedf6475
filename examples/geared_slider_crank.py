"""A pump: a motor turns a slider-crank through a 3:1 gear pair, and the piston works against a damper."""

import matplotlib.pyplot as plt

import holonom as hn

X, Z = [1, 0, 0], [0, 0, 1]


def build():
    pump = hn.Mechanism("geared slider-crank", gravity=[0, -9.81, 0], parameters={"torque": 0.2, "load": 15.0})
    pump.add("pinion", hn.Cylinder(0.2, center=[-0.12, 0, 0], axis=Z, radius=0.03, length=0.01))
    pump.add("wheel", hn.Cylinder(1.8, axis=Z, radius=0.09, length=0.01))
    pump.add("rod", hn.Rod(0.15, start=[0.06, 0, 0], end=[0.3, 0, 0]))
    pump.add("piston", hn.Box(0.5, center=[0.3, 0, 0], size=[0.06, 0.04, 0.04]))
    pump.add("shaft", hn.Revolute("ground", "pinion", at=[-0.12, 0, 0], axis=Z))
    pump.add("crank", hn.Revolute("ground", "wheel", at=[0, 0, 0], axis=Z))
    pump.add("big_end", hn.Revolute("wheel", "rod", at=[0.06, 0, 0], axis=Z))
    pump.add("small_end", hn.Revolute("rod", "piston", at=[0.3, 0, 0], axis=Z))
    pump.add("bore", hn.Prismatic("ground", "piston", axis=X))
    pump.add("piston", hn.Point("piston", at=[0.3, 0, 0]))
    pump.add("mesh", hn.Gear("shaft", "crank", ratio=-1 / 3))
    pump.add("motor", hn.Effort("shaft", "torque"))
    pump.add("fluid", hn.JointSpring("bore", damping="load"))
    return pump


if __name__ == "__main__":
    run = hn.System(build()).simulate(1.5)
    print(f"The crank reaches {abs(run.rate('crank')).max():.1f} rad/s")

    figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3.4), layout="constrained")
    left.plot(run.t, run.coordinate("bore"))
    left.set(title="The piston", xlabel="time [s]", ylabel="position [m]")
    right.plot(run.t, run.effort("mesh", "crank"))
    right.set(title="The gears' torque on the crank", xlabel="time [s]", ylabel="torque [N m]")
    figure.savefig("geared_slider_crank.png", dpi=90)
