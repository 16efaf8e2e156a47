// Sorting within rows by CUB: its two segmented sorts, and one radix sort of everything by row and value.
#include <bit>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_segmented_radix_sort.cuh>
#include <cub/device/device_segmented_sort.cuh>
#include <cuda/std/bit>

#include "rows.cuh"

namespace {

// A row's number above the bits of a value, turned so that they compare as the values do.
template <class F> struct Keys {
    using Bits = std::conditional_t<sizeof(F) == 4, uint32_t, uint64_t>;
    using Key = std::conditional_t<sizeof(F) == 4, uint64_t, __uint128_t>;
    static constexpr int VALUE_BITS = 8 * sizeof(F);
    static constexpr Bits SIGN = Bits(1) << (VALUE_BITS - 1);

    struct Pack {
        const int* rows;
        const F* values;
        Key* keys;

        __device__ void operator()(int i) const {
            const Bits bits = cuda::std::bit_cast<Bits>(values[i]);
            keys[i] = Key(rows[i]) << VALUE_BITS | (bits & SIGN ? ~bits : bits ^ SIGN);
        }
    };

    struct Unpack {
        const Key* keys;
        F* values;

        __device__ void operator()(int i) const {
            const Bits bits = Bits(keys[i]);
            values[i] = cuda::std::bit_cast<F>(bits & SIGN ? bits ^ SIGN : ~bits);
        }
    };
};

template <class F> std::function<void()> all_at_once(const Rows<F>& rows, const DeviceArray<F>& sorted) {
    using Key = typename Keys<F>::Key;
    const DeviceArray<int> row_of = rows.row_of_each_element();
    const DeviceArray<Key> keys(rows.elements), spare(rows.elements);
    const int bits = Keys<F>::VALUE_BITS + std::bit_width(unsigned(rows.count - 1));
    return with_scratch([=](void* scratch, size_t& bytes) {
        cub::DoubleBuffer<Key> buffers(keys.data(), spare.data());
        const typename Keys<F>::Pack pack{row_of.data(), rows.values.data(), keys.data()};
        if (scratch) for_each_index(rows.elements, pack);
        const auto status = cub::DeviceRadixSort::SortKeys(scratch, bytes, buffers, rows.elements, 0, bits, stream());
        if (scratch) for_each_index(rows.elements, typename Keys<F>::Unpack{buffers.Current(), sorted.data()});
        return status;
    });
}

template <class F> Job sort(const Request& request) {
    const Rows<F> rows(request);
    const DeviceArray<F> sorted(rows.elements);
    const auto numbers = [=] { return sorted.numbers(); };
    if (request.asks_for("keys")) return {all_at_once(rows, sorted), numbers};
    const auto run = [=, is_radix = request.asks_for("radix")](void* scratch, size_t& bytes) {
        const F* values = rows.values.data();
        if (is_radix) {
            return cub::DeviceSegmentedRadixSort::SortKeys(scratch, bytes, values, sorted.data(), rows.elements,
                                                           rows.count, rows.starts(), rows.ends(), 0, 8 * sizeof(F),
                                                           stream());
        }
        return cub::DeviceSegmentedSort::SortKeys(scratch, bytes, values, sorted.data(), rows.elements, rows.count,
                                                  rows.starts(), rows.ends(), stream());
    };
    return {with_scratch(run), numbers};
}

}  // namespace

Job prepare_sort(const Request& request) { return request.is_double ? sort<double>(request) : sort<float>(request); }
