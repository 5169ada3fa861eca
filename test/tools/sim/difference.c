#include "tools/sim/gate/difference.h"

#include <stdlib.h>
#include <string.h>

#include "pipeline/base/random.h"
#include "test/support/unit.h"

#define FRAME_BYTES 120
#define ETHERNET "020000000001020000000002"
#define ADDRESSES6 "fd000000000000000000000000000001fd000000000000000000000000000002"

/* The rest of each is zeros. */
static const struct sample {
    enum capture_kind kind;
    uint32_t bytes;
    const char *hex;
} samples[] = {
    {CAPTURE_ETHERNET, 120,
     ETHERNET "8100000108004500006000000000401100000a0000010a000002c00012b7004c00000a"},
    {CAPTURE_ETHERNET, 90,
     ETHERNET "08004600004c00000000400600000a0000010a0000020101010000010002000000000000000060"},
    {CAPTURE_ETHERNET, 100, ETHERNET "86dd60000000002e0040" ADDRESSES6 "3a00"},
    {CAPTURE_ETHERNET, 100, ETHERNET "86dd60000000002e1140" ADDRESSES6 "c00012b7002e000011"},
    {CAPTURE_ETHERNET, 60, ETHERNET "0806"},
    {CAPTURE_ETHERNET, 60, ETHERNET "88080101"},
    {CAPTURE_ETHERNET, 60, ETHERNET "88080001"},
    {CAPTURE_INFINIBAND, 6, ""},
    {CAPTURE_INFINIBAND, 50, "00020002000c000164"},
    {CAPTURE_INFINIBAND, 110, "00030002001b0001"},
};

static struct capture_frame frame_of(const struct sample *sample, uint8_t bytes[FRAME_BYTES])
{
    memset(bytes, 0, FRAME_BYTES);
    for (size_t at = 0; sample->hex[2 * at]; at++)
        bytes[at] =
            (uint8_t)strtoul((char[]){sample->hex[2 * at], sample->hex[2 * at + 1], 0}, NULL, 16);
    return (struct capture_frame){0, bytes, sample->bytes, sample->bytes};
}

/* Each bit must be some field's: with all ignored nothing differs, and else a field is named. */
static void check_flip(const struct sample *sample, unsigned bit, const struct leniency *all)
{
    static const struct leniency none;
    uint8_t own[FRAME_BYTES];
    uint8_t theirs[FRAME_BYTES];
    struct capture_frame actual = frame_of(sample, own);
    struct capture_frame golden = frame_of(sample, theirs);
    char text[1024] = "";
    FILE *out = fmemopen(text, sizeof(text), "w");

    own[bit / 8] ^= 0x80 >> bit % 8;
    REQUIRE(out);
    CHECK(frames_differ(&actual, &golden, sample->kind, &none, out));
    REQUIRE(fclose(out) == 0);
    CHECK_CONTAINS(text, "; the golden has ");
    CHECK(!frames_differ(&actual, &golden, sample->kind, all, NULL));
}

TEST(every_bit_of_every_header_is_some_fields)
{
    struct leniency all = {.skips_flow_control = false};

    memset(all.tolerances, 0xff, sizeof(all.tolerances));
    for (size_t index = 0; index < sizeof(samples) / sizeof(samples[0]); index++)
        for (unsigned bit = 0; bit < 8 * samples[index].bytes; bit++)
            check_flip(&samples[index], bit, &all);
}

TEST(the_layers_of_any_bytes_cover_the_frame_with_no_gap)
{
    struct random random = random_make(1, 0);

    for (unsigned round = 0; round < 50000; round++) {
        const struct sample *sample = &samples[round % (sizeof(samples) / sizeof(samples[0]))];
        uint8_t bytes[FRAME_BYTES];
        struct capture_frame frame = frame_of(sample, bytes);
        struct layer layers[MAX_LAYERS];
        uint32_t end = 0;

        for (unsigned count = 0; count < 3; count++)
            bytes[random_below(&random, 64)] = (uint8_t)random_next(&random);
        frame.frame_bytes = 1 + random_below(&random, FRAME_BYTES);
        frame.stored_bytes = 1 + random_below(&random, frame.frame_bytes);

        /* Of just this size, for a sanitizer to guard. */
        uint8_t *stored = malloc(frame.stored_bytes);

        REQUIRE(stored);
        frame.data = memcpy(stored, bytes, frame.stored_bytes);

        size_t count = frame_layers(&frame, sample->kind, layers);

        free(stored);
        for (size_t index = 0; index < count; end += layers[index++].bytes)
            REQUIRE(layers[index].at == end &&
                    (!index || layers[index].kind >= layers[index - 1].kind));
        REQUIRE(end == frame.frame_bytes);
    }
}
