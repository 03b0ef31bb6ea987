using LinearAlgebra: mul!

# Julia sees the transpose of each C-order matrix, and the transpose of A B is B' A'.
gemm_preallocated(c, a, b) = mul!(c, b, a)

gemm_allocating(_, a, b) = b * a
