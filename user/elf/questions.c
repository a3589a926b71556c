/* Asks a module's parser, and remembers its answers and its failures. */
#include <errno.h>

#include "base/clock.h"
#include "base/log.h"
#include "elf/module_private.h"

/* A file server may recover, and the monitor keeps a library open for weeks. */
#define RETRY_NS (60 * SECOND_NS)
#define MAX_REMEMBERED_BYTES (2 << 20)

static const char *cause_of(int status)
{
    switch (-status) {
    case ESTALE:
        return "the file was changed while it was in use";
    case ETIMEDOUT:
        return "reading the file took too long";
    case EDQUOT:
        return "its owner's other files took too long to read";
    case EPIPE:
        return "the parser crashed or ran out of memory on the file";
    case EAGAIN:
        return "no parser process could be started; check the limits on processes and open files";
    default:
        return "the file is damaged or too large";
    }
}

/* Code that is running can only have been touched, but a new build has other lines. */
static bool has_changed(const struct module *module, enum topic topic)
{
    const struct stat *known = &module->identity;
    struct stat now;

    return fstat(module->fd, &now) == 0 &&
           (now.st_size != known->st_size ||
            (topic == TOPIC_LINES &&
             memcmp(&now.st_mtim, &known->st_mtim, sizeof(now.st_mtim)) != 0));
}

static int ask(struct module *module, struct query query, struct answer *answer)
{
    const char *name = query.name ?: "";
    struct question question = {query.kind, module->number, query.address, query.size,
                                strnlen(name, MAX_NAME_BYTES_IN_FILE)};
    struct question_files files = {{module->fd, query.shared ? query.shared->fd : -1}};
    int status = has_changed(module, question__topic(query.kind))
                     ? -ESTALE
                     : parsers__ask(&module->writers, &question, name, files, answer);

    if (status || answer__is_sound(answer, &question, &module->segments))
        return status;
    answer__clear(answer);
    parsers__dismiss(&module->writers);
    return -EBADMSG;
}

static bool is_resting(const struct trouble *trouble)
{
    return trouble->retry_ns && clock__now_ns() < trouble->retry_ns;
}

bool module__is_resting(const struct module *module)
{
    return is_resting(&module->troubles[TOPIC_CODE]);
}

bool module__ask(struct module *module, struct query query, struct answer *answer)
{
    struct trouble *trouble = &module->troubles[question__topic(query.kind)];

    *answer = (struct answer){0};
    if (is_resting(trouble)) {
        module->unanswered++;
        return false;
    }

    int status = ask(module, query, answer);

    if (status) {
        module->unanswered++;
        trouble->retry_ns =
            clock__now_ns() + (status == -EAGAIN || status == -EDQUOT ? SECOND_NS : RETRY_NS);
    }
    if ((status || answer->is_partial) && !trouble->cause) {
        trouble->cause = cause_of(status);
        log__debug("%s: %s", module->path, trouble->cause);
    }
    return !status;
}

static void free_answer(gpointer answer)
{
    answer__clear(answer);
    g_free(answer);
}

const struct answer *module__recall(struct module *module, struct query query)
{
    static const struct answer none;
    g_autofree char *key =
        g_strdup_printf("%d %llx %llx %s", query.kind, query.address, query.size, query.name ?: "");
    struct answer *known, answer;

    if (!module->answers)
        module->answers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_answer);
    known = g_hash_table_lookup(module->answers, key);
    if (known || !module__ask(module, query, &answer))
        return known ?: &none;
    if (module->answer_bytes > MAX_REMEMBERED_BYTES) {
        g_hash_table_remove_all(module->answers);
        module->answer_bytes = 0;
    }
    module->answer_bytes += strlen(key) + sizeof(answer) + answer.item_bytes + answer.text_bytes;
    known = g_memdup2(&answer, sizeof(answer));
    g_hash_table_insert(module->answers, g_steal_pointer(&key), known);
    return known;
}

bool module__recall_item(struct module *module, struct query query, void *item)
{
    const struct answer *answer = module__recall(module, query);

    if (answer->item_bytes)
        memcpy(item, answer->items, answer->item_bytes);
    return answer->item_bytes != 0;
}

const char *module__recall_name(struct module *module, struct query query)
{
    const struct answer *answer = module__recall(module, query);

    return answer->item_bytes ? g_intern_string(answer__text(answer, *(u32 *)answer->items)) : NULL;
}
