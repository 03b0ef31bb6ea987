"""How quick a host is at launching work on a GPU, read without one.

A launch is mostly Python and small allocations, so it keeps pace with NumPy on tiny arrays.
"""

import numpy as np

_TINY = np.ones((4, 4))
# The study times a launch after it, which slows the first rounds that follow.
_ROUNDS = 25


def small_operations() -> None:
    """The work that is timed on a card's host and on the user's.

    Published profiles hold its time. If it changes, so must the name of the study's call `host`.
    """
    for _ in range(_ROUNDS):
        np.roll(_TINY, 1, axis=0).mean(axis=1)
        np.stack([_TINY * 2, _TINY[::-1]]).sum()
