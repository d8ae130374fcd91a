#include "engine/model.hpp"

#include "base/error.hpp"

namespace lockstep {

Table Model::predict_quantiles(const Table& /*features*/,
                               std::span<const double> /*levels*/) const {
  refuse("this model is one fit and not a posterior, so it has no quantiles. Use model: bnn.");
}

std::vector<Table> Model::draws() const {
  refuse("this model is one fit and not a posterior, so it has no draws. Use model: bnn.");
}

}  // namespace lockstep
