"""This module parses the arguments of tools/compare-readers."""

import tempfile
from pathlib import Path

from comparison import program


def main() -> int:
    parser = program.make_parser("Compare lockstep's readers with Python's.")
    commands = parser.add_subparsers(dest="command", required=True)
    values = commands.add_parser("values", help="read NumPy's own files, and all in some folders")
    values.add_argument("folders", nargs="*", type=Path)
    speed = commands.add_parser("speed", help="time generated CSV files against pandas")
    speed.add_argument("--megabytes", type=int, default=1000, help="of each file (default: 1000)")
    arguments = parser.parse_args()
    try:
        lockstep = program.find_or_build(arguments.program)
        with tempfile.TemporaryDirectory() as scratch:
            if arguments.command == "values":  # Each comparison needs its own packages.
                from comparison.readers.values import compare_values

                return 0 if compare_values(lockstep, arguments.folders, Path(scratch)) else 1
            from comparison.readers.speed import compare_speed

            compare_speed(lockstep, arguments.megabytes, Path(scratch))
    except ModuleNotFoundError as error:
        parser.error(f"this needs the Python package {error.name}.")
    return 0
