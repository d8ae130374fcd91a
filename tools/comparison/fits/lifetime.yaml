# Decays and prompt events, each measured with its own error.
model: likelihood
data: {toy: true}
observables:
  t: {min: -3, max: 12}
  dt: {min: 0.1, max: 0.6}
parameters:
  tau: {value: 1.5, min: 0.5, max: 4}
  bias: {value: 0.1, min: -1, max: 1}
  scale: {value: 1.2, min: 0.5, max: 3}
  decays: {value: 6000, min: 0, max: 20000}
  prompt: {value: 4000, min: 0, max: 20000}
species:
  - yield: decays
    pdf:
      product:
        - smeared_decay: {x: t, lifetime: tau, mean: bias * dt, sigma: scale * dt}
        - gaussian: {x: dt, mean: 0.25, sigma: 0.1}
  - yield: prompt
    pdf:
      product:
        - gaussian: {x: t, mean: bias * dt, sigma: scale * dt}
        - gaussian: {x: dt, mean: 0.35, sigma: 0.15}
search: {trials: 1}
