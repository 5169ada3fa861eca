#include "control/protocol/paths.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define DEFAULT_SOCKET_NAME "switch.sock"

static bool is_missing(const char *text)
{
    return !text || !*text;
}

static void default_socket(char path[PATH_MAX])
{
    const char *runtime = getenv("XDG_RUNTIME_DIR");

    if (geteuid() == 0)
        (void)snprintf(path, PATH_MAX, "/run/sluice/" DEFAULT_SOCKET_NAME);
    else if (runtime && runtime[0] == '/')
        (void)snprintf(path, PATH_MAX, "%s/sluice/" DEFAULT_SOCKET_NAME, runtime);
    else
        (void)snprintf(path, PATH_MAX, "/tmp/sluice-%u/" DEFAULT_SOCKET_NAME, geteuid());
}

static bool named_socket(const char *name, char path[PATH_MAX], struct error *error)
{
    char directory[PATH_MAX] = "";

    if (is_missing(name) || name[strlen(name) - 1] == '/')
        return FAIL(error, STATUS_BAD_INPUT,
                    "the socket's path '%s' must end in a name, such as " DEFAULT_SOCKET_NAME,
                    name);
    if (name[0] != '/' && !getcwd(directory, sizeof(directory)))
        return FAIL(error, STATUS_SYSTEM, "cannot find the working directory: %s", strerror(errno));
    if (snprintf(path, PATH_MAX, "%s%s%s", directory,
                 name[0] == '/' || strcmp(directory, "/") == 0 ? "" : "/", name) < 0)
        return FAIL_NO_MEMORY(error);
    return true;
}

static void beside(char path[SWITCH_PATH_BYTES], const char *socket, const char *suffix)
{
    (void)snprintf(path, SWITCH_PATH_BYTES, "%.*s%s", MAX_SOCKET_PATH_BYTES, socket, suffix);
}

static void socket_directory(const struct switch_paths *paths, char directory[SWITCH_PATH_BYTES])
{
    const char *socket = paths->control.socket;
    int length = (int)(strrchr(socket, '/') - socket);

    (void)snprintf(directory, SWITCH_PATH_BYTES, "%.*s", length ? length : 1, socket);
}

/* Anyone can make a directory in /tmp, and would then pose as the switch. */
static bool check_default_directory(const struct switch_paths *paths, struct error *error)
{
    char directory[SWITCH_PATH_BYTES];
    struct stat info;

    socket_directory(paths, directory);
    if (geteuid() == 0 || lstat(directory, &info) != 0 ||
        (S_ISDIR(info.st_mode) && info.st_uid == geteuid()))
        return true;
    return FAIL(error, STATUS_SYSTEM,
                "%s is not a directory of yours; remove it, or name another socket with --socket",
                directory);
}

bool switch_paths_resolve(struct switch_paths *paths, const char *socket, struct error *error)
{
    const char *from_environment = getenv("SLUICE_SOCKET");
    char path[PATH_MAX];

    *paths = (struct switch_paths){
        .control = {.program = CONTROL_PROGRAM, .title = "the control process"},
        .dataplane = {.program = DATAPLANE_PROGRAM, .title = "the dataplane"},
        .is_default = !socket && is_missing(from_environment),
    };
    if (paths->is_default)
        default_socket(path);
    else if (!named_socket(socket ? socket : from_environment, path, error))
        return false;
    if (strlen(path) > MAX_SOCKET_PATH_BYTES)
        return FAIL(error, STATUS_BAD_INPUT,
                    "the socket's path has %zu bytes, and the limit is %d: %s", strlen(path),
                    MAX_SOCKET_PATH_BYTES, path);

    beside(paths->control.socket, path, "");
    beside(paths->control.lock, path, ".control.lock");
    beside(paths->control.log, path, ".control.log");
    beside(paths->dataplane.socket, path, ".dp");
    beside(paths->dataplane.lock, path, ".dataplane.lock");
    beside(paths->dataplane.log, path, ".dataplane.log");
    beside(paths->lifecycle_lock, path, ".swctl.lock");
    beside(paths->config, path, ".running.ini");
    beside(paths->next_config, path, ".running.ini.next");
    beside(paths->old_config, path, ".running.ini.old");
    beside(paths->program, path, ".program");
    beside(paths->next_program, path, ".program.next");
    beside(paths->source, path, ".source");
    beside(paths->tool_folder, path, ".ib");
    beside(paths->management, path, ".sm");
    return !paths->is_default || check_default_directory(paths, error);
}

bool switch_paths_prepare(const struct switch_paths *paths, struct error *error)
{
    char directory[SWITCH_PATH_BYTES];

    socket_directory(paths, directory);
    if (paths->is_default && mkdir(directory, 0750) != 0 && errno != EEXIST)
        return FAIL(error, STATUS_SYSTEM, "cannot make %s: %s", directory, strerror(errno));
    if (access(directory, W_OK | X_OK) != 0)
        return FAIL(error, STATUS_SYSTEM, "cannot put the switch's socket in %s: %s", directory,
                    strerror(errno));
    return !paths->is_default || check_default_directory(paths, error);
}
