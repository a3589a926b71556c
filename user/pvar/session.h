/* A set of handles, known by number. */
#pragma once

#include "pvar/handle.h"

struct pvar_session;

struct pvar_session *pvar_session__new(void);
void pvar_session__free(struct pvar_session *session);

/* Returns the new handle's number, which is above 0 and never used again; or 0. */
int pvar_session__bind(struct pvar_session *session, struct pvar *variable, const char *object,
                       GError **error);
struct pvar_handle *pvar_session__handle(const struct pvar_session *session, s64 number,
                                         GError **error);
bool pvar_session__unbind(struct pvar_session *session, s64 number, GError **error);
/* The handles and their elements together, as a measure of its memory. */
size_t pvar_session__weight(const struct pvar_session *session);

/* Starts, stops or resets each handle that allows it. The error is the first failure's. */
bool pvar_session__apply_to_all(struct pvar_session *session, enum handle_operation operation,
                                GError **error);
