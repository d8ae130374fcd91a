"""A RooFitModel is a study's likelihood and its events, in RooFit's classes."""

import itertools
import re
from pathlib import Path
from typing import Any

import numpy as np
import ROOT

# Each PDF maps to RooFit's class, and to its arguments after the observable.
CLASSES = {
    "argus": ("RooArgusBG", "end", "slope"),
    "bernstein": ("RooBernstein", "coefficients"),
    "bifurcated_gaussian": ("RooBifurGauss", "mean", "sigma_left", "sigma_right"),
    "breit_wigner": ("RooBreitWigner", "mean", "width"),
    "chebyshev": ("RooChebychev", "coefficients"),
    "crystal_ball": ("RooCBShape", "mean", "sigma", "alpha", "n"),
    "exponential": ("RooExponential", "slope"),
    "gaussian": ("RooGaussian", "mean", "sigma"),
    "polynomial": ("RooPolynomial", "coefficients"),
    "uniform": ("RooUniform",),
    "voigtian": ("RooVoigtian", "mean", "width", "sigma"),
}
CONVOLUTION_BINS = 10000  # With 1,000, the estimates of a narrow peak are 0.4 errors off.


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


class RooFitModel:
    """The events' file has a column for each observable, and then one for each channel's cut."""

    def __init__(self, study: dict[str, Any], events: Path) -> None:
        self._study = study
        self._numbers = itertools.count()
        self._kept: list[Any] = []  # RooFit's objects do not own their parts.
        self.variables: dict[str, Any] = {}
        self.ranges: list[str] = []
        for name, given in study["observables"].items():
            self._add_observable(name, given)
        self.observables = [self.variables[name] for name in study["observables"]]
        self._columns = np.loadtxt(events, delimiter=",", skiprows=1, ndmin=2).T
        self.constraints = [
            self._make(
                "RooGaussian", self.value(name), *map(self.value, one["constraint"].values())
            )
            for name, one in study["parameters"].items()
            if isinstance(one, dict) and "constraint" in one
        ]
        if "channels" in study:
            self._add_channels(study["channels"])
        else:
            self.pdf = self._pdf(study["pdf"]) if "pdf" in study else self._sum(study["species"])
            self.data = self._dataset(True)

    def value(self, given: Any) -> Any:
        """Returns the variable, constant or formula that a study spells so."""
        if not isinstance(given, str):
            return ROOT.RooFit.RooConst(given)
        parameters = self._study["parameters"]
        if given in parameters and given not in self.variables:
            self.variables[given] = self._parameter(given, parameters[given])
        if given in self.variables:
            return self.variables[given]
        return self._make("RooFormulaVar", given, self._variables_in(given))

    def _variables_in(self, formula: str) -> list[Any]:
        known = {*self._study["parameters"], *self._study["observables"]}
        return [self.value(name) for name in sorted(known & {*re.findall(r"\w+", formula)})]

    def _make(self, kind: str, *arguments: Any, **options: Any) -> Any:
        name = f"part{next(self._numbers)}"
        self._kept.append(getattr(ROOT, kind)(name, name, *arguments, **options))
        return self._kept[-1]

    def _parameter(self, name: str, given: Any) -> Any:
        if not isinstance(given, dict):
            return ROOT.RooConstVar(name, name, given)
        if "formula" in given:
            formula = given["formula"]
            return ROOT.RooFormulaVar(name, name, formula, self._variables_in(formula))
        variable = ROOT.RooRealVar(name, name, given["value"], given["min"], given["max"])
        variable.setConstant(given.get("fixed", False))
        return variable

    def _add_observable(self, name: str, given: dict[str, Any]) -> None:
        ranges = sorted(given.get("ranges", [[given.get("min"), given.get("max")]]))
        variable = self.variables[name] = ROOT.RooRealVar(name, name, ranges[0][0], ranges[-1][1])
        variable.setBins(CONVOLUTION_BINS, "cache")
        for low, high in ranges if len(ranges) > 1 else []:
            self.ranges.append(f"range{len(self.ranges)}")
            variable.setRange(self.ranges[-1], low, high)

    def _dataset(self, is_kept: Any) -> Any:
        pairs = list(zip(self.observables, self._columns, strict=False))
        for x, values in pairs:
            is_kept = is_kept & (values >= x.getMin()) & (values <= x.getMax())
        columns = {x.GetName(): values[is_kept] for x, values in pairs}
        return ROOT.RooDataSet.from_numpy(columns, self.observables)

    def _add_channels(self, channels: dict[str, Any]) -> None:
        category = self._make("RooCategory", {name: i for i, name in enumerate(channels)})
        pdfs = {name: self._sum(one["species"]) for name, one in channels.items()}
        cuts = self._columns[len(self.observables) :]
        parts = {name: self._dataset(cut != 0) for name, cut in zip(channels, cuts, strict=True)}
        self.pdf = self._make("RooSimultaneous", pdfs, category)
        self.data = self._make("RooDataSet", self.observables, Index=category, Import=parts)

    def _sum(self, species: list[dict[str, Any]]) -> Any:
        pdfs = [self._pdf(one["pdf"]) for one in species]
        yields = [self.value(one["yield"]) for one in species]
        return self._make("RooAddPdf", pdfs, yields)

    # Each factor is normalised over its own observable alone, as a conditional one must be.
    def _product(self, pdfs: list[Any]) -> Any:
        first, *others = map(self._pdf, pdfs)
        rest = ROOT.RooArgSet(*(x for one in others for x in one.getObservables(self.observables)))
        own = [x for x in first.getObservables(self.observables) if not rest.contains(x)]
        return self._make("RooProdPdf", others, Conditional=([first], own))

    def _template(self, x: Any, counts: list[float]) -> Any:
        x.setBins(len(counts))
        histogram = self._make("RooDataHist", [x])
        for index, count in enumerate(counts):
            histogram.set(index, count, 0)
        return self._make("RooHistPdf", [x], histogram)

    def _pdf(self, pdf: dict[str, Any]) -> Any:
        ((kind, given),) = pdf.items()
        if kind == "product":
            return self._product(given)
        if kind == "sum":
            fractions = [*map(self.value, listed(given["fractions"]))]
            return self._make("RooAddPdf", [*map(self._pdf, given["pdfs"])], fractions)
        if kind == "convolution":
            shape, resolution = self._pdf(given["pdf"]), self._pdf(given["resolution"])
            (x,) = shape.getObservables(self.observables)
            smeared = self._make("RooFFTConvPdf", x, shape, resolution)
            smeared.setBufferFraction(0.25)
            return smeared
        x = self.value(given["x"])
        if kind == "template":
            return self._template(x, given["counts"])
        if kind == "formula":
            return self._make(
                "RooGenericPdf", given["expression"], self._variables_in(given["expression"])
            )
        if kind == "smeared_decay":
            model = self._make(
                "RooGaussModel", x, *map(self.value, (given["mean"], given["sigma"]))
            )
            lifetime = self.value(given["lifetime"])
            return self._make("RooDecay", x, lifetime, model, ROOT.RooDecay.SingleSided)
        name, *keys = CLASSES[kind]
        arguments = [
            [*map(self.value, listed(given[key]))]
            if key == "coefficients"
            else self.value(given[key])
            for key in keys
        ]
        return self._make(name, x, *arguments)
