#include <future>

#include "results/store/checkpoint_store.hpp"
#include "results/store/database/blob_parts.hpp"
#include "results/store/database/database.hpp"
#include "results/store/writer.hpp"
#include "tests/support/workspace.hpp"

namespace lockstep::test {
namespace {

using testing::ElementsAre;

TEST(Store, TheViewsHaveTheirPromisedColumns) {
  Workspace workspace;
  workspace.run();
  const auto columns = [&](const std::string& view) {
    return join(workspace.query("SELECT name FROM pragma_table_info('" + view + "')"));
  };
  EXPECT_EQ(columns("trials"),
            "study, trial, generation, parent, state, score, config, metrics, seconds");
  EXPECT_EQ(columns("curves"), "study, trial, step, metric, value");
  EXPECT_THAT(
      workspace.query("SELECT count(*) FROM trials WHERE study = 'toy' AND seconds > 0 AND "
                      "json_extract(config, '$.epochs') = 3 AND "
                      "score = json_extract(metrics, '$.auc') AND score = (SELECT max(value) "
                      "FROM curves WHERE trial = trials.trial AND metric = 'auc')"),
      ElementsAre("12"));
  EXPECT_THAT(workspace.query("SELECT metric, min(step), max(step) FROM curves GROUP BY metric"),
              ElementsAre("auc|1|3", "log_loss|1|3", "train_loss|1|3"));
  EXPECT_THAT(workspace.query("SELECT generation, count(parent) FROM trials GROUP BY generation"),
              ElementsAre("0|0", "1|6"));
}

TEST(Store, RecordsTheEventsVersionsAndDevice) {
  Workspace workspace;
  workspace.run();
  EXPECT_THAT(workspace.query("SELECT json_extract(events, '$.hash') FROM studies"),
              ElementsAre(workspace.load().events.hash()));
  EXPECT_THAT(workspace.query("SELECT versions, device, ending FROM runs").at(0),
              says({"lockstep", "compiler", "sqlite", "cpu (", "trial budget reached"}));
}

TEST(Store, KeepsTheModelsOfTheBestTrials) {
  Workspace workspace;
  workspace.run({"search.keep_models=3", "objective=log_loss"});
  EXPECT_THAT(workspace.query("SELECT trial FROM models"),
              testing::UnorderedElementsAreArray(
                  workspace.query("SELECT trial FROM trials ORDER BY score LIMIT 3")));
  results::sqlite::Connection db = results::open_for_reading(workspace.path("study.db"));
  const results::StudyReader reader(db, std::nullopt);
  const int64_t worst = reader.trials({.top = 12}).back().number;
  EXPECT_THAT(refusal([&] { reader.model(worst); }),
              says({"no stored model", "search.keep_models"}));
  EXPECT_THAT(refusal([&] { reader.model(12); }), says({"no trial 12", "12 trials"}));
}

TEST(Store, AChildWithTheNumberOfADroppedTrialKeepsItsOwnConfiguration) {
  const Workspace workspace;
  results::sqlite::Connection db = results::open_for_writing(workspace.path("study.db"));
  results::StudyWriter writer(
      db, {"bred", "{}", "{}", "{}", {{"auc", engine::Direction::kMaximise}}}, "cpu");
  results::Trial trial;
  trial.config.set("rate", 0.5);
  writer.mark_running({&trial, 1});
  trial.config.set("rate", 0.25);
  trial.state = results::TrialState::kComplete;
  writer.commit_generation(std::array{results::FinishedTrial{trial}}, {}, 1);
  EXPECT_THAT(workspace.query("SELECT config FROM trials"), ElementsAre(R"({"rate":0.25})"));
}

TEST(Store, HoldsManyStudiesAndDefaultsToTheLatest) {
  Workspace workspace;
  workspace.run({"name=first"});
  workspace.run({"name=it's second", "search.trials=2"});
  results::sqlite::Connection db = results::open_for_reading(workspace.path("study.db"));
  EXPECT_EQ(results::StudyReader(db, std::nullopt).study().name, "it's second");
  EXPECT_EQ(results::StudyReader(db, "first").summary().counts.complete, 12);
  EXPECT_THAT(refusal([&] { results::StudyReader(db, "frist"); }),
              says({R"(Did you mean "first"?)"}));
}

TEST(Store, AReaderInATransactionDoesNotHoldUpTheWriter) {
  Workspace workspace;
  workspace.run({"search.trials=3"});
  results::sqlite::Connection reader = results::open_for_reading(workspace.path("study.db"));
  ASSERT_EQ(reader.integer("SELECT count(*) FROM trials"), 3);
  workspace.run();
  EXPECT_EQ(reader.integer("SELECT count(*) FROM trials"), 3);
  workspace.run({}, "alone.db");
  EXPECT_EQ(workspace.history(), workspace.history("alone.db"));
}

TEST(Store, QueriesCannotWriteOrAttach) {
  Workspace workspace;
  workspace.run();
  const Names before = workspace.history();
  for (const std::string& sql :
       Names{"DELETE FROM trial_rows", "DROP VIEW trials", "PRAGMA query_only = 0",
             "PRAGMA writable_schema = 1", "UPDATE sqlite_master SET sql = ''",
             "CREATE TEMP TABLE t (x)", "SELECT 1; DELETE FROM models", "",
             "ATTACH '" + workspace.path("other.db") + "' AS other",
             "VACUUM INTO '" + workspace.path("other.db") + "'", "VACUUM", "COMMIT", "ANALYZE",
             "PRAGMA journal_mode = OFF", "PRAGMA user_version = 7", "PRAGMA wal_checkpoint",
             "WITH t AS (SELECT 1) DELETE FROM models RETURNING 1", "SELECT load_extension('libm')",
             "SELECT fts3_tokenizer('simple')"}) {
    EXPECT_THROW(workspace.query(sql), InputError) << sql;
  }
  EXPECT_EQ(workspace.history(), before);
  EXPECT_FALSE(std::filesystem::exists(workspace.path("other.db")));
}

TEST(Store, OtherFilesAreRefusedAndLeftAsTheyAre) {
  Workspace workspace;
  results::sqlite::Connection(workspace.path("foreign.db"), true).execute("CREATE TABLE t (x)");
  workspace.run({}, "newer.db");
  results::sqlite::Connection(workspace.path("newer.db"), false)
      .execute("PRAGMA user_version = 99");
  workspace.write("one-byte", "\n");
  for (const auto& expected : {std::pair{"one-byte", "is not a lockstep database"},
                               std::pair{"/dev/null", "is not a lockstep database"},
                               std::pair{"events.csv", "is not a lockstep database"},
                               std::pair{"foreign.db", "is not a lockstep database"},
                               std::pair{"newer.db", "Use a newer lockstep"}}) {
    const std::string name = expected.first;
    const std::string before = workspace.read(name);
    EXPECT_THAT(refusal([&] { workspace.run({}, name); }), says({name, expected.second}));
    EXPECT_THAT(refusal([&] { workspace.history(name); }), says({name, expected.second}));
    EXPECT_EQ(workspace.read(name), before);
  }
  EXPECT_THAT(refusal([&] { workspace.history("absent.db"); }),
              says({"absent.db", "No such file"}));
  EXPECT_FALSE(std::filesystem::exists(workspace.path("absent.db")));
}

TEST(Store, ADatabaseMayHaveAnyName) {
  Workspace workspace;
  for (const std::string name : {":memory:", "file:a?mode=ro#b", "100%41 \u00E9.db"}) {
    workspace.run({"search.trials=1"}, name);
    EXPECT_THAT(workspace.read(name), testing::StartsWith("SQLite format 3"));
  }
}

TEST(Store, ADamagedCheckpointCountsAsNone) {
  Workspace workspace;
  workspace.run({"search.trials=1"});
  results::CheckpointStore store(workspace.path("study.db"), 1);
  store.save({"whole", "changed", "cut"},
             [](size_t) {
               return results::sqlite::Blob{1, 2, 3};
             },
             {});
  results::sqlite::Connection(workspace.path("study.db"), false)
      .execute(
          "UPDATE checkpoints SET state = x'09' || substr(state, 2) WHERE name = 'changed';"
          "UPDATE checkpoints SET state = substr(state, 2) WHERE name = 'cut'");
  EXPECT_EQ(store.load("whole"), (results::sqlite::Blob{1, 2, 3}));
  EXPECT_EQ(store.load("changed"), results::sqlite::Blob());
  EXPECT_EQ(store.load("cut"), results::sqlite::Blob());
}

TEST(Store, ABlobOfAnySizeIsStoredInPartsThatGoWithIt) {
  Workspace workspace;
  workspace.run({"search.trials=1"});
  results::sqlite::Blob state(2 * results::kBlobPartBytes + 5);
  for (size_t i = 0; i < state.size(); i += 4099) state[i] = i % 251;
  results::CheckpointStore store(workspace.path("study.db"), 1);
  for (int saved = 0; saved < 2; ++saved) store.save({"large"}, [&](size_t) { return state; }, {});
  EXPECT_TRUE(store.load("large") == state);
  EXPECT_THAT(workspace.query("SELECT count(*), max(length(bytes)) FROM blob_parts"),
              ElementsAre(fmt::format("2|{}", results::kBlobPartBytes)));
  store.drop("large");
  EXPECT_THAT(workspace.query("SELECT count(*) FROM blob_parts"), ElementsAre("0"));
}

TEST(Store, ALargeModelComesBackWholeAsATrialAndAsAResult) {
  Workspace workspace;
  workspace.load_table(
      table("x,y", 30, [](int i) { return fmt::format("{},{}", i * 0.37, i % 2); }));
  workspace.run({"space={hidden: [600, 600], epochs: 1}", "final={seeds: 1}"});
  EXPECT_THAT(workspace.query("SELECT DISTINCT owner FROM blob_parts ORDER BY owner"),
              ElementsAre("models", "results"));
  results::sqlite::Connection db = results::open_for_reading(workspace.path("study.db"));
  const results::StudyReader reader(db, std::nullopt);
  EXPECT_TRUE(
      engine::model_as<engine::NetworkExport>(*reader.model(0)).networks().front().weights ==
      engine::model_as<engine::NetworkExport>(*reader.final_model()).networks().front().weights);
}

TEST(Store, AnyChangedBitOfAModelIsNoticed) {
  Workspace workspace;
  workspace.run({"search.trials=1"});
  results::sqlite::Connection db = results::open_for_reading(workspace.path("study.db"));
  const std::vector<uint8_t> whole =
      engine::serialise(*results::StudyReader(db, std::nullopt).final_model());
  for (size_t i = 0; i < whole.size(); ++i) {
    std::vector<uint8_t> bytes = whole;
    bytes[i] ^= 1U << i % 8;
    EXPECT_THROW(engine::deserialise(bytes), InputError) << i;
  }
}

TEST(Store, ManyWritersMayCreateOneDatabaseAtOnce) {
  const Workspace workspace;
  for (int round = 0; round < 20; ++round) {
    const auto create = [&] {
      results::open_for_writing(workspace.path(fmt::format("{}.db", round)));
    };
    std::array writers{std::async(std::launch::async, create),
                       std::async(std::launch::async, create),
                       std::async(std::launch::async, create)};
    for (auto& writer : writers) EXPECT_NO_THROW(writer.get());
  }
}

}  // namespace
}  // namespace lockstep::test
