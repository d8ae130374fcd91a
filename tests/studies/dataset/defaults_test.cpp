// These tests check that the defaults cope with tables that could give a wrong score or model.
#include <set>

#include "base/statistics.hpp"
#include "kernels/common/random/random_sequence.hpp"
#include "studies/inference/predict.hpp"
#include "studies/start.hpp"
#include "tests/support/process.hpp"

namespace lockstep::test {
namespace {

class MisleadingTables : public ProgramTest {
 protected:
  std::string noise() { return fmt::format("{:.4f},{:.4f}", random_.normal(), random_.normal()); }
  Names features_of(const std::string& csv, const std::string& data = "target: y") {
    return names_of(workspace_.load_table(csv, data).events.train.features.columns);
  }

  kernels::RandomSequence random_{1, kernels::Stream::kToy};
};

TEST_F(MisleadingTables, CopiesOfARowStayOnOneSideOfEverySplit) {
  Names rows;
  for (int i = 0; i < 150; ++i) rows.push_back(noise() + (i < 30 ? ",1" : ",0"));
  const std::string csv = table("a,b,y", 270, [&](int i) { return rows[i < 150 ? i : i % 30]; });
  for (const char* split : {"{}", "{folds: 3}"}) {
    const engine::Events events =
        workspace_.load_table(csv, fmt::format("target: y, split: {}", split)).events;
    for (int fold = 0; fold < events.fold_count(); ++fold) {
      std::map<double, std::set<int>> sides;
      int side = 0;
      for (const engine::Sample& sample :
           {events.training_of(fold), events.validation_of(fold), events.test}) {
        for (size_t e = 0; e < sample.size(); ++e) {
          sides[sample.features.columns[0].numbers[e] + 1e5 * sample.features.columns[1].numbers[e]]
              .insert(side);
        }
        ++side;
      }
      EXPECT_EQ(sides.size(), 150);
      for (const auto& [row, found] : sides) EXPECT_EQ(found.size(), 1);
    }
  }
}

TEST_F(MisleadingTables, RowsThatAgreeByChanceAreNoCopies) {
  const std::string csv = table("a,b,c,y", 2000, [&](int /*row*/) {
    return fmt::format("{},{},{},{}", random_.below(5), random_.below(6), random_.below(9),
                       random_.below(2));
  });
  EXPECT_EQ(workspace_.load_table(csv).file.copies, 0);
}

TEST_F(MisleadingTables, RowsThatAgreeInDependentColumnsAreNoCopies) {
  const auto one_hot = [&] {
    return Names{"1,0,0,0", "0,1,0,0", "0,0,1,0", "0,0,0,1"}[random_.below(4)];
  };
  const auto city = [&] {
    const size_t index = random_.below(12);
    return fmt::format("c{},r{},{}", index, index / 3, 1000.5 * index + 17);
  };
  const auto size = [&] { return std::to_string(1 + random_.below(4)); };
  for (const auto& parts : std::vector<std::vector<std::function<std::string()>>>{
           {one_hot, one_hot, one_hot},
           {one_hot, one_hot, one_hot, one_hot, one_hot, one_hot},
           {city, size},
           {size, city},
           {size, size, one_hot, city}}) {
    std::string csv;
    for (int row = 0; row < 2000; ++row) {
      std::string line;
      for (const auto& part : parts) line += part() + ",";
      csv += line + std::to_string(std::hash<std::string>()(line) % 2) + "\n";
    }
    EXPECT_EQ(workspace_.load_table(csv, "target: -1, header: false").file.copies, 0)
        << csv.substr(0, 60);
  }
}

TEST_F(MisleadingTables, OversamplingShowsOnceItsIdentifiersAreGone) {
  Names rows;
  for (int i = 0; i < 150; ++i) {
    rows.push_back(fmt::format("{},{},{}", 977 * i, noise(), i < 30 ? 1 : 0));
  }
  const studies::Study study = workspace_.load_table(table("row,objid,a,b,y", 270, [&](int i) {
    return fmt::format("{},{}", i, rows[i < 150 ? i : i % 30]);
  }));
  EXPECT_THAT(names_of(study.events.train.features.columns), ElementsAre("a", "b"));
  EXPECT_EQ(study.file.copies, 120);
}

TEST_F(MisleadingTables, ACounterIsLeftOutWhateverItsNameButNoScannedQuantity) {
  const std::string csv = table("joined,shuffled,dose,year,kelvin,hour,paid,y", 120, [&](int i) {
    return fmt::format("{},{},{},{},{},{},{},{}", i % 100, 7 * i % 120, 5 * i, 1900 + i,
                       200 + 7 * i % 120, i % 24, i * i * 31, std::sin(i));
  });
  EXPECT_THAT(features_of(csv), ElementsAre("dose", "year", "kelvin", "hour", "paid"));
}

TEST_F(MisleadingTables, ChainsUnderASplitByTimeSeeTheLatestRowsUnlessThoseMustChoose) {
  workspace_.load_table(
      table("a,b,t,y", 100, [&](int i) { return fmt::format("{},{},{}", noise(), i, i % 2); }),
      "target: y, split: {time: t}");
  EXPECT_EQ(workspace_.load({"model=bnn", "space={hidden: [4, 4]}"}).events.train.size(), 80);
  EXPECT_THAT(workspace_.load({"model=bnn", "space={hidden: [[4], [8]]}"}).warnings,
              Contains(says({"no model learns from them"})));
}

TEST_F(MisleadingTables, IdentifiersAreLeftOutUnlessTheyAreAskedFor) {
  const std::string csv = table("n,CustomerID,age,a,b,y", 300, [&](int i) {
    return fmt::format("{},{},{},{},{}", i, 1000003 * i % 9999991, 20 + random_.below(50), noise(),
                       i < 150 ? 0 : 1);
  });
  EXPECT_THAT(features_of(csv), ElementsAre("age", "a", "b"));
  EXPECT_THAT(join(workspace_.warnings()),
              says({"\"n\"", "\"CustomerID\"", "left out", "--features"}));
  EXPECT_THAT(features_of(csv, "target: y, features: [n, a]"), ElementsAre("n", "a"));
}

TEST_F(MisleadingTables, AWarningAboutTheEventsStaysBesideTheScore) {
  workspace_.load_table(table("a,b,made,y", 200, [&](int i) {
    return fmt::format("{},{},{}", noise(), i % 2 * 7.5, i % 2);
  }));
  output({"run", "study.yaml"});
  output({"report"});
  const auto names_the_leak = says({"made", "gives the target away"});
  EXPECT_THAT(output({"best"}), names_the_leak);
  EXPECT_THAT(json({"best"})["warnings"].get<Names>(), Contains(names_the_leak));
  EXPECT_THAT(workspace_.read("report.html"), names_the_leak);
}

TEST_F(MisleadingTables, TheSignalHasAUsualNameOrElseLessWeight) {
  const auto signal_among = [&](const std::string& many, const std::string& few) {
    const engine::Target target =
        workspace_
            .load_table(table("a,b,y", 90,
                              [&](int i) { return noise() + "," + (i % 3 == 0 ? few : many); }))
            .events.target;
    return target.classes[target.signal];
  };
  EXPECT_EQ(signal_among("sig", "ttbar"), "sig");
  EXPECT_EQ(signal_among("1", "2"), "1");
  EXPECT_EQ(signal_among("Yes", "no"), "Yes");
  EXPECT_EQ(signal_among("legit", "fraud"), "fraud");
  EXPECT_THAT(output({"run", "study.yaml"}), says({"Signal: fraud"}));
  EXPECT_THAT(workspace_.load_error({"objective=ams"}), says({"which of", "data.signal"}));
}

TEST_F(MisleadingTables, RowsWithoutWeightChangeNothing) {
  const std::string csv =
      table("a,b,w,y", 120, [&](int i) { return fmt::format("{},1,{}", noise(), std::sin(i)); });
  const std::string hash = workspace_.load_table(csv, "target: y, weight: w").events.hash();
  const size_t body = csv.find('\n') + 1;
  const std::string padded =
      csv.substr(0, body) + "1e9,,0,-99999\n" + csv.substr(body) + "3,4,0,\n";
  EXPECT_EQ(workspace_.load_table(padded, "target: y, weight: w").events.hash(), hash);
}

TEST_F(MisleadingTables, AGroupOrABlockOfTimeIsOneClusterOfTheInterval) {
  const std::string csv = table(
      "a,b,key,y", 800, [&](int i) { return fmt::format("{},{},{}", noise(), i / 10, i % 2); });
  const auto clusters_by = [&](const std::string& split) {
    const studies::Study study = workspace_.load_table(csv, "target: y, split: {" + split + "}");
    EXPECT_EQ(study.test_clusters.size(), study.events.test.size());
    return std::set(study.test_clusters.begin(), study.test_clusters.end()).size();
  };
  EXPECT_EQ(clusters_by("group: key"), 16);
  EXPECT_EQ(clusters_by("time: key"), 6);
}

TEST(ResumedStudies, AStudyKeepsItsKindOfDeviceUnlessAnotherIsNamed) {
  const studies::ResumeState on_cpu{.device = "cpu (baseline), float32"};
  EXPECT_EQ(on_cpu.device_for({}).name, "cpu:baseline");
  EXPECT_EQ(on_cpu.device_for({"cuda"}).name, "cuda");
  const studies::ResumeState on_gpu{.device = "cuda (NVIDIA H100), mixed precision"};
  EXPECT_EQ(on_gpu.device_for({"cpu"}).name, "cpu");
  if (engine::count_gpus() > 0) {
    EXPECT_EQ(on_gpu.device_for({}).name, "cuda");
  } else {
    EXPECT_THAT(refusal([&] { on_gpu.device_for({}); }),
                says({"last ran on cuda", "--device cpu"}));
  }
}

class DefaultModels : public StudyOnEachBackend {
 protected:
  results::StudySummary run(const std::string& csv, const std::string& data, Names overrides = {}) {
    workspace_.load_table(csv, data);
    overrides.insert(overrides.begin(),
                     {"precision=" + GetParam().precision,
                      "space={hidden: [8], epochs: 30, batch_size: 64, learning_rate: 0.02}"});
    return workspace_.run(workspace_.load(overrides), *device_, fmt::format("{}.db", ++runs_));
  }

