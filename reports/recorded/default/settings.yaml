# Every setting of the run, but for its machines.
run: default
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
- workloads: [gemm, fft, ifft, rfft, irfft, diff_y, laplace, copy, triad]
  libraries: [numpy, scipy, pyfftw, numba, cupy]
  precisions: [fp32, fp64]
  threads: [all]
  sizes:
    gemm: ['64', '256', '1000', '2048']
    fft: [200x200, 1000x1000, 4000x4000, 512b4096]
    ifft: [200x200, 1000x1000, 512b4096]
    rfft: [200x200, 1000x1000, 512b4096]
    irfft: [200x200, 1000x1000, 512b4096]
    diff_y: [256x256, 256x65536]
    laplace: [256x256, 2048x2048]
    copy: [256x65536]
  large_sizes:
    gemm: ['4096', '8192']
    fft: []
    ifft: [4000x4000]
    rfft: [4000x4000]
    irfft: [4000x4000]
    diff_y: []
    laplace: [512x512x512]
    copy: [512x512x512]
