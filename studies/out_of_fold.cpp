#include "studies/out_of_fold.hpp"

#include <nlohmann/json.hpp>
#include <set>

#include "studies/events/row_keys.hpp"

namespace lockstep {

OutOfFold::OutOfFold(const StudyReader& reader, const Model& model)
    : ensemble_(dynamic_cast<const Ensemble*>(&model)) {
  const Json split =
      Json::parse(reader.study().definition).at("data").value("split", Json::object());
  folds_ = split.value("folds", 0);
  if (folds_ == 0 || ensemble_ == nullptr) {
    refuse(
        "--out-of-fold needs cross-validation, and study {} has none. Run one with "
        "data.split.folds.",
        quote(reader.study().name));
  }
  if (split.contains("event_number")) {
    event_number_ = split.at("event_number");
  } else {
    rows_ = reader.row_folds();
    std::ranges::stable_sort(rows_, {}, &RowFold::fingerprint);
  }
}

Table OutOfFold::predict(const Table& features, const CsvFile& file, const CsvOptions& options,
                         const Warn& warn) const {
  std::vector<int> folds;
  if (event_number_) {
    for (const uint64_t number :
         read_row_keys({&file, 1}, *event_number_, SplitBy::kEventNumber, options)) {
      folds.push_back(static_cast<int>(number % folds_));
    }
  } else {
    folds = folds_by_features(features);
  }
  std::set<int> served{Ensemble::kAnyFold};
  for (const Ensemble::Member& member : ensemble_->members()) served.insert(member.fold);
  if (const size_t lost =
          std::ranges::count_if(folds, [&](int fold) { return !served.contains(fold); });
      lost > 0) {
    warn(
        fmt::format("{}: every model has trained on {} of {}, so their predictions are left empty.",
                    file.path(), with_commas(lost), counted(folds.size(), "row")));
  }
  if (!folds.empty() && std::ranges::count(folds, Ensemble::kAnyFold) == std::ssize(folds)) {
    warn(fmt::format(
        "{}: no row has the very features of a training event, so --out-of-fold changes nothing.",
        file.path()));
  }
  return ensemble_->predict_by_fold(features, folds);
}

// Rows with equal features take their folds in turn.
std::vector<int> OutOfFold::folds_by_features(const Table& features) const {
  std::vector<uint32_t> turns(rows_.size());
  std::vector<int> folds;
  for (const uint64_t fingerprint : fingerprint_rows(features)) {
    const auto twins = std::ranges::equal_range(rows_, fingerprint, {}, &RowFold::fingerprint);
    if (twins.empty()) {
      folds.push_back(Ensemble::kAnyFold);
    } else {
      folds.push_back(twins[turns[twins.begin() - rows_.begin()]++ % std::ssize(twins)].fold);
    }
  }
  return folds;
}

}  // namespace lockstep
