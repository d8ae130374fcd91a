# The Z peak in two channels, each smeared by its own resolution. The events are CMS's, from
# CERN Open Data record 545.
model: likelihood
data: {path: Zmumu_Run2011A_masses.csv}
observables: {M: {min: 60, max: 120}}
parameters:
  mass: {value: 91, min: 85, max: 95}
  sigma: {value: 1, min: 0.3, max: 5}
  ratio: {value: 1.5, min: 0.5, max: 4}
  slope: {value: -0.05, min: -0.3, max: 0.1}
  s_central: {value: 3000, min: 0, max: 20000}
  s_forward: {value: 6000, min: 0, max: 20000}
  b_central: {value: 300, min: 0, max: 5000}
  b_forward: {value: 600, min: 0, max: 5000}
channels:
  central:
    cut: abs(eta1) < 1.2 && abs(eta2) < 1.2
    species:
      - yield: s_central
        pdf:
          convolution:
            pdf: {breit_wigner: {x: M, mean: mass, width: 2.495}}
            resolution: {gaussian: {x: M, mean: 0, sigma: sigma}}
      - {yield: b_central, pdf: {exponential: {x: M, slope: slope}}}
  forward:
    cut: abs(eta1) >= 1.2 || abs(eta2) >= 1.2
    species:
      - yield: s_forward
        pdf:
          convolution:
            pdf: {breit_wigner: {x: M, mean: mass, width: 2.495}}
            resolution: {gaussian: {x: M, mean: 0, sigma: sigma * ratio}}
      - {yield: b_forward, pdf: {exponential: {x: M, slope: slope}}}
search: {trials: 1}
