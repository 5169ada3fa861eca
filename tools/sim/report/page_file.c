#include "tools/sim/report/page_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/sim/files.h"
#include "tools/sim/interrupt.h"

const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

bool page_file_check_name(const char *path, struct error *error)
{
    const char *suffix = strrchr(path, '.');

    return (suffix && (strcasecmp(suffix, ".html") == 0 || strcasecmp(suffix, ".htm") == 0)) ||
           FAIL(error, STATUS_BAD_INPUT, "--report '%s': the name must end in .html", path);
}

/* A hidden file beside the page, which no other process has. */
struct draft {
    char *path;
    FILE *file;
};

static bool open_draft(struct draft *draft, const char *path, struct error *error)
{
    const char *slash = strrchr(path, '/');
    int folder_bytes = slash ? (int)(slash + 1 - path) : 0;

    for (unsigned attempt = 0;; attempt++) {
        if (asprintf(&draft->path, "%.*s.sluice-page-%d-%u", folder_bytes, path, getpid(),
                     attempt) < 0)
            return FAIL_NO_MEMORY(error);
        draft->file = fopen(draft->path, "wxe");
        if (draft->file)
            return true;

        bool is_taken = errno == EEXIST;

        file_failed(error, "write", path);
        free(draft->path);
        if (!is_taken)
            return false;
    }
}

bool page_file_prepare(const char *path, const struct protected_file *inputs, size_t input_count,
                       struct error *error)
{
    struct stat status;
    struct draft draft;

    if (stat(path, &status) == 0) {
        for (size_t index = 0; index < input_count; index++)
            if (file_is_same(&status, &inputs[index].status))
                return FAIL(error, STATUS_BAD_INPUT, "--report '%s' would replace the input %s",
                            path, inputs[index].name);
        if (!S_ISREG(status.st_mode))
            return FAIL(error, STATUS_BAD_INPUT, "--report '%s': is not a plain file", path);
    }
    if (!file_make_parents(path, error) || !open_draft(&draft, path, error))
        return false;
    (void)fclose(draft.file);
    unlink(draft.path);
    free(draft.path);
    return unlink(path) == 0 || errno == ENOENT || file_failed(error, "replace", path);
}

bool page_file_write(const char *path, struct page *page, const struct page_heading *heading,
                     struct error *error)
{
    struct draft draft;

    if (!open_draft(&draft, path, error))
        return false;

    bool written =
        page_write(page, heading, draft.file, error) &&
        ((fflush(draft.file) == 0 && !ferror(draft.file)) || file_failed(error, "write", path));

    if (fclose(draft.file) != 0 && written)
        written = file_failed(error, "write", path);
    written = written && interrupt_check(error) &&
              (rename(draft.path, path) == 0 || file_failed(error, "write", path));
    if (!written)
        unlink(draft.path);
    free(draft.path);
    return written;
}
