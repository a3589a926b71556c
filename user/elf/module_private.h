/* What the files of this folder share about a module. */
#pragma once

#include "elf/answers.h"
#include "elf/module.h"
#include "elf/parsers.h"

/* The files with its debug information, as one user sees them. Either may be NULL. */
struct debug_files {
    uid_t user;
    struct module *main;   /* the module itself, or a reference to its separate debug file */
    struct module *shared; /* a reference to the file in which dwz has put part of main */
};

struct module {
    unsigned references;
    int fd;
    u64 number; /* by which its parser knows it */
    struct stat identity;
    struct stat writers; /* chooses its parser; as a rule the same */
    const char *path;    /* interned */
    char *soname;
    bool is_program;
    struct segments segments;

    struct trouble {
        const char *cause; /* NULL if there has been none */
        u64 retry_ns;      /* no question is asked before */
    } troubles[TOPICS];
    unsigned unanswered; /* questions so far */

    /* Each is NULL until something needs it. */
    GHashTable *memos; /* a function of module__ask_once to its result */
    GHashTable *answers;
    size_t answer_bytes;
    struct symbol_index *index;
    struct symbol_list *symbols;
    GArray *frame_rules;        /* by address */
    GSList *debug_files;        /* struct debug_files, one for each user */
    struct module *symbol_file; /* one of those, if its symbols stand in for the module's own */
};

/* What a question gives; the rest is 0. */
struct query {
    enum question_kind kind;
    u64 address, size;
    const char *name;
    const struct module *shared;
};

/* On success the answer is sound, and the caller's to clear. A failure is noted in the module. */
bool module__ask(struct module *module, struct query query, struct answer *answer);
/* The same from memory if it can; empty on failure. Valid until the module's next question. */
const struct answer *module__recall(struct module *module, struct query query);
/* Copies the answer's one item, if it has one. */
bool module__recall_item(struct module *module, struct query query, void *item);
/* The text that is the answer, interned; or NULL. */
const char *module__recall_name(struct module *module, struct query query);

/*
 * As module__new, but tells why not: -ENOEXEC, -EIO, or -EAGAIN if its parser gave no answer. A
 * file that is trusted goes to the parser of the tracer's own program.
 */
int module__open(int fd, const char *path, bool is_trusted, struct module **module);

/* NULL if unknown. Valid until the next call. */
const struct frame_rule *module__frame_rule(struct module *module, u64 address);

struct value_state;
/* The state just before the call. Fails on long functions, and on processors other than x86-64. */
bool module__values_at_call(struct module *module, u64 return_address, struct value_state *state);

void symbol_index__free(struct symbol_index *index);
void symbol_list__free(struct symbol_list *list);
