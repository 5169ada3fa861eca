/* Frames for a host's NIC, while it writes to, sends to and reads from another. */
#include "test/fuzz/fuzz.h"
#include "test/pipeline/nic/net.h"

#define CHOICE_COUNT 16
#define MAX_FRAMES 64
#define MESSAGE_BYTES (UINT64_C(6) * MTU)

static struct net *start(uint8_t choice)
{
    struct net *net = net_start(net_params(choice % 2, choice / 2 % 4), 1 + choice / 8 % 2);

    net_make_gullible(net, 0);
    net_make_gullible(net, 1);
    for (enum operation operation = 0; operation <= OPERATION_READ; operation++)
        net_flow(net, operation, MESSAGE_BYTES);
    return net;
}

void target_start(void)
{
}

/* One frame of each opcode that a real exchange has. */
void target_sow(void)
{
    for (uint8_t choice = 0; choice < CHOICE_COUNT; choice++) {
        struct net *net = start(choice);
        bool is_sown[UINT8_MAX + 1] = {0};

        net_run(net);
        seed_write(&choice, 1);
        for (const struct seen *frame = net->seen; frame < net->seen + net->seen_count; frame++) {
            if (is_sown[frame->opcode])
                continue;
            is_sown[frame->opcode] = true;
            seed_write((uint8_t[]){frame->host ? 0 : 1, 1}, 2);
            seed_write(frame->bytes, frame->stored);
            seed_write_text(PART_END);
        }
        seed_end();
        net_finish(net);
    }
}

/* Its length is what its IP header says, and its destination MAC and checksum are made right. */
static void inject(struct net *net, unsigned host, struct bytes content)
{
    struct seen frame = {.stored = (uint32_t)RTE_MIN(content.length, (size_t)KEPT_BYTES)};

    memcpy(frame.bytes, content.data, frame.stored);
    frame.length = RTE_MAX(frame.stored, AT_IP + (uint32_t)load_be16(frame.bytes + AT_IP + 2));
    if (load_be16(frame.bytes + ETHERNET_TYPE_AT) == TYPE_IPV4) {
        frame.bytes[5] = (uint8_t)host;
        store_be16(frame.bytes + AT_IP + 10, 0);
        store_be16(frame.bytes + AT_IP + 10, ipv4_header_checksum(frame.bytes + AT_IP));
    }
    net_inject(net, host, &frame);
}

bool target_run(struct bytes input)
{
    struct net *net = start(take_byte(&input));
    struct bytes part;

    for (unsigned count = 0; count < MAX_FRAMES && take_part(&input, &part); count++) {
        unsigned host = take_byte(&part) % 2;

        net_run_until(net, net->now_ps + take_byte(&part) * US / 4);
        inject(net, host, part);
    }
    net_run_until(net, net->now_ps + 100 * US);

    bool has_taken_all = !nic_port_counters(net->hosts[1].nic, 0).rx_ignored;

    net_finish(net);
    return has_taken_all;
}
