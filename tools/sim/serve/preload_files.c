/*
 * Loaded after libumad2sim, whose stand-in for sysfs is ./sys-PID. This moves that, and OpenSM's
 * default log, to the fabric's folder, so that the working directory may be anything.
 */
/* Or the headers would give these functions other names than those that the libraries call. */
#undef _FILE_OFFSET_BITS
#undef _FORTIFY_SOURCE

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/sim/serve/preload.h"

#define SYSFS_PREFIX "./sys-"
#define OPENSM_LOG "/var/log/opensm.log"
#define OPEN_FOLDERS 8

/* What follows ./sys-PID in a path of libumad2sim's, or NULL for any other. */
static const char *within_sysfs(const char *path)
{
    if (strncmp(path, SYSFS_PREFIX, strlen(SYSFS_PREFIX)) != 0)
        return NULL;

    char *rest;
    long pid = strtol(path + strlen(SYSFS_PREFIX), &rest, 10);

    /* The second form outlasts a fork. */
    return (pid == getpid() && (!*rest || *rest == '/')) || strncmp(rest, "//sys/", 6) == 0 ? rest
                                                                                            : NULL;
}

static const char *move_into(const char *variable, const char *name, const char *path, char *moved)
{
    const char *folder = getenv(variable);

    return folder && snprintf(moved, PATH_MAX, "%s/%s", folder, name) < PATH_MAX ? moved : path;
}

static const char *move(const char *path, char *moved)
{
    if (strcmp(path, OPENSM_LOG) == 0)
        return move_into("OSM_TMP_DIR", strrchr(path, '/') + 1, path, moved);
    return within_sysfs(path) ? move_into(FOLDER_VARIABLE, path + 2, path, moved) : path;
}

#define MOVED(path) move(path, (char[PATH_MAX]){""})

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

int mkdir(const char *path, mode_t mode)
{
    return NEXT(mkdir)(MOVED(path), mode);
}

int rmdir(const char *path)
{
    return NEXT(rmdir)(MOVED(path));
}

int unlink(const char *path)
{
    return NEXT(unlink)(MOVED(path));
}

int open(const char *path, int flags, ...)
{
    va_list arguments;

    va_start(arguments, flags);

    mode_t mode =
        flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(arguments, mode_t) : 0;

    va_end(arguments);
    return NEXT(open)(MOVED(path), flags, mode);
}

/* libumad2sim takes every wire from EDR on for 26 Gb/s. So the true rate goes before its line. */
FILE *fopen(const char *path, const char *mode)
{
    FILE *file = NEXT(fopen)(MOVED(path), mode);
    const char *rate = getenv(RATE_VARIABLE);

    if (file && rate && *mode == 'w' && within_sysfs(path) &&
        strcmp(strrchr(path, '/'), "/rate") == 0)
        (void)fprintf(file, "%s\n", rate);
    return file;
}

int scandir(const char *path, struct dirent ***entries, int (*filter)(const struct dirent *),
            int (*compare)(const struct dirent **, const struct dirent **))
{
    return NEXT(scandir)(MOVED(path), entries, filter, compare);
}

static int remove_below_top(const char *path, const struct stat *status, int kind, struct FTW *at)
{
    (void)status, (void)kind;
    return at->level ? remove(path) : 0;
}

/* It opens ./sys-PID itself only to clear it up, and would not find the entries to do that. */
DIR *opendir(const char *path)
{
    const char *rest = within_sysfs(path);
    const char *moved = MOVED(path);

    if (rest && !*rest && moved != path)
        (void)nftw(moved, remove_below_top, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
    return NEXT(opendir)(moved);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
