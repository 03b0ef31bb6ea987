# The first axis in C order is Julia's last, so the inner loop still runs along memory.
function diff_loop(a, b)
    Threads.@threads for j in axes(a, 2)
        @inbounds @simd for i in axes(a, 1)
            a[i, j] = b[i, j+1] - b[i, j]
        end
    end
    return a
end

diff_broadcast(a, b) = @views a .= b[:, 2:end] .- b[:, 1:end-1]
