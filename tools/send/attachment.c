#include "tools/send/attachment.h"

#include <inttypes.h>

#include "dataplane/port_fitness.h"

/* More than any device's ring holds. */
#define MOST_DRAINED_BURSTS 4096

static bool carries_script(const struct device *device, const struct script *script,
                           struct error *error)
{
    uint32_t needed_bytes = script->longest.length + ENCAPSULATION_BYTES - ETHERNET_HEADER_BYTES;

    if (!device->mtu_bytes || device->mtu_bytes >= needed_bytes)
        return true;
    error_format(error, STATUS_BAD_INPUT, "its MTU is %u, and packet %" PRIu64 " needs %u",
                 device->mtu_bytes, script->longest.number, needed_bytes);
    if (device->params.kind != DEVICE_PCI)
        error_append(error, ". Run `ip link set %s mtu %u`, and the same at the far end",
                     device->params.target,
                     RTE_MAX(needed_bytes, encapsulation_mtu_bytes(MAX_INFINIBAND_MTU_BYTES)));
    return false;
}

static bool open_device(struct attachment *attachment, struct error *error)
{
    const struct send_options *options = attachment->adapter->options;
    uint32_t promised_frames = options->lane_count * frames_promised_by(options->lane_buffer_bytes);

    if (!plug_open(&attachment->plug, &options->device, promised_frames, error))
        return false;

    const struct device *device = attachment->plug.device;

    if (!carries_script(device, attachment->adapter->script, error))
        return false;
    if (device->room_frames && device->room_frames < promised_frames)
        fprintf(stderr,
                "swctl: warning: credit lets %u small packets come at once, but the device may "
                "hold only %u; lower --vls or --vl-buffer, or %s\n",
                promised_frames, device->room_frames, room_remedy(device));
    return true;
}

bool attachment_open(struct attachment *attachment, struct error *error)
{
    char text[DEVICE_TEXT_BYTES];

    attachment->encapsulation = encapsulation_make();
    if (open_device(attachment, error) &&
        agent_open(&attachment->node, attachment->adapter->options, error))
        return true;
    error_prepend(error, "%s: ", device_format(&attachment->adapter->options->device, text));
    return false;
}

static void give_up(struct attachment *attachment, struct packet *packet, enum drop_reason reason)
{
    encapsulation_strip(packet);
    adapter_unsend(attachment->adapter, packet_data(packet), packet_length(packet));
    if (reason != DROP_NONE && packet_length(packet) != CREDIT_PACKET_BYTES)
        attachment->adapter->errors[reason]++;
    packet_free(packet);
}

static void discard_backlog(struct attachment *attachment, enum drop_reason reason)
{
    for (unsigned each = 0; each < attachment->backlog_count; each++)
        give_up(attachment, attachment->backlog[each], reason);
    attachment->backlog_count = 0;
}

void attachment_close(struct attachment *attachment)
{
    discard_backlog(attachment, DROP_NONE);
    node_close(&attachment->node);
    plug_close(&attachment->plug);
}

static bool record(const struct attachment *attachment, const struct packet *packet,
                   struct error *error)
{
    uint8_t joined[UINT16_MAX];
    struct capture_frame frame = {
        .time_ns = attachment->start_ns + attachment->adapter->now_ps / PS_PER_NS,
        .data = rte_pktmbuf_read(&packet->mbuf, 0, packet_length(packet), joined),
        .stored_bytes = packet_length(packet),
        .frame_bytes = packet_length(packet),
    };

    return capture_writer_add(attachment->writer, &frame, error);
}

static void follow_agent(struct attachment *attachment)
{
    struct adapter *adapter = attachment->adapter;
    const struct managed_node *node = &attachment->node;
    uint16_t wanted = adapter->options->lid,
             lid = node->address.manager_lid ? node->address.lid : 0;

    agent_follow_link(&attachment->node, adapter->lanes[0].is_ready);
    attachment->has_been_active |= agent_is_active(node);
    adapter->is_held = adapter->options->is_managed && !agent_is_active(node);
    if (wanted && lid != adapter->lid && lid != wanted)
        fprintf(stderr, "swctl: warning: another node has LID %u, so this one is given %u\n",
                wanted, lid);
    adapter->lid = lid;
}

