"""These cases train a study and check its exports.

LOCKSTEP names the program. Most events are California's houses, from LOCKSTEP_SHARED.
"""

import io
import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd

LOCKSTEP = Path(os.environ.get("LOCKSTEP", "build/default/lockstep")).resolve()
HOUSING = Path(os.environ.get("LOCKSTEP_SHARED", "../shared"), "data/regression/housing.csv")
TOLERANCE = 1e-5  # of the outputs' range
ROWS = 2000

CPP_MAIN = r"""
#include "model.hpp"
#include <iostream>
#include <string>
int main() {
  using namespace lockstep_model;
  if (!self_test()) return 1;
  std::cout.precision(17);
  Event event;
  std::vector<std::string> cells(kNumbers.size() + kCategories.size());
  while (true) {
    for (std::string& cell : cells) std::getline(std::cin, cell);
    if (!std::cin) return 0;
    auto cell = cells.begin();
    for (double& number : event.numbers) number = std::stod(*cell++);
    for (std::string_view& category : event.categories) category = *cell++;
    for (const double value : predict(event)) std::cout << value << ' ';
    std::cout << '\n';
  }
}
"""


def make_events():
    """Returns events with missing values, a rare category and numbers that float32 holds."""
    table = pd.read_csv(HOUSING).sample(ROWS, random_state=0).reset_index(drop=True)
    table = table.rename(columns={"ocean_proximity": "kind", "total_bedrooms": "gappy"})
    table["value"] = table.pop("median_house_value")
    table.loc[:1, "kind"] = 'rare "é" \\ ??/'
    table["constant"] = 3.0
    numbers = table.select_dtypes("number").columns
    table[numbers] = table[numbers].astype("f4").astype("f8")
    table["two"] = np.where(table.value > table.value.median(), "dear", "low")
    table["three"] = pd.qcut(table.value, 3, labels=["a<", "b&", "c"]).astype(str)
    return table


@unittest.skipUnless(HOUSING.exists(), f"there is no {HOUSING}")
class Case(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.events = make_events()
        self.new = self.events.head(300).copy()
        self.new.loc[2, "kind"] = "never seen"
        self.new.loc[3, "kind"] = None
        self.new.loc[4, "constant"] = 5.0
        self.save()
        self.plain = [n for n in self.events.select_dtypes("number") if n not in ("gappy", "value")]

    def save(self):
        self.events.to_csv(self.folder / "events.csv", index=False)
        self.new.to_csv(self.folder / "new.csv", index=False)

    def add_outlier(self):
        self.new.loc[5, self.plain[2]] = 1e6
        self.save()

    def add_light_class(self):
        self.events["w"] = np.where(self.events.three == "c", 0.05, 1)
        self.events["light"] = self.events.three == "c"
        self.save()

    def execute(self, *command, given=None):
        done = subprocess.run(
            command, cwd=self.folder, input=given, capture_output=True, text=True, check=False
        )
        self.assertEqual(done.returncode, 0, done.stderr + done.stdout[-1000:])
        return done.stdout

    def lockstep(self, *arguments):
        return self.execute(LOCKSTEP, *arguments)

    def run_study(self, target, features, data=None, **sections):
        (self.folder / "lockstep.db").unlink(missing_ok=True)
        data = {"path": "events.csv", "target": target, "features": features, **(data or {})}
        (self.folder / "study.yaml").write_text(json.dumps({"data": data, **sections}))
        return json.loads(self.lockstep("run", "study.yaml", "--device", "cpu", "--json"))

    def assert_predicts(self, found, columns=None):
        table = pd.read_csv(io.StringIO(self.lockstep("predict", "lockstep.db", "new.csv")))
        starts = "p_" if any(name.startswith("p_") for name in table) else "prediction"
        expected = table[columns or [n for n in table if n.startswith(starts)]].to_numpy()
        spread = np.ptp(expected, axis=0)
        self.assertGreater(spread.min(), 0.01)
        self.assertLess(
            (np.abs(found.reshape(expected.shape) - expected) / spread).max(), TOLERANCE
        )


class NetworkCase(Case):
    CATEGORIES = ("kind",)

    def check(self, features, values=None):
        """Checks the ONNX and C++ exports. `values` gives the features that are computed."""
        table = self.new.assign(**values or {})
        numbers = table[[name for name in features if name not in self.CATEGORIES]]
        kinds = table[[name for name in features if name in self.CATEGORIES]].fillna("")

        self.lockstep("export", "--format", "onnx", "-o", "model.onnx")
        onnx.checker.check_model(self.folder / "model.onnx", full_check=True)
        session = onnxruntime.InferenceSession(self.folder / "model.onnx")
        names = session.get_modelmeta().custom_metadata_map
        self.assertEqual(json.loads(names["features"]), list(numbers))
        kind = "f8" if session.get_inputs()[0].type == "tensor(double)" else "f4"
        with np.errstate(over="ignore"):
            given = {"features": numbers.to_numpy(kind), "categories": kinds.to_numpy(object)}
        inputs = {one.name: given[one.name] for one in session.get_inputs()}
        self.assert_predicts(session.run(None, inputs)[0])

        self.lockstep("export", "--format", "cpp", "-o", "model.hpp")
        (self.folder / "main.cpp").write_text(CPP_MAIN)
        flags = ["-std=c++17", "-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Werror"]
        self.execute("g++", *flags, "main.cpp", "-o", "main")
        cells = pd.concat([numbers, kinds], axis=1).to_numpy(object).flat
        printed = self.execute("./main", given="".join(f"{cell}\n" for cell in cells))
        self.assert_predicts(np.array(printed.split(), float))
