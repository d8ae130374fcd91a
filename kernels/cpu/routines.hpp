// The entry points that routines.cpp defines once per instruction set.
#pragma once

#include "kernels/common/bnn/network.hpp"
#include "kernels/common/mlp/job.hpp"

namespace lockstep::kernels {

class StopSignal;

struct Prediction {
  const Shape* shape;
  float* weights;       // only read
  const float* inputs;  // [count][inputs]
  float* outputs;       // [count][outputs]
  float* scratch;       // prediction_floats
  int count;
};

// A Bayesian network with some of its events.
struct BnnStretch {
  const BnnShape* shape;
  const BnnEvents* events;
  const float* weights;
  const float* precisions;  // of each output; predictions need none
  float* scratch;           // bnn_floats
  int first, count;         // the first starts a chunk
};

struct Routines {
  int lanes;
  size_t (*scratch_floats)(const MlpProblem&, const Shape&, int batch_size);
  void (*initialise)(const MlpJob&);
  void (*train)(const MlpProblem&, const MlpJob&, const StopSignal&);
  // Takes one of the squads of squads.hpp.
  void (*train_in_lanes)(const MlpProblem&, const MlpJob* const* squad, int count,
                         const StopSignal&);
  void (*inspect)(const MlpProblem&, const MlpJob&);
  size_t (*prediction_floats)(const Shape&);
  void (*predict)(const Prediction&);
  // Overwrites the outputs; the scratch holds two entries an event.
  Scores (*score)(const EventView&, float* outputs, const float* standings, Ranked* scratch,
                  const CutSettings&);

  // bnn_pass.hpp says what these give.
  size_t (*bnn_floats)(const BnnShape&, const BnnEvents&, bool differentiates);
  void (*bnn_predict)(const BnnStretch&, float* outputs);
  void (*bnn_tally)(const BnnStretch&, double* tallies);
  void (*bnn_differentiate)(const BnnStretch&, float* slopes);
};

namespace baseline {
const Routines& routines();
}
namespace avx2 {
const Routines& routines();
}
namespace avx512 {
const Routines& routines();
}

}  // namespace lockstep::kernels
