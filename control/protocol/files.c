#include "control/protocol/files.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "control/protocol/process_lock.h"

#define SOCKET_UMASK 0117
#define EXIT_PATIENCE_MS 5000
#define EXIT_POLL_MS 20
#define OPEN_FOLDERS 8

int file_open_own(const char *path, int flags, struct error *error)
{
    /* O_NONBLOCK, or a FIFO in the file's place would hold us for ever. */
    int fd = open(path, flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0640);
    struct stat info;

    if (fd < 0) {
        error_format(error, STATUS_SYSTEM, "cannot open %s: %s", path, strerror(errno));
        return -1;
    }
    if (fstat(fd, &info) != 0 || !S_ISREG(info.st_mode) || info.st_uid != geteuid()) {
        error_format(error, STATUS_SYSTEM, "%s is not a regular file that belongs to this user",
                     path);
        close(fd);
        return -1;
    }
    return fd;
}

bool file_remove(const char *path, struct error *error)
{
    if (unlink(path) != 0 && errno != ENOENT)
        return FAIL(error, STATUS_SYSTEM, "cannot remove %s: %s", path, strerror(errno));
    return true;
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *at)
{
    (void)info, (void)kind, (void)at;
    return remove(path) != 0 && errno != ENOENT;
}

bool folder_remove_own(const char *path, struct error *error)
{
    struct stat info;

    if (lstat(path, &info) != 0 && errno == ENOENT)
        return true;
    if (lstat(path, &info) != 0 || !S_ISDIR(info.st_mode) || info.st_uid != geteuid())
        return FAIL(error, STATUS_SYSTEM, "%s is not a folder that belongs to this user", path);
    return nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT) == 0 ||
           FAIL(error, STATUS_SYSTEM, "cannot remove %s: %s", path, strerror(errno));
}

static int socket_open(const char *path, int type, bool listens)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const struct sockaddr *generic = (const struct sockaddr *)&address;
    int fd = socket(AF_UNIX, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    if (fd < 0)
        return -1;
    (void)snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
    if (listens ? bind(fd, generic, sizeof(address)) == 0 && listen(fd, SOMAXCONN) == 0
                : connect(fd, generic, sizeof(address)) == 0)
        return fd;

    int cause = errno;

    close(fd);
    errno = cause;
    return -1;
}

int socket_connect(const char *path)
{
    return socket_open(path, SOCK_STREAM, false);
}

int record_socket_connect(const char *path)
{
    return socket_open(path, SOCK_SEQPACKET, false);
}

/*
 * A killed process gives up its program and its lock at once, but its socket only in turn with its
 * other files, and those of an xdp: port take a while.
 */
static bool is_listener_exiting(int fd)
{
    struct ucred listener;
    socklen_t length = sizeof(listener);
    char program[32];

    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &listener, &length) != 0)
        return false;
    snprintf(program, sizeof(program), "/proc/%d/exe", listener.pid);
    return access(program, F_OK) != 0 && (errno == ENOENT || errno == ESRCH);
}

/* The path is the user's choice, so it may be a file of theirs, or another program's socket. */
static bool is_abandoned_socket(const char *path)
{
    struct stat info;

    if (lstat(path, &info) != 0 || !S_ISSOCK(info.st_mode))
        return false;

    for (unsigned waited_ms = 0; waited_ms < EXIT_PATIENCE_MS; waited_ms += EXIT_POLL_MS) {
        int fd = socket_connect(path);

        if (fd < 0)
            return errno == ECONNREFUSED;

        bool is_exiting = is_listener_exiting(fd);

        close(fd);
        if (!is_exiting)
            break;
        usleep(EXIT_POLL_MS * 1000);
    }
    return false;
}

static int listen_for(const char *path, int type, struct error *error)
{
    if (is_abandoned_socket(path) && !file_remove(path, error))
        return -1;

    mode_t usual_umask = umask(SOCKET_UMASK);
    int fd = socket_open(path, type, true);

    umask(usual_umask);
    if (fd < 0)
        error_format(error, STATUS_SYSTEM, "cannot make the socket %s: %s", path,
                     errno == EADDRINUSE ? "something else has that name" : strerror(errno));
    return fd;
}

int socket_listen(const char *path, struct error *error)
{
    return listen_for(path, SOCK_STREAM, error);
}

int record_socket_listen(const char *path, struct error *error)
{
    return listen_for(path, SOCK_SEQPACKET, error);
}

bool daemon_files_remove(const struct daemon_paths *daemon, struct error *error)
{
    struct process_lock lock;

    if (!process_lock_take(&lock, daemon->lock, daemon->title, 0, error))
        return false;

    bool removed = (!is_abandoned_socket(daemon->socket) || file_remove(daemon->socket, error)) &&
                   file_remove(daemon->log, error);

    process_lock_release(&lock);
    return removed;
}

bool stored_config_remove(const struct switch_paths *paths, struct error *error)
{
    return file_remove(paths->config, error) && file_remove(paths->next_program, error) &&
           file_remove(paths->next_config, error) && file_remove(paths->program, error) &&
           file_remove(paths->old_config, error) && file_remove(paths->source, error) &&
           (!is_abandoned_socket(paths->management) || file_remove(paths->management, error));
}
