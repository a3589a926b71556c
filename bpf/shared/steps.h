/* What a step of repeat() returns. */
#pragma once

enum {
    GO_ON,
    STOP
};
