"""Reads a stack of camera frames from files, cleans them, and counts their bright spots."""

# mypy: ignore-errors

import tempfile
from pathlib import Path

import numpy as np

FRAMES, SIDE = 8, 1024


def cleaned(frame, dark):
    frame = np.clip(frame.astype(np.float32) - dark, 0, None)
    frame -= np.median(frame, axis=1, keepdims=True)
    padded = np.pad(frame, 1, mode="edge")
    return sum(padded[y : y + SIDE, x : x + SIDE] for y in range(3) for x in range(3)) / 9


def main():
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{n}.npy") for n in range(FRAMES)]
        for file in files:
            np.save(file, np.random.poisson(100, (SIDE, SIDE)).astype(np.uint16))
        dark = np.stack([np.load(file) for file in files]).min(axis=0).astype(np.float32)
        found = []
        for file in files:
            frame = cleaned(np.load(file), dark)
            rows, columns = np.gradient(frame)
            bright = (frame > frame.mean() + 3 * frame.std()) & (np.hypot(rows, columns) < 5)
            found.append((int(bright.sum()), np.sort(frame[bright])[-10:].tolist()))
    return found
