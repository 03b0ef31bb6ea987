# Julia's side of the protocol in docs/extending.md.
#
# Julia is column-major, so an array in C order is here one with its axes reversed: the same
# bytes, and no element moves.
module Peakbench

using Libdl: dlsym
using LinearAlgebra: BLAS

const TYPES = Dict(
    "float16" => Float16, "float32" => Float32, "float64" => Float64,
    "complex64" => ComplexF32, "complex128" => ComplexF64,
)
const ARRAYS = Dict{String,Any}()
# A module for each file, since two files may give different functions the same name.
const INCLUDED = Dict{String,Module}()
const CURRENT = Ref(Main)
const PREPARED = Ref{Any}(nothing)

# It is compiled for each function and its arguments' types before it starts the clock.
function time_calls(f::F, arguments::Tuple, calls::Int) where {F}
    answer = nothing
    start = time_ns()
    for _ in 1:calls
        answer = @noinline f(arguments...)
        Base.donotdelete(answer)
    end
    return (time_ns() - start) / 1e9, answer
end

function array_named(name)
    array = ARRAYS[name]
    array isa Array && eltype(array) in values(TYPES) && return array
    error("the function returned a $(typeof(array)), not its output Array")
end

function build_of(blas)
    config = dlsym(blas.handle, "openblas_get_config" * blas.suffix; throw_error=false)
    return isnothing(config) ? basename(blas.libname) : unsafe_string(ccall(config, Cstring, ()))
end

function module_of(path)
    made = Core.eval(Main, :(module $(Symbol("File", length(INCLUDED) + 1)) end))
    Base.include(made, path)
    return made
end

# Gives the words that follow `ok`.
function carry_out(request, rest, requests)
    words = split(rest)
    if request == "open"
        BLAS.set_num_threads(parse(Int, words[1]))
        blas = join(map(build_of, BLAS.get_config().loaded_libs), ", ")
        return min(Threads.nthreads(), BLAS.get_num_threads()), "for $(Sys.CPU_NAME), with $blas"
    elseif request == "new"
        ARRAYS[words[1]] = Array{TYPES[words[2]]}(undef, reverse(parse.(Int, words[3:end]))...)
    elseif request == "put"
        read!(requests, array_named(words[1]))
    elseif request == "get"
        array = array_named(words[1])
        return findfirst(==(eltype(array)), TYPES), reverse(size(array))...
    elseif request == "include"
        CURRENT[] = get!(() -> module_of(rest), INCLUDED, rest)
    elseif request == "prepare"
        f = getfield(CURRENT[], Symbol(words[1]))
        PREPARED[] = f, Tuple(ARRAYS[name] for name in words[2:end])
    elseif request == "time"
        seconds, ARRAYS["answer"] = time_calls(PREPARED[]..., parse(Int, words[1]))
        return (seconds,)
    elseif request == "reset"
        empty!(ARRAYS)
        PREPARED[] = nothing
        GC.gc()
    else
        error("unknown request $request")
    end
    return ()
end

function describe(problem, trace)
    frames = filter(frame -> haskey(INCLUDED, String(frame.file)), stacktrace(trace))
    place = isempty(frames) ? "" : "$(basename(String(frames[1].file))):$(frames[1].line): "
    return place * join(split(sprint(showerror, problem)), " ")
end

function serve()
    # Opened as files: `stdin` is slow for large arrays, and functions may print to `stdout`.
    requests, answers = open("/dev/stdin"), open("/dev/stdout", "w")
    redirect_stdout(stderr)
    for line in eachline(requests)
        request, rest = String.(split(line * " ", " "; limit=2))
        rest = String(chop(rest))
        try
            println(answers, join(("ok", invokelatest(carry_out, request, rest, requests)...), " "))
            request == "get" && write(answers, ARRAYS[rest])
        catch problem
            showerror(stderr, problem, catch_backtrace())
            status = problem isa OutOfMemoryError ? "out_of_memory" : "error"
            println(answers, status, " ", invokelatest(describe, problem, catch_backtrace()))
        end
        flush(answers)
    end
end

end

Peakbench.serve()
