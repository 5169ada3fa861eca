#include "control/import/nvue/script.h"

#include <strings.h>

#include "control/config/text.h"

/* Returns what follows the control sequence at `at`, or NULL if there is none. */
static const char *after_escape(const char *at)
{
    const char *end = at + 2;

    if (at[0] != '\033' || (at[1] != '[' && at[1] != ']'))
        return NULL;
    if (at[1] == ']') {
        end += strcspn(end, "\a\033\n");
        return *end == '\a' ? end + 1 : NULL;
    }
    end += strspn(end, DIGITS ";?");
    return *end && strchr(LETTERS, *end) ? end + 1 : NULL;
}

const char *script_strip_escapes(struct sketch *sketch, const char *text)
{
    char *plain = strchr(text, '\033') ? sketch_allocate(sketch, strlen(text) + 1) : NULL;

    for (char *out = plain; plain && *text;) {
        const char *next = after_escape(text);

        if (next)
            text = next;
        else
            *out++ = *text++;
    }
    return plain ?: text;
}

/* Text from a web page has no-break spaces, and joined files have marks in the middle. */
static const char *skip_blanks(const char *at)
{
    for (;;) {
        if (is_blank(*at))
            at++;
        else if (is_no_break_space(at))
            at += strlen(NO_BREAK_SPACE);
        else if (strncmp(at, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
            at += strlen(BYTE_ORDER_MARK);
        else
            return at;
    }
}

/* Returns what follows the word, or NULL if the text starts otherwise. */
static const char *after_word(const char *at, const char *word)
{
    size_t length = strlen(word);

    return strncasecmp(at, word, length) == 0 && skip_blanks(at + length) > at + length
               ? skip_blanks(at + length)
               : NULL;
}

static const char *after_nv(const char *at)
{
    return after_word(after_word(at, "sudo") ?: at, "nv");
}

/* Steps over "cumulus@leaf01:mgmt:~$", "leaf01#" or "$". */
static void take_prompt(struct script *script)
{
    const char *start = script->at;
    const char *end = start + strcspn(start, "$#>" BLANKS "\n");
    const char *user_end = memchr(start, '@', (size_t)(end - start));
    const char *host = user_end ? user_end + 1 : end;

    script->has_prompt = *end && strchr("$#>", *end) && *start != '#' &&
                         (user_end || after_nv(skip_blanks(end + 1)));
    if (!script->has_prompt)
        return;
    snprintf(script->host, sizeof(script->host), "%.*s", (int)strcspn(host, ":$#>"), host);
    script->at = skip_blanks(end + 1);
}

static bool ends_command(const char *at)
{
    return !*at || *at == '\n' || *at == ';' || strncmp(at, "&&", 2) == 0;
}

static bool refuse_length(struct script *script, const struct script_command *command)
{
    return sketch_refuse(script->sketch, command->place,
                         "a command may have at most %d words, and %d bytes", NVUE_MAX_WORDS,
                         NVUE_MAX_COMMAND_BYTES);
}

/* Copies a word to *out without its quotes. A quoted text may run over several lines. */
static bool take_word(struct script *script, struct script_command *command, char **out)
{
    const char *at = script->at;
    char quote = '\0';

    for (; *at && (quote || !(ends_command(at) || skip_blanks(at) > at)); at++) {
        if (quote ? *at == quote : is_quote(*at)) {
            quote = (char)(quote ? '\0' : *at);
            continue;
        }
        if (*at == '\\' && quote != '\'' && at[1]) {
            if (*++at == '\n') {
                script->place.line++;
                continue;
            }
        } else if ((quote != '\'' && strchr("$`", *at)) || (!quote && strchr("{|", *at))) {
            command->needs_shell = true;
        }
        if (*out - script->bytes >= NVUE_MAX_COMMAND_BYTES)
            return refuse_length(script, command);
        script->place.line += *at == '\n';
        *(*out)++ = *at;
    }
    *(*out)++ = '\0';
    script->at = at;
    return !quote ||
           sketch_refuse(script->sketch, command->place, "the closing %c is missing", quote);
}

static bool take_words(struct script *script, struct script_command *command)
{
    char *out = script->bytes;

    for (script->at = skip_blanks(script->at); !ends_command(script->at);
         script->at = skip_blanks(script->at)) {
        if (*script->at == '#') {
            script->at = strchrnul(script->at, '\n');
        } else if (*script->at == '\\' && *skip_blanks(script->at + 1) == '\n') {
            script->at = skip_blanks(script->at + 1) + 1;
            script->place.line++;
        } else if (command->word_count == NVUE_MAX_WORDS) {
            return refuse_length(script, command);
        } else {
            command->words[command->word_count++] = out;
            if (!take_word(script, command, &out))
                return false;
        }
    }
    return true;
}

/* Such a line may be prose, in which a quote means nothing. */
static void take_line(struct script *script, struct script_command *command)
{
    const char *end = strchrnul(script->at, '\n');
    size_t length = (size_t)(end - script->at);

    *(char *)mempcpy(script->bytes, script->at,
                     length < NVUE_MAX_COMMAND_BYTES ? length : NVUE_MAX_COMMAND_BYTES) = '\0';
    command->words[command->word_count++] = text_trim(script->bytes);
    script->at = end;
}

bool script_next(struct script *script, struct script_command *command)
{
    while (!script->sketch->failed && *(script->at = skip_blanks(script->at))) {
        if (ends_command(script->at)) {
            script->is_within_line = *script->at != '\n';
            script->place.line += *script->at == '\n';
            script->at += *script->at == '&' ? 2 : 1;
            continue;
        }
        if (!script->is_within_line) {
            script->is_within_line = true;
            take_prompt(script);
            continue;
        }
        *command = (struct script_command){.place = script->place,
                                           .host = script->has_prompt ? script->host : NULL};
        if (after_nv(script->at)) {
            script->at = after_word(script->at, "sudo") ?: script->at;
            return take_words(script, command);
        }

        bool is_comment = *script->at == '#';

        command->is_commented = is_comment && after_nv(skip_blanks(script->at + 1));
        take_line(script, command);
        if (!is_comment || command->is_commented)
            return true;
    }
    return false;
}
