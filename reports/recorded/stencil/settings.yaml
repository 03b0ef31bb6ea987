# Every setting of the run, but for its machines.
run: stencil
question: Does array syntax cost me bandwidth?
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
- workloads: [diff_y, laplace]
  libraries: [numpy, numba, julia, cupy]
  variants: [slices, out, fused, reads-twice, carries, tuned, parallel, streaming,
    loop, broadcast]
  precisions: [fp32]
  threads: [all]
  sizes:
    diff_y: [256x256, 256x65536]
    laplace: [256x256, 2048x2048]
  large_sizes:
    diff_y: []
    laplace: []
- workloads: [diff_y, laplace]
  libraries: [numpy, numba, julia, cupy]
  variants: [tuned, streaming]
  precisions: [fp32]
  threads: [all]
  sizes:
    '*': [8192x8192, 8191x8193]
  large_sizes:
    '*': []
- workloads: [laplace]
  libraries: [numba, cupy]
  variants: [slices, out, fused, reads-twice, carries, tuned, parallel, streaming,
    loop, broadcast]
  precisions: [fp32]
  threads: [all]
  sizes:
    '*': [512x512x512]
  large_sizes:
    '*': []
- workloads: [laplace]
  libraries: [cupy]
  variants: [tuned]
  precisions: [fp64]
  threads: [all]
  sizes:
    '*': [512x512x512]
  large_sizes:
    '*': []
- workloads: [diff_y, laplace]
  libraries: [torch-cuda]
  variants: [compiled]
  precisions: [fp32]
  threads: [all]
  sizes:
    diff_y: [256x65536]
    laplace: [512x512x512]
  large_sizes:
    diff_y: []
    laplace: []
- workloads: [copy]
  libraries: [cupy]
  variants: [tuned]
  precisions: [fp32]
  threads: [all]
  sizes:
    '*': [256x65536, 8192x8192, 8191x8193, 512x512x512]
  large_sizes:
    '*': []
- workloads: [copy]
  libraries: [cupy]
  variants: [tuned]
  precisions: [fp64]
  threads: [all]
  sizes:
    '*': [512x512x512]
  large_sizes:
    '*': []
