#pragma once

#include "base/error.hpp"
#include "engine/models/ensemble.hpp"
#include "io/columns/rows.hpp"
#include "results/store/reader.hpp"

namespace lockstep {

class OutOfFold {
 public:
  // The model must outlive it. Throws InputError unless the study is cross-validated.
  OutOfFold(const StudyReader& reader, const Model& model);

  // `features` are the file's. A row is known by its event number if the study was split by one,
  // and else by its features. All models predict a row that the study never trained on.
  Table predict(const Table& features, const RowSource& source, const ReadOptions& options,
                const Warn& warn) const;

 private:
  std::vector<int> folds_by_features(const Table& features, const std::string& path,
                                     const Warn& warn) const;

  const Ensemble* ensemble_;
  int folds_ = 0;
  std::optional<std::string> event_number_;  // This names the column.
  std::vector<RowFold> rows_;                // These follow the files' order.
};

}  // namespace lockstep
