// The emulated device: its description, its memory and its errors.
#include "device.h"
#include "launch.h"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <sys/mman.h>
#include <utility>

struct EmulatedStream {};

struct EmulatedEvent {
    std::chrono::steady_clock::time_point time;
};

namespace emulator {
namespace {

constexpr size_t GUARD_BYTES = 1 << 16;    // a whole number of pages on every system
constexpr size_t ALIGNMENT = 256;          // of what hipMalloc returns
constexpr size_t MOST_POISONED = 32 << 20; // beyond this, pages stay untouched and so cost nothing

enum class Kind { DEVICE, PINNED, MANAGED };

struct Allocation {
    size_t bytes;
    Kind kind;
};

thread_local hipError_t last_error = hipSuccess;

std::mutex allocations_mutex;
std::map<char *, Allocation> allocations;
size_t bytes_in_use;

size_t round_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

[[noreturn]] void refuse_setting(const char *name, const char *wanted) {
    std::fprintf(stderr, "emulated GPU: %s is '%s'; use %s\n", name, std::getenv(name), wanted);
    std::exit(EXIT_FAILURE);
}

int number_from(const char *name, int otherwise) {
    const char *text = std::getenv(name);
    if (!text)
        return otherwise;
    char *end = nullptr;
    const long number = std::strtol(text, &end, 10);
    if (*end != '\0' || number < 1 || number > 1 << 20)
        refuse_setting(name, "a whole number from 1 to 1048576");
    return (int)number;
}

Order order_from(const char *name) {
    const char *text = std::getenv(name);
    if (!text || std::strcmp(text, "forward") == 0)
        return Order::FORWARD;
    if (std::strcmp(text, "backward") == 0)
        return Order::BACKWARD;
    if (std::strcmp(text, "shuffled") == 0)
        return Order::SHUFFLED;
    refuse_setting(name, "forward, backward or shuffled");
}

void unmap_guarded(char *memory, size_t bytes) {
    const size_t usable = round_up(bytes, GUARD_BYTES);
    munmap(memory + bytes - usable, usable + GUARD_BYTES);
}

hipError_t allocate(void **pointer, size_t bytes, Kind kind) {
    const std::lock_guard lock(allocations_mutex);
    *pointer = nullptr;
    if (bytes == 0)
        return hipSuccess;
    if (bytes > device().memory_bytes - bytes_in_use)
        return fail(hipErrorOutOfMemory);
    char *memory = map_guarded(round_up(bytes, ALIGNMENT));
    if (!memory)
        return fail(hipErrorOutOfMemory);
    std::memset(memory, POISON, std::min(bytes, MOST_POISONED));
    allocations[memory] = {bytes, kind};
    bytes_in_use += bytes;
    *pointer = memory;
    return hipSuccess;
}

hipError_t release(void *pointer, bool pinned) {
    const std::lock_guard lock(allocations_mutex);
    if (!pointer)
        return hipSuccess;
    const auto found = allocations.find(static_cast<char *>(pointer));
    if (found == allocations.end() || (found->second.kind == Kind::PINNED) != pinned)
        return fail(hipErrorInvalidValue);
    unmap_guarded(found->first, round_up(found->second.bytes, ALIGNMENT));
    bytes_in_use -= found->second.bytes;
    allocations.erase(found);
    return hipSuccess;
}

} // namespace

const Device &device() {
    static const Device described = {number_from("SILT_EMULATED_SHARED_BYTES", 65536),
                                     number_from("SILT_EMULATED_MULTIPROCESSORS", 4),
                                     (size_t)number_from("SILT_EMULATED_MEMORY_MIB", 2048) << 20,
                                     order_from("SILT_EMULATED_ORDER")};
    return described;
}

hipError_t fail(hipError_t error) { return last_error = error; }

char *map_guarded(size_t bytes) {
    const size_t usable = round_up(bytes, GUARD_BYTES);
    void *mapped = mmap(nullptr, usable + GUARD_BYTES, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapped == MAP_FAILED)
        return nullptr;
    char *guard = static_cast<char *>(mapped) + usable;
    if (mprotect(guard, GUARD_BYTES, PROT_NONE) == 0)
        return guard - bytes;
    unmap_guarded(guard - bytes, bytes);
    return nullptr;
}

long long nanoseconds() {
    return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

} // namespace emulator

using namespace emulator;

hipError_t hipGetLastError() { return std::exchange(last_error, hipSuccess); }

const char *hipGetErrorString(hipError_t error) {
    switch (error) {
    case hipSuccess:
        return "no error";
    case hipErrorInvalidValue:
        return "invalid argument";
    case hipErrorOutOfMemory:
        return "out of memory";
    case hipErrorInvalidDevice:
        return "invalid device ordinal";
    case hipErrorInvalidConfiguration:
        return "no blocks or threads, or too many";
    case hipErrorLaunchOutOfResources:
        return "too much shared memory";
    }
    return "unknown error";
}

hipError_t hipGetDeviceCount(int *count) {
    *count = 1;
    return hipSuccess;
}

hipError_t hipGetDevice(int *number) {
    *number = 0;
    return hipSuccess;
}

hipError_t hipSetDevice(int number) {
    return number == 0 ? hipSuccess : fail(hipErrorInvalidDevice);
}

hipError_t hipDeviceGetAttribute(int *value, hipDeviceAttribute_t attribute, int number) {
    *value = attribute == hipDeviceAttributeWarpSize              ? LANES
             : attribute == hipDeviceAttributeMultiprocessorCount ? device().multiprocessors
                                                                  : device().shared_bytes;
    return hipSetDevice(number);
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t *properties, int number) {
    *properties = {"Emulated GPU", device().multiprocessors, LANES, 0, 0, 0};
    return hipSetDevice(number);
}

hipError_t hipDeviceSynchronize() { return hipSuccess; }

hipError_t hipMalloc(void **pointer, size_t bytes) {
    return allocate(pointer, bytes, Kind::DEVICE);
}

hipError_t hipMallocManaged(void **pointer, size_t bytes) {
    return allocate(pointer, bytes, Kind::MANAGED);
}

hipError_t hipHostMalloc(void **pointer, size_t bytes, unsigned) {
    return allocate(pointer, bytes, Kind::PINNED);
}

hipError_t hipFree(void *pointer) { return release(pointer, false); }
hipError_t hipHostFree(void *pointer) { return release(pointer, true); }

hipError_t hipMemGetInfo(size_t *free_bytes, size_t *total_bytes) {
    const std::lock_guard lock(allocations_mutex);
    *total_bytes = device().memory_bytes;
    *free_bytes = *total_bytes - bytes_in_use;
    return hipSuccess;
}

hipError_t hipPointerGetAttributes(hipPointerAttribute_t *attributes, const void *pointer) {
    const std::lock_guard lock(allocations_mutex);
    char *byte = static_cast<char *>(const_cast<void *>(pointer));
    const auto after = allocations.upper_bound(byte);
    if (after == allocations.begin())
        return fail(hipErrorInvalidValue);
    const auto &[start, allocation] = *std::prev(after);
    if (byte >= start + allocation.bytes)
        return fail(hipErrorInvalidValue);
    *attributes = {0, byte, allocation.kind == Kind::PINNED ? byte : nullptr,
                   allocation.kind == Kind::MANAGED};
    return hipSuccess;
}

hipError_t hipMemsetAsync(void *to, int byte, size_t bytes, hipStream_t) {
    std::memset(to, byte, bytes);
    return hipSuccess;
}

hipError_t hipMemcpy(void *to, const void *from, size_t bytes, hipMemcpyKind) {
    std::memmove(to, from, bytes);
    return hipSuccess;
}

hipError_t hipMemcpyAsync(void *to, const void *from, size_t bytes, hipMemcpyKind kind,
                          hipStream_t) {
    return hipMemcpy(to, from, bytes, kind);
}

hipError_t hipStreamCreateWithFlags(hipStream_t *stream, unsigned) {
    *stream = new EmulatedStream;
    return hipSuccess;
}

hipError_t hipStreamSynchronize(hipStream_t) { return hipSuccess; }

hipError_t hipStreamWaitEvent(hipStream_t, hipEvent_t, unsigned) { return hipSuccess; }

hipError_t hipStreamDestroy(hipStream_t stream) {
    delete stream;
    return hipSuccess;
}

hipError_t hipEventCreate(hipEvent_t *event) {
    *event = new EmulatedEvent;
    return hipSuccess;
}

hipError_t hipEventCreateWithFlags(hipEvent_t *event, unsigned) { return hipEventCreate(event); }

hipError_t hipEventRecord(hipEvent_t event, hipStream_t) {
    event->time = std::chrono::steady_clock::now();
    return hipSuccess;
}

hipError_t hipEventSynchronize(hipEvent_t) { return hipSuccess; }

hipError_t hipEventElapsedTime(float *milliseconds, hipEvent_t start, hipEvent_t stop) {
    *milliseconds = std::chrono::duration<float, std::milli>(stop->time - start->time).count();
    return hipSuccess;
}

hipError_t hipEventDestroy(hipEvent_t event) {
    delete event;
    return hipSuccess;
}
