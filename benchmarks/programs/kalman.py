"""An ensemble Kalman filter on the Lorenz 96 model."""

# mypy: ignore-errors

import numpy as np

STATES, MEMBERS, CYCLES, DT = 1200, 200, 12, 0.02


def slope(x):
    return (np.roll(x, -1, axis=0) - np.roll(x, 2, axis=0)) * np.roll(x, 1, axis=0) - x + 8


def advance(x):
    for _ in range(3):
        x = x + DT * slope(x + DT / 2 * slope(x))
    return x


def main():
    truth = 8 + np.random.randn(STATES, 1)
    ensemble, noise = truth + np.random.randn(STATES, MEMBERS), np.eye(STATES // 2)
    for _ in range(CYCLES):
        truth, ensemble = advance(truth), advance(ensemble)
        seen = truth[::2] + np.random.randn(STATES // 2, MEMBERS)
        anomalies = ensemble - ensemble.mean(axis=1, keepdims=True)
        covariance = anomalies @ anomalies[::2].T / (MEMBERS - 1)
        ensemble += covariance @ np.linalg.solve(covariance[::2] + noise, seen - ensemble[::2])
    return np.linalg.eigvalsh(np.cov(ensemble.T))
