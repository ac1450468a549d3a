/* Reading the sums of flows.h. */
#include "pic/flows.h"
#include "pic/simulation.h"

static void add_up(const pic_flows *parts, int count, pic_flows *sum) {
    *sum = parts[0];
    for (const pic_flows *next = parts + 1; next < parts + count; next++)
        for (int flow = 0; flow < PIC_FLOWS; flow++)
            for (int word = 0; word < PIC_FLOW_WORDS; word++)
                pic_flow_add_word(sum->sums[flow], word, next->sums[flow][word], false);
}

bool pic_read_flows(pic_simulation *simulation, pic_flows *flows) {
    context *ctx = simulation->ctx;
    const struct cleanup *mark = ctx->cleanups;
    const pic_flows *copies = device_download(ctx, &simulation->device, simulation->flows,
                                              PIC_FLOW_COPIES, sizeof *flows);
    TRY(copies);
    add_up(copies, PIC_FLOW_COPIES, flows);
    const pic_flows *all = ranks_gather(ctx, flows, sizeof *flows);
    TRY(all);
    add_up(all, ranks_count(), flows);
    context_release_to(ctx, mark);
    return true;
}

static double value_of(const uint64_t *sum) {
    const bool negative = sum[PIC_FLOW_WORDS - 1] >> 63;
    double size = negative ? ldexp(1, PIC_LEAST_EXPONENT) : 0;
    for (int word = 0; word < PIC_FLOW_WORDS; word++)
        size += ldexp((double)(negative ? ~sum[word] : sum[word]), 64 * word + PIC_LEAST_EXPONENT);
    return negative ? -size : size;
}

bool pic_measure_flows(pic_simulation *simulation, double flows[PIC_FLOWS]) {
    pic_flows exact;
    TRY(pic_read_flows(simulation, &exact));
    for (int flow = 0; flow < PIC_FLOWS; flow++)
        flows[flow] = value_of(exact.sums[flow]);
    return true;
}
