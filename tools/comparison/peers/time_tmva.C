// This ROOT macro times epochs of TMVA's MLP. A line of `path` has an event's inputs, and then a
// target for each output.
#include <TMVA/DataLoader.h>
#include <TMVA/Factory.h>
#include <TMVA/MethodBase.h>

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <string>
#include <vector>

namespace {

// TMVA insists on test events. They are not used while the clock runs.
constexpr int kTestEvents = 200;

std::string class_of(const std::string& head, const std::vector<double>& row, int inputs) {
  if (head == "regression") return "Regression";
  if (head == "binary") return row.back() > 0 ? "Signal" : "Background";
  const auto targets = row.begin() + inputs;
  return "class" + std::to_string(std::max_element(targets, row.end()) - targets);
}

void load(TMVA::DataLoader& loader, const char* path, const std::string& head, int inputs,
          int outputs) {
  const int targets = head == "regression" ? outputs : 0;
  for (int i = 0; i < inputs; ++i) loader.AddVariable(Form("x%d", i), 'F');
  for (int k = 0; k < targets; ++k) loader.AddTarget(Form("y%d", k));
  std::ifstream file(path);
  std::vector<double> row(inputs + outputs);
  for (int event = 0;; ++event) {
    for (double& value : row) file >> value;
    if (!file) break;
    const std::vector<double> values(row.begin(), row.begin() + inputs + targets);
    const std::string name = class_of(head, row, inputs);
    loader.AddTrainingEvent(name, values, 1);
    if (event < kTestEvents) loader.AddTestEvent(name, values, 1);
  }
  loader.PrepareTrainingAndTestTree("", "SplitMode=Block:NormMode=None:!V:!Correlations");
}

}  // namespace

void time_tmva(const char* path, const std::string& head, int inputs, const char* hidden,
               int outputs, int epochs) {
  const bool is_regression = head == "regression";
  const char* analysis = is_regression      ? "Regression"
                         : head == "binary" ? "Classification"
                                            : "Multiclass";
  TMVA::Factory factory(
      "timing", Form("Silent:!DrawProgressBar:!ModelPersistence:AnalysisType=%s", analysis));
  TMVA::DataLoader loader("events");
  load(loader, path, head, inputs, outputs);

  // A test rate beyond the last epoch keeps TMVA from scoring the network while it trains.
  TMVA::MethodBase* method = factory.BookMethod(
      &loader, TMVA::Types::kMLP, "MLP",
      Form("NCycles=%d:HiddenLayers=%s:NeuronType=tanh:EstimatorType=%s:TrainingMethod=BP:"
           "BPMode=sequential:LearningRate=0.01:TestRate=1000000:VarTransform=None",
           epochs, hidden, is_regression ? "MSE" : "CE"));
  method->TrainMethod();
  std::printf("\nseconds an epoch: %g\n", method->GetTrainTime() / epochs);
}
