#include "studies/inference/out_of_fold.hpp"

#include <nlohmann/json.hpp>
#include <set>

#include "studies/dataset/row_keys.hpp"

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
  }
}

Table OutOfFold::predict(const Table& features, const RowSource& source, const ReadOptions& options,
                         const Warn& warn) const {
  std::vector<int> folds;
  if (event_number_) {
    for (const uint64_t number :
         read_row_keys({&source, 1}, *event_number_, SplitBy::kEventNumber, options)) {
      folds.push_back(static_cast<int>(number % folds_));
    }
  } else {
    folds = folds_by_features(features, source.file->path(), warn);
  }
  std::set<int> served{Ensemble::kAnyFold};
  for (const Ensemble::Member& member : ensemble_->members()) served.insert(member.fold);
  if (const size_t lost =
          std::ranges::count_if(folds, [&](int fold) { return !served.contains(fold); });
      lost > 0) {
    warn(
        fmt::format("{}: every model has trained on {} of {}, so their predictions are left empty.",
                    source.file->path(), with_commas(lost), counted(folds.size(), "row")));
  }
  return ensemble_->predict_by_fold(features, folds).table(ensemble_->target());
}

// Rows with equal features take their folds in turn.
std::vector<int> OutOfFold::folds_by_features(const Table& features, const std::string& path,
                                              const Warn& warn) const {
  std::vector<RowFold> known = rows_;
  std::ranges::stable_sort(known, {}, &RowFold::fingerprint);
  const std::vector<uint64_t> fingerprints = fingerprint_rows(features);
  std::vector<uint32_t> turns(known.size());
  std::vector<bool> is_ambiguous(known.size());
  std::vector<int> folds;
  size_t unknown = 0;
  size_t ambiguous = 0;
  bool is_in_order = true;
  for (const uint64_t fingerprint : fingerprints) {
    is_in_order &= folds.size() < rows_.size() && rows_[folds.size()].fingerprint == fingerprint;
    const auto matches = std::ranges::equal_range(known, fingerprint, {}, &RowFold::fingerprint);
    if (matches.empty()) {
      ++unknown;
      folds.push_back(Ensemble::kAnyFold);
      continue;
    }
    const size_t first = matches.begin() - known.begin();
    if (!is_in_order && turns[first] == 0) {
      is_ambiguous[first] = std::ranges::any_of(
          matches, [&](const RowFold& match) { return match.fold != matches.front().fold; });
    }
    ambiguous += is_ambiguous[first] ? 1 : 0;
    folds.push_back(matches[turns[first]++ % std::ssize(matches)].fold);
  }
  const auto note = [&](size_t rows, std::string_view what) {
    if (rows > 0) {
      warn(fmt::format("{}: {} of {} {}.", path, with_commas(rows), counted(folds.size(), "row"),
                       what));
    }
  };
  note(
      unknown,
      "are not among the study's, to the last digit of their features. All networks predict those");
  note(ambiguous,
       "share their features with others, and may get a network that trained on them. Keep the "
       "rows in the order of the study's files");
  return folds;
}

}  // namespace lockstep
