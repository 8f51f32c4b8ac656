// The words of barriers: accesses and image layouts.
#ifndef CHURN_SYNC_API_H
#define CHURN_SYNC_API_H

#include "base/api.h"

typedef enum {
    CHURN_TRANSFER_READ = 1 << 0,
    CHURN_TRANSFER_WRITE = 1 << 1,
    CHURN_SHADER_READ = 1 << 2,
    CHURN_SHADER_WRITE = 1 << 3,
    CHURN_ATTACHMENT = 1 << 4,
    CHURN_HOST_READ = 1 << 5,
} churn_access;
extern churn_names churn_access_names;

typedef enum {
    CHURN_LAYOUT_UNDEFINED,
    CHURN_LAYOUT_GENERAL,
    CHURN_LAYOUT_TRANSFER_SRC,
    CHURN_LAYOUT_TRANSFER_DST,
    CHURN_LAYOUT_SHADER_READ,
    CHURN_LAYOUT_ATTACHMENT,
} churn_layout;
extern churn_names churn_layout_names;

#endif
