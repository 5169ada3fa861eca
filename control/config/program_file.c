#include "control/config/program_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "control/config/text.h"
#include "p4/tables/words.h"

static bool fail_to_read(const char *path, struct error *error)
{
    bool is_bad_path =
        errno == ENOENT || errno == ENOTDIR || errno == ENAMETOOLONG || errno == ELOOP;

    return FAIL(error, is_bad_path ? STATUS_BAD_INPUT : STATUS_SYSTEM, "cannot read %s: %s", path,
                strerror(errno));
}

static bool read_all(int file, const char *path, char **text, size_t *length, struct error *error)
{
    struct stat facts;
    ssize_t got = 1;

    if (fstat(file, &facts) != 0)
        return fail_to_read(path, error);
    if (!S_ISREG(facts.st_mode))
        return REFUSE(error, "%s is %s", path,
                      S_ISDIR(facts.st_mode) ? "a directory" : "not a regular file");

    size_t size = (size_t)facts.st_size;

    if (size > MAX_P4_BUNDLE_BYTES)
        return REFUSE(error, "%s is too large: a program and its entries may be at most %zu MiB",
                      path, MAX_P4_BUNDLE_BYTES >> 20);
    *text = malloc(size + 1);
    if (!*text)
        return FAIL_NO_MEMORY(error);
    for (*length = 0; got && *length < size; *length += (size_t)got)
        if ((got = TEMP_FAILURE_RETRY(read(file, *text + *length, size - *length))) < 0)
            return fail_to_read(path, error);
    (*text)[*length] = '\0';
    return true;
}

char *program_file_read(const char *path, size_t *length, struct error *error)
{
    /* Without O_NONBLOCK, opening a named pipe would wait for ever. */
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    char *text = NULL;
    bool ok = file >= 0 ? read_all(file, path, &text, length, error) : fail_to_read(path, error);

    if (file >= 0)
        (void)close(file);
    if (ok)
        return text;
    free(text);
    return NULL;
}

char *program_file_of_table(const char *spec_path, const char *table)
{
    int directory_bytes = (int)(strrchr(spec_path, '/') - spec_path);
    char *path;

    return asprintf(&path, "%.*s/%s.txt", directory_bytes, spec_path, table) < 0 ? NULL : path;
}

static bool is_in_p4c_style(const char *text, size_t length)
{
    return p4_text_is_from_p4c(&(struct p4_text){text, .length = length});
}

/* People write all in hex too, and then only the blank that ends p4c's lines tells them apart. */
bool program_file_is_constant(const char *text, size_t length)
{
    struct p4_text rest = {text, .length = length};
    const char *line;
    size_t bytes;

    while (p4_text_next_line(&rest, &line, &bytes))
        if (bytes && line[bytes - 1] != ' ')
            return false;
    return is_in_p4c_style(text, length);
}

static bool lacks_only_blanks(const char *path)
{
    struct error ignored;
    size_t length;
    char *text = program_file_read(path, &length, &ignored);
    bool lacks = text && is_in_p4c_style(text, length) && !program_file_is_constant(text, length);

    free(text);
    return lacks;
}

static void warn_of_unloaded(const struct warning_sink *warnings, const char *path,
                             const char *table)
{
    struct error warning;

    error_format(&warning, STATUS_OK,
                 "%s is not loaded. If it is yours, name it as the entries of [p4 table %s]; if it "
                 "holds constant entries, restore the blank with which p4c ends each line",
                 path, table);
    warnings->warn(warnings->context, warning.message);
}

void program_file_warn_of_unloaded(struct p4_bundle bundle, const struct p4_catalog *catalog,
                                   const struct warning_sink *warnings)
{
    struct p4_part spec, named;
    size_t offset = 0;

    /* The spec is the first part. */
    if (!warnings || !p4_bundle_next(bundle, &offset, &spec) || p4_path_is_source(spec.path))
        return;
    for (uint32_t index = 0; index < catalog->object_count; index++) {
        const struct p4_object *object = &catalog->objects[index];
        bool may_have_one = object->kind == P4_OBJECT_TABLE && !strchr(object->spec_name, '/');
        char *path = may_have_one ? program_file_of_table(spec.path, object->spec_name) : NULL;

        if (path && !p4_bundle_find(bundle, P4_PART_FILE, path, &named) && lacks_only_blanks(path))
            warn_of_unloaded(warnings, path, object->name);
        free(path);
    }
}
