/*
 * Reads the objects of a running Open MPI. Each begins with a pointer to its class, which has a
 * name; that is checked before anything else is believed. The process goes on changing them.
 */
#pragma once

#include "mpi/family.h"

#define OPAL_NAME_BYTES 64

/* Its offsets vary with the version and the processor, and are found from known objects. */
struct opal {
    struct target mpi;
    struct mpi_layout layout;
    u64 comm_table;
    u64 comm_class;
    unsigned table_tail_at;
    unsigned comm_name_at;
    bool comm_name_is_pointer;
    /* Filled by the other readers as they first need them. */
    struct {
        u64 comm_class, peer_class, list_class;
        unsigned state_at, wild_at, peers_at;
    } ob1;
    u64 variable_table, group_table;
};

/* NULL unless the process has an initialized Open MPI. To be freed with g_free(). */
struct opal *opal__new(struct space *space, GError **error);
/* The module of the process that defines the symbol, among the program and Open MPI's files. */
bool opal__find_module(struct space *space, const char *symbol, struct target *target);

/* Copies a string, cut to fit. Returns false if it cannot be read. */
bool opal__string(const struct opal *opal, u64 address, char *text, size_t capacity);
bool opal__is_a(const struct opal *opal, u64 object, const char *class_name);

/* Of an opal_pointer_array_t. Both give 0 for what is not there. */
u32 opal__table_size(const struct opal *opal, u64 table);
u64 opal__table_item(const struct opal *opal, u64 table, u32 index);

/* A communicator's name, or if it has none "#" and its Fortran handle. */
void opal__comm_name(const struct opal *opal, u64 comm, u32 fortran_handle,
                     char name[OPAL_NAME_BYTES]);
/* By such a name, in any case and with or without "MPI_COMM_" or "#". NULL is the world. */
u64 opal__find_comm(const struct opal *opal, const char *name, GError **error);
/* How many peers a communicator has; 0 if it is none. */
u32 opal__peer_count(const struct opal *opal, u64 comm);
