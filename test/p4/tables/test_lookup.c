#include "test/p4/tables/fixture.h"
#include "test/p4/tables/random_table.h"

#define PROBES 300

static void check_method(struct random *random, const struct random_table *table,
                         enum p4_method method)
{
    struct p4_lookup lookup;

    REQUIRE(p4_lookup_build(&lookup, table->set, method));
    for (unsigned i = 0; i < PROBES; i++) {
        uint8_t key[MOST_KEY_BYTES];

        random_key(random, table, key);
        if (!CHECK_EQUAL(search_with(&lookup, key), search_in_turn(table, key)))
            break;
    }
    p4_lookup_free(&lookup);
}

static void check_text_reads_back(const struct random_table *table)
{
    struct error error;
    struct p4_entries *copy = p4_entries_create(table->object, &error);
    size_t differences;

    REQUIRE(copy);
    CHECK_TEXT(edit(copy, P4_EDIT_ADD, written(table->set)), "");
    CHECK(p4_entries_diff(table->set, copy, stderr, &differences) && !differences);
    p4_entries_free(copy);
}

static void agrees_with_a_linear_search(struct random *random)
{
    enum p4_match_kind match = ONE_OF(random, P4_EXACT, P4_LPM, P4_LPM, P4_WILDCARD);
    struct random_table table =
        random_table_make(random, match, NULL, ONE_OF(random, 0, 1, 5, 70, 256, 600));

    check_method(random, &table, P4_BEST_METHOD);
    if (match != P4_EXACT) {
        check_method(random, &table, P4_BY_TUPLES);
        check_method(random, &table, P4_BY_SHARED_TUPLES);
        check_method(random, &table, P4_BY_VECTORS);
    }
    check_text_reads_back(&table);
    random_table_free(&table);
}

TEST(every_method_agrees_with_a_linear_search)
{
    for_each_seed(200, agrees_with_a_linear_search);
}

static void agrees_with_many_routes(struct random *random)
{
    struct random_table table =
        random_table_make(random, P4_LPM, (const uint32_t[]){ONE_OF(random, 2, 4, 16), 0}, 2500);

    check_method(random, &table, P4_BEST_METHOD);
    random_table_free(&table);
}

TEST(a_large_trie_agrees_with_a_linear_search)
{
    for_each_seed(5, agrees_with_many_routes);
}

TEST(too_many_tries_give_way_to_another_method)
{
    struct random random = random_make(1, 0);
    struct random_table table =
        random_table_make(&random, P4_LPM, (const uint32_t[]){4, 4, 0}, 14000);
    struct p4_lookup lookup;

    REQUIRE(p4_lookup_build(&lookup, table.set, P4_BEST_METHOD));
    CHECK(!lookup.tries && lookup.tuple_count);
    p4_lookup_free(&lookup);
    check_method(&random, &table, P4_BEST_METHOD);
    random_table_free(&table);
}

TEST(arguments_lie_as_the_program_reads_them)
{
    struct bench bench = bench_start(SOURCES(SOURCE("labels", "0x0102 action swap 0x0a0b0c 0x0d0e"),
                                             SOURCE("routes6", "* action tunnel fd00::1")));
    struct p4_match swap = bench_lookup(&bench, "labels", KEY(1, 2), 0);
    struct p4_match tunnel = bench_lookup(&bench, "routes6", KEY(0), 0);
    struct p4_match always = bench_lookup(&bench, "always", KEY(0), 0);

    CHECK(memcmp(swap.arguments, KEY(0x0c, 0x0b, 0x0a, 0x0e, 0x0d), 5) == 0);
    CHECK(memcmp(tunnel.arguments, KEY(0xfd, [15] = 1), 16) == 0);
    CHECK(memcmp(always.arguments, KEY(3, 2, 1, 9, 0), 5) == 0);
    CHECK_TEXT(action_of(bench_lookup(&bench, "labels", KEY(2, 1), 0)), "drop_2");
    bench_end(&bench);
}
