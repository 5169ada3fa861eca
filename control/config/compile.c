/* Turns a configuration into parameters: defaults, then presets, then the user's keys. */
#include <stdlib.h>

#include "control/config/compiler.h"
#include "pipeline/base/random.h"

#define MAC_LOCAL_UNICAST 0x02

void *compiler_allocate(struct compiler *compiler, size_t count, size_t size)
{
    void *items = calloc(count ? count : 1, size);

    if (!items)
        (void)FAIL_NO_MEMORY(compiler->error);
    return items;
}

bool draft_start(struct compiler *compiler, enum section_kind kind, void *draft, size_t size)
{
    memset(draft, 0, size);
    for (size_t index = 0; index < schema[kind].key_count; index++) {
        const struct key *key = key_in_mode(&schema[kind].keys[index], compiler->mode);

        if (key->fallback && mode_allows(&key->limit, compiler->mode) &&
            !key_parse(key, key->fallback, draft, compiler->error))
            return false;
    }
    return true;
}

static bool apply_entry(const struct section *section, const struct entry *entry, enum mode mode,
                        void *draft, struct error *error)
{
    const struct key *key = key_in_mode(entry_key(section, entry), mode);
    const struct key *rival = schema_find_key(section->kind, key->rival);
    const struct key *flag = schema_find_key(section->kind, key->turns_on);

    /* Other rivals write the same field, and so replace each other by themselves. */
    if (rival && rival->type == &type_flag && !key_parse(rival, "off", draft, error))
        return false;
    if (flag && !key_parse(flag, "on", draft, error))
        return false;
    return key_parse(key, entry->text, draft, error);
}

bool draft_apply(struct compiler *compiler, const struct section *section, void *draft)
{
    for (const struct entry *entry = NULL; (entry = section_next(section, entry));)
        if (!apply_entry(section, entry, compiler->mode, draft, compiler->error))
            return false;
    return true;
}

bool draft_apply_named(struct compiler *compiler, enum section_kind kind, const char *name,
                       void *draft)
{
    return draft_apply(compiler, store_find(compiler->preset, kind, name), draft) &&
           draft_apply(compiler, store_find(compiler->config, kind, name), draft);
}

bool require_keys(struct compiler *compiler, const struct section *section)
{
    const struct section_schema *form = &schema[section->kind];
    char description[DESCRIPTION_BYTES];

    for (const struct key *key = form->keys; key < form->keys + form->key_count; key++)
        if (key->required && !section_get(section, key->name))
            return REFUSE_AT(compiler, ((struct place){section, NULL}), "[%s%s%s] needs %s: %s",
                             form->word, section->name[0] ? " " : "", section->name, key->name,
                             key_describe(key, description));
    return true;
}

static void apply_profile(const struct profile *profile, struct global_params *global)
{
    global->buffer_bytes = profile->buffer_bytes;
    global->cell_bytes = profile->cell_bytes;
    global->descriptors = profile->descriptors;
    global->latency_ps = profile->latency_ps;
    global->chip = profile->chip;
}

bool draft_switch(struct compiler *compiler, struct switch_draft *draft)
{
    const struct section *section = store_find(compiler->config, SECTION_SWITCH, "");

    /* Once to learn the profile, and again to override it. */
    if (!draft_start(compiler, SECTION_SWITCH, draft, sizeof(*draft)) ||
        !draft_apply(compiler, section, draft))
        return false;
    compiler->profile = &profiles[draft->profile];
    apply_profile(compiler->profile, &draft->global);
    return draft_apply(compiler, section, draft);
}

bool load_preset(struct compiler *compiler, enum qos_id qos)
{
    const char *preset = compiler->mode == MODE_ETHERNET ? qos_presets[qos].text : "";

    compiler->preset = config_parse(preset, strlen(preset), "qos", NULL, compiler->error);
    return compiler->preset;
}

static bool compile_switch(struct compiler *compiler)
{
    struct switch_draft draft;
    struct telemetry_params *telemetry = &draft.global.telemetry;

    if (!draft_switch(compiler, &draft) ||
        !draft_start(compiler, SECTION_TELEMETRY, telemetry, sizeof(*telemetry)) ||
        !draft_apply(compiler, store_find(compiler->config, SECTION_TELEMETRY, ""), telemetry))
        return false;
    memcpy(&compiler->params->global, &draft.global, sizeof(draft.global));
    return load_preset(compiler, draft.qos);
}

