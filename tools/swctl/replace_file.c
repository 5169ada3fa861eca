#include "tools/swctl/replace_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/sim/files.h"

#define DRAFT_PREFIX ".swctl-save"

/* Leaves the cause in errno. */
static bool write_and_rename(const char *target, const char *bytes, size_t length)
{
    char draft[PATH_MAX];
    int fd = file_create_draft(target, DRAFT_PREFIX, draft);

    if (fd < 0)
        return false;

    bool done = file_write_all(fd, bytes, length) && fsync(fd) == 0 && rename(draft, target) == 0;
    int cause = errno;

    close(fd); /* fsync has reported all that this could */
    if (!done)
        (void)unlink(draft);
    errno = cause;
    return done;
}

/* Until then, a crash could undo the rename. */
static bool sync_folder(char path[PATH_MAX], struct error *error)
{
    int fd = file_set_last_part(path, ".") ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    bool synced =
        (fd >= 0 && (fsync(fd) == 0 || errno == EINVAL)) ||
        FAIL(error, STATUS_SYSTEM, "the file is written, but may not outlast a crash: %s: %s", path,
             strerror(errno));

    if (fd >= 0)
        close(fd);
    return synced;
}

static bool replace(const char *path, const char *bytes, size_t length, struct error *error)
{
    char target[PATH_MAX];
    struct stat old;
    bool exists = stat(path, &old) == 0;

    if (exists && !S_ISREG(old.st_mode))
        return FAIL(error, STATUS_BAD_INPUT, "%s is not a regular file", path);
    if (!file_find_target(path, target) || !write_and_rename(target, bytes, length))
        return FAIL(error, STATUS_SYSTEM, "cannot write %s: %s%s", path, strerror(errno),
                    exists ? "; it is as it was" : "");
    return sync_folder(target, error);
}

bool replace_file(const char *path, const char *bytes, size_t length, struct error *error)
{
    sigset_t all;
    sigset_t usual;

    /* Signals wait, so that only SIGKILL can leave the temporary file behind. */
    sigfillset(&all);
    sigdelset(&all, SIGXFSZ);
    if (signal(SIGXFSZ, SIG_IGN) == SIG_ERR || sigprocmask(SIG_BLOCK, &all, &usual) != 0)
        return FAIL(error, STATUS_SYSTEM, "cannot block signals: %s", strerror(errno));

    bool replaced = replace(path, bytes, length, error);

    (void)sigprocmask(SIG_SETMASK, &usual, NULL);
    return replaced;
}

static bool write_bytes(const char *path, const char *bytes, size_t length, struct error *error)
{
    if (!file_is_stream(path))
        return replace_file(path, bytes, length, error);

    int fd = file_open_stream(path, 0);
    bool written =
        (fd >= 0 && file_write_all(fd, bytes, length)) || file_failed(error, "write", path);

    if (fd >= 0)
        close(fd);
    return written;
}

bool write_output(const char *path, bool (*print)(const void *subject, FILE *, struct error *),
                  const void *subject, struct error *error)
{
    char *bytes = NULL;
    size_t length = 0;
    FILE *memory = open_memstream(&bytes, &length);

    if (!memory)
        return FAIL_NO_MEMORY(error);

    bool written = print(subject, memory, error);

    if (fclose(memory) != 0 && written)
        written = FAIL_NO_MEMORY(error);
    written = written && write_bytes(path, bytes, length, error);
    free(bytes);
    return written;
}
