/* Sums over a species' particles, a page at a time. They are integers, so that the particles' order
 * does not matter. */
#include "pic/loop.h"
#include "pic/particles/sweep.h"

/* Of one particle: its position in cells, u/c, kinetic energy over c^2, and |weight|. */
enum { POSITION = 0, MOMENTUM = 3, ENERGY = 6, WEIGHT, QUANTITIES };

typedef struct quantity_ranges {
    double least[QUANTITIES], lengths[QUANTITIES], inverses[QUANTITIES];
} quantity_ranges;

/* The sums' copies, which are zeros between uses, are followed by their ranges and by spare sums.
 */
typedef struct page_sums {
    pic_store store;
    pic_sweep sweep;
    int64_t *sums;
    uint32_t lanes;
    const void *centred; /* see pic_sweep; NULL takes the momenta as they are stored */
    quantity_ranges *ranges;
} page_sums;

/* An index takes as many particles as a page holds. So many neighbouring `lanes` of them share that
 * many pages, so that a GPU reads those in order. */
typedef struct page_walk {
    uint32_t entry, end_entry;
    int64_t slot, end_slot;
    int64_t number; /* of the particle, in the order of an observation */
} page_walk;

SILT_INLINE page_walk open_walk(const page_sums *with, uint32_t index) {
    const uint32_t first = index - index % with->lanes;
    const uint32_t used = with->store.now.first[pic_grid_tiles(&with->store)];
    const page_walk walk = {first, (uint32_t)silt_min(first + with->lanes, used), 0, 0, 0};
    return walk;
}

SILT_INLINE bool walk_on(const page_sums *with, uint32_t index, page_walk *walk) {
    const pic_paging *paging = &with->store.now;
    walk->slot += with->lanes;
    walk->number += with->lanes;
    for (; walk->slot >= walk->end_slot && walk->entry < walk->end_entry; walk->entry++) {
        const uint32_t tile = paging->page_tiles[walk->entry];
        const int64_t first = (int64_t)paging->pages[walk->entry] * PIC_PAGE;
        const int64_t before = (int64_t)(walk->entry - paging->first[tile]) * PIC_PAGE;
        walk->slot = first + index % with->lanes;
        walk->end_slot = first + silt_min(paging->counts[tile] - before, PIC_PAGE);
        walk->number = paging->before[tile] + before + index % with->lanes;
    }
    return walk->slot < walk->end_slot;
}

#define FOR_EACH_PARTICLE(walk)                                                                    \
    for (page_walk walk = open_walk(with, index); walk_on(with, index, &(walk));)

/* Gives u/c, and 1/gamma. */
SILT_INLINE double read_momentum(const pic_mesh *mesh, const char *record, double u[3]) {
    SILT_UNROLL
    for (int a = 0; a < 3; a++)
        u[a] = pic_real_in(mesh, record, PIC_RECORD_MOMENTUM + a);
    return mesh->relativistic ? 1 / sqrt(1 + u[0] * u[0] + u[1] * u[1] + u[2] * u[2]) : 1;
}

SILT_INLINE double share_of_charge(const pic_mesh *mesh, const page_sums *with, int64_t slot) {
    const pic_store *store = &with->store;
    return fabs(pic_real_in(mesh, pic_record_at(store, store->pool, slot), PIC_RECORD_WEIGHT) *
                with->sweep.charge_share *
                pic_factor(pic_attributes_at(store, store->pool, slot), with->sweep.charges));
}

/* Pages take turns among the copies of the sums, so that few wait for one another. */
SILT_INLINE int64_t *copy_of_sums(const page_sums *with, uint32_t page) {
    return with->sums + (ptrdiff_t)(page % PIC_MOMENT_COPIES) * PIC_MOST_MOMENTS;
}

/* In two words, as a float64 run sums its current. */
SILT_INLINE void add_term(int64_t sum[2], double quanta) {
    const double shifted = quanta + SILT_ROUNDER;
    sum[0] += silt_low_word(shifted);
    sum[1] += silt_low_word((quanta - (shifted - SILT_ROUNDER)) * 0x1p26 + SILT_ROUNDER);
}

