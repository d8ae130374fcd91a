// BnnPass runs a Bayesian network over some events, a chunk at a time, with an event in each lane.
#pragma once

#include "kernels/cpu/routines.hpp"
#include "kernels/cpu/scratch.hpp"
#include "kernels/cpu/simd/math.hpp"

namespace lockstep::kernels::cpu::LOCKSTEP_ISA {

class BnnPass {
 public:
  BnnPass(const BnnRange& range, bool needs_gradient)
      : range_(range), shape_(*range.shape), events_(*range.events), scratch_(range.scratch) {
    for (int l = 0; l <= shape_.hidden; ++l) {
      const BnnLayer& layer = shape_.layers[l];
      values_[l + 1] = scratch_.take(layer.outputs + 1, kBnnChunk);
      deltas_[l] = l == shape_.hidden ? values_[l + 1] : scratch_.take(layer.outputs, kBnnChunk);
      if (needs_gradient) {
        sums_[l] = scratch_.take(round_up(layer.inputs + 1, kRows) * layer.outputs);
      }
      for (int v = 0; v < kChunkVectors && range.scratch != nullptr; ++v) {
        values_[l + 1][layer.outputs][v] = broadcast(1);
      }
    }
    losses_ = scratch_.take(events_.loss_count(), kBnnChunk);
    if (needs_gradient) loss_sums_ = scratch_.take(events_.loss_count());
  }

  size_t scratch_floats() const { return scratch_.floats(); }

  // `outputs` is [output][event of the range].
  void predict(float* outputs) {
    for_each_chunk([&](int first, int count) {
      for (int k = 0; k < shape_.output_layer().outputs; ++k) {
        __builtin_memcpy(row_of(outputs, k, range_.count) + first, values_[shape_.hidden + 1][k],
                         count * sizeof(float));
      }
    });
  }

  void sum_losses(double* losses) {
    for (int k = 0; k < events_.loss_count(); ++k) losses[k] = 0;
    for_each_chunk([&](int /*first*/, int /*count*/) {
      differentiate_loss();
      for (int k = 0; k < events_.loss_count(); ++k) {
        double lanes[kWidth] = {};
        for (int v = 0; v < vectors_; ++v) {
          for (int lane = 0; lane < kWidth; ++lane) lanes[lane] += losses_[k][v][lane];
        }
        for (const double lane : lanes) losses[k] += lane;
      }
    });
  }

  // Writes the gradient for each parameter, and then each loss sum.
  void differentiate(float* gradient) {
    for_each_chunk([&](int /*first*/, int /*count*/) {
      differentiate_loss();
      for (int k = 0; k < events_.loss_count(); ++k) {
        Floats sum{};
        for (int v = 0; v < vectors_; ++v) sum += losses_[k][v];
        loss_sums_[k] += sum;
      }
      for (int l = shape_.hidden; l >= 0; --l) {
        const BnnLayer& layer = shape_.layers[l];
        add_products(sums_[l], values_[l], layer.inputs + 1, deltas_[l], layer.outputs);
        if (l > 0) pass_back(l);
      }
    });
    for (int l = 0; l <= shape_.hidden; ++l) {
      const BnnLayer& layer = shape_.layers[l];
      for (int i = 0; i <= layer.inputs; ++i) {
        const Floats* sums = row_of(sums_[l], i - i % kRows, layer.outputs) + i % kRows;
        float* row = row_of(gradient + layer.offset, i, layer.outputs);
        for (int j = 0; j < layer.outputs; ++j) row[j] = lane_sum(sums[j * kRows])[0];
      }
    }
    for (int k = 0; k < events_.loss_count(); ++k) {
      gradient[shape_.parameters() + k] = lane_sum(loss_sums_[k])[0];
    }
  }

 private:
  static constexpr int kChunkVectors = kBnnChunk / kWidth;
  // A block of kRows by kColumns sums fits in the registers.
  static constexpr int kRows = kRegisters / 8;
  static constexpr int kColumns = kAccumulators / kRows;

  // Calls visit(first event within the range, events) after each chunk's forward pass.
  template <class Visit>
  void for_each_chunk(Visit visit) {
    for (int first = 0; first < range_.count; first += kBnnChunk) {
      const int count = lesser(range_.count - first, kBnnChunk);
      vectors_ = vectors_in(count);
      // The events are only read.
      values_[0] = {vectors(const_cast<float*>(events_.at(range_.first + first))), kChunkVectors};
      forward(events_.at(range_.first + (first + count < range_.count ? first + count : first)));
      visit(first, count);
    }
  }

