#include <stdlib.h>
#include <unistd.h>

#include "test/control/fabric/fixture.h"

/* Four lines, and five. */
#define SHIFT FABRIC "[job j]\npattern = shift\nsize = 1MB\n"
#define POISSON FABRIC "[job j]\npattern = poisson\nload = 75%\nduration = 1ms\n"
#define TRAINING FABRIC "[job j]\npattern = training\n"

TEST(a_job_writes_once_between_all_hosts)
{
    const struct job_spec *job = SPEC(SHIFT)->jobs;

    CHECK_TEXT(job->name, "j");
    CHECK_TEXT(job->place, "f.ini:2");
    CHECK(!job->hosts && job->size_bytes == 1000000 && job->offset == 1 && job->repeat == 1);
    CHECK(job->dscp == 26 && job->operation == OPERATION_WRITE && job->queue_pairs == 1);
    CHECK_EQUAL(SPEC(SHIFT, "job j enabled=off")->job_count, 0);
}

static const char *hosts_of(const char *setting)
{
    static char text[200];
    const struct job_spec *job = SPEC(SHIFT, setting)->jobs;

    text[0] = '\0';
    for (uint32_t index = 0; index < job->host_count; index++)
        snprintf(text + strlen(text), sizeof(text) - strlen(text), "%u ", job->hosts[index]);
    return text;
}

TEST(hosts_keep_the_order_of_their_list)
{
    CHECK_TEXT(hosts_of("job j hosts=15, 1,3 - 5"), "15 1 3 4 5 ");
    CHECK_TEXT(hosts_of("job j hosts=0-31/8, 1-17 / 8"), "0 8 16 24 1 9 17 ");
    CHECK_TEXT(hosts_of("job j hosts=ALL"), "");
    CHECK_EQUAL(SPEC(SHIFT "hosts = 0-1048575\n")->jobs->host_count, MAX_HOSTS);
    CHECK_CONTAINS(REFUSAL(SHIFT "hosts = 0-1048576\n"), "not within 0 to 1048575");
    CHECK_CONTAINS(REFUSAL(SHIFT "hosts = 0-8/2, 4\n"),
                   "f.ini:5: hosts = 0-8/2, 4: host 4 is listed");
    CHECK_CONTAINS(REFUSAL(SHIFT "hosts = 0-8/0\n"), "a stride follows a range");
    CHECK_CONTAINS(REFUSAL(SHIFT "hosts = 8/2\n"), "a stride follows a range");
    CHECK_CONTAINS(REFUSAL(SHIFT "hosts = 8-2\n"), "runs backwards");
}

TEST(a_job_that_would_send_nothing_is_refused)
{
    CHECK_CONTAINS(REFUSAL(SHIFT "hosts = 3\n"), "needs at least two");
    CHECK_CONTAINS(REFUSAL(SHIFT "hosts = 0-7\noffset = 16\n"), "f.ini:6: offset = 16 would have");
    CHECK_CONTAINS(REFUSAL(SHIFT, "job j pattern=incast hosts=0-7 target=7"),
                   "host 7 is the target");
    CHECK_CONTAINS(REFUSAL(SHIFT "start = 60s\n"), "after the run has stopped");
    CHECK_CONTAINS(REFUSAL(SHIFT "repeat = background\n"), "f.ini:2: with repeat = background");
    CHECK_EQUAL(SPEC(SHIFT "repeat = background\n", "job k pattern=incast size=1B")->jobs->repeat,
                0);
}

TEST(keys_belong_to_their_patterns)
{
    CHECK_TEXT(REFUSAL(SHIFT "target = 1\n"),
               "f.ini:5: target has no meaning with pattern = shift; it is for incast");
    CHECK_CONTAINS(REFUSAL(SHIFT, "job j algorithm=tree"), "setting 'job j algorithm=tree': algo");
    CHECK_CONTAINS(REFUSAL(FABRIC "[job j]\nsize = 1MB\n"), "f.ini:2: [job j] needs pattern");
    CHECK_CONTAINS(REFUSAL(SHIFT, "job k enabled=off"), "[job k] needs pattern");
    CHECK_CONTAINS(REFUSAL(FABRIC "[job j]\npattern = incast\n"), "pattern = incast needs size");
    CHECK_CONTAINS(REFUSAL(SHIFT, "job j pattern=poisson"), "pattern = poisson needs load");
    CHECK_CONTAINS(REFUSAL(POISSON), "needs size, sizes or sizes_file");
    CHECK_CONTAINS(REFUSAL(TRAINING), "needs step");
    CHECK_EQUAL(SPEC(SHIFT, "job j pattern=all-reduce algorithm=tree", "job j pattern=all-gather")
                    ->jobs->algorithm,
                ALGORITHM_RING);
}

static const char *points_of(const struct fabric_spec *spec)
{
    static char text[200];

    text[0] = '\0';
    for (uint32_t index = 0; index < spec->jobs->point_count; index++)
        snprintf(text + strlen(text), sizeof(text) - strlen(text), "%u:%u ",
                 (unsigned)spec->jobs->points[index].bytes, spec->jobs->points[index].share_ppm);
    return text;
}

