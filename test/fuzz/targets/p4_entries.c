/* Entries for the object that the first line names. Each later part starts with a kind of edit. */
#include <stdlib.h>

#include "p4/tables/tables.h"
#include "test/fuzz/fuzz.h"
#include "test/p4/tables/fixture.h"

void target_start(void)
{
}

void target_sow(void)
{
    static const char *const seeds[] = {
        "labels\nmatch 100 action swap value 200 port 1 # why\ndefault action NoAction\n",
        ("labels\nmatch 0x64 action drop\n" PART_END "3match 100\n"),
        "routes\nmatch 10.0.0.0/8 action forward port 1 mac 02:00:00:00:00:01\n",
        "routes6\nmatch fd00::/16 action tunnel dstAddr ::1\n",
        "vrf_routes\nmatch 1 0x0a000000/0xff000000 action drop\n",
        "acl\nmatch 10.0.0.0/8 * 6 priority 2 action drop\nmatch * * 0x1/0xf action NoAction\n",
        "macs\nmatch 02:00:00:00:00:01 0x800 action drop\n",
        "stations\ndefault action drop\n",
        "paths\ngroup 1 member 7 weight 2\ngroup 1 member 8\n",
        "flags\nindex 0-3 value 1\n",
        "policer\nindex 0 profile gold\nprofile gold cir 1M cbs 3000\n",
        "policer\nindex 0-15 cir 1M cbs 3000 pir 250000 pbs 6KB\n",
    };

    for (size_t index = 0; index < sizeof(seeds) / sizeof(*seeds); index++) {
        seed_write_text(seeds[index]);
        seed_end();
    }
}

/* What is written must build, and must read back the same. */
static void check_written(const struct p4_object *object, const struct p4_entries *entries)
{
    struct p4_source source = {.object = object->spec_name, .kinds = object->kind};
    size_t difference_count = 0;
    struct error error;
    char *text;
    FILE *out = open_memstream(&text, &source.text.length);

    REQUIRE(out && p4_entries_write(entries, out) && fclose(out) == 0);
    source.text.bytes = text;

    struct p4_tables *tables = p4_tables_build(sample(), &source, 1, NULL, &error);

    /* A later file could still have given a meter's profile, so only building misses it. */
    require_done(tables || strstr(error.message, "uses the profile"), &error);
    if (tables) {
        REQUIRE(
            p4_entries_diff(entries, p4_tables_entries(tables, object), stderr, &difference_count));
        REQUIRE(difference_count == 0);
        p4_tables_free(tables);
    }
    free(text);
}

bool target_run(struct bytes input)
{
    struct error error = {0};
    char *name = take_line(&input);
    const struct p4_object *object = p4_catalog_find(sample(), P4_OBJECT_ANY, name, &error);

    free(name);
    if (!object)
        return refused(&error);

    struct p4_entries *entries = p4_entries_create(object, &error);
    enum p4_edit edit = P4_EDIT_ADD;
    bool is_valid = true;

    require_done(entries, &error);
    for (struct bytes part; is_valid && take_part(&input, &part);) {
        char *exact = bytes_copy(part);
        struct p4_text text = {exact, part.length, "fuzz.txt", 1};

        (void)p4_text_is_from_p4c(&text);
        is_valid = p4_entries_edit(entries, edit, &text, &error) || refused(&error);
        edit = take_byte(&input) % P4_EDIT_CONSTANT;
        free(exact);
    }
    if (is_valid)
        check_written(object, entries);
    p4_entries_free(entries);
    return is_valid;
}