SILT_INLINE void read_quantities(const pic_mesh *mesh, const page_sums *with, int64_t slot,
                                 int64_t number, double values[QUANTITIES]) {
    const pic_store *store = &with->store;
    char *record = pic_record_at(store, store->pool, slot);
    double square = 0;
    pic_position_in(mesh, record, values + POSITION);
    SILT_UNROLL
    for (int a = 0; a < 3; a++) {
        values[MOMENTUM + a] = with->centred ? pic_get(mesh, with->centred, number, a)
                                             : pic_real_in(mesh, record, PIC_RECORD_MOMENTUM + a);
        square += values[MOMENTUM + a] * values[MOMENTUM + a];
    }
    /* gamma - 1, without the cancellation */
    values[ENERGY] = pic_factor(pic_attributes_at(store, store->pool, slot), with->sweep.masses) *
                     square / (1 + (mesh->relativistic ? sqrt(1 + square) : 1));
    values[WEIGHT] = fabs(pic_real_in(mesh, record, PIC_RECORD_WEIGHT));
}

/* The sums are the keys of each quantity's greatest and least. */
PIC_HOT_LOOP(find_extremes, page_sums) {
    double ends[2][QUANTITIES], values[QUANTITIES];
    SILT_UNROLL
    for (int k = 0; k < QUANTITIES; k++) {
        ends[0][k] = -HUGE_VAL;
        ends[1][k] = HUGE_VAL;
    }
    FOR_EACH_PARTICLE (walk) {
        read_quantities(mesh, with, walk.slot, walk.number, values);
        values[ENERGY] = values[ENERGY] <= DBL_MAX ? values[ENERGY] : HUGE_VAL;
        SILT_UNROLL
        for (int k = 0; k < QUANTITIES; k++) {
            ends[0][k] = values[k] < ends[0][k] ? ends[0][k] : values[k];
            ends[1][k] = values[k] > ends[1][k] ? ends[1][k] : values[k];
        }
    }
    SILT_UNROLL
    for (int k = 0; k < 2 * QUANTITIES; k++)
        silt_word_raise(
            (uint64_t *)copy_of_sums(with, index) + k,
            silt_extreme_key(silt_double_bits(ends[k % 2][k / 2]), SILT_FLOAT64, k % 2));
}

SILT_INLINE void find_range(const uint64_t *keys, ptrdiff_t k, quantity_ranges *to) {
    const double least =
        k == WEIGHT ? 0 : silt_bits_double(silt_extreme_term(keys[2 * k + 1], SILT_FLOAT64, true));
    const double length =
        silt_bits_double(silt_extreme_term(keys[2 * k], SILT_FLOAT64, false)) - least;
    to->least[k] = least;
    to->lengths[k] = length;
    to->inverses[k] = length >= DBL_MIN ? 1 / length : 0;
}

typedef struct joined_sums {
    uint64_t *copies, *sums;
    quantity_ranges *ranges;
    const uint32_t *count; /* of the particles, for the last sum; NULL takes the greatest instead */
} joined_sums;

PIC_LOOP(join_copies, joined_sums) {
    uint64_t joined = with->count && index == PIC_MOST_MOMENTS - 1 ? *with->count : 0;
    for (int copy = 0; copy < PIC_MOMENT_COPIES; copy++) {
        const uint64_t own = with->copies[copy * PIC_MOST_MOMENTS + index];
        joined = with->count ? joined + own : own > joined ? own : joined;
    }
    for (int copy = 0; copy < PIC_MOMENT_COPIES; copy++)
        with->copies[copy * PIC_MOST_MOMENTS + index] = 0;
    with->sums[index] = joined;
}

PIC_LOOP(find_ranges, joined_sums) { find_range(with->sums, index, with->ranges); }

/* Quantities are taken from their least and over their range, so a cold beam has no spread at all.
 * The first three sums keep the weight's sign. */
enum {
    CHARGE_SUM,
    SIGNED_WEIGHT_SUM,
    SIGNED_ENERGY_SUM,
    FIRST_MOMENTS,
    SECOND_MOMENTS = FIRST_MOMENTS + QUANTITIES, /* all but the weight's */
    CROSS_MOMENTS = SECOND_MOMENTS + WEIGHT,
    BEAM_SUMS = CROSS_MOMENTS + 3
};

