/* Holds rte_acl and the search from the top to each other, so this program starts an EAL. */
#include <ftw.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

#include <rte_eal.h>
#include <rte_malloc.h>

#include "pipeline/acl/dpdk.h"
#include "test/pipeline/rig/seeds.h"
#include "test/pipeline/rig/setup.h"
#include "test/support/unit.h"

#define FIELD(name)                                                         \
    {                                                                       \
        offsetof(struct acl_key, name), sizeof(((struct acl_key *)0)->name) \
    }

static const struct {
    size_t offset;
    size_t bytes;
} FIELDS[] = {
    FIELD(flags),      FIELD(destination_mac), FIELD(source_mac),  FIELD(ethertype),
    FIELD(tci),        FIELD(protocol),        FIELD(tos),         FIELD(ttl),
    FIELD(tcp_flags),  FIELD(source),          FIELD(destination), FIELD(opcode),
    FIELD(queue_pair),
};

static void randomize(struct random *random, void *bytes, size_t count)
{
    for (size_t at = 0; at < count; at++)
        ((uint8_t *)bytes)[at] = (uint8_t)ONE_OF(random, 0, 1, 0xff, random_next(random));
}

/* A few fields, each whole, by prefix or under any mask; and values with bits outside it. */
static void choose_match(struct random *random, struct acl_match_params *match)
{
    randomize(random, &match->value, sizeof(match->value));
    for (unsigned left = random_between(random, 2, 4); left > 0; left--) {
        unsigned field = random_below(random, sizeof(FIELDS) / sizeof(FIELDS[0]));
        uint8_t *mask = (uint8_t *)&match->mask + FIELDS[field].offset;
        uint32_t bits = 8 * (uint32_t)FIELDS[field].bytes;
        uint64_t length = ONE_OF(random, bits, random_between(random, 1, bits));

        for (unsigned bit = 0; bit < length; bit++)
            mask[bit / 8] |= 0x80 >> bit % 8;
        if (one_in(random, 8))
            mask[0] = (uint8_t)random_next(random);
    }
    for (unsigned end = 0; end < 2; end++)
        if (one_in(random, 4)) {
            match->first_ports[end] = (uint16_t)random_next(random);
            match->last_ports[end] =
                (uint16_t)ONE_OF(random, match->first_ports[end],
                                 random_between(random, match->first_ports[end], UINT16_MAX));
        }
}

/* A key that fits the match, or misses it by one bit or one port. */
static struct acl_key key_near(struct random *random, const struct acl_match_params *match)
{
    const uint8_t *value = (const uint8_t *)&match->value, *mask = (const uint8_t *)&match->mask;
    struct acl_key key;
    uint8_t *bytes = (uint8_t *)&key;

    for (size_t at = 0; at < sizeof(key); at++)
        bytes[at] = (uint8_t)((value[at] & mask[at]) | (random_next(random) & ~mask[at]));
    for (unsigned end = 0; end < 2; end++) {
        uint32_t first = match->first_ports[end], last = match->last_ports[end];

        write_number(key.ports[end], 2,
                     ONE_OF(random, first, last, first - 1, last + 1, (first + last) / 2));
    }
    if (one_in(random, 2))
        bytes[random_below(random, sizeof(key))] ^= 1U << random_below(random, 8);
    return key;
}

static void check_agreement(struct random *random, struct switch_params *params, bool is_built,
                            unsigned bursts)
{
    struct error error = {0};
    struct plan *slow = plan_build(params_copy(params), &error);
    struct plan *fast = plan_build(params, &error);
    unsigned fitted = 0;

    REQUIRE(slow && fast);
    if (!CHECK_EQUAL(plan_speed_up_acls(fast, acl_dpdk_engine(), &error), is_built))
        printf("%s\n", error.message);
    if (!is_built)
        CHECK_CONTAINS(error.message, "acl tangle is searched rule by rule");
    for (unsigned burst = 0; burst < bursts; burst++) {
        uint16_t list = (uint16_t)random_between(random, 1, params->acl_count);
        const struct acl_params *acl = &params->acls[list - 1];
        const struct acl_match_params *matches = params->acl_matches + acl->first_match;
        unsigned count = random_between(random, 1, BURST_PACKETS);
        struct acl_key keys[BURST_PACKETS];
        uint32_t expected[BURST_PACKETS], found[BURST_PACKETS];

        for (unsigned i = 0; i < count; i++)
            keys[i] = key_near(random, &matches[random_below(random, acl->match_count)]);
        acl_find_rules(slow, list, keys, expected, count);
        acl_find_rules(fast, list, keys, found, count);
        for (unsigned i = 0; i < count; i++) {
            REQUIRE(CHECK_EQUAL(found[i], expected[i]));
            fitted += found[i] != ACL_NO_RULE;
        }
    }
    CHECK(fitted > bursts);
    plan_free(slow);
    plan_free(fast);
}

