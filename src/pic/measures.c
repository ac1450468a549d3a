/* Sums over the whole run: reductions over the grid, the flows, and the queue of measures. */
#include "pic/flows.h"
#include "pic/loop.h"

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

/* An index takes nodes that follow one another on the CPU. On a GPU, those of a warp's indices do.
 */
typedef struct grid_summing {
    pic_flows *copies;
    uint64_t *largest;
    uint32_t nodes, together, index_stride, node_stride;
} grid_summing;

/* The sums are exact, so that they have the same bits wherever the grid is cut. */
PIC_LOOP(sum_totals, grid_summing) {
    pic_flows *sums = with->copies + index % PIC_FLOW_COPIES;
    pic_flow_part parts[3] = {{0, 0, 0}, {0, 0, 0}, {0, 0, 0}};
    uint64_t largest[3] = {0, 0, 0};
    for (uint32_t k = 0; k < with->together; k++) {
        const int64_t number = (int64_t)index * with->index_stride + (int64_t)k * with->node_stride;
        if (number >= with->nodes)
            break;
        int64_t *numbers = mesh->totals + 3 * pic_node_of(mesh, (uint32_t)number).entry;
        SILT_UNROLL
        for (int c = 0; c < 3; c++) {
            parts[c] =
                pic_flow_gather(sums->sums[c], parts[c], silt_bits_double((uint64_t)numbers[c]));
            largest[c] = (uint64_t)silt_max((int64_t)largest[c], numbers[c] & INT64_MAX);
            numbers[c] = 0;
        }
    }
    SILT_UNROLL
    for (int c = 0; c < 3; c++) {
        pic_flow_flush(sums->sums[c], parts[c]);
        silt_word_raise(&with->largest[c], largest[c]);
    }
}

#if PIC_HOST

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

static bool sum_flows(pic_simulation *simulation, const pic_flows *copies, pic_flows *sum) {
    return pic_clear(simulation, sum, sizeof *sum) &&
           join_flows(simulation, pic_up_to((int64_t)PIC_FLOW_COPIES * WORDS_OF_FLOWS),
                      (flow_copies){copies, sum});
}

bool pic_read_flows(pic_simulation *simulation, pic_flows *flows) {
    pic_flows *sum = simulation->flows + PIC_FLOW_COPIES;
    return sum_flows(simulation, simulation->flows, sum) &&
           pic_copy(simulation, flows, sum, sizeof *flows) &&
           add_flows_of_ranks(simulation->ctx, flows);
}

static double value_of(const uint64_t *sum) {
    const bool negative = sum[PIC_FLOW_WORDS - 1] >> 63;
    double size = negative ? ldexp(1, PIC_LEAST_EXPONENT) : 0;
    for (int word = 0; word < PIC_FLOW_WORDS; word++)
        size += ldexp((double)(negative ? ~sum[word] : sum[word]), 64 * word + PIC_LEAST_EXPONENT);
    return negative ? -size : size;
}

/* ---- Over the grid ---- */

bool pic_queue_grid_sums(pic_simulation *simulation, pic_grid_sums *own) {
    enum { MOST_TOGETHER = 256, GPU_INDICES = 1 << 16 };
    const bool gpu = simulation->device.gpu;
    const uint32_t nodes = pic_nodes(simulation).count;
    const uint32_t together =
        gpu ? (uint32_t)silt_min(nodes / GPU_INDICES + 4, MOST_TOGETHER) : MOST_TOGETHER;
    const uint32_t indices = (uint32_t)silt_divide_up(nodes, together);
    pic_flows *copies = simulation->partial_sums;
    return pic_clear(simulation, copies, PIC_FLOW_COPIES * sizeof *copies) &&
           pic_clear(simulation, own->largest, sizeof own->largest) &&
           sum_totals(simulation, (pic_range){indices, NULL, (int)together},
                      (grid_summing){copies, own->largest, nodes, together, gpu ? 1 : together,
                                     gpu ? indices : 1}) &&
           sum_flows(simulation, copies, &own->sums);
}

bool pic_finish_grid_sums(pic_simulation *simulation, int64_t step, pic_grid_sums own,
                          double largest[3], double sums[3]) {
    TRY(!simulation->is_cut || (add_flows_of_ranks(simulation->ctx, &own.sums) &&
                                ranks_reduce(simulation->ctx, own.largest, 3, RANKS_MAX_UNSIGNED)));
    for (int c = 0; c < 3; c++) {
        largest[c] = silt_bits_double(own.largest[c]);
        sums[c] = value_of(own.sums.sums[c]);
        if (!isfinite(largest[c]) || !isfinite(sums[c]))
            return pic_stop_as_not_finite(simulation, step);
    }
    return true;
}

bool pic_reduce_totals(pic_simulation *simulation, double largest[3], double sums[3]) {
    pic_grid_sums own;
    return pic_queue_grid_sums(simulation, simulation->grid_sums) &&
           pic_copy(simulation, &own, simulation->grid_sums, sizeof own) &&
           pic_finish_grid_sums(simulation, simulation->step, own, largest, sums);
}

bool pic_stop_as_not_finite(pic_simulation *simulation, int64_t step) {
    return STOP(simulation->ctx, SILT_ERROR_OVERFLOW,
                "an energy or a density is not finite at step %lld", (long long)step);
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
    TRY(sum_flows(simulation, simulation->flows, &sums->flows) &&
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
