/* Turns a fabric's file into its spec, step by step. */
#include <stdlib.h>
#include <strings.h>

#include "control/fabric/compiler.h"
#include "control/fabric/site/inventory.h"

char *compiler_keep_text(struct compiler *compiler, const char *text)
{
    char *copy = strdup(text);

    if (!copy)
        (void)FAIL_NO_MEMORY(compiler->error);
    return copy;
}

bool draft_fill(struct compiler *compiler, enum section_kind kind, const struct section *section,
                void *draft, size_t size)
{
    return draft_start(compiler, kind, draft, size) && draft_apply(compiler, section, draft);
}

/* Switches and hosts have one mode, and [fabric] says it. */
static bool check_mode(struct fabric_compiler *compiler)
{
    struct place own = place_in(compiler, SECTION_FABRIC, "mode");
    struct place other = place_in(compiler, SECTION_SWITCH, "mode");
    const char *mode = own.entry ? own.entry->text : mode_name(MODE_ETHERNET);

    if (other.entry && strcasecmp(other.entry->text, mode) != 0)
        return REFUSE_AT(&compiler->base, other,
                         "mode = %s, but the fabric's mode is %s; set it in [fabric] alone",
                         other.entry->text, mode);
    compiler->base.mode = store_mode(compiler->base.config);
    return compile_mode(&compiler->base);
}

static bool compile_run(struct fabric_compiler *compiler)
{
    struct compiler *base = &compiler->base;
    const struct section *section = store_find(base->config, SECTION_FABRIC, "");
    const struct fabric_draft *draft = &compiler->fabric;
    struct fabric_spec *spec = compiler->spec;

    if (!section)
        return REFUSE_AT(base, (struct place){0},
                         "it has no [fabric] section, which says what the topology is");
    if (!check_mode(compiler) ||
        !draft_fill(base, SECTION_FABRIC, section, &compiler->fabric, sizeof(compiler->fabric)) ||
        !draft_fill(base, SECTION_HOST, store_find(base->config, SECTION_HOST, ""), &compiler->host,
                    sizeof(compiler->host)))
        return false;
    spec->mode = draft->mode;
    spec->seed = draft->seed;
    spec->time_limit_ps = draft->time_limit_ps;
    spec->interval_ps = draft->interval_ps;
    spec->routing = draft->routing;
    if (draft->error_rates_path[0] &&
        !(spec->error_rates_path = compiler_keep_text(base, draft->error_rates_path)))
        return false;
    spec->path = compiler_keep_text(base, base->config->file_name);
    return spec->path;
}

struct fabric_spec *fabric_spec_compile(const struct config *config,
                                        const struct warning_sink *warnings, struct error *error)
{
    struct fabric_compiler compiler = {
        .base = {.config = config, .warnings = warnings, .error = error}};

    compiler.spec = compiler_allocate(&compiler.base, 1, sizeof(*compiler.spec));
    if (compiler.spec && compile_run(&compiler) && compile_shape(&compiler) &&
        compile_hosts(&compiler) && compile_switches(&compiler) &&
        compile_fabric_managers(&compiler) && compile_jobs(&compiler) && compile_flows(&compiler) &&
        compile_events(&compiler))
        return compiler.spec;
    fabric_spec_free(compiler.spec);
    return NULL;
}

struct fabric_spec *fabric_spec_compile_with(struct config *config, const char *const *settings,
                                             size_t setting_count,
                                             const struct warning_sink *warnings,
                                             struct error *error)
{
    bool ok = config;

    for (size_t index = 0; ok && index < setting_count; index++)
        ok = config_set(config, settings[index], ".", error);

    struct fabric_spec *spec = ok ? fabric_spec_compile(config, warnings, error) : NULL;

    config_free(config);
    return spec;
}

struct fabric_spec *fabric_spec_load(const char *path, const char *const *settings,
                                     size_t setting_count, const struct warning_sink *warnings,
                                     struct error *error)
{
    return fabric_spec_compile_with(config_load_for(FOR_FABRIC, path, error), settings,
                                    setting_count, warnings, error);
}

/* A live host's timeouts have to outlast a machine's stalls, and a slow link's queues. */
static bool add_live_defaults(struct config *config, struct error *error)
{
    static const char *const defaults[][2] = {{"ack_timeout", "host ack_timeout=2s"},
                                              {"repair_delay", "host repair_delay=200ms"}};

    for (size_t index = 0; index < COUNT_OF(defaults); index++)
        if (!place_of_key(store_find(config, SECTION_HOST, ""), defaults[index][0]).entry &&
            !config_set(config, defaults[index][1], ".", error))
            return false;
    return true;
}

struct fabric_spec *fabric_spec_load_host(const char *path, const char *const *settings,
                                          size_t setting_count, const struct warning_sink *warnings,
                                          struct error *error)
{
    struct config *config = path ? config_load_for(FOR_FABRIC, path, error)
                                 : config_parse_for(FOR_FABRIC, "", 0, "the settings", ".", error);
    uint32_t index;

    if (config && (!store_open(config, SECTION_FABRIC, "",
                               (struct origin){++config->block_count, 0}, &index, error) ||
                   !add_live_defaults(config, error))) {
        config_free(config);
        return NULL;
    }
    return fabric_spec_compile_with(config, settings, setting_count, warnings, error);
}

void fabric_spec_free(struct fabric_spec *spec)
{
    if (!spec)
        return;
    for (uint32_t index = 0; index < spec->job_count; index++) {
        struct job_spec *job = &spec->jobs[index];

        free((char *)job->place);
        free(job->hosts);
        free(job->points);
        free(job->phases);
        free(job->flows.items);
        free(job->flows.order);
        free(job->flows.first_waiter);
    }
    for (uint32_t index = 0; index < spec->topology.link_count; index++)
        free((char *)spec->topology.links[index].place);
    free(spec->topology.links);
    for (uint32_t index = 0; index < spec->event_count; index++)
        free((char *)spec->events[index].place);
    subnet_params_clear(&spec->subnet);
    free(spec->jobs);
    free(spec->events);
    config_free(spec->switches);
    free((char *)spec->topology.place);
    free((char *)spec->topology.graph_path);
    inventory_free(spec->topology.inventory);
    free((char *)spec->error_rates_path);
    free((char *)spec->path);
    free(spec);
}
