#include "pipeline/ethernet/bridge.h"

#include "pipeline/buffer/admission.h"
#include "pipeline/ethernet/discovery.h"
#include "pipeline/signals/signals.h"

/* Other workers age an entry by what they were last told, so they are told many times in its life.
 */
#define ANNOUNCEMENTS_PER_AGEING 256

static void announce(struct pipeline *pipeline, struct fdb_entry *entry, bool news)
{
    uint64_t gap_ps =
        pipeline->fdb.ageing_ps ? pipeline->fdb.ageing_ps / ANNOUNCEMENTS_PER_AGEING : PS_PER_S;

    if (!news && pipeline->now_ps - entry->announced_ps < gap_ps)
        return;

    struct mac mac = fdb_entry_mac(entry);
    bool told = mail_mac(pipeline, fdb_entry_vlan(entry), &mac, entry->port);

    entry->announced_ps = pipeline->now_ps - (told ? 0 : gap_ps);
}

void bridge_learn_news(struct pipeline *pipeline, const struct mac *source, uint16_t vlan,
                       uint16_t port)
{
    bool news;
    struct fdb_entry *entry =
        fdb_learn(&pipeline->fdb, vlan, source, port, pipeline->now_ps, &news);

    if (RARELY(news))
        pipeline->path_epoch += pipeline->plan->has_vlan_paths;
    if (pipeline->post && entry)
        announce(pipeline, entry, news);
}

void bridge_forward(struct pipeline *pipeline, struct frame *frame)
{
    struct packet *packet = frame->packet;
    const struct mac *destination = frame_destination_mac(frame);
    uint16_t vlan = frame->interface;

    if (RARELY(mac_is_multicast(destination)) && pipeline->plan->interfaces[vlan].mtu_bytes &&
        discovery_hear(pipeline, frame) == HEARD_OURS) {
        consume_packet(pipeline, packet);
        return;
    }

    const struct fdb_entry *entry = fdb_find(&pipeline->fdb, vlan, destination, pipeline->now_ps);

    if (RARELY(!entry)) {
        admit_flood(pipeline, packet, vlan, packet->in_port);
    } else if (RARELY(entry->port == NO_PORT)) {
        drop_packet(pipeline, packet, DROP_FDB_UC_DISCARD, NO_PORT);
    } else if (RARELY(entry->port == packet->in_port)) {
        drop_packet(pipeline, packet, DROP_PORT_LOOPBACK_FILTER, NO_PORT);
    } else {
        if (RARELY(pipeline->global->signals.sends_reports) && may_be_probe(packet) &&
            report_is_wanted(pipeline, frame))
            report_on_port(pipeline, frame, entry->port);
        packet_choose_tag(packet, &pipeline->ports[entry->port], vlan);
        admit_unicast(pipeline, packet, &pipeline->ports[entry->port]);
    }
}
