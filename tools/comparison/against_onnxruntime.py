"""tools/compare-predictions gives the rows a second of lockstep predict and of onnxruntime."""

import csv
import json
import tempfile
import time
from pathlib import Path

import numpy as np
import onnxruntime

from comparison import program
from comparison.program import ProgramError
from comparison.tables import print_header, print_row

BATCH_ROWS = 4096
MAX_DIFFERENCE = 1e-3  # in standard deviations of the predictions


def read_columns(path: Path) -> dict[str, list[str]]:
    with path.open(newline="") as file:
        names, *rows = csv.reader(file)
    return {name: [row[i] for row in rows] for i, name in enumerate(names)}


def run_onnxruntime(model: Path, data: Path) -> tuple[np.ndarray, float]:
    """Returns the last output column, and the time of the session's runs alone."""
    session = onnxruntime.InferenceSession(model)
    metadata = session.get_modelmeta().custom_metadata_map
    columns = read_columns(data)
    inputs = {}
    for tensor in session.get_inputs():
        cells = np.array([columns[name] for name in json.loads(metadata[tensor.name])]).T
        if tensor.name == "features":
            kind = np.float64 if tensor.type == "tensor(double)" else np.float32
            cells = np.where(cells == "", "nan", cells).astype(kind)
        inputs[tensor.name] = np.ascontiguousarray(cells)
    start = time.perf_counter()
    outputs = [
        session.run(None, {name: x[first : first + BATCH_ROWS] for name, x in inputs.items()})[0]
        for first in range(0, len(cells), BATCH_ROWS)
    ]
    return np.concatenate(outputs)[:, -1], time.perf_counter() - start


def main() -> None:
    parser = program.make_parser("Time lockstep predict, and onnxruntime on the exported model.")
    parser.add_argument("database", type=Path)
    parser.add_argument("data", type=Path, help="a CSV file with a header; empty cells are missing")
    parser.add_argument("--device", action="append", help="as for predict; it may be repeated")
    arguments = parser.parse_args()
    lockstep = program.find_or_build(arguments.program)
    with tempfile.TemporaryDirectory() as folder:
        model, written = Path(folder, "model.onnx"), Path(folder, "predictions.csv")
        program.execute(lockstep, "export", arguments.database, "--format", "onnx", "-o", model)
        expected, seconds = run_onnxruntime(model, arguments.data)
        print_header("Predicted by", "Rows a second")
        print_row("onnxruntime on the CPU, rows in memory", f"{len(expected) / seconds:,.0f}")
        for device in arguments.device or ["auto"]:
            start = time.perf_counter()
            program.execute(
                *(lockstep, "predict", arguments.database, arguments.data),
                *("--device", device, "-o", written),
            )
            seconds = time.perf_counter() - start
            found = np.array([*read_columns(written).values()][-1], float)
            if not np.abs(found - expected).max() <= MAX_DIFFERENCE * expected.std():
                raise ProgramError(f"onnxruntime and predict on {device} disagree.")
            print_row(f"`predict --device {device}`, whole", f"{len(found) / seconds:,.0f}")
