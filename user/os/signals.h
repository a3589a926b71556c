/* Delivers signals through the main loop. */
#pragma once

#include <sys/signalfd.h>

typedef void signal_handler(const struct signalfd_siginfo *signal, void *context);

/*
 * Takes over the signals that would end the tracer, and SIGUSR1 and SIGCHLD. Call it before any
 * thread starts, and after forking the job.
 */
void signals__handle(signal_handler *handler, void *context);
