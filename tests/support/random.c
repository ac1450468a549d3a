#include "random.h"

#include <math.h>

static uint64_t state;

void random_seed(uint64_t seed) { state = seed; }

/* SplitMix64. */
static uint64_t next_bits(void) {
    state += 0x9E3779B97F4A7C15U;
    uint64_t bits = (state ^ (state >> 30)) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBU;
    return bits ^ (bits >> 31);
}

double random_between(double low, double high) {
    return low + (high - low) * ((double)(next_bits() >> 11) * 0x1p-53);
}

int64_t random_below(int64_t end) { return (int64_t)(next_bits() % (uint64_t)end); }

bool random_chance(double probability) { return random_between(0, 1) < probability; }

/* Box and Muller's. */
double random_normal(void) {
    const double radius = sqrt(-2 * log(1 - random_between(0, 1)));
    return radius * cos(random_between(0, 2 * acos(-1)));
}

int64_t random_size(int64_t most) {
    return (int64_t)fmin(pow((double)most + 1, random_between(0, 1)), (double)most);
}
