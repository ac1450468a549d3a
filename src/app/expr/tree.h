/* Expressions as immutable trees. Building one folds its constants and works out its unit. */
#ifndef SILT_APP_EXPR_TREE_H
#define SILT_APP_EXPR_TREE_H

#include "runtime/expression.h"
#include "app/expr/unit.h"

/* One stored number a particle. Only the columns that an expression uses are ever read. */
typedef struct column {
    bool used;
    bool uniform;     /* for now every row holds `value`, and there are no arrays */
    bool counts_rows; /* it holds the numbers of the source's rows */
    int attribute;    /* its number in a time step that carries it, or 0 */
    int variable;     /* that a time step which makes particles gives it as */
    double value;
    void *host, *device;
    /* A source's column has its file's type, and may lie in records. A stride of 0 stands for
     * packed float64, which is all that a time step can read. */
    silt_type type;
    int64_t stride;
    int readers; /* the uses that deposits have yet to make of it */
    /* Comparisons could go wrong for a rounded integer whose magnitude lies between these. */
    double least_exact, most_exact;
} column;

#define INEXACT                                                                                    \
    "is too large to be compared exactly, as expressions are float64 and hold integers up to 2^53"

static inline bool column_needs_exact(const column *of, double value) {
    return fabs(value) <= of->most_exact && fabs(value) >= fmax(of->least_exact, 0x1p53);
}

static inline stored_column column_numbers(const column *of, bool on_device) {
    return (stored_column){on_device ? of->device : of->host,
                           of->stride ? of->stride : (int64_t)sizeof(double),
                           of->stride ? of->type : SILT_FLOAT64};
}

static inline bool column_is_packed_float64(const column *of) {
    const stored_column numbers = column_numbers(of, false);
    return numbers.type == SILT_FLOAT64 && numbers.stride == sizeof(double);
}

typedef struct node {
    expression_op op;
    int arity;
    const struct node *operands[3];
    double number;
    const char *name;
    column *column;
    unit unit;
    int steps;     /* of its bytecode; stops growing just past EXPRESSION_MAX_STEPS */
    int registers; /* that its bytecode needs */
} node;

const node *node_number(context *ctx, double number, unit of);
const node *node_column(context *ctx, column *stored, unit of);
const node *node_row(context *ctx);
const node *node_variable(context *ctx, int variable, unit of);
const node *node_name(context *ctx, const char *name);
const node *node_with_unit(context *ctx, const node *tree, unit of);

/* Operands that the operation does not take are NULL. Those that it adds or compares are brought to
 * one unit, and a ratio such as mm/m becomes a pure number. */
const node *node_apply(context *ctx, expression_op op, const node *a, const node *b, const node *c);

static inline const node *node_binary(context *ctx, const node *a, expression_op op,
                                      const node *b) {
    return node_apply(ctx, op, a, b, NULL);
}

/* The same quantity in SI, if its unit is known. */
const node *node_in_si(context *ctx, const node *tree);

static inline bool node_is_number(const node *tree) { return tree->op == OP_NUMBER; }
static inline bool node_varies(const node *tree) { return tree && !node_is_number(tree); }

/* The operands' indices in the order of evaluation: those that need most registers first. */
void node_operand_order(const node *tree, int order[3]);

/* Calls `visit` at each use of a column, until it gives false. */
bool node_visit_columns(const node *tree, bool (*visit)(column *stored, void *data), void *data);

void node_mark_columns(const node *tree);

/* A config's expression, parsed but with its names not yet looked up. No tree: not given. */
typedef struct expression {
    const node *tree;
    const char *text;
    const char *path; /* its key, for messages */
} expression;

bool expression_parse(context *ctx, const char *path, const char *text, expression *parsed);

/* Gives the tree that a name stands for, or NULL with the error stored. */
typedef const node *name_lookup(context *ctx, void *scope, const char *path, const char *name);

/* Replaces every name; NULL with the error stored if that fails. */
const node *expression_bind(context *ctx, const expression *parsed, name_lookup *lookup,
                            void *scope);

static inline const node *expression_bind_text(context *ctx, const char *path, const char *text,
                                               name_lookup *lookup, void *scope) {
    expression parsed;
    return expression_parse(ctx, path, text, &parsed) ? expression_bind(ctx, &parsed, lookup, scope)
                                                      : NULL;
}

/* ---- From a bound tree to bytecode, and running that on the CPU ---- */

typedef enum column_home { ON_HOST, ON_DEVICE, IN_ATTRIBUTES, IN_VARIABLES } column_home;

/* Gives `tree->steps` steps on the host, which read the columns from there. */
expression_step *program_compile(context *ctx, const node *tree, column_home home);

void program_run_on_cpu(const expression_task *task);

/* Compiles and runs on the host's columns, into `count` consecutive numbers. */
void program_evaluate(context *ctx, const node *tree, int64_t count, double *out);

/* The same into the context's memory, or a packed float64 column itself; NULL with the error
 * stored. */
const double *program_values(context *ctx, const node *tree, int64_t count);

#endif
