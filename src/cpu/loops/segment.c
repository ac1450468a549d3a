#include "cpu/loops/segment.h"

/* Sums that need no more than rounding. Returns whether one overflowed. */
SILT_INLINE bool write_sums_as(silt_type type, bool add, const int64_t *sums, int apart, char *to,
                               int64_t stride, int count) {
    const silt_output plain = {.field = {.type = type, .add = add}};
    const int64_t anywhere[3] = {0};
    int64_t overflow = 0;
    SILT_INDEPENDENT
    for (int i = 0; i < count; i++)
        overflow |= silt_write_sum(&plain, anywhere, 0, to + i * stride,
                                   silt_bits_double((uint64_t)sums[(ptrdiff_t)i * apart]))
                        ? -1LL
                        : 0;
    return overflow != 0;
}

SILT_INLINE bool write_sums(silt_type type, const silt_output *output, const silt_segment *from) {
    const silt_plane *planes = output->field.planes;
    const int size = silt_type_size(type), components = from->components;
    silt_column columns[SILT_GROUP];
    for (int c = 0; c < components; c++)
        columns[c] = (silt_column){silt_plane_at(&planes[c], from->at), planes[c].strides[2]};
    if (!output->field.add && planes[0].strides[2] == (int64_t)components * size &&
        silt_columns_abut(columns, components, size))
        return write_sums_as(type, false, from->merged, 1, silt_plane_at(planes, from->at), size,
                             from->samples * components);
    bool overflow = false;
    for (int c = 0; c < components; c++)
        overflow |= write_sums_as(type, output->field.add, from->merged + c, components,
                                  columns[c].data, columns[c].stride, from->samples);
    return overflow;
}

bool SILT_VERSIONED(silt_segment_write)(const silt_output *output, const silt_pass *pass,
                                        const silt_segment *from) {
    const bool plain =
        output->kind != SILT_EXTREME && !output->field.divisors && !output->field.per_volume;
    if (plain && output->field.type == SILT_FLOAT32)
        return write_sums(SILT_FLOAT32, output, from);
    if (plain && output->field.type == SILT_FLOAT64)
        return write_sums(SILT_FLOAT64, output, from);
    bool overflow = false;
    for (int i = 0; i < from->samples; i++) {
        const int64_t at[3] = {from->at[0], from->at[1], from->at[2] + i};
        silt_sample_parts parts = {{0}};
        SILT_UNROLL
        for (int c = 0; c < SILT_GROUP; c++)
            parts.merged[c] = c < from->components ? from->merged[i * from->components + c] : 0;
        overflow |= silt_write_sample(output, pass->first, pass->components, at, &parts);
    }
    return overflow;
}
