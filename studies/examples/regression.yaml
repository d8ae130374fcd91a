# Predicts the softer particle's momentum from the rest of a toy event, on a grid. The label is an
# input here, and being text it becomes a category. toy.yaml says how to write the events.
name: regression
seed: 1
data:
  path: toy.csv
  target: pt2
  weight: weight
space:
  hidden: [[], [16], [32, 32]]
  optimizer: [adam, sgd]
  momentum: [0, 0.9]
  learning_rate: {min: 1e-3, max: 1e-2, log: true}
  patience: 5
objective: rmse
search: {method: grid, points: 3}
