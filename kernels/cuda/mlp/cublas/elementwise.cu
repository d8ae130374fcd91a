// These kernels run between the GEMMs of a cuBLAS network. Operand is uint16_t (float16) or float.
#include <type_traits>

#include "kernels/cuda/mlp/block_epochs.cuh"
#include "kernels/cuda/mlp/cublas/layout.hpp"

namespace lockstep::kernels::cuda {
namespace {

template <class Operand>
using MathOf = std::conditional_t<sizeof(Operand) == 2, FastMath, PreciseMath>;

// This holds the values of neighbouring units, which load and store as whole vectors.
struct alignas(16) Float8 {
  float of[kVectorSize];

  template <class Operand>
  __device__ static Float8 read(const void* array, size_t index) {
    if constexpr (sizeof(Operand) == 4) {
      return *reinterpret_cast<const Float8*>(static_cast<const float*>(array) + index);
    } else {
      const uint4 pairs = static_cast<const uint4*>(array)[index / kVectorSize];
      const float2 a = ptx::unpack(pairs.x), b = ptx::unpack(pairs.y);
      const float2 c = ptx::unpack(pairs.z), d = ptx::unpack(pairs.w);
      return {{a.x, a.y, b.x, b.y, c.x, c.y, d.x, d.y}};
    }
  }

  template <class Operand>
  __device__ void write(void* array, size_t index) const {
    if constexpr (sizeof(Operand) == 4) {
      *reinterpret_cast<Float8*>(static_cast<float*>(array) + index) = *this;
    } else {
      static_cast<uint4*>(array)[index / kVectorSize] = {
          ptx::pack(of[0], of[1]), ptx::pack(of[2], of[3]), ptx::pack(of[4], of[5]),
          ptx::pack(of[6], of[7])};
    }
  }
};

// Calls visit(row, first unit) for each Float8 of a matrix, in a grid-stride loop.
template <class Visit>
__device__ __forceinline__ void for_each_vector(int rows, int width, Visit visit) {
  const unsigned per_row = width / kVectorSize;
  for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < rows * per_row;
       i += gridDim.x * blockDim.x) {
    visit(static_cast<int>(i / per_row), static_cast<int>(i % per_row) * kVectorSize);
  }
}

__device__ size_t index_of(int row, int width, int unit) {
  return static_cast<size_t>(row) * width + unit;
}

__device__ void plan_step(const CublasLaunch& net, CublasCursor& cursor) {
  const Chunk& chunk = cursor.chunk;
  if (chunk.rows() == 0 || !chunk.ends_batch() || cursor.events.weights == nullptr) return;
  const float scale = 1 / (net.delta_scale * static_cast<float>(chunk.batch_rows()));
  cursor.step = cursor.job.progress->steps.next(cursor.job.config.optimizer, cursor.rate, scale);
}

// Validation runs as one long batch without labels, in the order of its events.
__global__ void start(const __grid_constant__ CublasWindowLaunch launch) {
  const CublasLaunch& net = launch.net;
  if (launch.window.starts_epoch && !launch.validates) {
    BlockTeam::for_each(net.rows, [&](int row) { net.losses[row] = 0; });
  }
  if (!BlockTeam::leads()) return;
  CublasCursor cursor{launch.job, launch.problem.train,
                      launch.window.slice_of(launch.job, launch.problem.train.count)};
  TrainConfig& config = cursor.job.config;
  if (launch.validates) {
    cursor.events = launch.problem.validation;
    cursor.events.weights = nullptr;
    cursor.slice.positions = launch.window.validation;
    cursor.slice.order.first_sent = launch.window.validation.begin;
    config.batch_size = launch.window.validation.end;
    config.dropout = 0;
  } else if (launch.window.starts_epoch) {
    launch.job.progress->seconds -= BlockTeam::clock();
  }
  const IndexRange positions = cursor.slice.positions;
  cursor.chunk = Chunk::at(positions.begin, positions.end, config.batch_size, net.rows);
  cursor.dropout = Dropout::of_epoch(config, cursor.slice.epoch);
  cursor.rate = config.optimizer.rate_in(cursor.slice.epoch, config.epochs);
  plan_step(net, cursor);
  *net.cursor = cursor;
}

__global__ void advance(const __grid_constant__ CublasLaunch net) {
  if (!BlockTeam::leads()) return;
  CublasCursor& cursor = *net.cursor;
  cursor.chunk = cursor.chunk.next(cursor.slice.positions.end, cursor.job.config.batch_size);
  plan_step(net, cursor);
}

__global__ void __launch_bounds__(kMaxWarps* kWarpSize)
    finish(const __grid_constant__ CublasWindowLaunch launch) {
  double loss = 0;
  BlockTeam::for_each(launch.net.rows, [&](int row) { loss += launch.net.losses[row]; });
  finish_block_epoch(launch.problem, launch.job, loss);
  if (BlockTeam::leads()) launch.job.progress->seconds += BlockTeam::clock();
}

template <class Operand>
__global__ void gather(const __grid_constant__ CublasLaunch net) {
  const EventView events = net.cursor->events;
  const EventOrder order = net.cursor->slice.order;
  const Chunk chunk = net.cursor->chunk;
  const CublasLayer& first = net.layers[0];
  for_each_vector(net.rows, first.depth, [&](int row, int unit) {
    Float8 vec{};
    if (row < chunk.rows()) {
      const int event = order.event_at(chunk.start + row);
      const float* inputs = row_of(events.inputs, event, events.input_count);
#pragma unroll
      for (int i = 0; i < kVectorSize; ++i) {
        if (unit + i <= events.input_count)
          vec.of[i] = unit + i < events.input_count ? inputs[unit + i] : 1;
      }
      if (unit == 0 && events.weights != nullptr) {
        float* labels = row_of(net.labels, row, 1 + events.target_count);
        labels[0] = events.weights[event];
        for (int k = 0; k < events.target_count; ++k) {
          labels[1 + k] = row_of(events.targets, event, events.target_count)[k];
        }
      }
    }
    vec.write<Operand>(first.inputs, index_of(row, first.depth, unit));
  });
}

// Computes a hidden layer's activations and their derivatives from its sums. Computing the
// derivatives again in the backward pass costs less than storing them.
template <class Operand>
class LayerActivations {
 public:
  __device__ explicit LayerActivations(const CublasLaunch& net)
      : net_(net), dropout_(net.cursor->dropout), chunk_(net.cursor->chunk) {}

