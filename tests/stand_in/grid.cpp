// Runs a launch on one host thread, with a fiber for each thread of a block.
//
// The order is as unkind as CUDA allows. Blocks are shuffled. Between barriers the warps are shuffled and each runs all
// the way before the next starts, and between warp operations so do its lanes.

#include "grid.h"

#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <random>
#include <sanitizer/asan_interface.h>
#include <sys/mman.h>
#include <vector>

uint3 threadIdx, blockIdx, blockDim, gridDim;

// Saves the callee-saved registers and the stack pointer, and takes up another stack. `swapcontext` makes system calls.
extern "C" void switch_stack(void** save, void* resume);
#ifndef __x86_64__
#error "the stand-in switches stacks only on x86-64"
#endif
asm(R"(
    .text
    .hidden switch_stack
switch_stack:
    push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
    mov %rsp, (%rdi)
    mov %rsi, %rsp
    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
    ret
)");

namespace stand_in {
namespace {

constexpr unsigned WARP = 32, MOST_THREADS = 1024;
constexpr size_t STACK_BYTES = 512 << 10, PAGE = 4096;

enum Stop { END, BARRIER, SHUFFLE, BALLOT, MATCH };
constexpr const char* STOP_NAMES[] = {"the kernel's end", "a barrier", "a shuffle", "a vote or __syncwarp", "a match"};

struct Fiber {
    void* stack_pointer;
    Stop stop;
    int line;
    // What it brought to its stop.
    Word word;
};

Fiber fibers[MOST_THREADS];
void* scheduler;
const Kernel* running;
const void* params;
std::minstd_rand dice;
// What the lanes of the running warp brought to their last operation.
Word lane_words[WARP];
unsigned lane_votes, block_votes;

void stop_at(Stop stop, int line, Word word) {
    Fiber& fiber = fibers[threadIdx.x];
    fiber.stop = stop, fiber.line = line, fiber.word = word;
    switch_stack(&fiber.stack_pointer, scheduler);
}

void stop_warp_at(Stop stop, unsigned mask, int line, Word word) {
    if (mask != ~0u) fail("%s on line %d has the mask %#x, not the full one", STOP_NAMES[stop], line, mask);
    if (threadIdx.x / WARP == blockDim.x / WARP) fail("%s on line %d is in a partial warp", STOP_NAMES[stop], line);
    stop_at(stop, line, word);
}

void fiber_main() {
    running->run(params);
    stop_at(END, 0, 0);
}

char* map_stacks() {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    auto stacks = (char*)mmap(nullptr, MOST_THREADS * STACK_BYTES, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (stacks == MAP_FAILED) fail("no memory for stacks");
    for (unsigned thread = 0; thread < MOST_THREADS; thread++) mprotect(stacks + thread * STACK_BYTES, PAGE, PROT_NONE);
    return stacks;
}

// Lays out a stack as if `switch_stack` had been called just before `fiber_main`.
void prepare(unsigned thread) {
    static char* const stacks = map_stacks();
    // Staggered, so that the tops do not all fall in one cache set.
    auto top = (void**)(stacks + (thread + 1) * STACK_BYTES - thread % 128 * 320);
    std::fill(top - 8, top, nullptr);
    top[-2] = (void*)fiber_main;
    fibers[thread].stack_pointer = top - 8;
}

void require_same_stop(unsigned thread, unsigned other) {
    const Fiber &a = fibers[thread], &b = fibers[other];
    if (a.stop == b.stop && a.line == b.line) return;
    fail("threads have diverged: %u is at %s (line %d), but %u is at %s (line %d)", thread, STOP_NAMES[a.stop], a.line,
         other, STOP_NAMES[b.stop], b.line);
}

std::vector<unsigned> shuffled(unsigned count) {
    std::vector<unsigned> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), dice);
    return order;
}

// Runs a warp up to the next barrier or the end.
void run_warp(unsigned first) {
    unsigned lanes = std::min(WARP, blockDim.x - first);
    while (true) {
        // Any odd stride visits every lane.
        unsigned start = dice() >> 8, stride = dice() >> 8 | 1;
        for (unsigned turn = 0; turn < WARP; turn++) {
            unsigned lane = (start + turn * stride) % WARP;
            if (lane >= lanes) continue;
            threadIdx.x = first + lane;
            switch_stack(&scheduler, fibers[threadIdx.x].stack_pointer);
        }
        lane_votes = 0;
        for (unsigned lane = 0; lane < lanes; lane++) {
            require_same_stop(first, first + lane);
            lane_words[lane] = fibers[first + lane].word;
            lane_votes |= unsigned(lane_words[lane] != 0) << lane;
        }
        if (fibers[first].stop <= BARRIER) return;
    }
}

void run_block() {
    for (unsigned thread = 0; thread < blockDim.x; thread++) prepare(thread);
    std::vector<unsigned> warps = shuffled((blockDim.x + WARP - 1) / WARP);
    do {
        unsigned votes = 0;
        for (unsigned warp : warps) {
            run_warp(warp * WARP);
            require_same_stop(warps[0] * WARP, warp * WARP);
            votes += __builtin_popcount(lane_votes);
        }
        block_votes = votes;
        std::shuffle(warps.begin(), warps.end(), dice);
    } while (fibers[0].stop != END);
}

// The shared arrays of a module, without the red zones between them.
std::vector<std::pair<char*, size_t>> shared_arrays(const Kernel& kernel) {
    std::vector<std::pair<char*, size_t>> arrays;
    for (char* at = kernel.shared_begin; at < kernel.shared_end;) {
        auto zone = (char*)__asan_region_is_poisoned(at, kernel.shared_end - at);
        char* end = zone ? zone : kernel.shared_end;
        arrays.emplace_back(at, end - at);
        for (at = end; at < kernel.shared_end && __asan_address_is_poisoned(at);) at++;
    }
    return arrays;
}

void say_where() {
    if (!running) return;
    fprintf(stderr, "stand-in: in kernel %s, block %u of %u, thread %u of %u\n", running->name, blockIdx.x, gridDim.x,
            threadIdx.x, blockDim.x);
}

} // namespace

