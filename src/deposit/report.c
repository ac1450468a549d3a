/* Sized structs on their way in, and reports on their way out. */
#include "deposit/call.h"

enum { LARGEST_STRUCT = 4096 };

silt_status silt_import(void *to, size_t size, const void *from, const char *name,
                        silt_report *report) {
    size_t given;
    if (!from)
        return SILT_FAIL(report, SILT_ERROR_ARGUMENT, "%s is NULL", name);
    memcpy(&given, from, sizeof given);
    if (given < sizeof given || given > LARGEST_STRUCT)
        return SILT_FAIL(report, SILT_ERROR_ARGUMENT,
                         "%s.size is %zu; set it to the struct's sizeof, %zu", name, given, size);
    for (size_t byte = size; byte < given; byte++)
        if (((const char *)from)[byte] != 0)
            return SILT_FAIL(report, SILT_ERROR_ARGUMENT,
                             "%s.size is %zu, and it sets members that libsilt %s does not know",
                             name, given, SILT_VERSION);
    memset(to, 0, size);
    memcpy(to, from, given < size ? given : size);
    return SILT_OK;
}

silt_report silt_report_blank(void) { return (silt_report){.first_invalid = -1}; }

silt_status silt_report_publish(const silt_report *from, silt_report *to, silt_status status) {
    if (to && to->size > sizeof to->size) {
        silt_report sized = *from;
        sized.size = to->size;
        memcpy(to, &sized, to->size < sizeof sized ? to->size : sizeof sized);
    }
    return status;
}
