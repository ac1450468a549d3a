// The exponents of each region's largest terms, which fix its quanta. A region's are packed into
// one word, so that a row checks them all with one load.
#ifndef SILT_HIP_DEPOSIT_EXPONENTS_H
#define SILT_HIP_DEPOSIT_EXPONENTS_H

#include "operators.h"

namespace silt {

SILT_INLINE size_t exponent_word_size(silt_type term_type) {
    return term_type == SILT_FLOAT32 ? 4 : 8;
}

class Exponents {
  public:
    SILT_ON_GPU Exponents(void *words, const silt_rows &rows)
        : words(words), narrow(rows.term_type == SILT_FLOAT32), components(rows.components) {}

    // It may be stale, which only costs an atomic.
    SILT_ON_GPU Counter load(int32_t region) const {
        return narrow ? static_cast<volatile uint32_t *>(words)[region]
                      : static_cast<volatile Counter *>(words)[region];
    }

    SILT_ON_GPU void store(int32_t region, Counter word) const {
        silt_store(static_cast<char *>(words) + (ptrdiff_t)region * (narrow ? 4 : 8),
                   narrow ? 4 : 8, word);
    }

    // A word that those of every `step`th region all cover.
    SILT_ON_GPU Counter least(int32_t first, int32_t step, int32_t regions) const {
        Counter lowest = load(first);
#pragma unroll 4
        for (int32_t region = first + step; region < regions; region += step) {
            const Counter word = load(region), before = lowest;
            lowest = 0;
            SILT_FOR_UP_TO (c, components, SILT_GROUP)
                lowest |= place(min(code(before, c), code(word, c)), c);
        }
        return lowest;
    }

    // Once all rows are noted.
    SILT_ON_GPU uint32_t largest(int32_t region, int component) const {
        if (!words)
            return SILT_BIAS; // every term is 1
        return narrow ? code(static_cast<uint32_t *>(words)[region], component) + NARROW_NONE
                      : code(static_cast<Counter *>(words)[region], component);
    }

    SILT_ON_GPU bool exceeds(const Terms &terms, Counter word) const {
        bool any = false;
        SILT_FOR_UP_TO (c, components, SILT_GROUP)
            any |= narrow ? (uint32_t)terms.bits[c] * 2 >= code(word, c) << 24
                          : silt_term_exponent(terms.bits[c], SILT_FLOAT64) > code(word, c);
        return any && !terms.out_of_range;
    }

    // The word that covers both.
    SILT_ON_GPU Counter merge(Counter one, Counter other) const {
        Counter merged = 0;
        SILT_FOR_UP_TO (c, components, SILT_GROUP)
            merged |= place(max(code(one, c), code(other, c)), c);
        return merged;
    }

    SILT_ON_GPU Counter merge(Counter word, const Terms &terms) const {
        Counter own = 0;
        SILT_FOR_UP_TO (c, components, SILT_GROUP)
            own |= place(narrow ? silt_term_exponent(terms.bits[c], SILT_FLOAT32) - NARROW_NONE
                                : silt_term_exponent(terms.bits[c], SILT_FLOAT64),
                         c);
        return merge(word, own);
    }

    // Makes the region's word, which was `held`, cover `word`. Returns it.
    SILT_ON_GPU Counter raise(int32_t region, Counter held, Counter word) const {
        while (try_to_raise(region, held, word)) {
        }
        return held;
    }

    SILT_ON_GPU void note(int32_t region, Counter held, const Terms &terms) const {
        if (__builtin_expect(exceeds(terms, held), 0))
            raise(region, held, merge(0, terms));
    }

    SILT_ON_GPU void clear(int regions) const {
        for (int at = thread_number(); at < regions * (narrow ? 1 : 2); at += block_threads())
            static_cast<uint32_t *>(words)[at] = 0;
    }

    // Blocks start at different regions, so that each finds most of them raised already. A thread
    // has several in flight.
    SILT_ON_GPU void publish(int regions, const Exponents &to) const {
        constexpr int DEPTH = 4;
        const int start = (int)(blockIdx.x * regions / gridDim.x);
        for (int first = thread_number(); first < regions; first += DEPTH * block_threads()) {
            const auto region = [&](int d) {
                const int at = start + min(first + d * block_threads(), regions - 1);
                return at < regions ? at : at - regions;
            };
            Counter own[DEPTH], held[DEPTH];
            SILT_UNROLL
            for (int d = 0; d < DEPTH; d++) {
                own[d] = first + d * block_threads() < regions ? load(region(d)) : 0;
                held[d] = own[d] ? to.load(region(d)) : 0;
            }
            for (bool raising = true; raising;) {
                raising = false;
                SILT_UNROLL
                for (int d = 0; d < DEPTH; d++)
                    raising |= to.try_to_raise(region(d), held[d], own[d]);
            }
        }
    }

  private:
    static constexpr uint32_t NARROW_NONE = SILT_FLOAT_BIAS_GAP - 1;

    // Returns whether another thread came between.
    SILT_ON_GPU bool try_to_raise(int32_t region, Counter &held, Counter word) const {
        const Counter wanted = merge(held, word);
        if (wanted == held)
            return false;
        Counter found = held;
        if (narrow && components == 1)
            atomicMax(static_cast<uint32_t *>(words) + region, (uint32_t)wanted);
        else if (narrow)
            found = atomicCAS(static_cast<uint32_t *>(words) + region, (uint32_t)held,
                              (uint32_t)wanted);
        else
            found = atomicCAS(static_cast<Counter *>(words) + region, held, wanted);
        const bool failed = found != held;
        held = failed ? found : wanted;
        return failed;
    }

    SILT_ON_GPU uint32_t code(Counter word, int c) const {
        return narrow ? (uint32_t)word >> 8 * c & 0xff : (uint32_t)(word >> 16 * c) & 0xffff;
    }

    SILT_ON_GPU Counter place(uint32_t own, int c) const {
        return narrow ? own << 8 * c : (Counter)own << 16 * c;
    }

    void *words;
    bool narrow;
    int components;
};

} // namespace silt

#endif
