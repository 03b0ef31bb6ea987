question: Why is my FFT slower here than there, and what is the fastest way to convolve?
precisions: fp32
parts:
  # The ways to call one transform.
  - workloads: [fft, ifft, rfft]
    libraries: [scipy, mkl, cupy]
    variants: [call, promoted, planned]
    sizes: [200x200, 1000x1000, 4000x4000]
  - workloads: fft
    libraries: [cupy, torch-cuda]
    variants: [call, plan-each-call, no-pool]
    sizes: [200x200, 1000x1000, 4000x4000]
  # FFTW's planning efforts. PATIENT plans for minutes at larger sizes.
  - workloads: fft
    libraries: [numpy, pyfftw]
    variants: [call, estimate, planned, plan-each-call]
    sizes: [200x200, 1000x1000]
  - workloads: fft
    libraries: pyfftw
    variants: [estimate, planned, patient]
    sizes: 64x64
  # A power of two and a prime, beside the smooth sizes above.
  - workloads: fft
    libraries: [scipy, mkl, cupy]
    variants: call
    sizes: [64x64, 1009x1009, 1024x1024, 4001x4001, 4096x4096]
  - workloads: fft
    libraries: cupy
    variants: planned
    sizes: [64x64, 1009x1009, 1024x1024, 4001x4001, 4096x4096]
  # The batch on the first axis, and on the last.
  - workloads: fft
    libraries: [scipy, mkl, cupy]
    variants: [call, batch-last]
    sizes: 512b4096
  - workloads: convolve
    libraries: [scipy, pyfftw, numba, cupy]
    sizes: [200x200k31, 1000x1000k3, 1000x1000k9, 1000x1000k31, 1000x1000k63, 4000x4000k31]
  # Our own kernels beside cuFFT with a kept plan, and the filters as people write them.
  - workloads: [fft, filter, rfilter]
    libraries: cupy
    variants: [planned, two-pass, fused]
    precisions: [fp32, fp64]
    sizes: &large [1000x1000, 2048x2048, 4000x4000, 4096x4096, 8192x8192]
  - workloads: [filter, rfilter]
    libraries: cupy
    variants: call
    sizes: *large
