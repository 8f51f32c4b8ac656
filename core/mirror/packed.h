// Writes calls in the packed form that recordings are stored in. churn_unpack() reads it.
//
// A call is a digit for its type, and then its numbers, as base/packed_number.h writes them. White space
// between calls means nothing. Numbers that only some calls have come last.
#ifndef CHURN_MIRROR_PACKED_H
#define CHURN_MIRROR_PACKED_H

#include "mirror/api.h"

enum { MAX_PACKED_CALL = 128, MAX_PACKED_PER_BYTE = 3 };

// Both give the end of what they wrote. A slot of 0 is no text.
char *churn_pack_call(char *out, const churn_call *call, uint32_t name_slot, uint32_t site_slot);
char *churn_pack_text(char *out, uint32_t slot, const char *text);

#endif
