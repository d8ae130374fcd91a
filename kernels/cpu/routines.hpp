// The entry points that routines.cpp defines once per instruction set.
#pragma once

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
