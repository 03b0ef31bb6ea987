"""`python -m peakbench.include` prints the folder that holds the C++ header."""

from pathlib import Path

if __name__ == "__main__":
    print(Path(__file__).parent)
