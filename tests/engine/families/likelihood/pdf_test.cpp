// These tests check every PDF against its formula, written out here and normalised numerically.
#include <gmock/gmock.h>

#include <map>
#include <numbers>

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

// The trapezoidal rule converges fast for such a smooth convolution.
double voigtian(double x, const Point& a) {
  const double step = std::min(a[1] / 10, a[2] / 2);
  double sum = 0;
  for (int i = -static_cast<int>(8 * a[2] / step); i * step < 8 * a[2]; ++i) {
    sum += bell(i * step / a[2]) / (std::pow(x - a[0] - i * step, 2) + a[1] * a[1] / 4);
  }
  return sum;
}

double smeared_decay(double x, const Point& a) {
  return std::exp((a[1] - x) / a[0]) *
         std::erfc((a[2] / a[0] - (x - a[1]) / a[2]) / std::numbers::sqrt2);
}

double bernstein(double x, const Point& a) {
  Point points = a;  // This is de Casteljau's construction.
  for (; points.size() > 1; points.pop_back()) {
    for (size_t k = 0; k + 1 < points.size(); ++k) {
      points[k] = std::lerp(points[k], points[k + 1], (x - kFrom) / (kTo - kFrom));
    }
  }
  return points.front();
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
      {"double_crystal_ball",
       {[](double x, const Point& a) {
          return crystal_ball(
              x, x < a[0] ? Point{a[0], a[1], a[2], a[3]} : Point{a[0], a[1], -a[4], a[5]});
        },
        {{2.4, 0.3, 1.2, 2.5, 0.8, 1}, {0.5, 0.7, 1.5, 4, 2, 3}, {5, 0.5, 1, 12, 1, 2}}}},
      {"voigtian", {voigtian, {{2.5, 0.4, 0.2}, {2, 1.5, 0.1}, {6, 0.5, 0.4}}}},
      {"johnson",
       {[](double x, const Point& a) {
          const double z = (x - a[0]) / a[1];
          return bell(a[2] + a[3] * std::asinh(z)) / std::hypot(1, z);
        },
        {{2.5, 0.4, 0.6, 1.3}, {6, 0.3, -0.5, 0.8}}}},
      {"bernstein", {bernstein, {{2}, {1, 0.2, 3}, {1, 0.5, 2, 0.1, 0.7, 3, 1, 0.4, 0.9, 2}}}},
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
      {"decay", {[](double x, const Point& a) { return std::exp(-x / a[0]); }, {{0.7}, {500}}}},
      {"smeared_decay", {smeared_decay, {{0.7, 1.8, 0.3}, {0.1, 2.5, 0.6}, {3, -1, 0.2}}}},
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

TEST_P(PdfKernels, AConditionalPdfIsNormalisedForEachEvent) {
  const Json study = json_of(R"x({
      'observables': {'x': {'ranges': [[1, 2], [2.2, 4]]}, 'y': {'min': 0.1, 'max': 0.9}},
      'parameters': {'f': {'value': 0.6}, 'm': {'value': 1.5}, 's': {'value': 1.2}, 't': {'value': 0.8}},
      'pdf': {'product': [{'exponential': {'x': 'y', 'slope': '-s'}}, {'sum': {'fractions': 'f', 'pdfs': [
        {'smeared_decay': {'x': 'x', 'lifetime': 't', 'mean': 'm', 'sigma': 'hypot(0.1, s * y)'}},
        {'gaussian': {'x': 'x', 'mean': '2 * m + t * y', 'sigma': 'y'}}]}}]}})x");
  const std::vector<double> xs = uniform_values(40, 2.2, kTo);
  const std::vector<double> ys = uniform_values(40, 0.1, 0.9, 1);
  double expected = 0;
  for (size_t e = 0; e < xs.size(); ++e) {
    const double y = ys[e];
    const auto normalised = [&](const std::function<double(double)>& shape) {
      return shape(xs[e]) / (simpson(shape, 1, 2) + simpson(shape, 2.2, 4));
    };
    const double of_x = 0.6 * normalised([&](double x) {
                          return smeared_decay(x, {0.8, 1.5, std::hypot(0.1, 1.2 * y)});
                        }) +
                        0.4 * normalised([&](double x) { return bell((x - 3 - 0.8 * y) / y); });
    expected -= std::log(of_x * 1.2 * std::exp(-1.2 * y) / (std::exp(-0.12) - std::exp(-1.08)));
  }
  EXPECT_NEAR(nll_with_checked_gradient(study, unlabelled({xs, ys})), expected, 1e-8);
}

