// Three ways to hold a network that learns from one event at a time. Each takes an event through
// forward(), and then gives its outputs or learns from it.
#pragma once

#include "kernels/cuda/mlp/online/layers.cuh"
#include "kernels/cuda/mlp/online/registers.cuh"

namespace lockstep::kernels {

class AllShared {
 public:
  __device__ AllShared(const MlpJob& job, const OnlinePlan& plan) : layers_(job, plan) {}

  __device__ void import() const { layers_.import(); }
  __device__ void export_to_job(const float* inputs) const { layers_.export_to_job(inputs); }

  __device__ __forceinline__ void forward(StagedEvent event, const AnyResponder& responder) const {
    layers_.forward(event.inputs, responder);
  }

  __device__ float output(int index) const { return layers_.outputs()[index]; }

  __device__ __forceinline__ float learn(const EventView& train, StagedEvent event,
                                         const Step& step) const {
    return layers_.learn(train, event, step);
  }

 private:
  OnlineLayers<0> layers_;
};

template <OnlineClass kClass>
class FirstInRegisters {
 public:
  __device__ FirstInRegisters(const MlpJob& job, const OnlinePlan& plan)
      : job_(job), rest_(job, plan), units_(job.shape.layers[0].outputs) {}

  __device__ __forceinline__ void import() {
    first_.import(job_);
    rest_.import();
  }

  __device__ __forceinline__ void export_to_job(const float* inputs) {
    first_.export_to(job_, inputs);
    rest_.export_to_job(inputs);
  }

  __device__ __forceinline__ void forward(StagedEvent event, const AnyResponder& responder) {
    float z[kClass.units];
    Response<float> responses[kClass.units];
    first_.sum(event.inputs, z);
    responder.respond(z, responses, 0, own_unit<kClass>(0), kClass.lanes);
#pragma unroll
    for (int slot = 0; slot < kClass.units; ++slot) {
      const int unit = own_unit<kClass>(slot);
      if (unit >= units_) continue;
      rest_.values(0)[unit] = responses[slot].value;
      rest_.deltas(0)[unit] = responses[slot].slope;
    }
    rest_.forward(event.inputs, responder);
  }

  __device__ float output(int index) const { return rest_.outputs()[index]; }

  __device__ __forceinline__ float learn(const EventView& train, StagedEvent event,
                                         const Step& step) {
    const float loss = rest_.learn(train, event, step);
    float deltas[kClass.units];
#pragma unroll
    for (int slot = 0; slot < kClass.units; ++slot) {
      const int unit = own_unit<kClass>(slot);
      deltas[slot] = unit < units_ ? rest_.deltas(0)[unit] : 0;
    }
    first_.learn(deltas, step);
    return loss;
  }

 private:
  const MlpJob& job_;
  RegisterLayer<kClass> first_;
  OnlineLayers<1> rest_;
  int units_;
};

template <OnlineClass kClass>
class AllInRegisters {
 public:
  __device__ AllInRegisters(const MlpJob& job, const OnlinePlan& /*plan*/)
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
  __device__ __forceinline__ void forward(StagedEvent event, const Responder<Function>& responder) {
    label_ = *reinterpret_cast<const float2*>(event.labels);  // long before it is needed
    float values[kClass.units];
    Response<float> responses[kClass.units];
    first_.sum(event.inputs, values);
    responder.respond(values, responses, 0, own_unit<kClass>(0), kClass.lanes);
#pragma unroll
    for (int slot = 0; slot < kClass.units; ++slot) {
      values[slot] = responses[slot].value;
      slopes_[slot] = responses[slot].slope;
    }
    output_ = last_.sum(values);
  }

  __device__ float output(int /*index*/) const { return output_; }

  __device__ __forceinline__ float learn(const EventView& train, StagedEvent /*event*/,
                                         const Step& step) {
    const Head head = train.head == Head::kBinary ? Head::kBinary : Head::kRegression;
    const float loss = loss_.differentiate<QuickMath>(head, {&output_, 1, 1}, &label_.y);
    last_.learn(label_.x * output_, step, slopes_);
    first_.learn(slopes_, step);
    return label_.x * loss;
  }

 private:
  const MlpJob& job_;
  Loss loss_;
  RegisterLayer<kClass> first_;
  LoneOutput<kClass> last_;
  float slopes_[kClass.units];
  float output_;
  float2 label_;  // the weight and the target
};

}  // namespace lockstep::kernels
