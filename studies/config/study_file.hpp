// This file turns a study file into a Study.
#pragma once

#include "studies/dataset/raw_dataset.hpp"
#include "studies/study.hpp"

namespace lockstep::studies {

// Reads a study file and its events, and writes nothing. Each override is KEY=VALUE. Throws
// InputError for any error in them.
Study load_study(const std::filesystem::path& path, const Names& overrides, const Warn& warn);
Study read_study(Node root, const std::string& default_name, const Warn& warn);
// Throws InputError unless `root` is a map.
Node with_overrides(Node root, const Names& overrides);

std::shared_ptr<const engine::Family> family_of(const Node& root);
engine::Edition edition_of(const Node& root);

// read_study takes these three steps. Between them, keys that only later steps read may change.
// The first adds data.split.time if the rows call for it.
RawDataset read_study_dataset(Node& root, const Warn& warn);
Study split_study(const Node& root, const std::string& default_name, RawDataset raw,
                  const Warn& warn);
// Reads the family's settings, `space`, `search` and `final`.
void read_plan(const Node& root, Study& study, const Warn& warn);

// Returns the family's hyperparameters, with the objective's loss as the default one.
std::vector<search::Parameter> parameters_of(const Study& study);

}  // namespace lockstep::studies
