"""Reports on a program that has ended. It gets the recording on its standard input."""

import json
import pickle
import signal
import sys

from peakbench.errors import exit_on_user_error
from peakbench.estimating.cards import cards
from peakbench.explaining.result import Explained

if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    with exit_on_user_error():
        options = json.loads(sys.argv[1])
        recording, samples = pickle.load(sys.stdin.buffer)
        explained = Explained(recording, cards(options["gpu"]))
        print(f"\npeakbench: {explained}\n", file=sys.stderr)
        folder = explained.save(options["output"])
        if samples:
            signal.signal(signal.SIGINT, signal.default_int_handler)
            remedies = explained.try_remedies(samples)
            explained.save(folder)
            print(f"\n{remedies}\n", file=sys.stderr)
            if remedies.patch:
                print(f"To apply it: {remedies.command(folder / 'faster.patch')}", file=sys.stderr)
        print(f"Every line: {folder / 'index.html'}", file=sys.stderr)
