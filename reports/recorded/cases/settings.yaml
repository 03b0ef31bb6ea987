# Every setting of the run, but for its machines.
run: cases
question: What do the axes of an FFT, and cuFFT's FFTW interface, cost?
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
- workloads: [fft]
  libraries: [cupy, torch-cuda, jax-cuda]
  precisions: [fp32]
  threads: [all]
  sizes:
    '*': [512x512x16]
  large_sizes:
    '*': []
  parameters:
    axes: ['0', '1']
- workloads: [fft]
  libraries: [cupy]
  variants: [call, planned, in-place, padded-rows]
  precisions: [fp32]
  threads: [all]
  sizes:
    '*': [512x512b16]
  large_sizes:
    '*': []
- workloads: [rfft]
  libraries: [cufftw, cupy]
  variants: [planned, pageable, pinned]
  precisions: [fp32]
  threads: [all]
  sizes:
    '*': [512b4096]
  large_sizes:
    '*': []
