// The steps between a large network's products. Operand is uint16_t for float16, or float.
#include <type_traits>

#include "kernels/cuda/mlp/block_epochs.cuh"
#include "kernels/cuda/mlp/cublas/layout.hpp"

namespace lockstep::kernels {
namespace {

template <class Operand>
using MathOf = std::conditional_t<sizeof(Operand) == 2, FastMath, PreciseMath>;

// Neighbouring units, moved in whole vectors.
struct alignas(16) Group {
  float of[kLargeGroup];

  template <class Operand>
  __device__ static Group read(const void* array, size_t index) {
    if constexpr (sizeof(Operand) == 4) {
      return *reinterpret_cast<const Group*>(static_cast<const float*>(array) + index);
    } else {
      const uint4 pairs = static_cast<const uint4*>(array)[index / kLargeGroup];
      const float2 a = ptx::unpack(pairs.x), b = ptx::unpack(pairs.y);
      const float2 c = ptx::unpack(pairs.z), d = ptx::unpack(pairs.w);
      return {{a.x, a.y, b.x, b.y, c.x, c.y, d.x, d.y}};
    }
  }

  template <class Operand>
  __device__ void write(void* array, size_t index) const {
    if constexpr (sizeof(Operand) == 4) {
      *reinterpret_cast<Group*>(static_cast<float*>(array) + index) = *this;
    } else {
      static_cast<uint4*>(array)[index / kLargeGroup] = {
          ptx::pack(of[0], of[1]), ptx::pack(of[2], of[3]), ptx::pack(of[4], of[5]),
          ptx::pack(of[6], of[7])};
    }
  }
};

// Calls visit(row, first unit) for the groups of a matrix, shared out over the grid.
template <class Visit>
__device__ __forceinline__ void for_each_group(int rows, int width, Visit visit) {
  const unsigned per_row = width / kLargeGroup;
  for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < rows * per_row;
       i += gridDim.x * blockDim.x) {
    visit(static_cast<int>(i / per_row), static_cast<int>(i % per_row) * kLargeGroup);
  }
}

__device__ size_t index_of(int row, int width, int unit) {
  return static_cast<size_t>(row) * width + unit;
}

__device__ void plan_step(const LargeLaunch& large, LargeCursor& cursor) {
  const Chunk& chunk = cursor.chunk;
  if (chunk.rows() == 0 || !chunk.ends_batch() || cursor.events.weights == nullptr) return;
  const float scale = 1 / (large.delta_scale * static_cast<float>(chunk.batch_rows()));
  cursor.step = cursor.job.progress->steps.next(cursor.job.recipe.optimizer, cursor.rate, scale);
}

// Validation is one long batch without labels, in the order that it comes.
__global__ void start(const __grid_constant__ LargeStart launch) {
  const LargeLaunch& large = launch.large;
  if (launch.window.opens && !launch.validates) {
    BlockTeam::for_each(large.rows, [&](int row) { large.losses[row] = 0; });
  }
  if (!BlockTeam::leads()) return;
  LargeCursor cursor{launch.job, launch.problem.train,
                     launch.window.lap_of(launch.job, launch.problem.train.count)};
  Recipe& recipe = cursor.job.recipe;
  if (launch.validates) {
    cursor.events = launch.problem.validation;
    cursor.events.weights = nullptr;
    cursor.lap.positions = launch.window.validation;
    cursor.lap.order.first_sent = launch.window.validation.begin;
    recipe.batch_size = launch.window.validation.end;
    recipe.dropout = 0;
  } else if (launch.window.opens) {
    launch.job.progress->seconds -= BlockTeam::clock();
  }
  const Stretch positions = cursor.lap.positions;
  cursor.chunk = Chunk::at(positions.begin, positions.end, recipe.batch_size, large.rows);
  cursor.dropout = Dropout::of_epoch(recipe, cursor.lap.epoch);
  cursor.rate = recipe.optimizer.rate_in(cursor.lap.epoch, recipe.epochs);
  plan_step(large, cursor);
  *large.cursor = cursor;
}

__global__ void advance(const __grid_constant__ LargeLaunch large) {
  if (!BlockTeam::leads()) return;
  LargeCursor& cursor = *large.cursor;
  cursor.chunk = cursor.chunk.next(cursor.lap.positions.end, cursor.job.recipe.batch_size);
  plan_step(large, cursor);
}

__global__ void __launch_bounds__(kMaxWarps* kWarpSize)
    finish(const __grid_constant__ LargeStart launch) {
  double loss = 0;
  BlockTeam::for_each(launch.large.rows, [&](int row) { loss += launch.large.losses[row]; });
  finish_block_epoch(launch.problem, launch.job, loss);
  if (BlockTeam::leads()) launch.job.progress->seconds += BlockTeam::clock();
}

template <class Operand>
__global__ void gather(const __grid_constant__ LargeLaunch large) {
  const EventView events = large.cursor->events;
  const EventOrder order = large.cursor->lap.order;
  const Chunk chunk = large.cursor->chunk;
  const LargeLayer& first = large.layers[0];
  for_each_group(large.rows, first.depth, [&](int row, int unit) {
    Group group{};
    if (row < chunk.rows()) {
      const int event = order.event_at(chunk.start + row);
      const float* inputs = row_of(events.inputs, event, events.input_count);
#pragma unroll
      for (int i = 0; i < kLargeGroup; ++i) {
        if (unit + i <= events.input_count)
          group.of[i] = unit + i < events.input_count ? inputs[unit + i] : 1;
      }
      if (unit == 0 && events.weights != nullptr) {
        float* labels = row_of(large.labels, row, 1 + events.target_count);
        labels[0] = events.weights[event];
        for (int k = 0; k < events.target_count; ++k) {
          labels[1 + k] = row_of(events.targets, event, events.target_count)[k];
        }
      }
    }
    group.write<Operand>(first.inputs, index_of(row, first.depth, unit));
  });
}

// The values and slopes of a hidden layer's units, from their sums. Finding slopes again on the way
// back costs less than storing them.
template <class Operand>
class Responses {
 public:
  __device__ explicit Responses(const LargeLaunch& large)
      : large_(large), dropout_(large.cursor->dropout), chunk_(large.cursor->chunk) {}

