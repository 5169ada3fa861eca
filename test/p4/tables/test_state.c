#include <pthread.h>

#include "pipeline/base/time.h"
#include "test/p4/tables/fixture.h"

static uint64_t cell_of(const struct bench *bench, const char *name, uint32_t cell)
{
    uint64_t values[2];

    p4_cell_read(bench->state, sample_object(name), cell, values);
    return values[0];
}

static uint64_t *cells_of(const struct bench *bench, const char *name)
{
    return bench->objects.cells(bench->objects.context, sample_object(name)->columns[0].spec_index);
}

static uint32_t route_id(struct bench *bench, uint8_t first_byte)
{
    return bench_lookup(bench, "routes", KEY(first_byte), 0).entry_id;
}

TEST(an_entry_keeps_its_id_and_counts_and_a_new_one_starts_afresh)
{
    struct bench bench = bench_start(SOURCES(
        SOURCE("routes", "1.0.0.0/8 action drop\n2.0.0.0/8 action drop\n3.0.0.0/8 action drop")));

    for (unsigned id = 0; id <= 3; id++)
        cells_of(&bench, "per_route")[id] = 100 + id;
    bench_change(&bench, SOURCES(SOURCE("routes", "4.0.0.0/8 action drop\n5.0.0.0/8 action drop\n"
                                                  "3.0.0.0/8 action forward 1 1\n"
                                                  "1.0.0.0/8 action drop")));
    CHECK_EQUAL(route_id(&bench, 1), 1);
    CHECK_EQUAL(route_id(&bench, 2), 0);
    CHECK_EQUAL(route_id(&bench, 3), 3);
    CHECK_EQUAL(route_id(&bench, 4), 2);
    CHECK_EQUAL(route_id(&bench, 5), 4);
    CHECK(memcmp(cells_of(&bench, "per_route"), (uint64_t[]){100, 101, 0, 103, 0}, 40) == 0);
    bench_end(&bench);
}

TEST(only_what_changed_is_built_again)
{
    struct bench bench = bench_start(SOURCES(SOURCE("labels", "1 action drop")));
    const struct p4_entries *labels = p4_tables_entries(bench.tables, sample_object("labels"));
    struct error error;

    bench_change(&bench,
                 SOURCES(SOURCE("labels", "1 action drop"), SOURCE("routes", "* action drop")));
    CHECK(p4_tables_entries(bench.tables, sample_object("labels")) == labels);
    CHECK(!p4_tables_build(sample(), SOURCES(SOURCE("labels", "2 action drop"), SOURCE("acl", "?")),
                           bench.tables, &error));
    CHECK_EQUAL(bench_lookup(&bench, "labels", KEY(0, 1), 0).entry_id, 1);
    bench_change(&bench, SOURCES(SOURCE("labels", "2 action drop")));
    CHECK_EQUAL(bench_lookup(&bench, "labels", KEY(0, 1), 0).entry_id, 0);
    CHECK_EQUAL(route_id(&bench, 1), 0);
    bench_end(&bench);
}

TEST(a_registers_line_is_written_once)
{
    struct bench bench = bench_start(SOURCES(SOURCE("flags", "2 value 2\n0-3 value 1")));

    CHECK(memcmp(cells_of(&bench, "flags"), (uint64_t[]){1, 1, 2, 1, 7}, 40) == 0);
    p4_cells_write(bench.state, sample_object("flags"), (struct p4_range){0, 4}, 50);
    bench_change(&bench, SOURCES(SOURCE("flags", "0-2 value 1\n1 value 9\n2 value 2")));
    CHECK(memcmp(cells_of(&bench, "flags"), (uint64_t[]){50, 9, 50, 50, 50}, 40) == 0);
    p4_cells_reset(bench.state, sample_object("flags"), (struct p4_range){0, 3});
    CHECK(memcmp(cells_of(&bench, "flags"), (uint64_t[]){1, 9, 2, 7, 50}, 40) == 0);
    bench_end(&bench);
}

