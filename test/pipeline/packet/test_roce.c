#include "pipeline/packet/roce.h"
#include "test/pipeline/rig/frames.h"
#include "test/support/unit.h"

/* Captured from a ConnectX-4 Lx. */
#define CNP_TO_BTH "45c2003c718c4000401191610a0011010a001201000012b700280000"
#define CNP_BODY "00000000000000000000000000000000"

static void check_sealed(const char *hex, uint32_t bth_at)
{
    struct frame expected = frame_from_hex(hex), packet = expected;

    memset(packet.bytes + packet.length - ROCE_ICRC_BYTES, 0x5a, ROCE_ICRC_BYTES);
    roce_seal(packet.bytes, packet.length, bth_at);
    CHECK(memcmp(packet.bytes, expected.bytes, expected.length) == 0);
}

TEST(a_seal_is_the_icrc_that_real_nics_send)
{
    check_sealed(CNP_TO_BTH "8100ffff4000011800000000" CNP_BODY "82fd002a", 28);
    check_sealed("4500003cbe10400040118a4bc0a83881c0a83883df9412b700280000"
                 "0c00ffff000000118054cb6300007fee260fb000000002b80001000008c6154a",
                 28);
    check_sealed("450200300000400040112d60c0a84606c0a84604004812b7001c0000"
                 "1140ffff000000450000000006000001259cc216",
                 28);
    check_sealed("6e21face002c11ff2022000000000000000000000000102320230000000000000000000000001024"
                 "c00012b7002ce7c52460ffff000000d300cf1710"
                 "4630818be28935d90e9a95505401be885e5000003e5b743b",
                 48);
}

TEST(a_seal_covers_the_adaptive_mark_but_nothing_that_a_router_changes)
{
    check_sealed("45c3003c718c40003f1192600a0011010a001201000012b700281234"
                 "8100ffffc000011800000000" CNP_BODY "82fd002a",
                 28);
    check_sealed(CNP_TO_BTH "8100ffff4000011840000000" CNP_BODY "945df81f", 28);
}

TEST(a_seal_of_any_length_is_the_crc_worked_out_bit_by_bit)
{
    for (uint32_t bytes = 44; bytes < 4200; bytes += bytes < 400 ? 1 : 379) {
        struct frame frame = FRAME(.to = 1, .length = IP_AT + bytes);
        uint8_t *ip = frame.bytes + IP_AT;
        uint32_t crc = UINT32_MAX;

        roce_seal(ip, bytes, 28);
        ip[1] = ip[8] = ip[10] = ip[11] = ip[26] = ip[27] = ip[32] = UINT8_MAX;
        memset(ip - 8, UINT8_MAX, 8);
        for (const uint8_t *byte = ip - 8; byte < ip + bytes - 4; byte++) {
            crc ^= *byte;
            for (unsigned bit = 0; bit < 8; bit++)
                crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
        }
        CHECK_EQUAL(read_number(ip + bytes - 4, 4), __builtin_bswap32(~crc));
    }
}