/* An answer needs no credit, so it goes past the backlog; if it is lost, the manager asks again. */
static bool is_for_agent(struct attachment *attachment, const struct packet *request)
{
    uint8_t bytes[MAD_PACKET_BYTES];
    enum agent_verdict verdict = agent_take(&attachment->node, request, bytes);
    struct device *device = attachment->plug.device;
    struct packet *answer =
        verdict == AGENT_ANSWERS ? packet_from_frame(device->mempool, bytes, sizeof(bytes)) : NULL;
    bool refused = false;

    if (answer) {
        encapsulation_wrap(&attachment->encapsulation, answer);
        if (!device->link_up || !device->driver->transmit(device, &answer, 1, &refused))
            packet_free(answer);
    }
    return verdict != AGENT_PASSES;
}

static bool take_burst(struct attachment *attachment, bool *busy, struct error *error)
{
    struct packet *packets[BURST_PACKETS];
    struct device *device = attachment->plug.device;
    unsigned count = device->driver->receive(device, packets, BURST_PACKETS);
    bool is_well = true;

    for (unsigned each = 0; each < count; each++) {
        if (!encapsulation_unwrap(&attachment->encapsulation, packets[each]))
            attachment->adapter->errors[DROP_NOT_INFINIBAND]++;
        else if (!is_for_agent(attachment, packets[each]) &&
                 adapter_receive(attachment->adapter, packets[each]) && attachment->writer)
            is_well = is_well && record(attachment, packets[each], error);
        packet_free(packets[each]);
        follow_agent(attachment);
    }
    *busy |= count == BURST_PACKETS;
    return is_well;
}

bool attachment_receive(struct attachment *attachment, bool *busy, struct error *error)
{
    return !attachment->plug.device->link_up || take_burst(attachment, busy, error);
}

static bool fill_backlog(struct attachment *attachment, struct error *error)
{
    struct outgoing outgoing;

    while (attachment->backlog_count < BURST_PACKETS &&
           adapter_next(attachment->adapter, &outgoing)) {
        struct packet *packet =
            packet_from_frame(attachment->plug.device->mempool, outgoing.data, outgoing.length);

        if (!packet) {
            adapter_unsend(attachment->adapter, outgoing.data, outgoing.length);
            return FAIL_NO_MEMORY(error);
        }
        encapsulation_wrap(&attachment->encapsulation, packet);
        attachment->backlog[attachment->backlog_count++] = packet;
    }
    return true;
}

bool attachment_transmit(struct attachment *attachment, bool *busy, struct error *error)
{
    struct device *device = attachment->plug.device;
    struct packet **backlog = attachment->backlog;
    bool refused = false;

    if (!device->link_up)
        return true;
    if (attachment->backlog_count == 0 && !fill_backlog(attachment, error))
        return false;

    unsigned count = attachment->backlog_count;
    unsigned gone = count ? device->driver->transmit(device, backlog, count, &refused) : 0;

    if (refused)
        give_up(attachment, backlog[gone++], DROP_HOST_TX_ERROR);
    attachment->backlog_count -= gone;
    memmove(backlog, backlog + gone, attachment->backlog_count * sizeof(struct packet *));
    *busy |= refused || gone == BURST_PACKETS;
    return true;
}

bool attachment_watch(struct attachment *attachment, struct error *error)
{
    struct device *device = attachment->plug.device;
    bool was_up = device->link_up, has_more = true;

    plug_watch(&attachment->plug, attachment->adapter->errors);
    if (device->link_up || !was_up)
        return true;

    /* What came before the link went is still good. A socket first gives only that news. */
    for (unsigned burst = 0; (has_more || burst == 1) && burst < MOST_DRAINED_BURSTS; burst++) {
        has_more = false;
        if (!take_burst(attachment, &has_more, error))
            return false;
    }
    discard_backlog(attachment, DROP_PORT_DOWN);
    adapter_reset_link(attachment->adapter);
    follow_agent(attachment);
    return true;
}

void attachment_wait(const struct attachment *attachment, uint64_t most_ps)
{
    const struct plug *plug = &attachment->plug;

    plug_wait(plug, attachment->backlog_count, plug->device->link_up ? most_ps : UPDATE_PERIOD_PS);
}
