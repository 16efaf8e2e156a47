// Kernels that hold the stand-in and a real GPU to the same answers.

struct Words {
    u64* words;
    u64 count;
};

KERNEL(square, 128, Words) {
    u64 index = blockIdx.x * 128ull + threadIdx.x;
    if (index < p.count) p.words[index] *= p.words[index];
}

KERNEL(lanes, 64, Words) {
    u32 t = threadIdx.x;
    u64* out = p.words + t * 8;
    out[0] = __shfl_sync(ALL_LANES, t, 35);
    out[1] = shuffle_up((u64)t << 32, 3);
    out[2] = __shfl_down_sync(ALL_LANES, t, 5, 8);
    out[3] = (u64)__shfl_xor_sync(ALL_LANES, (f64)t, 6);
    out[4] = __ballot_sync(ALL_LANES, t % 3 == 0);
    out[5] = __match_any_sync(ALL_LANES, t / 5);
    out[6] = __syncthreads_count(t < 41);
    out[7] = __syncthreads_or(t == 63) != 0;
}

// Word 0 gets the sum of the numbers of all threads. Word 1 counts arrivals, and each later word is a block's.
KERNEL(total, 96, Words) {
    __shared__ u64 numbers[96];
    numbers[threadIdx.x] = blockIdx.x * 96 + threadIdx.x;
    __syncthreads();
    if (threadIdx.x == 0) {
        u64 sum = 0;
        for (u64 number : numbers) sum += number;
        p.words[2 + blockIdx.x] = sum;
    }
    if (!is_last_block((u32*)(p.words + 1))) return;
    for (u32 block = threadIdx.x; block < gridDim.x; block += 96) atomicAdd(p.words, __ldcg(p.words + 2 + block));
}

// Words 0 and 1 are the bits of two floats, and become those of their quotient and of the first one's root.
KERNEL(rounding, 1, Words) {
    f32 a = __uint_as_float(p.words[0]), b = __uint_as_float(p.words[1]);
    p.words[0] = __float_as_uint(a / b);
    p.words[1] = __float_as_uint(sqrtf(a));
}

struct Widest {
    u64* out;
    u64 rest[4094];
};

KERNEL(widest, 1, Widest) { *p.out = p.rest[4093]; }
