"""Prices an Asian option with a barrier, by Monte Carlo under stochastic volatility."""

# mypy: ignore-errors

import numpy as np

PATHS, STEPS, RATE, CORRELATION = 1_000_000, 16, 0.03, -0.7


def main():
    dt, price, variance = 1 / STEPS, np.full(PATHS, 100.0), np.full(PATHS, 0.04)
    total, alive = np.zeros(PATHS), np.ones(PATHS, dtype=bool)
    for _ in range(STEPS):
        first = np.random.standard_normal(PATHS)
        second = CORRELATION * first + (1 - CORRELATION**2) ** 0.5 * np.random.randn(PATHS)
        deviation = np.sqrt(variance * dt)
        price *= np.exp((RATE - variance / 2) * dt + deviation * first)
        variance = np.maximum(variance + 2 * (0.04 - variance) * dt + 0.3 * deviation * second, 0)
        total += price
        alive &= price < 140
    payoff = np.where(alive, np.maximum(total / STEPS - 100, 0), 0)
    return float(payoff.mean()), float(payoff.std()), float(np.percentile(payoff, 99))
