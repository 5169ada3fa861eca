#include "tools/sim/report/html.h"

#include <stdlib.h>
#include <string.h>

#include "test/support/unit.h"
#include "tools/sim/report/ranking.h"

#define BAD REPLACEMENT_CHARACTER

static bool is_written_as(const char *text, const char *expected)
{
    char *written = NULL;
    size_t bytes;
    FILE *out = open_memstream(&written, &bytes);

    if (!out)
        return false;
    html(out, "%s", text);

    bool is_so = fclose(out) == 0 && strcmp(written, expected) == 0;

    free(written);
    return is_so;
}

TEST(text_never_becomes_markup)
{
    CHECK(is_written_as("<b a=\"'\">&%s", "&#60;b a=&#34;&#39;&#34;&#62;&#38;%s"));
    CHECK(is_written_as("é→\xf0\x9f\x90\x9f", "é→\xf0\x9f\x90\x9f"));
    CHECK(is_written_as("\x1b[0m\x7f", BAD "[0m" BAD));
    CHECK(is_written_as("\xc0\xbc", BAD BAD)); /* an overlong '<' */
    CHECK(is_written_as("\xe2<", BAD "&#60;"));
    CHECK(is_written_as("\xed\xa0\x80", BAD BAD BAD)); /* a surrogate */
    CHECK(is_written_as("a\xf0\x9f", "a" BAD BAD));
}

TEST(figures_read_as_people_write_them)
{
    CHECK(strcmp(COUNT(999), "999") == 0);
    CHECK(strcmp(COUNT(UINT64_MAX), "18,446,744,073,709,551,615") == 0);
    CHECK(strcmp(THINGS(1, "packet"), "1 packet") == 0);
    CHECK(strcmp(TIME(999600), "1.00 ms") == 0);
    CHECK(strcmp(TIME(36 * 3600e9), "1.50 days") == 0);
    CHECK(strcmp(SHARE(1, 1000000), "<0.1%") == 0);
    CHECK(strcmp(SHARE(999999, 1000000), ">99.9%") == 0);
    CHECK(strcmp(SHARE(0, 0), "0%") == 0);
    CHECK(strcmp(words_shortened("éééé", 3).text, "éé…") == 0);
    CHECK(strcmp(words_shortened("ééé", 3).text, "ééé") == 0);
}

TEST(a_ranking_keeps_the_highest_and_counts_the_rest)
{
    static const double scores[] = {1, 0, 5, 3, 5, 9, 5};
    struct ranking ranking = {.most = 3};

    for (uint32_t subject = 0; subject < sizeof(scores) / sizeof(*scores); subject++)
        ranking_offer(&ranking, subject, scores[subject]);
    CHECK(ranking.count == 3 && ranking.offered == 6);
    CHECK(ranking.of[0].subject == 5 && ranking.of[1].subject == 2 && ranking.of[2].subject == 4);
}
