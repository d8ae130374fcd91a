#include "studies/tune/for_tmva.hpp"

#include <nlohmann/json.hpp>

namespace lockstep {

void check_for_tmva(const Family& family, const Table& features) {
  if (family.samples()) {
    refuse("--for tmva: TMVA loads one network, and a Bayesian model has many.");
  }
  for (const Column& column : features.columns) {
    if (!column.is_text && column.count_missing() == 0) continue;
    refuse(
        "--for tmva: TMVA takes only numbers without gaps, and column {} has {}. Leave it out with "
        "--ignore, or give --features an expression such as {}.",
        quote(column.name), column.is_text ? "categories" : "missing values",
        column.is_text ? "x == 'a'" : "alt(x, 0)");
  }
}

void narrow_for_tmva(Json& keys, Edition edition) {
  Json& space = keys["space"];
  const bool may_decorrelate = contains(space.at("scaling").get<Names>(), "decorrelate");
  space["scaling"] = may_decorrelate ? Names{"standard", "decorrelate"} : Names{"standard"};
  // TMVA can clip its inputs only with more layers of relu.
  space["activation"] = edition == Edition::kFirst ? Names{"relu", "tanh"} : Names{"relu"};
  space["embedding_bins"] = 0;
  keys["final"]["ensemble"] = 1;
}

}  // namespace lockstep