unsigned barrier(bool vote, int line) {
    stop_at(BARRIER, line, vote);
    return block_votes;
}

Word shuffle(unsigned mask, Word word, unsigned from_lane, int line) {
    stop_warp_at(SHUFFLE, mask, line, word);
    return lane_words[from_lane];
}

unsigned ballot(unsigned mask, bool vote, int line) {
    stop_warp_at(BALLOT, mask, line, vote);
    return lane_votes;
}

unsigned match(unsigned mask, Word word, int line) {
    stop_warp_at(MATCH, mask, line, word);
    unsigned peers = 0;
    for (unsigned lane = 0; lane < WARP; lane++) peers |= unsigned(lane_words[lane] == word) << lane;
    return peers;
}

void run_grid(const Kernel& kernel, unsigned blocks, const void* kernel_params) {
    __sanitizer_set_death_callback(say_where);
    running = &kernel, params = kernel_params;
    gridDim = {blocks, 1, 1}, blockDim = {kernel.threads, 1, 1};
    auto arrays = shared_arrays(kernel);
    for (unsigned block : shuffled(blocks)) {
        int junk = 1 + dice() % 255;
        for (auto [array, bytes] : arrays) memset(array, junk, bytes);
        blockIdx.x = block;
        run_block();
    }
    running = nullptr;
}

void fail(const char* format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("stand-in: ", stderr);
    vfprintf(stderr, format, arguments);
    fputs("\n", stderr);
    va_end(arguments);
    say_where();
    _Exit(1);
}

} // namespace stand_in

// What `-fsanitize=alignment` calls. The CPU would let such an access pass, but a GPU would not.
extern "C" void __ubsan_handle_type_mismatch_v1_abort(void*, void* address) {
    __sanitizer_print_stack_trace();
    stand_in::fail("an access at the misaligned address %p", address);
}
