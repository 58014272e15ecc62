format: 1
data:
  path: ../members.csv
  sha256: 44d62c38f54535aad07bb58d963562bb08ae61ac60b2bfbd08d2ebe448bc84fd
  kept: false
settings:
  title: null
  author: null
  logo: null
  accent: '#1f4e79'
  noun: null
  value: null
  labels: {}
  units: {}
  notes: null
  features: null
  describe: []
  ignore: []
  roles: {}
  weights: {}
  ordinal: {}
  asymmetric: []
  distance: euclidean
  prepare: true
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
  - 7
  - 8
  - 9
  - 10
  - 11
  - 12
  algorithms: null
  parameters: {}
  scores: null
  random_state: 0
choice:
  algorithm: ward
  k: 5
  parameters: {}
  numbers:
  - 0
  - 1
  - 2
  - 3
  - 2
  issued: 0
  names:
    2: Lapsing
    0: Regulars
  fingerprint: af5951fc1d554f06
versions:
  python: 3.11.7
  clusterlab: 0.1.0
  numpy: 2.4.6
  pandas: 3.1.2
  scipy: 1.17.1
  scikit-learn: 1.9.1
  numba: 0.68.1
