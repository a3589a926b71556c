/* What `run` writes into the agent's image before it gives that to a job. */
#pragma once

#include <stdint.h>
#include <sys/uio.h>
#include <sys/un.h>

#define AGENT_FILE_NAME "mpitrace-agent"
#define AGENT_SETTINGS_MAGIC "mpitrace agent's settings"

struct agent_settings {
    char magic[32];
    char path[64]; /* of the agent itself, as its holder has it open */
    uint64_t inode;
    struct sockaddr_un gate;
    int32_t wait_limit_ms;
};

/* In the agent. */
extern struct agent_settings agent_settings;
extern struct iovec agent_image; /* its file */
