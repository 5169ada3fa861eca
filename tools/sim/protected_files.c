#include "tools/sim/protected_files.h"

#include <stdint.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "control/config/text.h"
#include "control/fabric/study.h"

#define KEY_BYTES sizeof("ffffffffffffffff:ffffffffffffffff")

static const char *key_of(const struct stat *status, char key[KEY_BYTES])
{
    snprintf(key, KEY_BYTES, "%jx:%jx", (uintmax_t)status->st_dev, (uintmax_t)status->st_ino);
    return key;
}

static bool add(struct protected_files *files, const char *name, const struct stat *status,
                struct error *error)
{
    char key[KEY_BYTES];

    if (!S_ISREG(status->st_mode))
        return true;
    if (!files->names)
        files->names = json_object();
    return json_object_set_new(files->names, key_of(status, key), json_string_nocheck(name)) == 0 ||
           FAIL_NO_MEMORY(error);
}

bool protected_files_add(struct protected_files *files, const char *path, struct error *error)
{
    struct stat status;

    if (strcmp(path, "-") == 0 && fstat(STDIN_FILENO, &status) == 0 &&
        !add(files, "on standard input", &status, error))
        return false;
    return stat(path, &status) != 0 || add(files, path, &status, error);
}

bool protected_files_add_named(struct protected_files *files, const struct config *config,
                               struct error *error)
{
    json_t *paths = json_object(), *unused;
    const char *path;
    bool added = paths ? study_list_files(config, paths, error) : FAIL_NO_MEMORY(error);

    json_object_foreach (paths, path, unused)
        added = added && protected_files_add(files, path, error);
    json_decref(paths);
    return added;
}

const char *protected_files_find(const struct protected_files *files, const char *path)
{
    struct stat status;
    char key[KEY_BYTES];

    if (stat(path, &status) != 0)
        return NULL;
    return json_string_value(json_object_get(files->names, key_of(&status, key)));
}

bool protected_files_check(const struct protected_files *files, const char *option,
                           const char *path, struct error *error)
{
    const char *name = protected_files_find(files, path);

    return !name || REFUSE(error, "%s '%s' would replace the input %s", option, path, name);
}

void protected_files_free(struct protected_files *files)
{
    json_decref(files->names);
    files->names = NULL;
}
