// Stands in for the CUDA runtime. The "device" is host memory, and its work is done only when
// it is waited for.
#include <cstdlib>
#include <cstring>
#include <functional>
#include <vector>

enum cudaError_t { cudaSuccess, cudaErrorMemoryAllocation, cudaErrorInvalidConfiguration };
enum { cudaMemcpyDefault };
inline std::vector<std::function<void()>> queued;
inline cudaError_t last_error;

inline cudaError_t cudaDeviceSynchronize() {
    for (auto& work : queued) work();
    return queued.clear(), cudaSuccess;
}
inline cudaError_t cudaGetLastError() { auto e = last_error; return last_error = cudaSuccess, e; }
inline const char* cudaGetErrorString(cudaError_t) { return "invalid configuration argument"; }
inline cudaError_t cudaMalloc(void** to, size_t bytes) { return *to = malloc(bytes), cudaSuccess; }
inline void cudaFree(void* memory) { free(memory); }
inline void cudaMemcpy(void* to, const void* from, size_t bytes, int) { memcpy(to, from, bytes); }
inline cudaError_t cudaMemset(void* to, int v, size_t bytes) { return memset(to, v, bytes), cudaSuccess; }
inline cudaError_t cudaGetDevice(int* device) { return *device = 0, cudaSuccess; }
inline cudaError_t cudaDeviceGetPCIBusId(char* to, int, int) { return strcpy(to, "0000:0A:00.0"), cudaSuccess; }