PIC_HOT_LOOP(sum_moments, page_sums) {
    const pic_store *store = &with->store;
    int64_t sums[BEAM_SUMS][2] = {{0}};
    FOR_EACH_PARTICLE (walk) {
        const int64_t slot = walk.slot;
        double values[QUANTITIES];
        read_quantities(mesh, with, slot, walk.number, values);
        SILT_UNROLL
        for (int k = 0; k < QUANTITIES; k++)
            values[k] = (values[k] - with->ranges->least[k]) * with->ranges->inverses[k];
        const double weight =
            pic_real_in(mesh, pic_record_at(store, store->pool, slot), PIC_RECORD_WEIGHT);
        const double charge =
            weight * with->sweep.charge_share *
            pic_factor(pic_attributes_at(store, store->pool, slot), with->sweep.charges);
        const double quanta = values[WEIGHT] * PIC_FULL_SCALE;
        add_term(sums[CHARGE_SUM], charge * PIC_FULL_SCALE);
        add_term(sums[SIGNED_WEIGHT_SUM], copysign(quanta, weight));
        add_term(sums[SIGNED_ENERGY_SUM], copysign(quanta, weight) * values[ENERGY]);
        add_term(sums[FIRST_MOMENTS + WEIGHT], quanta);
        SILT_UNROLL
        for (int k = 0; k < WEIGHT; k++) {
            add_term(sums[FIRST_MOMENTS + k], quanta * values[k]);
            add_term(sums[SECOND_MOMENTS + k], quanta * values[k] * values[k]);
        }
        SILT_UNROLL
        for (int a = 0; a < 3; a++)
            add_term(sums[CROSS_MOMENTS + a], quanta * values[POSITION + a] * values[MOMENTUM + a]);
    }
    SILT_UNROLL
    for (int k = 0; k < 2 * BEAM_SUMS; k++)
        if (sums[k / 2][k % 2] != 0)
            pic_total_add(copy_of_sums(with, index) + k, sums[k / 2][k % 2]);
}

/* Each is weighted by |charge|, and has two words. */
enum { VELOCITY_SUMS = 0, SQUARE_SUM = 3, WEIGHT_SUM, DRIFT_SUMS };

PIC_HOT_LOOP(sum_velocities, page_sums) {
    int64_t sums[DRIFT_SUMS][2] = {{0}};
    FOR_EACH_PARTICLE (walk) {
        const int64_t slot = walk.slot;
        char *record = pic_record_at(&with->store, with->store.pool, slot);
        double u[3], terms[DRIFT_SUMS] = {0, 0, 0, 0, 1};
        const double inverse_gamma = read_momentum(mesh, record, u);
        const double quanta = *pic_cell_in(mesh, record) < PIC_GONE
                                  ? share_of_charge(mesh, with, slot) * PIC_FULL_SCALE
                                  : 0;
        SILT_UNROLL
        for (int a = 0; a < 3; a++) {
            terms[VELOCITY_SUMS + a] = u[a] * inverse_gamma;
            terms[SQUARE_SUM] += terms[VELOCITY_SUMS + a] * terms[VELOCITY_SUMS + a];
        }
        SILT_UNROLL
        for (int k = 0; k < DRIFT_SUMS; k++)
            add_term(sums[k], quanta * terms[k]);
    }
    SILT_UNROLL
    for (int k = 0; k < 2 * DRIFT_SUMS; k++)
        if (sums[k / 2][k % 2] != 0)
            pic_total_add(copy_of_sums(with, index) + k, sums[k / 2][k % 2]);
}

/* The bits of the greatest share of charge, of the least inverted, and of the greatest |q/m|. */
PIC_LOOP(find_charge_extremes, page_sums) {
    double greatest[3] = {0, 0, 0};
    FOR_EACH_PARTICLE (walk) {
        const int64_t slot = walk.slot;
        const double share = share_of_charge(mesh, with, slot);
        const uint64_t *attributes = pic_attributes_at(&with->store, with->store.pool, slot);
        if (share == 0)
            continue;
        greatest[0] = fmax(greatest[0], share);
        greatest[1] = fmax(greatest[1], 1 / share);
        greatest[2] = fmax(greatest[2], fabs(pic_charge_over_mass(&with->sweep, attributes)));
    }
    SILT_UNROLL
    for (int k = 0; k < 3; k++)
        silt_word_raise((uint64_t *)copy_of_sums(with, index) + k, silt_double_bits(greatest[k]));
}

/* Below this share of what it is added to, float32 rounds a change by about 1%. */
#define LEAST_CHANGE 0x1p-18

/* What a step's kick by E adds to u^2/2. The solver's E is taken from the cell's first sample, and
 * of a cylindrical grid only mode 0. */
