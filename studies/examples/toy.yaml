# Tells a toy signal from its background. Write the events first, from the repository's root:
#   lockstep generate -o studies/examples/toy.csv
name: toy
seed: 1
data:
  path: toy.csv
  target: label
  signal: signal
  weight: weight
space:
  hidden: {layers: {min: 1, max: 3}, width: {min: 8, max: 64, step: 8}}
  activation: [tanh, relu, silu]
  learning_rate: {min: 1e-4, max: 1e-1, log: true}
  epochs: 20
objective: auc
search: {method: hill_climb, trials: 128, population: 32}
