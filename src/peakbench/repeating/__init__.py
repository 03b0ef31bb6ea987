"""Writing down what a run needs, and building it again elsewhere."""
