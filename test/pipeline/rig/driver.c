#include "test/pipeline/rig/driver.h"

#include <stdio.h>
#include <stdlib.h>

#include "pipeline/base/random.h"
#include "test/support/unit.h"

struct tracked_packet {
    struct packet packet;
    uint8_t *buffer;
    uint64_t received_digest;
    uint64_t arrival_ps;
    uint32_t serial;
    uint16_t in_port;
};

uint64_t digest_bytes(uint64_t digest, const void *bytes, size_t count)
{
    for (size_t at = 0; at < count; at += 8) {
        uint64_t word = 0;

        memcpy(&word, (const uint8_t *)bytes + at, count - at < 8 ? count - at : 8);
        digest = hash_mix(digest, word);
    }
    return digest;
}

static uint32_t stored_bytes_of(const struct packet *packet)
{
    uint32_t bytes = packet->mbuf.data_len;

    for (const struct rte_mbuf *part = packet->mbuf.next; part; part = part->next)
        bytes += part->data_len;
    REQUIRE(bytes <= packet_length(packet));
    return bytes;
}

static uint64_t digest_packet(const struct packet *packet)
{
    struct frame frame;

    frame.length = packet_read(packet, frame.bytes, sizeof(frame.bytes));
    return digest_bytes(packet_length(packet), frame.bytes, frame.length);
}

static void *allocate_rubbish(const struct driver *driver, size_t bytes, size_t alignment)
{
    void *memory = alignment ? NULL : malloc(bytes);

    /* Not aligned_alloc, which one test makes fail for the pipeline. */
    if (alignment)
        REQUIRE(posix_memalign(&memory, alignment, bytes) == 0);
    REQUIRE(memory);
    return memset(memory, driver->rubbish, bytes);
}

static struct tracked_packet *new_packet(struct driver *driver, uint32_t stored_bytes,
                                         uint32_t frame_bytes)
{
    struct tracked_packet *tracked =
        allocate_rubbish(driver, sizeof(*tracked), _Alignof(struct tracked_packet));

    tracked->buffer = allocate_rubbish(driver, PACKET_MIN_HEADROOM_BYTES + stored_bytes, 0);
    tracked->serial = 0;
    tracked->in_port = NO_PORT;
    packet_attach(&tracked->packet, tracked->buffer, (uint16_t)stored_bytes, frame_bytes);
    driver->live_packets++;
    return tracked;
}

static void append_segment(struct driver *driver, struct rte_mbuf *last, const uint8_t *bytes,
                           uint32_t count)
{
    struct rte_mbuf *part = allocate_rubbish(driver, sizeof(*part), _Alignof(struct rte_mbuf));

    part->buf_addr = memcpy(allocate_rubbish(driver, count, 0), bytes, count);
    part->data_off = 0;
    part->data_len = (uint16_t)count;
    part->next = NULL;
    last->next = part;
}

static uint32_t at_most(uint32_t value, uint32_t limit_or_zero)
{
    return limit_or_zero && limit_or_zero < value ? limit_or_zero : value;
}

static struct tracked_packet *store(struct driver *driver, const uint8_t *bytes,
                                    uint32_t stored_bytes, uint32_t frame_bytes)
{
    uint32_t done = at_most(stored_bytes, driver->segment_bytes);
    struct tracked_packet *tracked = new_packet(driver, done, frame_bytes);

    memcpy(packet_data(&tracked->packet), bytes, done);
    for (struct rte_mbuf *last = &tracked->packet.mbuf; done < stored_bytes; last = last->next) {
        uint32_t count = at_most(stored_bytes - done, driver->segment_bytes);

        append_segment(driver, last, bytes + done, count);
        tracked->packet.mbuf.nb_segs++;
        done += count;
    }
    return tracked;
}

struct packet *driver_make_packet(struct driver *driver, const struct frame *frame, uint16_t port,
                                  uint64_t arrival_ps)
{
    struct tracked_packet *tracked =
        store(driver, frame->bytes, at_most(frame->length, driver->snap_bytes), frame->length);

    tracked->packet.in_port = tracked->in_port = port;
    tracked->packet.arrival_ps = tracked->arrival_ps = arrival_ps;
    tracked->serial = ++driver->last_serial;
    tracked->received_digest = digest_packet(&tracked->packet);
    return &tracked->packet;
}

static struct packet *allocate(void *context, uint32_t bytes)
{
    struct driver *driver = context;

    REQUIRE(bytes <= MAX_GENERATED_BYTES);
    return driver->out_of_memory ? NULL : &new_packet(driver, bytes, bytes)->packet;
}

struct packet *driver_allocate_frame(void *context, uint32_t stored_bytes, uint32_t frame_bytes)
{
    struct driver *driver = context;

    return driver->out_of_memory ? NULL : &new_packet(driver, stored_bytes, frame_bytes)->packet;
}

static struct packet *copy(void *context, const struct packet *packet)
{
    struct driver *driver = context;
    const struct tracked_packet *original = (const struct tracked_packet *)packet;
    struct frame frame;

    if (driver->out_of_memory)
        return NULL;
    frame.length = packet_read(packet, frame.bytes, sizeof(frame.bytes));

    struct tracked_packet *tracked =
        store(driver, frame.bytes, frame.length, packet_length(packet));

