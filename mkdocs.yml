site_name: gprior
site_description: Exact and fast Bayesian model averaging in linear regression
theme:
  name: readthedocs
  highlightjs: false
use_directory_urls: false
nav:
  - Tutorial: index.md
  - The model: model.md
  - Choosing a prior: priors.md
  - Formulas and data: data.md
  - Reading files: files.md
  - Enumeration and sampling: search.md
  - Results and prediction: results.md
  - Sensitivity and validation: sensitivity.md
  - Tables, plots and reports: publishing.md
  - Saving a fit: saving.md
  - scikit-learn: sklearn.md
  - Command line: cli.md
  - API: api.md
  - Coming from R or Stata: coming-from.md
  - Limits: limits.md
  - Benchmarks: benchmarks.md
  - The papers reproduced: replication.md
  - Architecture: architecture.md
