/* Properties that hold for any configuration, tried on seeded random ones. */
#include <stdlib.h>

#include "control/config/schema.h"
#include "control/config/text.h"
#include "pipeline/base/random.h"
#include "pipeline/pipeline.h"
#include "test/control/config/fixture.h"

#define PICK(random, array) ((array)[random_below(random, COUNT_OF(array))])

static const char *const headers[] = {
    "switch",
    "dataplane",
    "port swp1",
    "port swp2-3",
    "port swp4,e09-10",
    "priority 3",
    "priority 0-1",
    "pool egress",
    "pool extra",
    "priority-group 3",
    "priority-group swp2-3 0,3",
    "queue 3",
    "queue 0-2",
    "queue swp1-2 3",
    "port-pool egress",
    "port-pool swp1-3 ingress",
    "vlan 1",
    "fdb 02:00:00:00:00:05",
    "neighbor 10.0.1.2",
    "neighbor fe80::1%swp1",
    "route 10.9.0.0/16",
    "route fd00:9::/32",
};

static const char *const infiniband_headers[] = {
    "switch",  "port ib1",     "port ib2-5",        "vl 0",
    "vl 7-14", "vl ib1-2 0,9", "sl2vl ib1 ib2",     "sl2vl ib2-3 ib1-2",
    "lid 1-9", "lid 5",        "lid 0xbfff-0xc001",
};

static const char *const words[] = {
    "ib2",
    "ib3, ib1",
    "1024",
    "0x10",
    "0-3:1, 9:14",
    "0x8001, 2:both",
    "1e-9",
    "on",
    "off",
    "0",
    "1",
    "3",
    "1/8",
    "inf",
    "25%",
    "unlimited",
    "100KB",
    "8MiB",
    "ingress",
    "egress",
    "extra",
    "swp3",
    "02:00:00:00:00:09",
    "10.0.5.1/24",
    "10.0.1.2, 10.0.2.2",
    "fe80::1%swp1",
    "2, 1",
    "1KB, 2KB, 3KB",
    "null:",
    "memif:m.sock",
};

/* The edge of the key's range, one of its choices, or a word that some key takes. */
static const char *random_value(struct random *random, const struct key *key,
                                char text[UNIT_TEXT_BYTES])
{
    unsigned choice_count = 0;

    while (key->choices && key->choices[choice_count].word)
        choice_count++;
    if (choice_count && random_below(random, 3))
        return key->choices[random_below(random, choice_count)].word;
    if (key->type->format_number && random_below(random, 2))
        return key->type->format_number(random_below(random, 2) ? key->min : key->max, text);
    return PICK(random, words);
}

static bool change_at_random(struct config *config, enum mode mode, struct random *random)
{
    const char *header =
        mode == MODE_ETHERNET ? PICK(random, headers) : PICK(random, infiniband_headers);
    const struct section_schema *section = schema;
    char value[UNIT_TEXT_BYTES];
    char text[200];
    struct error error;

    while (strlen(section->word) != strcspn(header, " ") ||
           strncmp(header, section->word, strlen(section->word)) != 0)
        section++;

    const struct key *key =
        key_in_mode(&section->keys[random_below(random, (uint32_t)section->key_count)], mode);

    if (random_below(random, 8) == 0) {
        snprintf(text, sizeof(text), "%s %s", header, random_below(random, 4) ? key->name : "");
        return config_unset(config, text, &error);
    }
    snprintf(text, sizeof(text), "%s %s=%s", header, key->name, random_value(random, key, value));
    return config_set(config, text, "/run", &error);
}

static char *text_of(const struct config *config)
{
    struct error error;
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);

    REQUIRE(out && config_write(config, out, &error) && fclose(out) == 0);
    return text;
}

/* Takes `params`. */
static void check_round_trip_and_plan(const struct config *config, struct switch_params *params)
{
    struct error error = {.message = ""};
    char *text = text_of(config);

    CHECK(same_params(compiled(text), params));
    CHECK_TEXT(written(), text);
    plan_free(plan_build(params, &error));
    CHECK_TEXT(error.message, "");
    free(text);
}

static unsigned count_sound_changes(enum mode mode, const char *start)
{
    struct random random = random_make(1, 0);
    unsigned accepted = 0;
    struct error error;

    for (unsigned run = 0; run < 10; run++) {
        struct config *config = config_copy(loaded(start), &error);

        for (unsigned step = 0; step < 400; step++) {
            struct config *changed = config_copy(config, &error);
            struct switch_params *params = change_at_random(changed, mode, &random)
                                               ? config_compile(changed, NULL, NULL, &error)
                                               : NULL;

            config_free(params ? config : changed);
            if (params) {
                config = changed;
                check_round_trip_and_plan(config, params);
                accepted++;
            }
        }
        config_free(config);
    }
    return accepted;
}

TEST(whatever_compiles_is_written_faithfully_and_makes_a_plan)
{
    CHECK(count_sound_changes(MODE_ETHERNET, TWO_ROUTED_PORTS "[port swp3]\n") > 1000);
    CHECK(count_sound_changes(MODE_INFINIBAND, INFINIBAND_PORTS) > 1000);
}

static void damage_at_random(const char *sound, unsigned rounds)
{
    static const char damage[] = "\0\n []=,-/%:.;'\"09az\xc2\xff";
    struct random random = random_make(2, 0);
    uint32_t length = (uint32_t)strlen(sound);
    char text[512];

    REQUIRE(length < sizeof(text));
    for (unsigned round = 0; round < rounds; round++) {
        memcpy(text, sound, length + 1);
        for (unsigned count = 0; count <= round % 3; count++)
            text[random_below(&random, length)] = PICK(&random, damage);

        const char *outcome = refusal_of_bytes(text, length);

        CHECK(strcmp(outcome, "accepted") == 0 || strncmp(outcome, "t.ini:", 6) == 0);
    }
}

TEST(a_damaged_file_is_accepted_or_refused_with_its_name)
{
    static const char ethernet[] = TWO_ROUTED_PORTS
        "[port e1-3,5]\ndevice = 'pcap-loop:x' ; y\ntagged_vlans = 2-9\n"
        "[switch]\nqos = roce-lossless\nbuffer = 8.5MiB\n[queue e1-2 3]\nalpha = 1/8\n"
        "[route 10.9.0.0/16]\nvia = 10.0.2.2, fe80::1%swp1\nweights = 1, 2\n"
        "[fdb 02:00:00:00:00:05 2]\nport = e5\n";
    static const char infiniband[] = INFINIBAND_PORTS
        "sl2vl = 0-3:1, 15:drop\nvlarb_low = 0-7:64,1:0\npkeys = 0x8001, 2:full\n"
        "bit_error_rate = 2.5e-9\nhoq_lifetime = 0x12\n[vl ib1-2 0,3]\nbuffer = 9KiB\n"
        "[sl2vl ib1 ib2-3]\nmap = 1:2\n[lid 1-9,0xc000]\nvia = ib1-2,4\n";

    CHECK_TEXT(refusal(ethernet), "accepted");
    CHECK_TEXT(refusal(infiniband), "accepted");
    damage_at_random(ethernet, 20000);
    damage_at_random(infiniband, 5000);
    damage_at_random(
        "[port a]\n[p4 table t]\nentries = 'x y'\n[p4 entry t 1.2.3.4/8 *]\nwith = z\n", 5000);
}
