#include "app/output/particles.h"

#include <stdlib.h>

#include "runtime/names.h"
#include "app/expr/tree.h"

/* Three vectors, the weighting, charge, mass, seven columns of motion and an amplitude. */
enum { MAX_STANDARD_COMPONENTS = 9 + 3 + 7 + 2 };

static void add(particle_set *set, const char *record, const char *axis, const node *value) {
    if (!value)
        return;
    node_mark_columns(value);
    set->components[set->component_count++] = (particle_component){record, axis, value, NULL};
}

static bool has_record(const particle_set *set, const char *record) {
    for (int i = 0; i < set->component_count; i++)
        if (strcmp(set->components[i].record, record) == 0)
            return true;
    return false;
}

static void add_positions(context *ctx, species *of, particle_set *set) {
    for (int axis = 0; axis < 3; axis++)
        add(set, "position", SPACE_AXES[axis], species_column(ctx, of, SPACE_AXES[axis]));
    if (set->component_count == 0) /* openPMD demands a position */
        add(set, "position", "x", node_number(ctx, 0, UNIT_UNKNOWN));
    for (int i = 0, count = set->component_count; i < count; i++)
        add(set, "positionOffset", set->components[i].axis,
            node_number(ctx, 0, set->components[i].value->unit));
}

static const node *momentum_of(context *ctx, species *of, const char *axis) {
    const node *momentum = NULL, *mass = species_column(ctx, of, "mass");
    if (of->source.has_momenta)
        momentum = species_column(ctx, of, context_format(ctx, "p%s", axis));
    if (momentum || !mass || (node_is_number(mass) && mass->number == 0))
        return momentum;
    const node *u = species_column(ctx, of, context_format(ctx, "u%s", axis));
    return u ? node_binary(ctx, mass, OP_MULTIPLY, u) : NULL;
}

/* Without a mass there is no momentum, so the source's own columns of motion are kept. */
static void add_motion(context *ctx, species *of, particle_set *set) {
    for (int axis = 0; axis < 3; axis++)
        add(set, "momentum", SPACE_AXES[axis], momentum_of(ctx, of, SPACE_AXES[axis]));
    if (has_record(set, "momentum"))
        return;
    for (const char *const *name = NAMES("ux", "uy", "uz", "vx", "vy", "vz", "gamma"); *name;
         name++) {
        const node *value = NULL;
        if (of->motion && **name == 'u')
            add(set, *name, NULL, species_column(ctx, of, *name));
        else if (!of->motion && source_find(ctx, &of->source, *name, &value))
            add(set, *name, NULL, value);
    }
}

static void add_extras(const species *of, particle_set *set) {
    for (const field *extra = of->extras; extra < of->extras + of->extra_count; extra++) {
        const bool in_momentum =
            has_record(set, "momentum") && name_index(extra->name, NAMES("px", "py", "pz")) >= 0;
        if (!in_momentum && !has_record(set, extra->name))
            add(set, extra->name, NULL, extra->value);
    }
}

bool particle_output_plan(context *ctx, species *of, particle_output *planned) {
    const node *amplitude[2] = {NULL};
    *planned = (particle_output){
        .species = of, .id = species_column(ctx, of, "id"), .set.name = of->config->name};
    if (!planned->id ||
        !species_bind_selection(ctx, of, &of->source.settings->output.particle_condition,
                                &planned->condition) ||
        !species_bind_amplitude(ctx, of, 0, &amplitude[0]) ||
        !species_bind_amplitude(ctx, of, 1, &amplitude[1]))
        return false;
    of->id_column = source_integer_column(&of->source, planned->id);
    of->file_ids.used = of->id_column >= 0;
    if ((of->file_ids.used && of->source.places[of->id_column].type == SILT_UINT64) ||
        planned->id->column == &of->row_numbers) /* any other may be negative */
        planned->id = NULL;
    else
        node_mark_columns(planned->id);
    particle_set *set = &planned->set;
    set->components = context_allocate(ctx, (size_t)of->extra_count + MAX_STANDARD_COMPONENTS,
                                       sizeof *set->components);
    add_positions(ctx, of, set);
    add_motion(ctx, of, set);
    add(set, "weighting", NULL, species_column(ctx, of, "weight"));
    add(set, "charge", NULL, species_column(ctx, of, "charge"));
    add(set, "mass", NULL, species_column(ctx, of, "mass"));
    planned->standard_count = set->component_count;
    add(set, "amplitude_abs", NULL, amplitude[0]);
    add(set, "amplitude_arg", NULL, amplitude[1]);
    add_extras(of, set);
    return !ctx->message;
}

double particle_output_bytes(const particle_output *of) {
    int words = 8; /* ids, a column of scratch, and the keys before and after sorting */
    for (int i = 0; i < of->set.component_count; i++)
        words += !node_is_number(of->set.components[i].value);
    words *= ranks_several() ? 3 : 1; /* sent and received, to be put in order */
    return 8.0 * words * (double)source_largest_share(&of->species->source);
}

