#include "engine/families/mlp/model.hpp"

#include <bit>
#include <cstring>
#include <nlohmann/json.hpp>

#include "engine/evaluation/supervised_metrics.hpp"
#include "engine/models/stored_model.hpp"

namespace lockstep::engine::mlp {
namespace {

// Stored weights are little-endian float32 without padding: for each layer, a row of outputs per
// input, then the biases. Any embedding's gains, frequencies, phases and table follow.
static_assert(std::endian::native == std::endian::little);

// Calls visit(offset among the padded weights, bytes) for each stored row.
template <class Visit>
void for_each_row(const kernels::MlpShape& shape, Visit visit) {
  for (const kernels::MlpLayer& layer : std::span(shape.layers, shape.depth)) {
    for (int row = 0; row <= layer.inputs; ++row) {
      visit(layer.offset + row * layer.stride(), layer.outputs * sizeof(float));
    }
  }
  const kernels::MlpEmbedding& embedding = shape.embedding;
  if (embedding.exists()) visit(embedding.gains_at(), embedding.outputs() * sizeof(float));
  if (embedding.periodic() > 0) {
    visit(embedding.frequencies_at(), embedding.periodic() * sizeof(float));
    visit(embedding.phases_at(), embedding.periodic() * sizeof(float));
  }
  if (embedding.levels > 0) {
    visit(embedding.table_at(), sizeof(float) * embedding.levels * embedding.width);
  }
}

kernels::cpu::AlignedFloats padded_weights(const kernels::MlpShape& shape, const void* unpadded) {
  kernels::cpu::AlignedFloats weights(shape.size());
  const auto* from = static_cast<const std::byte*>(unpadded);
  for_each_row(shape, [&](int offset, size_t size) {
    std::memcpy(&weights[offset], from, size);
    from += size;
  });
  return weights;
}

}  // namespace

std::vector<float> network_outputs(const Architecture& architecture, std::span<const float> weights,
                                   std::span<const float> inputs) {
  const kernels::MlpShape shape = architecture.shape();
  return kernels::cpu::predict_on_host(shape, padded_weights(shape, weights.data()), inputs);
}

MlpModel::MlpModel(Encoding encoding, Architecture architecture,
                   kernels::cpu::AlignedFloats weights)
    : encoding_(std::move(encoding)),
      architecture_(std::move(architecture)),
      weights_(std::move(weights)) {}

std::unique_ptr<MlpModel> MlpModel::of_network(Encoding encoding, const Architecture& architecture,
                                               std::span<const float> weights) {
  return std::make_unique<MlpModel>(std::move(encoding), architecture,
                                    padded_weights(architecture.shape(), weights.data()));
}

std::unique_ptr<MlpModel> MlpModel::from_json(const Json& json) {
  Encoding encoding = Encoding::from_json(json.at("encoding"));
  Architecture architecture{counts_from(json.at("widths")), json.at("activation"),
                            json.at("neuron_input")};
  require_valid_model(encoding.is_consistent());
  const InputLayout layout = encoding.preprocessing.layout();
  int64_t inputs = layout.dense;
  if (json.contains("embedding")) {
    const Json& sizes = json.at("embedding");
    inputs = architecture.embedding
                 .emplace(Embedding{layout, count_from(sizes.at("frequencies")),
                                    count_from(sizes.at("width"))})
                 .outputs();
  }
  const bool reads_indices = architecture.embedding && architecture.embedding->width > 0;
  const std::vector<uint8_t>& bytes = json.at("weights").get_binary();
  require_valid_model(
      architecture.network_error().empty() && (layout.categories == 0 || reads_indices) &&
      architecture.widths.front() == inputs && architecture.widths.back() == encoding.outputs() &&
      bytes.size() == architecture.parameters() * sizeof(float));
  kernels::cpu::AlignedFloats weights = padded_weights(architecture.shape(), bytes.data());
  return std::make_unique<MlpModel>(std::move(encoding), std::move(architecture),
                                    std::move(weights));
}

std::vector<float> MlpModel::unpadded_weights() const {
  std::vector<float> weights(architecture_.parameters());
  auto* to = reinterpret_cast<std::byte*>(weights.data());
  for_each_row(architecture_.shape(), [&](int offset, size_t size) {
    std::memcpy(to, &weights_[offset], size);
    to += size;
  });
  return weights;
}

// The gains become part of the first layer.
std::vector<NetworkGroup> MlpModel::networks() const {
  NetworkGroup group{encoding_, architecture_.widths, architecture_.activation,
                     architecture_.neuron_input, unpadded_weights()};
  if (!architecture_.embedding) return {std::move(group)};
  std::vector<float> gains;
  const std::array arrays{&gains, &group.embedding.frequencies, &group.embedding.phases,
                          &group.embedding.table};
  const auto sizes = architecture_.embedding->array_sizes();
  for (size_t i = arrays.size(); i-- > 0;) {
    arrays.at(i)->assign(group.weights.end() - sizes.at(i), group.weights.end());
    group.weights.resize(group.weights.size() - sizes.at(i));
  }
  const size_t units = group.widths[1];
  for (size_t i = 0; i < gains.size() * units; ++i) group.weights[i] *= gains[i / units];
  return {std::move(group)};
}

Json MlpModel::json() const {
  Json json{{"family", kFamilyName},
            {"encoding", encoding_.json()},
            {"widths", architecture_.widths},
            {"activation", architecture_.activation},
            {"neuron_input", architecture_.neuron_input},
            {"weights", Json::binary(pack_numbers<float>(unpadded_weights()))}};
  if (const std::optional<Embedding>& embedding = architecture_.embedding) {
    json["embedding"] = {{"frequencies", embedding->frequencies}, {"width", embedding->width}};
  }
  return json;
}

Table MlpModel::predict(const Table& features) const {
  return predictions(features).table(encoding_.target);
}

Predictions MlpModel::predictions(const Table& features) const {
  return predictions_of(encoding_.preprocessing.apply(features));
}

Names MlpModel::input_warnings(const Table& features) const {
  return encoding_.preprocessing.input_warnings(features);
}

Metrics MlpModel::score(Sample sample) const {
  const EncodedSample encoded = encoding_.encode(std::move(sample));
  const std::vector<float> found = outputs(encoded.inputs);
  const Target& target = encoding_.target;
  return name_scores(
      target, kernels::cpu::score_on_host(encoded.view(), found, encoding_.ranking_keys(found),
                                          target.kernel_cuts()));
}

std::vector<float> MlpModel::outputs(std::span<const float> inputs) const {
  return kernels::cpu::predict_on_host(architecture_.shape(), weights_, inputs);
}

}  // namespace lockstep::engine::mlp
