// This macro times RooFit's MIGRAD and HESSE without their set-up, and prints a line of JSON.
// `model` holds lines for RooWorkspace::factory, and `events` is a CSV file.
#include <RooAbsPdf.h>
#include <RooDataSet.h>
#include <RooFitResult.h>
#include <RooMinimizer.h>
#include <RooRealVar.h>
#include <RooWorkspace.h>
#include <TStopwatch.h>

#include <fstream>
#include <sstream>

void time_roofit(const char* model, const char* events, const char* backend) {
  RooWorkspace workspace;
  std::string line;
  for (std::ifstream lines(model); std::getline(lines, line);) workspace.factory(line);

  std::ifstream rows(events);
  std::getline(rows, line);
  const RooArgSet observables = workspace.argSet(line);
  RooDataSet data("events", "events", observables);
  while (std::getline(rows, line)) {
    std::istringstream cells(line);
    for (RooAbsArg* observable : observables) {
      std::string cell;
      std::getline(cells, cell, ',');
      static_cast<RooRealVar*>(observable)->setVal(std::stod(cell));
    }
    data.add(observables);
  }

  const std::unique_ptr<RooAbsReal> nll(
      workspace.pdf("model")->createNLL(data, RooFit::EvalBackend(backend)));
  RooMinimizer minimiser(*nll);
  minimiser.setPrintLevel(-1);
  TStopwatch clock;
  minimiser.migrad();
  minimiser.hesse();
  const double seconds = clock.RealTime();

  // At its usual settings it stops short of the minimum, so the results are from a stricter fit.
  minimiser.setOffsetting(true);
  minimiser.setStrategy(2);
  minimiser.setEps(1e-3);
  minimiser.migrad();
  minimiser.hesse();

  const std::unique_ptr<RooFitResult> result(minimiser.save());
  std::printf(R"({"seconds": %g, "nll": %.6f, "estimates": {)", seconds, nll->getVal());
  const char* separator = "";
  for (const RooAbsArg* parameter : result->floatParsFinal()) {
    const auto* found = static_cast<const RooRealVar*>(parameter);
    std::printf(R"(%s"%s": [%.12g, %.12g])", separator, found->GetName(), found->getVal(),
                found->getError());
    separator = ", ";
  }
  std::printf("}}\n");
}
