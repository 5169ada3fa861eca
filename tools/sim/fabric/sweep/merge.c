#include "tools/sim/fabric/sweep/merge.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdlib.h>

#include "control/config/text.h"
#include "control/view/build.h"
#include "tools/sim/fabric/sweep/record.h"
#include "tools/sim/files.h"
#include "tools/sim/interrupt.h"
#include "tools/sim/whole_file.h"

#define RANGES_TO_LIST 50

static bool prepare_file(const struct sweep_plan *plan, const char *path, struct error *error)
{
    struct protected_files inputs = {0};
    bool prepared = protected_files_add(&inputs, plan->path, error) &&
                    protected_files_add_named(&inputs, plan->config, error) &&
                    whole_file_prepare("--out", path, &inputs, error);

    protected_files_free(&inputs);
    return prepared;
}

bool merge_make_file(const struct sweep_plan *plan, uint32_t run, const char *folder,
                     struct error *error)
{
    char *path, *text = NULL;
    size_t bytes;
    struct whole_file draft;

    if (asprintf(&path, "%s/run-%05u.json", folder, run + 1) < 0)
        return FAIL_NO_MEMORY(error);

    /* By way of memory, so that a run that is killed leaves no hidden file. */
    FILE *memory = open_memstream(&text, &bytes);
    bool made = (memory || FAIL_NO_MEMORY(error)) && prepare_file(plan, path, error) &&
                (record_make(plan, run, memory, error) || plan_blame(plan, run, error)) &&
                whole_file_open(&draft, path, error);

    if (made)
        made = whole_file_close(
            &draft, fwrite(text, bytes, 1, draft.file) == 1 || file_failed(error, "write", path),
            error);
    if (memory)
        (void)fclose(memory);
    free(text);
    free(path);
    return made;
}

static json_t *read_record(const struct sweep *sweep, const char *path, uint32_t *run,
                           struct error *error)
{
    FILE *file = fopen(path, "re");
    json_error_t fault;

    if (!file) {
        file_failed(error, "read", path);
        return NULL;
    }

    json_t *record = json_loadf(file, JSON_REJECT_DUPLICATES, &fault);

    (void)fclose(file);
    if (record ? record_identify(sweep, record, run, error)
               : REFUSE(error, "it is cut short, or not the result of a sweep's run, at byte %d",
                        fault.position))
        return record;
    error_prepend(error, "%s: ", path);
    json_decref(record);
    return NULL;
}

static bool add_file(const struct sweep *sweep, const char *path, json_t *files,
                     struct error *error)
{
    uint32_t run;
    json_t *record = read_record(sweep, path, &run, error);

    if (!record)
        return false;
    json_decref(record);

    const char *earlier = json_string_value(json_array_get(files, run));

    if (earlier)
        return REFUSE(error, "run %u is there twice: in %s and in %s", run + 1, earlier, path);
    return json_array_set_new(files, run, json_string_nocheck(path)) == 0 || FAIL_NO_MEMORY(error);
}

static int is_result(const struct dirent *entry)
{
    return fnmatch("run-*.json", entry->d_name, 0) == 0;
}

static bool add_path(const struct sweep *sweep, const char *path, json_t *files,
                     struct error *error)
{
    struct stat status;
    struct dirent **entries;

    if (stat(path, &status) != 0 || !S_ISDIR(status.st_mode))
        return add_file(sweep, path, files, error);

    int count = scandir(path, &entries, is_result, alphasort);
    bool added = true;

    if (count < 0)
        return file_failed(error, "read", path);
    for (int index = 0; index < count; index++) {
        char *file = file_join(path, entries[index]->d_name, "");

        added = added && (file ? add_file(sweep, file, files, error) : FAIL_NO_MEMORY(error));
        free(file);
        free(entries[index]);
    }
    free(entries);
    return added;
}

/* They are listed as `sbatch --array` takes them. */
static bool check_complete(const json_t *files, struct error *error)
{
    size_t count = json_array_size(files), missing_count = 0, range_count = 0;

    error_format(error, STATUS_BAD_INPUT, "%s", "");
    for (size_t first = 0, end; first < count; first = end + 1) {
        for (end = first; json_is_null(json_array_get(files, end));)
            end++;
        missing_count += end - first;
        if (end == first || range_count++ >= RANGES_TO_LIST)
            continue;
        error_append(error, "%s%zu", range_count > 1 ? "," : "", first + 1);
        if (end - first > 1)
            error_append(error, "-%zu", end);
    }
    if (range_count > RANGES_TO_LIST)
        error_append(error, " and more");
    error_prepend(error, "there is no result for %zu of the %zu runs: ", missing_count, count);
    return !missing_count;
}

json_t *merge_find_files(const struct sweep *sweep, const struct word_list *paths,
                         struct error *error)
{
    json_t *files = json_array();

    for (uint32_t run = 0; run < sweep->plan.run_count; run++)
        files = build_append(files, json_null());

    bool found = files || FAIL_NO_MEMORY(error);

    for (size_t index = 0; found && index < paths->count; index++)
        found = add_path(sweep, paths->items[index], files, error);
    if (found && check_complete(files, error))
        return files;
    json_decref(files);
    return NULL;
}

bool merge_take_files(struct sweep *sweep, const json_t *files, struct error *error)
{
    while (sweep->taken_count < sweep->plan.run_count) {
        const char *path = json_string_value(json_array_get(files, sweep->taken_count));
        uint32_t run;
        json_t *record = read_record(sweep, path, &run, error);

        if (record && run != sweep->taken_count) {
            json_decref(record);
            return REFUSE(error, "%s changed while it was being merged", path);
        }
        if (!record || !sweep_take(sweep, record, error) || !interrupt_check(error))
            return false;
    }
    return true;
}
