#include <stdlib.h>

#include "test/p4/tables/fixture.h"

TEST(entries_are_added_changed_and_deleted)
{
    struct p4_entries *set = set_of("labels", "1 action drop\n2 action drop");

    CHECK_TEXT(edit(set, P4_EDIT_ADD, "0x1 action swap 1 1"),
               "e.txt:1: table labels already has 'match 1 action drop'");
    CHECK_TEXT(edit(set, P4_EDIT_CHANGE, "3 action drop"),
               "e.txt:1: table labels has no entry 'match 3'");
    CHECK_CONTAINS(edit(set, P4_EDIT_DELETE, "match 3"), "has no entry");
    CHECK_TEXT(edit(set, P4_EDIT_DISCARD, "match 3"), "");
    CHECK_TEXT(edit(set, P4_EDIT_CHANGE, "1 action swap 5 6"), "");
    CHECK_TEXT(edit(set, P4_EDIT_SET, "3 action swap 1 1\n3 action drop"), "");
    CHECK_TEXT(edit(set, P4_EDIT_ADD, "4 action drop"),
               "e.txt:1: table labels is full: it holds 3 entries, its size in the program");
    CHECK_TEXT(edit(set, P4_EDIT_DELETE, "match 2 action drop"), "");
    CHECK_TEXT(edit(set, P4_EDIT_ADD, "2 action drop"), "");
    CHECK_TEXT(written(set),
               "match 1 action swap value 5 port 6\nmatch 3 action drop\nmatch 2 action drop");
    CHECK_EQUAL(p4_entries_count(set), 3);
    p4_entries_free(set);
}

TEST(a_priority_is_no_part_of_a_key)
{
    struct p4_entries *set = set_of("acl", "* * 6 priority 5 action drop");

    CHECK_CONTAINS(edit(set, P4_EDIT_ADD, "* * 6 priority 4 action drop"), "already has");
    CHECK_TEXT(edit(set, P4_EDIT_CHANGE, "* * 6 action NoAction"), "");
    CHECK_TEXT(written(set), "match * * 6 priority 5 action NoAction");
    CHECK_TEXT(edit(set, P4_EDIT_DELETE, "* * 6"), "");
    CHECK_TEXT(written(set), "");
    p4_entries_free(set);
}

TEST(a_default_is_set_and_restored)
{
    struct p4_entries *set = set_of("labels", "default NoAction");

    CHECK_CONTAINS(edit(set, P4_EDIT_ADD, "default drop"), "already has 'default action NoAction'");
    CHECK_TEXT(edit(set, P4_EDIT_DEFAULT, "drop"), "");
    CHECK_TEXT(written(set), "default action drop");
    CHECK_TEXT(edit(set, P4_EDIT_DELETE, "default"), "");
    CHECK_TEXT(written(set), "");
    p4_entries_free(set);
}

TEST(a_group_holds_so_many_members)
{
    struct p4_entries *set =
        set_of("paths", "group 1 member 1\ngroup 1 member 2\ngroup 1 member 3");

    CHECK_CONTAINS(edit(set, P4_EDIT_ADD, "group 2 member 4\ngroup 1 member 4"),
                   "e.txt:2: the group is full: selector paths holds 3 members in each");
    CHECK_TEXT(edit(set, P4_EDIT_DELETE, "group 1 member 2"), "");
    CHECK_TEXT(edit(set, P4_EDIT_ADD, "group 1 member 4"), "");
    p4_entries_free(set);
}

static const char acl_from_p4c[] = "match 0x0/0x0 0x0/0x0 0x6/0xff priority 0x2 action NoAction \n"
                                   "match 0x0/0x0 0x0/0x0 0x0/0x1 priority 0x1 action drop_2 \n";

