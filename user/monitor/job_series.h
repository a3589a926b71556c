/* One job's series on this node, gathered from the variables of its ranks. */
#pragma once

#include "monitor/exposition.h"
#include "pvar/subject.h"

struct job_series;

struct job_series *job_series__new(const struct identity *identity);
void job_series__free(struct job_series *job);
bool job_series__is_for(const struct job_series *job, const char *job_key, uid_t owner);

/* A reading is a begin, an add for each rank, and an end. */
void job_series__begin(struct job_series *job);
void job_series__add(struct job_series *job, struct subject *rank);
void job_series__end(struct job_series *job, bool is_running);

void job_series__write(const struct job_series *job, struct exposition *page);
