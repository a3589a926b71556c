/* Fills a subject's registry with our variables and the library's. */
#include "base/log.h"
#include "pvar/figures.h"
#include "pvar/library.h"

struct registry *subject__registry(struct subject *subject)
{
    if (!subject->registry) {
        subject->registry = registry__new();
        figures__register(subject->registry, NULL, subject);
        if (!subject->source)
            registry__invalidate(subject->registry, subject);
    }
    return subject->registry;
}

bool subject__load_library(struct subject *subject, GError **error)
{
    if (!subject->space)
        return fail(error, "process %d has ended, or has no MPI library", subject->pid);
    if (!subject->library)
        subject->library = library_variables__new(subject->space, error);
    return subject->library &&
           library_variables__register(subject->library, subject__registry(subject), error);
}
