// The part of libcuda that flatwork calls. A misuse that CUDA might let pass ends the process with a message.
//
// Work is done as late as CUDA allows: when the host waits for it, on the thread that waits. Until then uploads have not
// read their source, and kernels have not written their mapped words.

#include "driver.h"
#include "grid.h"

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <dlfcn.h>
#include <map>
#include <mutex>
#include <sanitizer/asan_interface.h>
#include <string>
#include <sys/mman.h>
#include <unistd.h>
#include <vector>

extern "C" int __sanitizer_get_ownership(const void* pointer);

using namespace stand_in;

namespace {

enum Status { SUCCESS, INVALID_VALUE, OUT_OF_MEMORY, NO_DEVICE = 100, INVALID_IMAGE = 200, NOT_FOUND = 500 };

constexpr size_t RED_ZONE = 4096, MOST_QUEUED = 1024, MOST_PARAM_BYTES = 32764;

long setting(const char* name, long otherwise) {
    const char* text = getenv(name);
    return text ? atol(text) : otherwise;
}

const long DEVICES = setting("STAND_IN_DEVICES", 1);
const long DRIVER = setting("STAND_IN_DRIVER", 13000);
const long CAPABILITY = setting("STAND_IN_CAPABILITY", 90);
const long MULTIPROCESSORS = setting("STAND_IN_MULTIPROCESSORS", 3);
const size_t MEMORY = setting("STAND_IN_MEMORY", 2l << 30);

// Only their addresses matter.
char the_context, the_stream;
thread_local void* current_context;

struct Device {
    std::recursive_mutex lock;
    std::deque<std::function<void()>> queue;
    // The size of each device or pinned allocation.
    std::map<char*, size_t> allocations;
    size_t used = 0;
    unsigned allocated = 0;
};

// Never destroyed, since other threads may outlive `main`.
Device& device = *new Device;

struct Module {
    int file;
    void* library;
};

// Every call that needs a context starts with this.
[[nodiscard]] std::unique_lock<std::recursive_mutex> enter() {
    if (current_context != &the_context) fail("a call on a thread with no current context");
    return std::unique_lock(device.lock);
}

void work_until(size_t left) {
    for (; device.queue.size() > left; device.queue.pop_front()) device.queue.front()();
}

} // namespace

void stand_in::enqueue(void* stream, std::function<void()> work) {
    auto turn = enter();
    if (stream != &the_stream) fail("work for an unknown stream");
    device.queue.push_back(std::move(work));
    work_until(MOST_QUEUED);
}

void stand_in::require_on_device(const void* address, size_t bytes) {
    auto turn = enter();
    if (auto after = device.allocations.upper_bound((char*)address); after != device.allocations.begin()) {
        auto [first, size] = *std::prev(after);
        if (bytes <= size && size_t((char*)address - first) <= size - bytes) return;
    }
    fail("%zu bytes at %p are not inside an allocation", bytes, address);
}

extern "C" {

Status cuInit(unsigned) {
    // Modules find the fibers and the C library through the global scope.
    if (!dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL)) fail("%s", dlerror());
    return DEVICES ? SUCCESS : NO_DEVICE;
}

Status cuGetErrorString(Status, const char** text) { return *text = "refused by the stand-in", SUCCESS; }
Status cuDriverGetVersion(int* version) { return *version = DRIVER, SUCCESS; }
Status cuDeviceGetCount(int* count) { return *count = DEVICES, SUCCESS; }
Status cuDeviceGet(int* handle, int ordinal) { return *handle = ordinal, ordinal < DEVICES ? SUCCESS : INVALID_VALUE; }
Status cuDeviceGetName(char* name, int size, int) { return snprintf(name, size, "the stand-in"), SUCCESS; }
Status cuDeviceTotalMem_v2(size_t* bytes, int) { return *bytes = MEMORY, SUCCESS; }
Status cuDevicePrimaryCtxRetain(void** context, int) { return *context = &the_context, SUCCESS; }
Status cuCtxGetCurrent(void** context) { return *context = current_context, SUCCESS; }
Status cuCtxSetCurrent(void* context) { return current_context = context, SUCCESS; }

Status cuDeviceGetAttribute(int* value, int attribute, int) {
    enum { MULTIPROCESSOR_COUNT = 16, CAPABILITY_MAJOR = 75, CAPABILITY_MINOR };
    switch (attribute) {
    case MULTIPROCESSOR_COUNT: return *value = MULTIPROCESSORS, SUCCESS;
    case CAPABILITY_MAJOR: return *value = CAPABILITY / 10, SUCCESS;
    case CAPABILITY_MINOR: return *value = CAPABILITY % 10, SUCCESS;
    default: return INVALID_VALUE;
    }
}

Status cuStreamCreate(void** stream, unsigned) {
    auto turn = enter();
    return *stream = &the_stream, SUCCESS;
}

Status cuStreamSynchronize(void*) {
    auto turn = enter();
    return work_until(0), SUCCESS;
}

// Nothing is timed here.
Status cuEventCreate(void** event, unsigned) { return *event = &the_stream, SUCCESS; }
Status cuEventRecord(void*, void*) { return SUCCESS; }
Status cuEventElapsedTime(float* milliseconds, void*, void*) { return *milliseconds = 0, SUCCESS; }
Status cuEventDestroy_v2(void*) { return SUCCESS; }

