"""The command tools/compare."""

import argparse
import json
import math
import sys
from pathlib import Path

from comparison import peers, program, report
from comparison.peers import AbsentError, Row
from comparison.program import Measurement, ProgramError
from comparison.workloads import NAMES, WORKLOADS, Training, Workload, select


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description="Build lockstep, run the GPU tests, and print its speed beside its peers'."
    )
    parser.add_argument("workloads", nargs="*", help=f"{', '.join(NAMES)} (default: all)")
    parser.add_argument("--program", type=Path, help="use this lockstep, and build nothing")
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


class Meter:
    """Measures on one device. A failure costs its own row, and no other."""

    def __init__(self, lockstep: Path, device: str) -> None:
        self.lockstep = lockstep
        self.device = device
        self.machine = self.measure("single")  # the quickest, which tells what the device is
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
        """In GFLOP/s."""
        if not self.machine.on_gpu:
            return program.cpu_peak_gflops(self.lockstep, self.device)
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

    def run(self, workload: Workload, ceiling: float | None) -> report.Result:
        measured = self.measure(workload.name)
        require_same_work(workload, measured)
        rivals = {peer: self.rows_of(peer, workload) for peer in workload.peers}
        if workload.target and (rival := workload.target.rival) in NAMES:
            rivals[rival] = [Row("lockstep", self.measure(rival).rate)]
        share = measured.gflops / ceiling if ceiling and measured.gflops else None
        return report.Result(workload, measured.on_gpu, measured.rate, share, rivals)


def print_heading(machine: Measurement, ceiling: float | None, as_json: bool) -> None:
    if as_json:
        row = {"device": machine.device, "parallelism": machine.parallelism, "gflops": ceiling}
        print(json.dumps(row), flush=True)
        return
    units = "multiprocessors" if machine.on_gpu else "threads"
    peak = f"{ceiling:,.0f} GFLOP/s" if ceiling else "not measured"
    print(f"{machine.device}; {units}: {machine.parallelism}; ceiling: {peak}\n")
    print(report.HEADING, flush=True)


def compare(arguments: argparse.Namespace) -> int:
    lockstep = (arguments.program or program.build()).resolve()
    meter = Meter(lockstep, arguments.device)
    on_gpu = meter.machine.on_gpu
    if not on_gpu:
        print("note: the device is a CPU, so the GPU tests are not run.", file=sys.stderr)
    elif not arguments.no_tests:
        program.run_gpu_tests(lockstep)
    ceiling = meter.ceiling()
    print_heading(meter.machine, ceiling, arguments.json)
    show = report.as_json if arguments.json else report.as_text
    for workload in arguments.workloads or [w for w in WORKLOADS if on_gpu or w.usual_on_cpu]:
        try:
            for line in meter.run(workload, ceiling).comparisons():
                print(show(line), flush=True)
        except ProgramError as error:
            meter.fail(str(error))
    return int(meter.failed)


def main() -> int:
    try:
        return compare(parse_arguments())
    except ProgramError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
