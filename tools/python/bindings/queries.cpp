// Stored studies and their models.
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

// It holds no connection, so it may be used from any thread, and sees what a run has added.
struct StoredStudy {
  std::filesystem::path database;
  std::optional<std::string> name;
  std::optional<int64_t> result;

  template <class Use>
  auto read(const Use& use) const {
    sqlite::Connection db = open_for_reading(database);
    return use(StudyReader(db, name, result));
  }
};

// From a function of a reader to a method of a StoredStudy.
template <class Result, class... Arguments>
auto of_reader(Result (*use)(const StudyReader&, Arguments...)) {
  return [use](const StoredStudy& study, Arguments... arguments) {
    return study.read([&](const StudyReader& reader) { return use(reader, arguments...); });
  };
}

// With what its study says of how values are spelt.
struct HeldModel {
  std::shared_ptr<const Model> model;
  StudyRecord study;
};

std::string name_in(const StudyReader& reader) { return reader.study().name; }
Table trials_in(const StudyReader& reader) { return reader.table().table; }

std::string summary_in(const StudyReader& reader) {
  return dump(summary_with_findings(reader).json());
}

std::string results_in(const StudyReader& reader) { return dump(results_json(reader)); }

std::string curves_in(const StudyReader& reader, std::optional<int64_t> trial) {
  Json json = Json::object();
  for (const Curve& curve : reader.curves((trial ? reader.trial(*trial) : reader.best()).number)) {
    json[curve.metric] = curve.values;
  }
  return dump(json);
}

std::string report_in(const StudyReader& reader, const std::optional<std::filesystem::path>& path) {
  std::string page = report_of(reader);
  if (!path) return page;
  reader.end_snapshot();
  cli::protect_events(*path, "report", files_of(reader.study()));
  cli::save_text(*path, page);
  return page;
}

std::string export_in(const StudyReader& reader, const std::string& format,
                      const std::filesystem::path& path) {
  return dump(cli::export_trials(reader, format, path).facts);
}

std::string parameters_in(const StudyReader& reader) {
  return dump(cli::parameter_ranking(reader).json());
}

std::string features_in(const StudyReader& reader, const ModelChoice& choice, size_t events,
                        Channel& channel) {
  return dump(cli::feature_ranking(reader, choice, events, channel.warn()).json());
}

HeldModel model_in(const StudyReader& reader, const ModelChoice& choice, Channel& channel) {
  return {chosen_model(reader, choice, channel.warn()), reader.study()};
}

Table predict_out_of_fold(const StoredStudy& study, const std::string& data, Channel& channel) {
  return predict_file({.database = study.database,
                       .data = data,
                       .study = study.name,
                       .result = study.result,
                       .out_of_fold = true},
                      channel.warn());
}

py::tuple pickled(const HeldModel& held) {
  const std::vector<uint8_t> bytes = serialise(*held.model);
  return py::make_tuple(py::bytes(reinterpret_cast<const char*>(bytes.data()), bytes.size()),
                        held.study.definition, held.study.events);
}

HeldModel unpickled(const py::tuple& state) {
  const auto bytes = state[0].cast<std::string>();
  return {deserialise({reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()}),
          {.definition = state[1].cast<std::string>(), .events = state[2].cast<std::string>()}};
}

void bind_model(py::module_& module) {
  py::class_<HeldModel>(module, "Model")
      .def(py::pickle(&pickled, &unpickled))
      .def("features", [](const HeldModel& held) { return held.model->features(); })
      .def("findings", [](const HeldModel& held) { return held.model->summary().json; })
      .def(
          "predict",
          [](const HeldModel& held, const std::string& data, const std::vector<double>& quantiles,
             Channel& channel) {
            return predict_with(*held.model, held.study,
                                {.data = data, .model = {.stop = &channel}, .quantiles = quantiles},
                                channel.warn());
          },
          WithoutGil())
      .def(
          "generate",
          [](const HeldModel& held, size_t count, uint64_t seed) {
            return model_as<EventGenerator>(*held.model).generate(count, seed);
          },
          WithoutGil())
      .def(
          "export",
          [](const HeldModel& held, const std::string& format, const std::filesystem::path& path,
             Channel& channel) {
            return dump(
                cli::export_model_file(*held.model, held.study, format, path, channel.warn())
                    .facts);
          },
          WithoutGil());
}

}  // namespace

void bind_queries(py::module_& module) {
  bind_model(module);
  py::class_<ModelChoice>(module, "ModelChoice")
      .def(py::init([](std::optional<int64_t> trial, const Names& data, const DeviceChoice& device,
                       const Channel& channel) {
             return ModelChoice{trial, data, device, &channel};
           }),
           py::keep_alive<1, 5>());
  module.def("trial_formats", &cli::trial_formats);
  py::class_<StoredStudy>(module, "Study")
      .def(py::init<std::filesystem::path, std::optional<std::string>, std::optional<int64_t>>())
      .def("name", of_reader(&name_in), WithoutGil())
      .def("summary", of_reader(&summary_in), WithoutGil())
      .def("results", of_reader(&results_in), WithoutGil())
      .def("trials", of_reader(&trials_in), WithoutGil())
      .def("curves", of_reader(&curves_in), WithoutGil())
      .def("report", of_reader(&report_in), WithoutGil())
      .def("export_trials", of_reader(&export_in), WithoutGil())
      .def("rank_parameters", of_reader(&parameters_in), WithoutGil())
      .def("rank_features", of_reader(&features_in), WithoutGil())
      .def("model", of_reader(&model_in), WithoutGil())
      .def("predict_out_of_fold", &predict_out_of_fold, WithoutGil());
}

}  // namespace lockstep::python
