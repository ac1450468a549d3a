/* Atomic operations, on the CPU and the GPU. Those that give a value give the one from before. */
#ifndef SILT_PIC_ATOMICS_H
#define SILT_PIC_ATOMICS_H

#include "runtime/inline.h"

#if defined(SILT_DEVICE_CODE)
#include "runtime/vendor.h"

SILT_INLINE uint64_t pic_word_add(uint64_t *word, uint64_t value) {
    return atomicAdd((unsigned long long *)word, (unsigned long long)value);
}
SILT_INLINE uint32_t pic_count_up(uint32_t *counter) { return silt::count_up(counter); }
SILT_INLINE void pic_word_raise(uint64_t *word, uint64_t value) {
    if (value > *(volatile uint64_t *)word)
        atomicMax((unsigned long long *)word, (unsigned long long)value);
}
#else
/* NOLINTBEGIN(readability-non-const-parameter): the built-in writes through them */
SILT_INLINE uint64_t pic_word_add(uint64_t *word, uint64_t value) {
    return __atomic_fetch_add(word, value, __ATOMIC_RELAXED);
}
SILT_INLINE uint32_t pic_count_up(uint32_t *counter) {
    return __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED);
}
SILT_INLINE void pic_word_raise(uint64_t *word, uint64_t value) {
    uint64_t held = __atomic_load_n(word, __ATOMIC_RELAXED);
    while (value > held && !__atomic_compare_exchange_n(word, &held, value, true, __ATOMIC_RELAXED,
                                                        __ATOMIC_RELAXED)) {
    }
}
/* NOLINTEND(readability-non-const-parameter) */
#endif

SILT_INLINE void pic_total_add(int64_t *total, int64_t value) {
    pic_word_add((uint64_t *)total, (uint64_t)value);
}

#endif
