/* Gathers a target's seeds. */
#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>

#include "control/config/text.h"
#include "test/fuzz/fuzz.h"

#define PROGRAM_PREFIX "fuzz_"
#define MAX_SEED_BYTES (1 << 20)

static uint8_t seed[MAX_SEED_BYTES];
static size_t seed_bytes;

void seed_write(const void *data, size_t length)
{
    REQUIRE(length <= MAX_SEED_BYTES - seed_bytes);
    memcpy(seed + seed_bytes, data, length);
    seed_bytes += length;
}

void seed_write_text(const char *text)
{
    seed_write(text, strlen(text));
}

void seed_write_file(const char *path)
{
    struct error error;
    size_t length;
    char *content = text_read_file(path, MAX_SEED_BYTES, MAX_SEED_BYTES, &length, &error);

    require_done(content, &error);
    seed_write(content, length);
    free(content);
}

void seed_end(void)
{
    struct bytes whole = {seed, seed_bytes};

    seed_bytes = 0;
    seed_take(whole);
}

static size_t sow_files(const char *pattern)
{
    glob_t found = {0};
    int result = glob(pattern, 0, NULL, &found);
    size_t count = found.gl_pathc;

    REQUIRE(result == 0 || result == GLOB_NOMATCH);
    for (size_t index = 0; index < count; index++) {
        printf("\n%s", found.gl_pathv[index]);
        (void)fflush(stdout); /* so that a crash comes after its input's name */
        seed_write_file(found.gl_pathv[index]);
        seed_end();
    }
    globfree(&found);
    return count;
}

void seed_each_file(const char *pattern)
{
    REQUIRE(sow_files(pattern) > 0);
}

void seeds_sow(void)
{
    const char *name = strstr(program_invocation_short_name, PROGRAM_PREFIX);
    char pattern[PATH_MAX];

    REQUIRE(name);
    (void)snprintf(pattern, sizeof(pattern), "test/fuzz/inputs/%s/*",
                   name + strlen(PROGRAM_PREFIX));
    target_sow();
    sow_files(pattern);
}
