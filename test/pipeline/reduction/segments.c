#include "test/pipeline/reduction/segments.h"

#include "pipeline/infiniband/crc.h"

#define MAX_CHILDREN 8

struct frame segment_build(struct segment_spec spec)
{
    struct frame frame = {.length = spec.is_empty ? 42 : 46};
    uint8_t *bytes = frame.bytes;

    bytes[0] = LEVEL << 4;
    bytes[1] = LEVEL << 4 | 2;
    store_be16(bytes + 2, SWITCH_LID);
    store_be16(bytes + 4, (uint16_t)(frame.length / 4));
    bytes[8] = spec.kind ? spec.kind : 0xd0;
    store_be16(bytes + 10, spec.pkey ? spec.pkey : 0xffff);
    store_be32(bytes + 12, spec.tree ? spec.tree : TREE);
    store_be32(bytes + 20, (uint32_t)(spec.sequence >> 32));
    store_be32(bytes + 24, (uint32_t)spec.sequence);
    store_be32(bytes + 28, spec.receiver - 1);
    bytes[32] = spec.datatype;
    bytes[33] = spec.op;
    memcpy(bytes + 36, &spec.value, sizeof(spec.value));
    infiniband_seal(bytes, frame.length);
    return frame;
}

struct segment_spec segment_of(const struct sent_frame *sent)
{
    const uint8_t *bytes = sent->bytes;

    REQUIRE(sent->length == 42 || sent->length == 46);
    return (struct segment_spec){
        .sequence = load_be64(bytes + 20),
        .value = sent->length == 46 ? (int32_t)load_raw32(bytes + 36) : 0,
        .receiver = load_be32(bytes + 28) + 1,
        .tree = load_be32(bytes + 12),
        .pkey = load_be16(bytes + 10),
        .kind = bytes[8],
        .op = bytes[33],
        .datatype = bytes[32],
        .is_empty = sent->length == 42,
    };
}

struct rig *start_aggregator(unsigned child_count, bool has_parent, uint32_t slot_count)
{
    struct switch_params *params = params_infiniband(child_count + 2);
    struct branch children[MAX_CHILDREN];
    struct error error;

    params->global.infiniband.lid = SWITCH_LID;
    params->global.infiniband.checks_icrc = true;
    for (unsigned child = 0; child < child_count; child++)
        children[child] = (struct branch){(uint16_t)child, LID_OF(child), child, child + 1};

    struct rig *rig = rig_start_with(
        params,
        (struct rig_options){.cut_through = true, .sound_links = true, .allocates_frames = true});
    const struct aggregation_params tree = {
        .tree = TREE,
        .slot_count = slot_count,
        .partition = TEST_PARTITION,
        .level = LEVEL,
        .parent = {has_parent ? (uint16_t)child_count : NO_PORT, .lid = LID_OF(child_count)},
        .children = children,
        .child_count = child_count,
    };

    rig_wait(rig, SETTLE_PS);
    REQUIRE(aggregator_add_tree(rig->pipeline, &tree, &error));
    return rig;
}
