# Every setting of the run, but for its machines.
run: heat
question: Why is my time loop slow?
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
- workloads: [heat]
  libraries: [numpy, numba, jax, cupy]
  precisions: [fp32]
  threads: [all]
  sizes:
    '*': [1024x1024]
  large_sizes:
    '*': []
  parameters: {boundary: periodic}
- workloads: [heat]
  libraries: [numba, cupy, jax-cuda]
  precisions: [fp32]
  threads: [all]
  sizes:
    '*': [8192x8192]
  large_sizes:
    '*': []
  parameters: {boundary: periodic}
- workloads: [heat]
  libraries: [cupy, jax-cuda]
  precisions: [fp32]
  threads: [all]
  sizes:
    '*': [512x512x512]
  large_sizes:
    '*': []
  parameters: {boundary: periodic}
- workloads: [heat]
  libraries: [torch-cuda]
  variants: [compiled]
  precisions: [fp32]
  threads: [all]
  sizes:
    '*': [8192x8192]
  large_sizes:
    '*': []
  parameters: {boundary: periodic}
- workloads: [heat]
  libraries: [cupy]
  variants: [each-step, fused-steps]
  precisions: [fp64]
  threads: [all]
  sizes:
    '*': [8192x8192]
  large_sizes:
    '*': []
  parameters: {boundary: periodic}
- workloads: [copy]
  libraries: [cupy]
  variants: [tuned]
  precisions: [fp32]
  threads: [all]
  sizes:
    '*': [8192x8192, 512x512x512]
  large_sizes:
    '*': []
- workloads: [copy]
  libraries: [cupy]
  variants: [tuned]
  precisions: [fp64]
  threads: [all]
  sizes:
    '*': [8192x8192]
  large_sizes:
    '*': []