  __device__ __forceinline__ Response<Group> at(int row, int unit) const {
    const Layer& layer = large_.shape.layers[large_.layer];
    Group z =
        Group::read<Operand>(large_.layers[large_.layer].sums, index_of(row, layer.stride(), unit));
    Response<Group> group;
    with_activation(large_.shape.activation, [&](auto function) {
#pragma unroll
      for (int i = 0; i < kLargeGroup; ++i) {
        const auto one = function.template at<MathOf<Operand>>(clipped(z.of[i]));
        group.value.of[i] = one.value;
        group.slope.of[i] = unit + i < layer.outputs ? one.slope : 0;
      }
    });
    if (dropout_.threshold == 0) return group;
#pragma unroll
    for (int i = 0; i < kLargeGroup; ++i) {
      const float factor =
          dropout_.factor(large_.layer, unit + i, chunk_.start + row, chunk_.batch_start);
      group.value.of[i] *= factor;
      group.slope.of[i] *= factor;
    }
    return group;
  }

  // cuBLAS writes an infinity where a sum passes float16's range.
  __device__ static float clipped(float x) {
    constexpr float kLargestHalf = 65504;
    return sizeof(Operand) == 2 && fabsf(x) > kLargestHalf ? copysignf(kLargestHalf, x) : x;
  }

 private:
  const LargeLaunch& large_;
  Dropout dropout_;
  Chunk chunk_;
};

template <class Operand>
__global__ void activate(const __grid_constant__ LargeLaunch large) {
  const Responses<Operand> responses(large);
  const int width = large.shape.layers[large.layer].outputs;
  const LargeLayer& next = large.layers[large.layer + 1];
  for_each_group(large.rows, next.depth, [&](int row, int unit) {
    Group values = unit < width ? responses.at(row, unit).value : Group{};
#pragma unroll
    for (int i = 0; i < kLargeGroup; ++i) {
      if (unit + i >= width) values.of[i] = unit + i == width ? 1 : 0;
    }
    values.write<Operand>(next.inputs, index_of(row, next.depth, unit));
  });
}

// Multiplies what came back to a hidden layer by its slopes.
template <class Operand>
__global__ void scale_deltas(const __grid_constant__ LargeLaunch large) {
  const Responses<Operand> responses(large);
  const int stride = large.shape.layers[large.layer].stride();
  std::byte* deltas = large.layers[large.layer].deltas;
  for_each_group(large.rows, stride, [&](int row, int unit) {
    Group group = Group::read<Operand>(deltas, index_of(row, stride, unit));
    const Group slopes = responses.at(row, unit).slope;
#pragma unroll
    for (int i = 0; i < kLargeGroup; ++i)
      group.of[i] = responses.clipped(group.of[i]) * slopes.of[i];
    group.write<Operand>(deltas, index_of(row, stride, unit));
  });
}

// A block is one warp, with a lane for each event.
template <class Operand>
__global__ void differentiate(const __grid_constant__ LargeLaunch large) {
  const EventView events = large.cursor->events;
  const Loss loss = large.cursor->job.recipe.loss;
  const int rows = large.cursor->chunk.rows();
  const Layer& last = large.shape.layers[large.shape.last()];
  for (int row = blockIdx.x * kWarpSize + lane_index(); row < large.rows;
       row += gridDim.x * kWarpSize) {
    Outputs z{large.logits + row, large.rows, last.outputs};
    if (z.count * kWarpSize <= kLossFloats) {
      const Outputs near{on_chip<float>(0) + lane_index(), kWarpSize, z.count};
#pragma unroll 8
      for (int k = 0; k < z.count; ++k) on_chip<float>(0)[k * kWarpSize + lane_index()] = z[k];
      z = near;
    }
    float scale = 0;
    if (row < rows) {
      const float* labels = row_of(large.labels, row, 1 + events.target_count);
      large.losses[row] +=
          labels[0] * loss.differentiate<MathOf<Operand>>(events.head, z, labels + 1);
      scale = labels[0] * large.delta_scale;
    }
    for (int unit = 0; unit < last.stride(); unit += kLargeGroup) {
      Group group{};
#pragma unroll
      for (int i = 0; i < kLargeGroup; ++i) {
        if (row < rows && unit + i < z.count) group.of[i] = scale * z[unit + i];
      }
      group.write<Operand>(large.layers[large.shape.last()].deltas,
                           index_of(row, last.stride(), unit));
    }
  }
}

__global__ void store_outputs(const __grid_constant__ LargeLaunch large) {
  const Chunk chunk = large.cursor->chunk;
  const int count = large.shape.layers[large.shape.last()].outputs;
  float* outputs = row_of(large.cursor->job.outputs, chunk.start, count);
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < chunk.rows() * count;
       i += gridDim.x * blockDim.x) {
    outputs[i] = large.logits[index_of(i % count, large.rows, i / count)];
  }
}

