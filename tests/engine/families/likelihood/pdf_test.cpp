// These tests check every PDF against its formula, written out here and normalised numerically.
#include <gmock/gmock.h>

#include <map>

#include "engine/families/likelihood/definition/description.hpp"
#include "engine/families/likelihood/definition/host_density.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/fits.hpp"

namespace lockstep::test {
namespace {

using engine::likelihood::Point;

constexpr double kFrom = 1;
constexpr double kTo = 4;

struct PdfCase {
  std::function<double(double x, const Point& a)> shape;
  std::vector<Point> arguments;
};

double bell(double z) { return std::exp(-z * z / 2); }

double crystal_ball(double x, const Point& a) {
  const double t = (x - a[0]) / a[1] * (a[2] < 0 ? -1 : 1);
  const double alpha = std::abs(a[2]);
  if (t > -alpha) return bell(t);
  return std::pow(a[3] / alpha, a[3]) * bell(alpha) * std::pow(a[3] / alpha - alpha - t, -a[3]);
}

double series(const Point& a, const std::function<double(double degree)>& function) {
  double sum = 1;
  for (size_t k = 0; k < a.size(); ++k) sum += a[k] * function(static_cast<double>(k + 1));
  return sum;
}

// They reach each branch of the integrals: far tails, slopes near 0, and a power of 1.
std::map<std::string, PdfCase> pdf_cases() {
  return {
      {"gaussian",
       {[](double x, const Point& a) { return bell((x - a[0]) / a[1]); },
        {{2.2, 0.4}, {-14, 1.5}, {19, 1.5}}}},
      {"bifurcated_gaussian",
       {[](double x, const Point& a) { return bell((x - a[0]) / (x < a[0] ? a[1] : a[2])); },
        {{2.2, 0.4, 0.9}, {0.5, 0.4, 0.9}, {5, 0.8, 0.3}}}},
      {"breit_wigner",
       {[](double x, const Point& a) { return 1 / (std::pow(x - a[0], 2) + a[1] * a[1] / 4); },
        {{2.5, 0.3}, {9, 2}}}},
      {"argus",
       {[](double x, const Point& a) {
          const double u = std::max(1 - std::pow(x / a[0], 2), 0.0);
          return x * std::sqrt(u) * std::exp(a[1] * u);
        },
        {{4.2, -3}, {4.5, 0}, {4.1, 7}, {8, -90}, {4.3, -0.6}}}},
      {"exponential",
       {[](double x, const Point& a) { return std::exp(a[0] * x); }, {{-1.3}, {0}, {0.002}, {40}}}},
      {"crystal_ball",
       {crystal_ball,
        {{3, 0.3, 1.2, 2.5}, {2, 0.4, -0.8, 1}, {0.5, 0.7, 1.5, 4}, {7, 0.5, 1, 12}}}},
      {"polynomial",
       {[](double x, const Point& a) {
          return series(a, [&](double k) { return std::pow(x, k); });
        },
        {{0.3}, {-0.4, 0.1, 0.02}}}},
      {"chebyshev",
       {[](double x, const Point& a) {
          const double angle = std::acos(std::clamp((x - 2.5) / 1.5, -1.0, 1.0));
          return series(a, [&](double k) { return std::cos(k * angle); });
        },
        {{0.5}, {0.2, -0.3, 0.1, 0.05, 0.04, -0.03, 0.02, 0.02, 0.01, -0.01}}}},
      {"uniform", {[](double /*x*/, const Point& /*a*/) { return 1.0; }, {{}}}}};
}

double simpson(const std::function<double(double)>& function, double from = kFrom,
               double to = kTo) {
  constexpr int kSteps = 6000;
  double sum = function(from) + function(to);
  for (int i = 1; i < kSteps; ++i) {
    sum += (i % 2 == 1 ? 4 : 2) * function(from + (to - from) * i / kSteps);
  }
  return sum * (to - from) / kSteps / 3;
}

// The study has a yield, which comes last, so that a PDF without arguments has a parameter too.
Json one_pdf(const engine::likelihood::PdfDeclaration& pdf, const Point& arguments) {
  Json study = json_of("{'observables': {'x': {'min': 1, 'max': 4}}}");
  Json given{{"x", "x"}};
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string name = fmt::format("a{}", i);
    study["parameters"][name] = {{"value", arguments[i]}};
    const engine::likelihood::PdfArgument& argument =
        pdf.arguments[std::min(i, pdf.arguments.size() - 1)];
    (argument.is_list ? given[argument.name].emplace_back() : given[argument.name]) = name;
  }
  study["parameters"]["n"] = {{"value", 50}};
  study["species"][0] = {{"yield", "n"}, {"pdf", {{pdf.name, given}}}};
  return study;
}

void for_each_pdf_case(
    const std::function<void(const Json&, const PdfCase&, const Point&)>& visit) {
  const auto cases = pdf_cases();
  for (const engine::likelihood::PdfDeclaration& pdf : engine::likelihood::declared_pdfs()) {
    ASSERT_TRUE(cases.contains(pdf.name)) << "add a case for " << pdf.name;
    for (const Point& arguments : cases.at(pdf.name).arguments) {
      SCOPED_TRACE(pdf.name + testing::PrintToString(arguments));
      visit(one_pdf(pdf, arguments), cases.at(pdf.name), arguments);
    }
  }
}

TEST(PdfsOnTheHost, EachIntegratesToOne) {
  for_each_pdf_case([](const Json& study, const PdfCase& /*one*/, const Point& /*arguments*/) {
    const auto description = description_of(study);
    const engine::likelihood::HostDensity density(*description, description->given_values(""));
    EXPECT_NEAR(simpson([&](double x) { return density.at({x}); }) / 50, 1, 1e-8);
  });
}

// Kolmogorov's distance passes 2 / sqrt(n) once in 1,500 times.
TEST(PdfsOnTheHost, EachDrawsEventsOfItsShape) {
  constexpr int kDrawn = 4000;
  for_each_pdf_case([](const Json& study, const PdfCase& one, const Point& arguments) {
    const auto description = description_of(study);
    std::vector<double> drawn =
        engine::likelihood::HostDensity(*description, description->given_values(""))
            .generate(kDrawn, 5)
            .columns[0]
            .numbers.doubles();
    std::ranges::sort(drawn);
    const auto shape = [&](double x) { return one.shape(x, arguments); };
    const double whole = simpson(shape);
    for (int rank = kDrawn / 8; rank < kDrawn; rank += kDrawn / 4) {
      EXPECT_NEAR(simpson(shape, kFrom, drawn[rank]) / whole, 1.0 * rank / kDrawn,
                  2 / std::sqrt(kDrawn));
    }
  });
}

class PdfKernels : public OnEachBackend {
 protected:
  // Checks the gradient against central differences of the NLL, and returns that.
  double nll_with_checked_gradient(const Json& study, const engine::Events& events) const {
    constexpr double kStep = 1e-5;
    engine::likelihood::Fitter fitter = fitter_of(study, events, *device_);
    const Point middle = fitter.description().given_values("");
    std::vector<engine::likelihood::FitTask> tasks(2 * middle.size() + 1, {&fitter.data(), middle});
    for (size_t i = 0; i < middle.size(); ++i) {
      tasks[2 * i].start[i] -= kStep;
      tasks[2 * i + 1].start[i] += kStep;
    }
    const std::vector<engine::likelihood::Fit> fits = fitter.evaluate(tasks);
    for (size_t i = 0; i < middle.size(); ++i) {
      const double difference = (fits[2 * i + 1].nll() - fits[2 * i].nll()) / (2 * kStep);
      EXPECT_NEAR(fits.back().gradient[i], difference, 1e-6 * (1 + std::abs(difference))) << i;
    }
    return fits.back().nll();
  }
};

INSTANTIATE_TEST_SUITE_P(, PdfKernels, testing::ValuesIn(backends_without_tensor_cores()),
                         testing::PrintToStringParamName());

TEST_P(PdfKernels, EachHasItsFormulasNllAndThatNllsGradient) {
  const engine::Events events =
      unlabelled({uniform_values(70, kFrom, kTo)}, uniform_values(70, -0.2, 2, 1));
  for_each_pdf_case([&](const Json& study, const PdfCase& one, const Point& arguments) {
    const double whole = simpson([&](double x) { return one.shape(x, arguments); });
    double expected = 50;
    for (size_t e = 0; e < events.train.size(); ++e) {
      const double x = events.train.features.columns[0].numbers[e];
      expected -= events.train.weights[e] * std::log(50 * one.shape(x, arguments) / whole);
    }
    EXPECT_NEAR(nll_with_checked_gradient(study, events), expected, 1e-6);
  });
}

TEST_P(PdfKernels, NestedSumsAndProductsShareParametersOverSeveralParts) {
  const Json study = json_of(R"({
      'observables': {'x': {'min': 1, 'max': 4}, 'y': {'min': 0, 'max': 2}},
      'parameters': {'f': {'value': 0.3}, 'g': {'value': 0.2}, 'h': 0.25, 'm': {'value': 2},
                     's': {'value': 0.6, 'constraint': {'mean': 0.5, 'sigma': 0.05}}},
      'pdf': {'sum': {'fractions': 'f', 'pdfs': [
        {'product': [
          {'sum': {'fractions': ['g', 'h'], 'pdfs': [
            {'gaussian': {'x': 'x', 'mean': 'm', 'sigma': 's'}},
            {'gaussian': {'x': 'x', 'mean': 'm', 'sigma': 1.5}}, {'uniform': {'x': 'x'}}]}},
          {'sum': {'fractions': 'g', 'pdfs': [
            {'exponential': {'x': 'y', 'slope': 's'}}, {'uniform': {'x': 'y'}}]}}]},
        {'product': [{'uniform': {'x': 'y'}}, {'exponential': {'x': 'x', 'slope': -1}}]}]}}})");
  const std::vector<double> xs = uniform_values(4500, kFrom, kTo);
  const std::vector<double> ys = uniform_values(4500, 0, 2, 1);
  const double narrow = simpson([](double x) { return bell((x - 2) / 0.6); });
  const double wide = simpson([](double x) { return bell((x - 2) / 1.5); });
  double expected = 2;
  for (size_t e = 0; e < xs.size(); ++e) {
    const double of_x =
        0.2 * bell((xs[e] - 2) / 0.6) / narrow + 0.25 * bell((xs[e] - 2) / 1.5) / wide + 0.55 / 3;
    const double of_y = 0.2 * 0.6 * std::exp(0.6 * ys[e]) / std::expm1(1.2) + 0.8 / 2;
    expected -=
        std::log(0.3 * of_x * of_y + 0.35 * std::exp(-xs[e]) / (std::exp(-1) - std::exp(-4)));
  }
  EXPECT_NEAR(nll_with_checked_gradient(study, unlabelled({xs, ys})), expected, 1e-8);
}

}  // namespace

}  // namespace lockstep::test
