/* Sums over the whole run: reductions over the grid, the flows, and the queue of measures. */
#include "pic/flows.h"
#include "pic/loop.h"

typedef struct reduced_numbers {
    double *at;
} reduced_numbers;

PIC_LOOP(fill_with_nan, reduced_numbers) { with->at[index] = NAN; }

typedef struct flow_copies {
    const pic_flows *copies;
    pic_flows *sum; /* zeros */
} flow_copies;

SILT_INLINE void add_flow_word(pic_flows *sum, const pic_flows *part, uint32_t number) {
    const uint32_t flow = number / PIC_FLOW_WORDS, word = number % PIC_FLOW_WORDS;
    pic_flow_add_word(sum->sums[flow], (int)word, part->sums[flow][word], false);
}

enum { WORDS_OF_FLOWS = PIC_FLOWS * PIC_FLOW_WORDS };

PIC_LOOP(join_flows, flow_copies) {
    add_flow_word(with->sum, &with->copies[index / WORDS_OF_FLOWS], index % WORDS_OF_FLOWS);
}

#if PIC_HOST

/* ---- Over the grid ---- */

/* After a number that is not finite, the library writes nothing until its workspace is waited for.
 */
static bool is_not_finite(silt_status status) {
    return status == SILT_ERROR_PARTICLE || status == SILT_ERROR_OVERFLOW;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the library writes through it */
bool pic_queue_reduction(pic_simulation *simulation, void *values, int components,
                         silt_reduce reduce, double *results) {
    context *ctx = simulation->ctx;
    const silt_array own = {.data = values, .type = SILT_FLOAT64, .components = components};
    const silt_array table = {.data = results, .type = SILT_FLOAT64, .components = components};
    silt_options options = device_options(&simulation->device);
    options.workspace = simulation->workspace;
    options.reduce = reduce;
    options.asynchronous = simulation->device.gpu;
    TRY(fill_with_nan(simulation, pic_up_to(components), (reduced_numbers){results}));
    const silt_status status =
        silt_accumulate(&SILT_PARTICLES(.count = simulation->entries, .values = own), 1, &table,
                        &options, context_report(ctx));
    return is_not_finite(status) || context_check(ctx, status);
}

bool pic_finish_reductions(pic_simulation *simulation, int64_t step, int components,
                           silt_reduce reduce, double *results) {
    context *ctx = simulation->ctx;
    const ranks_reduction how = reduce == SILT_SUM   ? RANKS_SUM_REALS
                                : reduce == SILT_MIN ? RANKS_MIN_REALS
                                                     : RANKS_MAX_REALS;
    const silt_status status = silt_workspace_wait(simulation->workspace, context_report(ctx));
    TRY(is_not_finite(status) || context_check(ctx, status));
    for (int c = 0; c < components; c++)
        if (!isfinite(results[c]))
            return pic_stop_as_not_finite(simulation, step);
    return !simulation->slab.cut || ranks_reduce(ctx, results, components, how);
}

bool pic_stop_as_not_finite(pic_simulation *simulation, int64_t step) {
    return STOP(simulation->ctx, SILT_ERROR_OVERFLOW,
                "an energy or a density is not finite at step %lld", (long long)step);
}

bool pic_reduce_grid(pic_simulation *simulation, void *values, int components, silt_reduce reduce,
                     double *results) {
    return pic_queue_reduction(simulation, values, components, reduce, simulation->reduced) &&
           pic_copy(simulation, results, simulation->reduced,
                    (size_t)components * sizeof *results) &&
           pic_finish_reductions(simulation, simulation->step, components, reduce, results);
}

bool pic_clear_totals(pic_simulation *simulation) {
    return pic_clear(simulation, simulation->mesh.totals,
                     (size_t)simulation->entries * 3 * sizeof(double));
}

bool pic_reduce_totals(pic_simulation *simulation, double greatest[3], double sums[3]) {
    void *totals = simulation->mesh.totals;
    return (!sums || pic_reduce_grid(simulation, totals, 3, SILT_SUM, sums)) &&
           pic_reduce_grid(simulation, totals, 3, SILT_MAX, greatest) &&
           pic_clear_totals(simulation);
}

/* ---- Flows ---- */

static bool add_flows_of_ranks(context *ctx, pic_flows *flows) {
    const struct cleanup *mark = ctx->cleanups;
    const pic_flows *all = ranks_gather(ctx, flows, sizeof *flows);
    TRY(all);
    *flows = all[0];
    for (int rank = 1; rank < ranks_count(); rank++)
        for (uint32_t word = 0; word < WORDS_OF_FLOWS; word++)
            add_flow_word(flows, &all[rank], word);
    context_release_to(ctx, mark);
    return true;
}

static bool sum_flows(pic_simulation *simulation, pic_flows *sum) {
    return pic_clear(simulation, sum, sizeof *sum) &&
           join_flows(simulation, pic_up_to((int64_t)PIC_FLOW_COPIES * WORDS_OF_FLOWS),
                      (flow_copies){simulation->flows, sum});
}

bool pic_read_flows(pic_simulation *simulation, pic_flows *flows) {
    pic_flows *sum = simulation->flows + PIC_FLOW_COPIES;
    return sum_flows(simulation, sum) && pic_copy(simulation, flows, sum, sizeof *flows) &&
           add_flows_of_ranks(simulation->ctx, flows);
}

static double value_of(const uint64_t *sum) {
    const bool negative = sum[PIC_FLOW_WORDS - 1] >> 63;
    double size = negative ? ldexp(1, PIC_LEAST_EXPONENT) : 0;
    for (int word = 0; word < PIC_FLOW_WORDS; word++)
        size += ldexp((double)(negative ? ~sum[word] : sum[word]), 64 * word + PIC_LEAST_EXPONENT);
    return negative ? -size : size;
}

/* ---- Measures ---- */

size_t pic_sums_bytes(const pic_simulation *simulation) {
    return sizeof(pic_sums) + (size_t)simulation->setup.species_count * sizeof(pic_species_sums);
}

static pic_scales *scales_of(const pic_simulation *simulation, int measure) {
    return simulation->measures.scales + (ptrdiff_t)measure * simulation->setup.species_count;
}

/* One sweep gives the momenta at the positions' time and, if it is out of date, rho. */
static bool sum_species(pic_simulation *simulation, int species, pic_species_sums *sums) {
    pic_sweep sweep = pic_sweep_for(simulation, species, PIC_OBSERVE, 0.5);
    sweep.centred = simulation->populations[species].centred;
    sweep.deposits = simulation->mesh.width > 0 && !simulation->has_rho;
    return pic_run_sweep(simulation, species, &sweep) &&
           (!sweep.deposits || pic_collect_charge(simulation, species, species > 0)) &&
           pic_sum_moments(simulation, species, sums);
}

bool pic_queue_measures(pic_simulation *simulation) {
    pic_measure_queue *queue = &simulation->measures;
    if (queue->first == queue->end)
        queue->first = queue->fetched = queue->end = 0;
    if (queue->end == PIC_MOST_QUEUED_MEASURES)
        return FAIL(simulation->ctx, "too many measures are queued");
    pic_sums *sums = (pic_sums *)(queue->sums + (size_t)queue->end * pic_sums_bytes(simulation));
    for (int species = 0; species < simulation->setup.species_count; species++) {
        scales_of(simulation, queue->end)[species] = simulation->populations[species].scales;
        TRY(sum_species(simulation, species, &sums->species[species]));
    }
    simulation->has_rho = true;
    TRY(sum_flows(simulation, &sums->flows) &&
        (simulation->mesh.width == 0 || pic_sum_fields(simulation, sums)));
    queue->steps[queue->end++] = simulation->step;
    return true;
}

int pic_queued_measures(const pic_simulation *simulation) {
    return simulation->measures.end - simulation->measures.first;
}

static bool read_oldest(pic_simulation *simulation, pic_measures *measures) {
    pic_measure_queue *queue = &simulation->measures;
    const size_t bytes = pic_sums_bytes(simulation);
    const pic_sums *sums = (const pic_sums *)(queue->host_sums + (size_t)queue->first * bytes);
    *measures = (pic_measures){.step = queue->steps[queue->first], .species = queue->moments};
    if (queue->fetched <= queue->first) {
        TRY(pic_copy(simulation, queue->host_sums, queue->sums, (size_t)queue->end * bytes));
        queue->fetched = queue->end;
    }
    for (int species = 0; species < simulation->setup.species_count; species++)
        TRY(pic_find_moments(simulation, species, scales_of(simulation, queue->first)[species],
                             sums->species[species], measures));
    pic_flows flows = sums->flows;
    TRY(add_flows_of_ranks(simulation->ctx, &flows));
    for (int flow = 0; flow < PIC_FLOWS; flow++)
        measures->flows[flow] = value_of(flows.sums[flow]);
    return simulation->mesh.width == 0 || pic_measure_fields(simulation, sums, measures);
}

bool pic_read_measures(pic_simulation *simulation, pic_measures *measures) {
    const bool is_read = read_oldest(simulation, measures);
    pic_drop_measures_from(simulation, is_read ? INT64_MAX : 0);
    return is_read;
}

void pic_forget_measures(pic_simulation *simulation) { simulation->measures.first++; }

void pic_drop_measures_from(pic_simulation *simulation, int64_t step) {
    pic_measure_queue *queue = &simulation->measures;
    while (queue->end > queue->first && queue->steps[queue->end - 1] >= step)
        queue->end--;
}

bool pic_measure(pic_simulation *simulation, pic_measures *measures) {
    TRY(pic_queue_measures(simulation) && pic_read_measures(simulation, measures));
    pic_forget_measures(simulation);
    return true;
}

#endif