  __device__ __forceinline__ ValueAndDerivative<Float8> at(int row, int unit) const {
    const MlpLayer& layer = net_.shape.layers[net_.layer];
    Float8 z =
        Float8::read<Operand>(net_.layers[net_.layer].sums, index_of(row, layer.stride(), unit));
    ValueAndDerivative<Float8> vec;
    with_activation(net_.shape.activation, [&](auto function) {
#pragma unroll
      for (int i = 0; i < kVectorSize; ++i) {
        const auto one = function.template at<MathOf<Operand>>(clipped(z.of[i]));
        vec.value.of[i] = one.value;
        vec.derivative.of[i] = unit + i < layer.outputs ? one.derivative : 0;
      }
    });
    if (dropout_.threshold == 0) return vec;
#pragma unroll
    for (int i = 0; i < kVectorSize; ++i) {
      const float factor =
          dropout_.factor(net_.layer, unit + i, chunk_.start + row, chunk_.batch_start);
      vec.value.of[i] *= factor;
      vec.derivative.of[i] *= factor;
    }
    return vec;
  }

  // cuBLAS writes an infinity where a sum passes float16's range.
  __device__ static float clipped(float x) {
    constexpr float kMaxHalf = 65504;
    return sizeof(Operand) == 2 && fabsf(x) > kMaxHalf ? copysignf(kMaxHalf, x) : x;
  }

 private:
  const CublasLaunch& net_;
  Dropout dropout_;
  Chunk chunk_;
};

template <class Operand>
__global__ void activate(const __grid_constant__ CublasLaunch net) {
  const LayerActivations<Operand> activations(net);
  const int width = net.shape.layers[net.layer].outputs;
  const CublasLayer& next = net.layers[net.layer + 1];
  for_each_vector(net.rows, next.depth, [&](int row, int unit) {
    Float8 values = unit < width ? activations.at(row, unit).value : Float8{};
#pragma unroll
    for (int i = 0; i < kVectorSize; ++i) {
      if (unit + i >= width) values.of[i] = unit + i == width ? 1 : 0;
    }
    values.write<Operand>(next.inputs, index_of(row, next.depth, unit));
  });
}

// Multiplies a hidden layer's upstream gradient by its activations' derivatives.
template <class Operand>
__global__ void scale_deltas(const __grid_constant__ CublasLaunch net) {
  const LayerActivations<Operand> activations(net);
  const int stride = net.shape.layers[net.layer].stride();
  std::byte* deltas = net.layers[net.layer].deltas;
  for_each_vector(net.rows, stride, [&](int row, int unit) {
    Float8 vec = Float8::read<Operand>(deltas, index_of(row, stride, unit));
    const Float8 derivatives = activations.at(row, unit).derivative;
#pragma unroll
    for (int i = 0; i < kVectorSize; ++i)
      vec.of[i] = activations.clipped(vec.of[i]) * derivatives.of[i];
    vec.write<Operand>(deltas, index_of(row, stride, unit));
  });
}

// A block is one warp, with a lane for each event.
template <class Operand>
__global__ void loss_gradient(const __grid_constant__ CublasLaunch net) {
  const EventView events = net.cursor->events;
  const Loss loss = net.cursor->job.config.loss;
  const int rows = net.cursor->chunk.rows();
  const MlpLayer& last = net.shape.layers[net.shape.last()];
  for (int row = blockIdx.x * kWarpSize + lane_index(); row < net.rows;
       row += gridDim.x * kWarpSize) {
    OutputSpan z{net.logits + row, net.rows, last.outputs};
    if (z.count * kWarpSize <= kLossFloats) {
      const OutputSpan in_shared{shared_at<float>(0) + lane_index(), kWarpSize, z.count};
#pragma unroll 8
      for (int k = 0; k < z.count; ++k) shared_at<float>(0)[k * kWarpSize + lane_index()] = z[k];
      z = in_shared;
    }
    float scale = 0;
    if (row < rows) {
      const float* labels = row_of(net.labels, row, 1 + events.target_count);
      net.losses[row] += labels[0] * loss.differentiate<MathOf<Operand>>(
                                         events.head, events.regression, z, labels + 1);
      scale = labels[0] * net.delta_scale;
    }
    for (int unit = 0; unit < last.stride(); unit += kVectorSize) {
      Float8 vec{};
#pragma unroll
      for (int i = 0; i < kVectorSize; ++i) {
        if (row < rows && unit + i < z.count) vec.of[i] = scale * z[unit + i];
      }
      vec.write<Operand>(net.layers[net.shape.last()].deltas, index_of(row, last.stride(), unit));
    }
  }
}

__global__ void store_outputs(const __grid_constant__ CublasLaunch net) {
  const Chunk chunk = net.cursor->chunk;
  const int count = net.shape.layers[net.shape.last()].outputs;
  float* outputs = row_of(net.cursor->job.outputs, chunk.start, count);
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < chunk.rows() * count;
       i += gridDim.x * blockDim.x) {
    outputs[i] = net.logits[index_of(i % count, net.rows, i / count)];
  }
}

