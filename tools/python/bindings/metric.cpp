// This file binds a metric that is a Python function.
#include <pybind11/numpy.h>

#include "studies/own_metric.hpp"
#include "tools/python/bindings/bindings.hpp"

namespace lockstep::python {
namespace {

// One column becomes a vector.
py::array matrix_of(const std::vector<double>& values, size_t rows) {
  const size_t width = values.size() / rows;
  return py::array_t<double>(width == 1 ? std::vector{rows} : std::vector{rows, width},
                             values.data());
}

// The function takes the targets, the predictions, the weights, the number of classes and the
// signal's index. The library calls it and lets go of it without the GIL.
studies::OwnMetric metric_of(const std::string& name, std::optional<bool> maximises,
                             bool reads_weights, py::function function) {
  using enum engine::Direction;
  const std::shared_ptr<py::function> shared(new py::function(std::move(function)),
                                             [](const py::function* last) {
                                               const py::gil_scoped_acquire gil;
                                               delete last;
                                             });
  const auto measure = [shared](const engine::Target& target, const engine::Sample& labels,
                                const engine::Predictions& predictions) {
    const py::gil_scoped_acquire gil;
    const size_t rows = labels.size();
    return (*shared)(matrix_of(labels.targets, rows), matrix_of(predictions.values, rows),
                     matrix_of(labels.weights, rows), target.classes.size(), target.signal)
        .cast<double>();
  };
  const engine::Direction given = maximises.value_or(false) ? kMaximise : kMinimise;
  return {{name, maximises ? given : kNone}, measure, reads_weights};
}

}  // namespace

void bind_metric(py::module_& module) {
  py::class_<studies::OwnMetric>(module, "Metric").def(py::init(&metric_of));
}

}  // namespace lockstep::python
