/* Sums of what crosses the walls. No scale is known for them beforehand, so each is one integer
 * that spans all of float64 (Kulisch's accumulator), and has the same bits in any order. */
#ifndef SILT_PIC_FLOWS_H
#define SILT_PIC_FLOWS_H

#include "pic/atomics.h"

enum {
    PIC_CHARGE_IN,
    PIC_CHARGE_OUT,
    PIC_KINETIC_ENERGY_IN,
    PIC_KINETIC_ENERGY_OUT,
    PIC_FIELD_ENERGY_OUT,
    PIC_FLOWS
};

/* A sum is in two's complement, and counts in units of the least float64 number. */
enum { PIC_FLOW_WORDS = 34, PIC_LEAST_EXPONENT = -1074 };

/* A loop's indices take turns among copies of the sums, so that few wait for one another. */
enum { PIC_FLOW_COPIES = 32 };

typedef struct pic_flows {
    uint64_t sums[PIC_FLOWS][PIC_FLOW_WORDS];
} pic_flows;

/* Adds or subtracts at one word, and carries or borrows. */
SILT_INLINE void pic_flow_add_word(uint64_t *sum, int word, uint64_t amount, bool negative) {
    for (; amount != 0 && word < PIC_FLOW_WORDS; word++) {
        const uint64_t held = silt_word_add(&sum[word], negative ? 0 - amount : amount);
        amount = negative ? held < amount : held + amount < held;
    }
}

/* A few terms of like size, summed exactly in two words before they take their atomic adds. It
 * starts as zeros, and holds up to 1024 terms. */
typedef struct pic_flow_part {
    int word;
    uint64_t low;
    int64_t high;
} pic_flow_part;

SILT_INLINE void pic_flow_flush(uint64_t *sum, pic_flow_part part) {
    pic_flow_add_word(sum, part.word, part.low, false);
    pic_flow_add_word(sum, part.word + 1, (uint64_t)(part.high < 0 ? -part.high : part.high),
                      part.high < 0);
}

SILT_INLINE pic_flow_part pic_flow_gather(uint64_t *sum, pic_flow_part part, double value) {
    const uint64_t bits = silt_double_bits(value), hidden = 1ULL << 52;
    const int exponent = (int)(bits >> 52 & 0x7ff), place = exponent - (exponent > 0);
    const uint64_t digits = (bits & (hidden - 1)) | (exponent > 0 ? hidden : 0);
    const uint64_t low = digits << place % 64;
    const int64_t high = (int64_t)(digits >> 1 >> (63 - place % 64));
    if (digits != 0 && place / 64 != part.word) {
        const pic_flow_part empty = {place / 64, 0, 0};
        pic_flow_flush(sum, part);
        part = empty;
    }
    part.high += value < 0 ? -high - (part.low < low) : high + (part.low + low < low);
    part.low += value < 0 ? 0 - low : low;
    return part;
}

SILT_INLINE void pic_flow_add(pic_flows *flows, int flow, double value) {
    const pic_flow_part empty = {0, 0, 0};
    pic_flow_flush(flows->sums[flow], pic_flow_gather(flows->sums[flow], empty, value));
}

#endif
