#include "engine/model.hpp"

#include "base/error.hpp"

namespace lockstep {

Predictions Model::predictions(const Table& features) const {
  return Predictions::of(predict(features));
}

Table Model::predict_quantiles(const Table& /*features*/,
                               std::span<const double> /*levels*/) const {
  refuse("this model's predictions have no quantiles. Use model: bnn.");
}

std::vector<Table> Model::draws() const {
  refuse(
      "this model is one fit and not a posterior, so it has no draws. Use model: bnn, or give a "
      "likelihood a sampler section.");
}

std::vector<NetworkGroup> Model::networks() const {
  refuse(
      "this format holds networks, and this model is a fit or a mixture. See its numbers with "
      "lockstep best --json.");
}

Table Model::generate(size_t /*count*/, uint64_t /*seed*/) const {
  refuse("this model predicts a target, and cannot make events. Use model: gmm or likelihood.");
}

}  // namespace lockstep