TEST(cells_are_found_by_index_key_or_use)
{
    struct bench bench =
        bench_start(SOURCES(SOURCE("routes", "* action drop\n10.0.0.0/8 action drop")));
    const struct p4_object *counter = sample_object("per_route");
    struct p4_range range;
    struct error error;

    CHECK(p4_range_parse(bench.tables, counter, "match 10.0.0.0/8", &range, &error));
    CHECK(range.first == 2 && range.last == 2);
    CHECK(!p4_range_parse(bench.tables, counter, "match 10.0.0.0/9", &range, &error));
    CHECK_CONTAINS(error.message, "table routes has no entry 'match 10.0.0.0/9'");
    CHECK(!p4_range_parse(bench.tables, counter, "1-5", &range, &error));
    CHECK_TEXT(error.message, "index: '5' is not a number from 0 to 4");
    CHECK(p4_range_parse(bench.tables, counter, NULL, &range, &error) && range.last == 4);
    bench.objects.cells(bench.objects.context, counter->columns[1].spec_index)[3] = 64;
    CHECK(p4_cells_next_used(bench.state, counter, &range) && range.first++ == 3);
    CHECK(!p4_cells_next_used(bench.state, counter, &range));
    bench_end(&bench);
}

static uint32_t pick(const struct p4_objects *objects, uint64_t group, unsigned flow)
{
    return objects->select(objects->context, 0, group, KEY(10, 0, flow >> 8, flow));
}

TEST(a_selector_shares_flows_by_weight_whatever_the_order_of_lines)
{
    enum {
        FLOWS = 8000
    };
    struct bench bench = bench_start(
        SOURCES(SOURCE("paths", "group 3 member 1\ngroup 3 member 2 weight 5\ngroup 1 member 4\n"
                                "group 3 member 3 weight 2")));
    struct bench other = bench_start(SOURCES(
        SOURCE("paths", "group 3 member 3 weight 2\ngroup 3 member 1\ngroup 3 member 2 weight 5")));
    struct p4_state *reseeded = p4_state_create(bench.tables, 1, 2, &(struct error){0});
    unsigned counts[256] = {0}, moved = 0, same_elsewhere = 0;
    struct p4_lookup_counts lookups;

    REQUIRE(reseeded);

    struct p4_objects elsewhere = p4_state_objects(reseeded, 0);

    for (unsigned flow = 0; flow < FLOWS; flow++) {
        uint32_t member = pick(&bench.objects, 3, flow);

        counts[member]++;
        moved += pick(&other.objects, 3, flow) != member;
        same_elsewhere += pick(&elsewhere, 3, flow) == member;
    }
    /* The slack is four standard deviations. */
    CHECK_NEAR(counts[1], FLOWS / 8.0, 180);
    CHECK_NEAR(counts[2], FLOWS * 5 / 8.0, 180);
    CHECK_NEAR(counts[3], FLOWS * 2 / 8.0, 180);
    CHECK_NEAR(same_elsewhere, FLOWS * (1 + 25 + 4) / 64.0, 180);
    CHECK_EQUAL(moved, 0);
    CHECK_EQUAL(pick(&bench.objects, 1, 0), 4);
    CHECK_EQUAL(pick(&bench.objects, 2, 0), 0);
    CHECK_EQUAL(pick(&bench.objects, (UINT64_C(1) << 32) + 3, 0), 0);
    p4_lookup_counts_read(bench.state, sample_object("paths"), 0, &lookups);
    CHECK(lookups.hits == FLOWS + 1 && lookups.misses == 2 && lookups.entries == 4);
    p4_state_free(reseeded);
    bench_end(&bench);
    bench_end(&other);
}

static enum p4_color mark(struct bench *bench, const char *meter, uint32_t cell, uint32_t bytes,
                          enum p4_color color, uint64_t now_ps)
{
    return bench->objects.meter(bench->objects.context, sample_object(meter)->spec_index, cell,
                                bytes, color, now_ps);
}

TEST(a_meter_passes_its_rates_and_bursts)
{
    struct bench bench =
        bench_start(SOURCES(SOURCE("policer", "index 1 cir 8M cbs 2000 pir 24M pbs 5000")));
    struct p4_meter_reading reading;

    /* 1,000 bytes each 100 us for a second, across the wrapping of the clock. */
    for (uint64_t i = 0; i <= 10000; i++)
        mark(&bench, "policer", 1, 1000, P4_GREEN, i * 100 * PS_PER_US - PS_PER_S / 2);
    p4_meter_read(bench.state, sample_object("policer"), 1, &reading);
    CHECK_EQUAL(reading.bytes[P4_GREEN], 1000000 + 2000);
    CHECK_EQUAL(reading.bytes[P4_GREEN] + reading.bytes[P4_YELLOW], 3000000 + 5000);
    CHECK_EQUAL(reading.packets[P4_RED], 10001 - 3005);
    CHECK_EQUAL(reading.rates.peak_bytes_per_s, 3000000);
    bench_end(&bench);
}

