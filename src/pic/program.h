/* Expressions that the time step evaluates on the device. Valid as C11 and as HIP. */
#ifndef SILT_PIC_PROGRAM_H
#define SILT_PIC_PROGRAM_H

#include "runtime/expression.h"

/* What an OP_VARIABLE step reads, by its `number`. A coordinate that the grid lacks is 0.
 * Attribute k is PIC_VARIABLES + k. */
enum { PIC_X = 0, PIC_UX = 3, PIC_TIME = 6, PIC_VARIABLES };

/* No steps means 0. */
typedef struct pic_program {
    const expression_step *steps;
    int step_count;
} pic_program;

/* In place of a register, an operand that is the step's own `number`. */
enum { PIC_OWN_NUMBER = 255 };

SILT_INLINE int pic_operand_count(int op) {
    return op <= OP_VARIABLE ? 0 : op < OP_ADD ? 1 : op < OP_IF ? 2 : 3;
}

/* The newest value is an operand of the next operation, so it goes to the array only when another
 * is read. A GPU keeps that array in memory, and all else here in its registers. */
SILT_INLINE double pic_interpret(const pic_program *program, const double *variables,
                                 const uint64_t *attributes) {
    double registers[EXPRESSION_REGISTERS], newest = 0;
    int newest_register = -1;
    const expression_step *end = program->steps + program->step_count;
    for (const expression_step *next = program->steps; next < end; next++) {
        expression_step step;
        memcpy(&step, __builtin_assume_aligned(next, sizeof(double)), sizeof step);
        if (step.op > OP_VARIABLE) {
            double operands[3] = {newest, newest, newest};
            SILT_FOR_UP_TO (k, step.op < OP_ADD ? 0 : pic_operand_count(step.op), 3) {
                if (step.operands[k] == PIC_OWN_NUMBER)
                    operands[k] = step.number;
                else if (step.operands[k] != newest_register)
                    operands[k] = registers[step.operands[k]];
            }
            const expression_step on_those = {step.number, NULL, step.op, 0, {0, 1, 2}, 0};
            expression_run_step(on_those, 0, 1, operands);
            newest = operands[0];
        } else {
            const int variable = step.op == OP_VARIABLE ? (int)step.number : -1;
            if (newest_register >= 0)
                registers[newest_register] = newest;
            newest = step.number;
            SILT_FOR_UP_TO (k, variable >= 0 ? PIC_VARIABLES : 0, PIC_VARIABLES) {
                const double value = variables[k];
                newest = k == variable ? value : newest;
            }
            /* NOLINTBEGIN(clang-analyzer-core.NullDereference): only a particle's has these */
            newest = variable < PIC_VARIABLES
                         ? newest
                         : silt_bits_double(attributes[variable - PIC_VARIABLES]);
            /* NOLINTEND(clang-analyzer-core.NullDereference) */
        }
        newest_register = step.target;
    }
    return newest;
}

#endif
