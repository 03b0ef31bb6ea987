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
        explained = Explained(pickle.load(sys.stdin.buffer), cards(options["gpu"]))
        print(f"\npeakbench: {explained}", file=sys.stderr)
        print(f"\nEvery line: {explained.save(options['output']) / 'index.html'}", file=sys.stderr)
