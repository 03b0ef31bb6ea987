question: Does array syntax cost me bandwidth?
workloads: [diff_y, laplace]
variants: [slices, out, fused, reads-twice, carries, tuned, parallel, streaming, loop, broadcast]
libraries: [numpy, numba, julia, cupy]
precisions: fp32
parts:
  - sizes:
      diff_y: [256x256, 256x65536]
      laplace: [256x256, 2048x2048]
  # Past every cache, and on a shape that lines up with nothing.
  - variants: [tuned, streaming]
    sizes: [8192x8192, 8191x8193]
  - workloads: laplace
    libraries: [numba, cupy]
    sizes: 512x512x512
  - workloads: laplace
    libraries: cupy
    variants: tuned
    precisions: fp64
    sizes: 512x512x512
  # Each shape takes torch.compile several seconds; `libraries=torch` runs it on the CPU.
  - libraries: torch-cuda
    variants: compiled
    sizes: {diff_y: 256x65536, laplace: 512x512x512}
  # What they are held against.
  - workloads: copy
    libraries: cupy
    variants: tuned
    sizes: [256x65536, 8192x8192, 8191x8193, 512x512x512]
  - workloads: copy
    libraries: cupy
    variants: tuned
    precisions: fp64
    sizes: 512x512x512
