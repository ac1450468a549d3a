#include "spread.h"

#include "expect.h"
#include "random.h"

#include <float.h>
#include <math.h>

typedef struct Spread {
    int top, depth;  /* bright numbers have the exponent `top`, faint ones up to `depth` less */
    bool two_levels; /* all faint numbers have the full depth */
    double mantissa; /* 0: another for each number */
    double faint_share, zero_share, negative_share;
} Spread;

Octaves normal_octaves(silt_type type) {
    return type_is_single(type) ? (Octaves){FLT_MIN_EXP - 1, FLT_MAX_EXP}
                                : (Octaves){DBL_MIN_EXP - 1, DBL_MAX_EXP};
}

static Spread random_spread(Octaves octaves, bool any_sign) {
    static const double faint_shares[] = {0, 0.002, 0.05, 0.5, 0.95, 0.998, 1};
    static const double negative_shares[] = {0, 0.5, 0.5, 1};
    const int deepest = octaves.high - 1 - octaves.low;
    Spread spread = {.depth = deepest};
    /* Depths of up to a few words' bits are where one way of summing hands over to another. */
    if (random_chance(0.8)) {
        spread.depth = (int)fmin(deepest, (double)random_below(random_chance(0.5) ? 20 : 90));
    }
    spread.top = octaves.high - 1 - (int)random_below(deepest - spread.depth + 1);
    spread.two_levels = random_chance(0.3);
    spread.mantissa = random_chance(0.25) ? random_between(1, 1.999) : 0;
    spread.faint_share = faint_shares[random_below(COUNT_OF(faint_shares))];
    spread.zero_share = random_chance(0.3) ? random_between(0, 0.9) : 0;
    spread.negative_share = any_sign ? negative_shares[random_below(COUNT_OF(negative_shares))] : 0;
    return spread;
}

static double draw(const Spread *spread) {
    const double sign = random_chance(spread->negative_share) ? -1 : 1;
    if (random_chance(spread->zero_share)) {
        return sign * 0;
    }
    int exponent = spread->top;
    if (random_chance(spread->faint_share)) {
        exponent -= spread->two_levels ? spread->depth : (int)random_below(spread->depth + 1);
    }
    return ldexp(sign * (spread->mantissa != 0 ? spread->mantissa : random_between(1, 1.999)),
                 exponent);
}

void fill_with_spread(const Table *table, Octaves octaves, bool any_sign) {
    REQUIRE(octaves.low < octaves.high, "no octaves from %d to %d", octaves.low, octaves.high);
    for (int channel = 0; channel < table_channels(table); channel++) {
        const Spread spread = random_spread(octaves, any_sign);
        for (int64_t place = 0; place < table_places(table); place++) {
            table_set(table, place, channel, draw(&spread));
        }
    }
}
