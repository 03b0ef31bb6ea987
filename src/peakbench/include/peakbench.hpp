// Makes a C++17 or CUDA file a program that peakbench can check and time. It brings `main`, so
// include it in one file only. The protocol is in docs/extending.md.
//
//     PEAKBENCH_VARIANT(loop, task) {  // Prepares outside the clock, and returns the call to time.
//         const float* x = task.inputs[0].data<float>();
//         float* out = task.out.data<float>();
//         return [=, n = task.out.size] { std::copy_n(x, n, out); };
//     }
//
// With nvcc, or with -DPEAKBENCH_CUDA, the arrays are on the GPU, and the clock waits for it.
#pragma once

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <iostream>
#include <map>
#include <memory>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#ifdef _OPENMP
#include <omp.h>
#endif
#if defined(__NVCC__) || defined(__CUDACC__) || defined(PEAKBENCH_CUDA)
#define PEAKBENCH_ON_GPU
#include <cuda_runtime.h>
#endif

namespace peakbench {

// Throw it for a case that your function cannot do. Its row is then `skipped`.
struct Unsupported : std::runtime_error {
    using std::runtime_error::runtime_error;
};

struct Array {
    std::vector<std::size_t> shape;  // In C order.
    std::string dtype;               // NumPy's name, such as "complex64".
    std::size_t size = 1, item_bytes = 0;
    std::shared_ptr<char> memory;

    // Skips the case if its elements are not of T's size, as in another precision.
    template <class T> T* data() const {
        if (sizeof(T) != item_bytes) throw Unsupported("its function does not take " + dtype);
        return reinterpret_cast<T*>(memory.get());
    }
    std::size_t bytes() const { return size * item_bytes; }
};

struct Task {
    Array out;
    std::vector<Array> inputs;
};

using Call = std::function<void()>;

namespace detail {

inline std::map<std::string, Call (*)(const Task&)> variants;

// The arrays' bytes pass through a buffer of this size.
constexpr std::size_t PIECE_BYTES = 1 << 20;

#ifdef PEAKBENCH_ON_GPU
inline void check(cudaError_t status) {
    if (status == cudaSuccess) return;
    cudaGetLastError();  // Or the next case would meet it again.
    if (status == cudaErrorMemoryAllocation) throw std::bad_alloc();
    throw std::runtime_error(cudaGetErrorString(status));
}
inline void finish() {
    check(cudaGetLastError());
    check(cudaDeviceSynchronize());
}
inline std::shared_ptr<char> allocate(std::size_t bytes) {
    void* memory;
    check(cudaMalloc(&memory, bytes));
    return {static_cast<char*>(memory), cudaFree};
}
inline void copy(void* to, const void* from, std::size_t bytes) {
    cudaMemcpy(to, from, bytes, cudaMemcpyDefault);  // `finish` reports a fault.
}
inline void set_bits(const Array& array) { check(cudaMemset(array.memory.get(), 255, array.bytes())); }
inline std::string gpu_address() {
    int device;
    char address[32];
    check(cudaGetDevice(&device));
    check(cudaDeviceGetPCIBusId(address, sizeof address, device));
    return address;
}
constexpr bool ON_GPU = true;
#else
inline void finish() {}
inline std::shared_ptr<char> allocate(std::size_t bytes) {
    void* memory;
    if (posix_memalign(&memory, 4096, bytes)) throw std::bad_alloc();
    return {static_cast<char*>(memory), std::free};
}
inline void copy(void* to, const void* from, std::size_t bytes) { std::memcpy(to, from, bytes); }
inline void set_bits(const Array& array) { std::memset(array.memory.get(), 255, array.bytes()); }
inline std::string gpu_address() {
    throw std::runtime_error("it was built for the CPU: use nvcc, or -DPEAKBENCH_CUDA");
}
constexpr bool ON_GPU = false;
#endif

// Collects CUPTI's records without knowing their layout, so it needs none of CUPTI's headers.
struct Cupti {
    static constexpr std::size_t BUFFER_BYTES = 1 << 22;
    inline static void *library, *subscriber;
    inline static bool attached;
    inline static std::size_t record_bytes;
    inline static std::string records;

