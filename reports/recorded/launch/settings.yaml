# Every setting of the run, but for its machines.
run: launch
question: Why is my Numba CUDA kernel so slow?
gpu: [0]
repeats: 1
cache: warm
budget: 0.2
energy: false
timeout: 300.0
patience: 2.0
evidence: true
profile: false
sustain: 0.0
parts:
- workloads: [launch]
  libraries: [numba]
  precisions: [fp64]
  threads: [all]
  sizes:
    '*': [100x1000]
  large_sizes:
    '*': []
- workloads: [launch]
  libraries: [numba]
  variants: [b-closed-form]
  precisions: [fp64]
  threads: [all]
  sizes:
    '*': [5000x10000]
  large_sizes:
    '*': []
- workloads: [launch]
  libraries: [numba-cuda]
  precisions: [fp64]
  threads: [all]
  sizes:
    '*': [100x1000, 5000x10000]
  large_sizes:
    '*': []
- workloads: [launch]
  libraries: [numba-cuda]
  variants: [a-loop-1, a-loop-2, a-loop-4, a-loop-8, a-loop-16, a-loop-32, a-loop-64,
    a-loop-128, a-loop-256, a-loop-512, a-loop-1024, b-closed-form-1, c-unused-loop-1]
  precisions: [fp64]
  threads: [all]
  sizes:
    '*': [5000x10000]
  large_sizes:
    '*': []
