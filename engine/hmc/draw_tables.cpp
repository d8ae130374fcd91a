#include "engine/hmc/draw_tables.hpp"

#include <numeric>

namespace lockstep::hmc {

Table transition_table(std::span<const Transition> transitions, double step_size) {
  Table table;
  const auto add = [&](const char* name, auto value) {
    Column& column = table.columns.emplace_back(Column{name});
    for (const Transition& one : transitions) column.numbers.push_back(std::invoke(value, one));
  };
  add("lp__", &Transition::log_density);
  add("accept_stat__", &Transition::acceptance);
  add("stepsize__", [&](const Transition& /*one*/) { return step_size; });
  add("n_leapfrog__", &Transition::steps);
  add("divergent__", [](const Transition& one) { return one.divergent ? 1 : 0; });
  add("energy__", &Transition::energy);
  return table;
}

std::vector<Table> split_by_chain(const Table& all, size_t chains) {
  std::vector<size_t> rows(all.rows() / chains);
  std::vector<Table> tables;
  for (size_t chain = 0; chain < chains; ++chain) {
    std::iota(rows.begin(), rows.end(), chain * rows.size());
    tables.push_back(all.select(rows));
  }
  return tables;
}

}  // namespace lockstep::hmc
