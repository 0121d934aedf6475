"""One leg of Theo Jansen's Strandbeest, turned at a steady speed: the foot's path, and the torque that it takes."""

import matplotlib.pyplot as plt
import numpy as np

import holonom as hn

Z = [0, 0, 1]


def meet(a, first, b, second):
    """The point at these distances from a and b, on the left of the way from a to b."""
    span = np.linalg.norm(b - a)
    along, unit = (first**2 - second**2 + span**2) / (2 * span), (b - a) / span
    return (a + along * unit + np.sqrt(first**2 - along**2) * np.cross(Z, unit)).round(12)


def build():
    """Jansen's lengths, read as centimetres."""
    axle, pivot, pin = np.zeros(3), np.array([-0.38, -0.078, 0]), np.array([0.15, 0, 0])
    top, heel = meet(pivot, 0.415, pin, 0.5), meet(pin, 0.619, pivot, 0.393)
    hip = meet(pivot, 0.401, top, 0.558)
    knee = meet(heel, 0.367, hip, 0.394)
    foot = meet(heel, 0.49, knee, 0.657)

    leg = hn.Mechanism("Jansen leg", gravity=[0, -9.81, 0], parameters={"speed": np.pi})
    rods = {"crank": (axle, pin), "upper": (pin, top), "lower": (pin, heel), "stay": (pivot, heel), "back": (hip, knee)}
    for name, (start, end) in rods.items():
        leg.add(name, hn.Rod(density=700, start=start, end=end, radius=0.008))
    leg.add("thigh", hn.PointMasses([0.06, 0.07, 0.07], at=[pivot, top, hip]))
    leg.add("shin", hn.PointMasses([0.06, 0.07, 0.08], at=[heel, knee, foot]))
    for name, parent, child, at in [
        ("crank", "ground", "crank", axle),
        ("upper_pin", "crank", "upper", pin),
        ("lower_pin", "crank", "lower", pin),
        ("thigh_pivot", "ground", "thigh", pivot),
        ("stay_pivot", "ground", "stay", pivot),
        ("top", "thigh", "upper", top),
        ("hip", "thigh", "back", hip),
        ("knee", "back", "shin", knee),
        ("lower_heel", "stay", "lower", heel),
        ("shin_heel", "stay", "shin", heel),
    ]:
        leg.add(name, hn.Revolute(parent, child, at=at, axis=Z))
    leg.add("foot", hn.Point("shin", at=foot))
    leg.add("drive", hn.Driver("crank", speed="speed"))
    return leg


if __name__ == "__main__":
    leg = build()
    run = hn.System(leg).simulate(2.0)
    print(f"Stride {np.ptp(run.position('foot')[:, 0]):.3f} m, peak torque {abs(run.effort('drive')).max():.3f} N m")

    figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3.4), layout="constrained")
    for body in leg.bodies.values():
        corners = np.array([*body.at, body.at[0]] if isinstance(body, hn.PointMasses) else [body.start, body.end])
        left.plot(*corners.T[:2], "o-", color="0.4", markersize=4)
    left.plot(*run.position("foot").T[:2])
    left.set(title="The foot's path", xlabel="x [m]", ylabel="y [m]", aspect="equal")
    right.plot(np.degrees(run.coordinate("crank")), run.effort("drive"))
    right.set(title="The driver's effort", xlabel="crank angle [°]", ylabel="torque [N m]")
    figure.savefig("jansen_leg.png", dpi=90)
