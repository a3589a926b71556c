/* A monitor that restarts leaves a running rank's figures in consecutive parts. */
#pragma once

#include "record/record.h"

/* Adds each rank's parts up. Copies and parts that overlap in time are left as they are. */
void parts__join(struct record *job);
