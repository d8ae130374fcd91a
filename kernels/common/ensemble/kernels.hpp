// Each back end finds the losses of ensemble selection through this entry point. It is host code.
#pragma once

#include <memory>
#include <vector>

#include "kernels/common/dispatch.hpp"
#include "kernels/common/ensemble/selection.hpp"

namespace lockstep::kernels {

class SelectionKernels {
 public:
  virtual ~SelectionKernels() = default;

  // Returns [subset][candidate], for the sums as they are now.
  virtual std::vector<float> losses(float fraction) = 0;
};

// The step's arrays are in host memory, and must outlive the kernels. Only its sums may change. The
// host does the work of a GPU that has no room for them.
LOCKSTEP_BACKEND_FUNCTION(make_selection_kernels,
                          std::unique_ptr<SelectionKernels>(Device&, const SelectionStep&))

}  // namespace lockstep::kernels
