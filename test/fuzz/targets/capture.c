/* A capture file of any form, after a byte that says how it is to be read. */
#include "test/fuzz/fuzz.h"
#include "tools/sim/capture/reader.h"
#include "tools/sim/gate/difference.h"

enum choice {
    IS_INFINIBAND = 1,
    HAS_FCS = 2,
    KEEPS_OFFLOADS = 4,
    KNOWS_HOST_MTU = 8,
    IS_ROUTED = 16,
};

#define MAX_FRAMES 500 /* as a few compressed bytes can hold millions */

void target_start(void)
{
}

void target_sow(void)
{
    seed_write(&(uint8_t){0}, 1);
    seed_write_file("pcaps/bridge-trunk.pcap");
    seed_end();
    seed_write(&(uint8_t){IS_INFINIBAND}, 1);
    seed_write_file("pcaps/ib-partitions.pcap");
    seed_end();
}

static bool read_frames(struct capture_reader *reader, enum capture_kind kind, struct error *error)
{
    static const struct leniency exact;

    for (unsigned count = 0; !reader->ended && count < MAX_FRAMES; count++) {
        const struct capture_frame *frame = &reader->frame;

        REQUIRE(frame->frame_bytes && frame->stored_bytes <= frame->frame_bytes);
        REQUIRE(frame->time_ns / NS_PER_S <= CAPTURE_MAX_SECONDS);
        REQUIRE(!frames_differ(frame, frame, kind, &exact, NULL));
        if (!capture_reader_advance(reader, error))
            return false;
    }
    return true;
}

bool target_run(struct bytes input)
{
    uint8_t choice = take_byte(&input);
    enum capture_kind kind = choice & IS_INFINIBAND ? CAPTURE_INFINIBAND : CAPTURE_ETHERNET;
    struct cleanup cleanup = {.rules = {.has_fcs = choice & HAS_FCS && kind == CAPTURE_ETHERNET,
                                        .keeps_offloads = choice & KEEPS_OFFLOADS,
                                        .host_mtu_bytes = choice & KNOWS_HOST_MTU ? 100 : 0,
                                        .port_mtu_bytes = 300,
                                        .is_routed = choice & IS_ROUTED}};
    struct error error = {0};
    struct source *source = source_open(scratch_write("capture", input), &error);
    struct capture_reader *reader =
        source ? capture_reader_open_cleaned(source, kind, &cleanup, &error) : NULL;
    bool is_read = (reader && read_frames(reader, kind, &error)) || refused(&error);

    if (reader)
        capture_reader_close(reader);
    if (source)
        source_close(source);
    return is_read;
}
