#include "lockstep/engine/devices.hpp"

#include "base/text/text.hpp"
#include "kernels/cpu/device.hpp"
#include "kernels/cuda/device.hpp"

namespace lockstep::engine {
namespace {

std::unique_ptr<kernels::Device> open_cpu(std::optional<std::string_view> wanted, int threads) {
  const std::vector<kernels::cpu::InstructionSet> sets = kernels::cpu::instruction_sets();
  const kernels::cpu::InstructionSet* set = wanted ? find_named(sets, *wanted) : sets.data();
  if (set == nullptr) {
    refuse("this processor has no instruction set {}. It runs: {}.", quote(wanted.value_or("")),
           join(names_of(sets)));
  }
  return kernels::cpu::make_cpu_device(static_cast<int>(set - sets.data()), threads);
}

std::unique_ptr<kernels::Device> open_gpu(std::string_view number, int threads) {
  const kernels::cuda::GpuQuery gpus = kernels::cuda::query_gpus();
  if (gpus.count == 0) refuse("cannot use CUDA: {}. Use --device cpu.", gpus.why_none);
  const int64_t index = parse_integer(number).value_or(-1);
  if (index < 0 || index >= gpus.count) {
    refuse("there is no GPU {}: this machine has {}, numbered from 0.", quote(number),
           counted(gpus.count, "GPU"));
  }
  return kernels::cuda::make_cuda_device(static_cast<int>(index), threads);
}

std::unique_ptr<kernels::Device> open_named(const DeviceChoice& choice, const Warn& warn) {
  const std::string_view name = choice.name;
  const size_t colon = name.find(':');
  const std::string_view kind = name.substr(0, colon);
  std::optional<std::string_view> detail;
  if (colon != std::string_view::npos) detail = name.substr(colon + 1);

  const int threads = choice.threads > 0 ? choice.threads : kernels::cpu::available_threads();
  if (kind == "cpu") return open_cpu(detail, threads);
  if (kind == "cuda") return open_gpu(detail.value_or("0"), threads);
  if (name != "auto") {
    refuse("there is no device {}. {}", quote(name), suggest(name, {"auto", "cpu", "cuda"}));
  }
  const kernels::cuda::GpuQuery gpus = kernels::cuda::query_gpus();
  if (gpus.has_unusable) {
    warn(fmt::format("this machine has a GPU that cannot be used: {}. Using the CPU.",
                     gpus.why_none));
  }
  if (gpus.count > 0) {
    try {
      return kernels::cuda::make_cuda_device(0, threads);
    } catch (const std::runtime_error& error) {
      warn(fmt::format("{}. Using the CPU.", error.what()));
    }
  }
  return open_cpu(std::nullopt, threads);
}

}  // namespace

std::unique_ptr<kernels::Device> open_device(const DeviceChoice& choice, const Warn& warn) {
  std::unique_ptr<kernels::Device> device = open_named(choice, warn);
  device->cap_memory(choice.memory_cap);
  return device;
}

DeviceChoice match_stored_device(DeviceChoice choice, std::string_view earlier) {
  if (choice.name != "auto" || earlier.empty()) return choice;
  choice.name = earlier.substr(0, earlier.find(' '));
  for (const kernels::cpu::InstructionSet& set : kernels::cpu::instruction_sets()) {
    if (earlier.starts_with(fmt::format("cpu ({})", set.name))) {
      choice.name = fmt::format("cpu:{}", set.name);
    }
  }
  return choice;
}

int count_gpus() { return kernels::cuda::query_gpus().count; }

int usable_threads() { return kernels::cpu::available_threads(); }

Names describe_devices() {
  const kernels::cuda::GpuQuery gpus = kernels::cuda::query_gpus();
  Names lines;
  if (gpus.count == 0) lines.push_back("no GPU: " + gpus.why_none);
  for (int index = 0; index < gpus.count; ++index) {
    try {
      lines.push_back(
          fmt::format("cuda:{} is {}", index, kernels::cuda::make_cuda_device(index, 1)->name()));
    } catch (const std::runtime_error& error) {
      lines.push_back(fmt::format("cuda:{} cannot be used: {}", index, error.what()));
    }
  }
  lines.push_back(fmt::format("cpu has {}, and runs {}", counted(usable_threads(), "thread"),
                              join(names_of(kernels::cpu::instruction_sets()))));
  return lines;
}

}  // namespace lockstep::engine
