/* Port channels, VLANs and addresses. */
#include <inttypes.h>

#include "control/config/names.h"
#include "control/import/sonic/sonic.h"
#include "pipeline/params.h"

#define NO_SUCH_INTERFACE "it names no port, VLAN or port channel with members"

static const char *const admin_states[] = {"down", "up", NULL};

static struct sketch_interface **channel_port(struct sonic *sonic, const char *name)
{
    const struct row *row = db_row(&sonic->db, "PORTCHANNEL", name);

    return row ? &sonic->channel_ports[row - db_table(&sonic->db, "PORTCHANNEL").rows] : NULL;
}

struct sketch_interface *sonic_find_interface(struct sonic *sonic, const char *name)
{
    struct sketch_interface **channel = channel_port(sonic, name);
    unsigned vlan = vlan_of_interface_name(name);

    if (vlan)
        return sketch_vlan(&sonic->db.sketch, vlan);
    return channel ? *channel : sketch_find_port(&sonic->db.sketch, name);
}

/* The first member that is up stands for the port channel. */
static void offer_member(struct sonic *sonic, const char *channel_name, const char *port_name,
                         struct part *part __attribute__((unused)))
{
    struct sketch *sketch = &sonic->db.sketch;
    struct sketch_interface **channel = channel_port(sonic, channel_name);
    struct sketch_interface *port = sketch_find_port(sketch, port_name);

    if (channel && port &&
        (!*channel || (sketch_is_enabled(sketch, port) && !sketch_is_enabled(sketch, *channel))))
        *channel = port;
}

static void judge_member(struct sonic *sonic, const char *channel_name, const char *port_name,
                         struct part *part)
{
    struct sketch_interface **channel = channel_port(sonic, channel_name);
    struct sketch_interface *port = sketch_find_port(&sonic->db.sketch, port_name);

    if (!channel || !port)
        part_judge(part, IMPORT_UNSUPPORTED, port ? "PORTCHANNEL has no such row" : NO_SUCH_PORT);
    else if (*channel != port)
        part_judge(part, IMPORT_UNSUPPORTED, NO_BONDS);
    else
        part_judge(part, IMPORT_APPLIED, "a port stands for its port channel");
}

static void visit_members(struct sonic *sonic,
                          void (*visit)(struct sonic *sonic, const char *channel_name,
                                        const char *port_name, struct part *part))
{
    struct db *db = &sonic->db;
    char *rest;

    FOR_EACH_ROW (row, db, "PORTCHANNEL_MEMBER") {
        const char *channel = row_split_key(db, row, &rest);

        visit(sonic, channel, rest ?: "", row->part);
    }
    FOR_EACH_ROW (row, db, "PORTCHANNEL") {
        rest = sketch_text(&db->sketch, "%s", row_text(db, row, "members", ""));
        for (const char *name; (name = db_take_item(&rest));)
            if (name[0])
                visit(sonic, row->key, name, row->part);
    }
}

static void read_channels(struct sonic *sonic)
{
    struct db *db = &sonic->db;

    visit_members(sonic, offer_member);
    visit_members(sonic, judge_member);
    FOR_EACH_ROW (row, db, "PORTCHANNEL") {
        struct sketch_interface *port = sonic_find_interface(sonic, row->key);
        uint64_t mtu_bytes = SONIC_MTU_BYTES;

        if (!port || port->vlan) {
            part_judge(row->part, IMPORT_IGNORED, "the port channel has no members");
            continue;
        }
        (void)row_number(db, row, "mtu", MIN_MTU_BYTES, MAX_MTU_BYTES, &mtu_bytes);
        target_put(target_of_interface(&db->sketch, port), row->part, "mtu", "%" PRIu64, mtu_bytes);
        if (row_choice(db, row, "admin_status", admin_states, 0) == 0)
            target_put(target_of_interface(&db->sketch, port), row->part, "enabled", "off");
        row_expect(db, row, "tpid", "0x8100", NO_SETTING);
        part_judge(row->part, IMPORT_APPLIED, "a port stands for its port channel");
    }
}

