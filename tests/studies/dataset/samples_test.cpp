// These tests cover classes as lists of samples, globs, and what a format says of its table.
#include <map>

#include "studies/stored/record.hpp"
#include "tests/support/file_makers.hpp"
#include "tests/support/process.hpp"

namespace lockstep::test {
namespace {

class DataSamples : public ProgramTest {
 protected:
  DataSamples() {
    for (const auto& [name, start] :
         {std::pair{"sig.csv", 0}, {"bg1.csv", 100}, {"bg2.csv", 200}}) {
      workspace_.write(name, table("x,w,k", 20, [first = start](int i) {
                         return fmt::format("{},2,3", first + i);
                       }));
    }
  }

  studies::Study load(const std::string& data) {
    workspace_.write("study.yaml", "data: {" + data + "}\n");
    return workspace_.load();
  }

  std::string refused(const std::string& data) {
    return refusal([&] { load(data); });
  }

  // The key is the event's first feature.
  static std::map<double, std::string> classes_and_weights(const engine::Events& events) {
    std::map<double, std::string> found;
    for (const engine::Sample* sample : {&events.train, &events.validation, &events.test}) {
      for (size_t row = 0; row < sample->size(); ++row) {
        found[sample->features.columns[0].numbers[row]] =
            fmt::format("{} {}", events.target.classes[static_cast<size_t>(sample->targets[row])],
                        sample->weights[row]);
      }
    }
    return found;
  }
};

TEST_F(DataSamples, WeightsAndScalesMultiplyAndAllCutsHold) {
  const studies::Study study = load(
      "classes: {signal: sig.csv, top: [{path: bg1.csv, scale: 0.25, cut: x < 110}, {path: "
      "bg2.csv, weight: k + 2}]}, weight: w, cut: x % 100 >= 2");
  const auto found = classes_and_weights(study.events);
  EXPECT_EQ(found.size(), 18 + 8 + 18);
  EXPECT_EQ(found.at(2), "signal 2");
  EXPECT_EQ(found.at(109), "top 0.5");
  EXPECT_EQ(found.at(219), "top 10");
  EXPECT_THAT(names_of(study.events.train.features.columns), ElementsAre("x"));
  EXPECT_EQ(study.events.target.classes[study.events.target.signal], "signal");
}

TEST_F(DataSamples, TheStoredDefinitionGivesTheSameEvents) {
  const studies::Study study = load(
      "classes: {s: {path: sig.csv, scale: 3}, b: bg1.csv}, features: [x + k], cut: x > 1, test: "
      "{b: {path: bg2.csv, weight: w}}");
  workspace_.write("study.yaml", studies::definition_json(study).dump());
  EXPECT_EQ(workspace_.load().events.hash(), study.events.hash());
  EXPECT_EQ(study.events.test.weights, std::vector<double>(20, 2));
}

TEST_F(DataSamples, AGlobGivesItsFilesInOrder) {
  EXPECT_EQ(load("classes: {s: sig.csv, b: 'bg?.csv'}").events.hash(),
            load("classes: {s: sig.csv, b: [bg1.csv, bg2.csv]}").events.hash());
  EXPECT_THAT(refused("classes: {s: sig.csv, b: 'top*.csv'}"),
              says({"data.classes.b", "no file matches"}));
  EXPECT_THAT(refused("classes: {s: sig.csv, b: '*g*.csv'}"), says({"sig.csv is given twice"}));
  EXPECT_EQ(classes_and_weights(load("classes: {s: {path: sig.csv, cut: x < 9}, b: {path: sig.csv, "
                                     "cut: x >= 9}}, features: x")
                                    .events)
                .at(9),
            "b 1");
}

TEST_F(DataSamples, ErrorsNameTheirKey) {
  EXPECT_THAT(refused("classes: {s: sig.csv}"), says({"two classes or more"}));
  EXPECT_THAT(refused("classes: {s: sig.csv, b: bg1.csv}, target: k"),
              says({"data.target", "Keep one"}));
  EXPECT_THAT(refused("classes: {s: sig.csv, b: {path: bg1.csv, scael: 2}}"),
              says({"Did you mean \"scale\""}));
  EXPECT_THAT(refused("classes: {s: sig.csv, b: {path: bg1.csv, weight: mass}}"),
              says({"data.classes.b.weight", "bg1.csv has no column"}));
  EXPECT_THAT(refused("classes: {s: sig.csv, b: {path: bg1.csv, weight: w}}, weight: w"),
              says({"would multiply"}));
  EXPECT_THAT(refused("classes: {s: sig.csv, b: {path: bg1.csv, scale: 0}}"),
              says({"holds only \"s\"", "20 rows are left out, with a weight of 0"}));
  EXPECT_THAT(refused("classes: {s: sig.csv, b: bg1.csv}, cut: x < 50"),
              says({"no row of", "bg1.csv", "x < 50"}));
  EXPECT_THAT(refused("classes: {s: sig.csv, b: bg1.csv}, test: bg2.csv"),
              says({"data.test", "each class"}));
  EXPECT_THAT(refused("path: sig.csv, target: k, cut: x <"), says({"data.cut", "at its end"}));
  load("classes: {s: sig.csv, b: [bg1.csv, bg2.csv]}, cut: x < 150");
  EXPECT_THAT(workspace_.warnings(), Contains(says({"no row of", "bg2.csv"})));
}

TEST_F(DataSamples, ATargetsOwnColumnsAreNoFeatures) {
  const engine::Events events = load("path: [sig.csv, bg1.csv], target: x > 50").events;
  EXPECT_THAT(names_of(events.train.features.columns), ElementsAre("w", "k"));
  EXPECT_THAT(events.target.classes, ElementsAre("0", "1"));
}

TEST_F(DataSamples, ClassesThatDifferInCaseOrSpacingAreJoinedOnlyOnRequest) {
  const Names spellings{"très bon", "Très  Bon", "très bon", "TRÈS BON", "bad", "bad", "Bad"};
  const auto csv = [&](bool is_clean) {
    return table("x,y", 70, [&](int i) {
      return fmt::format("{},{}", i, spellings[is_clean ? i % 7 / 4 * 4 : i % 7]);
    });
  };
  const std::string clean =
      workspace_.load_table(csv(true), "target: y, signal: bad").events.hash();
  EXPECT_EQ(workspace_.load_table(csv(false), "target: y, signal: BAD, exact_classes: false")
                .events.hash(),
            clean);
  EXPECT_THAT(workspace_.warnings(),
              Contains(says({"\"Bad\" as \"bad\" in 10 rows", "data.exact_classes"})));
  EXPECT_EQ(workspace_.load_table(csv(false), "target: y").events.target.classes.size(), 5);
}

TEST_F(DataSamples, AFormatGivesItsTargetsAndWeights) {
  std::vector<std::vector<float>> frames;
  std::vector<std::vector<float>> soft;
  std::vector<float> x;
  std::vector<int8_t> y;
  std::string fann = "20 1 2\n";
  std::string arff = "@relation r\n@attribute class {0, 1}\n@attribute x real\n@data\n";
  for (int i = 0; i < 20; ++i) {
    frames.push_back({x.emplace_back(i), static_cast<float>(y.emplace_back(i % 2))});
    soft.push_back({x.back() / 32, 1 - x.back() / 32});
    fann += fmt::format("{}\n{}\n", i, i % 2 == 0 ? "1 -1" : "-1 1");
    arff += fmt::format("{},{},{{4}}\n", i % 2, i);
  }
  workspace_.write("x.npy", npy_file("'<f4'", "(20, 1)", bytes_of(x)));
  workspace_.write("y.npy", npy_file("'|i1'", "(20,)", bytes_of(y)));
  workspace_.write("own.pfile", pfile_file(frames, 1));
  workspace_.write("soft.pfile", pfile_file(soft, 0));
  workspace_.write("a.train", fann);
  workspace_.write("a.arff", arff);
  for (const auto& [data, seventh] : {std::pair{"path: x.npy, labels: y.npy", "1 1"},
                                      {"path: own.pfile", "1 1"},
                                      {"path: a.train", "output_1 1"},
                                      {"path: a.arff", "1 4"}}) {
    const engine::Events events = load(data).events;
    EXPECT_EQ(events.train.features.columns.size(), 1) << data;
    EXPECT_EQ(classes_and_weights(events).at(7), seventh) << data;
  }
  const engine::Events events = load("path: {path: own.pfile, labels: soft.pfile}").events;
  EXPECT_THAT(events.target.columns, ElementsAre("target_0", "target_1"));
  EXPECT_EQ(events.train.targets[0], events.train.features.column("feature_0").numbers[0] / 32);
}

TEST_F(DataSamples, PredictionsWorkOutTheFeaturesOfAnyFileThatHasTheirColumns) {
  workspace_.write("train.csv", table("a,b,kind,y", 60, [](int i) {
                     return fmt::format("{},{},{},{}", i % 7, i % 5, i % 3 == 0 ? "u" : "v", i % 2);
                   }));
  output({"tune", "train.csv", "--target", "y", "--features", "max(a, b),kind", "--cut", "a > 0",
          "--trials", "2", "--device", "cpu", "--set", "space.epochs=2", "--ensemble", "1"});
  workspace_.write("plain.csv", "a,b,kind\n0,1.5,u\n2,,new\n");
  workspace_.write("other.csv", "Title\nkind;extra;b;a\nu;9;1,5;0\nnew;9;NA;2\n");
  const Json expected = json({"predict", "lockstep.db", "plain.csv"});
  EXPECT_TRUE(expected.size() == 2 && expected[1]["p_1"].is_number());
  EXPECT_EQ(json({"predict", "lockstep.db", "other.csv"}), expected);
  workspace_.write("short.csv", "a,kind\n1,u\n");
  EXPECT_THAT(execute({"predict", "lockstep.db", "short.csv"}).err,
              says({"no column \"b\"", "max(a, b)"}));
}

TEST_F(DataSamples, StandardInputIsAFileLikeAnyOther) {
  const std::string program =
      std::filesystem::read_symlink("/proc/self/exe").parent_path() / "lockstep";
  workspace_.write("events.gz", gzip_file(workspace_.read("events.csv")));
  const Exit piped =
      Process(workspace_,
              {"-c", "cat events.gz | \"$0\" check study.yaml --set data.path=- --json", program},
              "/bin/sh")
          .wait();
  EXPECT_EQ(Json::parse(piped.out)["events"], json({"check", "study.yaml"})["events"]);
}

}  // namespace
}  // namespace lockstep::test
