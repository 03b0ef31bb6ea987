"""Lloyd's clustering of points in 16 dimensions."""

# mypy: ignore-errors

import numpy as np

POINTS, FEATURES, CLUSTERS, ROUNDS = 200_000, 16, 12, 12


def main():
    points = np.random.randn(POINTS, FEATURES) + 3 * np.random.randint(0, 3, (POINTS, 1))
    centres, norms = points[:CLUSTERS].copy(), (points**2).sum(axis=1, keepdims=True)
    for _ in range(ROUNDS):
        distances = norms - 2 * points @ centres.T + (centres**2).sum(axis=1)
        labels, before = distances.argmin(axis=1), centres.copy()
        for cluster in range(CLUSTERS):
            centres[cluster] = points[labels == cluster].mean(axis=0)
        if np.linalg.norm(centres - before) == 0:
            break
    return centres
