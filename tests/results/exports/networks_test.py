"""These tests load exported networks into onnxruntime, g++ and TMVA."""

import collections
import io
import json

import numpy as np
import onnx
import pandas as pd
from export_case import LOCKSTEP, ROWS, Case, NetworkCase


def make_keyed_events(rows, seed):
    """Returns events whose target depends on levels, on repeated numbers and on their combinations.

    Every seed has the same effects. The column `shop` has a long tail of rare levels.
    """
    effects, random = np.random.default_rng(0), np.random.default_rng(seed)
    shop = np.minimum(random.zipf(1.3, rows), random.integers(1, 400, rows))
    colour, size, price, day = (random.integers(0, count, rows) for count in (4, 3, 24, 20))
    x = random.normal(size=rows).astype("f4").astype("f8")
    value = np.sin(3 * x) + (x > 0.7) + 0.1 * random.normal(size=rows)
    for key in (shop, price, day, 4 * price + colour, 3 * (4 * price + colour) + size):
        value += effects.normal(size=400)[key]
    table = pd.DataFrame(
        {
            "x": x,
            "shop": shop.astype(str),
            "price": (price - 4) / 4,
            "colour": np.array(["red", 'a "b" \\ ??/', "*/ é", ')text"; {0}'])[colour],
            "day": pd.Timestamp("2024-03-01 07:00") + pd.to_timedelta(day, unit="D"),
            "size": np.array(["S", "M", "L"])[size],
        }
    )
    for name in table:
        table[name] = table[name].mask(random.random(rows) < 0.04)
    table["price"] = table.price.mask(random.random(rows) < 0.03, -999)
    table["value"] = value
    table["two"] = np.where(value > np.median(value), "high", "low")
    table["three"] = pd.qcut(value, 3, labels=["a", "b", "c"]).astype(str)
    return table


