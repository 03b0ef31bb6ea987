# Every setting of the run, but for its machines.
run: crossover
gpu: [0]
repeats: 1
cache: warm
budget: 0.1
energy: false
timeout: 300.0
patience: 0.1
evidence: true
profile: false
sustain: 0.0
libraries: [numpy, cupy]
parts:
- workloads: [gemm]
  libraries: [numpy, cupy]
  precisions: [fp32]
  threads: [all]
  sizes:
    '*': [crossover]
  large_sizes:
    '*': []
