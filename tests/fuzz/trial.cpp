// This target reads a trial's configuration and metrics as a damaged database might hold them.
#include "results/store/trial_table.hpp"
#include "tests/fuzz/target.hpp"

namespace lockstep::fuzz {

Names seeds() {
  return {R"({"hidden":[64,32],"activation":"tanh","rate":1e-05,"epochs":40})",
          R"({"a\":,\\":null,"trial":-1.5,"none":[]})"};
}

void exercise(std::string_view bytes) {
  const Names valid = seeds();
  results::TrialTableBuilder builder;
  builder.add({.config = valid[0], .metrics = valid[1]});
  builder.add({.config = bytes, .metrics = bytes});
  builder.add({.config = valid[1], .metrics = valid[0]});
  for (const Column& column : std::move(builder).finish().table.columns) {
    require(column.size() == 3, "each column has a cell for each trial");
    column.text(1);
  }
}

}  // namespace lockstep::fuzz
