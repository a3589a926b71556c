/* The modules that are open. The tracer holds their files, but only a parser process reads them. */
#include <elf.h>
#include <errno.h>
#include <unistd.h>

#include "base/log.h"
#include "elf/module_private.h"

static GSList *open_modules;

static int read_header(struct module *module)
{
    struct answer answer;

    if (!module__ask(module, (struct query){.kind = ASK_HEADER}, &answer)) {
        log__warning("%s cannot be examined: %s", module->path, module->troubles[TOPIC_CODE].cause);
        return -EAGAIN;
    }

    const struct file_header *header = answer.items;
    int status = answer.item_bytes ? 0 : answer.is_partial ? -EIO : -ENOEXEC;

    if (!status) {
        module->segments = header->segments;
        module->soname = g_strdup(answer__text(&answer, header->soname));
        module->is_program = header->is_program;
    }
    answer__clear(&answer);
    return status;
}

/* A file that was rewritten in place keeps its inode, but is another module. */
static struct module *find_open_module(const struct stat *file)
{
    for (GSList *link = open_modules; link; link = link->next) {
        const struct stat *known = &((struct module *)link->data)->identity;

        if (known->st_dev == file->st_dev && known->st_ino == file->st_ino &&
            known->st_size == file->st_size && known->st_mtim.tv_sec == file->st_mtim.tv_sec &&
            known->st_mtim.tv_nsec == file->st_mtim.tv_nsec)
            return link->data;
    }
    return NULL;
}

int module__open(int fd, const char *path, bool is_trusted, struct module **result)
{
    static u64 modules_made;
    struct stat identity;
    bool is_regular = fstat(fd, &identity) == 0 && S_ISREG(identity.st_mode);
    struct module *module = is_regular ? find_open_module(&identity) : NULL;

    *result = module ? module__ref(module) : NULL;
    if (module || !is_regular || identity.st_size < (off_t)sizeof(Elf64_Ehdr)) {
        close(fd);
        return module ? 0 : -ENOEXEC;
    }
    module = g_new(struct module, 1);
    *module = (struct module){
        .references = 1, .fd = fd, .number = ++modules_made, .identity = identity, .path = path};
    if (!is_trusted || stat("/proc/self/exe", &module->writers) != 0)
        module->writers = identity;

    int status = read_header(module);

    if (status) {
        module__free(module);
        return status;
    }
    module->path = g_intern_string(path);
    open_modules = g_slist_prepend(open_modules, module);
    *result = module;
    return 0;
}

struct module *module__new(int fd, const char *path)
{
    struct module *module = NULL;

    if (fd >= 0)
        module__open(fd, path, false, &module);
    return module;
}

struct module *module__ref(struct module *module)
{
    module->references++;
    return module;
}

// NOLINTBEGIN(misc-no-recursion): debug files never name each other in a circle
static void release_debug_files(struct module *module)
{
    for (GSList *link = module->debug_files; link; link = link->next) {
        struct debug_files *files = link->data;

        if (files->main != module)
            module__free(files->main);
        module__free(files->shared);
    }
    g_slist_free_full(g_steal_pointer(&module->debug_files), g_free);
}

void module__free(struct module *module)
{
    if (!module || --module->references > 0)
        return;
    open_modules = g_slist_remove(open_modules, module);
    release_debug_files(module);
    parsers__forget(&module->writers, module->number);
    symbol_list__free(module->symbols);
    symbol_index__free(module->index);
    close(module->fd);
    g_clear_pointer(&module->memos, g_hash_table_unref);
    g_clear_pointer(&module->answers, g_hash_table_unref);
    g_clear_pointer(&module->frame_rules, g_array_unref);
    g_free(module->soname);
    g_free(module);
}
// NOLINTEND(misc-no-recursion)

unsigned module__ask_once(struct module *module, unsigned (*question)(struct module *))
{
    unsigned unanswered = module->unanswered;
    gpointer answer;

    if (!module->memos)
        module->memos = g_hash_table_new(NULL, NULL);
    if (!g_hash_table_lookup_extended(module->memos, question, NULL, &answer)) {
        answer = GUINT_TO_POINTER(question(module));
        if (module->unanswered == unanswered)
            g_hash_table_insert(module->memos, question, answer);
    }
    return GPOINTER_TO_UINT(answer);
}

int module__fd(const struct module *module)
{
    return module->fd;
}

const char *module__path(const struct module *module)
{
    return module->path;
}

const char *module__soname(const struct module *module)
{
    return module->soname;
}

bool module__is_program(const struct module *module)
{
    return module->is_program;
}

const char *module__symbol_trouble(const struct module *module)
{
    return module->troubles[TOPIC_CODE].cause;
}

int module__file_offset(const struct module *module, u64 address, u64 *offset)
{
    return segments__file_offset(&module->segments, address, offset);
}

int module__load_bias(const struct module *module, u64 start, u64 file_offset, u64 *bias)
{
    return segments__load_bias(&module->segments, start, file_offset, bias);
}

int module__writable_span(const struct module *module, u64 *start, u64 *end)
{
    return segments__writable_span(&module->segments, start, end);
}