class Networks(NetworkCase):
    def test_what_stood_for_a_missing_value_still_does(self):
        for table in (self.events, self.new):
            table["gappy"] = table.gappy.fillna(-999).where(table.index % 5 > 0, -1)
            table.loc[table.index % 7 == 0, "kind"] = "unknown"
        self.new.loc[6, "kind"] = "NA"
        self.save()
        sign = f"{self.plain[2]} > 30 ? 1 : -1"
        features = ["kind", "gappy", self.plain[-2], sign]
        space = {"hidden": [[8]], "epochs": 9, "learning_rate": 0.01, "min_category_count": 5}
        self.run_study("value", features, {"missing": [-999, -1, "unknown"]}, space=space)
        self.check(features, {sign: np.where(self.new[self.plain[2]] > 30, 1.0, -1.0)})

    def test_codes_as_files_spell_them(self):
        self.events["kind"] = self.events.three.map({"a<": "01", "b&": "2.0", "c": " 2A"})
        self.events.loc[::4, "kind"] = "1.0"
        self.new = self.events.head(300).copy()
        self.new.loc[:2, "kind"] = ["1", "2", "02"]
        self.save()
        self.run_study("value", ["kind"], {"categorical": "kind"}, space={"epochs": 9})
        self.check(["kind"])

    def test_the_calendar_of_dates_and_infinite_numbers(self):
        seconds = np.random.default_rng(0).integers(-400 * 86400, 400 * 86400, ROWS)
        self.events["time"] = pd.Timestamp("1970-01-01") + pd.to_timedelta(seconds, unit="s")
        self.events["value"] = self.events.time.dt.hour + 9 * self.events.time.dt.day_of_week
        self.events.loc[::9, "gappy"] = np.inf
        self.new = self.events.head(300).copy()
        self.new.loc[1, "gappy"] = -np.inf
        self.new.loc[2:3, "time"] = pd.to_datetime([None, "1980-01-01"])
        self.save()
        days = (self.new.time - pd.Timestamp("1970-01-01")) / pd.Timedelta(days=1)
        for dates, statistics in (("hold", "on"), ("extend", "off")):
            space = {"epochs": 9, "dates": dates, "target_statistics": statistics}
            self.run_study("value", ["time", "gappy"], space=space)
            self.check(["time", "gappy"], {"time": days})

    def test_a_positive_link(self):
        self.events["value"] = (self.events.value // 1e5) ** 2
        self.add_outlier()
        space = {"hidden": [[8]], "epochs": 9, "learning_rate": 0.01}
        split = {"split": {"folds": 2}}
        self.run_study("value", self.plain, split, space=space, objective="poisson_deviance")
        self.check(self.plain)

    def test_timestamps_and_a_target_far_from_zero(self):
        seconds = np.random.default_rng(0).integers(0, 30 * 86400, ROWS)
        self.events["time"] = pd.Timestamp("2024-03-01") + pd.to_timedelta(seconds, unit="s")
        self.events["far"] = 1e9 + seconds / 1e5
        self.new = self.events.head(300)
        self.save()
        self.run_study("far", ["time"], space={"hidden": [[4]], "epochs": 9, "learning_rate": 0.01})
        days = (self.new.time - pd.Timestamp("1970-01-01")) / pd.Timedelta(days=1)
        self.check(["time"], {"time": days})

    def test_a_class_of_little_weight(self):
        self.add_light_class()
        space = {"hidden": [[8]], "epochs": 15, "learning_rate": 0.01}
        for target in ("light", "three"):
            self.run_study(target, self.plain, {"weight": "w"}, space=space)
            self.check(self.plain)

    def test_each_activation_rule_scaling_and_task(self):
        self.add_outlier()
        everything = ["kind", *self.plain, "gappy"]
        cases = [
            ("two", everything, {"activation": "silu", "scaling": "robust", "embedding_bins": 8}),
            ("three", everything, {"activation": "selu", "scaling": "quantile"}),
            ("value", everything, {"activation": "relu", "scaling": "decorrelate"}),
            ("two", self.plain, {"activation": "radial", "neuron_input": "sqsum"}),
            ("value", self.plain, {"activation": "relu", "neuron_input": "abssum"}),
            (["value", self.plain[0]], self.plain[1:], {"activation": "tanh"}),
            ("two", self.plain, {"activation": "sigmoid"}),
            ("three", ["kind"], {"hidden": [[]], "min_category_count": 5}),
        ]
        for target, features, space in cases:
            with self.subTest(target=target, space=space):
                common = {"hidden": [[12, 6]], "epochs": 15, "learning_rate": 0.01}
                data = {"signal": "dear"} if space.get("activation") == "silu" else {}
                self.run_study(target, features, data, space=common | space)
                self.check(features)

    def test_a_tuned_ensemble(self):
        features = [*self.plain, "gappy", "kind"]
        options = ["--target", "two", "--features", ",".join(features), "--trials", "12"]
        small = ["--set", "space={hidden: [[8], [8, 4]], epochs: 4}", "--device", "cpu"]
        self.lockstep("tune", "events.csv", *options, *small)
        exported = json.loads(self.lockstep("export", "--format", "cpp", "-o", "x.h", "--json"))
        self.assertGreater(exported["networks"], 4)
        self.check(features)

    def test_a_bayesian_network(self):
        features = [*self.plain, "gappy", "kind"]
        sampler = {"chains": 2, "warmup": 30, "draws": 20, "max_leapfrog_steps": 16}
        for target in ("value", "two"):
            self.run_study(target, features, model="bnn", space={"hidden": [[4]]}, sampler=sampler)
            self.check(features)


class EmbeddingsAndStatistics(NetworkCase):
    CATEGORIES = ("shop", "colour", "size")
    FEATURES = ("x", "shop", "price", "colour", "day", "size")

    def setUp(self):
        super().setUp()
        self.events = make_keyed_events(3000, seed=1)
        self.new = make_keyed_events(300, seed=2)
        self.new.loc[:5, "shop"] = ["never seen", "002", "3.0", " 4", "-1", "NA"]
        self.new.loc[6:9, "colour"] = ["", "zebra", "red ", "-999"]
        self.new.loc[10:14, "price"] = [0.3, -0.0, 1e300, -1e300, 0.25 + 1e-12]
        self.new.loc[15, "day"] = pd.Timestamp("2024-03-02 19:00")
        self.new.loc[16, "x"] = 1e6
        self.save()

    def check_study(self, target, space, features=FEATURES, data=None, **sections):
        """Trains, checks both exports, and returns the ONNX graph."""
        space = {"hidden": [[8]], "epochs": 3, "learning_rate": 0.01, **space}
        data = {"missing": [-999], **(data or {})}
        if "shop" in features:
            data["categorical"] = ["shop"]
        self.run_study(target, features, data, space=space, **sections)
        days = (self.new.day - pd.Timestamp("1970-01-01")) / pd.Timedelta(days=1)
        self.check(features, {"day": days})
        return onnx.load(self.folder / "model.onnx").graph

    @staticmethod
    def lookups(graph, keys):
        return [node for node in graph.node if any(one.name == keys for one in node.attribute)]

    @staticmethod
    def count(graph, operator):
        return sum(node.op_type == operator for node in graph.node)

    def test_categories_by_index(self):
        for features, width in ((self.FEATURES, 3), (self.CATEGORIES, 2)):
            with self.subTest(features=features):
                space = {"category_embedding": width, "min_category_count": 2}
                graph = self.check_study("value", space, features)
                shapes = [list(one.dims) for one in graph.initializer if len(one.dims) == 2]
                self.assertEqual([columns for rows, columns in shapes if rows > 100], [width])

    def test_target_statistics_of_texts_numbers_pairs_and_triples(self):
        graph = self.check_study("value", {"target_statistics": "on", "min_category_count": 20})
        self.assertEqual(len(self.lookups(graph, "keys_floats")), 2)  # These are price and day.
        sources = {node.output[0]: node for node in graph.node}

        def columns_in(key):
            node = sources[key]
            return 1 + columns_in(sources[node.input[0]].input[0]) if node.op_type == "Add" else 1

        tables = self.lookups(graph, "keys_int64s")
        self.assertEqual({columns_in(node.input[0]) for node in tables}, {1, 2, 3})

    def test_bin_edges_that_follow_the_target(self):
        self.check_study("two", {"embedding_bins": 6, "bin_edges": "target"}, ["x", "price"])

    def test_periodic_embeddings_of_the_highest_frequencies(self):
        space = {"periodic_embedding": 5, "frequency_scale": 100, "initial_gain": 1}
        graph = self.check_study("value", space, ["size", "x", "price"])
        self.assertEqual(self.count(graph, "Sin"), 1)

    def test_an_ensemble_of_unlike_networks_on_several_folds(self):
        space = {
            "hidden": [[], [8]],
            "scaling": ["decorrelate", "quantile"],
            "category_embedding": 3,
            "target_statistics": "on",
            "periodic_embedding": [0, 3],
            "embedding_bins": 4,
            "bin_edges": "target",
            "optimizer": "muon",
            "weight_average": 0.5,
            "epochs": 2,
            # Large steps leave each network noisy, so that the best ensemble has many of them.
            "learning_rate": 0.1,
            "schedule": "constant",
        }
        graph = self.check_study(
            "three",
            space,
            data={"split": {"folds": 2}},
            search={"method": "grid"},
            final={"finalists": 8, "seeds": 1},
        )
        # Some members have a hidden layer or periodic inputs, and others have not.
        for operator in ("Relu", "Sin"):
            self.assertIn(self.count(graph, operator), range(1, self.count(graph, "Softmax")))

        # However many networks and folds know a level, a file holds it once.
        self.assertEqual(len(self.lookups(graph, "keys_strings")), len(self.CATEGORIES))
        header = (self.folder / "model.hpp").read_text()
        self.assertEqual(header[: header.index("kTestVectors[]")].count(")text"), 1)
        constants = collections.Counter((*one.dims, one.raw_data) for one in graph.initializer)
        self.assertEqual(max(constants.values()), 1)


class Tmva(Case):
    def read(self, task, names, table):
        self.lockstep("export", "--format", "tmva", "-o", "model.xml")
        rows = table.to_csv(sep=" ", header=False, index=False)
        reader = LOCKSTEP.with_name("read_with_tmva")
        return np.array(self.execute(reader, "model.xml", task, *names, given=rows).split(), float)

    def test_each_activation_rule_and_task(self):
        cases = [
            ("two", "classes", {"activation": "tanh", "scaling": "decorrelate"}),
            ("two", "classes", {"activation": "radial", "neuron_input": "sqsum"}),
            ("three", "multiclass", {"activation": "sigmoid"}),
            ("three", "multiclass", {"hidden": [[]]}),
            ("two", "classes", {"input_gains": "on", "optimizer": "muon", "weight_average": 2}),
            ("value", "regression", {"activation": "linear"}),
            ("value", "regression", {"activation": "relu", "neuron_input": "abssum"}),
            ("value", "regression", {"activation": "tanh", "neuron_input": "sqsum"}),
        ]
        for target, task, space in cases:
            with self.subTest(target=target, space=space):
                common = {"hidden": [[12, 6]], "epochs": 15, "learning_rate": 0.01}
                data = {"signal": "dear"} if task == "classes" else {}
                self.run_study(target, self.plain, data, space=common | space)
                found = self.read(task, self.plain, self.new[self.plain])
                self.assert_predicts(found, ["p_dear"] if task == "classes" else None)

    def test_a_relu_network_clips_outliers_and_keeps_the_weight_of_its_classes(self):
        self.add_outlier()
        self.add_light_class()
        for scaling, hidden in (("standard", [8]), ("decorrelate", [8]), ("standard", [])):
            space = {"hidden": [hidden], "activation": "relu", "scaling": scaling, "epochs": 15}
            self.run_study("three", self.plain, {"weight": "w"}, space=space)
            self.assert_predicts(self.read("multiclass", self.plain, self.new[self.plain]))

    def test_what_tune_finds_for_it(self):
        first, second = self.plain[2:4]
        names = [f"{first} * 2", f"{second} < 1000 && {second} > 1", self.plain[-2]]
        options = ["--target", "two", "--signal", "dear", "--features", ",".join(names)]
        small = ["--trials", "4", "--set", "space.epochs=10", "--device", "cpu"]
        self.lockstep("tune", "events.csv", *options, *small, "--for", "tmva")
        values = self.lockstep("convert", "new.csv", "--column", ",".join(names))
        found = self.read("classes", names, pd.read_csv(io.StringIO(values)))
        self.assert_predicts(found, ["p_dear"])
