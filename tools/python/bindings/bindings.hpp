// The module lockstep._core, which lockstep/_core.pyi describes. JSON crosses as text. Whatever may
// take long releases the GIL, and then touches no Python object.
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

// Between a call that works on one thread and the Python thread that waits for it.
class Channel final : public kernels::StopSignal {
 public:
  bool raised() const override { return is_stopped_; }
  void stop() { is_stopped_ = true; }

  // It must outlive the result.
  Warn warn() {
    return [this](const std::string& message) {
      const std::scoped_lock lock(mutex_);
      warnings_.push_back(message);
    };
  }

  // Those since the last call.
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

// Bytes that are not UTF-8, as a file may have, become U+FFFD.
py::str text_of(const std::string& bytes);

void bind_tables(py::module_& module);
void bind_runs(py::module_& module);
void bind_queries(py::module_& module);

}  // namespace lockstep::python
