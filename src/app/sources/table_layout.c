/* The rule for a table: most of its lines show the separator, the width and the columns that hold
 * numbers. Its rows start at the first line that is like them, and the header is the line above
 * that names the columns best. */
#include <ctype.h>
#include <stdio.h>

#include "runtime/names.h"
#include "app/sources/table.h"
#include "app/sources/titles.h"

enum { SAMPLE_LINES = 16384, FAMILIAR = 4, MENTIONED = 2 };

typedef struct sampled_line {
    table_place place, after;
    line_shape shape;
    int naming;       /* how well it would do as the header */
    int units, words; /* its fields that are units, and the others that have a letter */
    bool counts_up;   /* 0, 1, 2, as pandas names columns; perhaps after an empty field */
    bool only_ones;   /* are its numbers, as in a row of units */
} sampled_line;

typedef struct sample {
    const char *mentions;
    char separator;
    line_hash voters; /* the kind of line that shows the pattern */
    int length;
    sampled_line lines[SAMPLE_LINES];
} sample;

static int bits_in(uint64_t mask) { return __builtin_popcountll(mask); }

static bool is_mentioned(const char *mentions, const char *word) {
    for (const char *at = mentions; at && (at = strstr(at, word)); at++)
        if ((at == mentions || !isalnum((unsigned char)at[-1])) &&
            !isalnum((unsigned char)at[strlen(word)]))
            return true;
    return false;
}

static void weigh_word(const sample *taken, text_span text, sampled_line *line) {
    char word[MAX_NAME_LENGTH + 1];
    bool has_letter = false;
    snprintf(word, sizeof word, "%.*s", (int)(text.end - text.start), text.start);
    for (const char *at = word; *at; at++)
        has_letter |= isalpha((unsigned char)*at) || (unsigned char)*at > '~';
    const bool is_unit =
        *word == '[' || *word == '(' || (has_letter && unit_is_known(unit_parse(word)));
    line->units += is_unit;
    line->words += has_letter && !is_unit;
    if (has_letter && !is_unit)
        line->naming += 1 + (title_is_familiar(word)               ? FAMILIAR
                             : is_mentioned(taken->mentions, word) ? MENTIONED
                                                                   : 0);
}

static sampled_line describe(const sample *taken, const table_scanner *scanner) {
    sampled_line line = {.place = scanner->row,
                         .after = scanner->next,
                         .shape = scanner_shape(scanner),
                         .counts_up = scanner->filled > 1,
                         .only_ones = true};
    const int lead = scanner->fields[0].start == scanner->fields[0].end;
    for (int i = lead; i < scanner->filled; i++) {
        const text_number number = span_to_number(scanner->fields[i]);
        line.counts_up &= number.valid && !number.mark && number.value == i - lead;
        line.only_ones &= !number.valid || (number.value == 1 && !number.mark);
        line.naming -= 2 * number.valid;
        if (!number.valid)
            weigh_word(taken, scanner->fields[i], &line);
    }
    return line;
}

static bool votes(const sample *taken, const sampled_line *line) {
    return line->shape.hash == taken->voters && line->shape.numbers;
}

static void take_sample(table_scanner *scanner, table_place start, sample *taken) {
    taken->length = 0;
    scanner_seek(scanner, start, taken->separator, NULL);
    for (int rows = 0;
         rows < TABLE_SAMPLE_ROWS && taken->length < SAMPLE_LINES && scanner_next(scanner);) {
        taken->lines[taken->length] = describe(taken, scanner);
        rows += votes(taken, &taken->lines[taken->length++]);
    }
}

static bool fits(const sampled_line *line, int width) {
    return row_has_width(line->shape.filled, line->shape.count, width);
}

