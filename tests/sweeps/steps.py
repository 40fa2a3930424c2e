"""Which steps of a command are worth disturbing."""

import itertools
import os
import sys
import traceback
from collections import defaultdict

import worktidy
from support import faults
from worktidy.system.files import own_folders


def _stack():
    return {(frame.f_code.co_filename, line) for frame, line in traceback.walk_stack(sys._getframe())}


def _call_site(_step):
    product = os.path.dirname(worktidy.__file__) + os.sep
    return frozenset((file, line) for file, line in _stack() if file.startswith(product))


def distinct_steps(action):
    """Run it, and return the numbers of its steps. Of those that a loop repeats, the first and the last."""
    by_site = defaultdict(list)
    for number, site in enumerate(faults.steps_of(action, _call_site), 1):
        by_site[site].append(number)
    return sorted({number for numbers in by_site.values() for number in (numbers[0], numbers[-1])})


def lasting_step(number):
    """Pick a step by its number among those that do not just make or delete a temporary folder."""
    numbers = itertools.count(1)
    return lambda _: all(file != own_folders.__file__ for file, _ in _stack()) and next(numbers) == number