TEST(sizes_are_points_of_a_cumulative_distribution)
{
    CHECK_TEXT(points_of(SPEC(POISSON "sizes = 0 0%, 1 KiB 12.5 %, 2MB 100%\n")),
               "1:0 1024:125000 2000000:1000000 ");
    CHECK_TEXT(points_of(SPEC(POISSON "size = 1B\n", "job j sizes=4KB 50%, 8KB 100%")),
               "4000:0 4000:500000 8000:1000000 ");
    CHECK_TEXT(points_of(SPEC(POISSON "sizes = 4KB 100%\n", "job j size=1B")), "");
    CHECK_CONTAINS(REFUSAL(POISSON "sizes = 4KB 100%\nsize = 1B\n"), "keep one of the two");
    CHECK_CONTAINS(REFUSAL(POISSON "sizes = 4KB 50%\n"), "must have a share of 100%");
    CHECK_CONTAINS(REFUSAL(POISSON "sizes = 4KB 50%, 2KB 100%\n"), "2KB 100%: the size is less");
    CHECK_CONTAINS(REFUSAL(POISSON "sizes = 1KB 50%, 2KB 40%\n"), "the share is less");
    CHECK_CONTAINS(REFUSAL(POISSON "sizes = 4KB\n"), "a size and then a share");
}

/* The points, or the refusal. */
static const char *from_file(const char *text)
{
    char path[] = "/tmp/sluice-sizes-XXXXXX";
    char setting[100];
    int file = mkstemp(path);

    REQUIRE(file >= 0 && write(file, text, strlen(text)) == (ssize_t)strlen(text));
    snprintf(setting, sizeof(setting), "job j sizes_file=%s", path);

    const char *result = REFUSAL(POISSON, setting);

    if (strcmp(result, "accepted") == 0)
        result = points_of(SPEC(POISSON, setting));
    CHECK(close(file) == 0 && unlink(path) == 0);
    return result;
}

TEST(a_file_of_sizes_may_have_units_or_bare_numbers)
{
    static const char expected[] = "1:0 10000:150000 3000000:1000000 ";

    CHECK_TEXT(from_file("0 0\n10000 15\n3000000 100\n"), expected);
    CHECK_TEXT(from_file("# bytes, share\r\n0,0\r\n\r\n1e4\t0.15\r\n3e+06 1"), expected);
    CHECK_TEXT(from_file("\xef\xbb\xbf"
                         "0 0%\n10KB 15% ; mice\n3MB 100%\n"),
               expected);
    CHECK_TEXT(from_file("bytes;share\n0;0\n10000;0.15\n3000000.0;1;\n"), expected);
    CHECK_TEXT(from_file("\"size\",\"cdf\"\n\"0\",\"0\"\n\"10000\",\"15\"\n,\n3000000,100,\n"),
               expected);
    CHECK_TEXT(from_file("; sizes\n0 0\n10 KB 15 %\n3\u00a0MB, 100%;all\n"), expected);
    CHECK_CONTAINS(from_file("0 0\n10.000 15\n30.000 100\n"),
                   ":2: the size 10.000: it is ambiguous");
    CHECK_CONTAINS(from_file("0;0\n10000;0,15\n"), "decimals with a point");
    CHECK_CONTAINS(from_file("10KB 0.15\n3MB 100%\n"), ":2: a bare share up to 1 is ambiguous");
    CHECK_CONTAINS(from_file("0 0\nsize share\n"), ":2: ");
    CHECK_CONTAINS(from_file("0 0\n\n10 1%\n"), ":3: the last point must");
    CHECK_CONTAINS(from_file("0 0\n10 5 7\n"), ":2: expected a size and a share");
    CHECK_CONTAINS(from_file("-5 0\n"), "cannot be negative");
    CHECK_CONTAINS(from_file("5 nan\n"), "not a number from 0 to 100");
    CHECK_CONTAINS(from_file("# nothing\n"), "it has no points");
    CHECK_CONTAINS(REFUSAL(POISSON "sizes_file = no.txt\n"),
                   "f.ini:6: /etc/lab/no.txt: cannot read");
}

TEST(a_step_is_phases_of_compute_and_then_a_collective)
{
    const struct job_spec *job = SPEC(TRAINING "step = compute 400us, Compute 100 us, all-to-all "
                                               "16MB, all-reduce 64MB, compute 1ms\n")
                                     ->jobs;

    REQUIRE(job->phase_count == 3);
    CHECK(job->phases[0].compute_ps == 500 * PS_PER_US && job->phases[0].size_bytes == 16000000);
    CHECK(job->phases[0].pattern == PATTERN_ALL_TO_ALL && !job->phases[1].compute_ps);
    CHECK(job->phases[1].pattern == PATTERN_ALL_REDUCE && job->phases[1].size_bytes == 64000000);
    CHECK(job->phases[2].compute_ps == PS_PER_MS && !job->phases[2].size_bytes);
    CHECK_CONTAINS(REFUSAL(TRAINING "step = allreduce 1MB\n"), "did you mean all-reduce?");
    CHECK_CONTAINS(REFUSAL(TRAINING "step = all-gather\n"),
                   "all-gather: it needs a time or a size");
    CHECK_CONTAINS(REFUSAL(TRAINING "step = all-gather 0\n"), "too small");
    CHECK_CONTAINS(REFUSAL(TRAINING "step = compute 1ms\n"), "a step needs a collective");
}
