/* Orders a batch of one region by band of planes and then by line, so that a wide stencil finds
 * most of its cells in the first cache even where the region exceeds it. */
#include "cpu/loops/batch.h"

enum { BAND_SHIFT = 2, KEYS = SILT_REGION_EDGE * SILT_REGION_EDGE >> BAND_SHIFT };
enum { LEAST_WIDTH = 4, FIRST_CACHE_BYTES = 48 * 1024 }; /* which only a 3-D region exceeds */

_Static_assert(SILT_BATCH <= UINT8_MAX + 1, "a place is a byte");

SILT_INLINE void reorder_as(int size, const uint8_t *places, int count, void *numbers) {
    silt_lane given;
    memcpy(&given, numbers, (size_t)SILT_BATCH * size);
    for (int64_t p = 0; p < count; p++)
        memcpy((char *)numbers + (ptrdiff_t)places[p] * size, (char *)&given + p * size, size);
}

static void reorder(bool narrow, const uint8_t *places, int count, void *numbers) {
    if (narrow)
        reorder_as(4, places, count, numbers);
    else
        reorder_as(8, places, count, numbers);
}

void SILT_VERSIONED(silt_batch_order)(const silt_job *job, const silt_pass *pass,
                                      silt_batch *batch) {
    const int count = batch->count, extent = silt_region_extent(job->geometry.width);
    const int32_t per_line = (1 << 19) / extent + 1; /* divides every node exactly */
    const bool narrow = batch->narrow;
    const int region_bytes =
        silt_region_nodes(&job->geometry) * pass->components * (narrow ? 4 : 8);
    if (job->geometry.width < LEAST_WIDTH || region_bytes <= FIRST_CACHE_BYTES ||
        !silt_all_equal(batch->groups, count))
        return;
    int32_t keys[SILT_BATCH] SILT_ALIGNED;
    uint16_t starts[KEYS + 1] = {0};
    uint8_t places[SILT_BATCH];
    for (int p = 0; p < count; p++) {
        const int32_t line = batch->nodes[p] * per_line >> 19, plane = line * per_line >> 19;
        keys[p] = (plane >> BAND_SHIFT) * SILT_REGION_EDGE + line - plane * extent;
    }
    for (int p = 0; p < count; p++)
        starts[keys[p] + 1]++;
    for (int key = 0; key < KEYS; key++)
        starts[key + 1] += starts[key];
    for (int p = 0; p < count; p++)
        places[p] = (uint8_t)starts[keys[p]]++;
    reorder(true, places, count, batch->nodes);
    for (int axis = 0; axis < 3; axis++)
        reorder(narrow, places, count, &batch->offsets[axis]);
    for (int c = pass->first; c < pass->first + pass->components; c++)
        reorder(narrow, places, count, &batch->terms[c]);
}
