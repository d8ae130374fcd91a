// The passes of fits and mixtures, which density_routines.cpp defines once per instruction set.
#pragma once

namespace lockstep::kernels {

struct Density;
struct FitProblem;
struct Formula;
struct MixtureJob;

// Each gives the sums of one part of the events.
struct DensityRoutines {
  void (*fit_part)(const Formula&, const Density&, const FitProblem&, int part, double* sums);
  void (*mixture_part)(const MixtureJob&, int part, double* sums);
};

namespace baseline {
const DensityRoutines& density_routines();
}
namespace avx2 {
const DensityRoutines& density_routines();
}
namespace avx512 {
const DensityRoutines& density_routines();
}

}  // namespace lockstep::kernels