  // Leaves the activations' derivatives in the deltas. Computing them loads little, so the `next`
  // chunk is prefetched meanwhile.
  [[gnu::noinline]] void forward(const float* next) {
    constexpr int kLine = 16;  // in floats
    const float* last = next + events_.rows() * kBnnChunk - 2 * kLine;
    for (int l = 0; l <= shape_.hidden; ++l) {
      const BnnLayer& layer = shape_.layers[l];
      const SimdMatrix values = values_[l + 1];
      const SimdMatrix derivatives = deltas_[l];
      const int vectors = vectors_;
      multiply_unpacked({values,
                         {range_.weights + layer.offset, 1, layer.outputs},
                         values_[l],
                         layer.outputs,
                         vectors,
                         layer.inputs + 1});
      if (l == shape_.hidden) return;
      with_activation(shape_.activation, [=, units = layer.outputs]<class Function>(Function) {
        const float* ahead = next;
        for (int j = 0; j < units; ++j) {
          for (int v = 0; v < vectors; ++v) {
            const ValueAndDerivative<Floats> response =
                Function::template at<BulkMath>(values[j][v]);
            values[j][v] = response.value;
            derivatives[j][v] = response.derivative;
            __builtin_prefetch(ahead);
            __builtin_prefetch(ahead + kLine);
            ahead = lesser(ahead + 2 * kLine, last);
          }
        }
      });
    }
  }

  [[gnu::noinline]] void differentiate_loss() const {
    const auto column = [](SimdMatrix matrix, int v, int count) {
      return OutputSpanOf<Floats>{matrix[0] + v, kChunkVectors, count};
    };
    for (int v = 0; v < vectors_; ++v) {
      differentiate_nll<SimdMath>(events_.head, range_.noise,
                                  column(deltas_[shape_.last()], v, shape_.output_layer().outputs),
                                  column(values_[0].from(events_.target_row()), v, events_.targets),
                                  values_[0][events_.weight_row()][v], range_.precisions,
                                  column(losses_, v, events_.loss_count()));
    }
  }

  // The layer's inputs are no longer needed, and take the product.
  void pass_back(int l) const {
    const BnnLayer& layer = shape_.layers[l];
    const SimdMatrix product = values_[l];
    const SimdMatrix deltas = deltas_[l - 1];
    const int vectors = vectors_;
    if (layer.outputs == 1) {
      const Floats* above = deltas_[l][0];
      for (int i = 0, units = layer.inputs; i < units; ++i) {
        const float weight = range_.weights[layer.offset + i];
        for (int v = 0; v < vectors; ++v) deltas[i][v] *= weight * above[v];
      }
      return;
    }
    multiply_unpacked({product,
                       {range_.weights + layer.offset, layer.outputs, 1},
                       deltas_[l],
                       layer.inputs,
                       vectors,
                       layer.outputs});
    for (int i = 0, units = layer.inputs; i < units; ++i) {
      for (int v = 0; v < vectors; ++v) deltas[i][v] *= product[i][v];
    }
  }

  // Adds left[i] * right[j] to sum (i, j), lane by lane. The sums are [block][j][row of the block].
  [[gnu::noinline]] void add_products(Floats* sums, SimdMatrix left, int rows, SimdMatrix right,
                                      int columns) const {
    const int vectors = vectors_;
    for (int row = 0; row < rows; row += kRows) {
      const Floats* a[kRows];
      for (int r = 0; r < kRows; ++r) a[r] = left[lesser(row + r, rows - 1)];
      for_each_block<kColumns>(columns, [&](auto width, int column) LOCKSTEP_INLINED {
        add_block<width>(row_of(sums, row, columns) + column * kRows, a, right[column], vectors);
      });
    }
  }

  template <int kWide>
  LOCKSTEP_PORTABLE static void add_block(Floats* sums, const Floats* const* a, const Floats* b,
                                          int vectors) {
    Floats block[kRows][kWide];
    const auto for_each_sum = [&](auto visit) LOCKSTEP_INLINED {
      LOCKSTEP_UNROLL
      for (int c = 0; c < kWide; ++c) {
        LOCKSTEP_UNROLL
        for (int r = 0; r < kRows; ++r) visit(block[r][c], r, c);
      }
    };
    for_each_sum([&](Floats& s, int r, int c) LOCKSTEP_INLINED { s = sums[c * kRows + r]; });
    for (int v = 0; v < vectors; ++v) {
      Floats right{};
      for_each_sum([&](Floats& s, int r, int c) LOCKSTEP_INLINED {
        if (r == 0) right = in_register(b[c * kChunkVectors + v]);
        s = multiply_add(a[r][v], right, s);
      });
    }
    for_each_sum([&](Floats s, int r, int c) LOCKSTEP_INLINED { sums[c * kRows + r] = s; });
  }

  const BnnRange& range_;
  const BnnShape& shape_;
  const BnnEvents& events_;
  ScratchAllocator scratch_;
  SimdMatrix values_[kBnnMaxLayers + 1]{};  // Each holds a layer's inputs, and then a row of ones.
  SimdMatrix deltas_[kBnnMaxLayers]{};
  Floats* sums_[kBnnMaxLayers]{};
  SimdMatrix losses_{};
  Floats* loss_sums_ = nullptr;
  int vectors_ = 0;  // The current chunk has this many vectors.
};

}  // namespace lockstep::kernels::cpu::LOCKSTEP_ISA
