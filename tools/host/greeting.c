#include "tools/host/greeting.h"

#include "tools/host/port.h"

/* They follow those of enum roce_opcode that are Sluice's own. */
#define OPCODE_REQUEST 0xc4
#define OPCODE_ANSWER 0xc5

enum {
    KIND_AT = 0,
    VERDICT_AT = 1,
    OPERATION_AT = 2,
    DSCP_AT = 3,
    TRANSPORT_AT = 4,
    COMPLETE_AT = 5,
    PAYLOAD_AT = 6,
    ASKED_AT = 8,
    RTT_AT = 16,
    LIMIT_AT = 24,
    PLACED_AT = 32,
    GREETING_BYTES = 40,
};

static void store_number(uint8_t *at, uint64_t number)
{
    store_be32(at, (uint32_t)(number >> 32));
    store_be32(at + sizeof(uint32_t), (uint32_t)number);
}

void greeting_send(struct host *host, const struct greeting *greeting)
{
    const struct queue_pair_params *params = &greeting->params;
    struct frame_head head = {
        .peer_address = params->peer_address,
        .source_port = params->source_port,
        .tos = (uint8_t)(host->params.signal_dscp << 2),
        .opcode = greeting->is_answer ? OPCODE_ANSWER : OPCODE_REQUEST,
        .queue_pair = params->number,
        .psn = params->first_psn,
    };
    struct packet *packet = frame_make(host->nic, 0, &head, GREETING_BYTES, 0);

    if (!packet)
        return;

    uint8_t *body = frame_body(packet);

    body[KIND_AT] = greeting->kind;
    body[VERDICT_AT] = greeting->verdict;
    body[OPERATION_AT] = params->operation;
    body[DSCP_AT] = params->dscp;
    body[TRANSPORT_AT] = host->params.transport;
    body[COMPLETE_AT] = greeting->is_complete;
    store_be16(body + PAYLOAD_AT, (uint16_t)host->params.payload_bytes);
    store_number(body + ASKED_AT, greeting->asked_ps);
    store_number(body + RTT_AT, params->base_rtt_ps);
    store_number(body + LIMIT_AT, params->limit_bps);
    store_number(body + PLACED_AT, greeting->placed_bytes);
    port_route(host, packet);
}

static bool is_sound(const struct greeting *greeting)
{
    const struct queue_pair_params *params = &greeting->params;

    return greeting->kind <= GREETING_CLOSE && greeting->verdict < VERDICT_COUNT &&
           greeting->transport <= TRANSPORT_SELECTIVE && greeting->placed_bytes <= INT64_MAX &&
           params->number >= MIN_QUEUE_PAIR && params->number <= MAX_QUEUE_PAIR &&
           params->operation <= OPERATION_READ && params->dscp < DSCP_COUNT &&
           params->base_rtt_ps <= LONGEST_RTT_PS &&
           (!params->limit_bps || params->limit_bps >= LEAST_FLOW_BPS);
}

bool greeting_read(const struct heard *heard, struct greeting *greeting)
{
    const struct frame_head *head = &heard->head;
    const uint8_t *body = heard->body;

    if ((head->opcode != OPCODE_REQUEST && head->opcode != OPCODE_ANSWER) ||
        !heard_has(heard, GREETING_BYTES))
        return false;
    *greeting = (struct greeting){
        .is_answer = head->opcode == OPCODE_ANSWER,
        .kind = body[KIND_AT],
        .verdict = body[VERDICT_AT],
        .is_complete = body[COMPLETE_AT],
        .asked_ps = load_be64(body + ASKED_AT),
        .placed_bytes = load_be64(body + PLACED_AT),
        .params = {.number = head->queue_pair,
                   .peer_address = head->peer_address,
                   .operation = body[OPERATION_AT],
                   .dscp = body[DSCP_AT],
                   .source_port = head->source_port,
                   .first_psn = head->psn,
                   .base_rtt_ps = load_be64(body + RTT_AT),
                   .limit_bps = load_be64(body + LIMIT_AT)},
        .payload_bytes = load_be16(body + PAYLOAD_AT),
        .transport = body[TRANSPORT_AT],
    };
    return is_sound(greeting);
}