/* Particles are in order of id, and equal ids in the order of the source's rows. */
typedef struct sort_key {
    uint64_t id;
    int64_t source_row;
    int64_t row; /* among those held, which does not count */
} sort_key;

/* The particles that are selected so far, and one number for each particle of the species. */
typedef struct selection {
    int64_t count;
    sort_key *keys;
    double *numbers;
    int64_t skipped;
} selection;

typedef enum screening { AS_CONDITION, AS_QUANTITY, AS_ID } screening;

static bool screen(context *ctx, const species *of, const node *tree, const char *name,
                   screening kind, selection *chosen) {
    program_evaluate(ctx, tree, of->source.held.count, chosen->numbers);
    int64_t kept = 0;
    for (int64_t i = 0; i < chosen->count; i++) {
        sort_key next = chosen->keys[i];
        const double number = chosen->numbers[next.row];
        const bool valid = kind == AS_CONDITION ? !isnan(number)
                           : kind == AS_ID
                               ? number >= 0 &&
                                     (number < 0x1p64 || (number == 0x1p64 && of->file_ids.used &&
                                                          next.id > INT64_MAX)) &&
                                     number == floor(number)
                               : isfinite(number);
        if (!valid && !of->config->skip_invalid)
            return REFUSE(ctx,
                          "%s: output.particles: its %s is %g, and must be %s; correct it, or set "
                          "%s.on_invalid to \"skip\"",
                          source_locate(ctx, &of->source, next.row), name, number,
                          kind == AS_ID ? "a whole number from 0" : "finite", of->config->path);
        chosen->skipped += !valid;
        if (valid && kind == AS_ID && !of->file_ids.used)
            next.id = (uint64_t)number;
        if (valid && (kind != AS_CONDITION || number != 0))
            chosen->keys[kept++] = next;
    }
    chosen->count = kept;
    return true;
}

static bool select_rows(context *ctx, particle_output *of, selection *chosen) {
    const source *from = &of->species->source;
    const uint64_t *file_ids = of->species->file_ids.host;
    for (int64_t row = 0; row < from->held.count; row++) {
        const int64_t start = source_row_of(from, row);
        chosen->keys[row] = (sort_key){file_ids ? file_ids[row] : (uint64_t)start, start, row};
    }
    TRY(!of->condition ||
        screen(ctx, of->species, of->condition, "condition", AS_CONDITION, chosen));
    TRY(!of->id || screen(ctx, of->species, of->id, "id", AS_ID, chosen));
    for (const particle_component *part = of->set.components;
         part < of->set.components + of->standard_count; part++)
        if (!screen(ctx, of->species, part->value, part->record, AS_QUANTITY, chosen))
            return false;
    int64_t skipped = chosen->skipped;
    if (ranks_reduce(ctx, &skipped, 1, RANKS_SUM_INTEGERS) && skipped > 0)
        context_warn(ctx, "output.particles: skipped invalid particles of species '%s'",
                     of->species->config->name);
    return !ctx->message;
}

static int compare_keys(const void *left, const void *right) {
    const sort_key *a = left, *b = right;
    return a->id != b->id ? (a->id > b->id) - (a->id < b->id)
                          : (a->source_row > b->source_row) - (a->source_row < b->source_row);
}

/* A counting sort into short ranges of id, which threads then sort in their caches. */
static bool sort_keys(context *ctx, selection *chosen) {
    enum { KEYS_A_RANGE = 1024 };
    const sort_key *keys = chosen->keys;
    const int64_t ranges = chosen->count / KEYS_A_RANGE + 2;
    int64_t *ends = context_allocate(ctx, (size_t)ranges + 1, sizeof *ends);
    uint64_t least = UINT64_MAX, greatest = 0;
    TRY(chosen->keys = context_allocate_array(ctx, chosen->count, sizeof *keys));
    for (int64_t i = 0; i < chosen->count; i++) {
        least = keys[i].id < least ? keys[i].id : least;
        greatest = keys[i].id > greatest ? keys[i].id : greatest;
    }
    const uint64_t width = (greatest - least) / (uint64_t)ranges + 1;
    for (int64_t i = 0; i < chosen->count; i++)
        ends[(keys[i].id - least) / width + 1]++;
    for (int64_t range = 1; range < ranges; range++)
        ends[range] += ends[range - 1];
    for (int64_t i = 0; i < chosen->count; i++)
        chosen->keys[ends[(keys[i].id - least) / width]++] = keys[i];
    context_free_early(ctx, keys);
#pragma omp parallel for schedule(dynamic) if (ranges > 16)
    for (int64_t range = 0; range < ranges; range++) {
        const int64_t first = range > 0 ? ends[range - 1] : 0;
        qsort(chosen->keys + first, (size_t)(ends[range] - first), sizeof *keys, compare_keys);
    }
    return true;
}

