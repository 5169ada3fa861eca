/* A switch's configuration, and after it settings: to unset if they start with a minus. */
#include <stdlib.h>

#include "control/protocol/params_codec.h"
#include "control/view/view.h"
#include "pipeline/pipeline.h"
#include "test/fuzz/fuzz.h"

#define DIRECTORY "conf/p4"

void target_start(void)
{
}

void target_sow(void)
{
    seed_each_file("conf/*.ini");
    seed_each_file("conf/frr/*.ini");
    seed_each_file("conf/infiniband/*.ini");
    seed_each_file("conf/p4/patch-panel.ini");
    seed_write_file("conf/router.ini");
    seed_write_text(PART_END "queue swp1-2 3 ecn_min=100KB ecn_max=1MB\n-port swp3 mtu\n");
    seed_end();
}

static bool apply_settings(struct config *config, struct bytes settings, struct error *error)
{
    bool is_applied = true;

    while (is_applied && settings.length) {
        char *line = take_line(&settings);

        is_applied = line[0] == '-' ? config_unset(config, line + 1, error)
                                    : config_set(config, line, DIRECTORY, error);
        free(line);
    }
    return is_applied;
}

/* The bundle of a P4 program has the lines on which entries stood, so it is left out. */
static struct payload encode(struct switch_params *params)
{
    static const struct live_params live;
    struct switch_params bare = *params;
    struct payload encoded;
    struct error error;

    bare.program_bytes = 0;
    require_done(params_encode(&bare, &live, &encoded, &error), &error);
    return encoded;
}

static void check_that_it_reads_back(const struct config *config, struct switch_params *params)
{
    struct error error;
    size_t length;
    char *text;
    FILE *out = open_memstream(&text, &length);

    require_done(out && config_write(config, out, &error) && fclose(out) == 0, &error);

    struct switch_params *again = compile_text(text, NULL);
    struct payload first = encode(params), second = encode(again);

    REQUIRE(first.length == second.length && memcmp(first.bytes, second.bytes, first.length) == 0);
    free(first.bytes);
    free(second.bytes);
    switch_params_free(again);
    free(text);
}

/* Takes the params, all of which the pipeline must accept. */
static void check_that_it_runs(struct switch_params *params)
{
    struct error error;
    json_t *design = view_design(params, &error);

    require_done(design, &error);
    json_decref(design);

    struct plan *plan = plan_build(params, &error);

    require_done(plan, &error);
    plan_free(plan);
}

bool target_run(struct bytes input)
{
    static struct live_params live;
    struct error error = {0};
    struct bytes text;

    if (names_system_file(input))
        return false;
    take_part(&input, &text);

    struct config *config =
        config_parse((const char *)text.data, text.length, "fuzz.ini", DIRECTORY, &error);
    struct switch_params *params = config && apply_settings(config, input, &error)
                                       ? config_compile(config, NULL, &unheard_warnings, &error)
                                       : NULL;
    bool is_valid = params || refused(&error);

    if (is_valid) {
        check_that_it_reads_back(config, params);
        check_that_it_runs(params);
        live = (struct live_params){0};
        switch_params_free(config_compile(config, &live, &unheard_warnings, &error));
    }
    config_free(config);
    return is_valid;
}
