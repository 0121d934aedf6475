"""A scene as a plotly figure with play and a time slider, and as one self-contained page."""

import html
from typing import Any

import numpy as np

from topology import Array

from .figures import COLORS, INK
from .scene import MARKERS, Item, Scene, View

_STYLES: dict[str, dict[str, Any]] = {
    "guide": {"width": 4},
    "spring": {"width": 4, "dash": "dash"},
    "rod": {"width": 4},
    "link": {"width": 11},
    "support": {"size": 9, "symbol": "square"},
    "mass": {"size": 9},
    "joint": {"size": 5},
    "point": {"size": 2.5},
    "plate": {"opacity": 0.25},
    "solid": {"opacity": 0.85},
}
# Plotly puts the camera back at each frame, which would stop anyone from orbiting while it plays. It has no option
# for that. If these internals change, the page still works, and orbits when paused.
_SCRIPT = """
const plot = document.getElementById("{plot_id}"), scene = plot._fullLayout.scene._scene;
const busy = () => plot._transitionData?._animationRaf || scene.camera?.mouseListener?.buttons;
for (const name of ["setViewport", "updateFx"]) {
  const reset = scene?.[name];
  if (reset) scene[name] = (...given) => busy() || reset.apply(scene, given);
}
"""
_DOCUMENT = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<link rel="icon" href="data:,">
<style>html, body, body > div {{ height: 100%; margin: 0; background: white; }}</style>
</head>
<body>{body}</body>
</html>
"""


def times(scene: Scene) -> list[str]:
    """The scene's times, with the digits that tell them apart."""
    step = (scene.t[-1] - scene.t[0]) / max(len(scene.t) - 1, 1) or 1.0
    digits = max(0, int(np.ceil(-np.log10(step) + 0.1)))
    return [f"{t:.{digits}f}" for t in scene.t]


def figure(scene: Scene, view: View, traced: dict[str, Array], pause: float) -> Any:
    """One trace for each role, so that a frame costs little however many bodies there are. `pause` is in ms."""
    import plotly.graph_objects as go

    roles = {role: items for role in _STYLES if (items := [item for item in scene.items if item.role == role])}
    bounds = scene.bounds(View(np.eye(3), tuple("xyz")), traced)
    # Single precision halves the page, but would blur a mechanism that is far from the origin.
    precision = np.float32 if abs(bounds).max() < 1e3 * scene.size else np.float64
    places = [_joined(items, len(scene.t)).astype(precision) for items in roles.values()]
    traces = [_trace(items) | _xyz(own[0]) for items, own in zip(roles.values(), places, strict=True)]
    frames = [
        {
            "name": str(k),
            "data": [{"type": trace["type"]} | _xyz(own[k]) for trace, own in zip(traces, places, strict=True)],
        }
        for k in range(len(scene.t))
    ]
    for index, (name, path) in enumerate(traced.items()):
        line = {"color": COLORS[(index + 3) % len(COLORS)], "width": 2.5}
        traces.append({"type": "scatter3d", "mode": "lines", "name": _text(name), "line": line} | _xyz(path))
    layout = {
        "template": "none",
        "font": {"color": INK},
        "title": {"text": _text(scene.name), "x": 0.02},
        "margin": {"l": 0, "r": 0, "t": 45, "b": 0},
        "showlegend": True,
        "legend": {"title": {"text": "paths"}, "y": 0.9},
        "scene": _stage(scene, view, bounds),
    }
    return go.Figure(traces, layout | _controls(times(scene), pause), frames)


def document(title: str, plot: Any) -> str:
    """The page, with plotly's script inside it."""
    config = {"displaylogo": False, "responsive": True, "showSendToCloud": False}
    body = plot.to_html(
        config, auto_play=False, include_plotlyjs=True, post_script=_SCRIPT, full_html=False, div_id="animation"
    )
    return _DOCUMENT.format(title=html.escape(title), body=body)


def _text(name: str) -> str:
    """Plotly reads tags in its labels, and mathematics between dollars."""
    return html.escape(name, quote=False).replace("$", "&#36;")


