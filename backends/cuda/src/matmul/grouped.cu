// Multiplies any number of pairs of matrices, of any shapes and strides. A block makes one square of one result.

constexpr u32 THREADS = 256;
constexpr u32 SIDE = 64;
// The terms that are staged at a time.
constexpr u32 DEPTH = 16;
// The side of a thread's own square.
constexpr u32 OWN = 4;
constexpr u32 FETCHED = SIDE * DEPTH / THREADS;

// A *line* is a row of the left factor or a column of the right.
struct Factor {
    u64 start;
    u64 lines;
    u64 line_stride;
    u64 term_stride;
};

struct Product {
    // The number of blocks that the products before it take.
    u64 first_block;
    u64 start;
    u64 terms;
    Factor left, right;
};

struct Products {
    const Product* products;
    u64 count;
    const void* left;
    const void* right;
    void* results;
};

// The padding spreads the writes of neighbouring terms over the banks.
template <class T> struct alignas(16) Stage {
    T scalars[DEPTH][SIDE + OWN];
};

// Brings a block's lines of one factor to shared memory. Neighbouring threads follow the lesser stride.
template <class T> struct Feed {
    const T* scalars;
    Factor factor;
    u64 first_line;
    T fetched[FETCHED];

    INLINE bool follows_terms() const { return factor.term_stride <= factor.line_stride; }
    INLINE u32 line(u32 index) const { return follows_terms() ? index / DEPTH : index % SIDE; }
    INLINE u32 term(u32 index) const { return follows_terms() ? index % DEPTH : index / SIDE; }

    INLINE void fetch(u64 first_term, u64 terms) {
#pragma unroll
        for (u32 k = 0; k < FETCHED; k++) {
            u32 index = k * THREADS + threadIdx.x;
            u64 at_line = first_line + line(index), at_term = first_term + term(index);
            u64 position = factor.start + at_line * factor.line_stride + at_term * factor.term_stride;
            fetched[k] = at_line < factor.lines && at_term < terms ? __ldg(scalars + position) : 0;
        }
    }

    INLINE void put(Stage<T>& stage) const {
#pragma unroll
        for (u32 k = 0; k < FETCHED; k++) {
            u32 index = k * THREADS + threadIdx.x;
            stage.scalars[term(index)][line(index)] = fetched[k];
        }
    }
};

INLINE Product own_product(const Products& p) {
    u32 first = 0;
    for (u32 count = p.count; count > 1; count -= count / 2) {
        if (p.products[first + count / 2].first_block <= blockIdx.x) first += count / 2;
    }
    return p.products[first];
}

template <class T> INLINE void multiply(const Products& p) {
    __shared__ Stage<T> left_stage, right_stage;
    Product product = own_product(p);
    u32 square = blockIdx.x - product.first_block, across = (product.right.lines + SIDE - 1) / SIDE;
    Feed<T> left{(const T*)p.left, product.left, (u64)(square / across) * SIDE};
    Feed<T> right{(const T*)p.right, product.right, (u64)(square % across) * SIDE};
    u32 row = threadIdx.x / (SIDE / OWN) * OWN, column = threadIdx.x % (SIDE / OWN) * OWN;
    bool has_results = left.first_line + row < product.left.lines && right.first_line + column < product.right.lines;

    T sums[OWN * OWN] = {};
    left.fetch(0, product.terms), right.fetch(0, product.terms);
    for (u64 done = 0; done < product.terms; done += DEPTH) {
        left.put(left_stage), right.put(right_stage);
        __syncthreads();
        left.fetch(done + DEPTH, product.terms), right.fetch(done + DEPTH, product.terms);
        if (has_results) {
#pragma unroll
            for (u32 term = 0; term < DEPTH; term++) {
                const T *a = left_stage.scalars[term] + row, *b = right_stage.scalars[term] + column;
#pragma unroll
                for (u32 k = 0; k < OWN * OWN; k++) sums[k] = fma(a[k / OWN], b[k % OWN], sums[k]);
            }
        }
        __syncthreads();
    }

#pragma unroll
    for (u32 k = 0; k < OWN * OWN; k++) {
        u64 i = left.first_line + row + k / OWN, j = right.first_line + column + k % OWN;
        if (i < product.left.lines && j < product.right.lines) {
            ((T*)p.results)[product.start + i * product.right.lines + j] = sums[k];
        }
    }
}

KERNEL(multiply_f32, THREADS, Products) { multiply<f32>(p); }
KERNEL(multiply_f64, THREADS, Products) { multiply<f64>(p); }
