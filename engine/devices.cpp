#include "lockstep/engine/devices.hpp"

#include <sstream>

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

int gpu_index(std::string_view number) {
  const kernels::cuda::GpuQuery gpus = kernels::cuda::query_gpus();
  if (gpus.count == 0) refuse("cannot use CUDA: {}. Use --device cpu.", gpus.why_none);
  const int64_t index = parse_integer(number).value_or(-1);
  if (index < 0 || index >= gpus.count) {
    refuse("there is no GPU {}: this machine has {}, numbered from 0.", quote(number),
           counted(gpus.count, "GPU"));
  }
  return static_cast<int>(index);
}

Names names_in(const std::string& choice) {
  Names names;
  if (choice == "cuda:all" || (choice == "auto" && count_gpus() > 1)) {
    const std::string kind = kernels::cuda::identify_gpu(gpu_index("0")).name;
    for (int index = 0; index < count_gpus(); ++index) {
      if (choice == "auto" && kernels::cuda::identify_gpu(index).name != kind) continue;
      names.push_back(fmt::format("cuda:{}", index));
    }
    return names;
  }
  std::istringstream items(choice + ",");
  for (std::string item; std::getline(items, item, ',');) {
    names.emplace_back(trim(item));
    if (names.size() > 1 && parse_integer(names.back())) names.back().insert(0, "cuda:");
  }
  if (names.size() > 1 && contains(names, "auto")) refuse("a list of devices cannot hold auto.");
  return names;
}

std::unique_ptr<kernels::Device> open_named(const DeviceChoice& choice, const Warn& warn) {
  const std::string_view name = choice.name;
  const size_t colon = name.find(':');
  const std::string_view kind = name.substr(0, colon);
  std::optional<std::string_view> detail;
  if (colon != std::string_view::npos) detail = name.substr(colon + 1);

  const int threads = choice.threads > 0 ? choice.threads : kernels::cpu::available_threads();
  if (kind == "cpu") return open_cpu(detail, threads);
  if (kind == "cuda") {
    return kernels::cuda::make_cuda_device(gpu_index(detail.value_or("0")), threads);
  }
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

std::vector<DeviceChoice> list_devices(const DeviceChoice& choice) {
  constexpr size_t kMaxDevices = 256;
  const Names names = names_in(choice.name);
  if (names.size() > kMaxDevices) refuse("a process has at most {} devices.", kMaxDevices);
  std::vector<DeviceChoice> devices(names.size(), choice);
  for (size_t i = 0; i < names.size(); ++i) {
    DeviceChoice& device = devices[i];
    device.name = names[i];
    if (names.size() == 1) break;
    device.threads = std::max(
        (choice.threads > 0 ? choice.threads : usable_threads()) / static_cast<int>(names.size()),
        1);
    const size_t users = std::ranges::count(names, device.name);
    if (!device.name.starts_with("cuda:")) continue;
    const int index = gpu_index(device.name.substr(device.name.find(':') + 1));
    if (users > 1) device.memory_cap = std::min(device.memory_cap, gpu_memory_share(index, users));
  }
  return devices;
}

std::unique_ptr<kernels::Device> open_device(const DeviceChoice& choice, const Warn& warn) {
  const DeviceChoice first = choice.name == "auto" ? choice : list_devices(choice).front();
  std::unique_ptr<kernels::Device> device = open_named(first, warn);
  device->cap_memory(first.memory_cap);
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

std::string gpu_uuid(int index) { return kernels::cuda::identify_gpu(index).uuid; }

// The driver needs some for each user's stacks and code.
size_t gpu_memory_share(int index, size_t users) {
  return kernels::cuda::identify_gpu(index).memory / 4 * 3 / users;
}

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
