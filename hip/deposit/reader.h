// Reads a tile's rows, which are binned records or else the caller's rows in place.
#ifndef SILT_HIP_DEPOSIT_READER_H
#define SILT_HIP_DEPOSIT_READER_H

#include "binning.h"

namespace silt {

// A row on its way from memory. Where a record's size is known, it comes in 16-byte loads: lanes
// read from a dozen cache lines, so each load costs as much as several atomics.
template <class Rows, bool = Rows::FIXES_RECORD> struct LoadedRow {
    silt_raw_row raw;

    SILT_ON_GPU void load_record(const silt_rows &records, typename Rows::Index place) {
        silt_rows plain = Rows::known(records);
        plain.has_weight = false;
        plain.mask = nullptr;
        raw = silt_rows_load(&plain, place);
    }

    SILT_ON_GPU void keep(const silt_raw_row &row) { raw = row; }
    SILT_ON_GPU silt_raw_row unpack() const { return raw; }
};

template <class Rows> class LoadedRow<Rows, true> {
  public:
    SILT_ON_GPU void load_record(const silt_rows &records, uint32_t place) {
        const char *record =
            worked_out(records.keys[3 - Rows::KEYS].data + (size_t)place * RECORD.size);
        selected = 1;
        if constexpr (WORDS <= 2) {
            const uint64_t bits = silt_load(record, 4 * WORDS);
            memcpy(words, &bits, sizeof bits);
            return;
        }
        skipped = WORDS % 4 ? (uint32_t)(uintptr_t)record % sizeof(uint4) : 0;
        SILT_UNROLL
        for (int q = 0; q < QUADS; q++) {
            if (4 * q >= WORDS && 4 * q >= WORDS + (int)skipped / 4)
                continue;
            const uint4 quad = reinterpret_cast<const uint4 *>(record - skipped)[q];
            words[4 * q] = quad.x;
            words[4 * q + 1] = quad.y;
            words[4 * q + 2] = quad.z;
            words[4 * q + 3] = quad.w;
        }
    }

    SILT_ON_GPU void keep(const silt_raw_row &row) {
        SILT_UNROLL
        for (int k = 0; k < Rows::KEYS; k++)
            memcpy(&words[k * Rows::KEY_SIZE / 4], &row.keys[3 - Rows::KEYS + k], Rows::KEY_SIZE);
        SILT_UNROLL
        for (int c = 0; c < Rows::TERMS; c++)
            memcpy(&words[FIRST_TERM + c * Rows::TERM_SIZE / 4], &row.values[c], Rows::TERM_SIZE);
        memcpy(&words[WORDS], &row.weight, Rows::TERM_SIZE);
        selected = row.selected;
    }

    SILT_ON_GPU silt_raw_row unpack() {
        silt_raw_row row = {{}, {}, bits_at<Rows::TERM_SIZE>(WORDS), selected};
        SILT_UNROLL
        for (int step = 2; step > 0; step--)
            SILT_FOR_UP_TO (w, WORDS > 2 && WORDS % (2 * step) ? WORDS + step - 1 : 0, 4 * QUADS) {
                const uint32_t here = words[w],
                               later = words[w + step]; // or clang picks an address
                words[w] = skipped & 4 * step ? later : here;
            }
        SILT_UNROLL
        for (int k = 0; k < Rows::KEYS; k++)
            row.keys[3 - Rows::KEYS + k] = bits_at<Rows::KEY_SIZE>(k * Rows::KEY_SIZE / 4);
        SILT_UNROLL
        for (int c = 0; c < Rows::TERMS; c++)
            row.values[c] = bits_at<Rows::TERM_SIZE>(FIRST_TERM + c * Rows::TERM_SIZE / 4);
        return row;
    }

  private:
    // Copying straight into the row that is returned would crash clang 21.
    template <int Size> SILT_ON_GPU uint64_t bits_at(int word) const {
        uint64_t bits = 0;
        memcpy(&bits, &words[word], Size);
        return bits;
    }

    static constexpr Record RECORD =
        make_record(Rows::KEY_SIZE, Rows::KEYS, Rows::TERM_SIZE, Rows::TERMS);
    static constexpr int WORDS = RECORD.size / 4, FIRST_TERM = RECORD.first_term / 4;
    static constexpr int QUADS = ((WORDS % 2 ? 3 : WORDS % 4) + WORDS + 3) / 4;

    uint32_t words[4 * QUADS + 2] = {}, skipped = 0, selected;
};

// The rows from `begin` to `end` of the list by tile, numbered from 0.
template <class Rows> class TileRows {
  public:
    using Index = typename Rows::Index;

    const bool binned;
    const int count;
    const silt_rows rows; // as what is loaded must be decoded

    SILT_ON_GPU TileRows(const silt_rows &given, const Source &source, bool binned, int64_t begin,
                         int64_t end)
        : binned(binned), count((int)(end - begin)), rows(decoded(given, source.records, binned)),
          given(given), source(source), begin((Index)begin) {}

    // Past the end it gives the last row again.
    SILT_ON_GPU Index place_of(int row) const {
        const Index at = begin + min(row, count - 1);
        if (!binned)
            return at;
        return sizeof(Index) == 8 && source.has_wide_places()
                   ? (Index) static_cast<const uint64_t *>(source.places)[at]
                   : (Index) static_cast<const uint32_t *>(source.places)[at];
    }

    SILT_ON_GPU void load(Index place, LoadedRow<Rows> &loaded) const {
        const silt_rows in_place = Rows::known(given);
        if (binned)
            loaded.load_record(source.records, place);
        else
            loaded.keep(silt_rows_load(&in_place, place));
    }

    SILT_ON_GPU silt_raw_row read(Index place) const {
        LoadedRow<Rows> loaded;
        load(place, loaded);
        return loaded.unpack();
    }

    // Binning has classified the records already.
    template <class Operator>
    SILT_ON_GPU Terms terms(const Operator &op, const silt_raw_row &raw) const {
        Terms classified = op.classify(rows, raw);
        classified.verdict = binned ? SILT_USED : classified.verdict;
        return classified;
    }

    // A used row's terms in float64. Those of a row that is out of range are formed again, for a
    // record from the row that its NaN names.
    SILT_ON_GPU void widen(const Terms &terms, Index place, double (&wide)[SILT_GROUP]) const {
        SILT_UNROLL
        for (int c = 0; c < SILT_GROUP; c++)
            wide[c] = silt_decode_real(terms.bits[c], rows.term_type);
        if (__builtin_expect(rows.term_type != SILT_FLOAT32 || wide[0] == wide[0], 1))
            return;
        const int64_t row =
            binned ? place - place % source.batch_rows + (uint16_t)terms.bits[0] : place;
        const silt_raw_row raw = silt_rows_load(&given, row);
        uint64_t products[SILT_GROUP];
        silt_rows_products(&given, &raw, products);
        SILT_UNROLL
        for (int c = 0; c < SILT_GROUP; c++)
            wide[c] = silt_bits_double(products[c]);
    }

  private:
    static SILT_ON_GPU silt_rows decoded(silt_rows rows, const silt_rows &records, bool binned) {
        if (binned) {
            rows.has_values = records.has_values;
            rows.has_weight = false;
            rows.value_type = records.value_type;
            rows.key_size = records.key_size;
        }
        return Rows::known(rows);
    }

    const silt_rows &given;
    const Source &source;
    const Index begin;
};

// Gives a thread every block's-worth row. It loads each one step ahead of its use, and its place
// one step before that.
template <class Rows> class Reader : public TileRows<Rows> {
  public:
    SILT_ON_GPU Reader(const silt_rows &given, const Source &source, bool binned, int64_t begin,
                       int64_t end)
        : TileRows<Rows>(given, source, binned, begin, end),
          place(this->place_of(thread_number())) {
        fetch(thread_number());
    }

    SILT_ON_GPU silt_raw_row take() { return loaded.unpack(); }

    SILT_ON_GPU typename Rows::Index taken_place() const { return taken; }

    // Starts to load this row, which is a block's threads after the last one.
    SILT_ON_GPU void fetch(int row) {
        this->load(taken = place, loaded);
        place = this->place_of(row + block_threads());
    }

  private:
    typename Rows::Index place, taken;
    LoadedRow<Rows> loaded;
};

} // namespace silt

#endif
