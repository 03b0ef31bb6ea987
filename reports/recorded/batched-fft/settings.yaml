# Every setting of the run, but for its machines.
run: batched-fft
question: Why is cuFFT slower than FFTW when the data starts and ends on the host?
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
- workloads: [rfft]
  libraries: [pyfftw, cupy]
  variants: [planned, pageable, pinned, overlapped, mapped]
  precisions: [fp32]
  threads: [all]
  sizes:
    '*': [512b64, 512b512, 512b4096, 512b32768]
  large_sizes:
    '*': []
- workloads: [rfft]
  libraries: [scipy, mkl, cufftw]
  precisions: [fp32]
  threads: [all]
  sizes:
    '*': [512b64, 512b512, 512b4096, 512b32768]
  large_sizes:
    '*': []
- workloads: [rfft]
  libraries: [cupy]
  variants: [looped]
  precisions: [fp32]
  threads: [all]
  sizes:
    '*': [512b64, 512b512, 512b4096]
  large_sizes:
    '*': []
- workloads: [transfer]
  libraries: [cupy]
  precisions: [fp32]
  threads: [all]
  sizes:
    '*': ['1024', '8192', '65536', '524288', '4194304', '33554432', '268435456']
  large_sizes:
    '*': []
