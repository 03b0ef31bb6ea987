# Every setting of the run, but for its machines.
run: acceptance
question: Is every GPU of this node fit for work?
gpu: all
repeats: 1
cache: warm
budget: 0.2
energy: false
timeout: 300.0
patience: 2.0
evidence: false
profile: false
sustain: 10.0
parts:
- workloads: [fma]
  libraries: [cupy]
  precisions: [fp32, fp64]
  threads: [all]
  sizes: {}
  large_sizes: {}
- workloads: [gemm]
  libraries: [cupy]
  precisions: [fp64]
  threads: [all]
  sizes:
    '*': [4096x4096x8192]
  large_sizes:
    '*': []
- workloads: [gemm]
  libraries: [cupy]
  precisions: [fp16]
  threads: [all]
  sizes:
    '*': [8192x8192x16384]
  large_sizes:
    '*': []
- workloads: [memory]
  libraries: [cupy]
  precisions: [fp64]
  threads: [all]
  sizes: {}
  large_sizes: {}
- workloads: [transfer]
  libraries: [cupy]
  variants: [upload-pinned, download-pinned]
  precisions: [fp32]
  threads: [all]
  sizes:
    '*': ['67108864']
  large_sizes:
    '*': []
