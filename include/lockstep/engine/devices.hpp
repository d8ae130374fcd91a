// These functions open a CPU or a GPU by name, and list the devices of this machine.
#pragma once

#include "base/error.hpp"
#include "base/text/text.hpp"
#include "kernels/common/device.hpp"

namespace lockstep::engine {

struct DeviceChoice {
  std::string name = "auto";  // It is auto, cpu, cpu:INSTRUCTION_SET, cuda or cuda:INDEX.
  int threads = 0;            // With 0, the CPU uses usable_threads().
  size_t memory_cap = kernels::Device::kNoCap;
};

// Throws InputError if there is no such device here. "auto" takes the first GPU if it works, and
// warns if there is one that does not.
std::unique_ptr<kernels::Device> open_device(const DeviceChoice& choice, const Warn& warn);

// Turns "auto" into the kind of device that a Trainer::description names, with its instruction set
// if this processor has that.
DeviceChoice match_stored_device(DeviceChoice choice, std::string_view earlier);

int count_gpus();
int usable_threads();
// Returns a line for each GPU, and then one for the CPU with its instruction sets.
Names describe_devices();

}  // namespace lockstep::engine

namespace lockstep {
using engine::DeviceChoice;
using engine::open_device;
}  // namespace lockstep