static void read_vlan(struct sonic *sonic, struct row *row)
{
    struct db *db = &sonic->db;
    unsigned vlan = vlan_of_interface_name(row->key);
    struct sketch_interface *interface = vlan ? sketch_vlan(&db->sketch, vlan) : NULL;
    uint64_t mtu_bytes = SONIC_MTU_BYTES;
    uint64_t id;

    if (!interface) {
        sketch_refuse(&db->sketch, row->part->place, "%s: expected a key from Vlan1 to Vlan%d",
                      row->part->item, MAX_VLAN);
        return;
    }
    (void)row_number(db, row, "vlanid", vlan, vlan, &id);
    (void)row_number(db, row, "mtu", MIN_MTU_BYTES, MAX_MTU_BYTES, &mtu_bytes);
    target_put(target_of_interface(&db->sketch, interface), row->part, "mtu", "%" PRIu64,
               mtu_bytes);
    if (row_choice(db, row, "admin_status", admin_states, 1) == 0)
        target_put(target_of_interface(&db->sketch, interface), row->part, "enabled", "off");
    part_judge(row->part, IMPORT_APPLIED, "VLANs");
}

static void join_vlan(struct sonic *sonic, unsigned vlan, const char *name, bool is_tagged,
                      struct part *part)
{
    struct sketch_interface *port = sonic_find_interface(sonic, name);

    if (!vlan || !port || port->vlan) {
        part_judge(part, IMPORT_UNSUPPORTED, NO_SUCH_INTERFACE);
        return;
    }
    if (!is_tagged && port->untagged_vlan && port->untagged_vlan != vlan) {
        part_judge(part, IMPORT_UNSUPPORTED, "the port is already untagged in another VLAN");
        return;
    }
    if (is_tagged)
        vlan_set_add(&port->tagged_vlans, vlan);
    else
        port->untagged_vlan = (uint16_t)vlan;
    port->is_bridged = true;
    part_judge(part, IMPORT_APPLIED, "VLANs");
}

static void read_vlans(struct sonic *sonic)
{
    static const char *const modes[] = {"untagged", "tagged", "priority_tagged", NULL};
    struct db *db = &sonic->db;
    char key[2 * NAME_BYTES];
    char *rest;

    FOR_EACH_ROW (row, db, "VLAN_MEMBER") {
        unsigned vlan = vlan_of_interface_name(row_split_key(db, row, &rest));
        unsigned mode = row_choice(db, row, "tagging_mode", modes, 0);

        join_vlan(sonic, vlan, rest ?: "", mode == 1, row->part);
    }
    /* Old releases list the members in the VLAN's own row, and those are untagged. */
    FOR_EACH_ROW (row, db, "VLAN") {
        read_vlan(sonic, row);
        rest = sketch_text(&db->sketch, "%s", row_text(db, row, "members", ""));
        for (const char *name; (name = db_take_item(&rest));) {
            snprintf(key, sizeof(key), "%s|%s", row->key, name);
            if (name[0] && !db_row(db, "VLAN_MEMBER", key))
                join_vlan(sonic, vlan_of_interface_name(row->key), name, false, row->part);
        }
    }
}

static void read_addresses(struct sonic *sonic, const char *table)
{
    struct db *db = &sonic->db;
    char *address;

    FOR_EACH_ROW (row, db, table) {
        const char *name = row_split_key(db, row, &address);
        struct sketch_interface *interface = sonic_find_interface(sonic, name);
        struct row *own = db_row(db, table, name);

        if (!interface) {
            part_judge(row->part, IMPORT_UNSUPPORTED, NO_SUCH_INTERFACE);
        } else if (strcmp(row_text(db, own, "vrf_name", "default"), "default") != 0 ||
                   row_field(db, own, "vnet_name")) {
            part_judge(row->part, IMPORT_UNSUPPORTED, NO_VRFS);
        } else if (address) {
            sketch_add_address(&db->sketch, interface, address, row->part);
        } else {
            row_expect(db, row, "ipv6_use_link_local_only", "disable",
                       "an interface is routed only if it has an address");
            row_expect(db, row, "loopback_action", "forward",
                       "interface_loopback is for the whole switch");
            row_expect(db, row, "proxy_arp", "disabled", NO_SETTING);
            part_judge(row->part, IMPORT_APPLIED, "routed interfaces");
        }
    }
}

void sonic_read_interfaces(struct sonic *sonic)
{
    struct table channels = db_table(&sonic->db, "PORTCHANNEL");

    sonic->channel_ports = sketch_allocate(
        &sonic->db.sketch, (size_t)(channels.end - channels.rows + 1) * sizeof(void *));
    read_channels(sonic);
    read_vlans(sonic);
    read_addresses(sonic, "INTERFACE");
    read_addresses(sonic, "PORTCHANNEL_INTERFACE");
    read_addresses(sonic, "VLAN_INTERFACE");
}