    template <class... A> static int ask(const std::string& name, A... arguments) {
        return reinterpret_cast<int (*)(A...)>(dlsym(library, name.c_str()))(arguments...);
    }
    template <class... A> static void demand(const std::string& name, A... arguments) {
        if (int status = ask(name, arguments...))
            throw std::runtime_error(name + " failed with status " + std::to_string(status));
    }
    static void lend(char** buffer, std::size_t* size, std::size_t* most_records) {
        // With room to read as much of a short last record as of any other.
        *buffer = static_cast<char*>(std::calloc(BUFFER_BYTES + record_bytes, 1));
        *size = BUFFER_BYTES, *most_records = 0;
    }
    static void take_back(void*, std::uint32_t, char* buffer, std::size_t, std::size_t used) {
        char* record = nullptr;
        while (used && !ask("cuptiActivityGetNextRecord", buffer, used, &record))
            records.append(record, record_bytes);
        std::free(buffer);
    }
    static void attach(const std::string& path) {
        if (attached) return;
        if (!(library = dlopen(path.c_str(), RTLD_NOW))) throw std::runtime_error(dlerror());
        demand("cuptiSubscribe", &subscriber, +[] {}, static_cast<void*>(nullptr));
        demand("cuptiActivityRegisterCallbacks", lend, take_back);
        attached = true;
    }
    static void detach() {
        if (!attached) return;
        ask("cuptiUnsubscribe", subscriber), ask("cuptiFinalize");
        attached = false;
    }
    // Gives the number of launches for which it had no room.
    static std::size_t record(const Call& call, const std::vector<int>& kinds) {
        std::size_t dropped = 0;
        records.clear();
        for (int kind : kinds) demand("cuptiActivityEnable", kind);
        call(), finish();
        ask("cuptiActivityFlushAll", 1u);
        for (int kind : kinds) ask("cuptiActivityDisable", kind);
        ask("cuptiActivityGetNumDroppedRecords", static_cast<void*>(nullptr), 0u, &dropped);
        return dropped;
    }
};

class Server {
    std::FILE* answers = fdopen(dup(STDOUT_FILENO), "w");
    std::map<std::string, Array> arrays;
    std::vector<char> piece = std::vector<char>(PIECE_BYTES);
    Task task;
    Call call;
    bool gpu_declared = false;

    void say(std::string line) {
        std::replace(line.begin(), line.end(), '\n', ' ');
        std::fprintf(answers, "%s\n", line.c_str());
    }

    template <class T> static T next(std::istream& words) {
        T word{};
        words >> word;
        return word;
    }

    void open(int threads) {
#ifdef _OPENMP
        omp_set_num_threads(threads);
#else
        if (!ON_GPU) threads = 1;
#endif
        say("ok " + std::to_string(threads) + " C++, compiler " __VERSION__);
    }

    void make(std::istream& words) {
        if (ON_GPU && !gpu_declared)
            throw std::runtime_error("it was built for CUDA, so its library needs device = \"gpu\"");
        Array& array = arrays[next<std::string>(words)];
        words >> array.dtype;
        const std::size_t bits = array.dtype.find_first_of("123456789");
        array.item_bytes = array.dtype == "bool" ? 1 : std::stoul(array.dtype.substr(bits)) / 8;
        for (std::size_t extent; words >> extent; array.size *= extent) array.shape.push_back(extent);
        array.memory = allocate(array.bytes());
        say("ok");
    }

    void put(const Array& array) {
        for (std::size_t at = 0; at < array.bytes(); at += PIECE_BYTES) {
            const std::size_t count = std::min(PIECE_BYTES, array.bytes() - at);
            copy(array.memory.get() + at, piece.data(), std::fread(piece.data(), 1, count, stdin));
        }
        finish(), say("ok");
    }