  std::vector<double> predicted(const std::string& csv, const std::string& column) {
    const studies::PredictRequest request{workspace_.path(fmt::format("{}.db", runs_)),
                                          workspace_.write("new.csv", csv)};
    return studies::predict_file(request, workspace_.collect_warnings())
        .column(column)
        .numbers.doubles();
  }

  // The classes are normal at -1 and 1, so their log likelihood ratio is 2 x.
  static std::string two_peaks(double signal_weight) {
    kernels::RandomSequence random(1, kernels::Stream::kToy);
    return table("x,w,y", 6000, [&](int i) {
      return fmt::format("{},{},{}", random.normal() + (i % 2 == 1 ? 1 : -1),
                         i % 2 == 1 ? signal_weight : 1, i % 2);
    });
  }

  kernels::RandomSequence random_{1, kernels::Stream::kToy};
  int runs_ = 0;
};
INSTANTIATE_TEST_SUITE_P(, DefaultModels, testing::ValuesIn(fastest_backends()),
                         testing::PrintToStringParamName());

TEST_P(DefaultModels, ASignalOfAMillionthOfTheWeightIsLearntWithItsTrueProbabilities) {
  const Names keys{"physics={}", "best_epoch_by=loss"};
  const results::StudySummary even = run(two_peaks(1), "target: y, weight: w", keys);
  const results::StudySummary light = run(two_peaks(1e-6), "target: y, weight: w", keys);
  EXPECT_NEAR(engine::value_of(light.test, "auc"), normal_cdf(std::numbers::sqrt2), 0.02);
  EXPECT_NEAR(engine::value_of(light.test, "separation"), engine::value_of(even.test, "separation"),
              0.02);
  EXPECT_NEAR(engine::value_of(light.best.value().metrics, "separation"),
              engine::value_of(even.best.value().metrics, "separation"), 0.02);
  const std::vector<double> chances = predicted("x\n-0.5\n0\n0.5\n", "p_1");
  for (int i = 0; i < 3; ++i) EXPECT_NEAR(std::log(chances[i] / 1e-6), i - 1, 0.4);
}

TEST_P(DefaultModels, TheTestSignificanceIsThatAtTheValidationCutWhichKeepsBackground) {
  for (const Names& more : {Names(), Names{"data.split={folds: 3}", "final={seeds: 1}"}}) {
    Names keys{"objective=significance", "physics={signal_yield: 10, background_yield: 100}"};
    keys.insert(keys.end(), more.begin(), more.end());
    const results::StudySummary summary = run(two_peaks(1), "target: y, weight: w", keys);
    const double cut = engine::value_of(summary.final_metrics(), "significance_cut");
    EXPECT_EQ(engine::value_of(summary.test, "significance_cut"), cut);
    const engine::Sample test = workspace_.load(keys).events.test;
    const std::vector<double> chances =
        predicted(table("x", static_cast<int>(test.size()),
                        [&](int e) { return test.features.columns[0].text(e); }),
                  "p_1");
    std::array<double, 2> kept{};
    for (size_t e = 0; e < test.size(); ++e) {
      kept.at(static_cast<size_t>(test.targets[e])) += chances[e] >= cut ? 1 : 0;
    }
    const double s = 10 * kept[1] / static_cast<double>(test.class_counts(2)[1]);
    const double b = 100 * kept[0] / static_cast<double>(test.class_counts(2)[0]);
    EXPECT_NEAR(engine::value_of(summary.test, "significance"), s / std::sqrt(s + b), 1e-6);
    EXPECT_GT(kept[0], 3);
  }
}

TEST_P(DefaultModels, AnOutlierInAUselessColumnStaysNearTheTargets) {
  const std::string csv = table("x,useless,y", 600, [&](int /*row*/) {
    const double x = random_.normal();
    return fmt::format("{},{},{}", x, random_.normal(), x + 0.1 * random_.normal());
  });
  for (const std::string scaling : {"standard", "decorrelate"}) {
    run(csv, "target: y", {"space.scaling=" + scaling});
    for (const double value : predicted("x,useless\n0.5,1e6\n0.5,-900\n", "prediction")) {
      EXPECT_LT(std::abs(value), 3) << scaling;
    }
    EXPECT_THAT(workspace_.warnings(),
                Contains(says({"2 of 2 rows", "\"useless\" lies far outside"})));
  }
}

// The product appears only among the latest rows before the test, which validate.
TEST_P(DefaultModels, UnderASplitByTimeTheFinalModelLearnsFromTheLatestRows) {
  const std::string csv = table("day,x,product,y", 1500, [&](int i) {
    const bool is_new = i >= 1050 && i % 2 == 0;
    const double x = random_.normal();
    return fmt::format("{},{},{},{}", i, x, is_new ? "new" : "old", x + (is_new ? 10 : 0));
  });
  for (const std::string folds : {"", ", folds: 3"}) {
    const results::StudySummary summary =
        run(csv, "target: y, features: [x, product], split: {time: day" + folds + "}");
    EXPECT_LT(engine::value_of(summary.test, "rmse"), 1) << folds;
    EXPECT_GT(engine::value_of(summary.final_metrics(), "rmse"), 1) << folds;
  }
  EXPECT_THAT(run(csv, "target: y, split: {time: day}", {"final.seconds=1e-9"}).warnings,
              Contains(says({"no time to train on the latest rows"})));
}

}  // namespace
}  // namespace lockstep::test
