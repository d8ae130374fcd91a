#include "tools/bench/four_species.hpp"

#include <nlohmann/json.hpp>

namespace lockstep::bench {
namespace {

// Declares each parameter where it is used.
class SpeciesBuilder {
 public:
  Json build(double events) {
    const Json core{{"fractions", free(0.7, 0, 1)},
                    {"pdfs",
                     {peak("gaussian", "x", 0.8, {{"sigma", 0.02}}),
                      peak("gaussian", "x", 0.78, {{"sigma", 0.06}})}}};
    add(0.2, events,
        {{{"sum", core}}, lopsided("y", 0.5, 0.05, 0.1), lopsided("z", 0.7, 0.12, 0.06)});
    add(0.2, events,
        {peak("gaussian", "x", 0.6, {{"sigma", 0.05}}),
         peak("breit_wigner", "y", 0.3, {{"width", 0.08}}),
         peak("gaussian", "z", 0.4, {{"sigma", 0.1}})});
    add(0.4, events,
        {{{"argus", {{"x", "x"}, {"end", 1}, {"slope", free(-2, -10, -0.1)}}}},
         polynomial("y", {0.5, 1}),
         polynomial("z", {-0.5, 1, 0.5})});
    add(0.2, events,
        {polynomial("x", {1, -1, 0.5}), peak("gaussian", "y", 0.75, {{"sigma", 0.08}}),
         lopsided("z", 0.25, 0.06, 0.15)});
    for (const char* name : {"x", "y", "z"}) study_["observables"][name] = {{"min", 0}, {"max", 1}};
    return study_;
  }

 private:
  std::string free(double value, double low, double high) {
    Json& parameters = study_["parameters"];
    std::string name = fmt::format("p{}", parameters.size());
    parameters[name] = {{"value", value}, {"min", low}, {"max", high}};
    return name;
  }

  Json peak(const char* kind, const char* x, double mean,
            const std::vector<std::pair<const char*, double>>& widths) {
    Json arguments{{"x", x}, {"mean", free(mean, mean - 0.1, mean + 0.1)}};
    for (const auto& [name, width] : widths) arguments[name] = free(width, width / 2, 2 * width);
    return {{kind, arguments}};
  }

  Json lopsided(const char* x, double mean, double left, double right) {
    return peak("bifurcated_gaussian", x, mean, {{"sigma_left", left}, {"sigma_right", right}});
  }

  Json polynomial(const char* x, const std::vector<double>& coefficients) {
    Json names;
    for (const double value : coefficients) names.push_back(free(value, value - 3, value + 3));
    return {{"polynomial", {{"x", x}, {"coefficients", names}}}};
  }

  void add(double share, double events, const std::vector<Json>& factors) {
    const Json species{{"yield", free(share * events, 0, events)}, {"pdf", {{"product", factors}}}};
    study_["species"].push_back(species);
  }

  Json study_;
};

}  // namespace

Node four_species(size_t events) {
  return Node::from_json(SpeciesBuilder().build(static_cast<double>(events)), "the benchmark");
}

}  // namespace lockstep::bench
