#include "dataplane/capture.h"

#include <stdlib.h>
#include <sys/mman.h>

#include <rte_common.h>

#include "control/events/frame_filter.h"
#include "control/events/port_list.h"
#include "pipeline/base/time.h"
#include "pipeline/crew/ring.h"

struct record {
    uint64_t elapsed_ps;
    uint32_t frame_bytes;
    uint16_t stored_bytes;
    uint8_t interface;
    uint8_t direction;
    uint8_t bytes[];
};

/* Its indexes count bytes. A record that starts near the end runs on into the spare room. */
struct capture_ring {
    struct ring ring;
    uint64_t accepted;                       /* the worker's alone */
    _Atomic uint64_t missed[MAX_LIVE_PORTS]; /* which only the worker writes */
    APART uint8_t bytes[CAPTURE_RING_BYTES + sizeof(struct record) + MAX_SNAP_BYTES];
};

struct capture {
    /* Not changed once there are taps, so workers may read them. */
    struct frame_filter *filter; /* NULL for none */
    uint32_t snap_bytes;
    uint64_t start_ps;
    uint64_t duration_ps;
    uint64_t most_packets;

    APART uint64_t start_unix_ns;
    uint64_t packets;
    bool has_header;
    bool is_infiniband;
    uint8_t directions;
    unsigned port_count;
    char ports[MAX_LIVE_PORTS][NAME_BYTES];
    unsigned ring_count;
    struct capture_ring *rings[MAX_WORKERS];
};

