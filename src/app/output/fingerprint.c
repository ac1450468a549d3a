#include "app/output/fingerprint.h"

#include "app/config/json.h"

/* SplitMix64's finaliser, over two words. */
static uint64_t mix(uint64_t digest, uint64_t word) {
    uint64_t bits = (digest + 1) * 0x9E3779B97F4A7C15U + word;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBU;
    return bits ^ bits >> 31;
}

/* The terms of a digest. Those of an array's parts add up to the whole's. */
enum { WORDS, TAIL, BYTES, TERMS };

static void find_terms(const void *data, size_t skipped_words, size_t bytes,
                       uint64_t terms[TERMS]) {
    const unsigned char *start = data;
    const size_t words = bytes / sizeof(uint64_t);
    uint64_t sum = 0, tail = 0;
#pragma omp parallel for schedule(static) reduction(+ : sum) if (words > 65536)
    for (size_t i = 0; i < words; i++) {
        uint64_t word = 0;
        memcpy(&word, start + i * sizeof word, sizeof word);
        sum += mix(skipped_words + i, word);
    }
    if (bytes > 0)
        memcpy(&tail, start + words * sizeof tail, bytes % sizeof tail);
    terms[WORDS] = sum;
    terms[TAIL] = tail;
    terms[BYTES] = bytes;
}

static uint64_t digest_of_terms(const uint64_t terms[TERMS]) {
    return mix(mix(terms[WORDS], terms[TAIL]), terms[BYTES]);
}

uint64_t digest_of_bytes(const void *data, size_t bytes) {
    uint64_t terms[TERMS];
    find_terms(data, 0, bytes, terms);
    return digest_of_terms(terms);
}

uint64_t digest_of_parts(context *ctx, const void *data, row_range held, size_t size) {
    uint64_t terms[TERMS];
    find_terms(data, (size_t)held.first * size / sizeof(uint64_t), (size_t)held.count * size,
               terms);
    ranks_reduce(ctx, terms, TERMS, RANKS_SUM_INTEGERS);
    return digest_of_terms(terms);
}

static uint64_t digest_of_number(double number) { return digest_of_bytes(&number, sizeof number); }

/* Where a tree's columns lie. With an `origin` they are coordinates, named by their place in it. */
typedef struct scope {
    context *ctx;
    row_range held;
    const column *origin;
} scope;

/* No tree is the same as 0. */
static uint64_t digest_of_tree(const scope *in, const node *tree) {
    const column *stored = tree && tree->op == OP_COLUMN ? tree->column : NULL;
    const expression_op op = !tree ? OP_NUMBER : stored && stored->counts_rows ? OP_ROW : tree->op;
    uint64_t digest = mix(op, digest_of_number(tree ? tree->number : 0));
    if (stored && !stored->counts_rows)
        return in->origin ? mix(digest, (uint64_t)(stored - in->origin))
                          : digest_of_parts(in->ctx, stored->host, in->held, sizeof(double));
    for (int i = 0; tree && i < tree->arity; i++)
        digest = mix(digest, digest_of_tree(in, tree->operands[i]));
    return digest;
}

static uint64_t digest_of_trees(const scope *in, const node *const *trees, int count) {
    uint64_t digest = 0;
    for (int i = 0; i < count; i++)
        digest = mix(digest, digest_of_tree(in, trees[i]));
    return digest;
}

static uint64_t digest_of_grid(const pic_setup *setup) {
    uint64_t digest = 0;
    for (int axis = 0; axis < setup->grid.dimensions; axis++) {
        const silt_axis *along = &setup->grid.axes[axis];
        const double numbers[] = {(double)along->cells, along->lower, along->upper, along->boundary,
                                  setup->directions[axis]};
        digest = mix(digest, digest_of_bytes(numbers, sizeof numbers));
        if (setup->walls[axis][PIC_BELOW] != setup->walls[axis][PIC_ABOVE])
            digest = mix(digest, (uint64_t)setup->walls[axis][PIC_BELOW]);
    }
    return digest;
}

static fingerprint **end_of_list(simulation *run) {
    fingerprint **end = &run->fingerprints;
    while (*end)
        end = &(*end)->next;
    return end;
}

static fingerprint *add(context *ctx, simulation *run, const char *key, uint64_t digest) {
    fingerprint **end = end_of_list(run);
    *end = context_allocate(ctx, 1, sizeof **end);
    **end = (fingerprint){.key = key, .digest = digest};
    return *end;
}

