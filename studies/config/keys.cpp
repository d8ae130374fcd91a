#include "studies/config/keys.hpp"

#include "search/controller.hpp"

namespace lockstep::studies {
namespace {

// Returns the next part of each key that starts with `prefix`.
Names parts_after(const std::string& prefix, const Names& keys) {
  Names parts;
  for (const std::string& key : keys) {
    if (!key.starts_with(prefix)) continue;
    const std::string part =
        key.substr(prefix.size(), key.find('.', prefix.size()) - prefix.size());
    if (!contains(parts, part)) parts.push_back(part);
  }
  return parts;
}

void check_section(const Node& section, const std::string& prefix, const Names& keys) {
  const Names allowed = parts_after(prefix, keys);
  if (allowed.empty()) return;
  for (const Node& child : section.children) {
    if (!section.is_map() || contains(allowed, child.name)) continue;
    for (const std::string& key : keys) {
      if (key == child.name && key.find('.') != std::string::npos) {
        child.fail("dots are for --set. In a file, nest the keys, as in search: {{trials: 32}}.");
      }
      if (key == child.name) child.fail("this key belongs at the top level.");
      if (!key.ends_with("." + child.name)) continue;
      child.fail("this key belongs under {}.", key.substr(0, key.size() - child.name.size() - 1));
    }
  }
  section.allow_only(allowed);
  for (const Node& child : section.children) check_section(child, child.key + ".", keys);
}

}  // namespace

const std::vector<engine::KeyInfo>& study_keys() {
  static const std::vector<engine::KeyInfo> all{
      {"name", "the file's name", "The study's name in the database."},
      {"seed", "`0`", "Decides the split, the proposals, initial weights, shuffles and dropout."},
      {"edition", "`2`; for a stored study, its own",
       "The [rules](studies.md#editions) by which the events are split and trained on."},
      {"model", "`mlp`", "The model family."},
      {"objective",
       "`auc` for two classes, `log_loss` for more, `rmse` for regression; for `bnn`, see "
       "[Objectives](bayesian-networks.md#objectives); `nll` for `likelihood`; for `gmm`, "
       "`log_likelihood`, or `bic` without validation events",
       "The validation metric that picks the best epoch and the best trial. A list gives a Pareto "
       "front too."},
      {"space", "every default", "The hyperparameters to search or fix."},
      {"data.path", "required",
       "A [data file](data.md), a glob, a [sample](data.md#samples), or a list of them."},
      {"data.classes", "none",
       "Instead of a path and a target: a map from each class to its files or samples."},
      {"data.tree", "the only one", "The tree of each ROOT file that names none."},
      {"data.labels", "none", "A second file with the targets of a pfile or a NumPy file."},
      {"data.cut", "none",
       "An [expression](expressions.md). Rows of which it is false are left out."},
      {"data.toy", "none",
       "For `likelihood`, instead of a path: `true` or a number draws events from the model."},
      {"data.target", "required for networks, unless the format marks one",
       "The column or expression to predict. A list is several quantities or, with `task: "
       "classification`, one-hot classes."},
      {"data.task", "from the target", "`classification` or `regression`."},
      {"data.signal",
       "the class called `signal`, `sig`, `s`, `1`, `true` or `yes`; else the one of less weight, "
       "but required under `physics`",
       "Of two classes, the one that `auc`, `average_precision` and cuts select. Of more, the one "
       "that a [selection](selections.md) keeps."},
      {"data.exact_classes", "`true`",
       "`false` joins classes whose names differ only in case or spacing."},
      {"data.features", "all other columns but identifiers and free text",
       "The input columns or expressions, in order."},
      {"data.ignore", "none", "Columns that are not inputs."},
      {"data.spectators", "none",
       "Columns or expressions that [the report](report.md) plots against the model's output. They "
       "are no inputs unless `data.features` lists them."},
      {"data.independent_of", "none",
       "A column or expression, such as a mass, that the background's scores are made "
       "[independent of](selections.md#independence-of-a-mass). It is no feature."},
      {"data.parameters", "none",
       "The [signal's parameters](selections.md#parameterised-networks), such as its mass. They "
       "are inputs, and `predict` takes their values."},
      {"data.luminosity", "none",
       "It multiplies each sample's [`cross_section`](selections.md#normalising-samples)."},
      {"data.types", "from the cells",
       "A map from columns to [their types](columns.md): `number`, `category`, `date`, `boolean`, "
       "`identifier` or `text`."},
      {"data.categorical", "none", "Columns whose type is `category`."},
      {"data.missing", "none", "Further cells that stand for a missing value, such as `[-999]`."},
      {"data.weight", "none",
       "The column or expression of event weights. Rows of weight 0 are left out."},
      {"data.negative_weights", "`keep`",
       "What training does with them: `keep` the sign, take the `absolute` value, or `ignore` the "
       "event. Scores always keep the sign."},
      {"data.balance_classes", "`false`",
       "Scales each class to the same total weight, in the loss and in every metric."},
      {"data.split.validation", "`0.2`", "The fraction of the events that scores trials."},
      {"data.split.test", "`0.2`", "The fraction that scores only the final answer."},
      {"data.split.folds", "none",
       "Cross-validates over this many folds, instead of a validation fraction."},
      {"data.split.seed", "`seed`",
       "Decides the split alone, so that studies with other seeds can share it and be merged."},
      {"data.split.group", "none", "A column whose equal values stay in one sample and fold."},
      {"data.split.shuffle", "`false`",
       "Splits at random even if the rows are in the order of a date."},
      {"data.split.time", "a date that the rows are in the order of",
       "A column of numbers or dates. Models are scored on later events than they train on."},
      {"data.split.event_number", "none",
       "A column of whole numbers. An event's fold is its number modulo `folds`."},
      {"data.copies", "`auto`",
       "Rows with equal features stay on one side of the split, unless they are equal by chance. "
       "`together` makes no such exception, and `apart` assigns every row by itself."},
      {"data.validation", "none", "Files of validation events, instead of a fraction."},
      {"data.test", "none", "Files of test events, instead of a fraction."},
      {"data.format", "detected",
       "The format of a text file: `csv`, `arff`, `fann`, `proben1` or `json`."},
      {"data.encoding", "UTF-8",
       "The [encoding](text-files.md#encodings) of text, such as `windows-1252`. A byte-order mark "
       "overrides it."},
      {"data.skip_lines", "detected", "The number of lines above the table."},
      {"data.header", "detected", "Whether the first line holds the names: `true` or `false`."},
      {"data.delimiter", "detected", "One character, `tab` or `space`."},
      {"data.decimal", "detected", R"(The decimal mark: `"."` or `","`.)"},
      {"search.method", fmt::format("`{}`", search::kDefaultMethod),
       "How configurations are proposed."},
      {"search.trials", "`256`; no limit for a grid, or with `seconds`",
       "Stops after this many trials in all. Raise it to continue a study."},
      {"search.seconds", "none",
       "Stops the search after this much time in all runs of the study together."},
      {"search.population", "by method", "Trials per generation."},
      {"search.growth", "none",
       "For hyperparameters that are whole numbers or widths, a factor for each generation, as in "
       "`{epochs: [1, 2, 4]}`. The last holds from then on."},
      {"search.presets", "none",
       "A list of maps from hyperparameters to values. The trials take them in turn, over what the "
       "controller proposes."},
      {"search.points", "`5`", "For `grid`: the values taken from a range without a step."},
      {"search.restart_after", "`3`",
       "For `hill_climb`: the generations without a better trial that end a climb."},
      {"search.random_fraction", "`0`",
       "For `tpe`: the fraction of its trials that are drawn at random, whatever the scores."},
      {"search.pruning", "`none`",
       "`halving` or `hyperband` stops a generation's worst trials early."},
      {"search.resource", "`epochs`",
       "What a round of pruning has a fraction of: `epochs` or `events`."},
      {"search.factor", "`3`",
       "One in this many trials survives a round, and gets this many times the resource."},
      {"search.rounds", "`3`; `8` for `pbt`", "The rounds in which a generation trains."},
      {"search.folds", "all",
       "How many of the folds each trial trains on. Finalists train on all."},
      {"search.keep_models", "`10`",
       "How many of the best trials keep their model. A Pareto front keeps all of its own."},
      {"search.checkpoint_seconds", "`30`", "How often the states of running chains are saved."},
      {"final.finalists", "`8`",
       "With a `final` section, this many of the best trials train again after the search."},
      {"final.finalists_by", "`score`",
       "`ensemble` takes as finalists the trials that add most to an ensemble, out of the whole "
       "search."},
      {"final.seeds", "`3`",
       "How many seeds each trains with, the one that it had in the search included."},
      {"final.ensemble", "`50`", "The most networks in the final model."},
      {"final.seconds", "none", "The time for all that, with what is left of `search.seconds`."},
      {"regression.positive", "`true` under a Poisson or Tweedie loss",
       "Keeps a [regression's](regression.md) predictions above 0."},
      {"regression.quantile", "none",
       "Predicts this quantile, between 0 and 1, and makes `quantile_loss` the objective."},
      {"physics.background_efficiency", "`0.01`", "Where `signal_efficiency` is read."},
      {"physics.signal_efficiency", "`0.5`", "Where `background_rejection` is read."},
      {"physics.signal_yield", "its weights' sum in all files",
       "The signal that is expected before any cut."},
      {"physics.background_yield", "likewise", "The background. Several keep their ratios."},
      {"physics.ams_regulariser", "`10`", "Added to the background in `ams`."},
  };
  return all;
}

void check_keys(const Node& root, const Names& family_keys) {
  Names keys = names_of(study_keys());
  keys.insert(keys.end(), family_keys.begin(), family_keys.end());
  check_section(root, "", keys);
}

}  // namespace lockstep::studies
