/* Lists of names end with NULL. */
#ifndef SILT_RUNTIME_NAMES_H
#define SILT_RUNTIME_NAMES_H

#include "runtime/context.h"

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

enum { MAX_NAME_LENGTH = 128 };

/* Letters, digits and _. */
bool name_is_valid(const char *name);

/* A valid name that does not start with a digit, so that an expression can use it. */
bool name_is_identifier(const char *name);

int names_count(const char *const *names);

/* -1 if the list lacks it. */
int name_index(const char *name, const char *const *names);

/* The first list, then the names of the second that it lacks. */
const char **names_merge(context *ctx, const char *const *first, const char *const *second);

/* "a, b, c", cut short if the list is long. */
const char *names_join(context *ctx, const char *const *names);

/* The name that `wrong` may be a misspelling of; NULL if none is close. */
const char *name_nearest(const char *wrong, const char *const *names);

/* "did you mean 'b'? Choose from a, b, c", the question only where a name is close. */
const char *names_advice(context *ctx, const char *wrong, const char *const *names);

/* TMPDIR, or else /tmp. */
const char *temporary_folder(void);

/* Such as "1.5 GiB". */
const char *format_bytes(context *ctx, double bytes);

#endif
