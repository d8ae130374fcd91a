"""Opens reports in headless Chromium, which must log no error and fetch nothing.

LOCKSTEP names the program. DATABASE may name a database whose studies are opened too.
"""

import csv
import json
import math
import os
import shutil
import sqlite3
import subprocess
import tempfile
import unittest
from contextlib import closing
from pathlib import Path
from xml.etree import ElementTree

from playwright.sync_api import sync_playwright

LOCKSTEP = Path(os.environ.get("LOCKSTEP", "build/default/lockstep")).resolve()
EXAMPLES = Path(__file__).resolve().parents[3] / "studies/examples"
NETWORKS = {
    "data": {"path": "events.csv", "target": "label", "weight": "weight"},
    "space": {
        "hidden": [[4], [16], [8, 8]],
        "activation": ["tanh", "relu"],
        "learning_rate": {"min": 1e-4, "max": 0.1, "log": True},
        "epochs": 9,
    },
    "search": {"method": "random", "trials": 300},
}
SEARCH_PLOTS = {"Best so far", "Importance", "Two-parameter map", "Parallel coordinates"}

SHOW_EVERY_PLOT = """() => [...document.querySelectorAll('figure')].flatMap(figure => {
  const menu = figure.querySelector('select');
  return [...(menu ? menu.options : [null])].map((_, index) => {
    if (menu) {
      menu.selectedIndex = index;
      menu.dispatchEvent(new Event('change'));
    }
    figure.querySelector('input')?.click();
    figure.querySelector('input')?.click();
    const svg = figure.querySelector('svg');
    return {
      title: figure.querySelector('h3').textContent,
      marks: svg.querySelectorAll(menu ? ':scope > svg > *' : 'g > path:not(.domain)').length,
      ticks: svg.querySelectorAll('.tick').length,
      texts: [...svg.querySelectorAll('text')].map(text => text.textContent),
    };
  });
})"""