/* A path's directory is left out, so that results do not change when files are moved. */
static struct mac derive_mac(const char *name, const struct device_params *device)
{
    const char *slash = strrchr(device->target, '/');
    const char *target = slash ? slash + 1 : device->target;
    uint64_t hash = hash_bytes(hash_mix(device->kind, device->is_client), name, strlen(name));
    struct mac mac = {{MAC_LOCAL_UNICAST}};

    hash = hash_bytes(hash, target, strlen(target));
    for (unsigned index = 1; index < MAC_BYTES; index++)
        mac.bytes[index] = (uint8_t)(hash >> 8 * index);
    return mac;
}

bool config_gives_mac(const struct config *config)
{
    return place_of_key(store_find(config, SECTION_SWITCH, ""), "mac").entry != NULL;
}

static bool derive_identity(struct compiler *compiler)
{
    struct global_params *global = &compiler->params->global;

    /* InfiniBand has a MAC only to make the hash seed from, which devices should not change. */
    if (!config_gives_mac(compiler->config))
        global->mac = derive_mac(global->name, is_infiniband(global) ? &(struct device_params){0}
                                                                     : &compiler->devices[0]);
    if (!place_of_switch_key(compiler, "hash_seed").entry)
        global->hash_seed = hash_bytes(global->seed, &global->mac, sizeof(global->mac));
    return true;
}

static bool compile_ethernet(struct compiler *compiler)
{
    bool ok = compile_priorities(compiler) && compile_buffer(compiler) &&
              compile_layout(compiler) && compile_interfaces(compiler) &&
              compile_static_macs(compiler) && compile_neighbors(compiler) &&
              compile_routes(compiler) && compile_acls(compiler) && compile_program(compiler);

    if (ok && compiler->warnings) {
        advise_on_buffer(compiler);
        advise_on_watchdog(compiler);
    }
    return ok;
}

static bool compile_infiniband(struct compiler *compiler)
{
    bool ok = compile_lane_maps(compiler) && compile_lids(compiler);

    if (ok && compiler->warnings)
        advise_on_links(compiler);
    return ok;
}

static struct switch_params *compile(struct compiler *compiler, struct live_params *live)
{
    compiler->mode = store_mode(compiler->config);
    compiler->is_live = live;
    compiler->params = compiler_allocate(compiler, 1, sizeof(*compiler->params));

    bool ok = compiler->params && compile_mode(compiler) && compile_switch(compiler) &&
              compile_ports(compiler) && compile_lanes(compiler) && compile_watchdog(compiler) &&
              compile_slowdown(compiler) && compile_devices(compiler, live) &&
              compile_host_interfaces(compiler, live) && derive_identity(compiler) &&
              (compiler->mode == MODE_ETHERNET ? compile_ethernet : compile_infiniband)(compiler) &&
              compile_managed(compiler, live);

    config_free(compiler->preset);
    free(compiler->devices);
    free(compiler->subnets);
    free(compiler->outer_subnets);
    free(compiler->own_addresses);
    if (ok)
        return compiler->params;
    switch_params_free(compiler->params);
    return NULL;
}

struct switch_params *config_compile_keeping(const struct config *config, struct p4_bundle kept,
                                             struct live_params *live,
                                             const struct warning_sink *warnings,
                                             struct error *error)
{
    struct compiler compiler = {
        .config = config, .kept = kept, .warnings = warnings, .error = error};

    return compile(&compiler, live);
}

struct switch_params *config_compile(const struct config *config, struct live_params *live,
                                     const struct warning_sink *warnings, struct error *error)
{
    return config_compile_keeping(config, (struct p4_bundle){0}, live, warnings, error);
}

struct switch_params *compile_without_files(const struct config *config, struct error *error)
{
    struct compiler compiler = {.config = config, .reads_no_files = true, .error = error};

    return compile(&compiler, NULL);
}
