"""The two-stream instability, with particles in cells."""

# mypy: ignore-errors

import numpy as np

PARTICLES, CELLS, LENGTH, STEPS, DT = 500_000, 512, 50.0, 40, 0.1


def acceleration(x, wavenumbers):
    place = x * (CELLS / LENGTH)
    left = np.floor(place).astype(np.int64) % CELLS
    right, share = (left + 1) % CELLS, place - np.floor(place)
    charge = np.bincount(left, 1 - share, CELLS) + np.bincount(right, share, CELLS)
    field = np.fft.irfft(np.fft.rfft(charge * CELLS / PARTICLES - 1) * 1j / wavenumbers)
    return -(field[left] * (1 - share) + field[right] * share)


def main():
    x, v = LENGTH * np.random.rand(PARTICLES), 3 + np.random.randn(PARTICLES)
    v[PARTICLES // 2 :] *= -1
    wavenumbers, energies = 2 * np.pi / LENGTH * np.maximum(np.arange(CELLS // 2 + 1), 1), []
    for _ in range(STEPS):
        v += DT * acceleration(x, wavenumbers)
        x = np.mod(x + DT * v, LENGTH)
        energies.append(float(np.mean(v**2)))
    return energies, np.histogram(v, 100)[0]
