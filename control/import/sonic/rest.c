/* What to say of the tables and fields that are not imported. What is not listed is unsupported. */
#include <fnmatch.h>

#include "control/config/text.h"
#include "control/import/sonic/sonic.h"

/* `names` are shell patterns, with spaces between them. */
struct reason {
    const char *names;
    const char *detail;
};

static const struct reason ignored_tables[] = {
    {"AAA AUTO_TECHSUPPORT* BANNER_MESSAGE CONFIG_DB_INITIALIZED CONSOLE_* CONTAINER_FEATURE CRM "
     "DEBUG_COUNTER* DEBUG_DROP_MONITOR DHCP_SERVER DNS_* FEATURE FIPS FLEX_COUNTER_TABLE GNMI* "
     "HARDWARE HOST_FEATURE KDUMP KUBERNETES_MASTER LDAP* LLDP* LOGGER MEMORY_STATISTICS MGMT_* "
     "NTP* "
     "PASSW_HARDENING RADIUS* RESTAPI REST_SERVER SERIAL_CONSOLE SFLOW* SNMP* SSH_SERVER "
     "SUPPRESS_ASIC_SDK_HEALTH_EVENT SYSLOG_* SYSTEM_DEFAULTS TACPLUS* TELEMETRY* USER* VERSIONS "
     "WATERMARK_TABLE WARM_RESTART* WJH* ZTP",
     ONLY_MANAGEMENT},
    {"DEVICE_NEIGHBOR DEVICE_NEIGHBOR_METADATA", ONLY_DESCRIPTION},
    {"BREAKOUT_CFG BREAKOUT_PORTS SWITCH_FAST_LINKUP XCVRD_LOG", ONLY_PHYSICAL},
};

static const struct reason unused_tables[] = {
    {"BUFFER_POOL BUFFER_PROFILE DEFAULT_LOSSLESS_BUFFER_PARAMETER SCHEDULER WRED_PROFILE "
     "*_TO_*_MAP "
     "MAP_PFC_PRIORITY_TO_QUEUE",
     "nothing that is imported uses it"},
};

static const struct reason unsupported_tables[] = {
    {"BGP_* OSPF* BFD* ROUTE_MAP* ROUTE_REDISTRIBUTE PREFIX* COMMUNITY_SET AS_PATH_SET",
     NO_PROTOCOLS},
    {"ACL_* MIRROR_SESSION PBH_*", NO_ACLS},
    {"VRF VNET*", NO_VRFS},
    {"VXLAN_* TUNNEL* NVGRE_* EVPN_*", NO_TUNNELS},
    {"LOOPBACK*", NO_LOOPBACKS},
    {"VLAN_SUB_INTERFACE", NO_SUBINTERFACES},
    {"POLICER PORT_STORM_CONTROL COPP_*", NO_SHAPERS},
};

/* As TABLE.field. */
static const struct reason ignored_fields[] = {
    {"*.alias *.description *.index *.family *.scope *.role *.asic_port_name PORT*.mode "
     "BUFFER_PROFILE.mode",
     ONLY_DESCRIPTION},
    {"PORT.fec PORT.autoneg PORT.adv_* PORT.link_training PORT.interface_type PORT.subport "
     "PORT.fast_linkup PORT.laser_freq PORT.tx_power PORT.dom_polling PORT.valid_speeds",
     ONLY_PHYSICAL},
    {"DEVICE_METADATA.* PFC_WD.pfc_stat_history PORT.dhcp_rate_limit", ONLY_MANAGEMENT},
    {"PORTCHANNEL.min_links PORTCHANNEL.lacp_key PORTCHANNEL.fallback PORTCHANNEL.fast_rate "
     "PORTCHANNEL.active PORTCHANNEL.lag_type PORTCHANNEL.system_mac",
     "it is about LACP"},
    {"STATIC_ROUTE.advertise", "it is for a routing protocol"},
    {"SCHEDULER.meter_type SCHEDULER.cbs SCHEDULER.pbs", "it matters only beside a shaper's rate"},
    {"WRED_PROFILE.*yellow_* WRED_PROFILE.red_* WRED_PROFILE.wred_red_*",
     "without a policer, every packet is green"},
};

static const char *find_reason(const struct reason *reasons, size_t count, const char *name)
{
    char pattern[LIST_ITEM_BYTES];

    for (const struct reason *reason = reasons; reason < reasons + count; reason++) {
        for (const char *at = reason->names; *at; at += strspn(at, " ")) {
            size_t length = strcspn(at, " ");

            *(char *)mempcpy(pattern, at, length) = '\0';
            if ((*at == '*' || *at == *name) && fnmatch(pattern, name, 0) == 0)
                return reason->detail;
            at += length;
        }
    }
    return NULL;
}

#define FIND_REASON(reasons, name) find_reason(reasons, COUNT_OF(reasons), name)

const char *sonic_why_ignored(const char *table)
{
    return FIND_REASON(ignored_tables, table);
}

static void judge_fields(struct db *db, const struct row *row)
{
    char name[2 * LIST_ITEM_BYTES];

    for (struct field *field = row->fields; field; field = field->next) {
        if (field->is_read)
            continue;
        snprintf(name, sizeof(name), "%s.%s", row->table, field->name);

        const char *reason = field->value[0] ? FIND_REASON(ignored_fields, name) : "it is empty";

        field_judge(db, row, field, reason ? IMPORT_IGNORED : IMPORT_UNSUPPORTED,
                    reason ?: NO_SETTING);
    }
}

void sonic_judge_rest(struct db *db)
{
    struct row *rows = db->rows.items;

    for (struct row *row = rows; row < rows + db->rows.count && !db->sketch.failed; row++) {
        if (row->part->detail && row->part->verdict == IMPORT_APPLIED) {
            judge_fields(db, row);
        } else if (!row->part->detail) {
            const char *unused = FIND_REASON(unused_tables, row->table);

            part_judge(row->part, unused ? IMPORT_IGNORED : IMPORT_UNSUPPORTED,
                       unused ?: FIND_REASON(unsupported_tables, row->table) ?: NO_SETTING);
        }
    }
}