bool fingerprints_take_of_species(context *ctx, simulation *run, moving_species *of) {
    fingerprint **first = end_of_list(run);
    const char *path = of->species->config->path;
    const int64_t rows = of->species->source.count;
    const scope in = {ctx, of->species->source.held, NULL};
    add(ctx, run, context_format(ctx, "%s.charge", path),
        digest_of_tree(&in, of->start[START_CHARGE]));
    add(ctx, run, context_format(ctx, "%s.mass", path), digest_of_tree(&in, of->start[START_MASS]));
    add(ctx, run, context_format(ctx, "%s.source", path),
        mix((uint64_t)rows, digest_of_trees(&in, of->start, START_WEIGHT)));
    if (of->times)
        add(ctx, run, context_format(ctx, "the times of %s", path), digest_of_tree(&in, of->times));
    add(ctx, run, context_format(ctx, "the weights of %s", path),
        digest_of_tree(&in, of->start[START_WEIGHT]));
    const uint64_t amplitude = digest_of_trees(&in, of->amplitude, 2);
    add(ctx, run, context_format(ctx, "%s.amplitude", path),
        mix(amplitude, digest_of_tree(&in, of->programs[PIC_OMEGA])));
    add(ctx, run, context_format(ctx, "fields.external for %s", path),
        digest_of_trees(&in, of->programs, 6));
    /* A generator's columns may be equal at first, and differ in the particles that come later. */
    const bool generated = of->species->config->source.kind != SOURCE_FILE;
    for (attribute *next = of->attributes + 1; next <= of->attributes + of->last_attribute;
         next++) {
        uint64_t place = 0;
        for (int i = 0; generated && i < of->species->source.column_count; i++)
            place = next->observed == &of->species->source.columns[i] ? (uint64_t)i + 1 : place;
        next->key = next->start ? mix(digest_of_tree(&in, next->start), place) : 0;
    }
    of->has_fingerprints = !ctx->message;
    if (!of->has_fingerprints)
        *first = NULL;
    return of->has_fingerprints;
}

/* Keys that may change, or that are compared by what they work out to. Any other key of a config is
 * compared by its text, so that a new one is covered without being listed here. */
static const char *const EXEMPT_KEYS[][2] = {
    {"", " $schema accumulate constants deposits memory_limit output precision shape units "},
    {"time", " steps dt cfl "},
    {"grid", " axes boundary cells centering geometry lower units upper "},
    {"fields", " external in_slabs initial relativistic self_field solver "},
    {"species", " amplitude charge mass name on_invalid weight "},
    {"source", " center columns count density displace drift file generate group iteration lower"
               " per_cell placement seed sigma species thermal total units upper "}};

static const char *exempt_keys_of(const char *section) {
    for (int i = 0; i < LENGTH_OF(EXEMPT_KEYS); i++)
        if (strcmp(EXEMPT_KEYS[i][0], section) == 0)
            return EXEMPT_KEYS[i][1];
    return NULL;
}

static uint64_t digest_of_json(const constant_table *constants, const cJSON *item) {
    const char *text = item->valuestring ? item->valuestring : "";
    const char *key = item->string ? item->string : "";
    uint64_t digest = mix(digest_of_bytes(text, strlen(text)), digest_of_number(item->valuedouble));
    for (int i = 0; i < constants->count; i++)
        if (strstr(text, constants->names[i]))
            digest += digest_of_number(constants->values[i]->number);
    int place = 0;
    for (const cJSON *child = item->child; child; child = child->next)
        digest +=
            mix(cJSON_IsArray(item) ? (uint64_t)++place : 0, digest_of_json(constants, child));
    return mix(digest + (uint64_t)cJSON_IsTrue(item), digest_of_bytes(key, strlen(key)));
}

/* Gives the sum of the digests that it adds. */
static uint64_t add_other_keys(simulation *run, json section, const char *exempt) {
    context *ctx = section.ctx;
    uint64_t sum = 0;
    for (int i = 0; exempt && i < json_length(section); i++) {
        const json entry = json_entry(section, i);
        const char *key = cJSON_IsObject(section.item) ? entry.item->string : NULL;
        if (key && (json_is_description(entry) || strstr(exempt, context_format(ctx, " %s ", key))))
            continue;
        /* Only a source's text tells what the particles will be that it has yet to make. */
        bool grows = false;
        for (int s = 0; s < run->setup.species_count; s++)
            grows |= source_grows(&run->work.species[s].source) &&
                     strcmp(entry.path, run->work.settings->species[s].source.path) == 0;
        const char *inner = grows ? "" : key ? exempt_keys_of(key) : exempt;
        if (inner) {
            sum += add_other_keys(run, entry, inner);
            continue;
        }
        const uint64_t digest = digest_of_json(&run->work.settings->constants, entry.item);
        add(ctx, run, entry.path, digest)->optional = true;
        sum += digest;
    }
    return sum;
}

void fingerprints_take_of_setup(context *ctx, simulation *run) {
    const pic_setup *setup = &run->setup;
    add(ctx, run, "precision", setup->float64);
    add(ctx, run, "units", run->work.settings->normalized);
    add(ctx, run, "grid", digest_of_grid(setup));
    add(ctx, run, "fields.solver", setup->solver);
    add(ctx, run, "shape", setup->solver == PIC_NO_SOLVER ? 0 : setup->grid.shape);
    add(ctx, run, "time.dt", digest_of_number(setup->dt));
    add(ctx, run, "fields.relativistic", setup->relativistic);
    add(ctx, run, "fields.self_field", run->work.settings->fields.self_field);
    add(ctx, run, "fields.initial",
        digest_of_trees(&(scope){.origin = run->sample_positions}, run->initial, 6));
    add(ctx, run, "the number of species", (uint64_t)setup->species_count);
    const json root = {ctx, run->work.settings->tree, ""};
    const uint64_t others = add_other_keys(run, root, exempt_keys_of(""));
    add(ctx, run, "the set of keys", others)->optional = true; /* which tells of one that is gone */
}
