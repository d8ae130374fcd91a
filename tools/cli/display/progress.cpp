#include "tools/cli/display/progress.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include "tools/cli/display/output.hpp"
#include "tools/cli/display/summary.hpp"

namespace lockstep::cli {
namespace {

constexpr std::chrono::milliseconds kRedraw{200};
constexpr double kSecondsBetweenLines = 2;
constexpr double kMaxShownTrials = 1e15;

bool stderr_is_terminal() {
  const char* kind = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

// Truncates the line, because one that wraps cannot be redrawn.
std::string fit_to_terminal(const std::string& line) {
  winsize size{};
  const bool known = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
  return known ? line.substr(0, size.ws_col - 1) : line;
}

std::string describe(const engine::Events& events) {
  const std::string validation =
      events.folds.count > 0
          ? fmt::format(" events in {} folds,", events.folds.count)
          : fmt::format(", {} validation", with_commas(events.validation.size()));
  return fmt::format("{} training{} and {} test events; {}", with_commas(events.train.size()),
                     validation, with_commas(events.test.size()),
                     counted(events.train.features.columns.size(), "feature"));
}

}  // namespace

std::string progress_line(const ProgressBudget& budget, const studies::RunProgress& progress,
                          double reported, double now) {
  const size_t done = progress.counts.total();
  std::string line = counted(done, "trial");
  if (budget.trials < kMaxShownTrials) {
    line = with_commas(done) + " of " + counted(static_cast<size_t>(budget.trials), "trial");
  }
  line += describe_incomplete(progress.counts);
  if (progress.in_final_fit) {
    return fmt::format("{}; the best is becoming the final model, {} so far", line,
                       format_duration(now));
  }
  if (progress.final_models) {
    return fmt::format("{}; finalists have {}, {} so far", line,
                       counted(*progress.final_models, "model"), format_duration(now));
  }

  double left = budget.seconds ? *budget.seconds - progress.earlier_seconds - now : HUGE_VAL;
  if (done > progress.earlier_trials) {
    const double rate = static_cast<double>(done - progress.earlier_trials) / reported;
    line += rate < 100 ? fmt::format(", {:.3g}/s", rate) : fmt::format(", {:.0f}/s", rate);
    left = std::min(left, (budget.trials - static_cast<double>(done)) / rate - (now - reported));
  }
  if (progress.best) {
    line += fmt::format(", best {} {}", budget.objective, format_number(*progress.best));
  }
  line += fmt::format(", {} so far", format_duration(now));
  if (std::isfinite(left) && left > 0) line += fmt::format(", {} left", format_duration(left));
  return line;
}

ProgressDisplay::ProgressDisplay(const studies::Study& study)
    : name_(study.name),
      method_(study.method->name),
      events_(describe(study.events)),
      budget_{study.objective().name,
              std::min(study.space_size(),
                       study.budget.trials ? static_cast<double>(*study.budget.trials) : HUGE_VAL),
              study.budget.seconds},
      on_terminal_(stderr_is_terminal()) {
  if (on_terminal_) {
    ticker_ = std::jthread([this](const std::stop_token& stop) { redraw_until_stopped(stop); });
  }
}

ProgressDisplay::~ProgressDisplay() {
  ticker_ = {};
  erase();
}

void ProgressDisplay::report(const studies::RunProgress& progress) {
  const std::scoped_lock lock(mutex_);
  const bool is_first = !progress_;
  progress_ = progress;
  if (is_first) {
    clock_ = {};
    print_header(progress);
    return;
  }
  reported_ = clock_.seconds();
  const bool is_last =
      !progress.final_models && static_cast<double>(progress.counts.total()) >= budget_.trials;
  if (on_terminal_ || is_last || reported_ - drawn_ >= kSecondsBetweenLines) draw();
}

void ProgressDisplay::warn(const std::string& message) {
  const std::scoped_lock lock(mutex_);
  erase();
  print_warning(message);
}

void ProgressDisplay::print_header(const studies::RunProgress& progress) const {
  const size_t earlier = progress.earlier_trials;
  print_note(fmt::format("{} {}{}: {} on {}\n{}", earlier == 0 ? "Running" : "Resuming",
                         quote(name_), earlier == 0 ? "" : " after " + counted(earlier, "trial"),
                         method_, progress.device, events_));
}

void ProgressDisplay::draw() {
  if (!progress_) return;
  drawn_ = clock_.seconds();
  const std::string line = progress_line(budget_, *progress_, reported_, drawn_);
  const std::string text = on_terminal_ ? "\r" + fit_to_terminal(line) + "\033[K" : line + "\n";
  std::fputs(text.c_str(), stderr);  // A closed terminal must not end the run.
}

void ProgressDisplay::erase() const {
  if (on_terminal_) std::fputs("\r\033[K", stderr);
}

void ProgressDisplay::redraw_until_stopped(const std::stop_token& stop) {
  std::condition_variable_any sleeper;
  std::unique_lock lock(mutex_);
  while (!sleeper.wait_for(lock, stop, kRedraw, [&] { return stop.stop_requested(); })) draw();
}

}  // namespace lockstep::cli