TEST(the_first_constant_entry_wins_as_in_p4)
{
    struct bench bench = bench_start(SOURCES({"acl", 0, P4_EDIT_CONSTANT, TEXT_OF(acl_from_p4c)}));
    struct p4_match tcp = bench_lookup(&bench, "acl", KEY([8] = 6), 0);

    CHECK(tcp.entry_id != 0);
    CHECK_TEXT(action_of(tcp), "NoAction");
    CHECK_TEXT(action_of(bench_lookup(&bench, "acl", KEY([8] = 4), 0)), "drop_2");
    bench_end(&bench);
}

TEST(a_constant_host_route_is_no_default_route)
{
    struct bench bench = bench_start(
        SOURCES({"routes", 0, P4_EDIT_CONSTANT, TEXT_OF("match 0xa000001/0x0 action drop_2 \n")}));

    CHECK_EQUAL(bench_lookup(&bench, "routes", KEY(10, 0, 0, 1), 0).entry_id, 1);
    CHECK_EQUAL(bench_lookup(&bench, "routes", KEY(10, 0, 0, 2), 0).entry_id, 0);
    bench_end(&bench);
}

TEST(a_constant_prefix_of_a_widened_field_is_widened_too)
{
    /* The first 8 bits of a bit<20>. */
    struct bench bench = bench_start(SOURCES(
        {"routes", 0, P4_EDIT_CONSTANT, TEXT_OF("match 0x12000/0xff000 action drop_2 \n")}));

    CHECK_EQUAL(bench_lookup(&bench, "routes", KEY(0, 0x01, 0x2f, 0xff), 0).entry_id, 1);
    CHECK_EQUAL(bench_lookup(&bench, "routes", KEY(0, 0x01, 0x30, 0x00), 0).entry_id, 0);
    bench_end(&bench);
}

TEST(a_constant_range_is_not_taken_for_a_mask)
{
    struct p4_entries *set = set_of("acl", "");

    CHECK_CONTAINS(edit(set, P4_EDIT_CONSTANT, "match 0x0/0x0 0x0/0x0 0x1/0x8 action drop_2"),
                   "ipv4.protocol: '0x1/0x8' is a range");
    p4_entries_free(set);
}

TEST(constant_entries_stay_and_are_not_written)
{
    struct p4_entries *set = set_of("acl", "");

    CHECK_TEXT(edit(set, P4_EDIT_CONSTANT, acl_from_p4c), "");
    CHECK_TEXT(edit(set, P4_EDIT_ADD, acl_from_p4c), "");
    CHECK_CONTAINS(edit(set, P4_EDIT_SET, "* * 6 action drop"), "has the constant entry");
    CHECK_CONTAINS(edit(set, P4_EDIT_DISCARD, "* * 6"), "has the constant entry");
    CHECK_EQUAL(p4_entries_count(set), 2);
    CHECK_TEXT(written(set), "");
    p4_entries_free(set);
}

TEST(only_the_compilers_files_pass_for_its_own)
{
    CHECK(p4_text_is_from_p4c(&TEXT_OF(acl_from_p4c)));
    CHECK(p4_text_is_from_p4c(&TEXT_OF("match 0x1 action a_2 port 0x0\r\n\r\n")));
    CHECK(!p4_text_is_from_p4c(&TEXT_OF("match 100 action swap value 200 port 1\n")));
    CHECK(!p4_text_is_from_p4c(&TEXT_OF("match 0x64 action swap value 0xc8 port 1\n")));
    CHECK(!p4_text_is_from_p4c(&TEXT_OF("match 0x0a000000/0xff000000 action drop\n")));
    CHECK(!p4_text_is_from_p4c(
        &TEXT_OF("match 0x1 priority 0x1 action a\nmatch 0x2 priority 0x2 action a\n")));
    CHECK(!p4_text_is_from_p4c(&TEXT_OF("# mine\nmatch 0x1 action drop\n")));
}

