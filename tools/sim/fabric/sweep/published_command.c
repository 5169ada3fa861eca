/* `swctl fabric published`: finds the experiments, and runs them all in one pool. */
#include <dirent.h>
#include <fnmatch.h>
#include <stdlib.h>

#include "control/config/suggest.h"
#include "control/config/text.h"
#include "control/view/build.h"
#include "control/view/print.h"
#include "tools/sim/fabric/command.h"
#include "tools/sim/fabric/sweep/pool.h"
#include "tools/sim/fabric/sweep/tables.h"
#include "tools/sim/files.h"
#include "tools/sim/interrupt.h"

#define FALLBACK_SEEDS "3"
#define SUFFIX ".ini"

struct command {
    struct sweep_arguments arguments;
    char *folder;
    json_t *stems; /* of the files in it, such as "1-bisection" */
    json_t *paths; /* of those to run */
    struct sweep *sweeps;
    size_t sweep_count;
};

static int is_experiment(const struct dirent *entry)
{
    return fnmatch("*" SUFFIX, entry->d_name, FNM_PERIOD) == 0;
}

static bool list_experiments(struct command *command, struct error *error)
{
    /* Beside the program, a build has a link to the source's. */
    static const char *const places[] = {"published", "../share/sluice/conf/published"};
    struct dirent **entries = NULL;
    int count = -1;

    for (size_t index = 0; count < 0 && index < COUNT_OF(places); index++) {
        free(command->folder);
        command->folder = file_beside_program(places[index], error);
        if (!command->folder)
            return false;
        count = scandir(command->folder, &entries, is_experiment, versionsort);
    }
    command->stems = json_array();
    for (int index = 0; index < count; index++) {
        const char *name = entries[index]->d_name;

        command->stems =
            build_append(command->stems, json_stringn_nocheck(name, strlen(name) - strlen(SUFFIX)));
        free(entries[index]);
    }
    free(entries);
    if (count <= 0)
        return FAIL(error, STATUS_SYSTEM, "the published experiments are not installed in %s",
                    command->folder);
    return command->stems || FAIL_NO_MEMORY(error);
}

/* Without its number. */
static const char *short_name(const char *stem)
{
    size_t digits = strspn(stem, DIGITS);

    return stem[digits] == '-' ? stem + digits + 1 : stem;
}

static bool is_named(const char *stem, const char *name)
{
    size_t digits = strspn(stem, DIGITS);

    return strcmp(name, stem) == 0 || strcmp(name, short_name(stem)) == 0 ||
           (digits && strlen(name) == digits && strncmp(name, stem, digits) == 0);
}

static bool add_path(struct command *command, const char *path, struct error *error)
{
    return json_array_append_new(command->paths, json_string_nocheck(path)) == 0 ||
           FAIL_NO_MEMORY(error);
}

static bool add_stem(struct command *command, const char *stem, struct error *error)
{
    char *path = file_join(command->folder, stem, SUFFIX);
    bool added = add_path(command, path, error);

    free(path);
    return added;
}

static bool add_named(struct command *command, const char *name, struct error *error)
{
    struct guess guess = {.typed = name};
    const json_t *stem;
    size_t index;

    if (strchr(name, '/') || fnmatch("*" SUFFIX, name, 0) == 0)
        return add_path(command, name, error);
    if (!command->stems && !list_experiments(command, error))
        return false;
    json_array_foreach (command->stems, index, stem) {
        if (is_named(json_string_value(stem), name))
            return add_stem(command, json_string_value(stem), error);
        guess_consider(&guess, short_name(json_string_value(stem)));
    }
    error_format(error, STATUS_BAD_INPUT, "there is no experiment '%s'", EXCERPT(name));
    guess_append(&guess, error);
    error_append(error, "; expected ");
    json_array_foreach (command->stems, index, stem)
        error_append(error, "%s%s", list_separator(index, json_array_size(command->stems)),
                     json_string_value(stem));
    return false;
}

static bool choose(struct command *command, struct error *error)
{
    const struct word_list *names = &command->arguments.operands;
    bool chosen = names->count || list_experiments(command, error);

    command->paths = json_array();
    for (size_t index = 0; chosen && !names->count && index < json_array_size(command->stems);
         index++)
        chosen = add_stem(command, json_string_value(json_array_get(command->stems, index)), error);
    for (size_t index = 0; chosen && index < names->count; index++)
        chosen = add_named(command, names->items[index], error);
    return chosen;
}

static bool check_all(struct command *command, struct error *error)
{
    command->sweeps = calloc(json_array_size(command->paths), sizeof(*command->sweeps));
    if (!command->sweeps)
        return FAIL_NO_MEMORY(error);
    while (command->sweep_count < json_array_size(command->paths)) {
        const char *path = json_string_value(json_array_get(command->paths, command->sweep_count));
        struct sweep *sweep = &command->sweeps[command->sweep_count++];

        if (!plan_open(&sweep->plan, path, &command->arguments, FALLBACK_SEEDS, error))
            return false;
        if (!json_array_size(json_object_get(sweep->plan.study, "results")))
            return REFUSE(error, "%s has no [result] to compare; 'swctl fabric sweep' runs it",
                          path);
        if (!sweep_check(sweep, error))
            return false;
    }
    return true;
}

static bool print_all(const struct command *command, struct error *error)
{
    json_t *summaries = json_array();

    for (size_t index = 0; index < command->sweep_count; index++)
        summaries = build_append(summaries, json_incref(command->sweeps[index].summary));

    json_t *whole =
        BUILD_OBJECT(NUMBER("version", VIEW_JSON_VERSION), VALUE("experiments", summaries));

    if (!whole)
        return FAIL_NO_MEMORY(error);

    bool printed =
        command->arguments.wants_json
            ? view_print_json(whole, stdout, error)
            : published_table_print(summaries, command->arguments.wants_markdown, stdout, error);

    json_decref(whole);
    return printed;
}

static bool run(struct command *command, struct error *error)
{
    if (command->arguments.wants_help) {
        fputs(published_help, stdout);
        return true;
    }
    return choose(command, error) && check_all(command, error) && interrupt_catch(error) &&
           pool_run(command->sweeps, command->sweep_count,
                    (unsigned)command->arguments.process_count, error) &&
           print_all(command, error) && sweep_judge(command->sweeps, command->sweep_count, error);
}

bool fabric_published_command(int argc, char **argv, struct error *error)
{
    struct command command = {0};
    bool done =
        published_arguments_parse(&command.arguments, argc, argv, error) && run(&command, error);

    for (size_t index = 0; index < command.sweep_count; index++)
        sweep_close(&command.sweeps[index]);
    free(command.sweeps);
    free(command.folder);
    json_decref(command.stems);
    json_decref(command.paths);
    sweep_arguments_free(&command.arguments);
    return done;
}
