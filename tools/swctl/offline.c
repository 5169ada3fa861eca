/* The commands that need no running switch. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "control/view/build.h"
#include "control/view/print.h"
#include "tools/swctl/command.h"
#include "tools/swctl/lifecycle.h"

static void keep_warning(void *context, const char *message)
{
    json_t **warnings = context;

    print_warning(message);
    *warnings = build_append(*warnings, build_text(message));
}

static json_t *check_switch(const struct config *config, struct error *error)
{
    json_t *warnings = json_array();
    struct switch_params *params =
        config_compile(config, NULL, &(struct warning_sink){keep_warning, &warnings}, error);
    json_t *design = params ? view_design(params, error) : NULL;

    if (design && json_object_set(design, "warnings", warnings) != 0) {
        json_decref(design);
        design = NULL;
        FAIL_NO_MEMORY(error);
    }
    json_decref(warnings);
    switch_params_free(params);
    return design;
}

/* Returns only if it fails. */
static bool check_fabric(const struct invocation *invocation, struct error *error)
{
    struct stat status;

    if (stat(invocation->words[0], &status) == 0 && S_ISFIFO(status.st_mode))
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: to be checked, a fabric is read twice; save it in a file",
                    invocation->words[0]);

    char *program = lifecycle_program_path("sluice-sim", error);

    if (!program)
        return false;
    execl(program, program, "check", invocation->words[0],
          invocation->options[OPTION_JSON] ? "--json" : NULL, NULL);
    error_format(error, STATUS_SYSTEM, "cannot run %s: %s", program, strerror(errno));
    free(program);
    return false;
}

bool run_check(const struct invocation *invocation, struct error *error)
{
    const char *path = invocation->words[0];
    struct config *config = config_load_for(FOR_EITHER, path, error);

    if (config && config_purpose(config) == FOR_FABRIC) {
        config_free(config);
        return check_fabric(invocation, error);
    }

    json_t *design = config ? check_switch(config, error) : NULL;
    size_t warning_count = json_array_size(json_object_get(design, "warnings"));
    bool printed;

    config_free(config);
    if (!design)
        return false;
    if (invocation->options[OPTION_JSON]) {
        printed = view_print_json(design, stdout, error);
    } else {
        printf("%s is valid", path);
        if (warning_count)
            printf(", with %zu warning%s", warning_count, warning_count == 1 ? "" : "s");
        fputs(".\n\n", stdout);
        printed = view_print_design(design, stdout, error);
    }
    json_decref(design);
    return printed;
}

/* Returns only if it fails. */
static bool delegate(const char *name, const struct invocation *invocation, struct error *error)
{
    char *program = lifecycle_program_path(name, error);

    if (!program)
        return false;

    char **arguments = calloc(invocation->word_count + 3, sizeof(*arguments));

    const char *socket = invocation->options[OPTION_SOCKET];

    if (arguments && (!socket || setenv("SLUICE_SOCKET", socket, 1) == 0)) {
        arguments[0] = program;
        arguments[1] = (char *)invocation->command->name;
        memcpy(arguments + 2, invocation->words, invocation->word_count * sizeof(*arguments));
        execv(program, arguments);
    }
    error_format(error, STATUS_SYSTEM, "cannot run %s: %s", program, strerror(errno));
    free(arguments);
    free(program);
    return false;
}

bool run_simulator(const struct invocation *invocation, struct error *error)
{
    return delegate("sluice-sim", invocation, error);
}

bool run_send(const struct invocation *invocation, struct error *error)
{
    return delegate("sluice-send", invocation, error);
}

bool run_host(const struct invocation *invocation, struct error *error)
{
    return delegate("sluice-host", invocation, error);
}
