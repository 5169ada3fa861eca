/*
 * Packs fields into a key, the input of a hash or the arguments of a learned entry. A load that
 * spans two recent stores waits until both have reached the cache. So a header's field is read with
 * loads of its own width, and what is gathered is written in the words that its reader loads.
 */
#include <stdlib.h>

#include "p4/engine/listing.h"

HOT_INLINE uint64_t load_field(const uint8_t *from, unsigned bytes)
{
    uint64_t raw = 0;
    uint16_t rest;

    if (bytes != 6) {
        memcpy(&raw, from, bytes);
        return raw;
    }
    memcpy(&rest, from + 4, sizeof(rest));
    return load_raw32(from) | (uint64_t)rest << 32;
}

HOT_INLINE uint64_t arrange(uint64_t raw, bool reverse, unsigned rotation_bits)
{
    if (reverse)
        raw = __builtin_bswap64(raw);
    return raw >> rotation_bits % 64 | raw << -rotation_bits % 64;
}

HOT_INLINE void add_piece(const struct piece *piece, uint64_t word, unsigned bytes, bool reverse,
                          bool is_last)
{
    uint64_t raw = load_field(*piece->base + piece->offset, bytes);

    word = (word & piece->kept_mask) | (arrange(raw, reverse, piece->rotation_bits) & piece->mask);
    memcpy(piece->to, &word, sizeof(word));
    if (!is_last)
        piece[1].run(piece + 1, word);
}

#define EACH_WAY(X, bytes) X(bytes, 0, 0) X(bytes, 0, 1) X(bytes, 1, 0) X(bytes, 1, 1)
#define EACH_PIECE(X) EACH_WAY(X, 1) EACH_WAY(X, 2) EACH_WAY(X, 4) EACH_WAY(X, 6) EACH_WAY(X, 8)

#define DEFINE(bytes, reverse, is_last)                                                       \
    static void add_##bytes##_##reverse##_##is_last(const struct piece *piece, uint64_t word) \
    {                                                                                         \
        add_piece(piece, word, bytes, reverse, is_last);                                      \
    }
EACH_PIECE(DEFINE)

#define LIST(bytes, reverse, is_last) \
    [bytes][reverse][is_last] = add_##bytes##_##reverse##_##is_last,
static piece_function *const functions[9][2][2] = {EACH_PIECE(LIST)};

static void add_nothing(const struct piece *piece __attribute__((unused)),
                        uint64_t word __attribute__((unused)))
{
}

/* Adds a value of at most 8 bytes, which fits in `bytes`, as a piece for each word it is in. */
static struct piece *add_value(struct site *site, struct piece *next, struct place from,
                               uint32_t bytes, bool network_order, bool is_last)
{
    bool reverse = from.network_order != network_order;
    uint32_t skipped_bytes = site->gathered_bytes % 8;
    uint32_t rotation_bits = 0;

    if (reverse)
        rotation_bits = 64 - 8 * (network_order ? bytes : from.bytes);
    else if (network_order)
        rotation_bits = 8 * (from.bytes - bytes);
    rotation_bits = (rotation_bits - 8 * skipped_bytes) % 64;

    uint64_t from_mask = arrange((uint64_t)p4_plan_mask(from.bytes), reverse, rotation_bits);
    uint64_t to_mask = (uint64_t)p4_plan_mask(bytes);
    bool spills = skipped_bytes + bytes > 8;
    unsigned load_bytes = from.network_order && functions[from.bytes][0][0] ? from.bytes : 8;
    struct piece piece = {
        .run = functions[load_bytes][reverse][is_last && !spills],
        .base = from.base,
        .offset = from.offset,
        .to = site->gathered + site->gathered_bytes - skipped_bytes,
        .mask = from_mask & to_mask << 8 * skipped_bytes,
        .kept_mask = skipped_bytes ? UINT64_MAX : 0,
        .rotation_bits = rotation_bits,
    };

    *next++ = piece;
    if (spills) {
        piece.run = functions[load_bytes][reverse][is_last];
        piece.to += 8;
        piece.mask = from_mask & to_mask >> 8 * (8 - skipped_bytes);
        piece.kept_mask = 0;
        *next++ = piece;
    }
    site->gathered_bytes += bytes;
    return next;
}

void gather_prepare(struct listing *listing, struct site *site, const struct p4_plan_list *list)
{
    size_t value_count = 0, total_bytes = 0;

    for (uint32_t i = 0; i < list->count; i++) {
        value_count += (list->items[i].bytes + 7) / 8;
        total_bytes += list->items[i].bytes;
    }
    /* Zeros in front change no CRC that starts from 0, and leave it whole words. */
    if (site->opcode == P4_HASH && site->object == P4_CRC32)
        site->gathered_bytes = -total_bytes % 8;
    site->gathered = calloc(1, site->gathered_bytes + total_bytes + 2 * P4_OVERREAD_BYTES);
    site->pieces = calloc(2 * value_count + 1, sizeof(*site->pieces));
    if (!site->pieces || !site->gathered) {
        listing->out_of_memory = true;
        return;
    }

    struct piece *next = site->pieces;

    next->run = add_nothing;
    for (uint32_t i = 0; i < list->count; i++) {
        const struct p4_plan_item *item = &list->items[i];
        struct place from = p4_layout_place(listing, &item->from);

        if (item->bytes <= 8)
            next = add_value(site, next, from, item->bytes, item->network_order, !--value_count);
        for (uint32_t at = 0; item->bytes > 8 && at < item->bytes; at += 8) {
            struct place part = from;

            part.offset += at;
            part.bytes = item->bytes - at < 8 ? item->bytes - at : 8;
            next = add_value(site, next, part, part.bytes, true, !--value_count);
        }
    }
}
