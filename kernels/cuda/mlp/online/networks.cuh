// These networks keep their first layer, or all layers, in registers. Like OnlineLayers<0>, each
// takes an event through forward(), and then gives its outputs or takes a training step.
#pragma once

#include "kernels/cuda/mlp/online/layers.cuh"
#include "kernels/cuda/mlp/online/registers.cuh"

namespace lockstep::kernels {

template <OnlineVariant kVariant>
class FirstInRegisters {
 public:
  __device__ FirstInRegisters(const MlpJob& job, const OnlineLayout& layout)
      : job_(job), rest_(job, layout), units_(job.shape.layers[0].outputs) {}

  __device__ __forceinline__ void import() {
    first_.import(job_);
    rest_.import();
  }

  __device__ __forceinline__ void export_to_job(const float* inputs) {
    first_.export_to(job_, inputs);
    rest_.export_to_job(inputs);
  }

  __device__ __forceinline__ void forward(StagedEvent event, const AnyActivationOp& op) {
    float z[kVariant.units];
    Response<float> activations[kVariant.units];
    first_.sum(event.inputs, z);
    op.apply(z, activations, 0, own_unit<kVariant>(0), kVariant.lanes);
#pragma unroll
    for (int slot = 0; slot < kVariant.units; ++slot) {
      const int unit = own_unit<kVariant>(slot);
      if (unit >= units_) continue;
      rest_.values(0)[unit] = activations[slot].value;
      rest_.deltas(0)[unit] = activations[slot].slope;
    }
    rest_.forward(event, op);
  }

  __device__ float output(int index) const { return rest_.output(index); }

  __device__ __forceinline__ float train_step(const EventView& train, StagedEvent event,
                                              const Step& step) {
    const float loss = rest_.train_step(train, event, step);
    float deltas[kVariant.units];
#pragma unroll
    for (int slot = 0; slot < kVariant.units; ++slot) {
      const int unit = own_unit<kVariant>(slot);
      deltas[slot] = unit < units_ ? rest_.deltas(0)[unit] : 0;
    }
    first_.train_step(deltas, step);
    return loss;
  }

 private:
  const MlpJob& job_;
  RegisterLayer<kVariant> first_;
  OnlineLayers<1> rest_;
  int units_;
};

template <OnlineVariant kVariant>
class AllInRegisters {
 public:
  __device__ AllInRegisters(const MlpJob& job, const OnlineLayout& /*layout*/)
      : job_(job), loss_(job.recipe.loss) {}

  __device__ __forceinline__ void import() {
    first_.import(job_);
    last_.import(job_);
  }

  __device__ __forceinline__ void export_to_job(const float* inputs) {
    first_.export_to(job_, inputs);
    last_.export_to(job_);
  }

  template <class Function>
  __device__ __forceinline__ void forward(StagedEvent event, const ActivationOp<Function>& op) {
    label_ = *reinterpret_cast<const float2*>(event.labels);  // This load starts early.
    float values[kVariant.units];
    Response<float> activations[kVariant.units];
    first_.sum(event.inputs, values);
    op.apply(values, activations, 0, own_unit<kVariant>(0), kVariant.lanes);
#pragma unroll
    for (int slot = 0; slot < kVariant.units; ++slot) {
      values[slot] = activations[slot].value;
      derivatives_[slot] = activations[slot].slope;
    }
    output_ = last_.sum(values);
  }

  __device__ float output(int /*index*/) const { return output_; }

  __device__ __forceinline__ float train_step(const EventView& train, StagedEvent /*event*/,
                                              const Step& step) {
    const Head head = train.head == Head::kBinary ? Head::kBinary : Head::kRegression;
    const float loss = loss_.differentiate<OnlineMath>(head, {&output_, 1, 1}, &label_.y);
    last_.train_step(label_.x * output_, step, derivatives_);
    first_.train_step(derivatives_, step);
    return label_.x * loss;
  }

 private:
  const MlpJob& job_;
  Loss loss_;
  RegisterLayer<kVariant> first_;
  SingleOutputLayer<kVariant> last_;
  float derivatives_[kVariant.units];
  float output_;
  float2 label_;  // x is the weight and y the target.
};

}  // namespace lockstep::kernels
