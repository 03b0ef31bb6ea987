# Every setting of the run, but for its machines.
run: fft-kernels
question: Why is my FFT slower here than there, and what is the fastest way to convolve?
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
libraries: [cupy]
parts:
- workloads: [fft]
  libraries: [cupy]
  variants: [call, promoted, planned]
  precisions: [fp32]
  threads: [all]
  sizes:
    '*': [1000x1000, 2048x2048, 4000x4000, 4096x4096, 8192x8192]
  large_sizes:
    '*': []
- workloads: [fft]
  libraries: [cupy]
  variants: [call, plan-each-call, no-pool]
  precisions: [fp32]
  threads: [all]
  sizes:
    '*': [1000x1000, 2048x2048, 4000x4000, 4096x4096, 8192x8192]
  large_sizes:
    '*': []
- workloads: [fft]
  libraries: [cupy]
  variants: [call, estimate, planned, plan-each-call]
  precisions: [fp32]
  threads: [all]
  sizes:
    '*': [1000x1000, 2048x2048, 4000x4000, 4096x4096, 8192x8192]
  large_sizes:
    '*': []
- workloads: [fft]
  libraries: [cupy]
  variants: [estimate, planned, patient]
  precisions: [fp32]
  threads: [all]
  sizes:
    '*': [1000x1000, 2048x2048, 4000x4000, 4096x4096, 8192x8192]
  large_sizes:
    '*': []
- workloads: [fft]
  libraries: [cupy]
  variants: [call]
  precisions: [fp32]
  threads: [all]
  sizes:
    '*': [1000x1000, 2048x2048, 4000x4000, 4096x4096, 8192x8192]
  large_sizes:
    '*': []
- workloads: [fft]
  libraries: [cupy]
  variants: [planned]
  precisions: [fp32]
  threads: [all]
  sizes:
    '*': [1000x1000, 2048x2048, 4000x4000, 4096x4096, 8192x8192]
  large_sizes:
    '*': []
- workloads: [fft]
  libraries: [cupy]
  variants: [call, batch-last]
  precisions: [fp32]
  threads: [all]
  sizes:
    '*': [1000x1000, 2048x2048, 4000x4000, 4096x4096, 8192x8192]
  large_sizes:
    '*': []
- workloads: [fft, filter, rfilter]
  libraries: [cupy]
  variants: [planned, two-pass, fused]
  precisions: [fp32, fp64]
  threads: [all]
  sizes:
    '*': [1000x1000, 2048x2048, 4000x4000, 4096x4096, 8192x8192]
  large_sizes:
    '*': []
- workloads: [filter, rfilter]
  libraries: [cupy]
  variants: [call]
  precisions: [fp32]
  threads: [all]
  sizes:
    '*': [1000x1000, 2048x2048, 4000x4000, 4096x4096, 8192x8192]
  large_sizes:
    '*': []
