#include "tools/sim/whole_file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "tools/sim/files.h"
#include "tools/sim/interrupt.h"

#define DRAFT_PREFIX ".sluice-draft"
#define READER_POLL_US 10000

/* A named pipe waits for its reader, and an interrupt would not end a wait inside open. */
static int open_stream(const char *path, struct error *error)
{
    struct stat status;

    while (interrupt_check(error)) {
        int descriptor = file_open_stream(path, O_NONBLOCK);

        if (descriptor >= 0)
            return descriptor;
        if (errno != ENXIO || stat(path, &status) != 0 || !S_ISFIFO(status.st_mode)) {
            file_failed(error, "write", path);
            break;
        }
        (void)usleep(READER_POLL_US);
    }
    return -1;
}

static bool find_target(const char *path, char target[PATH_MAX], struct error *error)
{
    struct stat status;

    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return FAIL(error, STATUS_BAD_INPUT, "%s is not a plain file", path);
    return file_find_target(path, target) || file_failed(error, "write", path);
}

static int open_hidden(struct whole_file *draft, struct error *error)
{
    if (!find_target(draft->path, draft->target, error) || !file_make_parents(draft->path, error))
        return -1;
    (void)signal(SIGXFSZ, SIG_IGN); /* a size limit must fail the write, and not leave the draft */

    int descriptor = file_create_draft(draft->target, DRAFT_PREFIX, draft->hidden_path);

    if (descriptor < 0)
        file_failed(error, "write", draft->path);
    return descriptor;
}

bool whole_file_open(struct whole_file *draft, const char *path, struct error *error)
{
    *draft = (struct whole_file){.path = path};

    int descriptor = file_is_stream(path) ? open_stream(path, error) : open_hidden(draft, error);

    if (descriptor < 0)
        return false;
    draft->file = fdopen(descriptor, "w");
    if (draft->file)
        return true;
    file_failed(error, "write", path);
    close(descriptor);
    if (draft->hidden_path[0])
        unlink(draft->hidden_path);
    return false;
}

bool whole_file_close(struct whole_file *draft, bool is_complete, struct error *error)
{
    const char *path = draft->path;
    bool written = is_complete && ((fflush(draft->file) == 0 && !ferror(draft->file)) ||
                                   file_failed(error, "write", path));

    if (fclose(draft->file) != 0 && written)
        written = file_failed(error, "write", path);
    if (!draft->hidden_path[0])
        return written;
    written = written && interrupt_check(error) &&
              (rename(draft->hidden_path, draft->target) == 0 || file_failed(error, "write", path));
    if (!written)
        unlink(draft->hidden_path);
    return written;
}

/* The earlier file goes first, so that it does not outlive a run that a full disk stops here. */
static bool clear(const char *path, struct error *error)
{
    struct whole_file draft;

    if (!find_target(path, draft.target, error))
        return false;
    if (unlink(draft.target) != 0 && errno != ENOENT)
        return file_failed(error, "replace", path);
    if (!whole_file_open(&draft, path, error))
        return false;
    whole_file_close(&draft, false, error);
    return true;
}

bool whole_file_prepare(const char *option, const char *path, const struct protected_files *inputs,
                        struct error *error)
{
    if (!protected_files_check(inputs, option, path, error))
        return false;
    if (file_is_stream(path) || clear(path, error))
        return true;
    error_prepend(error, "%s: ", option);
    return false;
}
