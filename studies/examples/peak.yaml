# A peak with a radiative tail over a falling background, in events drawn from the model itself.
# After the fit come profile intervals, and 200 pseudo-experiments that check the errors.
model: likelihood
data: {toy: true}
observables:
  mass: {min: 100, max: 160}
parameters:
  peak: {value: 125, min: 110, max: 140}
  width: {value: 2, min: 0.5, max: 6}
  knee: {value: 1.5, min: 0.5, max: 4, constraint: {mean: 1.5, sigma: 0.1}}
  slope: {value: -0.03, min: -0.2, max: 0.1}
  signal: {value: 600, min: 0, max: 10000}
  background: {value: 4000, min: 0, max: 10000}
species:
  - yield: signal
    pdf: {crystal_ball: {x: mass, mean: peak, sigma: width, alpha: knee, n: 5}}
  - yield: background
    pdf: {exponential: {x: mass, slope: slope}}
search: {method: random, trials: 16}
toys: {count: 200}