/* Its pages are there at once, so that no worker waits for one. */
static bool add_rings(struct capture *capture, unsigned worker_count, struct error *error)
{
    while (capture->ring_count < worker_count) {
        void *ring = mmap(NULL, sizeof(struct capture_ring), PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

        if (ring == MAP_FAILED)
            return FAIL_NO_MEMORY(error);
        capture->rings[capture->ring_count++] = ring;
    }
    return true;
}

struct capture *capture_create(const struct capture_wish *wish, const struct switch_params *params,
                               unsigned worker_count, struct error *error)
{
    if (!port_list_check_in(wish->ports, params, error))
        return NULL;

    struct capture *capture = aligned_alloc(_Alignof(struct capture), sizeof(*capture));

    if (!capture) {
        FAIL_NO_MEMORY(error);
        return NULL;
    }
    *capture = (struct capture){
        .snap_bytes = wish->snap_bytes,
        .duration_ps = wish->duration_ps ? wish->duration_ps : UINT64_MAX,
        .most_packets = wish->most_packets ? wish->most_packets : UINT64_MAX,
        .is_infiniband = is_infiniband(&params->global),
        .directions = (uint8_t)wish->directions,
    };
    for (uint32_t port = 0; port < params->port_count; port++)
        if (port_list_has(wish->ports, params->ports[port].name))
            memcpy(capture->ports[capture->port_count++], params->ports[port].name, NAME_BYTES);
    if (wish->filter[0])
        capture->filter = frame_filter_compile(wish->filter, capture->is_infiniband, error);
    if ((capture->filter || !wish->filter[0]) && add_rings(capture, worker_count, error))
        return capture;
    capture_free(capture);
    return NULL;
}

void capture_begin(struct capture *capture, uint64_t now_ps, uint64_t now_unix_ns)
{
    capture->start_ps = now_ps;
    capture->start_unix_ns = now_unix_ns;
}

void capture_free(struct capture *capture)
{
    if (!capture)
        return;
    for (unsigned each = 0; each < capture->ring_count; each++)
        munmap(capture->rings[each], sizeof(struct capture_ring));
    frame_filter_free(capture->filter);
    free(capture);
}

bool capture_make_tap(struct capture *capture, const char *port, unsigned worker,
                      struct capture_tap *tap)
{
    for (unsigned interface = 0; interface < capture->port_count; interface++) {
        if (strcmp(capture->ports[interface], port) == 0) {
            *tap = (struct capture_tap){capture, capture->rings[worker], (uint8_t)interface,
                                        capture->directions};
            return true;
        }
    }
    return false;
}

static uint32_t record_bytes(uint32_t stored_bytes)
{
    return RTE_ALIGN_CEIL((uint32_t)sizeof(struct record) + stored_bytes, _Alignof(struct record));
}

static struct record *record_at(struct capture_ring *ring, uint32_t place)
{
    return (struct record *)(ring->bytes + place % CAPTURE_RING_BYTES);
}

static bool has_room(struct ring *ring, uint32_t bytes)
{
    if (ring->written - ring->known_taken + bytes > CAPTURE_RING_BYTES)
        ring->known_taken = atomic_load_explicit(&ring->taken, memory_order_acquire);
    return ring->written - ring->known_taken + bytes <= CAPTURE_RING_BYTES;
}

void capture_copy(const struct capture_tap *tap, enum pcapng_direction direction,
                  struct packet *const *packets, unsigned count, uint64_t now_ps)
{
    const struct capture *capture = tap->capture;
    struct capture_ring *ring = tap->ring;
    uint64_t elapsed_ps = now_ps - capture->start_ps, missed = 0;

    if (!(tap->directions & direction) || elapsed_ps >= capture->duration_ps)
        return;
    for (unsigned each = 0; each < count && ring->accepted < capture->most_packets; each++) {
        const struct packet *packet = packets[each];
        uint32_t frame_bytes = packet_length(packet);
        uint32_t stored_bytes = RTE_MIN(frame_bytes, capture->snap_bytes);

        if (capture->filter && !frame_filter_accepts(capture->filter, packet_data(packet),
                                                     packet->mbuf.data_len, frame_bytes))
            continue;
        if (!has_room(&ring->ring, record_bytes(stored_bytes))) {
            missed++;
            continue;
        }

        struct record *record = record_at(ring, ring->ring.written);

        *record = (struct record){elapsed_ps, frame_bytes, 0, tap->interface, (uint8_t)direction};
        record->stored_bytes = (uint16_t)packet_read(packet, record->bytes, stored_bytes);
        ring->ring.written += record_bytes(record->stored_bytes);
        ring->accepted++;
    }
    if (missed)
        atomic_fetch_add_explicit(&ring->missed[tap->interface], missed, memory_order_relaxed);
    ring_publish(&ring->ring);
}

static bool write_header(struct capture *capture, FILE *file)
{
    capture->has_header = true;
    if (!pcapng_put_section(file))
        return false;
    for (unsigned interface = 0; interface < capture->port_count; interface++)
        if (!pcapng_put_interface(file, capture->ports[interface], capture->is_infiniband))
            return false;
    return true;
}

static bool write_record(const struct capture *capture, const struct record *record, FILE *file)
{
    const struct pcapng_packet packet = {
        .interface = record->interface,
        .time_ns = capture->start_unix_ns + record->elapsed_ps / PS_PER_NS,
        .data = record->bytes,
        .stored_bytes = record->stored_bytes,
        .frame_bytes = record->frame_bytes,
        .is_infiniband = capture->is_infiniband,
        .direction = record->direction,
    };

    return pcapng_put_packet(file, &packet);
}

bool capture_write(struct capture *capture, FILE *file)
{
    uint32_t next[MAX_WORKERS], end[MAX_WORKERS];
    bool written = capture->has_header || write_header(capture, file);

    for (unsigned each = 0; each < capture->ring_count; each++)
        ring_peek(&capture->rings[each]->ring, &next[each], &end[each]);
    for (; written && capture->packets < capture->most_packets; capture->packets++) {
        const struct record *earliest = NULL;
        unsigned found_in = 0;

        for (unsigned each = 0; each < capture->ring_count; each++) {
            const struct record *record = record_at(capture->rings[each], next[each]);

            if (next[each] != end[each] &&
                (!earliest || record->elapsed_ps < earliest->elapsed_ps)) {
                earliest = record;
                found_in = each;
            }
        }
        if (!earliest)
            break;
        written = write_record(capture, earliest, file);
        next[found_in] += record_bytes(earliest->stored_bytes);
    }
    for (unsigned each = 0; each < capture->ring_count; each++)
        ring_take(&capture->rings[each]->ring, next[each]);
    return written;
}

static uint64_t missed_on(const struct capture *capture, unsigned interface)
{
    uint64_t missed = 0;

    for (unsigned each = 0; each < capture->ring_count; each++)
        missed +=
            atomic_load_explicit(&capture->rings[each]->missed[interface], memory_order_relaxed);
    return missed;
}

bool capture_write_ending(const struct capture *capture, uint64_t now_ps, FILE *file)
{
    uint64_t time_ns = capture->start_unix_ns + (now_ps - capture->start_ps) / PS_PER_NS;

    for (unsigned interface = 0; interface < capture->port_count; interface++)
        if (!pcapng_put_statistics(file, interface, time_ns, missed_on(capture, interface)))
            return false;
    return true;
}

struct capture_progress capture_progress(const struct capture *capture, uint64_t now_ps)
{
    struct capture_progress progress = {
        .packets = capture->packets,
        .is_complete = capture->packets == capture->most_packets ||
                       now_ps - capture->start_ps >= capture->duration_ps,
    };

    for (unsigned interface = 0; interface < capture->port_count; interface++)
        progress.missed += missed_on(capture, interface);
    return progress;
}
