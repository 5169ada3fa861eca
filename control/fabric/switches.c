/* The configuration that all of a fabric's switches share, and one switch made from it. */
#include "control/fabric/compiler.h"

/* IPv4, UDP, BTH, RETH and ICRC. */
#define ROCE_PACKET_OVERHEAD_BYTES (20 + 8 + 12 + 16 + 4)

/* The laxest. Lower queues come and go under adaptive routing, with no link overloaded. */
#define FECN_THRESHOLD "1"

static bool put(struct config *config, enum section_kind kind, const char *name, const char *key,
                const char *text, struct origin origin, struct error *error)
{
    uint32_t index;

    return store_open(config, kind, name, origin, &index, error) &&
           section_put(&config->lists[kind].items[index], schema_find_key(kind, key), text, origin,
                       error);
}

/* What [fabric] implies is blamed on its header. */
static struct origin fabric_origin(const struct config *config)
{
    return store_find(config, SECTION_FABRIC, "")->origin;
}

static bool imply_defaults(struct fabric_compiler *compiler, struct config *config)
{
    const struct nic_params *nic = &compiler->spec->nic;
    bool is_ethernet = nic->mode == MODE_ETHERNET;
    bool is_rtt_ecn = is_ethernet && nic->congestion == CONGESTION_RTT_ECN;
    bool needs_fecn = !is_ethernet && nic->congestion != CONGESTION_NONE;
    char dscp[UNIT_TEXT_BYTES];
    const struct {
        bool applies;
        enum section_kind kind;
        const char *key;
        const char *text;
    } implied[] = {
        {!is_ethernet, SECTION_SWITCH, "mode", "infiniband"},
        {needs_fecn, SECTION_SWITCH, "fecn_threshold", FECN_THRESHOLD},
        {is_ethernet, SECTION_SWITCH, "qos", "roce-lossless"},
        {true, SECTION_TELEMETRY, "histograms", "off"},
        {is_ethernet, SECTION_SWITCH, "signal_dscp", integer_format(nic->signal_dscp, dscp)},
        {is_rtt_ecn, SECTION_SWITCH, "ecn_after_adaptive", "on"},
        {is_rtt_ecn && nic->rtt_ecn.uses_reports, SECTION_SWITCH, "queue_reports", "on"},
        {is_rtt_ecn && nic->rtt_ecn.uses_reports, SECTION_SWITCH, "queue_report_gap", "0"},
        {nic->congestion == CONGESTION_HPCC, SECTION_SWITCH, "hop_records", "on"},
        {compiler->fabric.notifications, SECTION_SWITCH, "adaptive_notifications", "on"},
    };

    for (size_t index = 0; index < COUNT_OF(implied); index++)
        if (implied[index].applies &&
            !place_in(compiler, implied[index].kind, implied[index].key).entry &&
            !put(config, implied[index].kind, "", implied[index].key, implied[index].text,
                 fabric_origin(config), compiler->base.error))
            return false;
    return true;
}

static bool is_any(const struct section *section, const void *context)
{
    (void)section, (void)context;
    return true;
}

static void advise_on_identity(struct fabric_compiler *compiler)
{
    static const char *const keys[] = {"name", "mac", "seed"};

    for (size_t index = 0; index < COUNT_OF(keys); index++) {
        struct place place = place_in(compiler, SECTION_SWITCH, keys[index]);

        if (place.entry)
            warn_at(&compiler->base, place,
                    "%s is ignored: each switch of a fabric has its own, from the topology and the "
                    "seed in [fabric]",
                    keys[index]);
    }
}

/* An InfiniBand MTU counts the payload alone. */
static bool follow_link(struct fabric_compiler *compiler, const struct port_params *port)
{
    struct nic_params *nic = &compiler->spec->nic;

    compiler->spec->link = port->link;
    for (uint8_t level = 0; level < SERVICE_LEVEL_COUNT; level++)
        nic->priority_of_dscp[level] = level;
    return port->mtu_bytes >= nic->payload_bytes ||
           REFUSE_AT(&compiler->base, place_in(compiler, SECTION_EVERY_PORT, "mtu"),
                     "mtu = %u is too small for the hosts' payloads, of %u bytes; raise it, or "
                     "lower mtu in [host]",
                     port->mtu_bytes, nic->payload_bytes);
}