// Calls visit(layer, index) for each group of parameters.
template <class Visit>
__device__ __forceinline__ void for_each_parameter_group(const Shape& shape, Visit visit) {
  for_each_group(1, shape.size(), [&](int /*row*/, int index) {
    int l = 0;
    while (index >= shape.layers[l].end()) ++l;
    visit(l, index);
  });
}

// Writes the weights as operands, and zeros in their padding rows.
template <class Operand>
__global__ void publish(const __grid_constant__ LargeLaunch large) {
  const float* weights = large.cursor->job.weights;
  for (int l = 0; l < large.shape.depth; ++l) {
    const Layer& layer = large.shape.layers[l];
    for_each_group(large.layers[l].depth, layer.stride(), [&](int row, int unit) {
      const size_t index = index_of(row, layer.stride(), unit);
      const Group group =
          row <= layer.inputs ? Group::read<float>(weights, layer.offset + index) : Group{};
      group.write<Operand>(large.layers[l].weights, index);
    });
  }
}

template <class Operand>
__global__ void update(const __grid_constant__ LargeLaunch large) {
  const Chunk chunk = large.cursor->chunk;
  const Step step = large.cursor->step;
  float* const weights = large.cursor->job.weights;
  float* const firsts = large.cursor->job.first_moments;
  float* const seconds = large.cursor->job.second_moments;
  for_each_parameter_group(large.shape, [&](int l, int index) {
    const int own_index = index - large.shape.layers[l].offset;
    // All reads start before any is used.
    const auto read_if = [](bool wanted, const float* array, int at) {
      return wanted ? Group::read<float>(array, at) : Group{};
    };
    const bool adam = step.rule == Rule::kAdam;
    Group gradient = Group::read<float>(large.layers[l].gradient, own_index);
    Group weight = read_if(chunk.ends_batch(), weights, index);
    Group first = read_if(chunk.ends_batch(), firsts, index);
    Group second = read_if(chunk.ends_batch() && adam, seconds, index);
    const Group before = read_if(!chunk.starts_batch(), large.partial, index);
#pragma unroll
    for (int i = 0; i < kLargeGroup; ++i) gradient.of[i] += before.of[i];
    if (!chunk.ends_batch()) return gradient.write<float>(large.partial, index);

    const Step own = index >= large.shape.layers[l].biases() ? step.for_biases() : step;
#pragma unroll
    for (int i = 0; i < kLargeGroup; ++i) {
      own.apply<MathOf<Operand>>(weight.of[i], first.of[i], second.of[i], gradient.of[i]);
    }
    weight.write<float>(weights, index);
    first.write<float>(firsts, index);
    if (adam) second.write<float>(seconds, index);
    weight.write<Operand>(large.layers[l].weights, own_index);
  });
}

template <class Operand>
LargeKernels kernels_for() {
  return {.start = ptx::entry(start),
          .advance = ptx::entry(advance),
          .finish = ptx::entry(finish),
          .gather = ptx::entry(gather<Operand>),
          .activate = ptx::entry(activate<Operand>),
          .differentiate = ptx::entry(differentiate<Operand>),
          .scale_deltas = ptx::entry(scale_deltas<Operand>),
          .publish = ptx::entry(publish<Operand>),
          .update = ptx::entry(update<Operand>),
          .store_outputs = ptx::entry(store_outputs)};
}

}  // namespace

LargeKernels large_kernels(bool mixed_precision) {
  return mixed_precision ? kernels_for<uint16_t>() : kernels_for<float>();
}

}  // namespace lockstep::kernels
