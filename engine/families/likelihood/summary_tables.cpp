// This file formats a fit's result as the tables of its summary.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "engine/families/likelihood/model.hpp"
#include "engine/models/stored_model.hpp"

namespace lockstep::engine::likelihood {
namespace {

constexpr size_t kMaxShown = 8;  // So many correlations or minima are listed.
constexpr double kStrongCorrelation = 0.5;

double number_under(const Json& object, const char* key) {
  return object.contains(key) && object.at(key).is_number() ? object.at(key).get<double>() : NAN;
}

// Formats the value to the third digit of the error.
std::string beside_error(double value, double error, bool is_signed = false) {
  if (std::isnan(value)) return "unknown";
  const std::string sign = is_signed && value >= 0 ? "+" : "";
  if (!(error > 0) || std::isinf(error) || std::isinf(value)) {
    return fmt::format("{}{:.6g}", sign, value);
  }
  const int last = static_cast<int>(std::floor(std::log10(error))) - 2;
  if (last >= -8 && last <= 6) return fmt::format("{}{:.{}f}", sign, value, std::max(-last, 0));
  const int first = static_cast<int>(std::floor(std::log10(std::max(std::abs(value), error))));
  return fmt::format("{}{:.{}e}", sign, value, std::min(first - last, 16));
}

std::string with_error(const Json& object, const std::string& key) {
  const double error = number_under(object, (key + "_error").c_str());
  return fmt::format("{} +- {}", beside_error(number_under(object, key.c_str()), 10 * error),
                     beside_error(error, 10 * error));
}

const char* note_on_weights(const Json& result) {
  return result.value("errors_corrected_for_weights", false) ? ", corrected for the weights" : "";
}

// The digits that are shown follow from the error, or else from the width of the interval.
double spread_of(const Json& estimate) {
  const double error = number_under(estimate, "error");
  return error > 0 ? error : number_under(estimate, "upper") - number_under(estimate, "lower");
}

SummaryTable estimates_of(const Json& result) {
  const Json& events = result.at("events");
  const size_t left_out =
      size_t{0} + count_from(events.at("outside")) + count_from(events.at("missing"));
  const char* suffix = result.contains("edm") ? "" : "; run the study again for their errors";
  if (result.value("errors_corrected_for_weights", false)) {
    suffix = "; errors are corrected for the weights";
  }
  SummaryTable table{
      fmt::format(
          "Estimates from {}{}, with NLL {}{}:", counted(count_from(events.at("fitted")), "event"),
          left_out == 0 ? "" : fmt::format(" ({} left out)", with_commas(left_out)),
          beside_error(result.at("nll"), number_under(result, "nll_unit") / 10), suffix),
      {{"parameter", "value", "error", ""}}};
  std::string interval = "profile interval";
  if (result.contains("interval_level")) {
    interval += fmt::format(" at {:.6g}%", 100 * number_under(result, "interval_level"));
  }
  for (const auto& [name, estimate] : result.at("estimates").items()) {
    const double error = spread_of(estimate);
    // A formula may have no value at the fit.
    const double value = estimate.contains("formula") ? number_under(estimate, "value")
                                                      : estimate.at("value").get<double>();
    Names row{name, beside_error(value, error),
              beside_error(number_under(estimate, "error"), error), ""};
    if (estimate.contains("formula")) row[3] = "= " + estimate.at("formula").get<std::string>();
    for (const std::string side : {"lower", "upper"}) {
      if (!estimate.contains(side) || std::isnan(error)) continue;
      table.rows[0][3] = interval;
      row[3] += (side == "upper" ? " " : "") +
                beside_error(number_under(estimate, side.c_str()), error, true) +
                (estimate.contains(side + "_at_limit") ? " (limit)" : "");
    }
    table.rows.push_back(std::move(row));
  }
  return table;
}

SummaryTable correlations_of(const Json& result) {
  Names names;
  for (const auto& [name, estimate] : result.at("estimates").items()) {
    if (!estimate.contains("formula")) names.push_back(name);
  }
  std::vector<std::pair<double, Names>> pairs;
  for (size_t i = 0; i < names.size(); ++i) {
    for (size_t j = i + 1; j < names.size(); ++j) {
      const Json& cell = result.at("correlations").at(i).at(j);
      const double value = cell.is_number() ? cell.get<double>() : 0;
      if (std::abs(value) < kStrongCorrelation) continue;
      pairs.push_back({-std::abs(value), {names[i], names[j], fmt::format("{:+.3f}", value)}});
    }
  }
  std::ranges::sort(pairs);
  pairs.resize(std::min(pairs.size(), kMaxShown));
  SummaryTable table{"Strongest correlations:", {{"of", "with", "correlation"}}};
  for (auto& [order, row] : pairs) table.rows.push_back(std::move(row));
  return table;
}

// Each row names the parameter in which that minimum is furthest from the best.
SummaryTable minima_of(const Json& result) {
  const Json& minima = result.at("minima");
  SummaryTable table{fmt::format("{} found:", counted(count_from(result.at("distinct_minima")),
                                                      "distinct minimum", "distinct minima")),
                     {{fmt::format("NLL above the best{}", note_on_weights(result)), "trials",
                       minima.size() > 1 ? "differs most in" : ""}}};
  for (size_t m = 0; m < std::min(minima.size(), kMaxShown); ++m) {
    const double delta_nll = number_under(minima[m], "nll") - number_under(minima[0], "nll");
    Names row{fmt::format("{:.3f}", delta_nll / number_under(result, "nll_unit")),
              with_commas(count_from(minima[m].at("trials"))), ""};
    double furthest = 0;
    for (const auto& [name, estimate] : result.at("estimates").items()) {
      if (estimate.contains("formula")) continue;
      const double value = minima[m].at("values").at(name);
      const double pull =
          std::abs(value - number_under(estimate, "value")) / number_under(estimate, "error");
      if (m == 0 || !(pull > furthest)) continue;
      furthest = pull;
      row[2] = fmt::format("{} {:.6g}", name, value);
    }
    table.rows.push_back(std::move(row));
  }
  return table;
}

SummaryTable scan_of(const std::string& name, const Json& scan, const Json& result) {
  const double error = spread_of(result.at("estimates").at(name));
  SummaryTable table{fmt::format("Profile of {}{}:", name, note_on_weights(result)),
                     {{name, "NLL above the best"}}};
  table.is_plotted = true;
  for (size_t i = 0; i < scan.at("values").size(); ++i) {
    const Json& delta_nll = scan.at("delta_nll").at(i);
    table.rows.push_back(
        {beside_error(scan.at("values").at(i), error),
         beside_error(delta_nll.is_number() ? delta_nll.get<double>() : NAN, 0.1)});
  }
  return table;
}

std::string p_value_text(const Json& test) {
  const double p = number_under(test, "p_value");
  return p > 0 ? fmt::format("{}{:.2g}", test.value("is_bound", false) ? "below " : "", p)
               : "below 1e-300";
}

SummaryTable gaps_of(const Json& yields) {
  SummaryTable table{"Expected between the ranges:", {{"species", "events", "error"}}};
  for (const auto& [name, yield] : yields.items()) {
    const double error = number_under(yield, "error");
    table.rows.push_back(
        {name, beside_error(number_under(yield, "value"), error), beside_error(error, error)});
  }
  return table;
}

SummaryTable goodness_of(const Json& tests) {
  SummaryTable table{"Goodness of fit:", {{"observable", "chi2", "bins", "p-value"}}};
  for (const Json& test : tests) {
    std::string name = test.at("observable");
    if (test.contains("channel")) name += " in " + test.at("channel").get<std::string>();
    table.rows.push_back({name, fmt::format("{:.1f}", number_under(test, "chi2")),
                          with_commas(count_from(test.at("bins"))), p_value_text(test)});
  }
  return table;
}

std::string method_of(const Json& test) {
  const Names held = test.at("held").get<Names>();
  return fmt::format(
      "{}{}",
      test.contains("toys") ? "from " + counted(count_from(test.at("toys")), "toy") : "asymptotic",
      held.empty() ? "" : fmt::format(", with {} held at the best fit", join(held)));
}

SummaryTable significance_of(const Json& test) {
  const bool is_bound = test.value("is_bound", false);
  return {fmt::format("{} of {} ({}):",
                      test.at("is_local").get<bool>() ? "Local significance" : "Significance",
                      test.at("parameter").get<std::string>(), method_of(test)),
          {{"Z", "p-value"},
           {fmt::format("{}{:.2f}", is_bound ? "above " : "", number_under(test, "z")),
            p_value_text(test)}}};
}

SummaryTable limit_of(const Json& test) {
  const auto text = [](const Json& limit) {
    return limit.is_number() ? beside_error(limit.get<double>(), limit.get<double>() / 3)
                             : "unknown";
  };
  const auto band = [&](const char* key) {
    return text(test.at(key).at(0)) + " to " + text(test.at(key).at(1));
  };
  return {
      fmt::format("CLs upper limit on {} at {:.6g}% ({}):", test.at("parameter").get<std::string>(),
                  100 * number_under(test, "level"), method_of(test)),
      {{"observed", "expected", "within 1 sigma", "within 2 sigma"},
       {text(test.at("observed")), text(test.at("expected")), band("band_1_sigma"),
        band("band_2_sigma")}}};
}

SummaryTable toys_of(const Json& toys) {
  SummaryTable table{fmt::format("{}; errors should cover 0.683 of them:",
                                 counted(count_from(toys.at("count")), "toy")),
                     {{"parameter", "truth", "bias", "pull mean", "pull width", "coverage"}}};
  for (const auto& [name, one] : toys.at("parameters").items()) {
    table.rows.push_back({name, beside_error(one.at("truth"), NAN), with_error(one, "bias"),
                          with_error(one, "pull_mean"), with_error(one, "pull_width"),
                          with_error(one, "coverage")});
  }
  return table;
}

SummaryTable posterior_of(const Json& posterior) {
  SummaryTable table{"Posterior, under flat priors:",
                     {{"parameter", "mean", "sd", "r_hat", "ess_bulk"}}};
  for (const auto& [name, one] : posterior.items()) {
    const double sd = number_under(one, "sd");
    table.rows.push_back({name, beside_error(number_under(one, "mean"), sd), beside_error(sd, sd),
                          beside_error(number_under(one, "r_hat"), 0.1),
                          beside_error(number_under(one, "ess_bulk"), 100)});
  }
  return table;
}

}  // namespace

std::vector<SummaryTable> summary_tables(const Json& result) {
  std::vector<SummaryTable> tables{estimates_of(result)};
  for (const auto& [key, table_of] : {std::pair{"yields_in_gaps", &gaps_of},
                                      {"goodness_of_fit", &goodness_of},
                                      {"significance", &significance_of},
                                      {"limit", &limit_of}}) {
    if (result.contains(key)) tables.push_back(table_of(result.at(key)));
  }
  if (result.contains("correlations")) tables.push_back(correlations_of(result));
  if (result.contains("minima")) tables.push_back(minima_of(result));
  const Json scans = result.value("scans", Json::object());
  for (const auto& [name, scan] : scans.items()) {
    tables.push_back(scan_of(name, scan, result));
  }
  if (result.contains("toys")) tables.push_back(toys_of(result.at("toys")));
  if (result.contains("posterior")) tables.push_back(posterior_of(result.at("posterior")));
  std::erase_if(tables, [](const SummaryTable& table) { return table.rows.size() == 1; });
  return tables;
}

}  // namespace lockstep::engine::likelihood