    tracked->received_digest = original->received_digest;
    tracked->arrival_ps = original->arrival_ps;
    tracked->serial = original->serial;
    tracked->in_port = original->in_port;
    return &tracked->packet;
}

void driver_release(void *context, struct packet *packet)
{
    struct driver *driver = context;

    REQUIRE(driver->live_packets > 0);
    driver->live_packets--;
    for (struct rte_mbuf *part = packet->mbuf.next, *next; part; part = next) {
        next = part->next;
        free(part->buf_addr);
        free(part);
    }
    free(((struct tracked_packet *)packet)->buffer);
    free(packet);
}

/* A log's room is the next power of two, so it needs no count of its own. */
static void *with_room(void *log, size_t count, size_t entry_bytes)
{
    if (count & (count - 1))
        return log;

    void *larger = realloc(log, (count ? 2 * count : 1) * entry_bytes);

    REQUIRE(larger);
    return larger;
}

static void log_sent(struct driver *driver, uint16_t port, const struct packet *packet)
{
    const struct tracked_packet *tracked = (const struct tracked_packet *)packet;
    uint32_t stored_bytes = stored_bytes_of(packet);
    uint8_t *bytes = allocate_rubbish(driver, stored_bytes, 0);
    bool own = packet->in_port == NO_PORT;

    REQUIRE(packet->mbuf.data_off <= PACKET_MIN_HEADROOM_BYTES + 8);
    packet_read(packet, bytes, stored_bytes);
    driver->sent = with_room(driver->sent, driver->sent_count, sizeof(*driver->sent));
    driver->sent[driver->sent_count++] = (struct sent_frame){
        .time_ps = packet->departure_ps,
        .arrival_ps = own ? 0 : tracked->arrival_ps,
        .serial = own ? 0 : tracked->serial,
        .length = packet_length(packet),
        .stored_bytes = stored_bytes,
        .port = port,
        .in_port = own ? NO_PORT : tracked->in_port,
        .bytes = bytes,
    };
}

static bool transmit(void *context, uint16_t port, struct packet **packets, unsigned count)
{
    struct driver *driver = context;

    REQUIRE(port < MAX_PORTS && count >= 1 && count <= BURST_PACKETS);
    for (unsigned i = 0; i < count; i++) {
        log_sent(driver, port, packets[i]);
        driver_release(driver, packets[i]);
    }
    driver->transmitted += count;
    return !driver->full[port];
}

static void dropped(void *context, const struct packet *packet, const struct drop_record *record)
{
    struct driver *driver = context;
    const struct tracked_packet *tracked = (const struct tracked_packet *)packet;
    bool shown_as_received =
        record->in_port == NO_PORT || digest_packet(packet) == tracked->received_digest;
    bool may_have_been_hit = record->reason == DROP_VCRC_ERROR ||
                             record->reason == DROP_LPCRC_ERROR || record->reason == DROP_FCS_ERROR;

    REQUIRE(shown_as_received || may_have_been_hit);
    REQUIRE(record->reason > DROP_NONE && record->reason < DROP_REASON_COUNT);
    REQUIRE(record->priority < (driver->infiniband ? SERVICE_LEVEL_COUNT : PRIORITY_COUNT));
    driver->dropped = with_room(driver->dropped, driver->dropped_count, sizeof(*driver->dropped));

    struct dropped_frame *logged = &driver->dropped[driver->dropped_count++];

    *logged = (struct dropped_frame){*record, tracked->serial, !shown_as_received, ""};
    if (record->acl_name)
        (void)snprintf(logged->acl_name, sizeof(logged->acl_name), "%s", record->acl_name);
}

static void noticed(void *context, const struct packet *packet, const struct notice *notice)
{
    struct driver *driver = context;
    const struct tracked_packet *tracked = (const struct tracked_packet *)packet;
    bool was_received = packet && notice->in_port != NO_PORT;

    REQUIRE(notice->kind < NOTICE_KIND_COUNT);
    REQUIRE(!was_received || digest_packet(packet) == tracked->received_digest);
    driver->noticed = with_room(driver->noticed, driver->noticed_count, sizeof(*driver->noticed));
    driver->noticed[driver->noticed_count++] =
        (struct noticed){*notice, was_received ? tracked->serial : 0};
}

static bool punt(void *context, uint16_t port, const struct packet *packet)
{
    struct driver *driver = context;
    const struct tracked_packet *tracked = (const struct tracked_packet *)packet;

    REQUIRE(port == tracked->in_port && digest_packet(packet) == tracked->received_digest);
    driver->punted += !driver->out_of_memory;
    return !driver->out_of_memory;
}

struct pipeline_driver driver_callbacks(struct driver *driver, bool cut_through)
{
    return (struct pipeline_driver){
        .context = driver,
        .cut_through = cut_through,
        .allocate = allocate,
        .copy = copy,
        .release = driver_release,
        .transmit = transmit,
        .dropped = dropped,
        .noticed = noticed,
        .punt = punt,
    };
}

void driver_forget(struct driver *driver)
{
    for (size_t i = 0; i < driver->sent_count; i++)
        free(driver->sent[i].bytes);
    free(driver->sent);
    free(driver->dropped);
    free(driver->noticed);
    driver->noticed = NULL;
    driver->sent = NULL;
    driver->dropped = NULL;
    driver->sent_count = driver->dropped_count = driver->noticed_count = 0;
}
