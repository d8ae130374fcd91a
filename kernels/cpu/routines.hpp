// The entry points that routines.cpp defines once per instruction set. Each runs on one thread.
#pragma once

#include "kernels/common/mlp/job.hpp"

namespace lockstep::kernels {

class StopSignal;

constexpr int kCpuChunkRows = 64;

struct Prediction {
  const Shape* shape;
  const float* weights;
  const float* inputs;  // [count][inputs]
  float* outputs;       // [count][outputs]
  float* buffers;       // DenseLayout<kCpuChunkRows>
  int count;
};

struct Routines {
  void (*initialise)(const MlpJob&);
  void (*train)(const MlpProblem&, const MlpJob&, const StopSignal&);
  void (*inspect)(const MlpProblem&, const MlpJob&);
  void (*predict)(const Prediction&);
  // Overwrites the outputs; the scratch holds two entries an event.
  Scores (*score)(const EventView&, float* outputs, const float* standings, Ranked* scratch);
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
