// The interface of `bridge/src/lib.rs`, for the peers that are called from C++, and their arrays on the device.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

struct Request {
    struct Array {
        const char* name;
        const void* start;
        size_t bytes;
        size_t width;
    };

    const char* workload;
    const char* variant;
    const Array* arrays;
    size_t array_count;
    size_t result_bytes;
    size_t rounds;
    bool is_double;

    bool is(const std::string& name) const { return name == workload; }

    bool asks_for(const std::string& word) const {
        return (" " + std::string(variant) + " ").find(" " + word + " ") != std::string::npos;
    }

    const Array& named(const std::string& name) const {
        for (const Array& array : std::span(arrays, array_count)) {
            if (name == array.name) return array;
        }
        throw std::runtime_error("no array is called " + name);
    }

    template <class T> std::span<const T> array(const std::string& name) const {
        return {static_cast<const T*>(named(name).start), named(name).bytes / sizeof(T)};
    }

    std::runtime_error unknown() const { return std::runtime_error(std::string(variant) + " has no " + workload); }
};

struct Job {
    // Puts one call on `stream()`. The bridge waits for it.
    std::function<void()> run;
    // Lists the result for checking, and is never timed.
    std::function<std::vector<double>()> numbers;
};

Job prepare_reduction(const Request&);
Job prepare_sort(const Request&);
Job prepare_sparse(const Request&);

// Everything runs on this one.
cudaStream_t stream();

inline void check(cudaError_t status) {
    if (status == cudaSuccess) return;
    cudaGetLastError();  // or the next peer would be blamed for it
    throw std::runtime_error(cudaGetErrorString(status));
}

// Memory on the device. Copies share it, so that a job's closures can hold it.
template <class T> class DeviceArray {
  public:
    // Every bit starts as one, so that a number that is never written is a NaN.
    explicit DeviceArray(size_t size) : size_(size) {
        void* start;
        check(cudaMalloc(&start, std::max<size_t>(bytes(), 1)));
        start_.reset(start, cudaFree);
        fill_bytes(0xff);
    }

    explicit DeviceArray(std::span<const T> host) : DeviceArray(host.size()) {
        check(cudaMemcpyAsync(data(), host.data(), bytes(), cudaMemcpyHostToDevice, stream()));
        check(cudaStreamSynchronize(stream()));
    }

    T* data() const { return static_cast<T*>(start_.get()); }
    size_t size() const { return size_; }
    size_t bytes() const { return size_ * sizeof(T); }
    void fill_bytes(int byte) const { check(cudaMemsetAsync(data(), byte, bytes(), stream())); }

    std::vector<T> to_host() const {
        std::vector<T> host(size_);
        check(cudaMemcpyAsync(host.data(), data(), bytes(), cudaMemcpyDeviceToHost, stream()));
        check(cudaStreamSynchronize(stream()));
        return host;
    }

    std::vector<double> numbers() const {
        std::vector<T> host = to_host();
        return {host.begin(), host.end()};
    }

  private:
    size_t size_;
    std::shared_ptr<void> start_;
};

// A CUB algorithm with its scratch memory. `algorithm(scratch, bytes)` only sets `bytes` when `scratch` is null.
template <class Algorithm> std::function<void()> with_scratch(Algorithm algorithm) {
    size_t needed = 0;
    check(algorithm(nullptr, needed));
    return [algorithm, scratch = DeviceArray<char>(needed)] {
        size_t bytes = scratch.size();
        check(algorithm(scratch.data(), bytes));
    };
}
