// Row sum and argmax by CUB. `segments` gives each row a block. `keys` is balanced, but reads a key per element.
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/discard_iterator.h>
#include <thrust/iterator/permutation_iterator.h>
#include <thrust/iterator/tabulate_output_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <cub/device/device_reduce.cuh>
#include <cub/device/device_segmented_reduce.cuh>

#include "rows.cuh"

namespace {

template <class F> using Maximum = cub::KeyValuePair<int, F>;

// Reducing by key gives a result only for these.
DeviceArray<int> filled_rows(const Request& request) {
    const auto offsets = request.array<int>("offsets");
    std::vector<int> filled;
    for (size_t row = 0; row + 1 < offsets.size(); row++) {
        if (offsets[row] < offsets[row + 1]) filled.push_back(row);
    }
    return DeviceArray<int>(filled);
}

template <class F, class Terms, class Results, class Combine>
std::function<void()> by_key(const Rows<F>& rows, Terms terms, Results results, Combine combine) {
    const DeviceArray<int> keys = rows.row_of_each_element(), runs(1);
    return with_scratch([=](void* scratch, size_t& bytes) {
        return cub::DeviceReduce::ReduceByKey(scratch, bytes, keys.data(), thrust::make_discard_iterator(), terms,
                                              results, runs.data(), combine, rows.elements, stream());
    });
}

template <class F> Job sum(const Request& request) {
    const Rows<F> rows(request);
    const DeviceArray<F> sums(rows.count);
    const auto numbers = [=] { return sums.numbers(); };
    if (request.asks_for("segments")) {
        const auto reduce = [=](void* scratch, size_t& bytes) {
            return cub::DeviceSegmentedReduce::Sum(scratch, bytes, rows.values.data(), sums.data(), rows.count,
                                                   rows.starts(), rows.ends(), stream());
        };
        return {with_scratch(reduce), numbers};
    }
    const DeviceArray<int> filled = filled_rows(request);
    const cuda::std::plus<F> add;
    if (filled.size() == sums.size()) return {by_key(rows, rows.values.data(), sums.data(), add), numbers};
    const auto places = thrust::make_permutation_iterator(sums.data(), filled.data());
    const auto run = [sums, filled, reduce = by_key(rows, rows.values.data(), places, add)] {
        sums.fill_bytes(0);
        reduce();
    };
    return {run, numbers};
}

template <class F> struct Candidate {
    const F* values;
    __host__ __device__ Maximum<F> operator()(int element) const { return {element, values[element]}; }
};

template <class F> struct StorePosition {
    const int *filled, *starts;
    int* positions;

    __host__ __device__ void operator()(ptrdiff_t run, Maximum<F> maximum) const {
        const int row = filled[run];
        positions[row] = maximum.key - starts[row];
    }
};

template <class F> Job argmax_by_key(const Request& request) {
    const Rows<F> rows(request);
    const DeviceArray<int> positions(rows.count), filled = filled_rows(request);
    const Candidate<F> candidate{rows.values.data()};
    const auto candidates = thrust::make_transform_iterator(thrust::make_counting_iterator(0), candidate);
    const StorePosition<F> store{filled.data(), rows.starts(), positions.data()};
    const auto places = thrust::make_tabulate_output_iterator(store);
    const auto run = [positions, filled, reduce = by_key(rows, candidates, places, cub::ArgMax())] {
        if (filled.size() < positions.size()) positions.fill_bytes(0xff);
        reduce();
    };
    return {run, [=] { return positions.numbers(); }};
}

template <class F> Job argmax(const Request& request) {
    if (request.asks_for("keys")) return argmax_by_key<F>(request);
    const Rows<F> rows(request);
    const DeviceArray<Maximum<F>> maxima(rows.count);
    const auto reduce = [=](void* scratch, size_t& bytes) {
        return cub::DeviceSegmentedReduce::ArgMax(scratch, bytes, rows.values.data(), maxima.data(), rows.count,
                                                  rows.starts(), rows.ends(), stream());
    };
    const auto numbers = [maxima, offsets = request.array<int>("offsets")] {
        std::vector<double> positions;
        for (const Maximum<F>& maximum : maxima.to_host()) {
            const size_t row = positions.size();
            positions.push_back(offsets[row] < offsets[row + 1] ? maximum.key : -1);
        }
        return positions;
    };
    return {with_scratch(reduce), numbers};
}

}  // namespace

Job prepare_reduction(const Request& request) {
    if (request.is("sum")) return request.is_double ? sum<double>(request) : sum<float>(request);
    if (request.is("argmax")) return request.is_double ? argmax<double>(request) : argmax<float>(request);
    throw request.unknown();
}
