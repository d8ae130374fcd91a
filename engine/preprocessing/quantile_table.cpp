#include "engine/preprocessing/quantile_table.hpp"

#include "kernels/common/growable_buffer.hpp"
#include "kernels/common/metrics/kernels.hpp"

namespace lockstep::engine {

std::vector<double> QuantileTable::quantiles(std::vector<double> levels,
                                             kernels::Device& device) const {
  return look_up(kernels::LookUp::kQuantile, std::move(levels), 0, device);
}

std::vector<double> QuantileTable::shares_up_to(std::vector<double> limits,
                                                kernels::Device& device) const {
  return look_up(kernels::LookUp::kCdf, std::move(limits), 0, device);
}

std::vector<double> QuantileTable::draw(size_t count, uint64_t seed,
                                        kernels::Device& device) const {
  return look_up(kernels::LookUp::kDraw, std::vector<double>(count), seed, device);
}

std::vector<double> QuantileTable::look_up(kernels::LookUp kind, std::vector<double> numbers,
                                           uint64_t seed, kernels::Device& device) const {
  constexpr size_t kBatchSize = size_t{1} << 20;
  kernels::GrowableBuffer points(device);
  kernels::GrowableBuffer ranks(device);
  kernels::GrowableBuffer batch(device);
  const kernels::EmpiricalDistribution distribution{points.upload<double>(values),
                                                    ranks.upload<double>(shares), on_host().count};
  for (size_t first = 0; first < numbers.size(); first += kBatchSize) {
    const auto piece =
        std::span(numbers).subspan(first, std::min(kBatchSize, numbers.size() - first));
    auto* there = batch.upload<double>(piece);
    kernels::look_up(device,
                     kernels::LookUpJob{distribution, kind, there, static_cast<int>(piece.size()),
                                        kernels::make_key(seed), first});
    device.download(piece.data(), there, piece.size_bytes());
  }
  return numbers;
}

}  // namespace lockstep::engine
