/* The kernel fields that bpf/ reads. CO-RE finds each by name, so order and gaps do not matter. */
#pragma once

#include "bpf/shared/types.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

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
    int group_exit_code;
    struct pid *pids[4];
    u64 utime, stime;
    unsigned long nvcsw, nivcsw, min_flt, maj_flt, maxrss;
    struct task_io_accounting ioac;
    unsigned long long sum_sched_runtime;
};

struct uprobe_consumer {
    struct uprobe_consumer *next; /* until the list of them lost its lock, in Linux 6.12 */
};

struct mm_struct {
    unsigned long exec_vm;
};

struct sched_entity {
    u64 sum_exec_runtime;
};

struct sched_info {
    unsigned long long run_delay;
};

struct thread_info {
    unsigned long flags;
};

struct qstr {
    u64 hash_len;
    const unsigned char *name;
};

struct dentry {
    struct dentry *d_parent;
    struct qstr d_name;
};

struct vfsmount {
    struct dentry *mnt_root;
};

struct mount {
    struct mount *mnt_parent;
    struct dentry *mnt_mountpoint;
    struct vfsmount mnt;
};

struct path {
    struct vfsmount *mnt;
    struct dentry *dentry;
};

struct super_block {
    unsigned long s_magic;
};

struct inode {
    unsigned short i_mode;
    unsigned long i_ino;
    struct super_block *i_sb;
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

struct fs_struct {
    struct path pwd;
};

struct task_struct {
    struct thread_info thread_info;
    unsigned int flags;
    int on_cpu; /* of another width in later kernels */
    unsigned int in_execve : 1;
    int exit_code;
    int pid, tgid;
    struct sched_entity se;
    struct sched_info sched_info;
    struct mm_struct *mm;
    struct fs_struct *fs;
    struct files_struct *files;
    struct task_struct *real_parent, *group_leader;
    struct pid *thread_pid;
    struct signal_struct *signal;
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
#define PF_KTHREAD 0x200000
#define S_IFMT 0170000
#define S_IFREG 0100000