/* The columns in which numbers are no rarer than text. */
static uint64_t find_numeric_columns(const sample *taken, int width) {
    uint64_t numeric = 0;
    for (int bit = 0; bit < silt_min32(width, 64); bit++) {
        int numbers = 0, texts = 0;
        for (const sampled_line *line = taken->lines; line < taken->lines + taken->length; line++) {
            const bool counts = votes(taken, line) && fits(line, width);
            numbers += counts && line->shape.numbers >> bit & 1;
            texts += counts && line->shape.texts >> bit & 1;
        }
        numeric |= (uint64_t)(numbers > 0 && numbers >= texts) << bit;
    }
    return taken->voters == TIGHT_HASH ? numeric & ~1ULL : numeric;
}

static bool is_row(const table_layout *layout, const sampled_line *line) {
    const int numbers = bits_in(line->shape.numbers & layout->numeric);
    const int texts = bits_in(line->shape.texts & layout->numeric);
    if (line->shape.hash != NO_HASH)
        return fits(line, layout->width) && hashed_line_role(layout, &line->shape) == HASHED_ROW;
    if (texts > 0 &&
        (line->naming > FAMILIAR || (line->only_ones && line->words == 0 && line->units)))
        return false;
    const bool is_index = line->counts_up && !(line->shape.numbers & 1) && layout->header.line == 0;
    return fits(line, layout->width) && numbers > 0 && numbers >= texts && !is_index;
}

static bool may_name(const table_layout *layout, const sampled_line *line) {
    return fits(line, layout->width) &&
           (line->counts_up || (line->naming >= 0 && line->units + line->words > 0));
}

/* Below the header, a line that is mostly numbers is a row with fields missing. */
static bool is_short_row(const sampled_line *line) {
    return line->shape.hash == NO_HASH && line->shape.filled > 1 &&
           2 * bits_in(line->shape.numbers) > silt_min32(line->shape.filled, 64);
}

/* Finds the units, the titles that do not fit and the first line that may be a lost row. */
static void sort_other_lines(const sample *taken, const sampled_line *header,
                             const sampled_line *first, table_layout *layout) {
    int naming = header ? header->naming : FAMILIAR;
    for (const sampled_line *line = taken->lines; line < first; line++) {
        const bool is_below = header && line > header, is_whole = fits(line, layout->width);
        const bool is_units = header && line != header && line->units > 0 && line->only_ones &&
                              (is_whole ? is_below || line->words == 0 : is_below && !line->words);
        const bool is_bare = line->shape.hash == NO_HASH ||
                             (hashed_line_role(layout, &line->shape) == HASHED_LEFT_OUT &&
                              !(line->shape.texts & layout->numeric));
        const bool is_plain = is_bare && !is_units && !line->counts_up;
        const int numbers = bits_in(line->shape.numbers);
        if (is_units && (is_whole || layout->units.line == 0))
            layout->units = line->place;
        if (!is_whole && line->naming > naming && !is_below) {
            naming = line->naming;
            layout->stray = line->place;
        }
        const bool is_doubtful =
            line == header ? numbers > 0 && line->naming < FAMILIAR
            : is_whole     ? numbers > 0 || (is_below && line->words > 0)
                           : 2 * numbers > line->shape.filled || (numbers > 0 && is_below);
        if (is_plain && is_doubtful && layout->doubts[line->shape.filled == 1].line == 0)
            layout->doubts[line->shape.filled == 1] = line->place;
    }
}

/* Such as a date or the numbers of the columns, just above their familiar names. */
static bool tops_header(const table_layout *layout, const sampled_line *line,
                        const sampled_line *end) {
    const sampled_line *next = line + 1;
    return layout->header.line == 0 && next < end && next->shape.hash == NO_HASH &&
           fits(next, layout->width) && !next->shape.numbers && next->naming > FAMILIAR;
}

static table_layout layout_of_width(const sample *taken, int width) {
    table_layout layout = {.separator = taken->separator,
                           .width = width,
                           .numeric = find_numeric_columns(taken, width)};
    const sampled_line *end = taken->lines + taken->length, *first = taken->lines, *header = NULL;
    for (; first < end && (!is_row(&layout, first) || tops_header(&layout, first, end)); first++)
        if (may_name(&layout, first) && (!header || first->naming >= header->naming)) {
            header = first;
            layout.header = first->place;
        }
    if (first == end)
        return (table_layout){0};
    for (const sampled_line *line = first; header && line > header; line--)
        first = is_short_row(line) && !fits(line, width) ? line : first;
    layout.data = first->place;
    layout.may_be_header = !header && first->counts_up;
    sort_other_lines(taken, header, first, &layout);
    return layout;
}

