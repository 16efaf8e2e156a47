// What a compiled module and the stand-in's driver know of each other. It includes no headers, to compile quickly.
#pragma once

struct uint3 {
    unsigned x, y, z;
};

extern uint3 threadIdx, blockIdx, blockDim, gridDim;

namespace stand_in {

using Word = unsigned long long;

// A module exports one of these for each kernel, under the kernel's name with `stand_in_` before it.
struct Kernel {
    const char* name;
    unsigned threads;
    unsigned long param_bytes;
    void (*run)(const void* params);
    // The zero-initialised statics of the module, which are its shared memory.
    char *shared_begin, *shared_end;
};

// Each of these waits for the whole block or warp. `line` tells one call from another.
unsigned barrier(bool vote, int line);
Word shuffle(unsigned mask, Word word, unsigned from_lane, int line);
unsigned ballot(unsigned mask, bool vote, int line);
unsigned match(unsigned mask, Word word, int line);

// Runs all the blocks of a launch.
void run_grid(const Kernel& kernel, unsigned blocks, const void* params);

// Reports a fault, with the kernel and the thread that are running, and ends the process.
[[noreturn]] void fail(const char* format, ...) __attribute__((format(printf, 1, 2)));

} // namespace stand_in
