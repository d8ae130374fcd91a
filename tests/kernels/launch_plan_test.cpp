// These tests check which GPU kernel a network gets on an H100, and when. They need no GPU.
#include <gtest/gtest.h>

#include "engine/families/mlp/parameters.hpp"
#include "kernels/cuda/mlp/launch_plan.hpp"
#include "kernels/cuda/mlp/layerwise/schedule.hpp"
#include "kernels/cuda/mlp/select_kernel.hpp"

namespace lockstep::kernels::cuda {
namespace {

struct Network {
  search::Layers widths;
  int batch_size = 64;
  UpdateRule rule = UpdateRule::kAdam;
  bool mixed_precision = true;
  size_t shared_kib = 228;

  MlpProblem problem() const {
    return {.train = {.count = 100000, .input_count = widths.front(), .target_count = 1},
            .mixed_precision = mixed_precision};
  }

  MlpJob job() const {
    return {.shape = engine::mlp::Architecture{widths, "tanh", "sum"}.shape(),
            .config = {.optimizer = {.rule = rule}, .batch_size = batch_size}};
  }

  cudaDeviceProp gpu() const {
    cudaDeviceProp properties{};
    properties.sharedMemPerMultiprocessor = shared_kib << 10;
    properties.sharedMemPerBlockOptin = (shared_kib - 1) << 10;
    return properties;
  }

  KernelPlan select() const { return select_kernel(job().shape, job().config, problem(), gpu()); }
  bool uses_cublas() const { return std::holds_alternative<CublasPlan>(select()); }
  TensorCorePlan plan() const { return std::get<TensorCorePlan>(select()); }
  std::string name() const { return kernel_name(select()); }

