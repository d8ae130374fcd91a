#include "studies/inference/predict.hpp"

#include <nlohmann/json.hpp>
#include <numeric>

#include "io/columns/rows.hpp"
#include "io/csv/sample.hpp"
#include "results/store/database/database.hpp"
#include "studies/dataset/convert.hpp"
#include "studies/inference/out_of_fold.hpp"

namespace lockstep {
namespace {

// The study says how values are spelt. The layout is detected in each file.
ReadOptions study_options(const StudyRecord& study) {
  const Json data = Json::parse(study.definition).at("data");
  ReadOptions options{.missing = data.value("missing", Names()), .keeps_empty_rows = true};
  if (data.contains("decimal")) options.decimal = data.value("decimal", ".").at(0);
  const char delimiter = data.value("delimiter", ",").at(0);
  if (!can_detect_delimiter(delimiter)) options.delimiter = delimiter;
  const Json files =
      data.contains("classes") ? data.at("classes").front() : data.value("path", Json::array());
  if (!files.empty() && files[0].contains("tree")) options.usual_tree = files[0].at("tree");
  return options;
}

// Without names, a file that lacks the target could have its features at other positions.
void check_positions(const TableFile& file, const Names& features, const StudyRecord& study) {
  const size_t trained_width = Json::parse(study.events).at("file_columns");
  if (!file.is_positional() || file.names().size() == trained_width) return;
  if (file.names() == features) return;
  refuse(
      "{} has no header and {}, but the study's file had {}. Give it the same columns, or a "
      "header with the names of the features: {}.",
      file.path(), counted(file.names().size(), "column"), trained_width, join(features));
}

Table with_kept_columns(Table predictions, const RowSource& source, const Names& kept,
                        const ReadOptions& options) {
  if (kept.empty()) return predictions;
  std::vector<ColumnRequest> requests;
  for (const std::string& name : kept) {
    if (find_named(predictions.columns, name) != nullptr || find_named(requests, name) != nullptr) {
      refuse("--keep: the predictions would have two columns called {}.", quote(name));
    }
    requests.push_back({name, ColumnRequest::Type::kVerbatim});
  }
  Table table = read_rows({&source, 1}, requests, options, [](const std::string&) {}).table;
  std::ranges::move(predictions.columns, std::back_inserter(table.columns));
  return table;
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
    const Table slice = predict(features.select(rows));
    if (first == 0) all = slice.select({});
    for (size_t i = 0; i < all.columns.size(); ++i) {
      std::ranges::copy(slice.columns[i].numbers,
                        std::back_inserter(all.columns[i].numbers.wide()));
      std::ranges::copy(slice.columns[i].codes, std::back_inserter(all.columns[i].codes));
    }
  }
  return all;
}

}  // namespace

Table predict_with(const Model& model, const StudyRecord& study, const PredictRequest& request,
                   const Warn& warn, const OutOfFold* out_of_fold) {
  const Table features = model.features();
  std::vector<ColumnRequest> requests;
  for (const Column& column : features.columns) {
    using enum ColumnRequest::Type;
    requests.push_back({column.name, column.is_text ? kText : kNumbers});
  }
  ReadOptions options = study_options(study);
  const RowSource source{
      open_with_overrides(request.data, request.overrides, options, names_of(features.columns))};
  const TableFile& file = *source.file;
  check_positions(file, names_of(features.columns), study);
  const Table table = read_rows({&source, 1}, requests, options, warn).table;
  for (const std::string& warning : model.input_warnings(table)) warn(file.path() + ": " + warning);
  const auto predict = [&](const Table& rows) {
    return request.quantiles.empty()
               ? model.predict(rows)
               : model_as<QuantilePredictor>(model).predict_quantiles(rows, request.quantiles);
  };
  Table predictions = out_of_fold != nullptr && request.quantiles.empty()
                          ? out_of_fold->predict(table, source, options, warn)
                          : predict_until(request.model.stop, table, predict);
  return with_kept_columns(std::move(predictions), source, request.kept, options);
}

Table predict_file(const PredictRequest& request, const Warn& warn) {
  std::unique_ptr<Model> model;
  StudyRecord study;
  std::optional<OutOfFold> out_of_fold;
  {
    sqlite::Connection db = open_for_reading(request.database);
    const StudyReader reader(db, request.study, request.result);
    model = chosen_model(reader, request.model, warn);
    if (request.out_of_fold) out_of_fold.emplace(reader, *model);
    study = reader.study();
  }
  return predict_with(*model, study, request, warn, out_of_fold ? &*out_of_fold : nullptr);
}

}  // namespace lockstep
