#include "test/fuzz/fuzz.h"

#include <ftw.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

uint8_t take_byte(struct bytes *input)
{
    if (!input->length)
        return 0;
    input->length--;
    return *input->data++;
}

static struct bytes take_until(struct bytes *input, const char *end)
{
    const uint8_t *found = memmem(input->data, input->length, end, strlen(end));
    struct bytes taken = {input->data, found ? (size_t)(found - input->data) : input->length};
    size_t used = taken.length + (found ? strlen(end) : 0);

    input->data += used;
    input->length -= used;
    return taken;
}

bool take_part(struct bytes *input, struct bytes *part)
{
    bool has_part = input->length;

    *part = take_until(input, PART_END);
    return has_part;
}

char *take_line(struct bytes *input)
{
    struct bytes line = take_until(input, "\n");
    char *text = strndup((const char *)line.data, line.length);

    REQUIRE(text);
    return text;
}

void *bytes_copy(struct bytes bytes)
{
    void *copy = malloc(bytes.length);

    REQUIRE(copy);
    return memcpy(copy, bytes.data, bytes.length);
}

/* Zeros are passed over, for the sake of UTF-16. */
bool names_system_file(struct bytes input)
{
    char recent[] = "     ";

    for (size_t at = 0; at < input.length; at++) {
        if (!input.data[at])
            continue;
        memmove(recent, recent + 1, 4);
        recent[4] = (char)input.data[at];
        if (strstr(recent, "/dev") || strstr(recent, "/proc") || strstr(recent, "/sys"))
            return true;
    }
    return false;
}

static char scratch_folder[PATH_MAX / 2];

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static void remove_scratch(void)
{
    (void)nftw(scratch_folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

const char *scratch_path(const char *name)
{
    static char path[PATH_MAX];

    if (!*scratch_folder) {
        const char *parent = getenv("TMPDIR");

        (void)snprintf(scratch_folder, sizeof(scratch_folder), "%s/sluice-fuzz-XXXXXX",
                       parent ? parent : "/tmp");
        REQUIRE(mkdtemp(scratch_folder) && atexit(remove_scratch) == 0);
    }
    (void)snprintf(path, sizeof(path), "%s/%s", scratch_folder, name);
    return path;
}

const char *scratch_write(const char *name, struct bytes content)
{
    const char *path = scratch_path(name);

    /* Some file systems write a file to disk when it is emptied and filled again. */
    (void)unlink(path);

    FILE *file = fopen(path, "wxe");

    REQUIRE(file && fwrite(content.data, 1, content.length, file) == content.length);
    REQUIRE(fclose(file) == 0);
    return path;
}

FILE *nowhere(void)
{
    static FILE *file;

    if (!file)
        file = fopen("/dev/null", "we");
    REQUIRE(file);
    return file;
}

static void hear_nothing(void *context, const char *message)
{
    (void)context;
    REQUIRE(strlen(message) > 0);
}

const struct warning_sink unheard_warnings = {hear_nothing, NULL};

bool refused(const struct error *error)
{
    REQUIRE(error->status == STATUS_BAD_INPUT || error->status == STATUS_SYSTEM);
    REQUIRE(*error->message && memchr(error->message, '\0', sizeof(error->message)));
    return false;
}

void require_done(bool is_done, const struct error *error)
{
    if (!is_done)
        fprintf(stderr, "\n%s\n", error->message);
    REQUIRE(is_done);
}

struct switch_params *compile_text(const char *text, struct live_params *live)
{
    struct error error = {0};
    struct config *config = config_parse(text, strlen(text), "target.ini", ".", &error);
    struct switch_params *params = config ? config_compile(config, live, NULL, &error) : NULL;

    require_done(params, &error);
    config_free(config);
    return params;
}
