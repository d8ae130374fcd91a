// A Hypothesis holds the signal's parameters for which a parameterised classifier scores events.
#pragma once

#include "io/columns/rows.hpp"
#include "results/records.hpp"

namespace lockstep::studies {

class Hypothesis {
 public:
  // Each assignment is NAME=VALUE. A parameter without one is a column of the file. Throws
  // InputError for one that the study lacks.
  Hypothesis(const results::StudyRecord& study, const Names& assignments);

  bool gives(const std::string& name) const;
  // Turns the requests for the given parameters into constants.
  void fill_in(std::vector<io::ColumnRequest>& requests, const io::TableFile& file) const;
  // Throws InputError unless every row's values lie among those that the networks trained on.
  void check(const Table& table, const io::TableFile& file) const;

 private:
  struct Parameter {
    std::string name;
    Extent trained;
    std::optional<double> value;

    std::string hint() const;
  };

  std::vector<Parameter> parameters_;
};

}  // namespace lockstep::studies
