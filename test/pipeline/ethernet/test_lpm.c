#include <stdlib.h>

#include "test/pipeline/ethernet/random_rules.h"
#include "test/pipeline/rig/outcome.h"

static bool matches(const struct ip_prefix *prefix, const struct ip_address *address)
{
    for (unsigned bit = 0; bit < prefix->length; bit++)
        if ((prefix->address.bytes[bit / 8] ^ address->bytes[bit / 8]) & 0x80 >> bit % 8)
            return false;
    return true;
}

static uint32_t scan(const struct lpm_rule *rules, uint32_t count, const struct ip_address *address)
{
    const struct lpm_rule *best = NULL;

    for (uint32_t i = 0; i < count; i++)
        if ((!best || rules[i].prefix.length > best->prefix.length) &&
            matches(&rules[i].prefix, address))
            best = &rules[i];
    return best ? best->value : LPM_MISS;
}

static void agrees_with_a_scan(struct random *random)
{
    uint8_t family = one_in(random, 2) ? IP_V4 : IP_V6;
    uint32_t count = random_between(random, 1, (uint32_t)ONE_OF(random, 3, 30, 30, 600));
    struct lpm_rule *rules = random_rules(random, family, count);
    struct lpm lpm;

    /* Equal values let runs of leaves merge. */
    if (one_in(random, 3))
        for (uint32_t i = 0; i < count; i++)
            rules[i].value = LPM_MAX_VALUE - i % 2;
    REQUIRE(lpm_build(&lpm, family, rules, count));
    for (unsigned i = 0; i < 300; i++) {
        struct ip_address address = random_probe(random, rules, count);

        REQUIRE(lpm_find_address(&lpm, &address) == scan(rules, count, &address));
    }
    lpm_free(&lpm);
    free(rules);
}

TEST(lookups_agree_with_a_linear_scan)
{
    for_each_seed(300, agrees_with_a_scan);
}

/* A program's tables keep keys of any width as IPv6 rules. */
static void agrees_for_short_keys(struct random *random)
{
    uint32_t count = random_between(random, 1, 30);
    struct lpm_rule *rules = random_rules(random, IP_V6, count);
    struct lpm lpm;

    for (uint32_t i = 0; i < count; i++)
        rules[i].prefix.length /= 2;
    REQUIRE(lpm_build(&lpm, IP_V6, rules, count));
    for (unsigned i = 0; i < 100; i++) {
        struct ip_address address = random_probe(random, rules, count);

        REQUIRE(lpm_find(&lpm, load_be64(address.bytes), 0, false) == scan(rules, count, &address));
    }
    lpm_free(&lpm);
    free(rules);
}

TEST(rules_of_up_to_64_bits_need_only_one_word_of_an_address)
{
    for_each_seed(100, agrees_for_short_keys);
}

TEST(a_table_without_rules_of_its_family_always_misses)
{
    struct lpm_rule rule = {prefix_of("::/0"), 1};
    struct lpm lpm;

    for (uint32_t count = 0; count <= 1; count++) {
        REQUIRE(lpm_build(&lpm, IP_V4, &rule, count));
        CHECK_EQUAL(lpm_find_v4(&lpm, ip_of("0.0.0.0").bytes), LPM_MISS);
        CHECK_EQUAL(lpm_find_v4(&lpm, ip_of("255.255.255.255").bytes), LPM_MISS);
        lpm_free(&lpm);
    }
}

/* Route n is 32.0.0.0/24 or 2000::/48 plus 3n, so a gap lies on either side of it. */
static struct ip_prefix numbered_prefix(uint32_t number)
{
    struct ip_prefix prefix = {.address.family = number % 4 ? IP_V4 : IP_V6};

    prefix.length = number % 4 ? 24 : 48;
    write_number(prefix.address.bytes + prefix.length / 8 - 3, 3, UINT64_C(3) * number);
    prefix.address.bytes[0] += 32;
    return prefix;
}

static struct frame frame_for(struct ip_prefix prefix)
{
    char text[IP_TEXT_BYTES];

    prefix.address.bytes[prefix.length / 8] = 77;
    return FRAME(.destination = ip_format(&prefix.address, text));
}

TEST(a_million_routes_each_lead_to_their_own_port)
{
    enum {
        ROUTES = 1000000,
        PORTS = 7
    };
    struct switch_params *params = params_router(PORTS);

    for (unsigned i = 0; i < 2 * PORTS; i++)
        params_add_route_to_host(params, i < PORTS ? "0.0.0.0/0" : "::/0", i % PORTS);
    free(params->routes);
    params->routes = calloc(ROUTES, sizeof(*params->routes));
    params->route_count = ROUTES;
    REQUIRE(params->routes);
    for (uint32_t i = 0; i < ROUTES; i++)
        params->routes[i] =
            (struct route_params){i % PORTS + (i % 4 ? 0 : PORTS), numbered_prefix(i), false};

    struct rig *rig = rig_start(params);

    for (uint32_t i = 0; i < ROUTES; i += 99) {
        struct ip_prefix prefix = numbered_prefix(i);

        REQUIRE(port_taken(rig, 0, frame_for(prefix)) == i % PORTS);
        prefix.address.bytes[prefix.length / 8 - 1] ^= 1;
        rig_offer(rig, 0, frame_for(prefix));
        REQUIRE(dropped_count(rig, i % 4 ? DROP_IPV4_LPM_MISS : DROP_IPV6_LPM_MISS) == 1);
    }
    rig_finish(rig);
}

/* With the miss, 255 values are the most that a large table can keep in a byte each. */
TEST(a_large_table_holds_any_number_of_values)
{
    enum {
        ROUTES = 20000
    };
    struct lpm_rule *rules = calloc(ROUTES, sizeof(*rules));
    struct lpm lpm;

    REQUIRE(rules);
    for (uint32_t values = 254; values <= 257; values++) {
        for (uint32_t i = 0; i < ROUTES; i++)
            rules[i] = (struct lpm_rule){numbered_prefix(4 * i + 1), 1 + i % values};
        REQUIRE(lpm_build(&lpm, IP_V4, rules, ROUTES));
        for (uint32_t i = 0; i < ROUTES; i++) {
            struct ip_address address = rules[i].prefix.address;

            REQUIRE(lpm_find_v4(&lpm, address.bytes) == rules[i].value);
            address.bytes[2] ^= 1;
            REQUIRE(lpm_find_v4(&lpm, address.bytes) == LPM_MISS);
        }
        lpm_free(&lpm);
    }
    free(rules);
}
