#include "pipeline/infiniband/credit.h"

#include "pipeline/infiniband/crc.h"

#define OPERAND_NORMAL 0
#define OPERAND_INIT 1
#define FIELD_BITS 12
#define FCCL_AT 2
#define LPCRC_AT 4

void credit_update_encode(const struct credit_update *update, uint8_t bytes[CREDIT_PACKET_BYTES])
{
    unsigned operand = update->is_init ? OPERAND_INIT : OPERAND_NORMAL;

    store_be16(bytes, (uint16_t)(operand << FIELD_BITS | update->fctbs));
    store_be16(bytes + FCCL_AT, (uint16_t)(update->lane << FIELD_BITS | update->fccl));
    store_be16(bytes + LPCRC_AT, __builtin_bswap16(crc16_of(bytes, LPCRC_AT)));
}

enum drop_reason credit_update_decode(const uint8_t bytes[CREDIT_PACKET_BYTES],
                                      struct credit_update *update)
{
    unsigned operand = bytes[0] >> 4;

    *update = (struct credit_update){
        .fctbs = load_be16(bytes) & CREDIT_MASK,
        .fccl = load_be16(bytes + FCCL_AT) & CREDIT_MASK,
        .lane = bytes[FCCL_AT] >> 4,
        .is_init = operand == OPERAND_INIT,
    };
    if (load_be16(bytes + LPCRC_AT) != __builtin_bswap16(crc16_of(bytes, LPCRC_AT)))
        return DROP_LPCRC_ERROR;
    if (operand > OPERAND_INIT)
        return DROP_LINK_HEADER_ERROR;
    return update->lane == MANAGEMENT_LANE ? DROP_VL_UNKNOWN : DROP_NONE;
}

void credit_reset(struct credit *credit)
{
    *credit =
        (struct credit){.size_blocks = credit->size_blocks, .used_blocks = credit->used_blocks};
}

void credit_start_full(struct credit *credit, uint32_t far_size_blocks)
{
    credit_reset(credit);
    credit->heard_init = true;
    credit->told_fccl = credit->promised_blocks = (uint16_t)credit_offer_blocks(credit);
    credit->fccl =
        (uint16_t)(far_size_blocks < MAX_CREDIT_BLOCKS ? far_size_blocks : MAX_CREDIT_BLOCKS);
}

uint32_t credit_hear(struct credit *credit, const struct credit_update *update)
{
    uint32_t missed_blocks = (uint32_t)(update->fctbs - credit->abr) & CREDIT_MASK;

    if (update->is_init) {
        credit->abr = update->fctbs;
        credit->fccl = credit->fctbs;
        credit->owes_init = !credit->heard_init || credit->last_heard_init;
        credit->heard_init = credit->last_heard_init = credit->owes_normal = true;
        return 0;
    }
    if (!credit->heard_init)
        return 0;
    credit->owes_init = credit->last_heard_init = false;
    credit->fccl = update->fccl;
    credit_pass(credit, missed_blocks);
    return missed_blocks <= MAX_CREDIT_BLOCKS ? missed_blocks : 0;
}

struct credit_update credit_tell(struct credit *credit, unsigned lane)
{
    uint16_t offer_blocks = (uint16_t)credit_offer_blocks(credit);
    struct credit_update update = {
        .fctbs = credit->fctbs,
        .fccl = (credit->abr + offer_blocks) & CREDIT_MASK,
        .lane = (uint8_t)lane,
        .is_init = !credit->heard_init || credit->owes_init,
    };

    credit->owes_init = false;
    if (!update.is_init) {
        credit->owes_normal = false;
        credit->promised_blocks = offer_blocks;
        credit->told_fccl = update.fccl;
    }
    return update;
}