TEST_P(PdfKernels, EveryOperationOfAFormulaHasItsValueAndGradient) {
  constexpr double kA = 0.7;
  constexpr double kB = 1.3;
  const std::pair<const char*, double> formulas[] = {
      {"a + b * 2 - -a / b", kA + kB * 2 + kA / kB},
      {"a^b + (a - b)**2", std::pow(kA, kB) + (kA - kB) * (kA - kB)},
      {"min(a, b) + 3 * max(a, b) + abs(a - b)", 4 * kB},
      {"hypot(a, b) * atan2(a, b)", std::hypot(kA, kB) * std::atan2(kA, kB)},
      {"sqrt(a) * exp(b) + log(a)", std::sqrt(kA) * std::exp(kB) + std::log(kA)},
      {"sin(a) + cos(b) + tan(a) * atan(b) + tanh(a)",
       std::sin(kA) + std::cos(kB) + std::tan(kA) * std::atan(kB) + std::tanh(kA)}};
  const engine::Events events = unlabelled({uniform_values(20, kFrom, kTo)});
  for (const auto& [text, value] : formulas) {
    SCOPED_TRACE(text);
    Json study = json_of(R"({
        'observables': {'x': {'min': 1, 'max': 4}},
        'parameters': {'n': {'formula': '10 * f'}, 'a': {'value': 0.7}, 'b': {'value': 1.3}},
        'species': [{'yield': 'n', 'pdf': {'exponential': {'x': 'x', 'slope': '-f'}}}]})");
    study["parameters"]["f"]["formula"] = text;
    double expected = 10 * value;
    for (const double x : events.train.features.columns[0].numbers.doubles()) {
      expected -= std::log(10 * value * value * std::exp(-value * x) /
                           (std::exp(-value) - std::exp(-4 * value)));
    }
    EXPECT_NEAR(nll_with_checked_gradient(study, events), expected, 1e-9);
  }
}

TEST_P(PdfKernels, ChannelsAddTheirNllsOverTheirRanges) {
  const Json study = json_of(R"({
      'observables': {'x': {'ranges': [[3, 4], [1, 2]]}},
      'parameters': {'n': {'value': 30}, 'm': {'value': 2.2}},
      'channels': {
        'one': {'cut': 'y', 'species': [{'yield': 'n', 'pdf': {'gaussian': {'x': 'x', 'mean': 'm', 'sigma': 1}}}]},
        'two': {'cut': 'z', 'species': [{'yield': '2 * n', 'pdf': {'exponential': {'x': 'x', 'slope': 'm'}}}]}}})");
  const std::vector<double> xs = uniform_values(90, kFrom, kTo);
  std::vector<double> in_one(xs.size());
  std::vector<double> in_two(xs.size());
  double expected = 90;
  for (size_t e = 0; e < xs.size(); ++e) {
    if (e % 3 == 2) continue;
    (e % 3 == 0 ? in_one : in_two)[e] = 1;
    if (xs[e] > 2 && xs[e] < 3) continue;
    const auto shape = [&](double x) { return e % 3 == 0 ? bell(x - 2.2) : std::exp(2.2 * x); };
    expected -= std::log((e % 3 == 0 ? 30 : 60) * shape(xs[e]) /
                         (simpson(shape, 1, 2) + simpson(shape, 3, 4)));
  }
  EXPECT_NEAR(nll_with_checked_gradient(study, unlabelled({xs, in_one, in_two})), expected, 1e-8);
}

class TabulatedPdfs : public PdfKernels {
 protected:
  // The parameters are a, b and c, and the model may leave out the later ones.
  static Json study_of(const std::string& pdf, const Point& values, int bins = 0) {
    Json study = json_of("{'observables': {'x': {'min': 1, 'max': 4}}, 'pdf': " + pdf + "}");
    for (size_t i = 0; i < values.size(); ++i) {
      study["parameters"][std::string(1, "abc"[i])]["value"] = values[i];
    }
    if (bins > 0) study["observables"]["x"]["bins"] = bins;
    return study;
  }

