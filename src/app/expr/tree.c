#include "app/expr/tree.h"
#include "pic/setup.h"

enum { MAX_WHOLE_POWER = 64 };

static const node *keep(context *ctx, node made) {
    int order[3];
    node_operand_order(&made, order);
    made.steps = 1;
    made.registers = 1;
    for (int i = 0; i < made.arity; i++) {
        const node *operand = made.operands[order[i]];
        made.steps = (int)silt_min(made.steps + operand->steps, EXPRESSION_MAX_STEPS + 1);
        made.registers = (int)silt_max(made.registers, operand->registers + i);
    }
    node *kept = context_allocate(ctx, 1, sizeof *kept);
    *kept = made;
    return kept;
}

void node_operand_order(const node *tree, int order[3]) {
    for (int i = 0; i < 3; i++)
        order[i] = i;
    for (int i = 1; i < tree->arity && i < 3; i++) {
        int at = i;
        for (; at > 0 && tree->operands[order[at - 1]]->registers < tree->operands[i]->registers;
             at--)
            order[at] = order[at - 1];
        order[at] = i;
    }
}

const node *node_number(context *ctx, double number, unit of) {
    return keep(ctx, (node){.op = OP_NUMBER, .number = number, .unit = of});
}

const node *node_column(context *ctx, column *stored, unit of) {
    return keep(ctx, (node){.op = OP_COLUMN, .column = stored, .unit = of});
}

const node *node_row(context *ctx) { return keep(ctx, (node){.op = OP_ROW, .unit = UNIT_ONE}); }

const node *node_variable(context *ctx, int variable, unit of) {
    return keep(ctx, (node){.op = OP_VARIABLE, .number = variable, .unit = of});
}

const node *node_name(context *ctx, const char *name) {
    return keep(ctx, (node){.op = OP_NAME, .name = name});
}

const node *node_with_unit(context *ctx, const node *tree, unit of) {
    node copy = *tree;
    copy.unit = of;
    return keep(ctx, copy);
}

static bool is_zero(const node *tree) { return node_is_number(tree) && tree->number == 0; }

static unit unit_of_either(const node *a, const node *b) {
    return is_zero(a) ? b->unit : is_zero(b) ? a->unit : unit_common(a->unit, b->unit);
}

static unit unit_of_result(const node *tree) {
    const node *a = tree->operands[0], *b = tree->operands[1] ? tree->operands[1] : a;
    switch (tree->op) {
    case OP_NEGATE:
    case OP_ABS:
    case OP_FLOOR:
        return a->unit;
    case OP_SQRT:
        return unit_times(UNIT_ONE, a->unit, 0.5);
    case OP_WHOLE_POWER:
        return unit_times(UNIT_ONE, a->unit, tree->number);
    case OP_POWER:
        return node_is_number(b) ? unit_times(UNIT_ONE, a->unit, b->number) : UNIT_UNKNOWN;
    case OP_MULTIPLY:
        return unit_times(a->unit, b->unit, 1);
    case OP_DIVIDE:
        return unit_times(a->unit, b->unit, -1);
    case OP_ADD:
    case OP_SUBTRACT:
    case OP_MIN:
    case OP_MAX:
        return unit_of_either(a, b);
    case OP_IF:
        return unit_of_either(b, tree->operands[2] ? tree->operands[2] : b);
    default:
        return UNIT_ONE;
    }
}

static const node *finish(context *ctx, node made) {
    made.unit = unit_of_result(&made);
    double registers[3] = {0};
    for (int i = 0; i < made.arity; i++) {
        if (!node_is_number(made.operands[i]))
            return keep(ctx, made);
        registers[i] = made.operands[i]->number;
    }
    const expression_step step = {
        .number = made.number, .op = (uint8_t)made.op, .operands = {0, 1, 2}};
    expression_run_step(step, 0, 1, registers);
    return node_number(ctx, registers[0], made.unit);
}

static const node *converted(context *ctx, const node *tree, unit to) {
    if (!unit_needs_conversion(tree->unit, to))
        return tree;
    const node *factor = node_number(ctx, tree->unit.in_si / to.in_si, UNIT_ONE);
    return node_with_unit(
        ctx, finish(ctx, (node){.op = OP_MULTIPLY, .arity = 2, .operands = {tree, factor}}), to);
}

const node *node_in_si(context *ctx, const node *tree) {
    unit si = tree->unit;
    si.in_si = 1;
    return converted(ctx, tree, si);
}

static bool compares(expression_op op) { return op >= OP_LESS && op <= OP_NOT_EQUAL; }

const node *node_apply(context *ctx, expression_op op, const node *a, const node *b,
                       const node *c) {
    if (b && (op == OP_ADD || op == OP_SUBTRACT || (op >= OP_ATAN2 && op <= OP_NOT_EQUAL)))
        b = converted(ctx, b, a->unit);
    if (b && c)
        c = converted(ctx, c, b->unit);
    if (op == OP_POWER && b && node_is_number(b)) {
        const double power = b->number;
        if (power == 0.5)
            return finish(ctx, (node){.op = OP_SQRT, .arity = 1, .operands = {a}});
        if (power == floor(power) && fabs(power) <= MAX_WHOLE_POWER)
            return finish(
                ctx, (node){.op = OP_WHOLE_POWER, .arity = 1, .operands = {a}, .number = power});
    }
    const node made = {.op = op, .arity = c ? 3 : b ? 2 : 1, .operands = {a, b, c}};
    return converted(ctx, finish(ctx, made), UNIT_ONE);
}

bool node_visit_columns(const node *tree, bool (*visit)(column *stored, void *data), void *data) {
    for (int i = 0; i < tree->arity; i++)
        if (!node_visit_columns(tree->operands[i], visit, data))
            return false;
    return tree->op != OP_COLUMN || visit(tree->column, data);
}

