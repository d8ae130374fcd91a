# docs/reference/controllers.md compares the controllers on this space. Give the table with
# --set data.path=FILE.
data: {target: y, split: {validation: 0.25, test: 0}}
space:
  hidden: {layers: {min: 1, max: 3}, width: {min: 8, max: 48, step: 8}}
  activation: [relu, silu, selu, tanh, sigmoid]
  optimizer: [adam, sgd]
  momentum: {min: 0, max: 0.95}
  learning_rate: {min: 1e-4, max: 0.3, log: true}
  weight_decay: {min: 1e-4, max: 1, log: true}
  dropout: {min: 0, max: 0.4, step: 0.1}
  batch_size: [32, 64, 128, 256]
  scaling: [standard, robust, quantile, decorrelate]
  epochs: 9
