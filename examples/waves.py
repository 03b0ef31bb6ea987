"""Waves on a square pond, stirred by rain. Try `peakbench explain examples/waves.py`."""

import argparse

import numpy as np


def step(now, before, speed):
    curve = now[:-2, 1:-1] + now[2:, 1:-1] + now[1:-1, :-2] + now[1:-1, 2:] - 4 * now[1:-1, 1:-1]
    before[1:-1, 1:-1] = 2 * now[1:-1, 1:-1] - before[1:-1, 1:-1] + speed * curve
    return before, now


def absorb(height, distance):
    height *= np.exp(-0.02 * distance**8)


def rain(height, drops):
    for row, column in drops:
        height[row - 1 : row + 2, column - 1 : column + 2] += 0.001


def main(size, steps):
    random = np.random.default_rng(0)
    x = np.linspace(-1, 1, size)
    distance = np.hypot(x[:, None], x[None, :])
    modes = np.sin(np.pi * np.outer(np.arange(1, 301), x + 1) / 2)
    now, before = np.zeros((size, size)), np.zeros((size, size))
    for _ in range(steps):
        rain(now, random.integers(2, size - 2, (2000, 2)))
        now, before = step(now, before, 0.2)
        absorb(now, distance)
        spectrum = modes @ now @ modes.T
    print(f"The strongest mode has an amplitude of {abs(spectrum).max() / size**2:.3g}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=1500)
    parser.add_argument("--steps", type=int, default=40)
    main(**vars(parser.parse_args()))
