"""Trains a network of two hidden layers in float32, by minibatches with momentum."""

# mypy: ignore-errors

import numpy as np

SIZES, SAMPLES, BATCH, EPOCHS = (784, 512, 256, 10), 8192, 256, 3


def gradients(weights, x, wanted):
    layers = [x]
    for weight in weights[:-1]:
        layers.append(np.maximum(layers[-1] @ weight, 0))
    scores = layers[-1] @ weights[-1]
    chances = np.exp(scores - scores.max(axis=1, keepdims=True))
    chances /= chances.sum(axis=1, keepdims=True)
    error, found = (chances - wanted) / len(x), []
    for layer, weight in zip(layers[::-1], weights[::-1], strict=True):
        found.append(layer.T @ error)
        error = (error @ weight.T) * (layer > 0)
    return found[::-1], -np.mean(wanted * np.log(chances + 1e-9))


def main():
    x = np.random.rand(SAMPLES, SIZES[0]).astype(np.float32)
    wanted = np.eye(10, dtype=np.float32)[np.random.randint(0, 10, SAMPLES)]
    weights = [0.05 * np.random.randn(*SIZES[n : n + 2]).astype(np.float32) for n in range(3)]
    speeds, total = [np.zeros_like(each) for each in weights], 0.0
    for _ in range(EPOCHS):
        order = np.random.permutation(SAMPLES)
        for start in range(0, SAMPLES, BATCH):
            batch = order[start : start + BATCH]
            slopes, loss = gradients(weights, x[batch], wanted[batch])
            total += float(loss)
            for weight, speed, slope in zip(weights, speeds, slopes, strict=True):
                speed *= 0.9
                speed += slope
                weight -= 0.01 * speed
    return total
