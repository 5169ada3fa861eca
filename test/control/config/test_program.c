/* The sections of a P4 program, and the bundle that they become. */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "test/control/config/fixture.h"

#define SPEC                                                                       \
    "struct meta_t {\n\tbit<32> port\n}\nmetadata instanceof meta_t\n"             \
    "struct send_arg_t {\n\tbit<32> port\n}\n"                                     \
    "action send args instanceof send_arg_t {\n\tmov m.port t.port\n\treturn\n}\n" \
    "table wires {\n\tkey {\n\t\tm.port exact\n\t}\n\tactions {\n\t\tsend\n\t}\n"  \
    "\tdefault_action send args port 0\n\tsize 16\n}\n"                            \
    "apply {\n\trx m.port\n\ttable wires\n\ttx m.port\n}\n"
#define PROGRAM "[port a]\n[p4]\nprogram = x.spec\n"
#define WITH_FILE PROGRAM "[p4 table wires]\nentries = mine.txt\n"

static char directory[] = "/tmp/sluice-test-XXXXXX";
static bool has_directory;
static struct error error;

static const char *path_of(const char *name)
{
    static char path[100];

    snprintf(path, sizeof(path), "%s/%s", directory, name);
    return path;
}

static void remove_files(void)
{
    static const char *const names[] = {"x.spec", "wires.txt", "mine.txt"};

    for (size_t index = 0; index < sizeof(names) / sizeof(*names); index++)
        (void)remove(path_of(names[index]));
}

__attribute__((destructor)) static void remove_directory(void)
{
    if (!has_directory)
        return;
    remove_files();
    (void)rmdir(directory);
}