Status cuMemAlloc_v2(char** address, size_t bytes) {
    auto turn = enter();
    void* block;
    if (bytes == 0) return INVALID_VALUE;
    if (bytes > MEMORY - device.used || posix_memalign(&block, 256, bytes + 2 * RED_ZONE)) return OUT_OF_MEMORY;
    *address = (char*)block + RED_ZONE;
    memset(*address, 1 + device.allocated++ * 83 % 255, bytes);
    __asan_poison_memory_region(block, RED_ZONE);
    __asan_poison_memory_region(*address + bytes, RED_ZONE);
    device.allocations[*address] = bytes, device.used += bytes;
    return SUCCESS;
}

// It does not wait, so a kernel that is still queued meets freed memory.
Status cuMemFree_v2(char* address) {
    auto turn = enter();
    auto allocation = device.allocations.extract(address);
    if (!allocation) fail("%p is freed, but is not allocated", address);
    device.used -= allocation.mapped();
    return free(address - RED_ZONE), SUCCESS;
}

Status cuMemHostAlloc(char** address, size_t bytes, unsigned) {
    auto turn = enter();
    *address = (char*)mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (*address == MAP_FAILED) return OUT_OF_MEMORY;
    return device.allocations[*address] = bytes, SUCCESS;
}

Status cuMemcpyHtoDAsync_v2(void* to, const void* from, size_t bytes, void* stream) {
    require_on_device(to, bytes);
    return enqueue(stream, [=] { memcpy(to, from, bytes); }), SUCCESS;
}

Status cuMemcpyDtoHAsync_v2(void* to, const void* from, size_t bytes, void* stream) {
    require_on_device(from, bytes);
    return enqueue(stream, [=] { memcpy(to, from, bytes); }), SUCCESS;
}

Status cuMemcpyDtoDAsync_v2(void* to, const void* from, size_t bytes, void* stream) {
    require_on_device(from, bytes);
    return cuMemcpyHtoDAsync_v2(to, from, bytes, stream);
}

Status cuMemsetD8Async(void* to, unsigned char byte, size_t bytes, void* stream) {
    require_on_device(to, bytes);
    return enqueue(stream, [=] { memset(to, byte, bytes); }), SUCCESS;
}

// An image is its size and then a shared library. Its file stays open, so that reports can name lines.
Status cuModuleLoadData(Module** module, const size_t* image) {
    auto turn = enter();
    int file = memfd_create("module", MFD_CLOEXEC);
    if (write(file, image + 1, *image) != ssize_t(*image)) return INVALID_IMAGE;
    void* library = dlopen(("/proc/self/fd/" + std::to_string(file)).c_str(), RTLD_NOW);
    if (!library) fail("%s", dlerror());
    return *module = new Module{file, library}, SUCCESS;
}

Status cuModuleUnload(Module* module) {
    auto turn = enter();
    dlclose(module->library), close(module->file);
    return delete module, SUCCESS;
}

Status cuModuleGetFunction(const Kernel** kernel, Module* module, const char* name) {
    auto turn = enter();
    *kernel = (const Kernel*)dlsym(module->library, ("stand_in_" + std::string(name)).c_str());
    return *kernel ? SUCCESS : NOT_FOUND;
}

Status cuFuncGetAttribute(int* value, int attribute, const Kernel* kernel) {
    enum { MAX_THREADS_PER_BLOCK };
    return *value = attribute == MAX_THREADS_PER_BLOCK ? kernel->threads : 0, SUCCESS;
}

Status cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const Kernel*, int threads, size_t) {
    return *blocks = threads > 512 ? 1 : 2, SUCCESS;
}

Status cuLaunchKernel(const Kernel* kernel, unsigned blocks, unsigned grid_y, unsigned grid_z, unsigned threads,
                      unsigned block_y, unsigned block_z, unsigned dynamic_shared, void* stream, void** list, void** extra) {
    const char* name = kernel->name;
    if (blocks == 0 || blocks > INT32_MAX || threads == 0 || threads > kernel->threads) return INVALID_VALUE;
    if (grid_y != 1 || grid_z != 1 || block_y != 1 || block_z != 1 || dynamic_shared || threads != kernel->threads)
        fail("%s: only one-dimensional launches of full blocks with static shared memory are modelled", name);
    if (list || extra[0] != (void*)1 || extra[2] != (void*)2 || extra[4]) fail("%s: parameters must be one buffer", name);
    size_t bytes = *(size_t*)extra[3];
    if (bytes > MOST_PARAM_BYTES) return INVALID_VALUE;
    if (bytes != kernel->param_bytes) fail("%s takes %lu bytes of parameters, not %zu", name, kernel->param_bytes, bytes);
    std::vector<Word> params((Word*)extra[1], (Word*)extra[1] + bytes / sizeof(Word));
    for (size_t index = 0; index < params.size(); index++) {
        // A kernel here could read the host's heap, but on a GPU it could not.
        if (__sanitizer_get_ownership((void*)params[index])) fail("%s: parameter %zu is a host address", name, index);
    }
    return enqueue(stream, [=] { run_grid(*kernel, blocks, params.data()); }), SUCCESS;
}

} // extern "C"
