#include <stdlib.h>

#include <pcap/pcap.h>

#include "dataplane/capture.h"
#include "pipeline/base/time.h"
#include "test/support/unit.h"

#define FRAME_BYTES 1001
#define RECORD_BYTES (16 + 1008)
#define BOTH (PCAPNG_INBOUND | PCAPNG_OUTBOUND)

static struct port_params ports[] = {{.name = "swp1"}, {.name = "swp2"}};
static const struct switch_params params = {.ports = ports, .port_count = 2};

struct rig {
    struct capture *capture;
    struct capture_tap taps[2]; /* each port has a worker of its own */
    FILE *file;
};

static struct rig start(struct capture_wish wish)
{
    struct error error;
    struct rig rig = {.file = tmpfile()};

    wish.ports = "swp1-2";
    wish.filter = wish.filter ? wish.filter : "";
    wish.snap_bytes = wish.snap_bytes ? wish.snap_bytes : MAX_SNAP_BYTES;
    rig.capture = capture_create(&wish, &params, 2, &error);
    REQUIRE(rig.capture && rig.file);
    capture_begin(rig.capture, 0, 0);
    for (unsigned port = 0; port < 2; port++)
        REQUIRE(capture_make_tap(rig.capture, ports[port].name, port, &rig.taps[port]));
    return rig;
}

/* Each byte of the frame is the low byte of its time. */
static void offer(const struct rig *rig, unsigned port, enum pcapng_direction direction,
                  uint64_t time_ns, uint16_t bytes)
{
    static uint8_t buffer[PACKET_MIN_HEADROOM_BYTES + 2 * FRAME_BYTES];
    static struct packet packet;

    memset(buffer, (uint8_t)time_ns, sizeof(buffer));
    packet_attach(&packet, buffer, bytes, bytes);
    capture_copy(&rig->taps[port], direction, (struct packet *[]){&packet}, 1, time_ns * PS_PER_NS);
}

/* Has libpcap read it back, and returns how many frames are whole and in order of time. */
static unsigned finish(struct rig *rig, uint32_t stored_bytes)
{
    char message[PCAP_ERRBUF_SIZE];
    struct pcap_pkthdr *header;
    const uint8_t *frame;
    unsigned count = 0;
    long last_ns = -1;

    CHECK(capture_write(rig->capture, rig->file));
    CHECK(capture_write_ending(rig->capture, 0, rig->file));
    capture_free(rig->capture);
    REQUIRE(fseek(rig->file, 0, SEEK_SET) == 0);

    pcap_t *reader =
        pcap_fopen_offline_with_tstamp_precision(rig->file, PCAP_TSTAMP_PRECISION_NANO, message);

    REQUIRE(reader);
    while (pcap_next_ex(reader, &header, &frame) == 1) {
        count += header->ts.tv_usec > last_ns && header->caplen == stored_bytes &&
                 frame[0] == (uint8_t)header->ts.tv_usec && frame[stored_bytes - 1] == frame[0];
        last_ns = header->ts.tv_usec;
    }
    pcap_close(reader);
    return count;
}

TEST(a_full_ring_counts_what_it_misses_and_goes_on_once_it_is_read)
{
    enum {
        FITTING = CAPTURE_RING_BYTES / RECORD_BYTES
    };
    struct rig rig = start((struct capture_wish){.directions = BOTH});
    uint64_t time_ns = 0;

    for (unsigned round = 0; round < 3; round++) {
        for (unsigned each = 0; each < FITTING + 7; each++)
            offer(&rig, 0, PCAPNG_INBOUND, time_ns++, FRAME_BYTES);
        CHECK(capture_write(rig.capture, rig.file));
    }
    CHECK_EQUAL(capture_progress(rig.capture, 0).missed, 3 * 7);
    CHECK_EQUAL(finish(&rig, FRAME_BYTES), 3 * FITTING);
}

TEST(a_record_that_passes_the_end_of_the_ring_is_whole)
{
    struct rig rig = start((struct capture_wish){.directions = BOTH});

    for (unsigned time_ns = 0; time_ns < 9000; time_ns++) {
        offer(&rig, 0, PCAPNG_INBOUND, time_ns, 1500);
        CHECK(capture_write(rig.capture, rig.file));
    }
    CHECK_EQUAL(finish(&rig, 1500), 9000);
}

TEST(the_count_is_exact_over_several_workers)
{
    struct rig rig =
        start((struct capture_wish){.directions = BOTH, .most_packets = 9, .snap_bytes = 21});

    for (unsigned time_ns = 0; time_ns < 40; time_ns++)
        offer(&rig, time_ns % 3 == 0, PCAPNG_OUTBOUND, time_ns, FRAME_BYTES);
    CHECK(capture_write(rig.capture, rig.file));
    CHECK(capture_progress(rig.capture, 0).is_complete);
    CHECK_EQUAL(finish(&rig, 21), 9);
}

TEST(the_direction_the_filter_and_the_duration_each_leave_frames_out)
{
    struct rig rig = start((struct capture_wish){.directions = PCAPNG_INBOUND,
                                                 .filter = "ether[0] & 1 == 1",
                                                 .duration_ps = 20 * PS_PER_NS});

    for (unsigned time_ns = 0; time_ns < 40; time_ns++)
        offer(&rig, 1, time_ns < 4 ? PCAPNG_OUTBOUND : PCAPNG_INBOUND, time_ns, 60);
    CHECK(!capture_progress(rig.capture, 20 * PS_PER_NS - 1).is_complete);
    CHECK(capture_progress(rig.capture, 20 * PS_PER_NS).is_complete);
    CHECK_EQUAL(finish(&rig, 60), (20 - 4) / 2);
}
