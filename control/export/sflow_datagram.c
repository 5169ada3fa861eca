#include "control/export/sflow_datagram.h"

#define VERSION 5
#define MAX_HEAD_BYTES 40 /* with an IPv6 agent */
#define MAX_SAMPLE_BYTES 512
#define FCS_BYTES 4
#define INTERNAL_INTERFACE 0x3fffffff
#define UNKNOWN_COUNT UINT32_MAX

enum format {
    FLOW_SAMPLE = 1,
    COUNTERS_SAMPLE = 2,
    DISCARDED_PACKET = 5,

    SAMPLED_HEADER = 1,
    EXTENDED_EGRESS_QUEUE = 1036,
    EXTENDED_ACL = 1037,
    EXTENDED_TRANSIT = 1039,
    EXTENDED_HW_TRAP = 1041,

    IF_COUNTERS = 1,
    PORT_NAME = 1005,
};

enum code {
    ADDRESS_IPV4 = 1,
    ADDRESS_IPV6 = 2,
    HEADER_ETHERNET = 1,
    HEADER_INFINIBAND = 18,
    IF_TYPE_ETHERNET = 6,
    IF_TYPE_INFINIBAND = 199,
    FULL_DUPLEX = 1,
    ADMIN_UP = 1,
    OPER_UP = 2,
    ACL_INGRESS = 1,
    ACL_EGRESS = 2,
};

/* XDR, in storage that the bounds on names and headers keep it within. */
struct xdr {
    uint8_t *bytes;
    size_t length;
};

static void put32(struct xdr *xdr, uint32_t value)
{
    store_be16(xdr->bytes + xdr->length, (uint16_t)(value >> 16));
    store_be16(xdr->bytes + xdr->length + 2, (uint16_t)value);
    xdr->length += sizeof(value);
}

static void put64(struct xdr *xdr, uint64_t value)
{
    put32(xdr, (uint32_t)(value >> 32));
    put32(xdr, (uint32_t)value);
}

static void put_bytes(struct xdr *xdr, const void *bytes, size_t count)
{
    memcpy(xdr->bytes + xdr->length, bytes, count);
    for (xdr->length += count; xdr->length % sizeof(uint32_t); xdr->length++)
        xdr->bytes[xdr->length] = 0;
}

static void put_string(struct xdr *xdr, const char *text)
{
    size_t count = strnlen(text, DROP_NAME_BYTES);

    put32(xdr, (uint32_t)count);
    put_bytes(xdr, text, count);
}

/* Returns where the structure starts, for `end` to fill its length in. */
static size_t begin(struct xdr *xdr, enum format format)
{
    put32(xdr, format);
    put32(xdr, 0);
    return xdr->length;
}

static void end(const struct xdr *xdr, size_t start)
{
    put32(&(struct xdr){xdr->bytes, start - sizeof(uint32_t)}, (uint32_t)(xdr->length - start));
}

static void put_number_record(struct xdr *xdr, enum format format, uint32_t value)
{
    size_t record = begin(xdr, format);

    put32(xdr, value);
    end(xdr, record);
}

void sflow_flush(struct sflow_datagram *datagram)
{
    uint8_t bytes[SFLOW_DATAGRAM_BYTES];
    struct xdr xdr = {bytes, 0};

    if (!datagram->sample_count)
        return;
    put32(&xdr, VERSION);
    put32(&xdr, datagram->agent.family == IP_V4 ? ADDRESS_IPV4 : ADDRESS_IPV6);
    put_bytes(&xdr, datagram->agent.bytes, ip_family_bytes(datagram->agent.family));
    put32(&xdr, 0); /* the sub-agent */
    put32(&xdr, ++datagram->sequence);
    put32(&xdr, datagram->uptime_ms);
    put32(&xdr, datagram->sample_count);
    put_bytes(&xdr, datagram->samples, datagram->length);
    datagram->length = datagram->sample_count = 0;
    datagram->send(datagram->context, bytes, xdr.length);
}

static void add_sample(struct sflow_datagram *datagram, const struct xdr *sample)
{
    if (MAX_HEAD_BYTES + datagram->length + sample->length > SFLOW_DATAGRAM_BYTES)
        sflow_flush(datagram);
    memcpy(datagram->samples + datagram->length, sample->bytes, sample->length);
    datagram->length += sample->length;
    datagram->sample_count++;
}

