// Rows of values on the device, and the row of each value.
#pragma once

#include "bridge.cuh"

template <class Body> __global__ void for_each_index_kernel(int count, Body body) {
    const size_t index = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
    if (index < size_t(count)) body(int(index));
}

template <class Body> void for_each_index(int count, Body body) {
    constexpr int THREADS = 256;
    if (count > 0) for_each_index_kernel<<<(count - 1) / THREADS + 1, THREADS, 0, stream()>>>(count, body);
    check(cudaGetLastError());
}

struct FindRow {
    const int* offsets;
    int rows;
    int* found;

    __device__ void operator()(int element) const {
        int low = 0, high = rows;  // offsets[low] <= element < offsets[high]
        while (high - low > 1) {
            const int middle = low + (high - low) / 2;
            (offsets[middle] <= element ? low : high) = middle;
        }
        found[element] = low;
    }
};

template <class F> struct Rows {
    DeviceArray<int> offsets;
    DeviceArray<F> values;
    int count, elements;

    explicit Rows(const Request& request)
        : offsets(request.array<int>("offsets")),
          values(request.array<F>("values")),
          count(offsets.size() - 1),
          elements(values.size()) {}

    const int* starts() const { return offsets.data(); }
    const int* ends() const { return offsets.data() + 1; }

    DeviceArray<int> row_of_each_element() const {
        DeviceArray<int> found(values.size());
        for_each_index(elements, FindRow{starts(), count, found.data()});
        return found;
    }
};