static void write_file(const char *name, const char *text)
{
    FILE *file = fopen(path_of(name), "we");

    REQUIRE(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static void start(void)
{
    REQUIRE(has_directory || mkdtemp(directory));
    has_directory = true;
    remove_files();
    write_file("x.spec", SPEC);
    write_file("mine.txt", "match 1 action send port 2\n");
}

static struct switch_params *compile(const char *text, struct p4_bundle kept)
{
    struct config *config = config_parse(text, strlen(text), "t.ini", directory, &error);
    struct switch_params *params =
        config ? config_compile_keeping(config, kept, NULL, NULL, &error) : NULL;

    config_free(config);
    return params;
}

static struct p4_bundle bundle_of(const struct switch_params *params)
{
    return (struct p4_bundle){params->program, params->program_bytes};
}

/* A line for each part after the spec, or the error's message. */
static const char *parts_of(const char *text, struct p4_bundle kept)
{
    static const char *const kinds[] = {
        [P4_PART_CONSTANTS] = "constants",
        [P4_PART_FILE] = "file",
        [P4_PART_ENTRY] = "entry",
        [P4_PART_REMOVAL] = "removal",
    };
    static char list[1024];
    struct switch_params *params = compile(text, kept);
    struct p4_part part;
    size_t offset = 0;

    if (!params)
        return error.message;
    REQUIRE(p4_bundle_next(bundle_of(params), &offset, &part));
    CHECK_TEXT(part.text, SPEC);
    CHECK_TEXT(part.path, path_of("x.spec"));
    for (list[0] = '\0'; p4_bundle_next(bundle_of(params), &offset, &part);)
        snprintf(list + strlen(list), sizeof(list) - strlen(list), "%s %s %s:%u %.*s\n",
                 kinds[part.kind], part.table, basename(part.path), part.line,
                 (int)strcspn(part.text, "\n"), part.text);
    switch_params_free(params);
    return list;
}

#define PARTS_OF(text) parts_of(text, (struct p4_bundle){0})

TEST(files_come_before_single_entries)
{
    start();
    CHECK_TEXT(PARTS_OF(PROGRAM), "");
    CHECK_TEXT(
        PARTS_OF("[p4 entry wires  2]\naction = send port 3\n[P4 Entry wires match 1]\n"
                 "deleted = on\n[p4 entry wires default]\nwith = action send port 1\n" WITH_FILE),
        "file wires mine.txt:1 match 1 action send port 2\n"
        "entry wires t.ini:2 match 2 action send port 3\n"
        "removal wires t.ini:3 match 1\n"
        "entry wires t.ini:6 default action send port 1\n");
    CHECK_EQUAL(compiled("[port a]\n")->program_bytes, 0);
}

TEST(only_the_compilers_file_loads_by_itself)
{
    start();
    write_file("wires.txt", "match 0x5 action send port 0x1 \n");
    CHECK_TEXT(PARTS_OF(PROGRAM), "constants wires wires.txt:1 match 0x5 action send port 0x1 \n");
    write_file("wires.txt", "match 0x5 action send port 0x1 \r\n");
    CHECK_CONTAINS(PARTS_OF(PROGRAM), "constants wires");
    write_file("wires.txt", "match 0x5 action send port 0x1\n");
    CHECK_TEXT(PARTS_OF(PROGRAM), "");
    CHECK_TEXT(PARTS_OF(PROGRAM "[p4 table wires]\nentries = wires.txt\n"),
               "file wires wires.txt:1 match 0x5 action send port 0x1\n");
    write_file("wires.txt", "match 5 action send port 1\n");
    CHECK_TEXT(PARTS_OF(PROGRAM), "");
}

TEST(what_is_kept_is_not_read_again)
{
    start();
    write_file("wires.txt", "match 0x5 action send port 0x1 \n");

    struct switch_params *before = compile(WITH_FILE, (struct p4_bundle){0});

    REQUIRE(before);
    remove_files();
    CHECK_TEXT(parts_of(WITH_FILE "[p4 entry wires 2]\naction = send port 3\n", bundle_of(before)),
               "constants wires wires.txt:1 match 0x5 action send port 0x1 \n"
               "file wires mine.txt:1 match 1 action send port 2\n"
               "entry wires t.ini:7 match 2 action send port 3\n");
    CHECK_CONTAINS(parts_of(PROGRAM "[p4 table wires]\nentries = other.txt\n", bundle_of(before)),
                   "t.ini:5: cannot read ");
    CHECK_CONTAINS(PARTS_OF(WITH_FILE), "t.ini:3: cannot read ");
    switch_params_free(before);
}

TEST(a_fault_is_placed_in_the_file_that_has_it)
{
    start();
    CHECK_CONTAINS(PARTS_OF(PROGRAM "[p4 table wirs]\nentries = mine.txt\n"), "t.ini:4: ");
    CHECK_CONTAINS(error.message, "wires");
    CHECK_CONTAINS(PARTS_OF(PROGRAM "[p4 entry wirs 1]\naction = send port 1\n"), "t.ini:4: ");
    CHECK_CONTAINS(PARTS_OF(PROGRAM "[p4 entry wires 1]\n\naction = sned\n"), "t.ini:6: ");
    CHECK_CONTAINS(PARTS_OF(PROGRAM "[p4 table wires]\n"),
                   "t.ini:4: [p4 table wires] needs entries");
    write_file("mine.txt", "match 1 action send port 2\nmatch 2 action sned\n");
    CHECK_CONTAINS(PARTS_OF(WITH_FILE), "/mine.txt:2: ");
    write_file("x.spec", "\n\nnonsense\n");
    CHECK_CONTAINS(PARTS_OF(PROGRAM), "/x.spec:3: ");
    CHECK_EQUAL(error.status, STATUS_BAD_INPUT);
}

TEST(only_a_regular_file_is_read)
{
    start();
    REQUIRE(remove(path_of("mine.txt")) == 0 && mkfifo(path_of("mine.txt"), S_IRUSR) == 0);
    CHECK_CONTAINS(PARTS_OF(WITH_FILE), "mine.txt is not a regular file");
    CHECK_CONTAINS(PARTS_OF("[port a]\n[p4]\nprogram = .\n"), "is a directory");
    REQUIRE(truncate(path_of("x.spec"), (off_t)MAX_P4_BUNDLE_BYTES + 1) == 0);
    CHECK_CONTAINS(PARTS_OF(PROGRAM), "at most 512 MiB");
}

TEST(entries_need_a_program)
{
    CHECK_CONTAINS(refusal("[port a]\n[p4 table t]\nentries = x\n"),
                   "t.ini:2: [p4 table t] is for a P4 program, and there is none");
    CHECK_CONTAINS(refusal("[port a]\n[p4 entry t 1]\n"), "t.ini:2: [p4 entry t 1] is for a P4");
    CHECK_CONTAINS(refusal("[port a]\n[p4]\n"), "t.ini:2: [p4] needs program");
    CHECK_CONTAINS(refusal("[p4 tabel t]\n"), "expected [p4], [p4 table NAME] or [p4 entry NAME");
    CHECK_CONTAINS(refusal("[p4 entry t]\n"), "it does not say which p4 entry");
    CHECK_CONTAINS(refusal("[p4 table a b]\n"), "b is one word too many");
}

TEST(an_entry_is_edited_and_written_like_any_section)
{
    loaded(WITH_FILE);
    set("p4 entry acl 10.0.0.0/8   1-5, * priority 5 action=send port 1");
    set("p4 entry ecmp group 1 member 7");
    set("p4 entry wires 1 action=send port 1");
    set("p4 entry wires 1 deleted=on");
    set("p4 entry wires 2 deleted=on");
    unset("p4 entry wires 2");
    CHECK_TEXT(written(), "[port a]\n\n[p4]\nprogram = /etc/lab/x.spec\n\n[p4 table wires]\n"
                          "entries = /etc/lab/mine.txt\n\n"
                          "[p4 entry acl 10.0.0.0/8 1-5, * priority 5]\naction = send port 1\n\n"
                          "[p4 entry ecmp group 1 member 7]\n\n[p4 entry wires 1]\ndeleted = on\n");
    unset("p4 table wires entries");
    CHECK(!strstr(written(), "p4 table"));
    unset("p4");
    CHECK_TEXT(written(), "[port a]\n");
    CHECK_CONTAINS(refusal("[p4 entry t 1]\naction = a\ndeleted = on\n"), "keep one of the two");
    CHECK_CONTAINS(refusal_of_set(PROGRAM, "p4 entry t a]b action=c"), "none of []=;#");
}

TEST(a_key_may_be_2046_bytes_with_its_table)
{
    char text[2200];

    snprintf(text, sizeof(text), "[p4 entry t %0*d]\n", 2044, 1);
    loaded(text);
    CHECK_TEXT(written(), text);
    snprintf(text, sizeof(text), "[p4 entry t %0*d]\n", 2045, 1);
    CHECK_CONTAINS(refusal(text), "at most 2046 bytes");
}
