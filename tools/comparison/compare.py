"""tools/compare measures lockstep and its peers on each workload, and prints the ratios."""

import argparse
import json
import math
import sys
from dataclasses import dataclass
from pathlib import Path

from comparison import peers, program
from comparison.peers import AbsentError, Row
from comparison.program import Measurement, ProgramError
from comparison.workloads import NAMES, WORKLOADS, Training, Workload, select

COLUMNS = "{:<20}{:>10}{:>9}{:>11}{:>8}  {}"


def parse_arguments() -> argparse.Namespace:
    parser = program.make_parser(
        "Build lockstep, run the GPU tests, and print its speed beside its peers'."
    )
    parser.add_argument("workloads", nargs="*", help=f"{', '.join(NAMES)} (default: all but grid)")
    parser.add_argument("--device", default="auto", help="as for lockstep bench")
    parser.add_argument("--no-tests", action="store_true", help="leave out the GPU tests")
    parser.add_argument("--json", action="store_true", help="print a JSON line for each row")
    arguments = parser.parse_args()
    try:
        arguments.workloads = select(arguments.workloads)
    except ValueError as error:
        parser.error(str(error))
    return arguments


def require_same_work(workload: Workload, measured: Measurement) -> None:
    """The workloads are defined once for lockstep and once for the peers, and must not drift."""
    if workload.training is None:
        return
    if not isinstance(workload.training, Training):
        if measured.members != workload.training.count(measured.on_gpu):
            raise ProgramError(
                f"{workload.name} has {measured.members} members in lockstep, unlike its peers."
            )
        return
    expected = workload.training.updates(measured.on_gpu)
    if not math.isclose(measured.updates, expected, rel_tol=1e-6):
        raise ProgramError(
            f"an epoch of {workload.name} has {measured.updates:,.0f} updates in lockstep, but "
            f"{expected:,} in the peers. Use the program that this source builds."
        )


def format_number(value: float) -> str:
    """Shows at least three digits, and no exponent."""
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


@dataclass(frozen=True)
class Comparison:
    """Holds lockstep's rate and one peer's rows, of which a peer that could not run has none."""

    workload: str
    rate: float
    fraction_of_peak: float | None
    peer: str
    rows: list[Row]

    @property
    def best(self) -> Row | None:
        return max(self.rows, key=lambda row: row.rate, default=None)

    def as_text(self) -> str:
        best = self.best
        return COLUMNS.format(
            self.workload,
            format_number(self.rate),
            "-" if self.fraction_of_peak is None else f"{self.fraction_of_peak:.1%}",
            format_number(best.rate) if best else "-",
            f"{format_number(self.rate / best.rate)}x" if best else "-",
            f"{self.peer}: {best.name if best else 'not measured'}",
        )

    def as_json(self) -> str:
        best = self.best
        line = {
            "workload": self.workload,
            "rate": self.rate,
            "ceiling_share": self.fraction_of_peak,
            "rival": self.peer,
            "rival_row": best and best.name,
            "rival_rate": best and best.rate,
            "ratio": best and self.rate / best.rate,
        }
        return json.dumps(line)


class Runner:
    """Measures on one device. A failure loses only its own row."""

    def __init__(self, lockstep: Path, device: str) -> None:
        self.lockstep = lockstep
        self.device = device
        self.machine = self.measure("single")  # This quick run identifies the device.
        self.failed = False
        self.absent: set[str] = set()

    def measure(self, workload: str) -> Measurement:
        return program.measure(self.lockstep, self.device, workload)

    def fail(self, message: str) -> None:
        print(f"error: {message}", file=sys.stderr)
        self.failed = True

    def note_absent(self, what: str, error: AbsentError) -> None:
        if what not in self.absent:
            print(f"note: {what} is not measured: {error}", file=sys.stderr)
        self.absent.add(what)

    def ceiling(self) -> float | None:
        """Returns the device's peak rate in GFLOP/s."""
        if not self.machine.on_gpu:
            row = program.json_of(self.lockstep, "bench", "--ceiling", "--device", self.device)
            return float(row["gflops"])
        try:
            return peers.gpu_peak_gflops()
        except AbsentError as error:
            self.note_absent("the ceiling", error)
        except RuntimeError as error:
            self.fail(f"JAX failed on the ceiling: {error}")
        return None

    def rows_of(self, peer: str, workload: Workload) -> list[Row]:
        assert workload.training is not None
        try:
            return peers.measure(peer, workload.training, self.machine.on_gpu)
        except AbsentError as error:
            self.note_absent(peer, error)
        except RuntimeError as error:
            self.fail(f"{peer} failed on {workload.name}: {error}")
        return []

    def run(self, workload: Workload, ceiling: float | None) -> list[Comparison]:
        measured = self.measure(workload.name)
        require_same_work(workload, measured)
        rows = {peer: self.rows_of(peer, workload) for peer in workload.peers}
        if other := workload.relative_to:
            rows[other] = [Row("lockstep", self.measure(other).rate)]
        fraction = measured.gflops / ceiling if ceiling and measured.gflops else None
        return [Comparison(workload.name, measured.rate, fraction, *item) for item in rows.items()]


def print_heading(machine: Measurement, ceiling: float | None, as_json: bool) -> None:
    if as_json:
        row = {"device": machine.device, "parallelism": machine.parallelism, "gflops": ceiling}
        print(json.dumps(row), flush=True)
        return
    units = "multiprocessors" if machine.on_gpu else "threads"
    peak = f"{ceiling:,.0f} GFLOP/s" if ceiling else "not measured"
    print(f"{machine.device}; {units}: {machine.parallelism}; ceiling: {peak}\n")
    print(COLUMNS.format("workload", "rate", "of peak", "peer's", "ratio", "peer"), flush=True)


def main() -> int:
    arguments = parse_arguments()
    lockstep = program.find_or_build(arguments.program)
    runner = Runner(lockstep, arguments.device)
    on_gpu = runner.machine.on_gpu
    if not on_gpu:
        print("note: the device is a CPU, so the GPU tests are not run.", file=sys.stderr)
    elif not arguments.no_tests:
        program.run_gpu_tests(lockstep)
    ceiling = runner.ceiling()
    print_heading(runner.machine, ceiling, arguments.json)
    here = ("everywhere", "on GPUs") if on_gpu else ("everywhere",)
    defaults = [w for w in WORKLOADS if w.runs_by_default in here]
    for workload in arguments.workloads or defaults:
        try:
            for line in runner.run(workload, ceiling):
                print(line.as_json() if arguments.json else line.as_text(), flush=True)
        except ProgramError as error:
            runner.fail(str(error))
    return int(runner.failed)
