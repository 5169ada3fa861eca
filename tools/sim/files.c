#include "tools/sim/files.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool file_failed(struct error *error, const char *action, const char *path)
{
    bool bad_path = errno == ENOENT || errno == ENOTDIR || errno == EISDIR || errno == ELOOP ||
                    errno == ENAMETOOLONG;

    return FAIL(error, bad_path ? STATUS_BAD_INPUT : STATUS_SYSTEM, "cannot %s %s: %s", action,
                path, strerror(errno));
}

bool file_write_all(int descriptor, const void *bytes, size_t count)
{
    for (size_t done = 0; done < count;) {
        ssize_t written = write(descriptor, (const char *)bytes + done, count - done);

        if (written < 0)
            return false;
        done += written;
    }
    return true;
}

bool file_make_parents(const char *path, struct error *error)
{
    char *part = strdup(path);
    bool made = part || FAIL_NO_MEMORY(error);

    for (char *slash = part; made && *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        made = mkdir(part, ACCESSPERMS) == 0 || errno == EEXIST ||
               file_failed(error, "make the folder", part);
        *slash = '/';
    }
    free(part);
    return made;
}

char *file_join(const char *folder, const char *name, const char *suffix)
{
    size_t length = strlen(folder);
    const char *slash = length && folder[length - 1] == '/' ? "" : "/";
    char *path;

    return asprintf(&path, "%s%s%s%s", folder, slash, name, suffix) < 0 ? NULL : path;
}

char *file_beside_program(const char *name, struct error *error)
{
    char *program = realpath("/proc/self/exe", NULL);

    if (!program) {
        file_failed(error, "follow", "/proc/self/exe");
        return NULL;
    }
    *strrchr(program, '/') = '\0';

    char *path = file_join(program, name, "");

    if (!path)
        (void)FAIL_NO_MEMORY(error);
    free(program);
    return path;
}

bool file_paths_are_same(const char *path, const char *other_path)
{
    struct stat status, other;

    return path && stat(path, &status) == 0 && stat(other_path, &other) == 0 &&
           file_is_same(&status, &other);
}
