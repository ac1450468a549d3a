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
    const char *first = "step,time,particles,charge,kinetic_energy,electric_energy,"
                        "magnetic_energy,gauss_residual";
    const char *flows =
        ",charge_in,charge_out,kinetic_energy_in,kinetic_energy_out,field_energy_out";
    cr_assert(strcmp(header, first) == 0 || /* from release 0.1.0 */
              strstr(header, text("%s%s", first, flows)) == header);
    int columns = 0, wanted = -1;
    for (char *names = text("%s", header); names; columns++)
        wanted = strcmp(strsep(&names, ","), name) == 0 ? columns : wanted;
    cr_assert(wanted >= 0, "the history has no %s", name);
    for (; rest && *rest; column.count++) {
        for (int i = 0; i < columns; i++) {
            const double number = strtod(rest, &rest);
            cr_assert(*rest++ == (i < columns - 1 ? ',' : '\n'), "row %ld is torn",
                      (long)column.count);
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
