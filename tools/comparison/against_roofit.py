"""tools/compare-fits makes one fit on one core, in lockstep and in RooFit, and compares them."""

import json
import math
import os
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from comparison import program
from comparison.program import ProgramError, execute, json_of

REPEATS = 3
BACKENDS = ("cpu", "codegen")
SCAN_FACTORS = (0.97, 1.03)  # RooStats finds CLs at these multiples of lockstep's limit.


@dataclass
class Comparison:
    lockstep: Path
    python: str  # It has ROOT.
    folder: Path
    study: dict[str, Any]

    @property
    def events(self) -> Path:
        return self.folder / "events.csv"

    def run(self, name: str, **changes: Any) -> tuple[float, dict[str, Any]]:
        """Returns the time of the whole command, and its result."""
        file = self.folder / f"{name}.yaml"
        file.write_text(json.dumps(self.study | changes))
        options = ["--db", file.with_suffix(".db"), "--device", "cpu", "--threads", "1"]
        start = time.perf_counter()
        best = json_of(self.lockstep, "run", file, *options)["best"]
        seconds = time.perf_counter() - start
        if lacking := [key for key, one in best["estimates"].items() if one["error"] is None]:
            raise ProgramError(f"the fit gives no error for {', '.join(lacking)}.")
        return seconds, best

    def run_roofit(self, backend: str, **requests: Any) -> Any:
        job = self.folder / "job.json"
        job.write_text(json.dumps({"study": self.study, **requests}))
        module = "comparison.peers.with_roofit"
        lines = execute(self.python, "-m", module, job, self.events, backend).splitlines()
        return json.loads(next(line for line in lines if line.startswith("{")))

    def prepare(self) -> None:
        """Writes the events, and gives each parameter without a value one near its estimate."""
        _, best = self.run("first", fit={"intervals": "none"})
        data = self.study["data"]
        if "toy" in data:
            count = best["events"]["fitted"]
            execute(
                self.lockstep,
                "generate",
                self.folder / "first.db",
                "--events",
                count,
                "-o",
                self.events,
            )
        else:
            cuts = [one["cut"] for one in self.study.get("channels", {}).values()]
            options = [f"--column={column}" for column in (*self.study["observables"], *cuts)]
            options += [f"--cut={data['cut']}"] if "cut" in data else []
            execute(self.lockstep, "convert", *data["path"], *options, "-o", self.events)
        for name, given in self.study["parameters"].items():
            if isinstance(given, dict) and "min" in given:
                estimate = best["estimates"][name]
                given.setdefault(
                    "value", min(estimate["value"] + 3 * estimate["error"], given["max"])
                )
        self.study |= {"data": {"path": str(self.events)}, "search": {"trials": 1}}
        del self.study["space"]

    def compare_fits(self) -> None:
        runs = [self.run(f"fit{i}", fit={"intervals": "none"}) for i in range(REPEATS)]
        seconds, best = min(runs, key=lambda run: run[0])
        print(f"{best['events']['fitted']:,} events; lockstep's whole command: {seconds:.3f} s")
        found = []
        for backend in BACKENDS:
            try:
                found.append(self.run_roofit(backend))
                print(f"RooFit's MIGRAD and HESSE, under {backend}: {found[-1]['seconds']:.3f} s")
            except ProgramError as failure:
                print(f"RooFit fails under {backend}: {str(failure).splitlines()[-1].strip()}")
        if not found:
            raise ProgramError("no back end of RooFit ran.")
        # RooFit's yields count the events between the ranges too, and so have other errors.
        gaps = best.get("yields_in_gaps", {})
        shift = ratio = 0.0
        for name, (value, error) in found[0]["estimates"].items():
            own = best["estimates"][name]
            between = gaps[name]["value"] if name in gaps else 0
            shift = max(shift, abs(own["value"] + between - value) / error)
            ratio = max(ratio, 0 if name in gaps else abs(error / own["error"] - 1))
        print(f"{min(run['seconds'] for run in found) / seconds:.1f} times as fast")
        print(f"estimates differ by up to {shift:.3f} errors, and errors by up to {ratio:.1%}")

    def compare_sweights(self) -> None:
        names = [one["yield"] for one in self.study["species"]]
        rows = json_of(self.lockstep, "predict", self.folder / "fit0.db", self.events)
        rows = [row for row in rows if row["log_density"] is not None]
        theirs = self.run_roofit("cpu", sweights=names)["sweights"]
        largest = max(
            abs(row[f"sweight_{name}"] - weight)
            for name in names
            for row, weight in zip(rows, theirs[name], strict=True)
        )
        print(f"sWeights differ from SPlot's by up to {largest:.1e}")

    def compare_limits(self) -> None:
        seconds, best = self.run("limit", fit=self.study["fit"] | {"intervals": "none"})
        own = best["limit"]
        toys = own.get("toys", 0)
        values = [own["observed"] * factor for factor in ((1,) if toys else SCAN_FACTORS)]
        request = {"parameter": own["parameter"], "held": own["held"], "toys": toys}
        theirs = self.run_roofit("cpu", limit=request | {"values": values})["limit"]
        alpha = 1 - own["level"]
        if toys:
            # CLs falls about exponentially, at the rate of lockstep's own scan.
            scan = [
                (v, c[-1]) for v, c in zip(own["scan"]["values"], own["scan"]["cls"], strict=True)
            ]
            low = max(point for point in scan if point[0] <= values[0])
            high = min(point for point in scan if point[0] > values[0])
            each = seconds / len(scan)
            print(
                f"a point of {toys:,} toys: {each:.2f} s, and in RooStats {theirs['seconds']:.1f} s"
            )
        else:
            low, high = zip(values, theirs["cls"], strict=True)
        rate = math.log(low[1] / high[1]) / (high[0] - low[0])
        found = values[0] + math.log(theirs["cls"][0] / alpha) / rate
        error = theirs["errors"][0] / theirs["cls"][0] / rate
        print(f"the limit is {own['observed']:.5g}, and RooStats' {found:.5g} +- {error:.2g}")


def main() -> None:
    parser = program.make_parser("Make one fit in lockstep and in RooFit, and compare them.")
    parser.add_argument("study", type=Path, help="a likelihood whose parameters have limits")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--python", default="build/root/bin/python", help="one that has ROOT")
    parser.add_argument("--sweights", action="store_true", help="compare those too")
    arguments = parser.parse_args()
    lockstep = program.find_or_build(arguments.program)
    os.environ["PYTHONPATH"] = str(program.ROOT / "tools")
    overrides = [f"--set={one}" for one in arguments.set]
    study = json_of(lockstep, "check", arguments.study, *overrides)["definition"]
    with tempfile.TemporaryDirectory() as folder:
        comparison = Comparison(lockstep, arguments.python, Path(folder), study)
        comparison.prepare()
        comparison.compare_fits()
        if arguments.sweights:
            comparison.compare_sweights()
        if study["fit"].get("limit", "none") != "none":
            comparison.compare_limits()
