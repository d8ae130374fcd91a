"""This program runs in ROOT's Python. It fits the study in a JSON file, and prints JSON.

Its arguments are that file, the events' file and RooFit's back end.
"""

import json
import math
import sys
import time
from pathlib import Path
from typing import Any

import ROOT

from comparison.peers.roofit_model import RooFitModel


def fit(model: RooFitModel, backend: str) -> dict[str, Any]:
    """Times MIGRAD and HESSE at their usual settings. The estimates are from a stricter fit."""
    options = {"Range": ",".join(model.ranges)} if model.ranges else {}
    nll = model.pdf.createNLL(
        model.data, EvalBackend=backend, ExternalConstraints=model.constraints, **options
    )
    minimiser = ROOT.RooMinimizer(nll)
    minimiser.setPrintLevel(-1)
    start = time.perf_counter()
    minimiser.migrad()
    minimiser.hesse()
    seconds = time.perf_counter() - start
    minimiser.setOffsetting(True)
    minimiser.setStrategy(2)
    minimiser.setEps(1e-3)
    minimiser.migrad()
    minimiser.hesse()
    found = minimiser.save().floatParsFinal()
    return {
        "seconds": seconds,
        "estimates": {p.GetName(): [p.getVal(), p.getError()] for p in found},
    }


def sweights(model: RooFitModel, names: list[str]) -> dict[str, list[float]]:
    yields = [model.value(name) for name in names]
    plot = ROOT.RooStats.SPlot("splot", "splot", model.data, model.pdf, yields)
    rows = range(model.data.numEntries())
    return {name: [plot.GetSWeight(row, name) for row in rows] for name in names}


def configurations(model: RooFitModel, name: str) -> tuple[Any, Any, Any]:
    """Returns a workspace, and the hypotheses with and without the signal in it."""
    workspace = ROOT.RooWorkspace("workspace")
    workspace.Import(model.pdf, Silence=True)
    parameter = workspace.var(name)
    signal = ROOT.RooStats.ModelConfig("signal", workspace)
    signal.SetPdf(model.pdf.GetName())
    signal.SetObservables([workspace.arg(x.GetName()) for x in model.data.get()])
    signal.SetParametersOfInterest([parameter])
    free = signal.GetPdf().getParameters(model.data).selectByAttrib("Constant", False)
    signal.SetNuisanceParameters([one for one in free if one.GetName() != name])
    signal.SetSnapshot([parameter])
    background = signal.Clone("background")
    parameter.setVal(0)
    background.SetSnapshot([parameter])
    return workspace, signal, background


def limit(model: RooFitModel, request: dict[str, Any]) -> dict[str, Any]:
    """Scans CLs at the requested values, with toys if there are any."""
    for name in request["held"]:
        model.value(name).setConstant(True)
    workspace, signal, background = configurations(model, request["parameter"])
    if request["toys"]:
        calculator = ROOT.RooStats.FrequentistCalculator(model.data, background, signal)
        calculator.SetToys(request["toys"], request["toys"])
        statistic = ROOT.RooStats.ProfileLikelihoodTestStat(signal.GetPdf())
        statistic.SetOneSided(True)
        calculator.GetTestStatSampler().SetTestStatistic(statistic)
    else:
        for x in model.observables:
            workspace.var(x.GetName()).setBins(1000)
        ROOT.RooStats.AsymptoticCalculator.SetPrintLevel(-1)
        calculator = ROOT.RooStats.AsymptoticCalculator(model.data, background, signal)
        calculator.SetOneSided(True)
    inverter = ROOT.RooStats.HypoTestInverter(calculator)
    inverter.UseCLs(True)
    inverter.SetVerbose(False)
    start = time.perf_counter()
    for value in request["values"]:
        inverter.RunOnePoint(value)
    seconds = time.perf_counter() - start
    scan = inverter.GetInterval()
    points = range(len(request["values"]))
    errors = [scan.CLsError(i) if request["toys"] else 0 for i in points]
    assert all(map(math.isfinite, errors))
    return {"seconds": seconds, "cls": [scan.CLs(i) for i in points], "errors": errors}


def main() -> None:
    job = json.loads(Path(sys.argv[1]).read_text())
    ROOT.RooMsgService.instance().setGlobalKillBelow(ROOT.RooFit.ERROR)
    model = RooFitModel(job["study"], Path(sys.argv[2]))
    result = fit(model, sys.argv[3])
    if job.get("limit"):
        result["limit"] = limit(model, job["limit"])
    if job.get("sweights"):
        result["sweights"] = sweights(model, job["sweights"])
    print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
