// BnnPass runs a Bayesian network over some events, a chunk at a time, with an event in each lane.
#pragma once

#include "kernels/cpu/routines.hpp"
#include "kernels/cpu/scratch.hpp"
#include "kernels/cpu/simd/math.hpp"

namespace lockstep::kernels::LOCKSTEP_ISA {

class BnnPass {
 public:
  BnnPass(const BnnStretch& stretch, bool needs_gradient)
      : stretch_(stretch),
        shape_(*stretch.shape),
        events_(*stretch.events),
        scratch_(stretch.scratch) {
    for (int l = 0; l <= shape_.hidden; ++l) {
      const BnnLayer& layer = shape_.layers[l];
      values_[l + 1] = scratch_.take(layer.outputs + 1, kBnnChunk);
      deltas_[l] = l == shape_.hidden ? values_[l + 1] : scratch_.take(layer.outputs, kBnnChunk);
      if (needs_gradient)
        sums_[l] = scratch_.take(round_up(layer.inputs + 1, kRows) * layer.outputs);
      for (int v = 0; v < kChunkVectors && stretch.scratch != nullptr; ++v) {
        values_[l + 1][layer.outputs][v] = broadcast(1);
      }
    }
    tallies_ = scratch_.take(events_.tallies(), kBnnChunk);
    if (needs_gradient) tally_sums_ = scratch_.take(events_.tallies());
  }

  size_t scratch_floats() const { return scratch_.floats(); }

  // `outputs` is [output][event of the range].
  void predict(float* outputs) {
    for_each_chunk([&](int first, int count) {
      for (int k = 0; k < shape_.top().outputs; ++k) {
        __builtin_memcpy(row_of(outputs, k, stretch_.count) + first, values_[shape_.hidden + 1][k],
                         count * sizeof(float));
      }
    });
  }

  void tally(double* tallies) {
    for (int k = 0; k < events_.tallies(); ++k) tallies[k] = 0;
    for_each_chunk([&](int /*first*/, int /*count*/) {
      weigh();
      for (int k = 0; k < events_.tallies(); ++k) {
        double lanes[kWidth] = {};
        for (int v = 0; v < vectors_; ++v) {
          for (int lane = 0; lane < kWidth; ++lane) lanes[lane] += tallies_[k][v][lane];
        }
        for (const double lane : lanes) tallies[k] += lane;
      }
    });
  }

  // Writes the gradient for each parameter, and then each loss sum.
  void differentiate(float* slopes) {
    for_each_chunk([&](int /*first*/, int /*count*/) {
      weigh();
      for (int k = 0; k < events_.tallies(); ++k) {
        Floats sum{};
        for (int v = 0; v < vectors_; ++v) sum += tallies_[k][v];
        tally_sums_[k] += sum;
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
        float* row = row_of(slopes + layer.offset, i, layer.outputs);
        for (int j = 0; j < layer.outputs; ++j) row[j] = total_of(sums[j * kRows])[0];
      }
    }
    for (int k = 0; k < events_.tallies(); ++k) {
      slopes[shape_.parameters() + k] = total_of(tally_sums_[k])[0];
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
    for (int first = 0; first < stretch_.count; first += kBnnChunk) {
      const int count = lesser(stretch_.count - first, kBnnChunk);
      vectors_ = vectors_in(count);
      // The events are only read.
      values_[0] = {vectors(const_cast<float*>(events_.at(stretch_.first + first))), kChunkVectors};
      forward(
          events_.at(stretch_.first + (first + count < stretch_.count ? first + count : first)));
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
      const Matrix values = values_[l + 1];
      const Matrix slopes = deltas_[l];
      const int vectors = vectors_;
      multiply_in_place({values,
                         {stretch_.weights + layer.offset, 1, layer.outputs},
                         values_[l],
                         layer.outputs,
                         vectors,
                         layer.inputs + 1});
      if (l == shape_.hidden) return;
      with_activation(shape_.activation, [=, units = layer.outputs]<class Function>(Function) {
        const float* ahead = next;
        for (int j = 0; j < units; ++j) {
          for (int v = 0; v < vectors; ++v) {
            const Response<Floats> response = Function::template at<BulkMath>(values[j][v]);
            values[j][v] = response.value;
            slopes[j][v] = response.slope;
            __builtin_prefetch(ahead);
            __builtin_prefetch(ahead + kLine);
            ahead = lesser(ahead + 2 * kLine, last);
          }
        }
      });
    }
  }

  [[gnu::noinline]] void weigh() const {
    const auto column = [](Matrix matrix, int v, int count) {
      return OutputsOf<Floats>{matrix[0] + v, kChunkVectors, count};
    };
    for (int v = 0; v < vectors_; ++v) {
      weigh_errors<SimdMath>(events_.head, column(deltas_[shape_.last()], v, shape_.top().outputs),
                             column(values_[0].from(events_.target_row()), v, events_.targets),
                             values_[0][events_.weight_row()][v], stretch_.precisions,
                             column(tallies_, v, events_.tallies()));
    }
  }

  // The layer's inputs are no longer needed, and take the product.
  void pass_back(int l) const {
    const BnnLayer& layer = shape_.layers[l];
    const Matrix product = values_[l];
    const Matrix deltas = deltas_[l - 1];
    const int vectors = vectors_;
    if (layer.outputs == 1) {
      const Floats* above = deltas_[l][0];
      for (int i = 0, units = layer.inputs; i < units; ++i) {
        const float weight = stretch_.weights[layer.offset + i];
        for (int v = 0; v < vectors; ++v) deltas[i][v] *= weight * above[v];
      }
      return;
    }
    multiply_in_place({product,
                       {stretch_.weights + layer.offset, layer.outputs, 1},
                       deltas_[l],
                       layer.inputs,
                       vectors,
                       layer.outputs});
    for (int i = 0, units = layer.inputs; i < units; ++i) {
      for (int v = 0; v < vectors; ++v) deltas[i][v] *= product[i][v];
    }
  }

  // Adds left[i] * right[j] to sum (i, j), lane by lane. The sums are [block][j][row of the block].
  [[gnu::noinline]] void add_products(Floats* sums, Matrix left, int rows, Matrix right,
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
      for_each_sum([&](Floats& s, int r, int c) LOCKSTEP_INLINED {
        s = multiply_add(a[r][v], b[c * kChunkVectors + v], s);
      });
    }
    for_each_sum([&](Floats s, int r, int c) LOCKSTEP_INLINED { sums[c * kRows + r] = s; });
  }

  const BnnStretch& stretch_;
  const BnnShape& shape_;
  const BnnEvents& events_;
  Arena scratch_;
  Matrix values_[kBnnMostLayers + 1]{};  // Each holds a layer's inputs, and then a row of ones.
  Matrix deltas_[kBnnMostLayers]{};
  Floats* sums_[kBnnMostLayers]{};
  Matrix tallies_{};
  Floats* tally_sums_ = nullptr;
  int vectors_ = 0;  // The current chunk has this many vectors.
};

}  // namespace lockstep::kernels::LOCKSTEP_ISA