class Reports(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        playwright = cls.enterClassContext(sync_playwright())
        cls.browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.lockstep("generate", "--events", "1500", "-o", "events.csv")
        self.page = self.enterContext(self.browser.new_page())
        self.page.set_default_timeout(10000)
        self.errors = []
        self.page.on("console", lambda message: self.errors.append(message.text))
        self.page.on("pageerror", lambda error: self.errors.append(error.stack))
        self.page.on("dialog", lambda dialog: (self.errors.append("dialog"), dialog.dismiss()))
        self.page.on("request", self.note_request)

    def tearDown(self):
        self.assertEqual(self.errors, [])

    def note_request(self, request):
        if not request.url.endswith("/report.html"):
            self.errors.append(request.url)

    def lockstep(self, *arguments, status=0):
        done = subprocess.run(
            [LOCKSTEP, *arguments], cwd=self.folder, capture_output=True, text=True
        )
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stdout

    def open_report(self, *arguments):
        """Shows every plot in every form, and returns their titles."""
        self.lockstep("report", *arguments)
        self.page.goto((self.folder / "report.html").as_uri())
        plots = self.page.evaluate(SHOW_EVERY_PLOT)
        for plot in plots:
            self.assertGreater(plot["marks"], 0, plot)
            self.assertGreaterEqual(plot["ticks"], 3, plot)
            self.assertFalse({"NaN", "undefined", "null"} & set(plot["texts"]), plot)
        return {plot["title"] for plot in plots}

    def open_study(self, study, *overrides, status=0):
        """Runs the study, deletes its events and opens its report."""
        (self.folder / "study.yaml").write_text(json.dumps(study))
        flags = [f"--set={override}" for override in overrides]
        self.lockstep("run", "study.yaml", "--device", "cpu", *flags, status=status)
        (self.folder / "events.csv").unlink()
        return self.open_report()

    def figure(self, title):
        found = self.page.locator("figure", has=self.page.get_by_role("heading", name=title))
        found.scroll_into_view_if_needed()
        return found

    def drag(self, element, start, end):
        """Drags between two positions, which are fractions of the element's box."""
        box = element.bounding_box()
        for (x, y), press in ((start, self.page.mouse.down), (end, self.page.mouse.up)):
            self.page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"], steps=2)
            press()

    def listed_trials(self):
        return [
            int(cell) for cell in self.page.locator("#trial-table td:first-child").all_inner_texts()
        ]

    def first_trials(self, *flags):
        return [
            t["trial"] for t in json.loads(self.lockstep("trials", "--json", "--top=20", *flags))
        ]

    def saved_svg(self, title):
        with self.page.expect_download() as saving:
            self.figure(title).get_by_role("button", name="SVG").click()
        return ElementTree.parse(saving.value.path()).getroot()

    def test_a_classifier_leads_with_its_score_and_has_its_plots(self):
        titles = self.open_study(
            NETWORKS, "data.spectators=[pt1]", "objective=[auc, parameters]", "search.trials=30"
        )
        wanted = {
            "ROC curve",
            "Scores in training and test",
            "Efficiency against the cut",
            "Significance against the cut",
            "Confusion matrix",
            "Calibration",
            "Shape of pt1 under cuts",
            "Pareto front",
            "Learning curves",
            "Slice: activation",
        }
        self.assertLessEqual(wanted | SEARCH_PLOTS, titles)
        best = json.loads(self.lockstep("best", "--json"))
        lead = self.page.locator(".score").first.inner_text()
        self.assertIn(f"\n{best['test']['auc']:.2f}\n", lead)
        self.assertIn("95% interval: 0.", lead)
        rate = best["best"]["config"]["learning_rate"]
        configuration = self.page.locator(".summary-table").first
        self.assertIn(f"{rate:.6g}", configuration.inner_text())
        self.assertNotIn("batch_size", configuration.inner_text())
        configuration.get_by_text("Fixed settings").click()
        configuration.get_by_text("batch_size").wait_for()

    def test_a_plot_shows_values_zooms_and_is_saved(self):
        self.open_study(NETWORKS, "search.pruning=halving")
        best = json.loads(self.lockstep("best", "--json"))["best"]
        figure = self.figure("Slice: learning_rate")
        figure.locator("svg svg > path").last.hover(force=True)
        self.assertIn(f"trial {best['trial']}\n", self.page.inner_text("#tip"))
        self.assertIn(f"auc: {best['score']:.6g}"[:-1], self.page.inner_text("#tip"))

        ticks = figure.locator(".tick").all_text_contents()
        self.drag(figure.locator(".overlay"), (0.6, 0.02), (0.9, 0.2))
        self.assertNotEqual(figure.locator(".tick").all_text_contents(), ticks)
        figure.locator(".overlay").dblclick()
        self.assertEqual(figure.locator(".tick").all_text_contents(), ticks)

        picture = self.saved_svg("Slice: learning_rate")
        self.assertEqual(picture.tag, "{http://www.w3.org/2000/svg}svg")
        self.assertLessEqual({"auc", "learning_rate", "0.001"}, set(picture.itertext()))

    def test_the_table_sorts_and_filters_as_the_command_does(self):
        self.open_study(NETWORKS)
        table = self.page.locator("#trial-table")
        self.assertEqual(self.listed_trials(), self.first_trials())
        self.page.get_by_label("Filter activation").fill("relu")
        self.page.get_by_label("Filter learning_rate").fill("0.001..0.03")
        where = '--where=activation == "relu" && learning_rate >= 0.001 && learning_rate <= 0.03'
        self.assertEqual(self.listed_trials(), self.first_trials(where))
        table.get_by_label("all columns").check()
        table.get_by_role("button", name="log_loss").click()
        self.assertEqual(self.listed_trials(), self.first_trials(where, "--sort=log_loss"))
        table.get_by_role("button", name="log_loss").click()
        self.assertEqual(self.listed_trials(), self.first_trials(where, "--sort=log_loss:desc"))
        table.get_by_role("button", name="Next").click()
        self.assertIn("21 to 40", table.locator("h3").inner_text())
        self.page.get_by_label("Filter auc", exact=True).fill(">2")
        self.assertEqual(table.locator("h3").inner_text(), "No trial matches")

    def test_dragging_along_an_axis_filters_the_table(self):
        self.open_study(
            NETWORKS, "space.hidden=[4]", "space.learning_rate=0.01", "search={method: grid}"
        )
        axis = self.figure("Parallel coordinates").locator(".overlay").first
        self.drag(axis, (0.5, 0.1), (0.5, 0.4))
        self.assertEqual(self.listed_trials(), self.first_trials('--where=activation == "tanh"'))

    def test_users_text_stays_text(self):
        nasty = "</script><img src=x onerror=alert(1)><!--"
        classes = [nasty, "<b>&amp;", "é\x01\u2028'"]
        with (self.folder / "events.csv").open("w") as file:
            rows = [(i % 3 + math.sin(i * i), math.cos(i), classes[i % 3]) for i in range(600)]
            csv.writer(file).writerows([("<i>x", "<svg onload=alert(2)>", "label"), *rows])
        data = {"path": "events.csv", "target": "label", "spectators": ["<svg onload=alert(2)>"]}
        study = {"name": nasty, "data": data, "space": {"hidden": [4]}}
        self.assertIn("Shape of <svg onload=alert(2)> under cuts", self.open_study(study))
        self.assertEqual(self.page.inner_text("h1"), nasty)
        self.assertEqual(self.page.locator("img, b, i, [onload]").count(), 0)
        self.assertIn("<b>&amp;", list(self.saved_svg("Confusion matrix").itertext()))

    def test_an_ensemble_for_several_targets(self):
        data = "data={path: events.csv, target: [pt1, pt2], spectators: [eta1], split: {folds: 3}}"
        titles = self.open_study(NETWORKS, data, "search.trials=4", "final={finalists: 2}")
        self.assertLessEqual(
            {"Prediction against truth", "Residuals", "Residuals against eta1"}, titles
        )
        self.assertIn("linear baseline", self.page.locator(".score").last.inner_text())

    def test_chains_that_have_not_mixed_get_a_warning(self):
        study = {
            "model": "bnn",
            "data": {"path": "events.csv", "target": "pt2", "features": ["pt1", "eta1"]},
            "space": {"hidden": [4], "step_size": [1e-5, 1e-4, 5], "leapfrog_steps": 3},
            "sampler": {"chains": 2, "warmup": 10, "draws": 40},
            "search": {"method": "grid"},
        }
        wanted = {
            "Traces",
            "Rank plot",
            "Interval coverage",
            "Acceptance against step size",
            "Effective draws against step size",
        }
        self.assertLessEqual(wanted, self.open_study(study))
        self.assertIn("have not mixed", self.page.locator(".warning").first.inner_text())

    def test_a_fit(self):
        self.lockstep("run", EXAMPLES / "peak.yaml", "--set=fit.scan=[peak]", "--set=toys.count=20")
        wanted = {"Events and the fit", "Correlations", "Likelihood scan", "Pulls of the toys"}
        self.assertLessEqual(wanted, self.open_report())

    def test_a_mixture(self):
        study = {
            "model": "gmm",
            "data": {"path": "events.csv", "features": ["pt1", "eta1", "eta2"]},
            "space": {"components": [1, 2, 3], "covariance": ["full", "tied"]},
            "search": {"method": "grid"},
        }
        self.assertLessEqual(
            {"BIC against components", "Components over the events"}, self.open_study(study)
        )

    def test_a_study_that_is_still_running(self):
        self.open_study(NETWORKS, "search.trials=20")
        with closing(sqlite3.connect(self.folder / "lockstep.db")) as db:
            db.executescript(
                "UPDATE runs SET ending = NULL; DELETE FROM appraisals; UPDATE trial_rows "
                "SET state = 'running', score = NULL, metrics = '{}' WHERE trial > 14"
            )
        self.assertLessEqual(SEARCH_PLOTS, self.open_report())
        self.assertIn("still running", self.page.locator(".warning").first.inner_text())

    def test_a_study_whose_trials_all_failed(self):
        diverging = "space={activation: relu, optimizer: sgd, learning_rate: [1e20, 1e30]}"
        self.open_study(NETWORKS, diverging, "search={method: grid}", status=1)
        self.assertIn("No trial is complete", self.page.locator(".warning").first.inner_text())
        self.assertEqual(self.listed_trials(), [0, 1])

    @unittest.skipUnless(os.environ.get("DATABASE"), "DATABASE is not set")
    def test_each_study_of_a_database(self):
        database = Path(os.environ["DATABASE"]).resolve()
        for study in json.loads(self.lockstep("list", database, "--json")):
            with self.subTest(study["study"]):
                self.assertIn("Best so far", self.open_report(database, "--study", study["study"]))


if __name__ == "__main__":
    unittest.main()
