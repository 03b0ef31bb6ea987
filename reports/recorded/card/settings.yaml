# Every setting of the run, but for its machines.
run: card
question: What does each array operation cost on this card?
gpu: [0]
repeats: 1
cache: warm
budget: 0.04
energy: false
timeout: 300.0
patience: 2.0
evidence: false
profile: false
sustain: 0.0
parts:
- workloads: [operation]
  libraries: [cupy]
  precisions: [fp64]
  threads: [all]
  sizes:
    '*': [8x8]
  large_sizes:
    '*': []
  parameters:
    call: [add, scalar, slices, slices_3d, broadcast, transposed, copy, store_slices,
      divide, square, hypot, exp, sin, power, where, clip, outer, diff, roll, pad,
      concatenate, stack, repeat, triu, sum, sum_slices, sum_rows, sum_columns, sum_row_slices,
      var, norm, cumsum, cumsum_rows, inner, matvec, vecmat, dot, stacked, einsum,
      sparse, take, put, mask, interp, sort, sort_rows, bincount, histogram, solve,
      inv, inv_stack, cholesky, qr, eigh, svd, host, view, element, reshape, empty,
      zeros, linspace, update, store, fill, fill_mask, elements, wait, random, normal,
      upload, download]
- workloads: [operation]
  libraries: [cupy]
  precisions: [fp64]
  threads: [all]
  sizes:
    '*': [2048x4096]
  large_sizes:
    '*': []
  parameters:
    call: [add, scalar, slices, slices_3d, broadcast, transposed, copy, store_slices,
      divide, square, hypot, exp, sin, power, outer, roll, concatenate, stack, sum,
      sum_rows, sum_columns, sum_row_slices, norm, cumsum, cumsum_rows, inner, matvec,
      vecmat, zeros, fill, random, normal]
- workloads: [operation]
  libraries: [cupy]
  precisions: [fp32]
  threads: [all]
  sizes:
    '*': [2048x4096]
  large_sizes:
    '*': []
  parameters:
    call: [add, scalar, slices, broadcast, exp, power, sum_rows, sum_columns, matvec]
- workloads: [operation]
  libraries: [cupy]
  precisions: [fp64]
  threads: [all]
  sizes:
    '*': [1024x1024]
  large_sizes:
    '*': []
  parameters:
    call: [add, scalar, slices, sum, sum_slices, sum_rows, sum_columns, var, matvec,
      stacked, sparse, take, put, mask, interp, sort, sort_rows, bincount, histogram,
      inv_stack, upload, download, pad, repeat, triu, fill_mask, einsum]
- workloads: [operation]
  libraries: [cupy]
  precisions: [fp64]
  threads: [all]
  sizes:
    '*': [2048x2048]
  large_sizes:
    '*': []
  parameters:
    call: [scalar, take, sort, mask, solve, cholesky, download]
- workloads: [operation]
  libraries: [cupy]
  precisions: [fp64]
  threads: [all]
  sizes:
    '*': [262144x4, 32768x64, 8x262144]
  large_sizes:
    '*': []
  parameters:
    call: [sum_rows, sum_columns, sum_row_slices, matvec, vecmat, einsum]
- workloads: [operation]
  libraries: [cupy]
  precisions: [fp64]
  threads: [all]
  sizes:
    '*': [128x128, 768x768]
  large_sizes:
    '*': []
  parameters:
    call: [solve, inv, cholesky, qr, eigh, svd]
- workloads: [gemm]
  libraries: [cupy]
  variants: [allocating]
  precisions: [fp32, fp64]
  threads: [all]
  sizes:
    '*': ['8', '128', '300', '512', '700', '1024', '1500', '2500', '4096', 131072x16x16,
      16x16x131072, 2048x2048x32, 256x256x8192, 8x8x8b32768, 64x64x64b512]
  large_sizes:
    '*': []
- workloads: [fft, ifft, rfft, irfft]
  libraries: [cupy]
  variants: [call]
  precisions: [fp64]
  threads: [all]
  sizes:
    '*': ['16', 1024b2048, 16x16, 512x512, 2048x2048]
  large_sizes:
    '*': []
- workloads: [fft]
  libraries: [cupy]
  variants: [call]
  precisions: [fp64]
  threads: [all]
  sizes:
    '*': ['2097152', '100003', 1000x1000, 3000x3000, 128x128x128]
  large_sizes:
    '*': []
- workloads: [fft]
  libraries: [cupy]
  variants: [call]
  precisions: [fp32]
  threads: [all]
  sizes:
    '*': [1024b2048, 2048x2048]
  large_sizes:
    '*': []
