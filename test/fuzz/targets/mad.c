/* Management datagrams: requests to the agents and the manager, and false answers to the manager.
 */
#include <stdlib.h>

#include "control/subnet/mad_packet.h"
#include "pipeline/pipeline.h"
#include "test/control/subnet/manager/rig.h"
#include "test/fuzz/fuzz.h"
#include "tools/sim/serve/path_records.h"

/* What a part of the input is, by its first byte. The second names a node. */
enum step {
    STEP_SEND,    /* a destination LID and the start of a MAD */
    STEP_FALSIFY, /* in place of the node, which answer from now; an offset; its new bytes */
    STEP_SWEEP,
    STEP_COUNT,
};

#define MAX_STEPS 16
#define SWITCH_COUNT 3

static struct {
    bool (*receive)(void *context, const struct mad *mad); /* the rig's */
    struct bytes bytes;
    unsigned answers_before;
    uint8_t offset;
} falsehood;

static bool receive_falsely(void *context, const struct mad *mad)
{
    struct mad heard = *mad;
    size_t room = MAD_BYTES - (size_t)falsehood.offset;

    if (falsehood.bytes.length && falsehood.answers_before-- == 0) {
        memcpy(heard.bytes + falsehood.offset, falsehood.bytes.data,
               RTE_MIN(falsehood.bytes.length, room));
        falsehood.bytes.length = 0;
    }
    return falsehood.receive(context, &heard);
}

void target_start(void)
{
}

static void sow_request(uint8_t class, uint8_t method, uint16_t attribute)
{
    struct mad mad = {.header = {1, class, class == UMAD_CLASS_SUBN_ADM ? 2 : 1, method,
                                 .attr_id = htobe16(attribute)}};
    bool is_directed = class == UMAD_CLASS_SUBN_DIRECTED_ROUTE;

    mad.smp.dr_slid = mad.smp.dr_dlid = is_directed ? PERMISSIVE_LID : 0;
    mad.smp.hop_cnt = mad.smp.initial_path[1] = is_directed;
    seed_write((uint8_t[]){STEP_SWEEP, 0}, 2);
    seed_write_text(PART_END);
    seed_write((uint8_t[]){STEP_SEND, 4, is_directed ? 0xff : 0, is_directed ? 0xff : 1}, 4);
    seed_write(mad.bytes, MAD_BYTES);
    seed_end();
}

void target_sow(void)
{
    static const uint16_t attributes[] = {
        UMAD_SM_ATTR_NODE_INFO,  UMAD_SM_ATTR_SWITCH_INFO, UMAD_SM_ATTR_PORT_INFO,
        UMAD_SM_ATTR_PKEY_TABLE, UMAD_SM_ATTR_SLVL_TABLE,  UMAD_SM_ATTR_VL_ARB_TABLE,
        UMAD_SM_ATTR_LINEAR_FT,  UMAD_SM_ATTR_MCAST_FT,    UMAD_SM_ATTR_SM_INFO,
        ATTR_PORT_GROUP,         ATTR_GROUP_TABLE,
    };

    for (size_t index = 0; index < RTE_DIM(attributes); index++) {
        sow_request(UMAD_CLASS_SUBN_DIRECTED_ROUTE, UMAD_METHOD_GET, attributes[index]);
        sow_request(UMAD_CLASS_SUBN_LID_ROUTED, UMAD_METHOD_SET, attributes[index]);
    }
    sow_request(UMAD_CLASS_SUBN_LID_ROUTED, UMAD_METHOD_TRAP, UMAD_ATTR_NOTICE);
    sow_request(UMAD_CLASS_PERF_MGMT, UMAD_METHOD_SET, IB_GSI_PORT_COUNTERS);
    sow_request(UMAD_CLASS_SUBN_ADM, UMAD_SA_METHOD_GET_TABLE, UMAD_SA_ATTR_PATH_REC);
    for (uint8_t answer = 0; answer < 200; answer += 10) {
        seed_write((uint8_t[]){STEP_FALSIFY, answer, offsetof(struct umad_smp, data), 1, 1, 2}, 6);
        seed_end();
    }
}

static void send_mad(struct rig *rig, uint32_t node, struct bytes part)
{
    struct mad mad = {.dlid = (uint16_t)(take_byte(&part) << 8)};
    uint8_t packet[MAD_PACKET_BYTES] = {0};
    size_t answer_bytes;

    mad.dlid |= take_byte(&part);
    memcpy(mad.bytes, part.data, RTE_MIN(part.length, sizeof(mad.bytes)));
    if (mad.header.mgmt_class == UMAD_CLASS_SUBN_ADM)
        free(path_records_answer(rig->subnet, &mad, &answer_bytes));
    (void)subnet_send(rig->subnet, node, &mad);
    memcpy(packet, part.data, RTE_MIN(part.length, sizeof(packet)));
    (void)mad_from_packet(&mad, packet);
}

static void take_step(struct rig *rig, struct rig_manager *manager, struct bytes part)
{
    enum step step = take_byte(&part) % STEP_COUNT;
    uint8_t node = take_byte(&part);

    if (step == STEP_SEND) {
        send_mad(rig, node % rig->count, part);
    } else if (step == STEP_FALSIFY) {
        falsehood.answers_before = node;
        falsehood.offset = take_byte(&part);
        falsehood.bytes = part;
    } else {
        manager_notice_link(manager->manager);
        rig_run(rig, PS_PER_S);
    }
}

/* Whatever has been set, a pipeline can be made of each switch. */
static void check_switches(struct rig *rig)
{
    struct error error;

    for (uint32_t node = 0; node < SWITCH_COUNT; node++)
        require_done(node_write_params(rig_node(rig, node), rig->params, &error) &&
                         params_check(rig->params, &error),
                     &error);
}

bool target_run(struct bytes input)
{
    struct rig *rig = rig_create();
    struct bytes part;

    rig_add_leaf_spine(rig, SWITCH_COUNT - 1, 1, 1);

    struct rig_manager *manager = rig_start(rig, SWITCH_COUNT, "sweep_interval = off");
    json_t *description = json_object();

    falsehood.receive = manager->client.receive;
    falsehood.bytes.length = 0;
    manager->client.receive = receive_falsely;
    for (unsigned count = 0; count < MAX_STEPS && take_part(&input, &part); count++)
        take_step(rig, manager, part);
    rig_run(rig, PS_PER_S);
    check_switches(rig);
    REQUIRE(manager_describe(manager->manager, description));
    json_decref(description);

    bool is_whole = rig_unreachable_pairs(rig) == 0;

    rig_free(rig);
    return is_whole;
}