/* The hosts classify, pause and mark as the switches do. */
static bool follow_switch(struct fabric_compiler *compiler, const struct switch_params *params)
{
    struct nic_params *nic = &compiler->spec->nic;
    const struct port_params *port = &params->ports[0];
    uint32_t packet_bytes = nic->payload_bytes + ROCE_PACKET_OVERHEAD_BYTES;

    nic->mark_bth_byte = params->global.mark_bth_byte;
    nic->mark_mask = params->global.mark_mask;
    if (nic->mode == MODE_INFINIBAND)
        return follow_link(compiler, port);
    memcpy(nic->priority_of_dscp, params->global.priority_of_dscp, sizeof(nic->priority_of_dscp));
    if (port->trust != TRUST_BOTH && port->trust != TRUST_DSCP)
        memset(nic->priority_of_dscp, port->default_priority, sizeof(nic->priority_of_dscp));
    nic->obeyed_priorities = port_lossless_priorities(&params->global, port);
    if (port->mtu_bytes >= packet_bytes)
        return true;
    return REFUSE_AT(&compiler->base, place_in(compiler, SECTION_EVERY_PORT, "mtu"),
                     "mtu = %u is too small for the hosts' packets, of %u bytes with their "
                     "headers; raise it, or lower mtu in [host]",
                     port->mtu_bytes, packet_bytes);
}

bool compile_switches(struct fabric_compiler *compiler)
{
    struct fabric_spec *spec = compiler->spec;
    struct error *error = compiler->base.error;
    const struct tier_spec *tier = &spec->topology.tiers[TIER_HOST];
    struct port_shape shape = {tier->speed_bps, tier->cable_mm};

    spec->switches = config_copy(compiler->base.config, error);
    if (!spec->switches || !imply_defaults(compiler, spec->switches))
        return false;
    /* Each switch starts from a copy, which need not have these many sections. */
    for (unsigned kind = SECTION_JOB; kind < SECTION_KIND_COUNT; kind++)
        if (!store_remove_if(spec->switches, kind, is_any, NULL, error))
            return false;
    spec->shares_hash_seed = place_in(compiler, SECTION_SWITCH, "hash_seed").entry;
    advise_on_identity(compiler);

    struct switch_params *params =
        fabric_spec_compile_switch(spec, (struct port_shape[]){shape, shape}, 2, NULL, error);
    bool ok = params && follow_switch(compiler, params);

    switch_params_free(params);
    return ok;
}

static bool add_port(struct config *config, const char *prefix, uint32_t index,
                     const struct port_shape *shape, struct error *error)
{
    const struct section *shared = store_find(config, SECTION_EVERY_PORT, "");
    struct origin origin = fabric_origin(config);
    char name[NAME_BYTES];
    char text[UNIT_TEXT_BYTES];

    snprintf(name, sizeof(name), "%s%u", prefix, index + 1);
    for (const struct entry *entry = NULL; (entry = section_next(shared, entry));)
        if (!put(config, SECTION_PORT, name, entry_key(shared, entry)->name, entry->text,
                 entry->origin, error))
            return false;
    return put(config, SECTION_PORT, name, "speed", rate_format(shape->speed_bps, text), origin,
               error) &&
           put(config, SECTION_PORT, name, "cable", length_format(shape->cable_mm, text), origin,
               error);
}

struct switch_params *fabric_spec_compile_switch(const struct fabric_spec *spec,
                                                 const struct port_shape *ports,
                                                 uint32_t port_count,
                                                 const struct warning_sink *warnings,
                                                 struct error *error)
{
    struct config *config = config_copy(spec->switches, error);
    bool ok = config;

    for (uint32_t index = 0; ok && index < port_count; index++)
        ok = add_port(config, fabric_port_prefix(spec), index, &ports[index], error);

    struct switch_params *params = ok ? config_compile(config, NULL, warnings, error) : NULL;

    for (uint32_t index = 0; params && spec->mode == MODE_ETHERNET && index < port_count; index++) {
        params->ports[index].routed = true;
        params->ports[index].untagged_vlan = 0;
    }
    config_free(config);
    return params;
}
