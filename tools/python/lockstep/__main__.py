"""This module is the entry point of the `lockstep` command."""

import os
import sys

from . import _core


def main() -> int:
    return _core.main([b"lockstep", *map(os.fsencode, sys.argv[1:])])


if __name__ == "__main__":
    sys.exit(main())
