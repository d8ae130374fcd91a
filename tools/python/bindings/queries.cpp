// This file binds stored studies and their models.
#include "results/store/database/database.hpp"
#include "studies/inference/predict.hpp"
#include "studies/queries/report.hpp"
#include "studies/queries/study_summary.hpp"
#include "studies/stored/stored_study.hpp"
#include "tools/cli/files/exporting.hpp"
#include "tools/cli/files/saving.hpp"
#include "tools/cli/rankings.hpp"
#include "tools/python/bindings/bindings.hpp"

namespace lockstep::python {
namespace {

// A StoredStudy holds no connection, so any thread may use it, and it sees what a run has added.
struct StoredStudy {
  std::filesystem::path database;
  std::optional<std::string> name;
  std::optional<int64_t> result;

  template <class Use>
  auto read(const Use& use) const {
    results::sqlite::Connection db = results::open_for_reading(database);
    return use(results::StudyReader(db, name, result));
  }
};

// Turns a function of a StudyReader into a method of a StoredStudy.
template <class Result, class... Arguments>
auto with_reader(Result (*use)(const results::StudyReader&, Arguments...)) {
  return [use](const StoredStudy& study, Arguments... arguments) {
    return study.read(
        [&](const results::StudyReader& reader) { return use(reader, arguments...); });
  };
}

// The study's record says how missing values and numbers are written in data files.
struct StoredModel {
  std::shared_ptr<const engine::Model> model;
  results::StudyRecord study;
};

std::string get_name(const results::StudyReader& reader) { return reader.study().name; }
Table get_trials(const results::StudyReader& reader) { return reader.table().table; }

std::string get_summary(const results::StudyReader& reader) {
  return dump(studies::full_summary(reader).json());
}

std::string get_results(const results::StudyReader& reader) {
  return dump(results::results_json(reader));
}

std::string get_curves(const results::StudyReader& reader, std::optional<int64_t> trial) {
  Json json = Json::object();
  for (const engine::Curve& curve :
       reader.curves((trial ? reader.trial(*trial) : reader.best()).number)) {
    json[curve.metric] = curve.values;
  }
  return dump(json);
}

std::string write_report(const results::StudyReader& reader,
                         const std::optional<std::filesystem::path>& path) {
  std::string page = studies::report_of(reader);
  if (!path) return page;
  reader.end_snapshot();
  cli::protect_events(*path, "report", studies::files_of(reader.study()));
  cli::save_text(*path, page);
  return page;
}

std::string write_trials(const results::StudyReader& reader, const std::string& format,
                         const std::filesystem::path& path) {
  return dump(cli::export_trials(reader, format, path).json);
}

std::string parameter_ranks(const results::StudyReader& reader) {
  return dump(cli::parameter_ranking(reader).json());
}

std::string feature_ranks(const results::StudyReader& reader, const studies::ModelChoice& choice,
                          size_t events, CallContext& context) {
  return dump(cli::feature_ranking(reader, choice, events, context.warn()).json());
}

StoredModel get_model(const results::StudyReader& reader, const studies::ModelChoice& choice,
                      CallContext& context) {
  return {studies::chosen_model(reader, choice, context.warn()), reader.study()};
}

Table predict_out_of_fold(const StoredStudy& study, const std::string& data, const Names& overrides,
                          const std::vector<double>& quantiles, const Names& parameters,
                          const engine::DeviceChoice& device, CallContext& context) {
  return studies::predict_file({.database = study.database,
                                .data = data,
                                .study = study.name,
                                .result = study.result,
                                .model = {.device = device},
                                .overrides = overrides,
                                .out_of_fold = true,
                                .quantiles = quantiles,
                                .parameters = parameters},
                               context.warn());
}

py::tuple pickled(const StoredModel& stored) {
  const std::vector<uint8_t> bytes = engine::serialise(*stored.model);
  return py::make_tuple(py::bytes(reinterpret_cast<const char*>(bytes.data()), bytes.size()),
                        stored.study.definition, stored.study.events);
}

StoredModel unpickled(const py::tuple& state) {
  const auto bytes = state[0].cast<std::string>();
  return {engine::deserialise({reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()}),
          {.definition = state[1].cast<std::string>(), .events = state[2].cast<std::string>()}};
}

void bind_model(py::module_& module) {
  py::class_<StoredModel>(module, "Model")
      .def(py::pickle(&pickled, &unpickled))
      .def("features", [](const StoredModel& stored) { return stored.model->features(); })
      .def("findings", [](const StoredModel& stored) { return stored.model->summary().json; })
      .def(
          "predict",
          [](const StoredModel& stored, const std::string& data, const Names& overrides,
             const std::vector<double>& quantiles, const Names& parameters,
             const engine::DeviceChoice& device, CallContext& context) {
            return studies::predict_with(*stored.model, stored.study,
                                         {.data = data,
                                          .model = {.device = device, .stop = &context},
                                          .overrides = overrides,
                                          .quantiles = quantiles,
                                          .parameters = parameters},
                                         context.warn());
          },
          WithoutGil())
      .def(
          "generate",
          [](const StoredModel& stored, size_t count, uint64_t seed) {
            return engine::model_as<engine::EventGenerator>(*stored.model).generate(count, seed);
          },
          WithoutGil())
      .def(
          "export",
          [](const StoredModel& stored, const std::string& format,
             const std::filesystem::path& path, const std::vector<double>& quantiles,
             CallContext& context) {
            return dump(cli::export_model_file(*stored.model, stored.study, format, path, quantiles,
                                               context.warn())
                            .json);
          },
          WithoutGil());
}

}  // namespace

void bind_queries(py::module_& module) {
  bind_model(module);
  py::class_<studies::ModelChoice>(module, "ModelChoice")
      .def(py::init([](std::optional<int64_t> trial, const Names& data,
                       const engine::DeviceChoice& device,
                       const std::optional<std::string>& encoding, const CallContext& context) {
             return studies::ModelChoice{trial, data, device, encoding, &context};
           }),
           py::keep_alive<1, 6>());
  module.def("trial_formats", &cli::trial_formats);
  py::class_<StoredStudy>(module, "Study")
      .def(py::init<std::filesystem::path, std::optional<std::string>, std::optional<int64_t>>())
      .def("name", with_reader(&get_name), WithoutGil())
      .def("summary", with_reader(&get_summary), WithoutGil())
      .def("results", with_reader(&get_results), WithoutGil())
      .def("trials", with_reader(&get_trials), WithoutGil())
      .def("curves", with_reader(&get_curves), WithoutGil())
      .def("report", with_reader(&write_report), WithoutGil())
      .def("export_trials", with_reader(&write_trials), WithoutGil())
      .def("rank_parameters", with_reader(&parameter_ranks), WithoutGil())
      .def("rank_features", with_reader(&feature_ranks), WithoutGil())
      .def("model", with_reader(&get_model), WithoutGil())
      .def("predict_out_of_fold", &predict_out_of_fold, WithoutGil());
}

}  // namespace lockstep::python
