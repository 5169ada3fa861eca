/* Gives a target to libFuzzer. With FUZZ_SEED_FOLDER set, it only writes its seeds there. */
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

#include "test/fuzz/fuzz.h"

/* NOLINTBEGIN(readability-identifier-naming) */
int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length);
/* NOLINTEND(readability-identifier-naming) */

static const char *seed_folder;

/* The rigs' checks end the process here, which is how libFuzzer learns of a fault. */
void unit_abandon(const char *text, const char *file, unsigned line)
{
    fprintf(stderr, "%s:%u: %s does not hold\n", file, line, text);
    abort();
}

bool unit_check_equal(int64_t actual, int64_t expected, const char *text, const char *file,
                      unsigned line)
{
    if (actual == expected)
        return true;
    fprintf(stderr, "%" PRId64 " is not %" PRId64 "\n", actual, expected);
    unit_abandon(text, file, line);
}

bool unit_check_text(const char *actual, const char *expected, bool whole, const char *text,
                     const char *file, unsigned line)
{
    if (actual && (whole ? strcmp(actual, expected) == 0 : !!strstr(actual, expected)))
        return true;
    fprintf(stderr, "\"%s\" is not \"%s\"\n", actual ? actual : "(null)", expected);
    unit_abandon(text, file, line);
}

void seed_take(struct bytes seed)
{
    static unsigned count;
    char path[PATH_MAX];

    (void)snprintf(path, sizeof(path), "%s/%04u", seed_folder, count++);

    FILE *file = fopen(path, "we");

    REQUIRE(file && fwrite(seed.data, 1, seed.length, file) == seed.length && fclose(file) == 0);
}

int LLVMFuzzerInitialize(int *argc, char ***argv) /* NOLINT(readability-non-const-parameter) */
{
    (void)argc, (void)argv;
    seed_folder = getenv("FUZZ_SEED_FOLDER");
    target_start();
    if (seed_folder) {
        seeds_sow();
        exit(EXIT_SUCCESS);
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length)
{
    (void)target_run((struct bytes){data, length});
    return 0;
}
