// A stored model of any family, and all that the commands ask of one that loads.
#include <cmath>
#include <nlohmann/json.hpp>

#include "lockstep/engine/devices.hpp"
#include "results/store/database/database.hpp"
#include "results/store/reader.hpp"
#include "studies/config/study_file.hpp"
#include "studies/run/runner.hpp"
#include "tests/fuzz/studies.hpp"

namespace lockstep::fuzz {
namespace {

Table rows_for(const engine::Model& model) {
  Table table = model.features();
  for (Column& column : table.columns) {
    if (column.is_text) {
      column.levels = {"p", "unseen"};
      column.codes = {0, 1, Column::kMissing, 0, 0};
    } else {
      column.numbers = {0.5, 0, NAN, 1e300, -3};
    }
  }
  return table;
}

void read_every_cell(const Table& table) {
  for (const Column& column : table.columns) {
    require(column.size() == table.rows(), "a table's columns have one length");
    for (size_t row = 0; row < table.rows(); ++row) column.text(row);
  }
}

// Each family refuses some of the questions.
void ask(const std::function<void()>& question) {
  try {
    question();
  } catch (const InputError& error) {
    ignore(error.what());
  }
}

}  // namespace

Names seeds() {
  events_file();
  const std::unique_ptr<kernels::Device> device = engine::open_device({"cpu", 1}, ignore);
  Names models;
  for (const std::string& text : tiny_studies()) {
    const std::filesystem::path database = scratch_file(fmt::format("{}.db", models.size()), "");
    studies::Profile profile;
    studies::run_study(studies::load_study(scratch_file("study.yaml", text), {}, ignore), *device,
                       database,
                       {kernels::NeverStop(), ignore, [](const studies::RunProgress&) {}, profile});
    results::sqlite::Connection db = results::open_for_reading(database);
    // Without the checksum, which no changed seed would pass.
    const std::vector<uint8_t> bytes =
        Json::to_cbor(results::StudyReader(db, std::nullopt).final_model()->json());
    models.emplace_back(bytes.begin(), bytes.end());
  }
  return models;
}

void exercise(std::string_view bytes) {
  const std::unique_ptr<engine::Model> model =
      engine::deserialise({reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()});
  const Table rows = rows_for(*model);
  const Table predictions = model->predict(rows);
  require(predictions.rows() == rows.rows(), "each row has a prediction");
  read_every_cell(predictions);
  model->input_warnings(rows);
  model->summary();
  engine::serialise(*model);
  ask([&] {
    read_every_cell(engine::model_as<engine::QuantilePredictor>(*model).predict_quantiles(
        rows, std::array{0.1, 0.9}));
  });
  ask([&] {
    std::ranges::for_each(engine::model_as<engine::PosteriorSample>(*model).draws(),
                          read_every_cell);
  });
  ask([&] { read_every_cell(engine::model_as<engine::EventGenerator>(*model).generate(2, 0)); });
}

}  // namespace lockstep::fuzz
