#include "test/control/fabric/fixture.h"

static struct fabric_spec *spec;
static struct switch_params *params;
static char warning_text[1 << 14];
static struct error error;

__attribute__((destructor)) static void forget(void)
{
    fabric_spec_free(spec);
    switch_params_free(params);
    spec = NULL;
    params = NULL;
    warning_text[0] = '\0';
}

static void keep_warning(void *context, const char *message)
{
    size_t length = strlen(warning_text);

    (void)context;
    snprintf(warning_text + length, sizeof(warning_text) - length, "%s\n", message);
}

const char *refusal_of(const char *const *words)
{
    struct config *config =
        config_parse_for(FOR_FABRIC, words[0], strlen(words[0]), "f.ini", "/etc/lab", &error);
    bool ok = config;

    forget();
    while (ok && *++words)
        ok = config_set(config, *words, "/home/user", &error);
    if (ok)
        spec = fabric_spec_compile(config, &(struct warning_sink){keep_warning, NULL}, &error);
    config_free(config);
    return spec ? "accepted" : error.message;
}

const struct fabric_spec *spec_of(const char *const *words)
{
    const char *message = refusal_of(words);

    if (!spec)
        unit_abandon(message, __FILE__, __LINE__);
    return spec;
}

const char *warnings(void)
{
    return warning_text;
}

const struct switch_params *a_switch(void)
{
    static const struct port_shape ports[] = {{400 * GBPS, 5000}, {100 * GBPS, 2000000}};

    switch_params_free(params);
    params = fabric_spec_compile_switch(spec, ports, 2, NULL, &error);
    if (!params)
        unit_abandon(error.message, __FILE__, __LINE__);
    return params;
}
