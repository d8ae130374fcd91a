// These tests check what a run takes of a device's memory, and the cap on it.
#include "base/system/host_memory.hpp"
#include "base/text/byte_size.hpp"
#include "engine/caching_allocator.hpp"
#include "engine/registry.hpp"
#include "tests/support/crowded_device.hpp"
#include "tests/support/samples.hpp"
#include "tests/support/workspace.hpp"

namespace lockstep::test {
namespace {

class DeviceMemory : public StudyOnEachBackend {
 protected:
  // Runs on a device of its own, and returns its peak memory.
  size_t run(size_t cap, const std::string& database, Names overrides = {}) {
    overrides.push_back("precision=" + GetParam().precision);
    device_ = engine::open_device({GetParam().device, 2, cap}, workspace_.collect_warnings());
    workspace_.run(workspace_.load(overrides), *device_, database);
    return device_->peak_memory();
  }
};
INSTANTIATE_TEST_SUITE_P(, DeviceMemory, testing::ValuesIn(all_backends()),
                         testing::PrintToStringParamName());

TEST_P(DeviceMemory, ACapShrinksTheWavesAndChangesNoTrial) {
  const size_t cap = run(kernels::Device::kNoCap, "whole.db") / 2;
  EXPECT_LE(run(cap, "waves.db"), cap);
  EXPECT_EQ(device_->used_memory(), 0);
  EXPECT_EQ(workspace_.history("waves.db"), workspace_.history("whole.db"));
}

TEST_P(DeviceMemory, EventsPastTheCapAreRefusedBeforeAnythingIsWritten) {
  // 240 events with 6 inputs, a target and a weight, and 2 sums per sample, take 7,712 bytes.
  EXPECT_THAT(refusal([&] { run(1024, "none.db"); }),
              says({"events need at least 7.54 KiB", "--device-memory allows 1 KiB"}));
  EXPECT_FALSE(std::filesystem::exists(workspace_.path("none.db")));
}

TEST_P(DeviceMemory, EventsPastTheCapAreRefusedInEveryFamily) {
  workspace_.write("events.csv", table("x,y", 2000, [](int row) {
                     return fmt::format("{},{}", row % 97, row % 13);
                   }));
  for (const char* study :
       {"model: gmm\ndata: {path: events.csv}",
        "model: bnn\ndata: {path: events.csv, target: y, task: regression}",
        "model: likelihood\ndata: {path: events.csv}\nobservables: {x: {min: 0, max: 97}}\n"
        "parameters: {c: {min: -1, max: 1}}\npdf: {exponential: {x: x, slope: c}}"}) {
    workspace_.write("study.yaml", study);
    device_ = engine::open_device({GetParam().device, 2, 1024}, workspace_.collect_warnings());
    EXPECT_THAT(refusal([&] { workspace_.run(workspace_.load(), *device_, "none.db"); }),
                says({"the events need at least", "--device-memory allows 1 KiB"}))
        << study;
    EXPECT_FALSE(std::filesystem::exists(workspace_.path("none.db")));
  }
}

TEST_P(DeviceMemory, ANetworkPastTheCapNamesACapThatIsEnough) {
  const Names one_large{"space.hidden=[64, 64]", "search.trials=1"};
  std::string message;
  try {
    run(size_t{64} << 10, "study.db", one_large);
  } catch (const std::runtime_error& error) {
    message = error.what();
  }
  ASSERT_THAT(message, says({"network [64, 64] needs", "allows 64 KiB", "Raise it to "}));
  const std::string advice = message.substr(message.find("Raise it to ") + 12);
  const size_t cap = parse_byte_size(advice.substr(0, advice.find(" or"))).value_or(0);
  EXPECT_GT(run(cap, "study.db", one_large), cap / 100 * 98);
  EXPECT_EQ(workspace_.query("SELECT state FROM trials"), Names{"complete"});
}

TEST_P(DeviceMemory, ADeviceThatRunsOutKeepsTheFinishedTrialsAndTheStudyResumes) {
  const Names growing{"space={hidden: [[2], [256, 256]], epochs: 1}", "search={method: grid}",
                      "precision=" + GetParam().precision};
  CrowdedDevice crowded(*device_, size_t{512} << 10);
  std::string message;
  try {
    workspace_.run(workspace_.load(growing), crowded, "study.db");
  } catch (const std::runtime_error& error) {
    message = error.what();
  }
  EXPECT_THAT(message, says({"network [256, 256] needs", "KiB free", "Free some memory"}));
  EXPECT_EQ(workspace_.query("SELECT trial FROM trials WHERE state = 'complete'"), Names{"0"});
  run(kernels::Device::kNoCap, "study.db", growing);
  run(kernels::Device::kNoCap, "whole.db", growing);
  EXPECT_EQ(workspace_.history(), workspace_.history("whole.db"));
}

TEST_P(DeviceMemory, EveryAllocationCountsUntilItIsFreed) {
  device_->cap_memory(1000);
  kernels::DeviceMemory first = device_->allocate(600);
  EXPECT_EQ(device_->free_memory(), 400);
  EXPECT_THROW(device_->allocate(401), kernels::MemoryCapError);
  first = device_->allocate(400);
  EXPECT_EQ(device_->used_memory(), 400);
  EXPECT_EQ(device_->peak_memory(), 1000);
}

TEST_P(DeviceMemory, ACachingAllocatorReusesItsBlockAndZeroesWhatIsAsked) {
  engine::CachingAllocator allocator(*device_);
  std::string bytes = "abcd";
  device_->upload(allocator.borrow(1000, 0).get(), bytes.data(), bytes.size());
  const kernels::DeviceMemory again = allocator.borrow(1100, 2);
  device_->download(bytes.data(), again.get(), bytes.size());
  EXPECT_EQ(bytes, std::string("\0\0cd", 4));
  EXPECT_NE(allocator.borrow(1000, 0).get(), again.get());
}

TEST(HostMemory, AWaveOfLargeCandidatesHasOneForEachThread) {
  const auto wave_of = [](int width) {
    const auto device = engine::open_device({"cpu", 3}, {});
    engine::TrainerOptions options{.objective = "auc"};
    options.settings.set("precision", "float32");
    const auto trainer =
        engine::create_family("mlp")->make_trainer(make_events({}), *device, options);
    return trainer->wave_capacity(
        fresh({48, mlp_config({{"hidden", search::Layers{width, width}}})}));
  };
  EXPECT_EQ(wave_of(100), 48);
  EXPECT_EQ(wave_of(2500), 3);  // Each takes 120 MiB.
}

TEST(HostMemory, TheLowestLimitOfAControlGroupAndThoseAboveItCounts) {
  const Workspace root;
  const auto write = [&](const std::string& name, const std::string& content) {
    std::filesystem::create_directories(std::filesystem::path(root.path(name)).parent_path());
    root.write(name, content);
  };
  const auto limit = [&] { return control_group_limit(root.path("")); };
  EXPECT_EQ(limit(), SIZE_MAX);
  write("proc/self/cgroup", "0::/job/step\n");
  write("sys/fs/cgroup/job/step/memory.max", "max\n");
  EXPECT_EQ(limit(), SIZE_MAX);
  write("sys/fs/cgroup/job/memory.max", "5000\n");
  EXPECT_EQ(limit(), 5000);
  write("proc/self/cgroup", "5:cpu,cpuacct:/job\n4:memory:/docker/1\n0::/\n");
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "7000\n");
  EXPECT_EQ(limit(), 7000);
}

TEST(ByteSizes, AreReadWithAnyUsualUnit) {
  EXPECT_EQ(parse_byte_size("512M"), size_t{512} << 20);
  EXPECT_EQ(parse_byte_size("2g"), size_t{2} << 30);
  EXPECT_EQ(parse_byte_size("1.5 GiB"), size_t{3} << 29);
  EXPECT_EQ(parse_byte_size("3kB"), 3000);
  EXPECT_EQ(parse_byte_size("1e6"), 1000000);
  for (const char* text :
       {"", "G", "0", "-1G", "0.5", "1,5G", "2X", "2GG", "50%", "inf", "1e30T"}) {
    EXPECT_EQ(parse_byte_size(text), std::nullopt) << text;
  }
}

TEST(ByteSizes, AreShownRoundedUp) {
  EXPECT_EQ(byte_size_text(1000), "1,000 bytes");
  EXPECT_EQ(byte_size_text(size_t{3} << 29), "1.5 GiB");
  EXPECT_EQ(byte_size_text((size_t{512} << 20) + 1), "513 MiB");
}

}  // namespace
}  // namespace lockstep::test
