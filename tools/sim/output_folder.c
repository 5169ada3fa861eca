#include "tools/sim/output_folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include <jansson.h>

#include "control/events/log.h"
#include "tools/sim/files.h"

#define STAGING_NAME ".sluice-partial"

struct output_folder {
    struct output_folder_params params;
    int descriptor; /* holds the lock */
    char *staging;
    bool owns_staging;
};

typedef bool file_action(const struct output_folder *folder, const char *path, struct error *error);

static bool lock(struct output_folder *folder, struct error *error)
{
    folder->descriptor = open(folder->params.path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder->descriptor < 0)
        return file_failed(error, "use the folder", folder->params.path);
    /* Some network file systems have no locks, which is no reason to refuse them. */
    if (flock(folder->descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return FAIL(error, STATUS_SYSTEM, "another run is writing to %s", folder->params.path);
    return true;
}

static bool check_replaceable(const struct output_folder *folder, const char *path,
                              struct error *error)
{
    struct stat status;

    if (stat(path, &status) != 0)
        return true;
    if (!S_ISREG(status.st_mode))
        return FAIL(error, STATUS_BAD_INPUT, "%s is in the way, and is not a plain file", path);

    const char *input = protected_files_find(folder->params.inputs, path);

    return !input || FAIL(error, STATUS_BAD_INPUT,
                          "this run would replace %s, which is its input %s; choose another --out",
                          path, input);
}

static bool remove_file(const struct output_folder *folder, const char *path, struct error *error)
{
    (void)folder;
    return unlink(path) == 0 || errno == ENOENT || file_failed(error, "remove", path);
}

static bool move_up(const struct output_folder *folder, const char *path, struct error *error)
{
    const char *name = strrchr(path, '/') + 1;
    /* Which of the others there are depends on the kind of run. */
    bool is_needed =
        strcmp(name, REPORT_FILE_NAME) == 0 || strcmp(strrchr(name, '.'), PORT_FILE_SUFFIX) == 0;

    return renameat(AT_FDCWD, path, folder->descriptor, name) == 0 ||
           (errno == ENOENT && !is_needed) || file_failed(error, "move", path);
}

static bool act_on(const struct output_folder *folder, file_action *action, const char *parent,
                   const char *name, const char *suffix, struct error *error)
{
    char *path = file_join(parent, name, suffix);
    bool done = path ? action(folder, path, error) : FAIL_NO_MEMORY(error);

    free(path);
    return done;
}

static bool act_on_results(const struct output_folder *folder, file_action *action,
                           const char *parent, struct error *error)
{
    for (size_t port = 0; port < folder->params.port_count; port++)
        if (!act_on(folder, action, parent, folder->params.port_names[port], PORT_FILE_SUFFIX,
                    error))
            return false;
    return act_on(folder, action, parent, DROPS_FILE_NAME, "", error) &&
           act_on(folder, action, parent, EVENTS_FILE_NAME, "", error) &&
           act_on(folder, action, parent, CAPTURES_FILE_NAME, "", error) &&
           act_on(folder, action, parent, SERIES_FILE_NAME, "", error);
}

/* There is something here before a run only if an earlier one was killed. */
static bool act_on_staged(const struct output_folder *folder, file_action *action,
                          struct error *error)
{
    int descriptor = open(folder->staging, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *listing = descriptor < 0 ? NULL : fdopendir(descriptor);
    bool done = listing || errno == ENOENT || file_failed(error, "read", folder->staging);

    for (struct dirent *entry; listing && done && (entry = readdir(listing));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            done = act_on(folder, action, folder->staging, entry->d_name, "", error);
    if (listing)
        closedir(listing);
    else if (descriptor >= 0)
        close(descriptor);
    return done;
}

static bool act_on_earlier_files(const struct output_folder *folder, file_action *action,
                                 json_t *earlier_ports, struct error *error)
{
    const char *parent = folder->params.path;
    const char *name;
    json_t *port;

    if (!act_on(folder, action, parent, REPORT_FILE_NAME, "", error))
        return false;
    json_object_foreach (earlier_ports, name, port)
        if (!strchr(name, '/') && !act_on(folder, action, parent, name, PORT_FILE_SUFFIX, error))
            return false;
    return act_on_results(folder, action, parent, error) && act_on_staged(folder, action, error);
}

/* NULL if there is none, or it is not JSON. */
static json_t *read_earlier(const struct output_folder *folder, const char *name)
{
    int descriptor = openat(folder->descriptor, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "r");
    json_t *report = file ? json_loadf(file, 0, NULL) : NULL;

    if (file)
        (void)fclose(file);
    else if (descriptor >= 0)
        close(descriptor);
    return report;
}

static bool clear(struct output_folder *folder, struct error *error)
{
    /* A fabric's report can be too large to read. */
    json_t *captures = read_earlier(folder, CAPTURES_FILE_NAME);
    json_t *report = captures ? captures : read_earlier(folder, REPORT_FILE_NAME);
    json_t *ports = json_object_get(report, captures ? "captures" : "ports");
    bool cleared = act_on_earlier_files(folder, check_replaceable, ports, error) &&
                   act_on_earlier_files(folder, remove_file, ports, error);

    json_decref(report);
    if (!cleared)
        return false;
    folder->owns_staging = mkdir(folder->staging, ACCESSPERMS) == 0 || errno == EEXIST;
    return folder->owns_staging || file_failed(error, "write in", folder->params.path);
}

struct output_folder *output_folder_open(const struct output_folder_params *params,
                                         struct error *error)
{
    struct output_folder *folder = malloc(sizeof(*folder));

    if (!folder) {
        FAIL_NO_MEMORY(error);
        return NULL;
    }
    *folder = (struct output_folder){
        .params = *params,
        .descriptor = -1,
        .staging = file_join(params->path, STAGING_NAME, ""),
    };
    if ((folder->staging || FAIL_NO_MEMORY(error)) && file_make_parents(folder->staging, error) &&
        lock(folder, error) && clear(folder, error))
        return folder;
    output_folder_close(folder);
    return NULL;
}

const char *output_folder_staging(const struct output_folder *folder)
{
    return folder->staging;
}

bool output_folder_publish(struct output_folder *folder, struct error *error)
{
    struct error ignored;

    if (act_on_results(folder, move_up, folder->staging, error) &&
        act_on(folder, move_up, folder->staging, REPORT_FILE_NAME, "", error))
        return true;
    act_on_results(folder, remove_file, folder->params.path, &ignored);
    return false;
}

void output_folder_close(struct output_folder *folder)
{
    struct error ignored; /* the next run clears what is left */

    if (!folder)
        return;
    if (folder->owns_staging && act_on_staged(folder, remove_file, &ignored))
        rmdir(folder->staging);
    if (folder->descriptor >= 0)
        close(folder->descriptor);
    free(folder->staging);
    free(folder);
}
