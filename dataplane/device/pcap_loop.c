/*
 * pcap-loop: receives the frames of a capture over and over, and discards what it is sent. DPDK's
 * net_pcap does that only with frames that fit one mbuf, so a capture with longer ones is kept
 * here.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

#include <pcap/pcap.h>

#include "dataplane/device/ethdev.h"
#include "dataplane/host.h"
#include "dataplane/packet_pool.h"
#include "pipeline/base/bits.h"
#include "pipeline/params.h"

#define MAX_LOOP_FRAMES 1000000

/* What was found in a capture. */
struct tape {
    uint64_t frame_count;
    uint32_t longest_bytes;
    size_t used_bytes;

    /* Each frame follows its length, as a uint32_t. NULL if they are only counted. */
    uint8_t *records;
    size_t room_bytes;
};

struct pcap_loop {
    struct ethdev ethdev;
    struct tape tape;
    size_t next_byte; /* the worker's */
};

static bool add_frame(struct tape *tape, const struct pcap_pkthdr *header, const uint8_t *frame,
                      struct error *error)
{
    uint32_t bytes = header->caplen;
    size_t at = tape->used_bytes;

    if (++tape->frame_count > MAX_LOOP_FRAMES)
        return FAIL(error, STATUS_BAD_INPUT, "it has more than %d packets", MAX_LOOP_FRAMES);
    if (bytes < header->len)
        return FAIL(error, STATUS_BAD_INPUT,
                    "packet %" PRIu64 " has only %u of its %u bytes; a loop needs whole frames",
                    tape->frame_count, bytes, header->len);
    if (bytes > MAX_FRAME_BYTES)
        return FAIL(error, STATUS_BAD_INPUT,
                    "packet %" PRIu64 " has %u bytes; a loop takes frames of up to %d",
                    tape->frame_count, bytes, MAX_FRAME_BYTES);
    tape->longest_bytes = RTE_MAX(tape->longest_bytes, bytes);
    tape->used_bytes += sizeof(bytes) + bytes;
    if (!tape->records)
        return true;
    if (tape->used_bytes > tape->room_bytes)
        return FAIL(error, STATUS_BAD_INPUT, "it grew while it was being read");
    memcpy(tape->records + at, &bytes, sizeof(bytes));
    memcpy(tape->records + at + sizeof(bytes), frame, bytes);
    return true;
}

/* net_pcap would take a cut frame, or the start of a damaged file, without a word. */
static bool read_frames(pcap_t *capture, struct tape *tape, struct error *error)
{
    struct pcap_pkthdr *header;
    const u_char *frame;
    int result;

    if (pcap_datalink(capture) != DLT_EN10MB)
        return FAIL(error, STATUS_BAD_INPUT, "its link type is %s, and not Ethernet",
                    pcap_datalink_val_to_description_or_dlt(pcap_datalink(capture)));
    while ((result = pcap_next_ex(capture, &header, &frame)) == 1)
        if (!add_frame(tape, header, frame, error))
            return false;
    if (result != PCAP_ERROR_BREAK)
        return FAIL(error, STATUS_BAD_INPUT, "packet %" PRIu64 ": %s", tape->frame_count + 1,
                    pcap_geterr(capture));
    return tape->frame_count > 0 || FAIL(error, STATUS_BAD_INPUT, "it has no packets");
}

static bool read_tape(const char *path, struct tape *tape, struct error *error)
{
    char reason[PCAP_ERRBUF_SIZE];
    struct stat status;

    if (stat(path, &status) != 0)
        return FAIL(error, STATUS_BAD_INPUT, "%s", strerror(errno));
    if (!S_ISREG(status.st_mode))
        return FAIL(error, STATUS_BAD_INPUT, "it is not a regular file");

    pcap_t *capture = pcap_open_offline(path, reason);

    if (!capture)
        return FAIL(error, STATUS_BAD_INPUT, "%s", reason);

    bool usable = read_frames(capture, tape, error);

    pcap_close(capture);
    return usable;
}

static bool suits_dpdk(const struct tape *tape)
{
    return tape->longest_bytes <= PACKET_SEGMENT_BYTES;
}

static bool pcap_loop_check(const struct device_params *params, uint64_t *held_mbufs,
                            struct error *error)
{
    struct tape tape = {0};

    if (!ethdev_check_path(params->target, error) || !read_tape(params->target, &tape, error))
        return false;
    *held_mbufs = suits_dpdk(&tape) ? tape.frame_count : 0;
    return true;
}

static bool pcap_loop_open(struct device *device, struct error *error)
{
    struct pcap_loop *loop = (struct pcap_loop *)device;
    const char *path = device->params.target;
    struct tape counted = {0};

    if (!read_tape(path, &counted, error))
        return false;
    if (suits_dpdk(&counted))
        return ethdev_open_virtual(device, error, "net_pcap", "rx_pcap=%s,infinite_rx=1", path);
    if (!host_has_memory(counted.used_bytes, error))
        return false;
    loop->tape.room_bytes = counted.used_bytes;
    loop->tape.records = malloc(counted.used_bytes);
    if (!loop->tape.records)
        return FAIL_NO_MEMORY(error);
    return read_tape(path, &loop->tape, error) &&
           ethdev_open_virtual(device, error, "net_null", "no-rx=1");
}

static void pcap_loop_close(struct device *device)
{
    ethdev_close(device);
    free(((struct pcap_loop *)device)->tape.records);
}

/* As in net_pcap, a frame for which there is no memory comes again later. */
NOT_INLINE unsigned play_tape(struct pcap_loop *loop, struct packet **packets, unsigned most)
{
    for (unsigned count = 0; count < most; count++) {
        const uint8_t *record = loop->tape.records + loop->next_byte;
        uint32_t bytes = load_raw32(record);

        packets[count] =
            packet_from_frame(loop->ethdev.device.mempool, record + sizeof(bytes), bytes);
        if (!packets[count])
            return count;
        loop->next_byte += sizeof(bytes) + bytes;
        if (loop->next_byte == loop->tape.used_bytes)
            loop->next_byte = 0;
    }
    return most;
}

static unsigned pcap_loop_receive(struct device *device, struct packet **packets, unsigned most)
{
    struct pcap_loop *loop = (struct pcap_loop *)device;

    return loop->tape.records ? play_tape(loop, packets, most)
                              : ethdev_receive(device, packets, most);
}

const struct device_driver pcap_loop_driver = {
    .struct_bytes = sizeof(struct pcap_loop),
    .check = pcap_loop_check,
    .open = pcap_loop_open,
    .close = pcap_loop_close,
    .watch = ethdev_watch,
    .receive = pcap_loop_receive,
    .transmit = ethdev_transmit,
};
