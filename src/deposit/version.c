#include <silt.h>

const char *silt_version(void) { return SILT_VERSION; }
