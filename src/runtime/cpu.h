/* The CPU as a device: its vector instructions, its threads' shares and its pages. */
#ifndef SILT_RUNTIME_CPU_H
#define SILT_RUNTIME_CPU_H

#include "runtime/queue.h"

/* The hot loops are compiled once for each of these. All give the same bits. */
typedef enum silt_cpu_version { SILT_CPU_BASE, SILT_CPU_AVX2, SILT_CPU_AVX512 } silt_cpu_version;

/* The widest that the processor has and SILT_CPU_VECTORS allows. */
silt_cpu_version silt_cpu_best_version(void);

/* The name of a symbol in the version that is being compiled. Scalar code gains from fused
 * multiply-add but not from wider vectors, so AVX-512 shares that of AVX2. */
#define SILT_CPU_PASTE(name, version) name##_##version
#define SILT_CPU_NAME(name, version) SILT_CPU_PASTE(name, version)
#define SILT_VERSIONED(name) SILT_CPU_NAME(name, SILT_CPU_VERSION)
#define SILT_SCALAR(name) SILT_CPU_NAME(name, SILT_CPU_SCALAR_VERSION)

#if defined(SILT_LACKS_AVX512)
#define SILT_CPU_BEST(name) (silt_cpu_best_version() == SILT_CPU_BASE ? &name##_base : &name##_avx2)
#elif defined(__x86_64__)
#define SILT_CPU_BEST(name)                                                                        \
    ((const void *[]){&name##_base, &name##_avx2, &name##_avx512}[silt_cpu_best_version()])
#else
#define SILT_CPU_BEST(name) (&name##_base)
#endif

enum { SILT_CACHE_LINE = 64, SILT_SHARES_A_THREAD = 8 };

typedef struct silt_range {
    int64_t begin, end;
} silt_range;

/* Rows are cut into one part a thread, or fewer where starting a thread would cost more. */
static inline int silt_cpu_parts(const silt_queue *queue, int64_t rows) {
    return (int)silt_min(queue->threads, rows / 4096 + 1);
}

static inline silt_range silt_cpu_part(int64_t rows, int64_t parts, int64_t part) {
    const int64_t each = rows / parts, longer = rows % parts;
    return (silt_range){each * part + silt_min(part, longer),
                        each * (part + 1) + silt_min(part + 1, longer)};
}

/* Faulting a large array in by small pages can take longer than the work on it. */
void silt_advise_huge_pages(void *memory, size_t bytes);

#endif
