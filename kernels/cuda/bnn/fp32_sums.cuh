// This file computes a Bayesian network's sums over the events in float32, for any shape.
//
// Mapping: a thread takes one event of a pair of chunks through the network and back. Then each
//          warp takes 4 x 4 of a layer's weights at a time, and sums their gradient over the pair.
#pragma once

#include "kernels/cuda/bnn/cross_block_sum.cuh"

namespace lockstep::kernels::cuda {

class Fp32Sums {
 public:
  __device__ Fp32Sums(const BnnPlan& plan, const BnnLaunch& launch, ExchangeState& exchange,
                      float* work)
      : posterior_(plan.posterior),
        layout_(plan.layout),
        launch_(launch),
        events_(launch.events),
        exchange_(exchange),
        work_(work) {}

  __device__ __noinline__ double nll(BlockTeam& /*team*/, const float* x) const {
    load(x, false);
    const int count = events_.loss_count();
    const double first_factor = posterior_.loss_factor(events_, x, 0);
    const float* losses = own(layout_.losses);
    return CrossBlockSum(launch_, exchange_).total([&](int first, int end) {
      double sum = 0;
      for (int event = first + threadIdx.x; event < end; event += kBnnThreads) {
        forward(event, false);
        sum += first_factor * losses[0];
        for (int k = 1; k < count; ++k) {
          sum += posterior_.loss_factor(events_, x, k) * losses[k * kBnnChunk];
        }
      }
      return sum;
    });
  }

  __device__ __noinline__ float nll_gradient(BlockTeam& /*team*/, const float* x,
                                             float* totals) const {
    load(x, true);
    const int count = posterior_.likelihood_dimension();
    float* sums = work_ + layout_.sums;
    const CrossBlockSum reducer(launch_, exchange_);
    reducer.for_each_part([&](int part, int first, int end) {
      BlockTeam::for_each(count, [&](int i) { sums[i] = 0; });
      for (int pair = first; pair < end; pair += kBnnThreads) {
        forward(pair + threadIdx.x, true);
        backward();
        __syncthreads();
        add_pair(pair, sums);
        __syncthreads();
      }
      BlockTeam::for_each(count, [&](int i) { reducer.add_partial(part, i, sums[i], totals); });
    });
    reducer.finish(totals, count);
    return 1;
  }

 private:
  // These rows cover a pair of chunks.
  struct Rows {
    const float* data;
    int half, count;
  };

  // Points to this thread's event in a row of the work area.
  __device__ float* own(int offset) const {
    return work_ + offset + threadIdx.x / kBnnChunk * layout_.half + threadIdx.x % kBnnChunk;
  }

  __device__ void load(const float* x, bool differentiates) const {
    const BnnShape& shape = posterior_.shape;
    const auto copy = [&](int to, const float* from, int rows, int columns, int down, int along) {
      const int stride = round_up(columns, 4);
      BlockTeam::for_each_cell(rows, stride, [&](int row, int column) {
        work_[to + row * stride + column] =
            column < columns ? from[row * down + column * along] : 0;
      });
    };
    for (int l = 0; l <= shape.hidden; ++l) {
      const auto [inputs, outputs, offset] = shape.layers[l];
      copy(layout_.weights[l], x + offset, inputs + 1, outputs, outputs, 1);
      if (differentiates && l > 0)
        copy(layout_.transposed[l], x + offset, outputs, inputs, 1, outputs);
      own(layout_.values[l])[outputs * kBnnChunk] = 1;
    }
    BlockTeam::for_each(shape.output_layer().outputs, [&](int k) {
      work_[layout_.precisions + k] = posterior_.precision<float>(events_, x, k);
    });
    __syncthreads();
  }

  template <int kQuads, class Take>
  __device__ __forceinline__ static void multiply_quads(const float* from, int rows,
                                                        const float* matrix, int columns, int first,
                                                        Take take) {
    const int stride = divide_up(columns, 4);
    const auto* row = reinterpret_cast<const float4*>(matrix + first);
    float sums[4 * kQuads] = {};
#pragma unroll 4
    for (int i = 0; i < rows; ++i, row += stride) {
      const float value = from[i * kBnnChunk];
#pragma unroll
      for (int quad = 0; quad < kQuads; ++quad) {
        const float4 four = row[quad];
        sums[4 * quad] += value * four.x;
        sums[4 * quad + 1] += value * four.y;
        sums[4 * quad + 2] += value * four.z;
        sums[4 * quad + 3] += value * four.w;
      }
    }
#pragma unroll
    for (int j = 0; j < 4 * kQuads; ++j) {
      if (first + j < columns) take(first + j, sums[j]);
    }
  }

  // Calls take(column, sum) for one event's column of rows times a matrix.
  template <class Take>
  __device__ __forceinline__ static void multiply(const float* from, int rows, const float* matrix,
                                                  int columns, Take take) {
    int first = 0;
    for (; first + 8 < columns; first += 12) {
      multiply_quads<3>(from, rows, matrix, columns, first, take);
    }
    for (; first < columns; first += 4) multiply_quads<1>(from, rows, matrix, columns, first, take);
  }

