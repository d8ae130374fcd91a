// These tests read study files as people type, paste and save them.
#include "studies/config/yaml.hpp"
#include "studies/stored/record.hpp"
#include "tests/support/workspace.hpp"

namespace lockstep::test {
namespace {

class TypedStudies : public testing::Test {
 protected:
  std::string definition_of(const std::string& bytes) {
    workspace_.write("study.yaml", bytes);
    return studies::record_of(workspace_.load()).definition;
  }

  // With this name, and these line ends.
  static std::string study(const std::string& name, const std::string& end = "\n") {
    return fmt::format("name: {0}{1}data:{1}  path: events.csv{1}  target: label{1}", name, end);
  }

  Workspace workspace_;
};

TEST_F(TypedStudies, EncodingsAndLineEndsChangeNothing) {
  const std::string clean = definition_of(study("caf\u00E9"));
  const std::string latin = study("caf\xE9", "\r\n");
  std::string little = "\xFF\xFE";
  std::string big = "\xFE\xFF";
  for (const char byte : latin) {
    little += {byte, '\0'};
    big += {'\0', byte};
  }
  for (const std::string& bytes :
       {little, big, "\uFEFF" + study("caf\u00E9"), study("caf\u00E9", "\r"),
        study("caf\u00E9", " \t\n"), "---\n" + study("'caf\u00E9'") + "...\n"}) {
    EXPECT_EQ(definition_of(bytes), clean) << bytes;
  }
  EXPECT_THAT(refusal([&] { definition_of(latin); }), says({"study.yaml, line 1", "as UTF-8"}));
}

TEST_F(TypedStudies, NamesThatLookLikeOtherThingsStayNames) {
  for (const std::string name : {"no", "on", "1e3", "007", "1,5", "10\u00A0GeV", "it\u2019s"}) {
    EXPECT_THAT(definition_of(study(name)), says({R"("name":")" + name + '"'}));
  }
}

TEST_F(TypedStudies, AnObservableMayBeNamedLikeANumber) {
  workspace_.write("study.yaml", R"(model: likelihood
data: {toy: 20}
observables: {01: {min: 0, max: 1}, 1e3: {min: 0, max: 1}}
parameters: {c: {value: 1, min: -9, max: 9}}
pdf: {product: [{exponential: {x: 01, slope: c}}, {uniform: {x: 1e3}}]}
search: {trials: 1}
)");
  EXPECT_THAT(workspace_.run().study.definition, says({R"("x":"01")", R"("x":"1e3")"}));
}

TEST_F(TypedStudies, WhatWouldBeMisreadIsRefusedWithItsCause) {
  const std::vector<std::pair<std::string, Names>> typos{
      {"space:\n\tepochs: 1", {"line 6", "tabs"}},
      {"space:\n  \tepochs: 1\n  dropout: 0", {"line 6", "tabs"}},
      {"space:\n\u00A0\u00A0epochs: 1", {"line 6", "no-break"}},
      {"seed:\u00A01", {"line 5", "no-break"}},
      {"  missing: [a,\u00A0b]", {"line 5", "no-break"}},
      {"  weight: weight\u200B", {"line 5", "invisible"}},
      {"  missing: [\u201CNA\u201D]", {"line 5", "curly quotes"}},
      {"  missing: [\u2212999]", {"line 5", "long dash"}},
      {"space: {weight_decay: [0,01]}", {"line 5", "as 0.5 and 1000"}},
      {"space: {weight_decay: [0,1, 0,5]}", {"line 5", "as 0.5 and 1000"}},
      {"space: {weight_decay: 1,5}", {"line 5", "as 0.5 and 1000"}},
      {"space:\n  weight_decay: 1,5", {"line 6", "as 0.5 and 1000"}},
      {"search:\n  trials: 1,000", {"line 6", "as 0.5 and 1000"}},
      {"seed:\u00A01\nobjective: auc", {"no-break", "ine 5"}},
      {"```", {"Line 5", "Markdown fence"}},
      {"space: {<<: {epochs: 1}}", {"line 5", "merge keys"}},
  };
  for (const auto& typo : typos) {
    EXPECT_THAT(refusal([&] { definition_of(study("a") + typo.first); }), says(typo.second));
  }
  for (const char* empty : {"", "\uFEFF", "# nothing\n", "---\n"}) {
    EXPECT_THAT(refusal([&] { definition_of(empty); }), says({"expected a study", "no value"}));
  }
}

TEST_F(TypedStudies, ListsNeedNoSpacesAndQuotesKeepAnyText) {
  EXPECT_THAT(definition_of(study("a") + "space: {hidden: [[10,20], [30]], patience: [0,5,10]}"),
              says({"[[10,20],[30]]", "[0,5,10]"}));
  const Node written = studies::parse_yaml("\"\u201Ck\u201D\": ['\u00A0a', '\u22121']", "a.yaml");
  const Node read = studies::parse_yaml(studies::to_yaml(written), "b.yaml").get("\u201Ck\u201D");
  EXPECT_EQ(read.children.at(0).text, "\u00A0a");
  EXPECT_EQ(read.children.at(1).text, "\u22121");
}

}  // namespace
}  // namespace lockstep::test