TEST(a_meter_is_exact_and_heeds_the_colour_it_is_given)
{
    struct bench bench = bench_start(SOURCES(SOURCE("policer", "0-1 cir 1000 cbs 10 pbs 20")));
    uint64_t start_ps = 150 * PS_PER_DAY;

    CHECK_EQUAL(mark(&bench, "policer", 0, 1, P4_RED, start_ps), P4_RED);
    CHECK_EQUAL(mark(&bench, "policer", 0, 10, P4_YELLOW, start_ps), P4_YELLOW);
    CHECK_EQUAL(mark(&bench, "policer", 0, 10, P4_GREEN, start_ps), P4_GREEN);
    CHECK_EQUAL(mark(&bench, "policer", 0, 1, P4_GREEN, start_ps - PS_PER_S), P4_RED);
    CHECK_EQUAL(mark(&bench, "policer", 0, 1, P4_GREEN, start_ps + PS_PER_MS - 1), P4_RED);
    CHECK_EQUAL(mark(&bench, "policer", 0, 1, P4_GREEN, start_ps + PS_PER_MS), P4_GREEN);
    CHECK_EQUAL(mark(&bench, "policer", 0, 10, P4_GREEN, start_ps + 200 * PS_PER_DAY), P4_GREEN);
    CHECK_EQUAL(mark(&bench, "policer", 1, 11, P4_GREEN, start_ps), P4_YELLOW);
    p4_cells_reset(bench.state, sample_object("policer"), (struct p4_range){1, 1});
    CHECK_EQUAL(mark(&bench, "policer", 1, 10, P4_GREEN, start_ps), P4_GREEN);
    CHECK_EQUAL(mark(&bench, "policer", 2, 9999, P4_RED, start_ps), P4_GREEN);
    bench_end(&bench);
}

static uint64_t committed_rate_of(const struct bench *bench, uint32_t cell)
{
    struct p4_meter_reading reading;

    p4_meter_read(bench->state, sample_object("policer"), cell, &reading);
    return reading.rates.committed_bytes_per_s;
}

TEST(the_narrower_of_a_meters_ranges_wins_while_it_is_there)
{
    struct bench bench =
        bench_start(SOURCES(SOURCE("policer", "1 cir 100 cbs 1\n0-2 cir 200 cbs 1")));

    CHECK_EQUAL(committed_rate_of(&bench, 1), 100);
    CHECK_EQUAL(committed_rate_of(&bench, 2), 200);
    bench_change(&bench, SOURCES(SOURCE("policer", "1 cir 100 cbs 1\n0-2 cir 300 cbs 1")));
    CHECK_EQUAL(committed_rate_of(&bench, 1), 100);
    bench_change(&bench, SOURCES(SOURCE("policer", "0-2 cir 300 cbs 1")));
    CHECK_EQUAL(committed_rate_of(&bench, 1), 300);
    bench_end(&bench);
}

TEST(a_direct_meters_line_follows_its_entry)
{
    const char *lines = "profile slow cir 1 cbs 1\nmatch 2.0.0.0/8 profile slow";
    struct bench bench = bench_start(
        SOURCES(SOURCE("route_meter", lines), SOURCE("routes", "1.0.0.0/8 action drop")));

    CHECK_EQUAL(mark(&bench, "route_meter", 2, 64, P4_GREEN, 0), P4_GREEN);
    bench_change(&bench, SOURCES(SOURCE("route_meter", lines),
                                 SOURCE("routes", "2.0.0.0/8 action drop\n1.0.0.0/8 action drop")));
    CHECK_EQUAL(mark(&bench, "route_meter", route_id(&bench, 1), 64, P4_GREEN, 0), P4_GREEN);
    CHECK_EQUAL(mark(&bench, "route_meter", route_id(&bench, 2), 64, P4_GREEN, 0), P4_RED);
    bench_end(&bench);
}

