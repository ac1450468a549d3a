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

SILT_INLINE double pic_interpret(const pic_program *program, const double *variables,
                                 const uint64_t *attributes) {
    double registers[EXPRESSION_REGISTERS];
    registers[0] = 0;
    for (int number = 0; number < program->step_count; number++) {
        const expression_step step = program->steps[number];
        if (step.op != OP_VARIABLE)
            expression_run_step(step, 0, 1, registers);
        else if (step.number < PIC_VARIABLES)
            registers[step.target] = variables[(int)step.number];
        else /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): only a particle's has these */
            registers[step.target] = silt_bits_double(attributes[(int)step.number - PIC_VARIABLES]);
    }
    return registers[0];
}

#endif