SILT_INLINE double kick_along_u(const pic_mesh *mesh, const page_sums *with, int64_t slot,
                                const double u[3]) {
    const pic_sweep *sweep = &with->sweep;
    char *record = pic_record_at(&with->store, with->store.pool, slot);
    pic_probe probe = {{0, 0, 0},
                       {u[0], u[1], u[2]},
                       sweep->time,
                       pic_attributes_at(&with->store, with->store.pool, slot),
                       mesh->cylindrical};
    int32_t cell[3];
    double along = 0, e[3];
    SILT_UNROLL
    for (int a = 0; a < 3; a++) {
        cell[a] = pic_cell_along(&mesh->axes[a], *pic_cell_in(mesh, record));
        probe.cells[a] = pic_cells_from_start(&mesh->axes[a], *pic_cell_in(mesh, record)) +
                         pic_real_in(mesh, record, a);
    }
    SILT_UNROLL
    for (int a = 0; a < 3; a++)
        e[a] = mesh->width > 0 ? pic_get(mesh, mesh->e, pic_entry_at(mesh, cell), a) : 0;
    if (mesh->cylindrical) {
        probe.cells[0] = pic_angle_in(mesh, record);
        const pic_phase_f64 at = SILT_F64(pic_phase_of)(probe.cells[0]);
        SILT_F64(pic_turn_vector)(at.cosine, at.sine, e);
    }
    SILT_UNROLL
    for (int a = 0; a < 3; a++)
        along +=
            u[a] *
            (sweep->uniform_fields[a] +
             (sweep->varying_count > 0 ? pic_evaluate(sweep->expressions, a, probe) : 0) + e[a]);
    return fabs(along * pic_charge_over_mass(sweep, probe.attributes)) * mesh->dt * mesh->inverse_c;
}

/* The sums are those of a pic_unresolved. */
PIC_LOOP(count_unresolved, page_sums) {
    int64_t counts[4] = {0, 0, 0, 0};
    FOR_EACH_PARTICLE (walk) {
        const int64_t slot = walk.slot;
        double u[3], longest = 0;
        const double inverse_gamma =
            read_momentum(mesh, pic_record_at(&with->store, with->store.pool, slot), u);
        const double square = u[0] * u[0] + u[1] * u[1] + u[2] * u[2];
        const double kick = kick_along_u(mesh, with, slot, u);
        const double share = mesh->width > 0 ? share_of_charge(mesh, with, slot) : 0;
        const double current = mesh->staggered ? share * sqrt(square) * inverse_gamma : 0;
        SILT_UNROLL
        for (int a = 0; a < 3; a++)
            longest = fmax(longest, fabs(u[a]) * inverse_gamma *
                                        mesh->axes[mesh->cylindrical && a == 0 ? 1 : a].light_step);
        counts[0] += kick > 0 && kick < LEAST_CHANGE * square;
        counts[1] += longest > 0 && longest < LEAST_CHANGE;
        counts[2] += current > 0 && current < LEAST_CHANGE / 8; /* a quantum is 2^-27 */
        counts[3] += share > 0 && inverse_gamma * inverse_gamma < LEAST_CHANGE;
    }
    SILT_UNROLL
    for (int k = 0; k < 4; k++)
        pic_total_add(copy_of_sums(with, index) + k, counts[k]);
}

#if PIC_HOST

typedef bool page_loop(pic_simulation *simulation, pic_range pages, page_sums with);

static page_sums pages_of(const pic_simulation *simulation, int species) {
    const pic_population *population = &simulation->populations[species];
    return (page_sums){.store = population->store,
                       .sweep = pic_sweep_for(simulation, species, PIC_OBSERVE, 0),
                       .sums = simulation->moments,
                       .lanes = simulation->device.gpu ? 32 : 1,
                       .centred = population->centred,
                       .ranges =
                           (quantity_ranges *)(simulation->moments +
                                               (ptrdiff_t)PIC_MOMENT_COPIES * PIC_MOST_MOMENTS)};
}

static pic_species_sums *spare_sums(const page_sums *with) {
    return (pic_species_sums *)((int64_t *)with->ranges + PIC_MOST_MOMENTS);
}

/* Queues the rank's sums, or its greatest words. */
/* NOLINTNEXTLINE(readability-non-const-parameter): the loop writes through it */
static bool queue_pages(pic_simulation *simulation, page_loop *loop, page_sums with, uint64_t *sums,
                        ranks_reduction how) {
    const pic_paging *paging = &with.store.now;
    const uint32_t end = pic_grid_tiles(&with.store);
    const pic_range pages = {(uint32_t)silt_divide_up(with.store.pool_pages, with.lanes) *
                                 with.lanes,
                             with.lanes > 1 ? NULL : &paging->first[end], PIC_PAGE};
    return loop(simulation, pages, with) &&
           join_copies(simulation, pic_up_to(PIC_MOST_MOMENTS),
                       (joined_sums){(uint64_t *)with.sums, sums, NULL,
                                     how == RANKS_SUM_INTEGERS ? &paging->before[end] : NULL});
}