static bool mark_used(column *stored, void *unused) {
    (void)unused;
    stored->used = true;
    return true;
}

void node_mark_columns(const node *tree) { node_visit_columns(tree, mark_used, NULL); }

static bool widen_exact(column *stored, void *range) {
    const double *ends = range;
    stored->least_exact = stored->most_exact > 0 ? fmin(stored->least_exact, ends[0]) : ends[0];
    stored->most_exact = fmax(stored->most_exact, ends[1]);
    return true;
}

/* Against a number, only the integers that round to it are in doubt. */
static void note_exact_uses(const node *tree) {
    const node *a = tree->operands[0], *b = tree->operands[tree->arity > 1];
    const node *number = tree->arity != 2    ? NULL
                         : node_is_number(a) ? a
                         : node_is_number(b) ? b
                                             : NULL;
    const double size = number ? fabs(number->number) : 0;
    if (compares(tree->op) && number && (number == a ? b : a)->op == OP_COLUMN) {
        if (size >= 0x1p53)
            node_visit_columns(tree, widen_exact, (double[]){size, size});
    } else if (tree->op == OP_EQUAL || tree->op == OP_NOT_EQUAL || tree->op == OP_FLOOR ||
               (compares(tree->op) && !number) || (tree->op == OP_SUBTRACT && size >= 0x1p53)) {
        node_visit_columns(tree, widen_exact, (double[]){0, INFINITY});
    }
}

typedef struct binder {
    context *ctx;
    const char *path;
    name_lookup *lookup;
    void *scope;
} binder;

static const node *bind(const binder *with, const node *tree) {
    if (tree->op == OP_NAME)
        return with->lookup(with->ctx, with->scope, with->path, tree->name);
    if (tree->arity < 1)
        return tree;
    const node *bound[3] = {NULL};
    for (int i = 0; i < tree->arity; i++) {
        bound[i] = bind(with, tree->operands[i]);
        if (!bound[i])
            return NULL;
    }
    if (tree->op == OP_WHOLE_POWER)
        return node_binary(with->ctx, bound[0], OP_POWER,
                           node_number(with->ctx, tree->number, UNIT_ONE));
    const node *made = node_apply(with->ctx, tree->op, bound[0], bound[1], bound[2]);
    if (made->steps <= EXPRESSION_MAX_STEPS)
        note_exact_uses(made);
    return made;
}

const node *expression_bind(context *ctx, const expression *parsed, name_lookup *lookup,
                            void *scope) {
    const node *tree = bind(&(binder){ctx, parsed->path, lookup, scope}, parsed->tree);
    if (!tree || tree->steps <= EXPRESSION_MAX_STEPS)
        return tree;
    context_stop(ctx, SILT_ERROR_ARGUMENT, "%s: takes more than %d operations; simplify it",
                 parsed->path, EXPRESSION_MAX_STEPS);
    return NULL;
}

enum { BATCH = 256 };

/* Leaves the tree's value in register `target`, and gives the place of the next step. */
static expression_step *emit(const node *tree, int target, column_home home,
                             expression_step *next) {
    expression_step step = {
        .number = tree->number, .op = (uint8_t)tree->op, .target = (uint8_t)target};
    if (tree->op == OP_COLUMN && tree->column->uniform) {
        step.op = OP_NUMBER;
        step.number = tree->column->value;
    } else if (tree->op == OP_COLUMN && home >= IN_ATTRIBUTES) {
        step.op = OP_VARIABLE;
        step.number =
            home == IN_VARIABLES ? tree->column->variable : PIC_VARIABLES + tree->column->attribute;
    } else if (tree->op == OP_COLUMN) {
        const stored_column numbers = column_numbers(tree->column, home == ON_DEVICE);
        step.column = numbers.data;
        if (!column_is_packed_float64(tree->column)) {
            step.op = OP_STORED;
            step.type = (uint8_t)numbers.type;
            step.number = (double)numbers.stride;
        }
    }
    int order[3];
    node_operand_order(tree, order);
    for (int i = 0; i < tree->arity && i < 3; i++) {
        next = emit(tree->operands[order[i]], target + i, home, next);
        step.operands[order[i]] = (uint8_t)(target + i);
    }
    *next = step;
    return next + 1;
}

expression_step *program_compile(context *ctx, const node *tree, column_home home) {
    expression_step *steps = context_allocate(ctx, (size_t)tree->steps, sizeof *steps);
    emit(tree, 0, home, steps);
    return steps;
}

LANES_TARGETS static void run_batch(const expression_task *task, int64_t row, double *registers) {
    expression_run(task, row, (int)silt_min(BATCH, task->count - row), registers);
}

void program_run_on_cpu(const expression_task *task) {
#pragma omp parallel if (task->count > 8L * BATCH)
    {
        double registers[EXPRESSION_REGISTERS * BATCH] = {0};
#pragma omp for schedule(static)
        for (int64_t row = 0; row < task->count; row += BATCH)
            run_batch(task, row, registers);
    }
}

void program_evaluate(context *ctx, const node *tree, int64_t count, double *out) {
    program_run_on_cpu(&(expression_task){program_compile(ctx, tree, ON_HOST),
                                          tree->steps,
                                          count,
                                          {(char *)out, sizeof *out, SILT_FLOAT64}});
}

const double *program_values(context *ctx, const node *tree, int64_t count) {
    if (tree->op == OP_COLUMN && !tree->column->uniform && column_is_packed_float64(tree->column))
        return tree->column->host;
    double *values = context_allocate_array(ctx, count, sizeof *values);
    if (values)
        program_evaluate(ctx, tree, count, values);
    return values;
}
