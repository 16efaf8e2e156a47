// The functions that `compare/bridge.py` calls. Errors cross only as text on stderr.
#include <chrono>
#include <cmath>
#include <cstdio>

#include "bridge.cuh"

cudaStream_t stream() {
    static cudaStream_t only = [] {
        cudaStream_t created;
        check(cudaStreamCreateWithFlags(&created, cudaStreamNonBlocking));
        return created;
    }();
    return only;
}

namespace {

template <class T, class Body> T or_else(T fallback, Body body) {
    try {
        return body();
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s\n", error.what());
        return fallback;
    }
}

// Measures the bandwidth.
Job prepare_copy(const Request& request) {
    DeviceArray<char> from(request.result_bytes), to(request.result_bytes);
    auto run = [=] { check(cudaMemcpyAsync(to.data(), from.data(), to.bytes(), cudaMemcpyDeviceToDevice, stream())); };
    return {run, [] { return std::vector<double>(); }};
}

Job prepare(const Request& request) {
    if (request.is("copy")) return prepare_copy(request);
    if (request.asks_for("cuSPARSE")) return prepare_sparse(request);
    return request.is("sort") ? prepare_sort(request) : prepare_reduction(request);
}

}  // namespace

#define EXPORT extern "C" __attribute__((visibility("default")))

EXPORT Job* job_prepare(const Request* request) {
    return or_else<Job*>(nullptr, [&] { return new Job(prepare(*request)); });
}

EXPORT double job_time(Job* job, size_t calls) {
    return or_else<double>(NAN, [&] {
        const auto start = std::chrono::steady_clock::now();
        for (size_t call = 0; call < calls; call++) {
            job->run();
            check(cudaStreamSynchronize(stream()));
        }
        return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    });
}

EXPORT bool job_result(Job* job, void (*receive)(const double*, size_t)) {
    return or_else(false, [&] {
        const std::vector<double> numbers = job->numbers();
        receive(numbers.data(), numbers.size());
        return true;
    });
}

EXPORT void job_release(Job* job) { delete job; }

// Null if the device cannot be used, as after anybody's kernel has read out of bounds.
EXPORT const char* device_name() {
    static cudaDeviceProp properties;
    return or_else<const char*>(nullptr, [] {
        check(cudaDeviceSynchronize());
        check(cudaGetDeviceProperties(&properties, 0));
        return properties.name;
    });
}
