/* Words that threads share, on the host or the device. An add gives the former number. */
#ifndef SILT_RUNTIME_ATOMICS_H
#define SILT_RUNTIME_ATOMICS_H

#include "runtime/inline.h"

#if defined(SILT_DEVICE_CODE)
SILT_INLINE uint64_t silt_word_add(uint64_t *word, uint64_t value) {
    return atomicAdd((unsigned long long *)word, (unsigned long long)value);
}
SILT_INLINE void silt_word_raise(uint64_t *word, uint64_t value) {
    if (value > *(volatile uint64_t *)word)
        atomicMax((unsigned long long *)word, (unsigned long long)value);
}
#else
/* NOLINTBEGIN(readability-non-const-parameter): the built-in writes through them */
SILT_INLINE uint64_t silt_word_add(uint64_t *word, uint64_t value) {
    return __atomic_fetch_add(word, value, __ATOMIC_RELAXED);
}
SILT_INLINE void silt_word_raise(uint64_t *word, uint64_t value) {
    uint64_t held = __atomic_load_n(word, __ATOMIC_RELAXED);
    while (value > held && !__atomic_compare_exchange_n(word, &held, value, true, __ATOMIC_RELAXED,
                                                        __ATOMIC_RELAXED)) {
    }
}
/* NOLINTEND(readability-non-const-parameter) */
#endif

#endif