  // With bins, the density is its mean over each.
  void expect_shape(const Json& study, const std::function<double(double)>& shape,
                    double tolerance) const {
    const std::vector<double> xs = uniform_values(40, kFrom, kTo);
    const double width = (kTo - kFrom) / study["observables"]["x"].value("bins", 0);
    const double whole = simpson(shape);
    double expected = 0;
    for (const double x : xs) {
      const double from = kFrom + width * std::floor((x - kFrom) / width);
      expected -= std::log(
          (std::isinf(width) ? shape(x) : simpson(shape, from, from + width) / width) / whole);
    }
    EXPECT_NEAR(nll_with_checked_gradient(study, unlabelled({xs})), expected, tolerance);
  }
};

INSTANTIATE_TEST_SUITE_P(, TabulatedPdfs,
                         testing::Values(fastest_backends().front(), fastest_backends().back()),
                         testing::PrintToStringParamName());

TEST_P(TabulatedPdfs, AUsersFormulaIsNormalised) {
  const auto shape = [](double x) { return std::pow(x - 0.5, 1.7) * std::exp(-0.8 * x) + 0.1; };
  const std::string pdf =
      "{'formula': {'x': 'x', 'expression': '(x - 0.5)^a * exp(-b * x) + 0.1'}}";
  expect_shape(study_of(pdf, {1.7, 0.8}), shape, 1e-7);
  expect_shape(study_of(pdf, {1.7, 0.8}, 7), shape, 1e-9);
}

TEST_P(TabulatedPdfs, BinsHoldTheIntegralsOfAPdf) {
  expect_shape(
      study_of("{'gaussian': {'x': 'x', 'mean': 'a', 'sigma': 'b'}}", {2.1, 0.4}, 5),
      [](double x) { return bell((x - 2.1) / 0.4); }, 1e-9);
}

TEST_P(TabulatedPdfs, AConvolutionIsTheKnownOne) {
  const std::string pdf =
      R"({'convolution': {'cells': 256, 'pdf': {'breit_wigner': {'x': 'x', 'mean': 2.3, 'width': 'a'}},
                                'resolution': {'gaussian': {'x': 'x', 'mean': 'b', 'sigma': 'c'}}}})";
  const auto shape = [](double x) { return voigtian(x, {2.4, 0.4, 0.15}); };
  expect_shape(study_of(pdf, {0.4, 0.1, 0.15}), shape, 1e-4);
  expect_shape(study_of(pdf, {0.4, 0.1, 0.15}, 3), shape, 1e-5);
}

TEST_P(TabulatedPdfs, AResolutionMayBeASum) {
  const Json study =
      study_of(R"({'convolution': {'cells': 256, 'pdf': {'decay': {'x': 'x', 'lifetime': 'a'}},
      'resolution': {'sum': {'fractions': 'b', 'pdfs': [{'gaussian': {'x': 'x', 'mean': 1.1, 'sigma': 0.05}},
                                                         {'gaussian': {'x': 'x', 'mean': 1, 'sigma': 0.09}}]}}}})",
               {0.9, 0.3});
  const auto smeared = [](double mean, double sigma) {
    return [=](double x) {
      return std::exp(-x / 0.9) * std::erfc((sigma / 0.9 - (x - mean) / sigma) / M_SQRT2);
    };
  };
  const auto narrow = smeared(1.1, 0.05);
  const auto wide = smeared(1, 0.09);
  const double weights[] = {0.3 / simpson(narrow), 0.7 / simpson(wide)};
  expect_shape(
      study, [&](double x) { return weights[0] * narrow(x) + weights[1] * wide(x); }, 2e-3);
}

TEST_P(TabulatedPdfs, ToysOfATemplateAndAFormulaHaveStandardNormalPulls) {
  Json study = study_of(
      R"({'sum': {'fractions': 'a', 'pdfs': [{'template': {'x': 'x', 'counts': [1, 0, 9, 2]}},
                             {'formula': {'x': 'x', 'expression': 'exp(-b * x)', 'cells': 32}}]}})",
      {0.4, 0.8});
  study["toys"] = {{"count", 100}, {"truth", "values"}};
  study["fit"]["intervals"] = "none";
  const Json toys = final_fit(study, unlabelled({normal_values(300, 2.5, 0.9)}), *device_)
                        ->json()["result"]["toys"];
  EXPECT_EQ(toys["failed"], 0);
  for (const Json& found : toys["parameters"]) {
    EXPECT_NEAR(found["pull_mean"], 0, 0.4);
    EXPECT_NEAR(found["pull_width"], 1, 0.28);
  }
}

}  // namespace

}  // namespace lockstep::test
