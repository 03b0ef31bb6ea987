question: What does each array operation cost on this card?
# Its result folder is a profile, for `peakbench explain --gpu` and the setting `estimate`.
workloads: operation
libraries: cupy
precisions: fp64
budget: 0.04
evidence: false
parts:
  # On tiny arrays, the time is the host's.
  - sizes: 8x8
    call:
      [add, scalar, slices, slices_3d, broadcast, transposed, copy, store_slices, divide, square,
       hypot, exp, sin, power, where, clip, outer, diff, roll, pad, concatenate, stack, repeat,
       triu, sum, sum_slices, sum_rows, sum_columns, sum_row_slices, var, norm, cumsum, cumsum_rows,
       inner, matvec, vecmat, dot, stacked, einsum, sparse, take, put, mask, interp, sort,
       sort_rows, bincount, histogram, solve, inv, inv_stack, cholesky, qr, eigh, svd, host, view,
       element, reshape, empty, zeros, linspace, update, store, fill, fill_mask, elements, wait,
       random, normal, upload, download]
  # Past the cache, it is the card's.
  - sizes: 2048x4096
    call:
      [add, scalar, slices, slices_3d, broadcast, transposed, copy, store_slices, divide, square,
       hypot, exp, sin, power, outer, roll, concatenate, stack, sum, sum_rows, sum_columns,
       sum_row_slices, norm, cumsum, cumsum_rows, inner, matvec, vecmat, zeros, fill, random,
       normal]
  - sizes: 2048x4096
    precisions: fp32
    call: [add, scalar, slices, broadcast, exp, power, sum_rows, sum_columns, matvec]
  - sizes: 1024x1024
    call:
      [add, scalar, slices, sum, sum_slices, sum_rows, sum_columns, var, matvec, stacked, sparse,
       take, put, mask, interp, sort, sort_rows, bincount, histogram, inv_stack, upload, download,
       pad, repeat, triu, fill_mask, einsum]
  - sizes: 2048x2048
    call: [scalar, take, sort, mask, solve, cholesky, download]
  # A reduction's speed depends on its shape.
  - sizes: [262144x4, 32768x64, 8x262144]
    call: [sum_rows, sum_columns, sum_row_slices, matvec, vecmat, einsum]
  - sizes: [128x128, 768x768]
    call: [solve, inv, cholesky, qr, eigh, svd]
  - workloads: gemm
    variants: allocating
    precisions: [fp32, fp64]
    sizes: [8, 128, 300, 512, 700, 1024, 1500, 2500, 4096, 131072x16x16, 16x16x131072,
            2048x2048x32, 256x256x8192, 8x8x8b32768, 64x64x64b512]
  - workloads: [fft, ifft, rfft, irfft]
    variants: call
    sizes: [16, 1024b2048, 16x16, 512x512, 2048x2048]
  - workloads: fft
    variants: call
    sizes: [2^21, 100003, 1000x1000, 3000x3000, 128x128x128]
  - workloads: fft
    variants: call
    precisions: fp32
    sizes: [1024b2048, 2048x2048]