/* How well a layout explains the sample: most lines should be rows, and most fields numbers. */
static double score(const sample *taken, const table_layout *layout) {
    double bonus = 0, total = 0;
    if (layout->width > 1)
        bonus = 2 + (layout->header.line > 0 ? 2 : 0) + (layout->separator == ';' ? 0.5 : 0);
    int lines = 0;
    for (const sampled_line *line = taken->lines; line < taken->lines + taken->length; line++) {
        lines += line->shape.hash == NO_HASH || line->shape.hash == taken->voters;
        if (votes(taken, line) && fits(line, layout->width) &&
            line->place.line >= layout->data.line)
            total += (1 + bonus) *
                     (2 + (double)bits_in(line->shape.numbers) / silt_min32(layout->width, 64));
    }
    return lines ? total / lines : 0;
}

typedef struct contest {
    table_layout best, without_rows;
    double score;
} contest;

static void try_widths(const sample *taken, contest *of) {
    bool tried[TABLE_MAX_COLUMNS + 1] = {false};
    for (const sampled_line *line = taken->lines; line < taken->lines + taken->length; line++) {
        const int widths[] = {line->shape.count, line->shape.filled};
        for (int i = 0; i < LENGTH_OF(widths) && votes(taken, line); i++) {
            if (tried[widths[i]])
                continue;
            tried[widths[i]] = true;
            const table_layout layout = layout_of_width(taken, widths[i]);
            const double points = layout.width > 0 ? score(taken, &layout) : 0;
            if (points > of->score) {
                of->best = layout;
                of->score = points;
            }
        }
    }
}

/* For a table without numbers: its widest line, and a # line only if there is no other. */
static void try_header_alone(const sample *taken, table_layout *best) {
    bool only_comments = true;
    for (int i = 0; i < taken->length; i++)
        only_comments = only_comments && taken->lines[i].shape.hash != NO_HASH;
    for (int i = only_comments ? taken->length - 1 : 0; i >= 0 && i < taken->length; i++) {
        const sampled_line *line = &taken->lines[i];
        /* Blanks also stand inside names, so they do not outvote a true separator. */
        const bool outvoted = taken->separator == ' ' && best->width > 1 && best->separator != ' ';
        if ((line->shape.hash != NO_HASH) == only_comments && line->shape.filled > best->width &&
            !outvoted && line->naming >= 0 && line->units + line->words > 0)
            *best = (table_layout){.separator = taken->separator,
                                   .width = line->shape.filled,
                                   .header = line->place,
                                   .data = line->after};
    }
}

static contest try_separators(table_scanner *scanner, table_place start, sample *taken) {
    contest found = {0};
    for (const char *separator = ",;\t "; *separator; separator++) {
        taken->separator = *separator;
        take_sample(scanner, start, taken);
        try_widths(taken, &found);
        try_header_alone(taken, &found.without_rows);
    }
    return found;
}

table_layout table_find_layout(context *ctx, table_scanner *scanner, table_place start,
                               const char *mentions) {
    const struct cleanup *mark = ctx->cleanups;
    sample *taken = context_allocate(ctx, 1, sizeof *taken);
    taken->mentions = mentions;
    contest found = try_separators(scanner, start, taken);
    /* Every row may have a label such as #2. Only a plain header tells those from comments. */
    if (found.best.header.line == 0) {
        taken->voters = TIGHT_HASH;
        const contest labelled = try_separators(scanner, start, taken);
        const table_place header = labelled.best.header;
        if (header.line > 0 && *header.at != '#' && labelled.best.width > found.best.width)
            found = labelled;
    }
    context_release_to(ctx, mark);
    return found.score > 0 ? found.best : found.without_rows;
}