def _xyz(places: Array) -> dict[str, Array]:
    return dict(zip("xyz", places.T, strict=True))


def _gap(items: list[Item]) -> int:
    """Lines are parted by a corner that is not a number."""
    return int(items[0].triangles is None and items[0].role not in MARKERS)


def _joined(items: list[Item], count: int) -> Array:
    gap = np.full((count, _gap(items), 3), np.nan)
    pieces = [(np.broadcast_to(item.places, (count, *item.places.shape[1:])), gap) for item in items]
    return np.concatenate([piece for pair in pieces for piece in pair], axis=1)


def _trace(items: list[Item]) -> dict[str, Any]:
    role, counts = items[0].role, [item.places.shape[1] + _gap(items) for item in items]
    colors = np.repeat([item.color for item in items], counts).tolist()
    names = np.repeat([_text(item.name) for item in items], counts).tolist()
    common = {"name": role, "text": names, "hoverinfo": "text", "showlegend": False}
    if items[0].triangles is not None:
        firsts = np.cumsum([0, *counts[:-1]])
        triangles = np.vstack([item.triangles + first for item, first in zip(items, firsts, strict=True)])
        faces = dict(zip("ijk", triangles.T, strict=True))
        return common | faces | {"type": "mesh3d", "vertexcolor": colors, "flatshading": True} | _STYLES[role]
    mode, key = ("markers", "marker") if role in MARKERS else ("lines", "line")
    return common | {"type": "scatter3d", "mode": mode, key: {"color": colors} | _STYLES[role]}


def _stage(scene: Scene, view: View, bounds: Array) -> dict[str, Any]:
    """Fixed axes of one scale. The camera starts in front of a flat mechanism, and obliquely above any other."""
    spans = bounds[1] - bounds[0]
    if view.flat:
        right, up = view.basis
        eye = 1.75 * np.cross(right, up) + 0.3 * right + 0.25 * up
    else:
        up = view.basis[2] * (np.sign(view.basis[2] @ scene.up) or 1)
        eye = 1.15 * view.basis[0] - 1.65 * view.basis[1] + 0.8 * up
    nearer = max(np.linalg.norm(spans) / spans.max() / 3**0.5, 0.8)  # a slim scene fits from closer by
    axes = {
        f"{axis}axis": {"title": {"text": f"{axis} [m]"}, "range": limits, "showspikes": False, "zeroline": False}
        for axis, limits in zip("xyz", bounds.T.tolist(), strict=True)
    }
    return axes | {
        "aspectmode": "manual",
        "aspectratio": _xyz(spans / spans.max()),
        "camera": {"eye": _xyz(eye * nearer), "up": _xyz(up), "center": _xyz(-0.08 * up)},
        "dragmode": "turntable" if up[2] > 0.999 else "orbit",  # plotly's turntable knows only z as up
    }


def _controls(labels: list[str], pause: float) -> dict[str, Any]:
    def going(frames: Any, duration: float, **more: bool) -> dict[str, Any]:
        how = {"frame": {"duration": duration, "redraw": True}, "transition": {"duration": 0}, "mode": "immediate"}
        return {"method": "animate", "args": [frames, how | more]}

    buttons = [{"label": "Play"} | going(None, pause, fromcurrent=True), {"label": "Pause"} | going([None], 0)]
    slider = {
        "steps": [{"label": label} | going([str(k)], 0) for k, label in enumerate(labels)],
        "currentvalue": {"prefix": "t = ", "suffix": " s"},
        "pad": {"l": 170, "r": 30, "b": 10},
        "minorticklen": 0,
        "transition": {"duration": 0},
    }
    menu = {"type": "buttons", "buttons": buttons, "direction": "left", "showactive": False}
    place = {"x": 0, "y": 0, "xanchor": "left", "yanchor": "top", "pad": {"l": 20, "t": 18}}
    return {"updatemenus": [menu | place], "sliders": [slider]}
