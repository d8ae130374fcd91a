// usage: in_memory [DATABASE]
// This program searches for a network on events in memory, and applies the best to new ones.
#include <lockstep/lockstep.hpp>
#include <random>

namespace {

constexpr const char* kStudy = R"(
name: ring
data: {target: side}
space:
  hidden: [[4], [16], [16, 16]]
  learning_rate: {min: 1e-3, max: 1e-1, log: true}
search: {trials: 16}
)";

// Returns points in a square, labelled by the side of the unit circle that they are on.
lockstep::Table make_events(size_t count, unsigned seed) {
  std::mt19937 random(seed);
  std::uniform_real_distribution<double> across(-1.3, 1.3);
  std::vector<double> x(count);
  std::vector<double> y(count);
  std::vector<int> side(count);
  for (size_t i = 0; i < count; ++i) {
    x[i] = across(random);
    y[i] = across(random);
    side[i] = std::hypot(x[i], y[i]) < 1 ? 0 : 1;
  }
  return {{{.name = "x", .numbers = x},
           {.name = "y", .numbers = y},
           {.name = "side", .is_text = true, .codes = side, .levels = {"inside", "outside"}}}};
}

void search_and_predict(const std::string& database) {
  const lockstep::StudySummary summary =
      lockstep::run_study_on(make_events(4000, 1), kStudy, {.database = database});
  fmt::print("test auc {:.4f}\n", lockstep::value_of(summary.test, "auc"));

  const lockstep::Table events = make_events(1000, 2);
  const lockstep::Table answers = lockstep::predict_table(events, {.database = database});
  int right = 0;
  for (size_t i = 0; i < events.rows(); ++i) {
    if (answers.column("prediction").text(i) == events.column("side").text(i)) ++right;
  }
  fmt::print("{} of {} new events are right\n", right, events.rows());
}

}  // namespace

int main(int argc, char** argv) {
  try {
    search_and_predict(argc > 1 ? argv[1] : "lockstep.db");
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}
