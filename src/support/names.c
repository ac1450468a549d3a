#include "support/names.h"

#include <ctype.h>
#include <string.h>

enum { MAX_LISTED = 40 };

bool name_is_valid(const char *name) {
    size_t length = 0;
    while (isalnum((unsigned char)name[length]) || name[length] == '_')
        length++;
    return length > 0 && length <= MAX_NAME_LENGTH && name[length] == '\0';
}

bool name_is_identifier(const char *name) {
    return name_is_valid(name) && !isdigit((unsigned char)name[0]);
}

int name_index(const char *name, const char *const *names) {
    for (int i = 0; names[i]; i++)
        if (strcmp(name, names[i]) == 0)
            return i;
    return -1;
}

int names_count(const char *const *names) {
    int count = 0;
    while (names[count])
        count++;
    return count;
}

const char **names_merge(context *ctx, const char *const *first, const char *const *second) {
    int count = names_count(first);
    const char **names =
        context_allocate(ctx, (size_t)count + (size_t)names_count(second) + 1, sizeof *names);
    memcpy(names, first, (size_t)count * sizeof *names);
    for (; *second; second++)
        if (name_index(*second, first) < 0)
            names[count++] = *second;
    return names;
}

const char *names_join(context *ctx, const char *const *names) {
    const char *text = "";
    for (int i = 0; names[i]; i++) {
        if (i == MAX_LISTED)
            return context_format(ctx, "%s, ...", text);
        text = context_format(ctx, "%s%s%.80s", text, i ? ", " : "", names[i]);
    }
    return text;
}

static int smaller(int a, int b) { return a < b ? a : b; }

/* Levenshtein's distance, ignoring letter case. */
static int edit_distance(const char *a, const char *b) {
    const int b_length = (int)strnlen(b, MAX_NAME_LENGTH);
    int row[MAX_NAME_LENGTH + 1] = {0};
    for (int j = 0; j <= b_length; j++)
        row[j] = j;
    for (int i = 0; a[i] && i < MAX_NAME_LENGTH; i++) {
        int diagonal = row[0]++;
        for (int j = 0; j < b_length; j++) {
            const bool differ = tolower((unsigned char)a[i]) != tolower((unsigned char)b[j]);
            const int best = smaller(diagonal + differ, smaller(row[j], row[j + 1]) + 1);
            diagonal = row[j + 1];
            row[j + 1] = best;
        }
    }
    return row[b_length];
}

const char *names_advice(context *ctx, const char *wrong, const char *const *names) {
    const char *nearest = NULL;
    int least = (int)strnlen(wrong, MAX_NAME_LENGTH) / 2 + 1;
    for (int i = 0; names[i]; i++) {
        const int distance = edit_distance(wrong, names[i]);
        if (distance < least) {
            least = distance;
            nearest = names[i];
        }
    }
    const char *all = names_join(ctx, names);
    return nearest ? context_format(ctx, "did you mean '%s'? Choose from %s", nearest, all)
                   : context_format(ctx, "choose from %s", all);
}

const char *format_bytes(context *ctx, double bytes) {
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB", "PiB"};
    if (bytes < 1024)
        return context_format(ctx, "%.0f bytes", bytes);
    int unit = 0;
    bytes /= 1024;
    while (bytes >= 1024 && unit + 1 < LENGTH_OF(units)) {
        bytes /= 1024;
        unit++;
    }
    return context_format(ctx, "%.1f %s", bytes, units[unit]);
}