  // Leaves the losses and the output's deltas, and if asked the activations' derivatives.
  __device__ __noinline__ void forward(int event, bool keeps_derivatives) const {
    const BnnShape& shape = posterior_.shape;
    const float* labelled = events_.at(event);
    const float* from = labelled;
    for (int l = 0; l <= shape.hidden; ++l) {
      const int units = shape.layers[l].outputs;
      float* values = own(layout_.values[l]);
      float* derivatives = own(layout_.deltas[l]);
      multiply(from, shape.layers[l].inputs + 1, work_ + layout_.weights[l], units,
               [=](int j, float sum) { values[j * kBnnChunk] = sum; });
      from = values;
      if (l == shape.hidden) break;
      with_activation(shape.activation, [=]<class Function>(Function) {
#pragma unroll 2
        for (int j = 0; j < units; ++j) {
          const ValueAndDerivative<float> response =
              Function::template at<PreciseMath>(values[j * kBnnChunk]);
          values[j * kBnnChunk] = response.value;
          if (keeps_derivatives) derivatives[j * kBnnChunk] = response.derivative;
        }
      });
    }
    differentiate_nll<PreciseMath>(
        events_.head, posterior_.varying,
        OutputSpan{own(layout_.values[shape.hidden]), kBnnChunk, shape.output_layer().outputs},
        OutputSpanOf<const float>{labelled + events_.target_row() * kBnnChunk, kBnnChunk},
        labelled[events_.weight_row() * kBnnChunk], work_ + layout_.precisions,
        OutputSpan{own(layout_.losses), kBnnChunk});
  }

  __device__ void backward() const {
    const BnnShape& shape = posterior_.shape;
    for (int l = shape.hidden; l > 0; --l) {
      float* below = own(layout_.deltas[l - 1]);
      multiply(own(layout_.deltas[l]), shape.layers[l].outputs, work_ + layout_.transposed[l],
               shape.layers[l].inputs, [=](int i, float sum) { below[i * kBnnChunk] *= sum; });
    }
  }

  // The losses count as one more layer, whose only input is the events' row of ones.
  __device__ void add_pair(int pair, float* sums) const {
    const BnnShape& shape = posterior_.shape;
    const int event_half = events_.rows() * kBnnChunk;
    int block = warp_index();
    for (int l = 0; l <= shape.hidden + 1; ++l) {
      Rows left{events_.at(pair, events_.inputs), event_half, 1};
      Rows right{work_ + layout_.losses, layout_.half, posterior_.noises};
      float* to = sums + shape.parameters();
      if (l <= shape.hidden) {
        const BnnLayer& layer = shape.layers[l];
        left = l == 0 ? Rows{events_.at(pair), event_half, layer.inputs + 1}
                      : Rows{work_ + layout_.values[l - 1], layout_.half, layer.inputs + 1};
        right = {work_ + layout_.deltas[l], layout_.half, layer.outputs};
        to = sums + layer.offset;
      }
      const int across = divide_up(right.count, 4);
      const int blocks = divide_up(left.count, 4) * across;
      for (; block < blocks; block += kBnnWarps) {
        add_block(left, block / across * 4, right, block % across * 4, to);
      }
      block -= blocks;
    }
  }

  __device__ __forceinline__ static void add_block(Rows left, int row, Rows right, int column,
                                                   float* to) {
    const int lane = lane_index();
    const auto four = [=](Rows rows, int half, int index) {
      const float* start = rows.data + half * rows.half + lesser(index, rows.count - 1) * kBnnChunk;
      return reinterpret_cast<const float4*>(start)[lane];
    };
    float sums[16] = {};
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      float4 b[4];
#pragma unroll
      for (int c = 0; c < 4; ++c) b[c] = four(right, half, column + c);
#pragma unroll
      for (int r = 0; r < 4; ++r) {
        const float4 a = four(left, half, row + r);
#pragma unroll
        for (int c = 0; c < 4; ++c) {
          float& sum = sums[4 * r + c];
          sum = sum + a.x * b[c].x + a.y * b[c].y + a.z * b[c].z + a.w * b[c].w;
        }
      }
    }
    // Each round halves the sums that a lane holds, until lanes 2 i and 2 i + 1 share sum i.
#pragma unroll
    for (int held = 8; held > 0; held /= 2) {
      const bool upper = (lane & 2 * held) != 0;
#pragma unroll
      for (int i = 0; i < held; ++i) {
        const float sent = upper ? sums[i] : sums[i + held];
        sums[i] = (upper ? sums[i + held] : sums[i]) + __shfl_xor_sync(kFullMask, sent, 2 * held);
      }
    }
    const float total = sums[0] + __shfl_xor_sync(kFullMask, sums[0], 1);
    row += lane / 8;
    column += lane / 2 % 4;
    if (lane % 2 == 0 && row < left.count && column < right.count) {
      to[row * right.count + column] += total;
    }
  }

  const BnnPosterior& posterior_;
  const BnnFp32Layout& layout_;
  const BnnLaunch& launch_;
  const BnnEvents& events_;
  ExchangeState& exchange_;
  float* work_;
};

}  // namespace lockstep::kernels::cuda
