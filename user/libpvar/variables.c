/* The calls that need no session. */
#include <stdio.h>
#include <stdlib.h>

#include "libpvar/call.h"
#include "pvar/types.h"

static int ask_number(mpitrace_pvar_process process, const struct message *request, int *number)
{
    SCOPED_MESSAGE(reply);

    if (!number)
        return call__refuse_null();

    int status = call__exchange(process, request, &reply);

    if (status)
        return status;
    *number = (int)message__number(&reply);
    return call__check(&reply);
}

int mpitrace_pvar_get_num(mpitrace_pvar_process process, int *num)
{
    SCOPED_MESSAGE(request);

    message__add_text(&request, REQUEST_COUNT);
    return ask_number(process, &request, num);
}

int mpitrace_pvar_get_index(mpitrace_pvar_process process, const char *name, int *index)
{
    SCOPED_MESSAGE(request);

    message__add_text(&request, REQUEST_FIND);
    message__add_text(&request, name);
    return ask_number(process, &request, index);
}

/* Takes over the reply, unless an equal one is kept already. NULL if memory ran out. */
static const struct description *keep(mpitrace_pvar_process process, struct message *reply)
{
    struct description *kept = process->descriptions;
    struct message fields = *reply;

    while (kept && (kept->reply.length != reply->length ||
                    memcmp(kept->reply.bytes, reply->bytes, reply->length) != 0))
        kept = kept->next;
    if (kept || !(kept = calloc(1, sizeof(*kept))))
        return kept;
    message__text(&fields);

    const char *framework = message__text(&fields), *component = message__text(&fields);

    if (asprintf(&kept->group, "%s_%s", framework, component) < 0) {
        free(kept);
        return NULL;
    }
    kept->reply = *reply;
    *reply = (struct message){0};
    kept->next = process->descriptions;
    return process->descriptions = kept;
}

/* Leaves in fields, which owns nothing, the enumerators. */
static int describe(mpitrace_pvar_process process, int index, struct mpitrace_pvar_info *info,
                    struct message *fields)
{
    SCOPED_MESSAGE(request);
    SCOPED_MESSAGE(reply);

    message__add_text(&request, REQUEST_INFO);
    message__add_number(&request, index);

    int status = call__exchange(process, &request, &reply);

    if (status)
        return status;
    pthread_mutex_lock(&process->lock);

    const struct description *kept = keep(process, &reply);

    pthread_mutex_unlock(&process->lock);
    if (!kept)
        return call__fail(MPITRACE_PVAR_ERR_REFUSED, "out of memory");
    *fields = kept->reply;
    *info = (struct mpitrace_pvar_info){.name = message__text(fields), .group = kept->group};
    message__text(fields);
    message__text(fields);
    info->description = message__text(fields);
    info->unreadable = message__text(fields);
    info->unreadable = *info->unreadable ? info->unreadable : NULL;
    info->verbosity = (int)message__number(fields);
    info->var_class = (int)message__number(fields);
    info->type = (int)message__number(fields);
    info->bind = (int)message__number(fields);

    uint64_t flags = message__number(fields);

    info->readonly = (flags & PVAR_READ_ONLY) != 0;
    info->continuous = (flags & PVAR_CONTINUOUS) != 0;
    info->atomic = (flags & PVAR_ATOMIC) != 0;
    if (!message__number(fields) && !fields->broken)
        return call__fail(MPITRACE_PVAR_ERR_GONE, "%s is no longer valid", info->name);
    return call__check(fields);
}

int mpitrace_pvar_get_info(mpitrace_pvar_process process, int index,
                           struct mpitrace_pvar_info *info)
{
    struct message fields = {0};

    if (!info)
        return call__refuse_null();

    int status = describe(process, index, info, &fields);

    for (; !status && message__has_more(&fields); info->enum_items++) {
        message__number(&fields);
        message__text(&fields);
    }
    return status;
}

int mpitrace_pvar_enum_get_item(mpitrace_pvar_process process, int index, int item, int *value,
                                const char **name)
{
    struct mpitrace_pvar_info info;
    struct message fields = {0};

    if (!value || !name)
        return call__refuse_null();

    int status = describe(process, index, &info, &fields);

    for (int i = 0; !status && message__has_more(&fields); i++) {
        *value = (int)message__number(&fields);
        *name = message__text(&fields);
        if (i == item)
            return call__check(&fields);
    }
    return status ?: call__fail(MPITRACE_PVAR_ERR_INVALID_INDEX, "there is no item %d", item);
}

int mpitrace_pvar_query(mpitrace_pvar_process process, const char *name, const char *object,
                        double *value)
{
    SCOPED_MESSAGE(request);
    SCOPED_MESSAGE(reply);
    uint64_t worst = QUALITY_EXACT;
    double total = 0;

    if (!value)
        return call__refuse_null();
    message__add_text(&request, REQUEST_QUERY);
    message__add_text(&request, name);
    message__add_text(&request, object);
    message__add_number(&request, true);

    int status = call__exchange(process, &request, &reply);

    if (status)
        return status;
    for (int type = (int)message__number(&reply); message__has_more(&reply);) {
        uint64_t bits = message__number(&reply), quality = message__number(&reply);
        double element = pvar_type__is_signed(type) ? (double)(int64_t)bits : (double)bits;

        message__text(&reply);
        if (type == MPITRACE_PVAR_DOUBLE)
            memcpy(&element, &bits, sizeof(element));
        total += element;
        worst = quality > worst ? quality : worst;
    }
    status = call__check(&reply) ?: call__status_of(worst);
    if (status >= 0)
        *value = total;
    return status;
}
