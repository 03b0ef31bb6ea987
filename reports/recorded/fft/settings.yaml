# Every setting of the run, but for its machines.
run: fft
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
parts:
- workloads: [fft, ifft, rfft]
  libraries: [scipy, mkl, cupy]
  variants: [call, promoted, planned]
  precisions: [fp32]
  threads: [all]
  sizes:
    '*': [200x200, 1000x1000, 4000x4000]
  large_sizes:
    '*': []
- workloads: [fft]
  libraries: [cupy, torch-cuda]
  variants: [call, plan-each-call, no-pool]
  precisions: [fp32]
  threads: [all]
  sizes:
    '*': [200x200, 1000x1000, 4000x4000]
  large_sizes:
    '*': []
- workloads: [fft]
  libraries: [numpy, pyfftw]
  variants: [call, estimate, planned, plan-each-call]
  precisions: [fp32]
  threads: [all]
  sizes:
    '*': [200x200, 1000x1000]
  large_sizes:
    '*': []
- workloads: [fft]
  libraries: [pyfftw]
  variants: [estimate, planned, patient]
  precisions: [fp32]
  threads: [all]
  sizes:
    '*': [64x64]
  large_sizes:
    '*': []
- workloads: [fft]
  libraries: [scipy, mkl, cupy]
  variants: [call]
  precisions: [fp32]
  threads: [all]
  sizes:
    '*': [64x64, 1009x1009, 1024x1024, 4001x4001, 4096x4096]
  large_sizes:
    '*': []
- workloads: [fft]
  libraries: [cupy]
  variants: [planned]
  precisions: [fp32]
  threads: [all]
  sizes:
    '*': [64x64, 1009x1009, 1024x1024, 4001x4001, 4096x4096]
  large_sizes:
    '*': []
- workloads: [fft]
  libraries: [scipy, mkl, cupy]
  variants: [call, batch-last]
  precisions: [fp32]
  threads: [all]
  sizes:
    '*': [512b4096]
  large_sizes:
    '*': []
- workloads: [convolve]
  libraries: [scipy, pyfftw, numba, cupy]
  precisions: [fp32]
  threads: [all]
  sizes:
    '*': [200x200k31, 1000x1000k3, 1000x1000k9, 1000x1000k31, 1000x1000k63, 4000x4000k31]
  large_sizes:
    '*': []