/* Of all ranks, and on the host. */
static bool sum_pages(pic_simulation *simulation, page_loop *loop, page_sums with,
                      ranks_reduction how, uint64_t sums[PIC_MOST_MOMENTS]) {
    uint64_t *own = spare_sums(&with)->moments;
    return queue_pages(simulation, loop, with, own, how) &&
           pic_copy(simulation, sums, own, PIC_MOST_MOMENTS * sizeof *sums) &&
           ranks_reduce(simulation->ctx, sums, PIC_MOST_MOMENTS, how);
}

static void join_words(const uint64_t *words, int count, double *sums) {
    for (ptrdiff_t k = 0; k < count; k++)
        sums[k] = (double)(int64_t)words[2 * k] + (double)(int64_t)words[2 * k + 1] * 0x1p-26;
}

static bool sum_terms(pic_simulation *simulation, page_loop *loop, page_sums with, int count,
                      double *sums) {
    uint64_t words[PIC_MOST_MOMENTS];
    TRY(sum_pages(simulation, loop, with, RANKS_SUM_INTEGERS, words));
    join_words(words, count, sums);
    return true;
}

static bool queue_moments(pic_simulation *simulation, page_sums with, pic_species_sums *sums) {
    return queue_pages(simulation, find_extremes, with, sums->extremes, RANKS_MAX_UNSIGNED) &&
           pic_add_over_ranks(simulation, sums->extremes, PIC_MOST_MOMENTS, RANKS_MAX_UNSIGNED) &&
           find_ranges(simulation, pic_up_to(QUANTITIES),
                       (joined_sums){.sums = sums->extremes, .ranges = with.ranges}) &&
           queue_pages(simulation, sum_moments, with, sums->moments, RANKS_SUM_INTEGERS);
}

bool pic_sum_moments(pic_simulation *simulation, int species, pic_species_sums *sums) {
    return queue_moments(simulation, pages_of(simulation, species), sums);
}

/* The means and variances are of the quantities over their ranges. All are 0 without weight. */
typedef struct distribution {
    quantity_ranges ranges;
    double sums[BEAM_SUMS], means[WEIGHT], variances[WEIGHT], total;
    int64_t count;
} distribution;

_Static_assert(2 * BEAM_SUMS < PIC_MOST_MOMENTS, "the last word counts the particles");

static bool find_distribution(pic_simulation *simulation, int64_t step, pic_species_sums own,
                              distribution *of) {
    TRY(ranks_reduce(simulation->ctx, own.moments, PIC_MOST_MOMENTS, RANKS_SUM_INTEGERS));
    *of = (distribution){.count = (int64_t)own.moments[PIC_MOST_MOMENTS - 1]};
    for (int k = 0; k < QUANTITIES && of->count > 0; k++) {
        find_range(own.extremes, k, &of->ranges);
        if (!isfinite(of->ranges.lengths[k]))
            return pic_stop_as_not_finite(simulation, step);
    }
    join_words(own.moments, BEAM_SUMS, of->sums);
    of->total = of->sums[FIRST_MOMENTS + WEIGHT];
    for (int k = 0; k < WEIGHT && of->total > 0; k++) {
        of->means[k] = of->sums[FIRST_MOMENTS + k] / of->total;
        of->variances[k] =
            fmax(of->sums[SECOND_MOMENTS + k] / of->total - of->means[k] * of->means[k], 0);
    }
    return true;
}

