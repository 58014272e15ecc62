format: 1
data:
  path: shoppers.csv
  sha256: caf491cc6f42e2a9558a54d7dd7324475f4b24b01412b269ef8708eaa952e79e
  kept: false
settings:
  title: Shoppers
  author: null
  logo: null
  accent: '#1f4e79'
  noun: null
  value: yearly_spend
  labels: {}
  units: {}
  notes: null
  features:
  - age
  - annual_income
  - yearly_spend
  - visits
  - channel
  - joined
  describe: []
  ignore: []
  roles: {}
  weights: {}
  ordinal: {}
  asymmetric: []
  distance: euclidean
  prepare:
    codes: {}
    skew:
    - yearly_spend
    cap: true
    scale: standard
    fill: regression
    balance: true
    thin: false
    pca: null
  read:
    encoding: null
    sheet: null
    separator: null
    header: null
    decimal: null
    dayfirst: null
    missing: []
  rfm: null
  k:
  - 2
  - 3
  - 4
  - 5
  - 6
  algorithms:
  - kmeans
  - ward
  parameters: {}
  scores: null
  random_state: 0
choice:
  algorithm: kmeans
  k: 5
  parameters: {}
  numbers:
  - 0
  - 1
  - 2
  - 3
  - 3
  names:
    0: Regulars
  fingerprint: d412e0652ed59b46
versions:
  python: 3.11.7
  clusterlab: 0.1.0
  numpy: 2.4.6
  pandas: 3.1.2
  scipy: 1.17.1
  scikit-learn: 1.9.1
  numba: 0.68.1
