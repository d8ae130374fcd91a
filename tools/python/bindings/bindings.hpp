// These files define the module lockstep._core, whose types are in lockstep/_core.pyi. JSON crosses
// as text. A call that may take long releases the GIL, and then touches no Python object.
#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

#include <atomic>
#include <mutex>

#include "base/table/table.hpp"
#include "lockstep/engine/devices.hpp"

namespace lockstep::python {

namespace py = pybind11;

using WithoutGil = py::call_guard<py::gil_scoped_release>;

// A CallContext carries a stop request to a running call, and its warnings back to Python.
class CallContext final : public kernels::StopSignal {
 public:
  bool raised() const override { return is_stopped_; }
  void stop() { is_stopped_ = true; }

  // The context must outlive the returned function.
  Warn warn() {
    return [this](const std::string& message) {
      const std::scoped_lock lock(mutex_);
      warnings_.push_back(message);
    };
  }

  // Returns the warnings that arrived since the last call.
  Names take_warnings() {
    const std::scoped_lock lock(mutex_);
    return {warnings_.begin() + std::exchange(taken_, std::ssize(warnings_)), warnings_.end()};
  }

  bool has_warned(const std::string& message) {
    const std::scoped_lock lock(mutex_);
    return contains(warnings_, message);
  }

 private:
  std::atomic<bool> is_stopped_ = false;
  std::mutex mutex_;
  Names warnings_;
  std::ptrdiff_t taken_ = 0;
};

// Decodes UTF-8. Invalid bytes, which a file may have, become U+FFFD.
py::str text_of(const std::string& bytes);

void bind_tables(py::module_& module);
void bind_metric(py::module_& module);
void bind_runs(py::module_& module);
void bind_queries(py::module_& module);

}  // namespace lockstep::python
