// MuonUpdate takes Muon's step for a hidden layer on one thread.
#pragma once

#include "kernels/common/mlp/muon.hpp"
#include "kernels/cpu/gemm/gemm.hpp"
#include "kernels/cpu/mlp/parameters.hpp"
#include "kernels/cpu/scratch.hpp"

namespace lockstep::kernels::cpu::LOCKSTEP_ISA {

class MuonUpdate {
 public:
  // Under another optimiser, it takes no memory.
  MuonUpdate(const MlpJob& job, ScratchAllocator& scratch) {
    int side = 0;
    int largest = 0;
    for (int l = 0; l < job.shape.last() && job.config.uses_muon; ++l) {
      const MlpLayer& layer = job.shape.layers[l];
      side = greater(side, lesser(layer.inputs, layer.outputs));
      largest = greater(largest, layer.inputs * layer.stride());
    }
    gram_ = scratch.take(side, side);
    factor_ = scratch.take(side, side);
    spare_ = scratch.take(vectors_in(largest));
  }

  // It overwrites the gradient.
  [[gnu::noinline]] void apply(const MlpLayer& layer, const Parameters& parameters,
                               const OptimizerStep step, float rate, Floats* gradient) const {
    const int stride = layer.stride() / kWidth;
    const int count = layer.inputs * stride;
    Floats squares{};
    for (int i = 0; i < count; ++i) {
      gradient[i] = Muon::nesterov(step, parameters.first[i], gradient[i]);
      squares = multiply_add(gradient[i], gradient[i], squares);
    }
    const float scale = Muon::inverse_norm(lane_sum(squares)[0]);
    for (int i = 0; i < count; ++i) gradient[i] *= scale;

    SimdMatrix x{gradient, stride};
    SimdMatrix next{spare_, stride};
    for (int round = 0; round < Muon::kRounds; ++round) {
      newton_schulz(layer, Muon::round(round), x, next);
      Floats* const spare = x.data;
      x.data = next.data;
      next.data = spare;
    }
    const float size = Muon::step_size(layer, rate);
    const SimdMatrix weights{parameters.weights, stride};
    for (int row = 0; row < layer.inputs; ++row) {
      for (int v = 0; v < vectors_in(layer.outputs); ++v) {
        weights[row][v] = step.keep * weights[row][v] - size * x[row][v];
      }
    }
  }

 private:
  void newton_schulz(const MlpLayer& layer, Muon::Round round, SimdMatrix x,
                     SimdMatrix next) const {
    const bool is_tall = layer.inputs >= layer.outputs;
    const int side = lesser(layer.inputs, layer.outputs);
    if (is_tall) {
      multiply_symmetric({gram_, x.transposed(), x, side, vectors_in(side), layer.inputs});
    } else {
      multiply_by_transpose({gram_, x, x, side, side, layer.outputs});
    }
    multiply_symmetric({factor_, gram_.scalars(), gram_, side, vectors_in(side), side, gram_,
                        round.cubic / round.quintic});
    for (int row = 0; row < side; ++row) {
      for (int v = 0; v < vectors_in(side); ++v) factor_[row][v] *= round.quintic;
      factor_.floats(row)[row] += round.linear;
    }
    multiply({next, (is_tall ? x : factor_).scalars(), is_tall ? factor_ : x, layer.inputs,
              vectors_in(layer.outputs), side});
  }

  SimdMatrix gram_{}, factor_{};
  Floats* spare_ = nullptr;
};

}  // namespace lockstep::kernels::cpu::LOCKSTEP_ISA
