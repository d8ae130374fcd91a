"""These tests check that exports have a model's threshold, independence, intervals and folds."""

import io
import json

import numpy as np
import onnxruntime
import pandas as pd
from export_case import ROWS, TOLERANCE, NetworkCase

SPACE = {"hidden": [[8]], "epochs": 9, "learning_rate": 0.01}
BY_NUMBER = {"split": {"folds": 3, "event_number": "event"}}

CPP_MAIN = r"""
#include "model.hpp"
#include <iostream>
int main() {
  using namespace lockstep_model;
  std::cout.precision(17);
  Event event;
  for (std::uint64_t number = 0; std::cin >> number;) {
    for (double& value : event.numbers) std::cin >> value;
    PRINT
  }
  return self_test() ? 0 : 1;
}
"""


class Calibrations(NetworkCase):
    def setUp(self):
        super().setUp()
        self.events["event"] = 2**40 + np.random.default_rng(0).permutation(ROWS)
        self.new = self.events.head(300).copy()
        self.save()

    def predicted(self, *flags):
        return pd.read_csv(io.StringIO(self.lockstep("predict", "lockstep.db", "new.csv", *flags)))

    def in_onnx(self, output, *flags, **more):
        self.lockstep("export", "--format", "onnx", "-o", "model.onnx", *flags)
        session = onnxruntime.InferenceSession(self.folder / "model.onnx")
        names = json.loads(session.get_modelmeta().custom_metadata_map["features"])
        return session.run([output], {"features": self.new[names].to_numpy("f4"), **more})[0]

    def in_cpp(self, statement, *flags):
        self.lockstep("export", "--format", "cpp", "-o", "model.hpp", *flags)
        (self.folder / "main.cpp").write_text(CPP_MAIN.replace("PRINT", statement))
        self.execute("g++", "-std=c++17", "-Wall", "-Wextra", "-Werror", "main.cpp", "-o", "main")
        rows = self.new[["event", *self.plain]].to_csv(sep=" ", header=False, index=False)
        return np.array(self.execute("./main", given=rows).split(), float).reshape(
            len(self.new), -1
        )

    def assert_close(self, found, expected):
        self.assertLess(np.abs(found - expected.to_numpy()).max(), TOLERANCE * np.ptp(found))

    def test_the_class_follows_the_threshold(self):
        self.events["rare"] = np.where(self.events.three == "c", "s", "b")
        self.events["uneven"] = pd.cut(self.events.value, 3, labels=["x", "y", "z"])
        self.save()
        for target, data, objective in (
            ("rare", {}, "balanced_accuracy"),
            ("uneven", {}, "balanced_accuracy"),
            ("three", {"signal": "b&"}, "signal_efficiency"),
        ):
            with self.subTest(target=target):
                self.run_study(target, self.plain, data, space=SPACE, objective=objective)
                table = self.predicted()
                expected = [list(table).index(f"p_{one}") - 1 for one in table.prediction]
                self.assertNotEqual(expected, list(table.iloc[:, 1:].to_numpy().argmax(axis=1)))
                self.assertEqual(list(self.in_onnx("class").flat), expected)
                found = self.in_cpp("std::cout << class_of(predict(event)) << ' ';")
                self.assertEqual(list(found.flat), expected)

    def test_independence_of_a_column_with_gaps(self):
        self.new.loc[::5, "gappy"] = np.nan
        self.new.loc[1:2, "gappy"] = [-1e6, 1e6]
        self.save()
        for target, signal, features in (("two", "dear", self.plain), ("three", "c", ["kind"])):
            data = {"signal": signal, "independent_of": "gappy"}
            self.run_study(target, features, data, space=SPACE)
            self.check([*features, "gappy"])

    def test_a_fold_and_the_mean_over_folds_are_each_independent_in_their_own_way(self):
        data = {**BY_NUMBER, "signal": "dear", "independent_of": self.plain[-1]}
        self.run_study("two", self.plain[:-1], data, space=SPACE)
        self.check_folds()
        self.assert_predicts(self.in_cpp("for (double p : predict(event)) std::cout << p << ' ';"))

    def test_events_go_to_the_networks_that_never_saw_them(self):
        self.run_study("two", self.plain, BY_NUMBER, space=SPACE, final={"seeds": 2})
        self.check_folds()

    def check_folds(self):
        expected = self.predicted("--out-of-fold").iloc[:, 1:]
        numbers = self.new[["event"]].to_numpy()
        self.assert_close(self.in_onnx("probabilities", event_number=numbers), expected)
        statement = "for (double p : predict(event, number)) std::cout << p << ' ';"
        self.assert_close(self.in_cpp(statement), expected)
        self.assert_predicts(self.in_onnx("probabilities", event_number=-numbers))
        self.assertGreater((expected - self.predicted().iloc[:, 1:]).abs().max().max(), 0.01)

    def test_quantiles_of_two_targets_with_their_spreads(self):
        noise = np.random.default_rng(0).normal(size=(2, ROWS))
        size = self.events[self.plain[2]].rank(pct=True)
        self.events["a"], self.events["b"] = noise[0] * size, 5 + noise[1] * (1.1 - size)
        self.save()
        self.run_study(["a", "b"], self.plain, BY_NUMBER, space=SPACE, final={"seeds": 1})
        flags = ("--quantiles", "0.1,0.5,0.99")
        expected = self.predicted("--out-of-fold", *flags).filter(regex="^q")
        widths = expected["q0.99_a"] - expected["q0.1_a"]
        self.assertGreater(widths.corr(size[:300]), 0.8)
        numbers = self.new[["event"]].to_numpy()
        self.assert_close(self.in_onnx("quantiles", *flags, event_number=numbers), expected)
        statement = """for (const auto& level : predict_quantiles(event, number))
                         for (double q : level) std::cout << q << ' ';"""
        self.assert_close(self.in_cpp(statement, *flags), expected)

    def test_quantiles_of_counts_are_whole_and_never_negative(self):
        self.events["count"] = np.random.default_rng(0).poisson(self.events.value / 1e5)
        self.save()
        self.run_study("count", self.plain, space=SPACE, objective="poisson_deviance")
        expected = self.predicted("--quantiles", "0.05,0.95").filter(regex="^q").to_numpy()
        self.assertEqual(expected.min(), 0)
        np.testing.assert_array_equal(expected, expected.round())
        np.testing.assert_array_equal(self.in_onnx("quantiles"), expected)
