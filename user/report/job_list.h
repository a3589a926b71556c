/* A list of past jobs. Each array holds struct past_job. */
#pragma once

#include <stdio.h>

#include "record/past_jobs.h"

void job_list__write_text(FILE *stream, const GPtrArray *jobs);
void job_list__write_json(FILE *stream, const GPtrArray *jobs);
