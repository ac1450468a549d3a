#include "simulations.h"

#include <stdlib.h>
#include <string.h>

const Run *simulate(const char *backend, const char *folder, const char *const *sets,
                    const char *option) {
    const Run *run = finish_program(start_run(backend, "config.json", folder, sets, option));
    require_status(run, 0, "");
    return run;
}

const char *step_file(const char *folder, int64_t step) {
    return text("%s/silt_%06ld.h5", folder, (long)step);
}

Array at_step(const char *folder, int64_t step, const char *path) {
    return read_dataset(step_file(folder, step), text("/data/%ld/%s", (long)step, path));
}

Array history_column(const char *folder, const char *name) {
    char *rest = text("%s", read_file(text("%s/history.csv", folder)));
    Array column = {.path = name, .at = allocate(strlen(rest) * sizeof(double))};
    const char *header = strsep(&rest, "\n");
    cr_assert_str_eq(header, "step,time,particles,charge,kinetic_energy,electric_energy,"
                             "magnetic_energy,gauss_residual");
    int wanted = 0;
    for (const char *at = strstr(header, name); at > header; at--)
        wanted += *at == ',';
    for (; rest && *rest; column.count++) {
        for (int i = 0; i < 8; i++) {
            const double number = strtod(rest, &rest);
            cr_assert(*rest++ == (i < 7 ? ',' : '\n'), "row %ld is torn", (long)column.count);
            if (i == wanted)
                column.at[column.count] = number;
        }
    }
    return column;
}

void require_same_step(const char *folder, const char *other, int64_t step) {
    require_same_datasets(&(Run){.file = step_file(folder, step)},
                          &(Run){.file = step_file(other, step)}, true);
}
