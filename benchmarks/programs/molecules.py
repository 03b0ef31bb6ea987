"""A small Lennard-Jones fluid in a periodic box, with a thermostat."""

# mypy: ignore-errors

import numpy as np

SIDE, STEPS, DT, SPACING = 3, 1000, 2e-3, 1.2


def forces(x):
    apart = x[:, None] - x[None]
    apart -= SIDE * SPACING * np.rint(apart / (SIDE * SPACING))
    squares = np.einsum("ijk,ijk->ij", apart, apart)
    np.fill_diagonal(squares, np.inf)
    sixth = squares**-3
    return np.sum((24 * (2 * sixth - 1) * sixth / squares)[..., None] * apart, axis=1)


def main():
    line = SPACING * np.arange(SIDE)
    x = np.stack(np.meshgrid(line, line, line), axis=-1).reshape(-1, 3)
    v, force = np.random.randn(*x.shape), forces(x)
    for step in range(STEPS):
        v += DT / 2 * force
        x += DT * v
        force = forces(x)
        v += DT / 2 * force
        if step % 10 == 0 and (heat := np.mean(v * v)) > 1:
            v /= np.sqrt(heat)
    return x