TEST(a_diff_has_only_what_differs)
{
    struct p4_entries *before = set_of("labels", "1 action drop\n2 action drop\n3 action drop");
    struct p4_entries *after =
        set_of("labels", "4 action drop\n3 action drop\n2 action swap 1 2\ndefault NoAction");
    char text[512];
    FILE *out = fmemopen(text, sizeof(text), "w");
    size_t count;

    REQUIRE(out && p4_entries_diff(after, after, out, &count));
    CHECK_EQUAL(count, 0);
    REQUIRE(p4_entries_diff(before, after, out, &count) && fclose(out) == 0);
    CHECK_TEXT(text, "- match 1 action drop\n- match 2 action drop\n"
                     "+ match 2 action swap value 1 port 2\n+ match 4 action drop\n"
                     "- default action drop\n+ default action NoAction\n");
    CHECK_EQUAL(count, 6);
    p4_entries_free(before);
    p4_entries_free(after);
}

static bool note_parts(void *context, const struct p4_entry_view *view)
{
    char *text = context;

    sprintf(text + strlen(text), "%s|%s|%s|%s;", view->key, view->value,
            view->keys ? view->keys[0] : "",
            view->choice && view->choice->param_count ? view->arguments[1] : "");
    return true;
}

TEST(an_entry_is_shown_in_its_parts)
{
    struct p4_entries *set = set_of("labels", "1 action drop\n2 action drop\n3 action swap 4 5");
    char text[512] = "";
    struct error error;
    bool is_absent;

    CHECK_TEXT(edit(set, P4_EDIT_DELETE, "1"), "");
    CHECK(p4_entries_visit(set, 1, note_parts, text));
    CHECK_TEXT(text, "match 3|action swap value 4 port 5|3|5;default|action drop||;");
    text[0] = '\0';
    CHECK(p4_entries_visit(set, 3, note_parts, text));
    CHECK(p4_entries_find(set, "label 0x2", note_parts, text, &is_absent, &error));
    CHECK(p4_line_describe(sample_object("acl"), "protocol 6 priority 2", true, note_parts, text,
                           &error));
    CHECK_TEXT(text, "match 2|action drop|2|;match * * 6 priority 2||*|;");
    CHECK(!p4_entries_find(set, "1", note_parts, text, &is_absent, &error) && is_absent);
    CHECK(!p4_entries_find(set, "x", note_parts, text, &is_absent, &error) && !is_absent);
    p4_entries_free(set);
}

TEST(sources_are_refused_with_their_place)
{
    struct error error;

    CHECK(!p4_tables_check(sample(), SOURCES({"label", P4_OBJECT_TABLE, 0, {"", 0, "a.ini", 12}}),
                           &error));
    CHECK_CONTAINS(error.message, "a.ini:12: the program has no table 'label'; it has labels, ");
    CHECK(!p4_tables_check(sample(), SOURCES(SOURCE("labels", "match x1 action drop")), &error));
    CHECK_CONTAINS(error.message, "table labels, 'match x1 action drop': ");
    CHECK(!p4_tables_check(sample(), SOURCES(SOURCE("policer", "index 1 profile gold")), &error));
    CHECK_CONTAINS(error.message, "meter policer uses the profile gold, but has no line");
    CHECK(p4_tables_check(sample(),
                          SOURCES(SOURCE("policer", "index 1 profile gold"), SOURCE("labels", ""),
                                  SOURCE("policer_0", "profile gold cir 1 cbs 1")),
                          &error));
}

TEST(a_large_table_finds_every_entry)
{
    enum {
        COUNT = 100000
    };
    char *text = calloc(COUNT, sizeof("match 99999 0x800 action drop\n")), *end = text;
    unsigned found = 0;

    REQUIRE(text);
    for (unsigned i = 0; i < COUNT; i++)
        end += sprintf(end, "match %u 0x800 action drop\n", i);

    struct bench bench = bench_start(SOURCES(SOURCE("macs", text)));
    uint32_t table = sample_object("macs")->spec_index;

    for (unsigned i = 0; i < 2 * COUNT; i++)
        found +=
            bench.objects
                .lookup(bench.objects.context, table, KEY(0, 0, 0, i >> 16, i >> 8, i, 8, 0), 0)
                .entry_id == (i < COUNT ? i + 1 : 0);
    CHECK_EQUAL(found, 2 * COUNT);
    bench_end(&bench);
    free(text);
}
