"""The tuned GPU kernels, as functions on CuPy arrays. They are described in docs/kernels.md."""
