// This file turns a Bayesian network's draws into tables.
#include "engine/families/bnn/network_sample.hpp"
#include "engine/hmc/report.hpp"

namespace lockstep::engine::bnn {
namespace {

// Builds the columns of all chains together.
class Columns {
 public:
  explicit Columns(const NetworkSample& sample) : sample_(sample), shape_(sample.shape()) {}

  Table build() && {
    table_ = hmc::transition_table(sample_.draws.transitions, sample_.trajectory.step_size);
    if (is_affine()) add_coefficients();
    add_parameters();
    add_scales();
    const size_t probes = sample_.draws.probes.size() / sample_.draws.size();
    for (size_t p = 0; p < probes; ++p) {
      add(fmt::format("probe.{}", p + 1),
          [&](size_t d) { return sample_.draws.probes[d * probes + p]; });
    }
    return std::move(table_);
  }

 private:
  void add(std::string name, const std::function<double(size_t draw)>& value) {
    hmc::add_column(table_, std::move(name), sample_.draws.size(), value);
  }

  // A scalar has no index.
  std::string for_output(const std::string& name, int output) const {
    return shape_.output_layer().outputs == 1 ? name : fmt::format("{}.{}", name, output + 1);
  }

  // Returns whether the outputs are linear in the features as the file has them.
  bool is_affine() const {
    const Preprocessing& preprocessing = sample_.encoding.preprocessing;
    const auto is_scaled_only = [](const Feature& feature) {
      return !feature.is_text && feature.inputs() == 1 && !feature.map.clips_smoothly &&
             feature.map.knots.empty();
    };
    return shape_.hidden == 0 && !sample_.varying.is_used && preprocessing.statistics == nullptr &&
           preprocessing.decorrelation.indices.empty() &&
           std::ranges::all_of(preprocessing.features, is_scaled_only);
  }

  void add_coefficients() {
    const Encoding& encoding = sample_.encoding;
    const kernels::BnnLayer& layer = shape_.output_layer();
    const auto scaling_of = [&](int k) { return encoding.output_scaling(k); };
    const auto slope = [&](size_t draw, int i, int k) {
      const double unit = encoding.preprocessing.features[i].map.scaling.unit;
      return unit == 0 ? 0
                       : sample_.position(draw)[i * layer.outputs + k] * scaling_of(k).unit / unit;
    };
    for (int k = 0; k < layer.outputs; ++k) {
      add(for_output("intercept", k), [&](size_t draw) {
        double value =
            scaling_of(k).offset + scaling_of(k).unit * sample_.position(draw)[layer.biases() + k];
        for (int i = 0; i < layer.inputs; ++i) {
          value -= slope(draw, i, k) * encoding.preprocessing.features[i].map.scaling.offset;
        }
        return value;
      });
    }
    for (int k = 0; k < layer.outputs; ++k) {
      for (int i = 0; i < layer.inputs; ++i) {
        add(for_output(fmt::format("slope.{}", i + 1), k),
            [&](size_t draw) { return slope(draw, i, k); });
      }
    }
  }

  // Stan's matrices go column by column.
  void add_parameters() {
    for (int l = 0; l <= shape_.hidden; ++l) {
      const kernels::BnnLayer& layer = shape_.layers[l];
      for (int j = 0; j < layer.outputs; ++j) {
        for (int i = 0; i < layer.inputs; ++i) {
          add(fmt::format("{}.{}.{}", group_name(2 * l, shape_.hidden), i + 1, j + 1),
              [&](size_t d) { return sample_.position(d)[layer.offset + i * layer.outputs + j]; });
        }
      }
      for (int j = 0; j < layer.outputs; ++j) {
        add(fmt::format("{}.{}", group_name(2 * l + 1, shape_.hidden), j + 1),
            [&](size_t d) { return sample_.position(d)[layer.biases() + j]; });
      }
    }
  }

  // The scales are in the units of the study's keys.
  void add_scales() {
    const std::vector<double> noises = sample_.noise_scales();
    for (int k = 0; k < sample_.noises(); ++k) {
      add(for_output("noise_scale", k),
          [&](size_t d) { return noises[k * sample_.draws.size() + d]; });
    }
    for (int group = 0; sample_.infers_scales && group < shape_.groups(); ++group) {
      const double unit = group % 2 == 0 ? std::sqrt(shape_.layers[group / 2].inputs) : 1;
      const int index = shape_.parameters() + sample_.noises() + group;
      add(scale_key(group, shape_.hidden),
          [&](size_t d) { return unit * std::exp(sample_.position(d)[index]); });
    }
  }

  const NetworkSample& sample_;
  kernels::BnnShape shape_;
  Table table_;
};

}  // namespace

std::vector<Table> draw_tables(const NetworkSample& sample) {
  return hmc::split_by_chain(Columns(sample).build(), sample.draws.chains);
}

}  // namespace lockstep::engine::bnn
