// These functions open a CPU or a GPU by name, and list the devices of this machine.
#pragma once

#include "base/error.hpp"
#include "base/text/text.hpp"
#include "kernels/common/device.hpp"

namespace lockstep::engine {

struct DeviceChoice {
  // It is auto, cpu, cpu:INSTRUCTION_SET, cuda, cuda:INDEX, cuda:all, or a list such as cuda:0,1.
  std::string name = "auto";
  int threads = 0;  // With 0, the CPU uses usable_threads().
  size_t memory_cap = kernels::Device::kNoCap;
};

// Returns each device of a choice. Devices that are one GPU or the CPU divide its memory and
// threads. "auto" lists the GPUs that are of the first one's kind, or else itself.
std::vector<DeviceChoice> list_devices(const DeviceChoice& choice);

// Opens the choice's first device. Throws InputError if there is no such device here. "auto" takes
// the first GPU if it works, and warns if there is one that does not.
std::unique_ptr<kernels::Device> open_device(const DeviceChoice& choice, const Warn& warn);

// Turns "auto" into the kind of device that a Trainer::description names, with its instruction set
// if this processor has that.
DeviceChoice match_stored_device(DeviceChoice choice, std::string_view earlier);

int count_gpus();
// Returns bytes that tell this GPU from all others.
std::string gpu_uuid(int index);
// Returns the memory that each of so many users of one GPU may take.
size_t gpu_memory_share(int index, size_t users);
int usable_threads();
// Returns a line for each GPU, and then one for the CPU with its instruction sets.
Names describe_devices();

}  // namespace lockstep::engine

namespace lockstep {
using engine::DeviceChoice;
using engine::open_device;
}  // namespace lockstep
