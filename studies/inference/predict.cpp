#include "studies/inference/predict.hpp"

#include <numeric>
#include <set>

#include "engine/models/on_gpu.hpp"
#include "io/columns/rows.hpp"
#include "io/csv/sample.hpp"
#include "results/store/database/database.hpp"
#include "studies/dataset/convert.hpp"
#include "studies/dataset/row_keys.hpp"
#include "studies/dataset/targets.hpp"
#include "studies/inference/hypothesis.hpp"
#include "studies/stored/stored_study.hpp"

namespace lockstep::studies {
namespace {

// The study says how values are spelt. The layout is detected in each file.
io::ReadOptions study_options(const results::StudyRecord& study) {
  const Json data = Json::parse(study.definition).at("data");
  io::ReadOptions options{.missing = data.value("missing", Names()), .keeps_empty_rows = true};
  options.has_first_edition_cells = study.edition() == engine::Edition::kFirst;
  options.types = types_of(study);
  if (data.contains("decimal")) options.decimal = data.value("decimal", ".").at(0);
  options.expects_decimal_comma = Json::parse(study.events).value("has_decimal_comma", false);
  const char delimiter = data.value("delimiter", ",").at(0);
  if (!io::can_detect_delimiter(delimiter)) options.delimiter = delimiter;
  const Json files =
      data.contains("classes") ? data.at("classes").front() : data.value("path", Json::array());
  if (!files.empty() && files[0].contains("tree")) options.default_tree = files[0].at("tree");
  return options;
}

// Without names, a file that lacks the target could have its features at other positions.
void check_positions(const io::TableFile& file, const Names& features,
                     const results::StudyRecord& study) {
  const size_t trained_width = Json::parse(study.events).at("file_columns");
  if (!file.is_positional() || file.names().size() == trained_width) return;
  if (file.names() == features) return;
  refuse(
      "{} has no header and {}, but the study's file had {}. Give it the same columns, or a "
      "header with the names of the features: {}.",
      file.path(), counted(file.names().size(), "column"), trained_width, join(features));
}

Table with_kept_columns(Table predictions, const io::RowSource& source, const Names& kept,
                        const io::ReadOptions& options) {
  if (kept.empty()) return predictions;
  std::vector<io::ColumnRequest> requests;
  for (const std::string& name : kept) {
    if (find_named(predictions.columns, name) != nullptr || find_named(requests, name) != nullptr) {
      refuse("--keep: the predictions would have two columns called {}.", quote(name));
    }
    requests.push_back({name, io::ColumnRequest::Type::kVerbatim});
  }
  Table table = io::read_rows({&source, 1}, requests, options, [](const std::string&) {}).table;
  for (Column& column : table.columns) {
    if (!source.file->has(column.name)) continue;
    const io::FileColumn::Kind kind =
        source.file->columns()[source.file->position_of(column.name)].kind;
    if (kind == io::FileColumn::Kind::kText) column.text_kind = Column::TextKind::kWords;
    if (kind == io::FileColumn::Kind::kBooleans) column.text_kind = Column::TextKind::kBooleans;
  }
  std::ranges::move(predictions.columns, std::back_inserter(table.columns));
  return table;
}

// Under edition 1, dates and numbers stand for each other.
void fix_numeric_types(const Table& features, io::ReadOptions& options) {
  for (const Column& column : features.columns) {
    if (column.is_text || options.has_first_edition_cells) continue;
    const io::ColumnSchema stored{column.is_date ? io::ColumnType::kDate : io::ColumnType::kNumber};
    io::ColumnSchema& schema = options.types.try_emplace(column.name, stored).first->second;
    if (schema.is_plain_number()) schema.format = "";
  }
}

// With a stop signal, the rows are predicted in slices.
Table predict_until(const kernels::StopSignal* stop, const Table& features,
                    const std::function<Table(const Table&)>& predict) {
  constexpr size_t kSliceRows = 16384;
  if (stop == nullptr || features.rows() <= kSliceRows) return predict(features);
  Table all;
  for (size_t first = 0; first < features.rows(); first += kSliceRows) {
    if (stop->raised()) throw std::runtime_error("the prediction was interrupted.");
    std::vector<size_t> rows(std::min(kSliceRows, features.rows() - first));
    std::iota(rows.begin(), rows.end(), first);
    const Table slice = predict(features.select_compactly(rows));
    if (first == 0) all = slice.select({});
    for (size_t i = 0; i < all.columns.size(); ++i) {
      std::ranges::copy(slice.columns[i].numbers,
                        std::back_inserter(all.columns[i].numbers.wide()));
      std::ranges::copy(slice.columns[i].codes, std::back_inserter(all.columns[i].codes));
    }
  }
  return all;
}

// Rows with equal features take their folds in turn.
std::vector<int> folds_by_features(const std::vector<results::RowFold>& rows,
                                   std::span<const uint64_t> fingerprints, const std::string& path,
                                   const Warn& warn) {
  std::vector<results::RowFold> known = rows;
  std::ranges::stable_sort(known, {}, &results::RowFold::fingerprint);
  std::vector<uint32_t> turns(known.size());
  std::vector<bool> is_ambiguous(known.size());
  std::vector<int> folds;
  size_t unknown = 0;
  size_t ambiguous = 0;
  bool is_in_order = true;
  for (const uint64_t fingerprint : fingerprints) {
    is_in_order &= folds.size() < rows.size() && rows[folds.size()].fingerprint == fingerprint;
    const auto matches =
        std::ranges::equal_range(known, fingerprint, {}, &results::RowFold::fingerprint);
    if (matches.empty()) {
      ++unknown;
      folds.push_back(engine::Ensemble::kAnyFold);
      continue;
    }
    const size_t first = matches.begin() - known.begin();
    if (!is_in_order && turns[first] == 0) {
      is_ambiguous[first] = std::ranges::any_of(matches, [&](const results::RowFold& match) {
        return match.fold != matches.front().fold;
      });
    }
    ambiguous += is_ambiguous[first] ? 1 : 0;
    folds.push_back(matches[turns[first]++ % std::ssize(matches)].fold);
  }
  const auto note = [&](size_t count, std::string_view what) {
    if (count == 0) return;
    warn(fmt::format("{}: {} of {} {}.", path, with_commas(count), counted(folds.size(), "row"),
                     what));
  };
  note(unknown,
       "are not among the study's, to the last digit of their features. All models predict those");
  note(ambiguous,
       "share their features with others, and may get a model that trained on them. Keep the "
       "rows in the order of the study's files");
  return folds;
}

// OutOfFold predicts each training event only with the models that never trained on it.
class OutOfFold {
 public:
  // Throws InputError unless the study is cross-validated.
  OutOfFold(const results::StudyReader& reader, const engine::Model& model) {
    const Json data = Json::parse(reader.study().definition).at("data");
    const Json split = data.value("split", Json::object());
    features_ = data.value("features", Json::array()).size();
    folds_ = split.value("folds", 0);
    if (folds_ == 0 || dynamic_cast<const engine::Ensemble*>(&model) == nullptr) {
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

  // A row is known by its event number if the study was split by one, and else by its features.
  // All models predict a row that the study never trained on.
  Table predict(const engine::Ensemble& ensemble, const Table& features,
                std::span<const double> levels, const io::RowSource& source,
                const io::ReadOptions& options, const Warn& warn) const {
    std::vector<int> folds;
    if (event_number_) {
      for (const uint64_t number :
           read_row_keys({&source, 1}, *event_number_, SplitBy::kEventNumber, options)) {
        folds.push_back(static_cast<int>(number % folds_));
      }
    } else {
      folds =
          folds_by_features(rows_, fingerprint_rows(std::span(features.columns).first(features_)),
                            source.file->path(), warn);
    }
    std::set<int> served{engine::Ensemble::kAnyFold};
    for (const engine::Ensemble::Member& member : ensemble.members()) served.insert(member.fold);
    if (const size_t lost =
            std::ranges::count_if(folds, [&](int fold) { return !served.contains(fold); });
        lost > 0) {
      warn(fmt::format(
          "{}: every model has trained on {} of {}, so their predictions are left empty.",
          source.file->path(), with_commas(lost), counted(folds.size(), "row")));
    }
    return ensemble.predict_by_fold(features, folds, levels);
  }

 private:
  int folds_ = 0;
  size_t features_ = 0;  // Further columns that the model reads do not tell rows apart.
  std::optional<std::string> event_number_;  // This names the column.
  std::vector<results::RowFold> rows_;       // These follow the files' order.
};

Table predict_rows(const engine::Model& model, const results::StudyRecord& study,
                   const PredictRequest& request, const Warn& warn, const OutOfFold* out_of_fold) {
  const Table features = model.features();
  const bool has_target = Json::parse(study.definition).at("data").contains("task");
  std::vector<io::ColumnRequest> requests;
  for (const Column& column : features.columns) {
    using enum io::ColumnRequest::Type;
    requests.push_back({.name = column.name,
                        .type = column.is_text ? kText : kNumbers,
                        .allows_infinite = has_target});
  }
  io::ReadOptions options = study_options(study);
  fix_numeric_types(features, options);
  const Hypothesis hypothesis(study, request.parameters);
  Names in_file = names_of(features.columns);
  std::erase_if(in_file, [&](const std::string& name) { return hypothesis.gives(name); });
  const io::RowSource source{
      open_with_overrides(request.data, request.overrides, options, in_file)};
  const io::TableFile& file = *source.file;
  check_positions(file, in_file, study);
  hypothesis.fill_in(requests, file);
  const Table table = io::read_rows({&source, 1}, requests, options, warn).table;
  hypothesis.check(table, file);
  std::ranges::for_each(model.warnings(), warn);
  for (const std::string& warning : model.input_warnings(table)) warn(file.path() + ": " + warning);
  const engine::OnGpu placed(model, request.model.device, static_cast<double>(table.rows()), warn);
  const auto predict = [&](const Table& rows) {
    return request.quantiles.empty()
               ? placed->predict(rows)
               : engine::model_as<engine::QuantilePredictor>(*placed).predict_quantiles(
                     rows, request.quantiles);
  };
  Table predictions = out_of_fold != nullptr
                          ? out_of_fold->predict(dynamic_cast<const engine::Ensemble&>(*placed),
                                                 table, request.quantiles, source, options, warn)
                          : predict_until(request.model.stop, table, predict);
  if (Column& first = predictions.columns.front(); first.is_text) {
    first.text_kind = kind_of_labels(
        study.edition(), Json::parse(study.definition).at("data").value("target", Names()),
        types_of(study));
  }
  return with_kept_columns(std::move(predictions), source, request.kept, options);
}

}  // namespace

Table predict_with(const engine::Model& model, const results::StudyRecord& study,
                   const PredictRequest& request, const Warn& warn) {
  return predict_rows(model, study, request, warn, nullptr);
}

Table predict_file(const PredictRequest& request, const Warn& warn) {
  std::unique_ptr<engine::Model> model;
  results::StudyRecord study;
  std::optional<OutOfFold> out_of_fold;
  {
    results::sqlite::Connection db = results::open_for_reading(request.database);
    const results::StudyReader reader(db, request.study, request.result);
    model = chosen_model(reader, request.model, warn);
    if (request.out_of_fold) out_of_fold.emplace(reader, *model);
    study = reader.study();
  }
  return predict_rows(*model, study, request, warn, out_of_fold ? &*out_of_fold : nullptr);
}

}  // namespace lockstep::studies
