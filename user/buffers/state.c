#include "buffers/state.h"

void checker__lose(struct checker *checker, enum loss_kind kind)
{
    __atomic_fetch_add(&checker->setup.process->losses[kind], 1, __ATOMIC_RELAXED);
}

bool checker__is_in_step(const struct checker *checker)
{
    return checker->gaps == __atomic_load_n(&checker->filter->gaps, __ATOMIC_ACQUIRE) +
                                (u32)checker->setup.process->losses[LOSS_REQUEST_ARRAYS];
}

void checker__report(struct checker *checker, struct buffer *buffer, struct fault *fault)
{
    fault->origin = buffer->operation->posted;
    buffer->site->faulted = true;

    guint hash = fault__hash(fault);

    for (unsigned i = 0; i < MIN(buffer->fault_count, REMEMBERED_FAULTS); i++) {
        if (buffer->faults[i] == hash)
            return;
    }
    buffer->faults[buffer->fault_count++ % REMEMBERED_FAULTS] = hash;
    if (checker__is_in_step(checker) && !faults__count(checker->faults, fault))
        checker__lose(checker, LOSS_FINDINGS);
}