static void learn(const struct p4_objects *objects, uint8_t station, uint32_t port,
                  uint32_t timeout, uint64_t now_ps)
{
    objects->learn(objects->context, sample_object("stations")->spec_index, KEY(10, 0, 0, station),
                   p4_spec_find_action(sample()->spec, "seen"), (const uint8_t *)&port, timeout,
                   now_ps);
}

static bool note_learned(void *context, const struct p4_entry_view *view)
{
    char *text = context;

    sprintf(text + strlen(text), "%s (%u, %u ms);", view->line, view->id,
            (unsigned)view->expires_in_ms);
    return true;
}

TEST(learned_entries_are_shown_counted_and_cleared)
{
    struct bench bench = bench_start(NULL, 0);
    const struct p4_object *stations = sample_object("stations");
    struct p4_lookup_counts counts;
    char text[512] = "";

    cells_of(&bench, "per_station")[2] = 9;
    for (uint8_t station = 1; station <= 4; station++)
        learn(&bench.objects, station, 100 + station, station > 1, 0);
    CHECK_EQUAL(cell_of(&bench, "per_station", 2), 0);
    CHECK_TEXT(action_of(bench_lookup(&bench, "stations", KEY(10, 0, 0, 3), 0)), "seen");
    CHECK_TEXT(action_of(bench_lookup(&bench, "stations", KEY(10, 0, 0, 4), 0)), "unseen");
    CHECK(p4_learned_visit(bench.state, stations, 15 * PS_PER_S, 1, note_learned, text));
    CHECK_TEXT(text, "match 10.0.0.3 action seen port 103 (3, 45000 ms);"
                     "default action unseen (0, 0 ms);");
    p4_lookup_counts_read(bench.state, stations, 15 * PS_PER_S, &counts);
    CHECK(counts.hits == 1 && counts.misses == 1 && counts.entries == 2);
    CHECK(counts.learned == 3 && counts.not_learned == 1 && counts.expired == 1);
    p4_learned_clear(bench.state, stations);
    CHECK_EQUAL(bench_lookup(&bench, "stations", KEY(10, 0, 0, 3), 15 * PS_PER_S).entry_id, 0);
    bench_end(&bench);
}

enum {
    ROUNDS = 20000
};

struct hand {
    struct p4_objects objects;
    uint32_t stations;
    uint8_t station;
    unsigned torn_count;
};

static void *work(void *context)
{
    struct hand *hand = context;
    const struct p4_objects *objects = &hand->objects;

    for (uint32_t round = 0; round < ROUNDS; round++) {
        learn(objects, 1, 0x01010101U * hand->station, 0, round);

        struct p4_match match =
            objects->lookup(objects->context, hand->stations, KEY(10, 0, 0, 1), 0);

        hand->torn_count += match.entry_id && match.arguments[0] != match.arguments[3];
        objects->forget(objects->context, hand->stations, KEY(10, 0, 0, 1));
        objects->meter(objects->context, 0, 0, 1, P4_GREEN, round);
    }
    return NULL;
}

TEST(workers_share_one_meter_and_one_learner)
{
    struct bench bench = bench_start(SOURCES(SOURCE("policer", "0 cir 0 cbs 30000")));
    const struct p4_object *stations = sample_object("stations");
    struct hand hands[2] = {{bench.objects, stations->spec_index, 1, 0},
                            {p4_state_objects(bench.state, 1), stations->spec_index, 2, 0}};
    struct p4_meter_reading reading;
    struct p4_lookup_counts counts;
    pthread_t thread;

    REQUIRE(pthread_create(&thread, NULL, work, &hands[1]) == 0);
    work(&hands[0]);
    REQUIRE(pthread_join(thread, NULL) == 0);
    p4_meter_read(bench.state, sample_object("policer"), 0, &reading);
    p4_lookup_counts_read(bench.state, stations, 0, &counts);
    CHECK_EQUAL(reading.packets[P4_GREEN], 30000);
    CHECK_EQUAL(reading.packets[P4_RED], 2 * ROUNDS - 30000);
    CHECK_EQUAL(counts.hits + counts.misses, 2 * ROUNDS);
    CHECK_EQUAL(counts.learned, 2 * ROUNDS);
    CHECK_EQUAL(hands[0].torn_count + hands[1].torn_count + counts.entries, 0);
    bench_end(&bench);
}
