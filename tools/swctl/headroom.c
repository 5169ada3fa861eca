/* `swctl headroom`: for a file, for the running switch, or for a port that flags describe. */
#include <stdlib.h>
#include <string.h>

#include "control/config/compiler.h"
#include "control/config/text.h"
#include "control/protocol/client.h"
#include "control/view/headroom.h"
#include "control/view/print.h"
#include "tools/swctl/command.h"

/* Each flag is the key of the same name. */
static const struct flag {
    enum option_id option;
    enum section_kind kind;
} flags[] = {
    {OPTION_SPEED, SECTION_PORT}, {OPTION_CABLE, SECTION_PORT},     {OPTION_MTU, SECTION_PORT},
    {OPTION_LANES, SECTION_PORT}, {OPTION_PROFILE, SECTION_SWITCH}, {OPTION_CELL, SECTION_SWITCH},
};

static bool has_flags(const struct invocation *invocation)
{
    for (size_t index = 0; index < COUNT_OF(flags); index++)
        if (invocation->options[flags[index].option])
            return true;
    return false;
}

static bool set_key(struct config *config, enum section_kind kind, const char *name,
                    const char *key, const char *value, struct error *error)
{
    char *setting;

    if (asprintf(&setting, "%s %s %s=%s", schema[kind].word, name, key, value) < 0)
        return FAIL_NO_MEMORY(error);

    bool is_set = config_set(config, setting, NULL, error);

    free(setting);
    return is_set;
}

static bool apply_flag(struct config *config, const struct flag *flag, const char *value,
                       struct error *error)
{
    const struct section_list *ports = &config->lists[SECTION_PORT];
    const char *option = option_specs[flag->option].name;
    const char *key = option + strlen("--");
    union any_draft scratch;

    if (!key_parse(schema_find_key(flag->kind, key), value, &scratch, error)) {
        error_prepend(error, "%s %s: ", option, EXCERPT(value));
        return false;
    }
    if (flag->kind == SECTION_SWITCH)
        return set_key(config, flag->kind, "", key, value, error);
    for (uint32_t port = 0; port < ports->count; port++)
        if (!set_key(config, flag->kind, ports->items[port]->name, key, value, error))
            return false;
    return true;
}

static struct switch_params *
compile_with_flags(struct config *config, const struct invocation *invocation, struct error *error)
{
    if (store_mode(config) == MODE_INFINIBAND) {
        error_format(error, STATUS_BAD_INPUT,
                     "an InfiniBand switch has credits in place of headroom; 'swctl check' says "
                     "what rate its lane buffers allow");
        return NULL;
    }
    for (const struct flag *flag = flags; flag < flags + COUNT_OF(flags); flag++)
        if (invocation->options[flag->option] &&
            !apply_flag(config, flag, invocation->options[flag->option], error))
            return NULL;
    return compile_without_files(config, error);
}

static struct config *read_running(const struct invocation *invocation, struct error *error)
{
    struct payload text = {0};
    struct config *config =
        client_read_config(&invocation->paths, &text, &printed_warnings, error)
            ? config_parse(text.bytes, text.length, "the running configuration", "/", error)
            : NULL;

    free(text.bytes);
    return config;
}

/* Only the dataplane knows what its rings and polling gaps add. */
static bool take_host_delays(void *context, const json_t *page, struct error *error)
{
    struct switch_params *params = context;

    (void)error;
    for (uint32_t index = 0; index < params->port_count; index++) {
        const json_t *port =
            json_object_get(json_object_get(page, "ports"), params->ports[index].name);

        params->ports[index].host_delay_bytes =
            (uint64_t)json_integer_value(json_object_get(port, "host_delay_bytes"));
    }
    return true;
}

static bool print_headroom(const struct switch_params *params, bool as_json, struct error *error)
{
    json_t *page = view_headroom(params, error);
    bool printed =
        page && view_print(&headroom_view, page, as_json ? VIEW_JSON : VIEW_TEXT, stdout, error);

    json_decref(page);
    return printed;
}

bool run_headroom(const struct invocation *invocation, struct error *error)
{
    static const char one_port[] = "[port swp1]\n";
    bool is_live = !invocation->word_count && !has_flags(invocation);
    struct config *config;

    if (invocation->word_count)
        config = config_load(invocation->words[0], error);
    else if (is_live)
        config = read_running(invocation, error);
    else
        config = config_parse(one_port, strlen(one_port), "the flags", NULL, error);
    if (!config && is_live)
        error_append(error,
                     ". With no switch, give headroom a CONF, or flags such as --speed 400G");

    struct switch_params *params = config ? compile_with_flags(config, invocation, error) : NULL;
    bool printed =
        params &&
        (!is_live || client_show(&invocation->paths, "pfc",
                                 &(struct page_sink){take_host_delays, params}, error)) &&
        print_headroom(params, invocation->options[OPTION_JSON], error);

    switch_params_free(params);
    config_free(config);
    return printed;
}
