# A limit from toys, on a peak of a few events.
model: likelihood
data: {toy: true}
observables: {x: {min: 0, max: 10}}
parameters:
  slope: {value: -0.2, min: -2, max: 1}
  signal: {value: 3, min: 0, max: 60}
  background: {value: 60, min: 0, max: 300}
species:
  - {yield: signal, pdf: {gaussian: {x: x, mean: 5, sigma: 0.3}}}
  - {yield: background, pdf: {exponential: {x: x, slope: slope}}}
fit: {limit: signal, test_toys: 10000}
search: {trials: 1}