bool pic_survey_species(pic_simulation *simulation, int species, pic_survey *survey) {
    const pic_population *population = &simulation->populations[species];
    const double scale = population->scales.charge;
    page_sums with = pages_of(simulation, species);
    pic_species_sums own;
    distribution of;
    uint64_t bits[PIC_MOST_MOMENTS];
    double sums[DRIFT_SUMS];
    with.centred = NULL;
    TRY(queue_moments(simulation, with, spare_sums(&with)) &&
        pic_copy(simulation, &own, spare_sums(&with), sizeof own) &&
        find_distribution(simulation, simulation->step, own, &of) &&
        sum_pages(simulation, find_charge_extremes, with, RANKS_MAX_UNSIGNED, bits) &&
        sum_terms(simulation, sum_velocities, with, DRIFT_SUMS, sums));
    *survey = (pic_survey){.charge_to_mass = population->frozen ? 0 : silt_bits_double(bits[2]),
                           .lightest = bits[1] ? scale / silt_bits_double(bits[1]) : INFINITY,
                           .heaviest = scale * silt_bits_double(bits[0]),
                           .charge = of.sums[CHARGE_SUM] / PIC_FULL_SCALE * scale,
                           .unsigned_charge = sums[WEIGHT_SUM] / PIC_FULL_SCALE * scale};
    for (int k = MOMENTUM; k < MOMENTUM + 3 && of.total > 0; k++) {
        const double c = simulation->setup.c;
        survey->spread = fmax(survey->spread, c * sqrt(of.variances[k]) * of.ranges.lengths[k]);
        survey->drift =
            hypot(survey->drift, c * (of.ranges.least[k] + of.means[k] * of.ranges.lengths[k]));
    }
    return true;
}

bool pic_find_moments(pic_simulation *simulation, int species, pic_scales scales,
                      pic_species_sums own, pic_measures *measures) {
    const double per_energy =
        simulation->populations[species].mass * simulation->setup.c * simulation->setup.c;
    pic_moments *moments = &simulation->measures.moments[species];
    distribution of;
    *moments = (pic_moments){0};
    TRY(find_distribution(simulation, measures->step, own, &of));
    const double *ranges = of.ranges.lengths, *sums = of.sums, *means = of.means,
                 *variances = of.variances;
    measures->particles += of.count;
    const double total = of.total;
    if (total == 0)
        return true;
    moments->charge = sums[CHARGE_SUM] / PIC_FULL_SCALE * scales.charge;
    moments->kinetic_energy = (sums[SIGNED_WEIGHT_SUM] * of.ranges.least[ENERGY] +
                               sums[SIGNED_ENERGY_SUM] * ranges[ENERGY]) /
                              PIC_FULL_SCALE * per_energy * ranges[WEIGHT] * scales.weight;
    moments->mean_energy = (of.ranges.least[ENERGY] + means[ENERGY] * ranges[ENERGY]) * per_energy;
    moments->energy_spread = sqrt(variances[ENERGY]) * ranges[ENERGY] * per_energy;
    for (int a = 0; a < 3; a++) {
        const int x = POSITION + a, u = MOMENTUM + a;
        const double cross = sums[CROSS_MOMENTS + a] / total - means[x] * means[u];
        moments->emittance[simulation->frame.directions[a]] =
            sqrt(fmax(variances[x] * variances[u] - cross * cross, 0)) * ranges[x] * ranges[u] *
            simulation->frame.spacing[a];
    }
    measures->charge += moments->charge;
    measures->kinetic_energy += moments->kinetic_energy;
    return true;
}

/* The sums resolve beta^2 to about 1e-16. */
#define LEAST_SQUARE 1e-14

bool pic_find_drift(pic_simulation *simulation, int species, double beta[3]) {
    const pic_population *population = &simulation->populations[species];
    double sums[DRIFT_SUMS] = {0}, square = 0;
    TRY(population->frozen || population->scales.charge == 0 ||
        sum_terms(simulation, sum_velocities, pages_of(simulation, species), DRIFT_SUMS, sums));
    for (int a = 0; a < 3; a++) {
        beta[a] = sums[WEIGHT_SUM] > 0 ? sums[VELOCITY_SUMS + a] / sums[WEIGHT_SUM] : 0;
        beta[a] = simulation->mesh.cylindrical && a < 2 ? 0 : beta[a]; /* it would mix the modes */
        square += beta[a] * beta[a];
    }
    const bool drifts = square > LEAST_SQUARE && 2 * square > sums[SQUARE_SUM] / sums[WEIGHT_SUM];
    for (int a = 0; a < 3; a++)
        beta[a] = drifts ? beta[a] * fmin(1, sqrt((1 - LEAST_SQUARE) / square)) : 0;
    return true;
}

bool pic_count_unresolved(pic_simulation *simulation, int species, pic_unresolved *counts) {
    uint64_t sums[PIC_MOST_MOMENTS] = {0};
    TRY(simulation->populations[species].frozen ||
        sum_pages(simulation, count_unresolved, pages_of(simulation, species), RANKS_SUM_INTEGERS,
                  sums));
    memcpy(counts, sums, sizeof *counts);
    return true;
}

#endif
