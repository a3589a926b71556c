/* The kernel fields that bpf/ reads. CO-RE finds each by name, so order and gaps do not matter. */
#pragma once

#include "bpf/types.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct list_head {
    struct list_head *next;
};

struct ns_common {
    unsigned int inum;
};

struct pid_namespace {
    struct ns_common ns;
};

struct upid {
    int nr;
    struct pid_namespace *ns;
};

struct pid {
    unsigned int level;
    struct upid numbers[1];
};

typedef struct {
    int counter;
} atomic_t;

struct task_io_accounting {
    u64 rchar, wchar;
};

enum pid_type {
    PIDTYPE_PID,
    PIDTYPE_TGID,
    PIDTYPE_PGID,
    PIDTYPE_SID,
};

struct signal_struct {
    atomic_t live;
    int nr_threads;
    struct list_head thread_head;
    int group_exit_code;
    struct pid *pids[4];
    struct tty_struct *tty;
    u64 utime, stime;
    unsigned long nvcsw, nivcsw, min_flt, maj_flt, maxrss;
    struct task_io_accounting ioac;
    unsigned long long sum_sched_runtime;
};

typedef struct {
    unsigned long sig[1];
} sigset_t;

struct sigaction {
    void (*sa_handler)(int);
};

struct k_sigaction {
    struct sigaction sa;
};

struct sighand_struct {
    struct k_sigaction action[64];
};

struct xol_area {
    unsigned long vaddr;
};

struct uprobe_consumer {
    struct uprobe_consumer *next; /* until the list of them lost its lock, in Linux 6.12 */
};

struct uprobes_state {
    struct xol_area *xol_area;
};

struct return_instance {
    unsigned long func, stack, orig_ret_vaddr;
    struct return_instance *next;
};

struct uprobe_task {
    struct return_instance *return_instances;
};

struct mm_struct {
    struct uprobes_state uprobes_state;
};

struct super_block {
    u32 s_dev;
};

struct inode {
    struct super_block *i_sb;
    unsigned long i_ino;
    u32 i_generation;
    long long i_size;
};

struct qstr {
    const unsigned char *name;
};

struct dentry {
    struct qstr d_name;
};

struct path {
    struct dentry *dentry;
};

struct file {
    struct path f_path;
    struct inode *f_inode;
};

struct fdtable {
    unsigned int max_fds;
    struct file **fd;
};

struct files_struct {
    struct fdtable *fdt;
};

struct linux_binprm {
    struct file *file;
};

struct sched_entity {
    u64 sum_exec_runtime;
};

struct sched_info {
    unsigned long long run_delay;
};

struct task_struct {
    unsigned int __state; /* NOLINT(bugprone-reserved-identifier): the kernel's name */
    void *stack;
    u64 start_time;
    struct list_head thread_node;
    unsigned int flags, ptrace;
    int on_cpu; /* of another width in later kernels */
    int exit_code;
    int pid, tgid;
    struct sched_entity se;
    struct sched_info sched_info;
    struct mm_struct *mm;
    struct uprobe_task *utask;
    struct task_struct *real_parent, *group_leader;
    struct pid *thread_pid;
    struct signal_struct *signal;
    struct sighand_struct *sighand;
    sigset_t blocked;
    struct files_struct *files;
    u64 utime, stime;
    unsigned long nvcsw, nivcsw, min_flt, maj_flt;
    struct task_io_accounting ioac;
    char comm[16];
};

struct bpf_iter_meta {
    struct seq_file *seq;
};

struct bpf_iter__task {
    struct bpf_iter_meta *meta;
    struct task_struct *task;
};

#pragma clang attribute pop

#define PF_EXITING 0x4
#define PROT_EXEC 0x4
#define SIGCONT 18
#define SIGSTOP 19
#define SIGTTOU 22
#define SIG_IGN 1
#define TASK_INTERRUPTIBLE 0x1
#define WUNTRACED 2