/* A frame's length counts the FCS, which we never hold. */
static void put_header(struct xdr *xdr, bool is_infiniband, uint32_t frame_bytes,
                       const uint8_t *bytes, uint32_t stored_bytes)
{
    size_t record = begin(xdr, SAMPLED_HEADER);
    uint32_t stripped = is_infiniband ? 0 : FCS_BYTES;
    uint32_t count = stored_bytes < SFLOW_HEADER_BYTES ? stored_bytes : SFLOW_HEADER_BYTES;

    put32(xdr, is_infiniband ? HEADER_INFINIBAND : HEADER_ETHERNET);
    put32(xdr, frame_bytes + stripped);
    put32(xdr, stripped);
    put32(xdr, count);
    put_bytes(xdr, bytes, count);
    end(xdr, record);
}

void sflow_add_packet(struct sflow_datagram *datagram, uint32_t sequence,
                      const struct sflow_batch *batch, const struct sflow_sample *sample)
{
    uint8_t bytes[MAX_SAMPLE_BYTES];
    struct xdr xdr = {bytes, 0};
    size_t start = begin(&xdr, FLOW_SAMPLE);
    bool is_forwarded = sample->in_port != NO_PORT;

    put32(&xdr, sequence);
    put32(&xdr, sample->out_port + 1U); /* the source */
    put32(&xdr, batch->sample_rate);
    put32(&xdr, sample->pool);
    put32(&xdr, sample->drops);
    put32(&xdr, is_forwarded ? sample->in_port + 1U : INTERNAL_INTERFACE);
    put32(&xdr, sample->out_port + 1U);
    put32(&xdr, is_forwarded ? 3 : 1);
    put_header(&xdr, batch->is_infiniband, sample->frame_bytes, sample->bytes,
               sample->stored_bytes);
    if (is_forwarded) {
        put_number_record(&xdr, EXTENDED_EGRESS_QUEUE, sample->queue);
        put_number_record(&xdr, EXTENDED_TRANSIT, sample->transit_ns);
    }
    end(&xdr, start);
    add_sample(datagram, &xdr);
}

static uint64_t number(const json_t *object, const char *key)
{
    return (uint64_t)json_integer_value(json_object_get(object, key));
}

/* The fields of if_counters that both directions have. */
struct direction {
    uint64_t octets, unicast, multicast, broadcast, discards, errors;
};

/* Ethernet's counters do not tell the kinds of destination apart. */
static void read_ethernet(const json_t *port, struct direction *in, struct direction *out)
{
    uint64_t received = number(port, "rx_packets"), sent = number(port, "tx_packets");
    uint64_t dropped = number(port, "rx_dropped"), damaged = number(port, "crc_errors");

    *in = (struct direction){.octets = number(port, "rx_bytes") + FCS_BYTES * received,
                             .unicast = received,
                             .multicast = UNKNOWN_COUNT,
                             .broadcast = UNKNOWN_COUNT,
                             .discards = dropped > damaged ? dropped - damaged : 0,
                             .errors = damaged};
    *out = (struct direction){.octets = number(port, "tx_bytes") + FCS_BYTES * sent,
                              .unicast = sent,
                              .multicast = UNKNOWN_COUNT,
                              .broadcast = UNKNOWN_COUNT,
                              .discards = number(port, "tx_dropped")};
}

static void read_infiniband(const json_t *link, struct direction *in, struct direction *out)
{
    *in = (struct direction){
        .octets = 4 * number(link, "PortRcvData"),
        .unicast = number(link, "PortUnicastRcvPkts"),
        .multicast = number(link, "PortMulticastRcvPkts"),
        .discards = number(link, "PortRcvSwitchRelayErrors") +
                    number(link, "PortRcvConstraintErrors") + number(link, "VL15Dropped"),
        .errors = number(link, "PortRcvErrors") + number(link, "PortRcvRemotePhysicalErrors")};
    *out = (struct direction){.octets = 4 * number(link, "PortXmitData"),
                              .unicast = number(link, "PortUnicastXmitPkts"),
                              .multicast = number(link, "PortMulticastXmitPkts"),
                              .discards = number(link, "PortXmitDiscards") +
                                          number(link, "PortXmitConstraintErrors")};
}