// Calls visit(layer, index) for each Float8 of parameters.
template <class Visit>
__device__ __forceinline__ void for_each_parameter_vector(const MlpShape& shape, Visit visit) {
  for_each_vector(1, shape.size(), [&](int /*row*/, int index) {
    int l = 0;
    while (index >= shape.layers[l].end()) ++l;
    visit(l, index);
  });
}

// Casts the weights to Operand, and writes zeros in their padding rows.
template <class Operand>
__global__ void cast_weights(const __grid_constant__ CublasLaunch net) {
  const float* weights = net.cursor->job.weights;
  for (int l = 0; l < net.shape.depth; ++l) {
    const MlpLayer& layer = net.shape.layers[l];
    for_each_vector(net.layers[l].depth, layer.stride(), [&](int row, int unit) {
      const size_t index = index_of(row, layer.stride(), unit);
      const Float8 vec =
          row <= layer.inputs ? Float8::read<float>(weights, layer.offset + index) : Float8{};
      vec.write<Operand>(net.layers[l].weights, index);
    });
  }
}

template <class Operand>
__global__ void update(const __grid_constant__ CublasLaunch net) {
  const Chunk chunk = net.cursor->chunk;
  const OptimizerStep step = net.cursor->step;
  float* const weights = net.cursor->job.weights;
  float* const firsts = net.cursor->job.first_moments;
  float* const seconds = net.cursor->job.second_moments;
  for_each_parameter_vector(net.shape, [&](int l, int index) {
    const int own_index = index - net.shape.layers[l].offset;
    // All reads start before any is used.
    const auto read_if = [](bool wanted, const float* array, int at) {
      return wanted ? Float8::read<float>(array, at) : Float8{};
    };
    static_assert(kUpdateRules == 2, "Say here whether the new rule has a second moment.");
    const bool adam = step.rule == UpdateRule::kAdam;
    Float8 gradient = Float8::read<float>(net.layers[l].gradient, own_index);
    Float8 weight = read_if(chunk.ends_batch(), weights, index);
    Float8 first = read_if(chunk.ends_batch(), firsts, index);
    Float8 second = read_if(chunk.ends_batch() && adam, seconds, index);
    const Float8 before = read_if(!chunk.starts_batch(), net.partial, index);
#pragma unroll
    for (int i = 0; i < kVectorSize; ++i) gradient.of[i] += before.of[i];
    if (!chunk.ends_batch()) return gradient.write<float>(net.partial, index);

    const OptimizerStep own = index >= net.shape.layers[l].biases() ? step.for_biases() : step;
#pragma unroll
    for (int i = 0; i < kVectorSize; ++i) {
      own.apply<MathOf<Operand>>(weight.of[i], first.of[i], second.of[i], gradient.of[i]);
    }
    weight.write<float>(weights, index);
    first.write<float>(firsts, index);
    if (adam) second.write<float>(seconds, index);
    weight.write<Operand>(net.layers[l].weights, own_index);
  });
}

template <class Operand>
ElementwiseKernels kernels_for() {
  return {.start = ptx::entry(start),
          .advance = ptx::entry(advance),
          .finish = ptx::entry(finish),
          .gather = ptx::entry(gather<Operand>),
          .activate = ptx::entry(activate<Operand>),
          .loss_gradient = ptx::entry(loss_gradient<Operand>),
          .scale_deltas = ptx::entry(scale_deltas<Operand>),
          .cast_weights = ptx::entry(cast_weights<Operand>),
          .update = ptx::entry(update<Operand>),
          .store_outputs = ptx::entry(store_outputs)};
}

}  // namespace

ElementwiseKernels elementwise_kernels(bool mixed_precision) {
  return mixed_precision ? kernels_for<uint16_t>() : kernels_for<float>();
}

}  // namespace lockstep::kernels::cuda
