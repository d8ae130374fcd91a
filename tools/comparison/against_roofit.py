"""tools/compare-fits times one fit with its errors on one core, in lockstep and in RooFit."""

import itertools
import json
import tempfile
import time
from pathlib import Path
from typing import Any

from comparison import program
from comparison.program import execute, json_of

MACRO = Path(__file__).parent / "peers/time_roofit.C"
REPEATS = 3
BACKENDS = ("cpu", "codegen")
# Each PDF maps to RooFit's class, and to its arguments after the observable.
CLASSES = {
    "gaussian": ("Gaussian", "mean", "sigma"),
    "bifurcated_gaussian": ("BifurGauss", "mean", "sigma_left", "sigma_right"),
    "breit_wigner": ("BreitWigner", "mean", "width"),
    "argus": ("ArgusBG", "end", "slope"),
    "exponential": ("Exponential", "slope"),
    "crystal_ball": ("CBShape", "mean", "sigma", "alpha", "n"),
    "polynomial": ("Polynomial", "coefficients"),
    "chebyshev": ("Chebychev", "coefficients"),
    "uniform": ("Uniform",),
}


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def factory_lines(study: dict[str, Any]) -> list[str]:
    """Returns the study's model as lines for RooWorkspace::factory. Its PDF is called model."""
    numbers = itertools.count()

    def weighted(name: str, amounts: list[Any], pdfs: list[Any]) -> str:
        factors = [f"{amount}*" for amount in amounts] + [""]
        terms = (factor + expression(pdf) for factor, pdf in zip(factors, pdfs, strict=False))
        return f"SUM::{name}({','.join(terms)})"

    def expression(pdf: dict[str, Any], name: str = "") -> str:
        ((kind, given),) = pdf.items()
        name = name or f"pdf{next(numbers)}"
        if kind == "product":
            return f"PROD::{name}({','.join(map(expression, given))})"
        if kind == "sum":
            return weighted(name, listed(given["fractions"]), given["pdfs"])
        roofit, *keys = CLASSES[kind]
        arguments = [",".join(map(str, listed(given[key]))) for key in ("x", *keys)]
        if "coefficients" in keys:
            arguments[-1] = f"{{{arguments[-1]}}}"
        return f"{roofit}::{name}({','.join(arguments)})"

    lines = [f"{name}[{one['min']},{one['max']}]" for name, one in study["observables"].items()]
    for name, one in study["parameters"].items():
        if not isinstance(one, dict) or set(one) != {"value", "min", "max"}:
            raise program.ProgramError(f"{name} needs a value, a min and a max, and nothing else.")
        lines.append(f"{name}[{one['value']},{one['min']},{one['max']}]")
    if "pdf" in study:
        return [*lines, expression(study["pdf"], "model")]
    species = study["species"]
    return [*lines, weighted("model", [s["yield"] for s in species], [s["pdf"] for s in species])]


def time_roofit(root: str, model: Path, events: Path, backend: str) -> Any:
    """Returns the fastest run, or None if the back end fails, as codegen does on some PDFs."""
    call = f'{MACRO}("{model}", "{events}", "{backend}")'
    try:
        lines = [execute(root, "-l", "-b", "-q", call).splitlines()[-1] for _ in range(REPEATS)]
    except program.ProgramError as error:
        print(f"RooFit {backend} is not measured: {str(error).splitlines()[-1].strip()}")
        return None
    run = min(map(json.loads, lines), key=lambda run: run["seconds"])
    print(f"RooFit {backend}, MIGRAD and HESSE: {run['seconds']:.3f} s, NLL {run['nll']:.4f}")
    return run


def compare(lockstep: Path, root: str, study: Path, folder: Path) -> None:
    """Both programs start at the parameters' values, on events drawn from the study's fit."""
    events, model = folder / "events.csv", folder / "model.txt"
    one_fit = ["--set", "search.trials=1", "--set", "fit.intervals=none"]
    first = json_of(lockstep, "run", study, "--db", folder / "first.db", *one_fit)
    count = str(first["best"]["events"]["fitted"])
    execute(lockstep, "generate", folder / "first.db", "--events", count, "-o", events)
    definition = json_of(lockstep, "check", study)["definition"]
    model.write_text("\n".join(factory_lines(definition)))

    times = []
    for repeat in range(REPEATS):
        options = ["--set", f"data={{path: {events}}}", "--device", "cpu", "--threads", "1"]
        start = time.perf_counter()
        summary = json_of(
            lockstep, "run", study, "--db", folder / f"{repeat}.db", *one_fit, *options
        )
        times.append(time.perf_counter() - start)
    best = summary["best"]
    print(f"{count} events, the fastest of {REPEATS} times")
    print(f"lockstep, the whole command: {min(times):.3f} s, NLL {best['nll']:.4f}")
    runs = [run for backend in BACKENDS if (run := time_roofit(root, model, events, backend))]
    if not runs:
        raise program.ProgramError("no back end of RooFit ran.")
    roofit = min(runs, key=lambda run: run["seconds"])
    pairs = [(one, roofit["estimates"][name]) for name, one in best["estimates"].items()]
    shift = max(abs(one["value"] - other[0]) / one["error"] for one, other in pairs)
    ratio = max(abs(other[1] / one["error"] - 1) for one, other in pairs)
    print(f"{roofit['seconds'] / min(times):.1f} times as fast")
    print(f"estimates differ by up to {shift:.3f} errors, and errors by up to {ratio:.1%}")


def main() -> None:
    parser = program.make_parser("Time one fit in lockstep and in RooFit.")
    parser.add_argument("study", type=Path, help="a likelihood whose parameters have values")
    parser.add_argument("--root", default="root", help="ROOT's program")
    arguments = parser.parse_args()
    lockstep = program.find_or_build(arguments.program)
    with tempfile.TemporaryDirectory() as folder:
        compare(lockstep, arguments.root, arguments.study, Path(folder))
