// The CPU back end: threads over candidates, SIMD inside each.
#pragma once

#include <string_view>
#include <vector>

#include "kernels/common/device.hpp"
#include "kernels/cpu/routines.hpp"

namespace lockstep::kernels {

struct InstructionSet {
  std::string_view name;
  const Routines* routines;
};

// Those that this processor runs, fastest first.
std::vector<InstructionSet> instruction_sets();

// The threads that this process may use: its affinity mask, or OMP_NUM_THREADS.
int available_threads();

// `instruction_set` is an index into instruction_sets().
std::unique_ptr<Device> make_cpu_device(int instruction_set, int threads);
const Routines& routines_of(const Device& device);

// The memory is aligned to kAllocationAlignment. A large array takes up pages only as it is
// written.
DeviceMemory allocate_zeroed(size_t bytes);

// A trained network's outputs, [events][outputs], for inputs laid out as [events][inputs].
std::vector<float> predict_on_host(const Shape& shape, std::span<const float> weights,
                                   std::span<const float> inputs);

// Events are ranked by `standings`, which is laid out like the outputs.
Scores score_on_host(const EventView& events, std::vector<float> outputs,
                     std::span<const float> standings, const CutSettings& cuts = {});

}  // namespace lockstep::kernels
