"""Arithmetic on arrays of coordinates, some of which are quaternions."""

import numpy as np

from .fields import Array
from .moves import Ball, Move


class Chart:
    """The coordinates and rates of a series of moves."""

    def __init__(self, moves: list[Move]) -> None:
        self.slides = np.array([slide for move in moves for slide in move.slides], bool)
        ball_q = np.array([isinstance(move, Ball) for move in moves for _ in range(move.nq)], bool)
        ball_v = np.array([isinstance(move, Ball) for move in moves for _ in move.slides], bool)
        self.plain_q, self.plain_v = np.flatnonzero(~ball_q), np.flatnonzero(~ball_v)
        self.ball_q, self.ball_v = np.flatnonzero(ball_q).reshape(-1, 4), np.flatnonzero(ball_v).reshape(-1, 3)
        self.drawn: Array = np.zeros(len(ball_q))
        self.drawn[self.ball_q[:, 0]] = 1.0

    def scales(self, size: float) -> tuple[Array, Array]:
        """Typical changes of the coordinates, and of the velocities times a typical time."""
        q, v = np.ones(len(self.drawn)), np.where(self.slides, size, 1.0)
        q[self.plain_q] = v[self.plain_v]
        return q, v

    def moved(self, q: Array, change: Array) -> Array:
        """q after its rates have integrated to `change`; for a quaternion, a rotation vector in the fixed axes."""
        moved = q.copy()
        moved[self.plain_q] += change[self.plain_v]
        if self.ball_q.size:
            moved[self.ball_q] = _product(quaternions(change[self.ball_v]), q[self.ball_q])
        return moved

    def difference(self, target: Array, q: Array) -> Array:
        """The least change that moves q to `target`."""
        change = np.empty(len(self.slides))
        change[self.plain_v] = (target - q)[self.plain_q]
        if self.ball_q.size:
            turn = _product(target[self.ball_q], q[self.ball_q] * [1, -1, -1, -1])
            turn *= np.where(turn[:, :1] < 0, -1, 1)
            half = np.arctan2(np.linalg.norm(turn[:, 1:], axis=1, keepdims=True), turn[:, :1])
            change[self.ball_v] = 2 * turn[:, 1:] / np.sinc(half / np.pi)
        return change

    def samples(self, q: Array, size: float, spread: float, count: int) -> list[Array]:
        """Poses scattered about q, the same ones every time."""
        scatter = np.random.default_rng(0).uniform(-spread, spread, (count, len(self.slides)))
        return [self.moved(q, change) for change in scatter * self.scales(size)[1]]


def quaternions(turns: Array) -> Array:
    """Of rotation vectors, which lie along the last axis."""
    half = np.linalg.norm(turns, axis=-1, keepdims=True) / 2
    return np.concatenate([np.cos(half), np.sinc(half / np.pi) * turns / 2], axis=-1)


def unflipped(series: Array) -> Array:
    """Rows of quaternions, each with the sign that brings it nearest to the one before."""
    flips = np.where((series[1:] * series[:-1]).sum(axis=1) < 0, -1.0, 1.0)
    signs: Array = np.cumprod(np.append(1.0, flips))
    return series * signs[:, None]


def _product(a: Array, b: Array) -> Array:
    scalar = a[:, :1] * b[:, :1] - (a[:, 1:] * b[:, 1:]).sum(axis=1, keepdims=True)
    return np.hstack([scalar, a[:, :1] * b[:, 1:] + b[:, :1] * a[:, 1:] + np.cross(a[:, 1:], b[:, 1:])])
