"""Solves Poisson's equation in a cube by conjugate gradients."""

# mypy: ignore-errors

import numpy as np

N, MOST_STEPS = 160, 25


def laplacian(u):
    out = np.zeros_like(u)
    out[1:-1, 1:-1, 1:-1] = (
        6 * u[1:-1, 1:-1, 1:-1]
        - (u[2:, 1:-1, 1:-1] + u[:-2, 1:-1, 1:-1])
        - (u[1:-1, 2:, 1:-1] + u[1:-1, :-2, 1:-1])
        - (u[1:-1, 1:-1, 2:] + u[1:-1, 1:-1, :-2])
    )
    return out


def main():
    residual = np.pad(np.random.rand(N - 2, N - 2, N - 2), 1)
    u, direction, squares = np.zeros_like(residual), residual.copy(), np.vdot(residual, residual)
    for _ in range(MOST_STEPS):
        bent = laplacian(direction)
        length = squares / np.vdot(direction, bent)
        u += length * direction
        residual -= length * bent
        before, squares = squares, np.vdot(residual, residual)
        if squares < 1e-12:
            break
        direction = residual + squares / before * direction
    return u