  std::tuple<int, int, int> online() const {
    const OnlineVariant variant = kOnlineVariants[std::get<OnlinePlan>(select()).variant];
    return {variant.lanes, variant.inputs, variant.units};
  }
};

TEST(SelectKernel, NamesEachKindOfKernel) {
  EXPECT_EQ((Network{{35, 64, 32, 1}}.name()), "tensor cores, chained, 128 threads");
  EXPECT_EQ((Network{{35, 65, 32, 1}}.name()), "tensor cores, whole chunks, 256 threads");
  EXPECT_EQ((Network{{4, 9, 1}, 1, UpdateRule::kSgd}.name()), "online, registers");
  EXPECT_EQ((Network{{4, 9, 1}, 1}.name()), "online, shared memory");
  EXPECT_EQ((Network{{4, 9, 1}, 64, UpdateRule::kAdam, false}.name()), "float32");
  EXPECT_EQ((Network{{5, 2600, 1}}.name()), "cuBLAS");
  EXPECT_EQ((Network{{5, 2600, 1}, kLbfgsBatch}.name()), "float32, L-BFGS");
}

TEST(SelectKernel, TensorCoreKernelsFollowTheSize) {
  using enum TensorCoreKind;
  EXPECT_EQ((Network{{35, 20, 1}, 16}.plan().kind), kShortChunks);
  EXPECT_EQ((Network{{35, 64, 32, 1}, 30}.plan().kind), kShortChunks);
  EXPECT_EQ((Network{{35, 64, 32, 1}}.plan().kind), kChained);
  EXPECT_EQ((Network{{35, 65, 32, 1}}.plan().kind), kWholeChunks);
  EXPECT_EQ((Network{{35, 20, 1}, 16}.plan().warps), 4);
  EXPECT_EQ((Network{{35, 65, 32, 1}}.plan().warps), 8);
  EXPECT_EQ((Network{{35, 100, 100, 1}}.plan().warps), 16);
}

TEST(SelectKernel, OnlyAChainedNetworkWhoseBatchIsOneChunkUnderAdamIsPlain) {
  EXPECT_TRUE((Network{{35, 64, 32, 1}, 40}.plan().is_plain));
  EXPECT_FALSE((Network{{35, 64, 32, 1}, 65}.plan().is_plain));
  EXPECT_FALSE((Network{{35, 64, 32, 1}, 64, UpdateRule::kSgd}.plan().is_plain));
  EXPECT_FALSE((Network{{35, 65, 32, 1}}.plan().is_plain));
}

TEST(SelectKernel, WideEventsGiveUpTheirSecondBufferForTheWeights) {
  const TensorCorePlan plan = Network{{512, 64, 17, 3}, 40}.plan();
  EXPECT_EQ(plan.kind, TensorCoreKind::kWholeChunks);
  EXPECT_EQ(plan.buffer_bytes, 0);
  EXPECT_GT((Network{{512, 64, 17, 3}, 16}.plan().buffer_bytes), 0);
}

TEST(SelectKernel, StateBeyondTheRegistersFillsSharedMemoryFirst) {
  const TensorCorePlan plan = Network{{35, 112, 128, 1}}.plan();
  EXPECT_GT(plan.spill_tiles, 0);
  EXPECT_LT(plan.spill_tiles,
            kWarpgroupWarps * plan.quads - plan.warps * register_tiles(plan.kind));
}

TEST(TileQuads, CoverEachTileOfALayerOnce) {
  for (int units = 1; units < 14; ++units) {
    for (int inputs = 1; inputs < 14; ++inputs) {
      const MlpLayer layer{kTileSide * inputs, kTileSide * units};
      std::vector visits(units, std::vector<int>(inputs));
      for (int index = 0; index < TileQuad::count_in(layer); ++index) {
        const TileQuad quad = TileQuad::at(layer, index);
        for (int i = 0; i < quad.tiles; ++i) {
          ++visits.at(quad.unit_strip + (quad.transposed ? 0 : i))
                .at(quad.input_strip + (quad.transposed ? i : 0));
        }
      }
      EXPECT_EQ(visits, std::vector(units, std::vector(inputs, 1))) << units << " x " << inputs;
    }
  }
}

TEST(SelectKernel, OnlineTrainingKeepsInRegistersWhatFits) {
  EXPECT_EQ((Network{{4, 9, 1}, 1, UpdateRule::kSgd}.online()), std::tuple(16, 4, 1));
  EXPECT_EQ((Network{{4, 9, 3}, 1, UpdateRule::kSgd}.online()), std::tuple(32, 12, 1));
  EXPECT_EQ((Network{{35, 40, 8, 1}, 1, UpdateRule::kSgd}.online()), std::tuple(32, 40, 2));
  EXPECT_EQ((Network{{35, 40, 1}, 1, UpdateRule::kAdam}.online()), std::tuple(32, 0, 0));
  EXPECT_EQ((Network{{35, 128, 128, 1}, 1}.plan().row_tiles), 1);
}

TEST(SelectKernel, LargeStepsSpreadOverBlocksAndTheLargestGoThroughCublas) {
  EXPECT_TRUE((Network{{378, 2048, 71}, 8192}.uses_cublas()));
  EXPECT_TRUE((Network{{5, 2600, 1}, 20}.uses_cublas()));
  EXPECT_EQ((Network{{35, 512, 512, 1}, 64}.name()), "layerwise, fused");
  EXPECT_EQ((Network{{35, 256, 256, 1}, 1024}.name()), "layerwise, fused");
  EXPECT_EQ((Network{{35, 128, 128, 1}, 1024}.plan().kind), TensorCoreKind::kWholeChunks);
  EXPECT_EQ((Network{{5, 32, 1}, 8200, UpdateRule::kSgd, false}.name()), "layerwise, tiled");
  // The weights of this one have no room in one block.
  EXPECT_EQ((Network{{256, 128, 128, 128, 1}, 128}.name()), "layerwise, fused");
}

TEST(SelectKernel, OnlyNetworksOfMiddleSizeAreFused) {
  EXPECT_EQ((Network{{35, 513, 512, 1}}.name()), "layerwise, tiled");
  EXPECT_EQ((Network{{35, 512, 512, 1}, 1024}.name()), "layerwise, tiled");
  EXPECT_EQ((Network{{35, 512, 512, 33}}.name()), "layerwise, tiled");
  EXPECT_EQ((Network{{1000, 128, 1}}.name()), "layerwise, fused");
  EXPECT_EQ((Network{{1000, 128, 1}, 64, UpdateRule::kAdam, true, 100}.name()), "layerwise, tiled");
}

TEST(SelectKernel, MuonIsFusedIfTheDeltasOfABandFit) {
  const auto kind = [](int batch_size, size_t shared_kib) {
    const Network network{{35, 128, 128, 1}, batch_size, UpdateRule::kAdam, true, shared_kib};
    MlpJob job = network.job();
    job.config.uses_muon = true;
    return layerwise_kind(job, network.problem(), max_shared_bytes(network.gpu()));
  };
  EXPECT_EQ(kind(1280, 228), LayerwiseKind::kFused);
  EXPECT_EQ(kind(1281, 228), LayerwiseKind::kTiled);
  EXPECT_EQ(kind(512, 100), LayerwiseKind::kFused);
  EXPECT_EQ(kind(513, 100), LayerwiseKind::kTiled);
}

TEST(FusedPlans, FitTheWorkAreaAndShareOutEveryPatch) {
  for (const int area : {64 << 10, 160 << 10}) {
    for (const int blocks : {1, 3, 50}) {
      for (int width = 1; width <= 512; width += 1 + width / 3) {
        const MlpJob job = Network{{100, width, 40, width, 20}, 1000}.job();
        int patches = 0;
        for (int rank = 0; rank < blocks; ++rank) {
          const FusedPlan plan = FusedPlan::of(job, 1024, rank, blocks, area);
          int end = plan.logits + plan.rows * 20 * static_cast<int>(sizeof(float));
          for (int place = 0; place < plan.front_patches; ++place) {
            EXPECT_LE(std::exchange(end, plan.state_of(place) + kPatchStateBytes),
                      plan.state_of(place));
          }
          EXPECT_LE(end, state_start(true)) << width;
          EXPECT_LE(plan.state_of(plan.resident_patches), work_area_start(true) + area) << width;
          EXPECT_EQ(plan.first_part, patches) << width;
          patches += plan.own_parts;
        }
        EXPECT_EQ(patches, 8 * divide_up(width, 32)) << width;
      }
    }
  }
}

std::vector<int> blocks_of_each(const std::vector<Network>& networks, int blocks) {
  std::vector<LayerwiseJob> jobs;
  for (const Network& network : networks) {
    MlpJob job = network.job();
    job.until_epoch = job.config.epochs = 1;
    jobs.push_back(make_layerwise_job(
        job, {.problem = network.problem(), .shared_capacity = max_shared_bytes(network.gpu())}));
  }
  std::vector<int> counts(jobs.size());
  for (const int job : assign_blocks(jobs, blocks)) ++counts.at(job);
  return counts;
}

TEST(PlanLaunches, LayerwiseNetworksShareTheBlocksByTheirWork) {
  const Network wide{{256, 384, 384, 384, 1}, 256};
  const Network tiny{{5, 8, 1}, 64};
  EXPECT_EQ(blocks_of_each({5, wide}, 260), std::vector(5, 52));
  EXPECT_EQ(blocks_of_each({300, {{35, 600, 600, 1}}}, 264), std::vector(300, 1));
  // Large steps take turns in groups, unless the second turn would be mostly empty.
  EXPECT_EQ(blocks_of_each({64, {{35, 1024, 1024, 1}, 1024}}, 132), std::vector(64, 8));
  EXPECT_EQ(blocks_of_each({300, wide}, 132), std::vector(300, 8));
  EXPECT_EQ(blocks_of_each({22, wide}, 132), std::vector(22, 6));
  // A network gets no more blocks than it has tiles.
  EXPECT_EQ(blocks_of_each({tiny, wide}, 264), (std::vector{1, 102}));
  // Even with more networks than blocks, the longest must not end alone.
  std::vector<Network> crowd(8, {{35, 128, 128, 1}, 1024});
  crowd.push_back(wide);
  EXPECT_GT(blocks_of_each(crowd, 8).back(), 3);
}

TEST(PlanLaunches, FewNetworksShareTheirLongBatchesAmongIdleMultiprocessors) {
  const auto blocks_of = [](const Network& network, size_t concurrent) {
    cudaDeviceProp gpu = network.gpu();
    gpu.multiProcessorCount = 132;
    const LaunchPlan plan =
        plan_launches(std::array{network.job()}, network.problem(), gpu, concurrent);
    EXPECT_EQ(plan.launches.at(0).grid.blocks, plan.launches.at(0).blocks_per_job);
    return plan.launches.at(0).blocks_per_job;
  };
  EXPECT_EQ(blocks_of({{35, 128, 128, 1}, 1024}, 5), 16);
  EXPECT_EQ(blocks_of({{35, 128, 128, 1}, 1024}, 20), 6);
  EXPECT_EQ(blocks_of({{35, 128, 128, 1}, 1024}, 67), 1);
  EXPECT_EQ(blocks_of({{35, 32, 32, 1}, 1024}, 64), 4);
  EXPECT_EQ(blocks_of({{35, 32, 32, 1}, 8192}, 1), 16);
  EXPECT_EQ(blocks_of({{35, 128, 128, 1}, 256}, 5), 4);
  EXPECT_EQ(blocks_of({{35, 128, 128, 1}, 256}, 64), 1);
  EXPECT_EQ(blocks_of({{35, 128, 128, 1}, 128}, 1), 1);
}

TEST(PlanLaunches, LongBlocksOfAnyKindStartFirst) {
  const Network wide{{35, 128, 128, 1}};
  std::array jobs{wide.job(), Network{{35, 20, 1}}.job(), wide.job()};
  jobs[0].until_epoch = 1;
  jobs[1].until_epoch = 1000;
  jobs[2].until_epoch = 100;
  const LaunchPlan plan = plan_launches(jobs, wide.problem(), wide.gpu(), jobs.size());
  ASSERT_EQ(plan.launches.size(), 3);
  EXPECT_EQ(plan.jobs[0].until_epoch, 1000);
  EXPECT_EQ(plan.jobs[1].until_epoch, 100);
  EXPECT_EQ(plan.launches.back().tier, LaunchPlan::kTiers - 1);
}

TEST(PlanLaunches, EveryBlockFitsItsGpuAndKeepsMixedPrecision) {
  for (const size_t shared_kib : {100, 164, 228}) {
    for (const int batch_size : {1, 16, 64, 1024}) {
      for (int width = 1; width < 3000; width += 1 + width / 8) {
        const Network network{
            {100, width, width, 20}, batch_size, UpdateRule::kAdam, true, shared_kib};
        const LaunchPlan plan =
            plan_launches(std::array{network.job()}, network.problem(), network.gpu(), 1);
        EXPECT_NE(network.name(), "float32") << width;
        if (plan.launches.empty()) continue;
        EXPECT_LE(plan.launches.at(0).grid.shared_bytes + kStaticSharedBytes,
                  network.gpu().sharedMemPerBlockOptin);
      }
    }
  }
}

}  // namespace
}  // namespace lockstep::kernels::cuda
