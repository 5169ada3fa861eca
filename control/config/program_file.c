#include "control/config/program_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "control/config/text.h"
#include "p4/stage/bundle.h"

static bool fail_to_read(const char *path, struct error *error)
{
    bool is_bad_path =
        errno == ENOENT || errno == ENOTDIR || errno == ENAMETOOLONG || errno == ELOOP;

    return FAIL(error, is_bad_path ? STATUS_BAD_INPUT : STATUS_SYSTEM, "cannot read %s: %s", path,
                strerror(errno));
}

static bool read_all(int file, const char *path, char **text, size_t *length, struct error *error)
{
    struct stat facts;
    ssize_t got = 1;

    if (fstat(file, &facts) != 0)
        return fail_to_read(path, error);
    if (!S_ISREG(facts.st_mode))
        return REFUSE(error, "%s is %s", path,
                      S_ISDIR(facts.st_mode) ? "a directory" : "not a regular file");

    size_t size = (size_t)facts.st_size;

    if (size > MAX_P4_BUNDLE_BYTES)
        return REFUSE(error, "%s is too large: a program and its entries may be at most %zu MiB",
                      path, MAX_P4_BUNDLE_BYTES >> 20);
    *text = malloc(size + 1);
    if (!*text)
        return FAIL_NO_MEMORY(error);
    for (*length = 0; got && *length < size; *length += (size_t)got)
        if ((got = TEMP_FAILURE_RETRY(read(file, *text + *length, size - *length))) < 0)
            return fail_to_read(path, error);
    (*text)[*length] = '\0';
    return true;
}

char *program_file_read(const char *path, size_t *length, struct error *error)
{
    /* Without O_NONBLOCK, opening a named pipe would wait for ever. */
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    char *text = NULL;
    bool ok = file >= 0 ? read_all(file, path, &text, length, error) : fail_to_read(path, error);

    if (file >= 0)
        (void)close(file);
    if (ok)
        return text;
    free(text);
    return NULL;
}