static void agrees_on_random_rules(struct random *random)
{
    struct switch_params *params = params_bridge(1);

    for (unsigned list = 0; list < 2; list++) {
        params_add_acl(params, list ? "second" : "first");
        for (unsigned rule = 0; rule < acl_dpdk_engine()->least_matches + 8 * list; rule++)
            choose_match(random, !rule || one_in(random, 2) ? params_add_rule(params, DENY(rule))
                                                            : params_add_match(params));
    }
    check_agreement(random, params, true, 500);
}

/* As people write them: two IPv4 prefixes, a protocol, and a port or a range of them. */
static void agrees_on_a_long_list(struct random *random)
{
    struct switch_params *params = params_bridge(1);

    params_add_acl(params, "long");
    for (unsigned rule = 0; rule < 2000; rule++) {
        struct acl_match_params *match = params_add_rule(params, DENY(rule));

        match->value.flags = match->mask.flags = ACL_IPV4 | ACL_PORTS;
        match->value.protocol = (uint8_t)ONE_OF(random, IPPROTO_TCP, IPPROTO_UDP);
        match->mask.protocol = 0xff;
        write_number(match->value.source, 4, 0x0a000000 | random_below(random, 1 << 24));
        write_number(match->value.destination, 4, 0x0a000000 | random_below(random, 1 << 24));
        write_number(match->mask.source, 4, UINT32_MAX << ONE_OF(random, 0, 8, 12, 16));
        write_number(match->mask.destination, 4, UINT32_MAX << ONE_OF(random, 0, 8));
        match->first_ports[1] = (uint16_t)random_below(random, 5000);
        match->last_ports[1] = (uint16_t)(match->first_ports[1] + ONE_OF(random, 0, 0, 1000));
    }
    check_agreement(random, params, true, 100);
}

/* The EAL's memory is taken first, as a full buffer might take it. */
static void works_when_nothing_can_be_built(struct random *random)
{
    struct switch_params *params = params_bridge(1);
    void *taken[256];
    unsigned count = 0;

    params_add_acl(params, "tangle");
    for (unsigned rule = 0; rule < 40; rule++)
        choose_match(random, params_add_rule(params, DENY(rule)));
    for (size_t bytes = 64 << 20; bytes >= 4096; bytes /= 2)
        while (count < 256 && (taken[count] = rte_malloc(NULL, bytes, 0)))
            count++;
    check_agreement(random, params, false, 50);
    while (count)
        rte_free(taken[--count]);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

TEST(rte_acl_finds_the_rule_that_a_search_from_the_top_does)
{
    char *arguments[] = {"test",           "--no-huge", "--no-pci", "--no-shconf",
                         "--no-telemetry", "-m",        "256",      "--log-level=critical"};

    /* The EAL makes a folder even when it shares nothing. */
    char folder[] = "/tmp/sluice-test-XXXXXX";

    REQUIRE(mkdtemp(folder) && setenv("RUNTIME_DIRECTORY", folder, 1) == 0);
    REQUIRE(rte_eal_init(sizeof(arguments) / sizeof(arguments[0]), arguments) >= 0);
    for_each_seed(8, agrees_on_random_rules);
    for_each_seed(1, agrees_on_a_long_list);
    for_each_seed(1, works_when_nothing_can_be_built);
    CHECK_EQUAL(rte_eal_cleanup(), 0);
    CHECK_EQUAL(nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS), 0);
}
