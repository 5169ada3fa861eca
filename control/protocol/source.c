#include "control/protocol/source.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "control/protocol/files.h"

/* /dev/stdin and /dev/fd/63 name something else in every process. */
static bool is_lasting(const struct config_file *file)
{
    struct stat facts;

    return stat(file->name, &facts) == 0 && S_ISREG(facts.st_mode) &&
           strcmp(file->directory, "/dev") != 0 &&
           strncmp(file->directory, "/proc/", strlen("/proc/")) != 0;
}

/* By its directory and its name, since the file itself may have been moved aside. */
bool source_is_stored_config(const struct switch_paths *paths, const char *name,
                             const char *directory)
{
    const char *stored_name = basename(paths->config);
    char stored_directory[SWITCH_PATH_BYTES];
    struct stat ours, theirs;

    (void)snprintf(stored_directory, sizeof(stored_directory), "%.*s",
                   (int)(stored_name - paths->config), paths->config);
    return strcmp(basename(name), stored_name) == 0 && stat(directory, &ours) == 0 &&
           stat(stored_directory, &theirs) == 0 && ours.st_dev == theirs.st_dev &&
           ours.st_ino == theirs.st_ino;
}

bool source_record(const struct switch_paths *paths, const struct config_file *file,
                   struct error *error)
{
    if (source_is_stored_config(paths, file->name, file->directory))
        return true;
    if (!file_remove(paths->source, error))
        return false;
    if (!is_lasting(file))
        return true;

    int fd = file_open_own(paths->source, O_WRONLY | O_CREAT | O_EXCL, error);

    if (fd < 0)
        return false;

    bool written =
        dprintf(fd, "%s/%s\n", file->directory[1] ? file->directory : "", basename(file->name)) > 0;

    return (close(fd) == 0 && written) ||
           FAIL(error, STATUS_SYSTEM, "cannot write %s: %s", paths->source, strerror(errno));
}

bool source_recall(const struct switch_paths *paths, struct payload *path, struct error *error)
{
    char text[PATH_MAX + NAME_MAX];
    ssize_t length = 0;

    if (access(paths->source, F_OK) == 0) {
        int fd = file_open_own(paths->source, O_RDONLY, error);

        if (fd < 0)
            return false;
        length = read(fd, text, sizeof(text));
        close(fd);
    }
    /* One that was cut short would name another file. */
    if (length <= 0 || text[length - 1] != '\n')
        return FAIL(error, STATUS_BAD_INPUT, "the switch was not started from a file, so name one");
    path->bytes = strndup(text, (size_t)length - 1);
    path->length = path->bytes ? strlen(path->bytes) : 0;
    return path->bytes || FAIL_NO_MEMORY(error);
}
