#include "tools/sim/fabric/reduction/vectors.h"

#include "pipeline/base/random.h"

#define WORD_BYTES 8

/* Floats have any sign and digits, and sixteen exponents, so that the order of a sum shows. */
#define FLOAT32_DRAWN UINT64_C(0x87ffffff87ffffff)
#define FLOAT32_SET UINT64_C(0x3800000038000000)
#define BFLOAT16_DRAWN UINT64_C(0x87ff87ff87ff87ff)
#define BFLOAT16_SET UINT64_C(0x3800380038003800)

/* A reduce-scatter has a part for each rank, which no segment straddles. */
static uint32_t part_count(const struct collective *collective)
{
    return collective->pattern == PATTERN_REDUCE_SCATTER ? collective->rank_count : 1;
}

/* The first parts have an element more than the rest, if they do not come out even. */
static uint64_t part_offset_bytes(const struct collective *collective, uint64_t part)
{
    uint32_t element_bytes = datatype_bytes(collective->datatype), parts = part_count(collective);
    uint64_t elements = collective->size_bytes / element_bytes;

    return (part * (elements / parts) + (part < elements % parts ? part : elements % parts)) *
           element_bytes;
}

static uint64_t pieces_per_part(const struct collective *collective)
{
    uint64_t bytes = part_offset_bytes(collective, 1);

    return bytes ? (bytes - 1) / collective->segment_bytes + 1 : 1;
}

uint64_t collective_piece_count(const struct collective *collective)
{
    return part_count(collective) * pieces_per_part(collective);
}

struct piece collective_piece(const struct collective *collective, uint64_t index)
{
    uint64_t pieces = pieces_per_part(collective), part = index / pieces;
    uint64_t offset_bytes =
        part_offset_bytes(collective, part) + index % pieces * collective->segment_bytes;
    uint64_t left_bytes = part_offset_bytes(collective, part + 1) - offset_bytes;
    bool is_for_all =
        collective->pattern == PATTERN_ALL_REDUCE || collective->pattern == PATTERN_BARRIER;

    return (struct piece){
        offset_bytes,
        left_bytes < collective->segment_bytes ? (uint32_t)left_bytes : collective->segment_bytes,
        is_for_all ? EVERY_RANK : (uint32_t)part,
    };
}

/* A word depends only on where it is, so a vector is the same however it is cut. */
void collective_draw(const struct collective *collective, uint32_t rank, struct piece piece,
                     uint8_t *data)
{
    uint64_t words[MAX_SEGMENT_BYTES / WORD_BYTES + 1], drawn = UINT64_MAX, set = 0;
    uint32_t skipped_bytes = piece.offset_bytes % WORD_BYTES;
    struct random random = random_make(collective->key, rank);

    if (collective->datatype == DATATYPE_FLOAT32 || collective->datatype == DATATYPE_BFLOAT16) {
        drawn = collective->datatype == DATATYPE_FLOAT32 ? FLOAT32_DRAWN : BFLOAT16_DRAWN;
        set = collective->datatype == DATATYPE_FLOAT32 ? FLOAT32_SET : BFLOAT16_SET;
    }
    random_skip(&random, piece.offset_bytes / WORD_BYTES);
    for (size_t word = 0; word * WORD_BYTES < skipped_bytes + piece.bytes; word++)
        words[word] = (random_next(&random) & drawn) | set;
    memcpy(data, (uint8_t *)words + skipped_bytes, piece.bytes);
}

/* Takes the hosts in the order of their places, and carries each sum up as it is finished. */
void collective_work_out(const struct collective *collective, const struct tree *tree,
                         struct piece piece, uint8_t *room, uint8_t *result)
{
    for (uint32_t place = 0; place < collective->rank_count; place++) {
        uint32_t index = tree->vertex_of_place[place];
        uint8_t *own = room + (size_t)tree->vertices[index].depth * collective->segment_bytes;

        collective_draw(collective, tree->rank_of_place[place], piece, own);
        for (; index; index = tree->vertices[index].parent, own -= collective->segment_bytes) {
            const struct vertex *parent = &tree->vertices[tree->vertices[index].parent];

            if (index == parent->first_child)
                memcpy(own - collective->segment_bytes, own, piece.bytes);
            else
                reduction_combine(collective->datatype, collective->op,
                                  own - collective->segment_bytes, own, piece.bytes);
            if (index + 1 < parent->first_child + parent->child_count)
                break;
        }
    }
    memcpy(result, room, piece.bytes);
}
