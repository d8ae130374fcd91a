// The CPU's hot loops are compiled once for each instruction set, and called through this table.
#pragma once

#include "kernels/common/bnn/network.hpp"
#include "kernels/common/mlp/job.hpp"

namespace lockstep::kernels {
struct Density;
struct LikelihoodProblem;
struct Formula;
struct GmmJob;
struct SelectionStep;
class StopSignal;
}  // namespace lockstep::kernels

namespace lockstep::kernels::cpu {

// This names a Bayesian network and a range of its events.
struct BnnRange {
  const BnnShape* shape;
  const BnnEvents* events;
  const float* weights;
  VaryingNoise noise;
  const float* precisions;  // [outputs], or null for predictions
  float* scratch;           // [bnn_floats()]
  int first, count;         // The first event starts a chunk.
};

struct Routines {
  int lanes;
  size_t (*scratch_floats)(const MlpProblem&, const MlpJob&);
  void (*initialise)(const MlpJob&);
  // Trains the jobs of one SimdGroup (mlp/simd_groups.hpp).
  void (*train)(const MlpProblem&, const MlpJob* const* group, int count, const StopSignal&);
  void (*inspect)(const MlpProblem&, const MlpJob&);
  size_t (*prediction_floats)(const MlpShape&);
  // Applies the job's weights to [count][inputs], and writes its outputs.
  void (*predict)(const MlpJob&, const float* inputs, int count);
  // Overwrites the outputs. The scratch holds two entries for each event.
  Scores (*score)(const EventView&, float* outputs, const float* sort_keys, RankedEvent* scratch,
                  const CutSettings&);
  float (*ensemble_loss)(const SelectionStep&, int subset, int candidate);

  // bnn/pass.hpp says what these give.
  size_t (*bnn_floats)(const BnnShape&, const BnnEvents&, bool needs_gradient);
  void (*bnn_predict)(const BnnRange&, float* outputs);
  void (*bnn_losses)(const BnnRange&, double* losses);
  void (*bnn_differentiate)(const BnnRange&, float* gradient);

  // Each writes the sums of one part of the events.
  void (*likelihood_part)(const Formula&, const Density&, const LikelihoodProblem&, int,
                          double* sums);
  void (*gmm_part)(const GmmJob&, int part, double* sums);
};

#ifdef LOCKSTEP_ISA
namespace LOCKSTEP_ISA {
// likelihood/routines.cpp and gmm/routines.cpp define these.
void likelihood_part(const Formula& formula, const Density& density,
                     const LikelihoodProblem& problem, int part, double* sums);
void gmm_part(const GmmJob& job, int part, double* sums);
}  // namespace LOCKSTEP_ISA
#endif

namespace baseline {
const Routines& routines();
}
namespace avx2 {
const Routines& routines();
}
namespace avx512 {
const Routines& routines();
}

}  // namespace lockstep::kernels::cpu
