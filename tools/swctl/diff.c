/* The commands that hold the running configuration against a file: diff and save. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "control/config/diff.h"
#include "control/fabric/study.h"
#include "control/protocol/client.h"
#include "control/view/build.h"
#include "control/view/print.h"
#include "tools/sim/files.h"
#include "tools/swctl/command.h"
#include "tools/swctl/replace_file.h"

enum {
    RUNNING,
    IN_FILE
};

static const char *const side_names[DIFF_SIDES] = {"running", "file"};
static const char side_marks[DIFF_SIDES] = {'-', '+'};

/* The running configuration, and the name of the file. */
struct pair {
    struct payload text;
    struct config *running;
    char *path;
};

static bool pair_open(struct pair *pair, const struct invocation *invocation, struct error *error)
{
    if (!client_read_config(&invocation->paths, &pair->text, &printed_warnings, error))
        return false;
    if (!invocation->word_count)
        pair->path = client_source(&invocation->paths, error);
    else if (!(pair->path = strdup(invocation->words[0])))
        return FAIL_NO_MEMORY(error);
    if (pair->path)
        pair->running = config_parse(pair->text.bytes, pair->text.length,
                                     "the running configuration", "/", error);
    return pair->running;
}

static void pair_close(struct pair *pair)
{
    free(pair->text.bytes);
    config_free(pair->running);
    free(pair->path);
}

static bool pair_compare(const struct pair *pair, struct difference_sink sink, struct error *error)
{
    struct config *file = config_load(pair->path, error);
    bool compared = file && config_diff(pair->running, file, &sink, error);

    config_free(file);
    return compared;
}

struct listing {
    const char *path;
    json_t *sections; /* NULL when printing text */
    char *section;    /* the latest */
    size_t section_count;
};

static void print_difference(const struct listing *listing, const struct difference *difference,
                             bool opens_section)
{
    const bool *has = difference->has_section;

    if (opens_section && listing->section_count == 1)
        printf("--- running\n+++ %s\n", listing->path);
    if (opens_section)
        printf("%c[%s]\n", has[RUNNING] == has[IN_FILE] ? ' ' : side_marks[has[IN_FILE]],
               difference->section);
    for (unsigned side = 0; side < DIFF_SIDES; side++)
        if (difference->values[side])
            printf("%c%s = %s\n", side_marks[side], difference->key, difference->values[side]);
}

static bool add_difference(json_t *sections, const struct difference *difference,
                           bool opens_section)
{
    const bool *has = difference->has_section;
    const char *only_in = has[RUNNING] == has[IN_FILE] ? NULL : side_names[has[IN_FILE]];

    if (opens_section &&
        json_array_append_new(sections, BUILD_OBJECT(TEXT("section", difference->section),
                                                     TEXT("only_in", only_in),
                                                     VALUE("keys", json_object()))) != 0)
        return false;

    json_t *keys = json_object_get(json_array_get(sections, json_array_size(sections) - 1), "keys");

    return !difference->key ||
           json_object_set_new(
               keys, difference->key,
               BUILD_OBJECT(TEXT(side_names[RUNNING], difference->values[RUNNING]),
                            TEXT(side_names[IN_FILE], difference->values[IN_FILE]))) == 0;
}

static bool list_difference(void *context, const struct difference *difference, struct error *error)
{
    struct listing *listing = context;
    bool opens_section = !listing->section || strcmp(listing->section, difference->section) != 0;

    if (opens_section) {
        free(listing->section);
        listing->section = strdup(difference->section);
        listing->section_count++;
    }
    if (!listing->sections)
        print_difference(listing, difference, opens_section);
    return (listing->section &&
            (!listing->sections || add_difference(listing->sections, difference, opens_section))) ||
           FAIL_NO_MEMORY(error);
}

static bool print_json(const struct listing *listing, struct error *error)
{
    json_t *json = BUILD_OBJECT(NUMBER("version", VIEW_JSON_VERSION), TEXT("file", listing->path),
                                VALUE("differences", json_incref(listing->sections)));
    bool printed = json ? view_print_json(json, stdout, error) : FAIL_NO_MEMORY(error);

    json_decref(json);
    return printed;
}

bool run_diff(const struct invocation *invocation, struct error *error)
{
    bool wants_json = invocation->options[OPTION_JSON];
    struct listing listing = {.sections = wants_json ? json_array() : NULL};
    struct pair pair = {0};
    bool done = wants_json && !listing.sections ? FAIL_NO_MEMORY(error)
                                                : pair_open(&pair, invocation, error);

    listing.path = pair.path;
    done = done &&
           pair_compare(&pair, (struct difference_sink){list_difference, &listing}, error) &&
           (!wants_json || print_json(&listing, error));
    if (done && listing.section_count)
        done = FAIL(error, STATUS_EXPECTATION_FAILED,
                    "the running configuration and %s differ in %zu section%s", pair.path,
                    listing.section_count, listing.section_count == 1 ? "" : "s");
    json_decref(listing.sections);
    free(listing.section);
    pair_close(&pair);
    return done;
}

static bool stop_at_difference(void *context, const struct difference *difference,
                               struct error *error)
{
    (void)context;
    return FAIL(error, STATUS_EXPECTATION_FAILED, "[%s] differs", difference->section);
}

/* Such a file is better left alone, with its comments. */
static bool is_saved_already(const struct pair *pair)
{
    struct error ignored;
    struct stat facts;

    return stat(pair->path, &facts) == 0 && S_ISREG(facts.st_mode) &&
           pair_compare(pair, (struct difference_sink){stop_at_difference, NULL}, &ignored);
}

static bool check_destination(const struct pair *pair, struct error *error)
{
    struct stat facts;

    if (stat(pair->path, &facts) == 0 && !S_ISREG(facts.st_mode))
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s is not a regular file; `swctl show config` writes to anything", pair->path);

    json_t *named = json_object(), *unused;
    const char *path;
    bool is_free = named ? study_list_files(pair->running, named, error) : FAIL_NO_MEMORY(error);

    json_object_foreach (named, path, unused)
        if (is_free && file_paths_are_same(path, pair->path))
            is_free = FAIL(error, STATUS_BAD_INPUT, "saving as %s would replace the input %s",
                           pair->path, path);
    json_decref(named);
    return is_free;
}

bool run_save(const struct invocation *invocation, struct error *error)
{
    struct pair pair = {0};
    bool saved = pair_open(&pair, invocation, error) && check_destination(&pair, error) &&
                 (is_saved_already(&pair) ||
                  replace_file(pair.path, pair.text.bytes, pair.text.length, error));

    pair_close(&pair);
    return saved;
}
