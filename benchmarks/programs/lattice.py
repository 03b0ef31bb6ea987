"""Flow past a cylinder, by the lattice Boltzmann method."""

# mypy: ignore-errors

import numpy as np

NX, NY, STEPS, TAU = 400, 100, 120, 0.6
CX, CY = (0, 0, 1, 1, 1, 0, -1, -1, -1), (0, 1, 1, 0, -1, -1, -1, 0, 1)
WEIGHTS = (4 / 9, *(1 / 9, 1 / 36) * 4)


def main():
    f = 1 + 0.01 * np.random.randn(NY, NX, 9)
    f[:, :, 3] += 2
    x, y = np.meshgrid(np.arange(NX), np.arange(NY))
    solid = (x - NX / 4) ** 2 + (y - NY / 2) ** 2 < (NY / 4) ** 2
    cx, cy, opposite = np.array(CX), np.array(CY), np.array([0, 5, 6, 7, 8, 1, 2, 3, 4])
    for _ in range(STEPS):
        for n in range(9):
            f[:, :, n] = np.roll(f[:, :, n], (CY[n], CX[n]), axis=(0, 1))
        bounced = f[solid][:, opposite]
        density = f.sum(axis=2)
        ux, uy = (f * cx).sum(axis=2) / density, (f * cy).sum(axis=2) / density
        rest, speed = np.empty_like(f), 1.5 * (ux**2 + uy**2)
        for n in range(9):
            along = CX[n] * ux + CY[n] * uy
            rest[:, :, n] = density * WEIGHTS[n] * (1 + 3 * along + 4.5 * along**2 - speed)
        f += (rest - f) / TAU
        f[solid] = bounced
    return f
