// Shares a population out into squads: the jobs that one thread trains together.
#pragma once

#include <span>
#include <vector>

#include "kernels/common/mlp/job.hpp"

namespace lockstep::kernels {

// A tiny network that learns from a few events at a time cannot fill a vector, and spends its time
// waiting for its own results. It gets one SIMD lane, beside others.
constexpr int kMaxLaneParameters = 256;
constexpr int kMaxLaneBatch = 8;

bool fits_a_lane(const Shape& shape, int batch_size);
// Follows from the job's configuration alone, as its arithmetic must.
bool trains_in_a_lane(const MlpJob& job);

// The shape that has the widest layers of both. Its offsets mean nothing.
Shape envelope(const Shape& a, const Shape& b);

using Squad = std::vector<const MlpJob*>;

// Longest first. A squad is one job, or at most `lanes` jobs that train in lanes. These agree in
// depth, neuron input rule, batch size, loss and kind of optimiser, and their envelope is tiny too.
std::vector<Squad> form_squads(std::span<const MlpJob> jobs, int lanes, int threads);

// For each training event, in the unit of work_per_event.
double work_of(const Squad& squad);

}  // namespace lockstep::kernels
