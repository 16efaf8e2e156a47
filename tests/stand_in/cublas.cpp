// Stands in for libcublas: the products that flatwork calls, with the rules that NVIDIA gives for their arguments.

#include "driver.h"

#include <algorithm>

namespace {

enum Status { SUCCESS = 0, INVALID_VALUE = 7 };
enum Operation { AS_IT_IS, TRANSPOSED };

struct Handle {
    void* stream = nullptr;
};

// A batch of matrices that are stored column by column, as they are after `operation`.
template <class T> struct Matrices {
    Operation operation;
    T* scalars;
    long rows, columns, pitch, stride;

    bool is_valid() const { return rows > 0 && columns > 0 && pitch >= (operation == AS_IT_IS ? rows : columns); }

    T& at(long batch, long row, long column) const {
        if (operation == TRANSPOSED) std::swap(row, column);
        return scalars[batch * stride + column * pitch + row];
    }

    void require_on_device(long count) const {
        stand_in::require_on_device(scalars, (&at(count - 1, rows - 1, columns - 1) + 1 - scalars) * sizeof(T));
    }
};

template <class T>
Status multiply(Handle* handle, T alpha, Matrices<const T> a, Matrices<const T> b, T beta, Matrices<T> c, int count) {
    if (!a.is_valid() || !b.is_valid() || !c.is_valid() || count < 1) return INVALID_VALUE;
    stand_in::enqueue(handle->stream, [=] {
        a.require_on_device(count), b.require_on_device(count), c.require_on_device(count);
        for (long batch = 0; batch < count; batch++) {
            for (long index = 0; index < c.rows * c.columns; index++) {
                long row = index % c.rows, column = index / c.rows;
                T sum = 0, &result = c.at(batch, row, column);
                for (long term = 0; term < a.columns; term++) sum += a.at(batch, row, term) * b.at(batch, term, column);
                result = alpha * sum + (beta == 0 ? 0 : beta * result);
            }
        }
    });
    return SUCCESS;
}

} // namespace

extern "C" {

Status cublasCreate_v2(Handle** handle) { return *handle = new Handle, SUCCESS; }
Status cublasSetStream_v2(Handle* handle, void* stream) { return handle->stream = stream, SUCCESS; }

#define GEMM(name, T)                                                                                                  \
    Status name(Handle* handle, Operation on_a, Operation on_b, int m, int n, int k, const T* alpha, const T* a,       \
                int a_pitch, long a_stride, const T* b, int b_pitch, long b_stride, const T* beta, T* c, int c_pitch,  \
                long c_stride, int count) {                                                                            \
        return multiply<T>(handle, *alpha, {on_a, a, m, k, a_pitch, a_stride}, {on_b, b, k, n, b_pitch, b_stride},     \
                           *beta, {AS_IT_IS, c, m, n, c_pitch, c_stride}, count);                                      \
    }
GEMM(cublasSgemmStridedBatched, float)
GEMM(cublasDgemmStridedBatched, double)
}
