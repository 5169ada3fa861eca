#include "control/protocol/reply.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

static void add_warning(void *context, const char *message)
{
    struct reply *reply = context;
    char bounded[ERROR_MESSAGE_BYTES];

    if (++reply->warning_count > MAX_WARNINGS)
        return;
    if (!reply->warnings)
        reply->warnings = json_array();
    (void)snprintf(bounded, sizeof(bounded), "%s", message);
    /* One that is lost for want of memory is counted among those left out. */
    (void)json_array_append_new(reply->warnings, message_text(bounded));
}

struct warning_sink reply_warning_sink(struct reply *reply)
{
    return (struct warning_sink){add_warning, reply};
}

bool reply_add_bytes(struct reply *reply, struct payload more, struct error *error)
{
    struct payload *payload = &reply->payload;
    size_t length = payload->length + more.length;

    if (more.length == 0)
        return true;
    if (length > MAX_MESSAGE_PAYLOAD_BYTES)
        return FAIL(error, STATUS_SYSTEM, "the answer is larger than the limit of %zu bytes",
                    MAX_MESSAGE_PAYLOAD_BYTES);

    char *bytes = realloc(payload->bytes, length);

    if (!bytes)
        return FAIL_NO_MEMORY(error);
    memcpy(bytes + payload->length, more.bytes, more.length);
    *payload = (struct payload){bytes, length};
    return true;
}

bool reply_add_line(struct reply *reply, json_t *value, struct error *error)
{
    char *text = json_dumps(value, JSON_COMPACT);

    json_decref(value);
    if (!text)
        return FAIL_NO_MEMORY(error);

    struct payload line = {text, strlen(text) + 1};

    text[line.length - 1] = '\n';

    bool added = reply_add_bytes(reply, line, error);

    free(text);
    return added;
}

bool reply_pack(struct reply *reply, const struct error *failure, struct message *message)
{
    json_t *warnings = reply->warnings ? reply->warnings : json_array();
    size_t left_out = reply->warning_count - json_array_size(warnings);
    json_t *json = json_pack("{s:i, s:o}", "status", failure ? (int)failure->status : STATUS_OK,
                             "warnings", warnings);

    *message = (struct message){json, reply->payload};
    *reply = (struct reply){0};
    if (failure) {
        free(message->payload.bytes);
        message->payload = (struct payload){0};
    }
    if (!json)
        return false;
    if (left_out &&
        json_array_append_new(warnings, json_sprintf("and %zu more warnings", left_out)) != 0)
        return false;
    return !failure || json_object_set_new(json, "error", message_text(failure->message)) == 0;
}

bool reply_unpack(const struct message *message, const struct warning_sink *warnings,
                  struct error *error)
{
    const char *explanation = "no explanation was given";
    json_t *list = NULL;
    json_t *warning;
    size_t index;
    int status;

    if (json_unpack(message->json, "{s:i, s?s, s?o}", "status", &status, "error", &explanation,
                    "warnings", &list) != 0 ||
        status < STATUS_OK || status > STATUS_SYSTEM)
        return FAIL(error, STATUS_SYSTEM, "the answer is not a Sluice reply");
    json_array_foreach (list, index, warning)
        if (json_is_string(warning))
            warn_to(warnings, "%s", json_string_value(warning));
    return status == STATUS_OK || FAIL(error, status, "%s", explanation);
}

void warn_to(const struct warning_sink *warnings, const char *format, ...)
{
    char message[ERROR_MESSAGE_BYTES];
    va_list arguments;

    if (!warnings)
        return;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    warnings->warn(warnings->context, message);
}
