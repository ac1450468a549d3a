#include "expr/program.h"

enum { BATCH = 128 };

/* Leaves the tree's value in register `target`, and gives the place of the next step. */
static expression_step *emit(const node *tree, int target, bool on_device, expression_step *next) {
    expression_step step = {
        .number = tree->number, .op = (uint8_t)tree->op, .target = (uint8_t)target};
    if (tree->op == OP_COLUMN && tree->column->uniform) {
        step.op = OP_NUMBER;
        step.number = tree->column->value;
    } else if (tree->op == OP_COLUMN) {
        step.column = on_device ? tree->column->device : tree->column->host;
    }
    int order[3];
    node_operand_order(tree, order);
    for (int i = 0; i < tree->arity && i < 3; i++) {
        next = emit(tree->operands[order[i]], target + i, on_device, next);
        step.operands[order[i]] = (uint8_t)(target + i);
    }
    *next = step;
    return next + 1;
}

expression_step *program_compile(context *ctx, const node *tree, bool on_device) {
    expression_step *steps = context_allocate(ctx, (size_t)tree->steps, sizeof *steps);
    emit(tree, 0, on_device, steps);
    return steps;
}

void program_run_on_cpu(const expression_task *task) {
#pragma omp parallel if (task->count > 16L * BATCH)
    {
        double registers[EXPRESSION_REGISTERS * BATCH] = {0};
#pragma omp for schedule(static)
        for (int64_t row = 0; row < task->count; row += BATCH)
            expression_run(task, row, (int)silt_min(BATCH, task->count - row), registers);
    }
}

void program_evaluate(context *ctx, const node *tree, int64_t count, double *out) {
    program_run_on_cpu(
        &(expression_task){program_compile(ctx, tree, false), tree->steps, count, 1, out});
}

const double *program_values(context *ctx, const node *tree, int64_t count) {
    if (tree->op == OP_COLUMN && !tree->column->uniform)
        return tree->column->host;
    double *values = context_allocate_array(ctx, count, sizeof *values);
    if (values)
        program_evaluate(ctx, tree, count, values);
    return values;
}
