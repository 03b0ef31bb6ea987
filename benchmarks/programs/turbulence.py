"""Decaying 2-D turbulence by a pseudo-spectral method, with Heun's steps."""

# mypy: ignore-errors

import numpy as np

N, STEPS, DT, VISCOSITY = 512, 25, 1e-3, 1e-4


def tendency(spectrum, kx, ky, inverse, keep):
    stream = spectrum * inverse
    u, v = np.fft.irfft2(1j * ky * stream), np.fft.irfft2(-1j * kx * stream)
    along_x, along_y = np.fft.irfft2(1j * kx * spectrum), np.fft.irfft2(1j * ky * spectrum)
    advection = np.fft.rfft2(u * along_x + v * along_y)
    return -advection * keep - VISCOSITY * (kx**2 + ky**2) * spectrum


def main():
    kx, ky = np.fft.fftfreq(N, 1 / N)[:, None], np.fft.rfftfreq(N, 1 / N)[None, :]
    squares = kx**2 + ky**2
    inverse, keep = 1 / np.maximum(squares, 1), squares < (N / 3) ** 2
    spectrum = np.fft.rfft2(np.random.randn(N, N)) * np.exp(-squares / 200)
    for _ in range(STEPS):
        first = tendency(spectrum, kx, ky, inverse, keep)
        second = tendency(spectrum + DT * first, kx, ky, inverse, keep)
        spectrum += DT / 2 * (first + second)
    return float(np.sum(np.abs(spectrum) ** 2 * inverse))
