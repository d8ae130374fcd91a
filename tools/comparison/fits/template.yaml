# The Upsilon(1S) as a template, over a background of the user's own formula. The events are CMS's,
# from CERN Open Data record 545.
model: likelihood
data: {path: peakdata3.csv.gz}
observables: {M: {min: 9.0, max: 9.7}}
parameters:
  power: {value: 3, min: -20, max: 20}
  signal: {value: 8000, min: 0, max: 30000}
  background: {value: 11000, min: 0, max: 30000}
species:
  - yield: signal
    pdf: {template: {x: M, counts: [0, 0, 0, 1, 5, 22, 69, 155, 227, 220, 140, 62, 20, 4]}}
  - {yield: background, pdf: {formula: {x: M, expression: (M / 9.35)^power}}}
search: {trials: 1}
