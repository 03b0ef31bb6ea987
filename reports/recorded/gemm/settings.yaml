# Every setting of the run, but for its machines.
run: gemm
question: From what size does the GPU win a matrix product, at the same precision?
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
- workloads: [gemm]
  libraries: [numpy, mkl, julia, cupy]
  precisions: [fp32, fp64]
  threads: [all]
  sizes:
    '*': ['16', '24', '32', '48', '64', '96', '128', '192', '256', '384', '512', '768',
      '1000', '1500', '2048']
  large_sizes:
    '*': ['3000', '4096', '6000', '10000']
- workloads: [gemm]
  libraries: [torch, torch-cuda]
  precisions: [fp32, fp64]
  threads: [all]
  sizes:
    '*': ['64', '256', '1000']
  large_sizes:
    '*': ['4096']
- workloads: [gemm]
  libraries: [jax]
  precisions: [fp32, fp64]
  threads: [all]
  sizes:
    '*': ['1000']
  large_sizes:
    '*': []
- workloads: [gemm]
  libraries: [cupy]
  variants: [preallocated, split]
  precisions: [fp32]
  threads: [all]
  sizes:
    '*': ['4096', '8192']
  large_sizes:
    '*': []
- workloads: [gemm]
  libraries: [cupy]
  precisions: [tf32, fp16]
  threads: [all]
  sizes:
    '*': ['1000', '4096', '10000']
  large_sizes:
    '*': []
- workloads: [gemm]
  libraries: [torch-cuda]
  precisions: [tf32, fp16]
  threads: [all]
  sizes:
    '*': ['1000', '4096']
  large_sizes:
    '*': []
- workloads: [gemm]
  libraries: [cupy, torch-cuda, jax-cuda]
  precisions: [bf16]
  threads: [all]
  sizes:
    '*': ['4096']
  large_sizes:
    '*': []
- workloads: [gemm]
  libraries: [cupy, torch-cuda]
  precisions: [fp8]
  threads: [all]
  sizes:
    '*': ['4096']
  large_sizes:
    '*': []
  parameters: {transpose: NT}
- workloads: [gemm]
  libraries: [numpy, mkl, julia, cupy]
  variants: [allocating]
  precisions: [fp32]
  threads: [all]
  sizes:
    '*': ['64', '1000']
  large_sizes:
    '*': []
- workloads: [gemm]
  libraries: [numpy, mkl, julia, cupy]
  precisions: [fp32]
  threads: [all]
  sizes:
    '*': [10000x64x64, 64x64x10000, 2048x2048x64]
  large_sizes:
    '*': []
- workloads: [gemm]
  libraries: [numpy, mkl, julia]
  precisions: [fp32]
  threads: [1]
  sizes:
    '*': ['16', '64', '256', '1000']
  large_sizes:
    '*': []