static void put_direction(struct xdr *xdr, const struct direction *direction)
{
    put64(xdr, direction->octets);
    put32(xdr, (uint32_t)direction->unicast);
    put32(xdr, (uint32_t)direction->multicast);
    put32(xdr, (uint32_t)direction->broadcast);
    put32(xdr, (uint32_t)direction->discards);
    put32(xdr, (uint32_t)direction->errors);
}

static uint32_t status_of(const json_t *port)
{
    const char *link = json_string_value(json_object_get(port, "link"));

    if (!link || strcmp(link, "disabled") == 0)
        return 0;
    return strcmp(link, "up") == 0 ? ADMIN_UP | OPER_UP : ADMIN_UP;
}

void sflow_add_counters(struct sflow_datagram *datagram, uint32_t sequence, uint16_t port,
                        const char *name, const json_t *counters)
{
    const json_t *link = json_object_get(counters, "counters");
    uint8_t bytes[MAX_SAMPLE_BYTES];
    struct xdr xdr = {bytes, 0};
    size_t start = begin(&xdr, COUNTERS_SAMPLE);
    struct direction in, out;

    if (link)
        read_infiniband(link, &in, &out);
    else
        read_ethernet(counters, &in, &out);
    put32(&xdr, sequence);
    put32(&xdr, port + 1U);
    put32(&xdr, 2);

    size_t record = begin(&xdr, IF_COUNTERS);

    put32(&xdr, port + 1U);
    put32(&xdr, link ? IF_TYPE_INFINIBAND : IF_TYPE_ETHERNET);
    put64(&xdr, number(counters, "speed_bps"));
    put32(&xdr, FULL_DUPLEX);
    put32(&xdr, status_of(counters));
    put_direction(&xdr, &in);
    put32(&xdr, UNKNOWN_COUNT); /* of unknown protocols */
    put_direction(&xdr, &out);
    put32(&xdr, 0); /* not promiscuous */
    end(&xdr, record);
    record = begin(&xdr, PORT_NAME);
    put_string(&xdr, name);
    end(&xdr, record);
    end(&xdr, start);
    add_sample(datagram, &xdr);
}

/* 0 for none, or for a port that has gone. */
static uint32_t if_index_of(const struct sflow_batch *batch, const char *name)
{
    for (uint32_t port = 0; port < batch->port_count; port++)
        if (strncmp(batch->port_names[port], name, NAME_BYTES) == 0)
            return port + 1;
    return 0;
}

void sflow_add_drop(struct sflow_datagram *datagram, uint32_t sequence, uint32_t left_out,
                    const struct sflow_batch *batch, const struct wjh_event *drop)
{
    uint8_t bytes[MAX_SAMPLE_BYTES];
    struct xdr xdr = {bytes, 0};
    size_t start = begin(&xdr, DISCARDED_PACKET);
    bool has_queue = drop->refusal.quota == REFUSED_BY_QUEUE;
    bool has_acl = drop->acl[0] != '\0';

    put32(&xdr, sequence);
    put64(&xdr, 0); /* the source is ifIndex 0, the whole switch */
    put32(&xdr, left_out);
    put32(&xdr, if_index_of(batch, drop->in_port));
    put32(&xdr, if_index_of(batch, drop->out_port));
    put32(&xdr, sflow_reason_code(drop->cause));
    put32(&xdr, 2U + has_queue + has_acl);
    put_header(&xdr, drop->is_infiniband && drop->cause != DROP_NOT_INFINIBAND, drop->frame_bytes,
               drop->bytes, drop->stored_bytes);

    size_t record = begin(&xdr, EXTENDED_HW_TRAP);

    put_string(&xdr, drop_group_name(cause_info(drop->cause)->group));
    put_string(&xdr, event_name(drop));
    end(&xdr, record);
    if (has_queue)
        put_number_record(&xdr, EXTENDED_EGRESS_QUEUE, drop->refusal.number);
    if (has_acl) {
        record = begin(&xdr, EXTENDED_ACL);
        put32(&xdr, drop->acl_rule);
        put_string(&xdr, drop->acl);
        put32(&xdr, drop->cause == DROP_INGRESS_FLOW_ACTION_DROP ? ACL_INGRESS : ACL_EGRESS);
        end(&xdr, record);
    }
    end(&xdr, start);
    add_sample(datagram, &xdr);
}
