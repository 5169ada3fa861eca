#include "tools/sim/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_LINKS 40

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

static int standard_descriptor_of(const char *path)
{
    struct stat status, standard;

    if (stat(path, &status) != 0)
        return -1;
    for (int descriptor = STDOUT_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fstat(descriptor, &standard) == 0 && file_is_same(&status, &standard))
            return descriptor;
    return -1;
}

bool file_is_stream(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && !S_ISDIR(status.st_mode) &&
           (!S_ISREG(status.st_mode) || standard_descriptor_of(path) >= 0);
}

/* Opened again by name, a file would be written from its start, and a socket not at all. */
int file_open_stream(const char *path, int flags)
{
    int standard = standard_descriptor_of(path);

    if (standard >= 0)
        return fflush(stdout) == 0 ? fcntl(standard, F_DUPFD_CLOEXEC, 0) : -1;

    int descriptor = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY | flags);

    if (descriptor >= 0)
        (void)fcntl(descriptor, F_SETFL, 0); /* O_NONBLOCK is only for the opening */
    return descriptor;
}

bool file_set_last_part(char path[PATH_MAX], const char *name)
{
    char *slash = strrchr(path, '/');
    size_t kept = slash && name[0] != '/' ? (size_t)(slash + 1 - path) : 0;

    errno = ENAMETOOLONG;
    return (size_t)snprintf(path + kept, PATH_MAX - kept, "%s", name) < PATH_MAX - kept;
}

/* Not realpath, since the last link may name a file that is yet to be made. */
bool file_find_target(const char *path, char target[PATH_MAX])
{
    target[0] = '\0';
    if ((access(path, W_OK) != 0 && errno != ENOENT) || !file_set_last_part(target, path))
        return false;
    for (unsigned count = 0; count < MAX_LINKS; count++) {
        char next[PATH_MAX] = "";

        if (readlink(target, next, sizeof(next) - 1) < 0)
            return errno == EINVAL || errno == ENOENT;
        if (!file_set_last_part(target, next))
            return false;
    }
    errno = ELOOP;
    return false;
}

/* Only root can give a file away, others can keep its group, and some file systems keep nothing. */
static void copy_attributes(int descriptor, const struct stat *old)
{
    if (fchown(descriptor, old->st_uid, old->st_gid) != 0)
        (void)!fchown(descriptor, (uid_t)-1, old->st_gid);
    (void)fchmod(descriptor, old->st_mode & ALLPERMS);
}

int file_create_draft(const char *target, const char *prefix, char draft[PATH_MAX])
{
    struct stat old;
    bool exists = stat(target, &old) == 0;

    for (unsigned attempt = 0;; attempt++) {
        char name[NAME_MAX];

        snprintf(name, sizeof(name), "%s-%d-%u", prefix, getpid(), attempt);
        snprintf(draft, PATH_MAX, "%s", target);
        if (!file_set_last_part(draft, name))
            return -1;

        int descriptor = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                              exists ? S_IRUSR | S_IWUSR : DEFFILEMODE);

        if (descriptor >= 0 && exists)
            copy_attributes(descriptor, &old);
        if (descriptor >= 0 || errno != EEXIST)
            return descriptor;
    }
}

bool file_write_new(const char *folder, const char *name, file_printer *print, const void *subject,
                    struct error *error)
{
    char *path = file_join(folder, name, "");

    if (!path)
        return FAIL_NO_MEMORY(error);

    FILE *file = fopen(path, "wxe");
    bool written = file && print(subject, file, error);

    if (file && !written)
        error_prepend(error, "%s: ", path);
    if (written && (fflush(file) != 0 || ferror(file)))
        written = file_failed(error, "write", path);
    if (!file || fclose(file) != 0)
        written = file_failed(error, "write", path);
    free(path);
    return written;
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
