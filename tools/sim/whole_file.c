#include "tools/sim/whole_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/sim/files.h"
#include "tools/sim/interrupt.h"

bool whole_file_open(struct whole_file *draft, const char *path, struct error *error)
{
    const char *slash = strrchr(path, '/');
    int folder_bytes = slash ? (int)(slash + 1 - path) : 0;

    draft->path = path;
    for (unsigned attempt = 0;; attempt++) {
        if (asprintf(&draft->hidden_path, "%.*s.sluice-draft-%d-%u", folder_bytes, path, getpid(),
                     attempt) < 0)
            return FAIL_NO_MEMORY(error);
        draft->file = fopen(draft->hidden_path, "wxe");
        if (draft->file)
            return true;

        bool is_taken = errno == EEXIST;

        file_failed(error, "write", path);
        free(draft->hidden_path);
        if (!is_taken)
            return false;
    }
}

bool whole_file_close(struct whole_file *draft, bool is_complete, struct error *error)
{
    const char *path = draft->path;
    bool written = is_complete && ((fflush(draft->file) == 0 && !ferror(draft->file)) ||
                                   file_failed(error, "write", path));

    if (fclose(draft->file) != 0 && written)
        written = file_failed(error, "write", path);
    written = written && interrupt_check(error) &&
              (rename(draft->hidden_path, path) == 0 || file_failed(error, "write", path));
    if (!written)
        unlink(draft->hidden_path);
    free(draft->hidden_path);
    return written;
}

bool whole_file_prepare(const char *option, const char *path, const struct protected_file *inputs,
                        size_t input_count, struct error *error)
{
    struct stat status;
    struct whole_file draft;

    if (stat(path, &status) == 0) {
        for (size_t index = 0; index < input_count; index++)
            if (file_is_same(&status, &inputs[index].status))
                return FAIL(error, STATUS_BAD_INPUT, "%s '%s' would replace the input %s", option,
                            path, inputs[index].name);
        if (!S_ISREG(status.st_mode))
            return FAIL(error, STATUS_BAD_INPUT, "%s '%s': is not a plain file", option, path);
    }
    if (!file_make_parents(path, error) || !whole_file_open(&draft, path, error))
        return false;
    whole_file_close(&draft, false, error);
    return unlink(path) == 0 || errno == ENOENT || file_failed(error, "replace", path);
}
