/* Atomic operations, on the CPU and the GPU. Those that give a value give the one from before. */
#ifndef SILT_PIC_ATOMICS_H
#define SILT_PIC_ATOMICS_H

#include "runtime/atomics.h"

#if defined(SILT_DEVICE_CODE)
#include "runtime/vendor.h"

SILT_INLINE uint32_t pic_count_up(uint32_t *counter) { return silt::count_up(counter); }
#else
/* NOLINTNEXTLINE(readability-non-const-parameter): the built-in writes through it */
SILT_INLINE uint32_t pic_count_up(uint32_t *counter) {
    return __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED);
}
#endif

SILT_INLINE void pic_total_add(int64_t *total, int64_t value) {
    silt_word_add((uint64_t *)total, (uint64_t)value);
}

#endif
