#include "control/protocol/stored_program.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "control/protocol/files.h"

static bool is_absent(const char *path)
{
    return access(path, F_OK) != 0 && errno == ENOENT;
}

static bool read_whole(int fd, struct p4_bundle_writer *files, struct error *error)
{
    struct stat facts;

    if (fstat(fd, &facts) != 0)
        return FAIL(error, STATUS_SYSTEM, "%s", strerror(errno));
    if ((size_t)facts.st_size > MAX_P4_BUNDLE_BYTES)
        return FAIL(error, STATUS_BAD_INPUT, "it is over %zu MiB", MAX_P4_BUNDLE_BYTES >> 20);
    files->capacity = (size_t)facts.st_size;
    files->bytes = malloc(files->capacity + 1);
    if (!files->bytes)
        return FAIL_NO_MEMORY(error);
    while (files->length < files->capacity) {
        ssize_t step = read(fd, files->bytes + files->length, files->capacity - files->length);

        if (step <= 0)
            return FAIL(error, STATUS_SYSTEM, "%s", step ? strerror(errno) : "it has shrunk");
        files->length += (size_t)step;
    }
    return p4_bundle_check(p4_bundle_written(files), error);
}

bool stored_program_read(const struct switch_paths *paths, struct p4_bundle_writer *files,
                         struct error *error)
{
    bool is_next = !is_absent(paths->next_program) && is_absent(paths->next_config);
    const char *path = is_next ? paths->next_program : paths->program;

    if (is_absent(path))
        return true;

    int fd = file_open_own(path, O_RDONLY, error);

    if (fd < 0)
        return false;

    bool is_read = read_whole(fd, files, error);

    close(fd);
    if (is_read)
        return true;
    p4_bundle_clear(files);
    error_prepend(error, "cannot read %s: ", path);
    return false;
}

bool stored_program_write_next(const struct switch_paths *paths, struct p4_bundle files,
                               struct error *error)
{
    int fd = file_open_own(paths->next_program, O_WRONLY | O_CREAT | O_EXCL, error);
    ssize_t step = 0;

    if (fd < 0)
        return false;
    for (size_t done = 0; done < files.length && step >= 0; done += (size_t)step)
        step = write(fd, files.bytes + done, files.length - done);

    int fault = step < 0 || fsync(fd) != 0 ? errno : 0;

    if (close(fd) != 0 && !fault)
        fault = errno;
    return !fault || FAIL(error, STATUS_SYSTEM, "cannot store the P4 program in %s: %s",
                          paths->next_program, strerror(fault));
}

bool stored_program_settle(const struct switch_paths *paths, struct error *error)
{
    if (is_absent(paths->next_program))
        return true;
    if (!is_absent(paths->next_config))
        return file_remove(paths->next_program, error);
    return rename(paths->next_program, paths->program) == 0 ||
           FAIL(error, STATUS_SYSTEM, "cannot store the P4 program in %s: %s", paths->program,
                strerror(errno));
}
