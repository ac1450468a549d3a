/* Stands in for libFuzzer: runs a harness once on each file, or with --random COUNT on seeded
 * bytes. */
#include <stdio.h>
#include <string.h>

#include "fuzz.h"

int main(int argc, char **argv) {
    static uint8_t data[1 << 21];
    REQUIRE(argc > 1);
    if (argc == 3 && strcmp(argv[1], "--random") == 0) {
        uint64_t state = 1;
        for (long run = strtol(argv[2], NULL, 10); run > 0; run--) {
            const size_t size = (size_t)run % 80;
            for (size_t at = 0; at < size; at++)
                data[at] = (uint8_t)((state = state * 6364136223846793005U + 1) >> 56);
            LLVMFuzzerTestOneInput(data, size);
        }
        return 0;
    }
    for (int i = 1; i < argc; i++) {
        FILE *file = fopen(argv[i], "rb");
        fprintf(stderr, "%s\n", argv[i]);
        REQUIRE(file);
        const size_t size = fread(data, 1, sizeof data, file);
        REQUIRE(feof(file));
        fclose(file);
        LLVMFuzzerTestOneInput(data, size);
    }
    return 0;
}
