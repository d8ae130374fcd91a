// Choosing a device by name.
#pragma once

#include "base/error.hpp"
#include "base/text/text.hpp"
#include "kernels/common/device.hpp"

namespace lockstep {

struct DeviceChoice {
  std::string name = "auto";  // auto, cpu, cpu:INSTRUCTION_SET, cuda or cuda:INDEX
  int threads = 0;            // on the CPU; 0 for all that the process may use
  size_t memory_cap = kernels::Device::kNoCap;
};

// Throws InputError if there is no such device here. "auto" takes the first GPU if it works, and
// warns if there is one that does not.
std::unique_ptr<kernels::Device> open_device(const DeviceChoice& choice, const Warn& warn);

// Turns "auto" into the kind of device that an Trainer::description names, with its instruction set
// if this processor has that.
DeviceChoice like_earlier(DeviceChoice choice, std::string_view earlier);

int count_gpus();
// What DeviceChoice::threads stands for if it is 0.
int usable_threads();
// Each GPU's name, and then the CPU's with each instruction set that it runs.
Names describe_devices();

}  // namespace lockstep
