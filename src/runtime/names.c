#include "runtime/names.h"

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

static bool same_letter(char a, char b) {
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* The fewest insertions, deletions, changes and swaps of neighbours, ignoring letter case. */
static int edit_distance(const char *a, const char *b) {
    const int a_length = (int)strnlen(a, MAX_NAME_LENGTH),
              b_length = (int)strnlen(b, MAX_NAME_LENGTH);
    int rows[3][MAX_NAME_LENGTH + 1] = {{0}};
    for (int i = 0; i <= a_length; i++) {
        int *row = rows[i % 3];
        const int *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (int j = 1; j <= b_length; j++) {
            row[j] = i == 0 ? j
                            : smaller(above[j - 1] + !same_letter(a[i - 1], b[j - 1]),
                                      smaller(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                row[j] = smaller(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

const char *name_nearest(const char *wrong, const char *const *names) {
    const char *nearest = NULL;
    int least = (int)strnlen(wrong, MAX_NAME_LENGTH) / 2 + 1;
    for (int i = 0; names[i]; i++) {
        const int distance = edit_distance(wrong, names[i]);
        if (distance < least) {
            least = distance;
            nearest = names[i];
        }
    }
    return nearest;
}

const char *names_advice(context *ctx, const char *wrong, const char *const *names) {
    const char *nearest = name_nearest(wrong, names);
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

const char *temporary_folder(void) {
    const char *chosen = getenv("TMPDIR");
    return chosen && *chosen ? chosen : "/tmp";
}