/* Fills a component with the chosen particles' numbers, in their order. */
static bool pick(context *ctx, const selection *chosen, const double *numbers, size_t stride,
                 particle_component *part) {
    TRY(part->data = context_allocate_array(ctx, chosen->count, sizeof *part->data));
#pragma omp parallel for if (chosen->count > 65536)
    for (int64_t i = 0; i < chosen->count; i++)
        part->data[i] = numbers[(size_t)chosen->keys[i].row * stride];
    return true;
}

/* ---- On several ranks, a sample sort leaves each with one run of the order of all ---- */

typedef struct key_sample {
    sort_key key;
    int64_t particles; /* that it stands for: those from it to the rank's next */
} key_sample;

/* The first key of each rank's run; NULL after an error. */
static const sort_key *choose_starts(context *ctx, const selection *chosen, int64_t total) {
    enum { SAMPLES = 64 };
    const sort_key last = {UINT64_MAX, INT64_MAX, 0};
    key_sample own[SAMPLES];
    for (int i = 0; i < SAMPLES; i++) {
        const int64_t first = chosen->count * i / SAMPLES;
        const int64_t particles = chosen->count * (i + 1) / SAMPLES - first;
        own[i] = (key_sample){particles > 0 ? chosen->keys[first] : last, particles};
    }
    key_sample *all = ranks_gather(ctx, own, sizeof own);
    if (!all)
        return NULL;
    const size_t count = (size_t)ranks_count() * SAMPLES;
    qsort(all, count, sizeof *all, compare_keys);
    sort_key *starts = context_allocate(ctx, (size_t)ranks_count(), sizeof *starts);
    int64_t passed = 0;
    size_t next = 0;
    for (int rank = 1; rank < ranks_count(); rank++) {
        while (next < count && passed < ranks_share(total, rank).first)
            passed += all[next++].particles;
        starts[rank] = next < count ? all[next].key : last;
    }
    return starts;
}

static int writer_of(const void *record, const void *starts) {
    int rank = 0;
    for (int above = ranks_count(); above - rank > 1;) {
        const int middle = rank + (above - rank) / 2;
        if (compare_keys((const sort_key *)starts + middle, record) <= 0)
            rank = middle;
        else
            above = middle;
    }
    return rank;
}

/* A record is the key, and then each component that is stored. */
static bool order_over_ranks(context *ctx, selection *chosen, particle_set *set) {
    const size_t key_words = sizeof(sort_key) / sizeof(double);
    particle_component *const end = set->components + set->component_count;
    size_t words = key_words;
    for (const particle_component *part = set->components; part < end; part++)
        words += part->data != NULL;
    const size_t size = words * sizeof(double);
    char *records = context_allocate_array(ctx, chosen->count, size);
    set->held.count = chosen->count;
    TRY(records && ranks_line_up(ctx, &set->held, &set->count));
    for (int64_t i = 0; i < chosen->count; i++) {
        double *next = memcpy(records + (size_t)i * size, &chosen->keys[i], sizeof(sort_key));
        for (const particle_component *part = set->components; part < end; part++)
            if (part->data)
                (next++)[key_words] = part->data[i];
    }
    for (const particle_component *part = set->components; part < end; part++)
        context_free_early(ctx, part->data);
    const sort_key *starts = choose_starts(ctx, chosen, set->count);
    TRY(starts && ranks_route(ctx, &records, &chosen->count, size, writer_of, starts) &&
        (chosen->keys = context_allocate_array(ctx, chosen->count, sizeof(sort_key))));
    for (int64_t i = 0; i < chosen->count; i++) {
        memcpy(&chosen->keys[i], records + (size_t)i * size, sizeof(sort_key));
        chosen->keys[i].row = i;
    }
    TRY(sort_keys(ctx, chosen));
    const double *numbers = (const double *)records + key_words;
    for (particle_component *part = set->components; part < end; part++)
        TRY(!part->data || pick(ctx, chosen, numbers++, words, part));
    return true;
}

bool particle_output_fill(context *ctx, particle_output *of) {
    particle_set *set = &of->set;
    const int64_t total = of->species->source.held.count;
    selection chosen = {total, context_allocate_array(ctx, total, sizeof(sort_key)),
                        context_allocate_array(ctx, total, sizeof(double)), 0};
    TRY(chosen.keys && chosen.numbers && select_rows(ctx, of, &chosen) && sort_keys(ctx, &chosen));
    for (particle_component *part = set->components; part < set->components + set->component_count;
         part++) {
        if (node_is_number(part->value))
            continue;
        program_evaluate(ctx, part->value, total, chosen.numbers);
        TRY(pick(ctx, &chosen, chosen.numbers, 1, part));
    }
    TRY(!ranks_several() || order_over_ranks(ctx, &chosen, set));
    set->held.count = chosen.count;
    TRY(set->ids = context_allocate_array(ctx, chosen.count, sizeof *set->ids));
    for (int64_t i = 0; i < chosen.count; i++)
        set->ids[i] = chosen.keys[i].id;
    return ranks_line_up(ctx, &set->held, &set->count);
}
