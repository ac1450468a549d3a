/* Messages, the CPU's runtime, and the stand-in for a GPU's. */
#define _DEFAULT_SOURCE

#include <omp.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "runtime/cpu.h"

enum { HUGE_PAGE = 2 << 20, LEAST_HUGE_BYTES = 2 * HUGE_PAGE };

void silt_tell(silt_report *report, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(report->message, sizeof report->message, format, arguments);
    va_end(arguments);
}

static silt_cpu_version supported(void) {
#if defined(__x86_64__)
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        return SILT_CPU_BASE;
    const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
    return avx512 ? SILT_CPU_AVX512 : SILT_CPU_AVX2;
#else
    return SILT_CPU_BASE;
#endif
}

static silt_cpu_version allowed(void) {
    const char *limit = getenv("SILT_CPU_VECTORS");
    if (limit && strcmp(limit, "base") == 0)
        return SILT_CPU_BASE;
    return limit && strcmp(limit, "avx2") == 0 ? SILT_CPU_AVX2 : SILT_CPU_AVX512;
}

silt_cpu_version silt_cpu_best_version(void) {
    return (silt_cpu_version)silt_min(supported(), allowed());
}

/* It is only advice, so a refusal is no error. */
void silt_advise_huge_pages(void *memory, size_t bytes) {
#ifdef MADV_HUGEPAGE
    const size_t unaligned = -(uintptr_t)memory % HUGE_PAGE;
    if (bytes >= LEAST_HUGE_BYTES)
        (void)madvise((char *)memory + unaligned, bytes - unaligned, MADV_HUGEPAGE);
#else
    (void)memory;
    (void)bytes;
#endif
}

/* A child of fork would wait for ever for threads that only its parent has. */
static void end_threads(void) { (void)omp_pause_resource_all(omp_pause_soft); }
static void prepare_for_forks(void) { (void)pthread_atfork(end_threads, NULL, NULL); }

static silt_status open_queue(silt_queue *queue) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, prepare_for_forks);
    if (queue->threads == 0)
        queue->threads = omp_get_max_threads();
    return SILT_OK;
}

static silt_status allocate(const silt_queue *queue, size_t bytes, void **memory) {
    const size_t alignment = bytes >= LEAST_HUGE_BYTES ? HUGE_PAGE : SILT_CACHE_LINE;
    if (posix_memalign(memory, alignment, bytes) != 0) {
        *memory = NULL;
        return SILT_FAIL(queue->report, SILT_ERROR_MEMORY,
                         "cannot allocate %zu bytes of host memory", bytes);
    }
    silt_advise_huge_pages(*memory, bytes);
    return SILT_OK;
}

static silt_status clear(const silt_queue *queue, void *memory, size_t bytes) {
    (void)queue;
    memset(memory, 0, bytes);
    return SILT_OK;
}

static silt_status start_copy(const silt_queue *queue, void *to, const void *from, size_t bytes) {
    (void)queue;
    memcpy(to, from, bytes);
    return SILT_OK;
}

static silt_status wait_for(const silt_queue *queue) {
    (void)queue;
    return SILT_OK;
}

/* Telling a device pointer from a host one would start the GPU's runtime in a CPU-only program. */
static silt_status locate(const silt_queue *queue, const void *pointer, silt_memory memory,
                          const char *name) {
    (void)queue;
    (void)pointer;
    (void)memory;
    (void)name;
    return SILT_OK;
}

static silt_status open_transfers(silt_queue *queue, size_t bytes, void **pinned) {
    return allocate(queue, bytes, pinned);
}

static void close_transfers(const silt_queue *queue, void *pinned) {
    (void)queue;
    free(pinned);
}

static silt_status follow(const silt_queue *queue, const silt_queue *other) {
    (void)queue;
    return wait_for(other);
}

const silt_runtime *silt_cpu_runtime(void) {
    static const silt_runtime table = {.id = SILT_BACKEND_CPU,
                                       .open = open_queue,
                                       .allocate = allocate,
                                       .release = free,
                                       .clear = clear,
                                       .start_copy = start_copy,
                                       .wait = wait_for,
                                       .locate = locate,
                                       .open_transfers = open_transfers,
                                       .close_transfers = close_transfers,
                                       .follow = follow};
    return &table;
}

#ifndef SILT_HAS_GPU /* what such a build answers in place of hip/runtime */

static silt_status refuse(silt_report *report) {
    return SILT_FAIL(report, SILT_ERROR_NO_GPU,
                     "this build has no GPU back end; configure with -DSILT_GPU=nvidia or amd");
}

static silt_status open_no_queue(silt_queue *queue) { return refuse(queue->report); }

static void release(void *memory) { (void)memory; }

const silt_runtime *silt_gpu_runtime(void) {
    static const silt_runtime table = {
        .id = SILT_BACKEND_GPU, .open = open_no_queue, .release = release};
    return &table;
}

const char *silt_gpu_platform(void) { return "none"; }

silt_status silt_gpu_count(int *count, silt_report *report) {
    *count = 0;
    return refuse(report);
}

silt_status silt_gpu_describe(int device, silt_device_info *info, silt_report *report) {
    (void)device;
    (void)info;
    return refuse(report);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): a GPU's writes through it */
silt_status silt_gpu_try(int device, int place[3], silt_report *report) {
    (void)place;
    return silt_gpu_select(device, report);
}

silt_status silt_gpu_select(int device, silt_report *report) {
    (void)device;
    return refuse(report);
}

#endif