    void get(const Array& array) {
        std::string line = "ok " + array.dtype;
        for (std::size_t extent : array.shape) line += " " + std::to_string(extent);
        finish(), say(line);
        for (std::size_t at = 0; at < array.bytes(); at += PIECE_BYTES) {
            const std::size_t count = std::min(PIECE_BYTES, array.bytes() - at);
            copy(piece.data(), array.memory.get() + at, count);
            std::fwrite(piece.data(), 1, count, answers);
        }
    }

    void prepare(std::istream& words) {
        const auto name = next<std::string>(words);
        if (!variants.count(name)) throw std::runtime_error("it has no PEAKBENCH_VARIANT(" + name + ", ...)");
        task = {arrays["answer"] = arrays.at(next<std::string>(words)), {}};
        for (std::string input; words >> input;) task.inputs.push_back(arrays.at(input));
        call = variants[name](task);
        finish(), say("ok");
    }

    void time(long long calls) {
        const auto start = std::chrono::steady_clock::now();
        while (calls--) call();
        finish();
        const std::chrono::nanoseconds took = std::chrono::steady_clock::now() - start;
        say("ok " + std::to_string(took.count()) + "e-9");
    }

    // Asked as `trace RECORD_BYTES KIND... LIBRARY`, it makes one call and sends its records.
    void trace(std::istream& words) {
        words >> Cupti::record_bytes;
        std::vector<int> kinds;
        for (int kind; words >> kind;) kinds.push_back(kind);
        std::string path;
        words.clear(), std::getline(words, path);
        Cupti::attach(path);
        const std::size_t dropped = Cupti::record(call, kinds);
        say("ok " + std::to_string(Cupti::records.size()) + " " + std::to_string(dropped));
        std::fwrite(Cupti::records.data(), 1, Cupti::records.size(), answers);
    }

    void carry_out(std::istream& words) {
        const auto request = next<std::string>(words);
        const auto named = [&]() -> Array& { return arrays.at(next<std::string>(words)); };
        if (request == "open") open(next<int>(words));
        else if (request == "new") make(words);
        else if (request == "put") put(named());
        else if (request == "get") get(named());
        else if (request == "prepare") prepare(words);
        else if (request == "time") time(next<long long>(words));
        else if (request == "reset") Cupti::detach(), call = {}, task = {}, arrays.clear(), say("ok");
        // Only a GPU's program is asked the rest. `text` reads a kernel's name out of a record.
        else if (request == "gpu") gpu_declared = true, say("ok " + gpu_address());
        else if (request == "spoil") set_bits(named()), finish(), say("ok");
        else if (request == "trace") trace(words);
        else if (request == "text") say("ok " + std::string(reinterpret_cast<char*>(next<std::uintptr_t>(words))));
        else throw std::runtime_error("unknown request " + request);
    }

  public:
    void serve() {
        dup2(STDERR_FILENO, STDOUT_FILENO);  // So that a function may print.
        for (std::string line; std::getline(std::cin, line); std::fflush(answers)) {
            try {
                std::istringstream words(line);
                carry_out(words);
            } catch (const Unsupported& problem) {
                say(std::string("unsupported ") + problem.what());
            } catch (const std::bad_alloc&) {
                say("out_of_memory an allocation failed");
            } catch (const std::exception& problem) {
                say(std::string("error ") + problem.what());
            }
        }
    }
};

}  // namespace detail
}  // namespace peakbench

// The function's own name is longer, so that `name` may also be that of a kernel.
#define PEAKBENCH_VARIANT(name, task)                                                   \
    peakbench::Call peakbench_##name(const peakbench::Task&);                           \
    [[maybe_unused]] static const bool peakbench_has_##name =                           \
        peakbench::detail::variants.emplace(#name, peakbench_##name).second;            \
    peakbench::Call peakbench_##name([[maybe_unused]] const peakbench::Task& task)

int main() { peakbench::detail::Server().serve(); }
