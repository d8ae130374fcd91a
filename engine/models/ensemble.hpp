// An Ensemble predicts the weighted mean of several models' predictions, under its calibration.
#pragma once

#include "engine/calibration/calibration.hpp"

namespace lockstep::engine {

// The members of an ensemble that have this interface and equal preprocessing share their inputs.
class EncodedPredictor {
 public:
  virtual ~EncodedPredictor() = default;

  virtual const Preprocessing& preprocessing() const = 0;
  // Returns Model::predictions for the rows that preprocessing() turns into these inputs.
  virtual Predictions predictions_of(std::span<const float> inputs) const = 0;
};

class Ensemble final : public Model, public QuantilePredictor, public NetworkExport {
 public:
  static constexpr const char* kFamilyName = "ensemble";
  static constexpr int kAnyFold = -2;

  struct Member {
    std::shared_ptr<const Model> model;
    double weight = 1;      // Only the weights' ratios matter.
    int fold = 0;           // It did not train on this fold's events.
    bool is_refit = false;  // If set, it trained on events of every fold.
  };

  Ensemble(Target target, std::vector<Member> members, Calibration calibration = {});
  static std::unique_ptr<Ensemble> from_json(const Json& json);

  // The column that its scores are independent of comes last.
  Table features() const override;
  Table predict(const Table& features) const override { return predict_by_fold(features, {}, {}); }
  Table predict_quantiles(const Table& features, std::span<const double> levels) const override {
    return predict_by_fold(features, {}, levels);
  }
  Predictions predictions(const Table& features) const override;
  Names input_warnings(const Table& features) const override;
  Metrics score(Sample sample) const override;
  std::vector<NetworkGroup> networks() const override { return networks_of(kAnyFold); }
  Json json() const override;

  const Target& target() const { return target_; }
  const std::vector<Member>& members() const { return members_; }
  const Calibration& calibration() const { return calibration_; }
  // These predict each row by the members of its own fold, or as a new one if that is kAnyFold or
  // there are no folds. A row whose fold has no members is NaN. The second applies no calibration.
  Table predict_by_fold(const Table& features, std::span<const int> folds,
                        std::span<const double> levels) const;
  Predictions mean_predictions(const Table& features, std::span<const int> folds) const;
  // These two return what predicts a row of that fold.
  std::vector<Member> members_of(int fold) const;
  std::vector<NetworkGroup> networks_of(int fold) const;

  // It may write some rows' predictions by one fold's members, and returns whether it has.
  using Delegate = std::function<bool(const Ensemble&, int fold, const Table& features,
                                      std::span<const size_t> rows, Predictions& all)>;
  void delegate(Delegate to) { delegate_ = std::move(to); }

 private:
  // If some members were refitted, only those predict new rows.
  bool predicts(const Member& member, int fold) const {
    return fold == kAnyFold ? member.is_refit == has_refits_ : member.fold == fold;
  }
  Predictions calibrated(const Table& features, std::span<const int> folds) const;
  Predictions mean_of(const Table& features, int fold) const;

  Target target_;
  std::vector<Member> members_;
  Calibration calibration_;
  bool has_refits_;
  Delegate delegate_;
  // An entry lists the members with one preprocessing, or else one that is no EncodedPredictor.
  std::vector<std::vector<size_t>> sharing_inputs_;
};

}  // namespace lockstep::engine
