// Kernels with the mistakes that the stand-in is there to find.

struct Words {
    u64* words;
    u64 count;
};

KERNEL(overrun, 32, Words) { p.words[p.count] = 1; }

KERNEL(misaligned, 32, Words) { p.words[0] = __ldg((const uint4*)(p.words + 1)).x; }

template <class T> INLINE T* scratch() {
    __shared__ T items[31];
    return items;
}

KERNEL(shared_overrun, 32, Words) { scratch<u32>()[threadIdx.x] = 1; }

KERNEL(split_barrier, 64, Words) {
    if (threadIdx.x < 32) __syncthreads();
}

KERNEL(split_shuffle, 32, Words) {
    if (threadIdx.x > 0) __shfl_sync(ALL_LANES, 1, 1);
}

// Each thread reads what its neighbour `count` threads away may not have written yet.
KERNEL(missing_barrier, 64, Words) {
    __shared__ u64 ones[64];
    ones[threadIdx.x] = 1;
    p.words[threadIdx.x] = ones[threadIdx.x ^ p.count];
}

KERNEL(arrivals, 1, Words) { p.words[1 + atomicAdd(p.words, 1ull)] = blockIdx.x; }
