#include "tools/sim/capture/source.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/sim/files.h"
#include "tools/sim/interrupt.h"

#define INTERRUPT_CHECK_MS 100

struct source {
    const char *name;
    struct stat status;
    int descriptor; /* -1 for a file that is opened for each read */
    off_t start;    /* where a file on standard input stood */

    /* Of a stream. */
    int kept; /* a file with all the bytes so far, or -1 */
    uint64_t streamed_bytes;
    bool ended;
};

/* Without O_NONBLOCK, a named pipe would wait for a writer that may be waiting for another. */
static int open_input(const char *path)
{
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

static bool examine(struct source *source, bool standard_input, struct error *error)
{
    if (source->descriptor < 0 || fstat(source->descriptor, &source->status) != 0)
        return file_failed(error, "read", source->name);
    if (S_ISDIR(source->status.st_mode) || isatty(source->descriptor))
        return FAIL(error, STATUS_BAD_INPUT, "%s is a %s, not a capture", source->name,
                    S_ISDIR(source->status.st_mode) ? "folder" : "terminal");
    if (source_is_stream(source))
        return true;
    if (standard_input) {
        source->start = lseek(source->descriptor, 0, SEEK_CUR);
        return source->start >= 0 || file_failed(error, "read", source->name);
    }
    close(source->descriptor);
    source->descriptor = -1;
    return true;
}

struct source *source_open(const char *path, struct error *error)
{
    bool standard_input = strcmp(path, "-") == 0;
    struct source *source = malloc(sizeof(*source));

    if (!source) {
        FAIL_NO_MEMORY(error);
        return NULL;
    }
    *source = (struct source){
        .name = standard_input ? "standard input" : path,
        .descriptor = standard_input ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open_input(path),
        .kept = -1,
    };
    if (examine(source, standard_input, error))
        return source;
    source_close(source);
    return NULL;
}

void source_close(struct source *source)
{
    if (!source)
        return;
    if (source->descriptor >= 0)
        close(source->descriptor);
    if (source->kept >= 0)
        close(source->kept);
    free(source);
}

const char *source_name(const struct source *source)
{
    return source->name;
}

const struct stat *source_status(const struct source *source)
{
    return &source->status;
}

bool source_is_stream(const struct source *source)
{
    return !S_ISREG(source->status.st_mode);
}

bool source_keep(struct source *source, const char *folder, struct error *error)
{
    if (!source_is_stream(source) || source->kept >= 0)
        return true;

    char *path = file_join(folder, "input-", "XXXXXX");

    if (!path)
        return FAIL_NO_MEMORY(error);
    source->kept = mkostemp(path, O_CLOEXEC);

    bool made = (source->kept >= 0 && unlink(path) == 0) ||
                file_failed(error, "keep a copy of", source->name);

    free(path);
    return made;
}

static ssize_t read_at(const struct source *source, int descriptor, uint64_t offset, void *to,
                       size_t bytes, struct error *error)
{
    ssize_t count = pread(descriptor, to, bytes, source->start + (off_t)offset);

    if (count < 0)
        file_failed(error, "read", source->name);
    return count;
}

static ssize_t read_file(const struct source *source, uint64_t offset, void *to, size_t bytes,
                         struct error *error)
{
    int descriptor = open_input(source->name);
    struct stat status;
    ssize_t count = -1;

    if (descriptor < 0 || fstat(descriptor, &status) != 0)
        file_failed(error, "read", source->name);
    else if (!file_is_same(&status, &source->status) || status.st_size < source->status.st_size)
        error_format(error, STATUS_BAD_INPUT, "%s was replaced during the run", source->name);
    else
        count = read_at(source, descriptor, offset, to, bytes, error);
    if (descriptor >= 0)
        close(descriptor);
    return count;
}

static ssize_t wait_and_read(const struct source *source, void *to, size_t bytes,
                             struct error *error)
{
    while (interrupt_check(error)) {
        struct pollfd wanted = {.fd = source->descriptor, .events = POLLIN};
        int ready = poll(&wanted, 1, INTERRUPT_CHECK_MS);

        if (ready == 0)
            continue;

        ssize_t count = ready < 0 ? -1 : read(source->descriptor, to, bytes);

        if (count >= 0)
            return count;
        if (errno != EINTR && errno != EAGAIN) {
            file_failed(error, "read", source->name);
            break;
        }
    }
    return -1;
}

static ssize_t read_stream(struct source *source, uint64_t offset, void *to, size_t bytes,
                           struct error *error)
{
    if (offset < source->streamed_bytes)
        return read_at(source, source->kept, offset, to, bytes, error);
    if (source->ended)
        return 0;

    ssize_t count = wait_and_read(source, to, bytes, error);

    if (count < 0)
        return -1;
    if (source->kept >= 0 && !file_write_all(source->kept, to, count)) {
        file_failed(error, "keep a copy of", source->name);
        return -1;
    }
    source->streamed_bytes += count;
    source->ended = count == 0;
    return count;
}

ssize_t source_read(struct source *source, uint64_t offset, void *to, size_t bytes,
                    struct error *error)
{
    if (!interrupt_check(error))
        return -1;
    if (source_is_stream(source))
        return read_stream(source, offset, to, bytes, error);
    if (source->descriptor >= 0)
        return read_at(source, source->descriptor, offset, to, bytes, error);
    return read_file(source, offset, to, bytes, error);
}
