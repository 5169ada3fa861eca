/* InfiniBand packets and flow control, through a switch that is also the root of a reduction. */
#include "test/fuzz/traffic.h"
#include "test/pipeline/reduction/segments.h"

static const char switch_text[] =
    "[switch]\nmode = infiniband\nlid = 9\nfecn_threshold = 15\n[telemetry]\nflows = 16\n"
    "[port ib1-4]\nvls = 4\nvl_buffer = 8KiB\nhoq_lifetime = 50us\nvl_stall_count = 2\n"
    "[port ib2]\npkeys = 0xffff, 2:limited\nvlarb_high = 1:4\nvlarb_low = 0:64, 2:1\n"
    "[port ib3]\nmtu = 256\nsl2vl = 0-7:1, 15:drop\n[port ib4]\nstate = armed\n"
    "[lid 0x10]\nvia = ib1\n[lid 0x11]\nvia = ib2\n[lid 0x12]\nvia = ib2, ib3\n"
    "[lid 0xc001]\nvia = ib1-4\n";

enum choice {
    CUTS_THROUGH = 1,
    HAS_SOUND_LINKS = 2,
    CHECKS_ICRC = 4,
    AS_IN_REPLAY = CUTS_THROUGH | HAS_SOUND_LINKS,
};

static struct switch_params *params;

void target_start(void)
{
    params = compile_text(switch_text, NULL);
}

void target_sow(void)
{
    const struct frame packets[] = {
        PACKET(.to = 1),
        PACKET(.to = 2, .global = true, .marked = true, .length = 130),
        PACKET(.to = 1, .raw = true),
        PACKET(.dlid = GROUP_LID, ON_LANE(1)),
        PACKET(.dlid = PERMISSIVE_LID, .lane = MANAGEMENT_LANE),
        UPDATE(.operand = INIT, .fccl = 128),
        UPDATE(.operand = NORMAL, .lane = 1, .fctbs = 3, .fccl = 100),
        SEGMENT(.value = 5),
    };

    for (size_t index = 0; index < 2 * RTE_DIM(packets); index++) {
        seed_write(&(uint8_t){index % 2 ? AS_IN_REPLAY : CHECKS_ICRC}, 1);
        seed_write_packet(0, packets[index / 2]);
        seed_write_packet(1, packets[index / 2]);
        seed_end();
    }
}

bool target_run(struct bytes input)
{
    static const struct branch children[] = {{0, LID_OF(0), 0, 1}, {1, LID_OF(1), 1, 2}};
    static const struct aggregation_params tree = {
        TREE, 4, TEST_PARTITION, LEVEL, {.port = NO_PORT}, children, RTE_DIM(children)};
    uint8_t choice = take_byte(&input);
    struct error error;

    params->global.infiniband.checks_icrc = !!(choice & CHECKS_ICRC);

    struct rig *rig = rig_start_with(params_copy(params),
                                     (struct rig_options){.cut_through = choice & CUTS_THROUGH,
                                                          .sound_links = choice & HAS_SOUND_LINKS,
                                                          .allocates_frames = true});

    require_done(aggregator_add_tree(rig->pipeline, &tree, &error), &error);

    bool has_sent = traffic_play(rig, input);

    rig_finish(rig);
    return has_sent;
}
