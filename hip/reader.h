// Reads a piece's rows one step ahead of their use, and their places one step before that.
#ifndef SILT_HIP_READER_H
#define SILT_HIP_READER_H

#include "block.h"
#include "stages.h"

namespace silt {

// Numbers a piece's rows in 32 bits, which for plain rows makes an address one instruction.
template <silt_form Form> class PieceRows {
  public:
    silt_rows rows;
    const int count;

    SILT_ON_GPU PieceRows(const silt_job &job, const TileStore &store, const silt_piece &piece)
        : rows(job.rows), count((int)(piece.end - piece.begin)), listed(store.places),
          places(worked_out(store.places + (listed ? piece.begin : 0))),
          first(listed ? 0 : piece.begin) {
        if (Form == SILT_ANY_GRID || Form == SILT_ANY_TABLE)
            return;
        silt_column &keys = rows.keys[3 - KEYS];
        keys.data = worked_out(silt_column_at(keys, first));
        rows.values[0].data = worked_out(silt_column_at(rows.values[0], first));
        rows.mask = rows.mask ? rows.mask + first : nullptr;
        silt_assume_adjoining(&keys, KEYS > 1 ? KEYS : 0);
        silt_assume_adjoining(rows.values, SILT_GROUP);
        first = 0;
    }

    SILT_ON_GPU uint32_t place_of(int row) const {
        return listed ? places[(uint32_t)row] : (uint32_t)row;
    }

    SILT_ON_GPU silt_raw_row load(uint32_t place) const {
        return silt_rows_load(&rows, first + place);
    }

  private:
    static constexpr int KEYS = Form == SILT_PLAIN_GRID ? 3 : Form == SILT_PLAIN_PLANE ? 2 : 1;

    const bool listed;
    const uint32_t *places;
    int64_t first;
};

// `Words` is how many a plain grid's rows have.
template <silt_form Form, int Words> class Reader {
    static constexpr int MOST_SKIPPED = Words % 2 ? 3 : Words % 4,
                         QUADS = (MOST_SKIPPED + Words + 3) / 4;

  public:
    SILT_ON_GPU Reader(const silt_job &job, const TileStore &store, const silt_piece &piece)
        : rows(job, store, piece), on_records(store.on_records) {
        find(thread_number());
        fetch(thread_number());
    }

    // Starts to load this row, which is a block's threads after the last one.
    SILT_ON_GPU void fetch(int row) {
        if (Form == SILT_PLAIN_GRID && on_records) {
            // Lanes read from a dozen cache lines, so each load costs as much as several atomics.
            const char *record = worked_out(rows.rows.keys[0].data + (size_t)place * (4 * Words));
            skipped = Words % 4 ? (uint32_t)(uintptr_t)record % sizeof(uint4) : 0;
            SILT_UNROLL
            for (int q = 0; q < QUADS; q++) {
                if (4 * q >= Words && 4 * q >= Words + (int)skipped / 4)
                    continue;
                const uint4 quad = reinterpret_cast<const uint4 *>(record - skipped)[q];
                memcpy(&words[4 * q], &quad, sizeof quad);
            }
        } else {
            raw = rows.load(place);
            SILT_UNROLL
            for (int w = 0; w < Words; w++)
                words[w] = (uint32_t)(w < 3 ? raw.keys[w] : raw.values[w - 3]);
        }
        find(row + block_threads());
    }

    // Also gives the stencil's first node, counted from `first_region`, and its region likewise.
    SILT_ON_GPU silt_row take(const silt_job &job, int32_t first_region, int &region, int &node) {
        const silt_raw_row taken = Form == SILT_PLAIN_GRID ? take_words() : raw;
        const silt_row row = silt_row_decode(&job, &taken);
        region = silt_row_region(&job.geometry, &row) - first_region;
        node = region * silt_region_nodes(&job.geometry) + silt_row_node(&job.geometry, &row);
        return row;
    }

  private:
    SILT_ON_GPU void find(int row) { place = rows.place_of(min(row, rows.count - 1)); }

    SILT_ON_GPU silt_raw_row take_words() {
        silt_raw_row plain = {{}, {}, 0, 1};
        SILT_UNROLL
        for (int step = 2; step > 0; step--)
            SILT_FOR_UP_TO (w, Words % (2 * step) ? Words + step - 1 : 0, 4 * QUADS) {
                const uint32_t here = words[w],
                               later = words[w + step]; // or clang picks an address
                words[w] = skipped & 4 * step ? later : here;
            }
        SILT_UNROLL
        for (int w = 0; w < Words; w++)
            (w < 3 ? plain.keys[w] : plain.values[w - 3]) = words[w];
        return plain;
    }

    const PieceRows<Form> rows;
    const bool on_records;
    uint32_t place, skipped = 0, words[4 * QUADS + 2] = {};
    silt_raw_row raw;
};

// The same for a plan, whose positions are located already, in tiles of one region.
class SpotReader {
  public:
    SILT_ON_GPU SpotReader(const silt_job &job, TileStore store, const silt_piece &piece)
        : rows(job, (store.places = nullptr, store), piece),
          spots(spots_in(job.rows.spots, job.rows.count)) {
        spots = {worked_out(spots.offsets + piece.begin), worked_out(spots.nodes + piece.begin)};
        rows.rows.key_count = 0;
        fetch(thread_number());
    }

    SILT_ON_GPU void fetch(int row) {
        const uint32_t place = (uint32_t)min(row, rows.count - 1);
        SILT_UNROLL
        for (int axis = 0; axis < 3; axis++)
            offsets[axis] = spots.offsets[place][axis];
        first_node = spots.nodes[place];
        raw = rows.load(place);
    }

    SILT_ON_GPU silt_row take(const silt_job &job, int32_t, int &region, int &node) {
        silt_row row = silt_row_terms(&job, &raw);
        SILT_UNROLL
        for (int axis = 0; axis < 3; axis++)
            row.spots[axis].offset = offsets[axis];
        node = first_node;
        region = 0;
        return row;
    }

  private:
    PieceRows<SILT_PLAIN_GRID> rows;
    Spots spots;
    float offsets[3];
    int first_node;
    silt_raw_row raw;
};

} // namespace silt

#endif
