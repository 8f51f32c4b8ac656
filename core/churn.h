// The vkchurn core: GPU memory, checked transfers and defragmentation on a Vulkan device. This header gathers
// each layer's api.h, for code outside the core.
//
// - A function that can fail returns false or NULL on a fault. It has then changed nothing, and
//   churn_last_fault() says why, unless the function takes a churn_fault to fill in.
// - In a description, zero is the default. Sizes and offsets are bytes.
// - One thread at a time may use a gpu and the devices on it.
#ifndef CHURN_H
#define CHURN_H

#include "base/api.h"
#include "commands/api.h"
#include "defrag/api.h"
#include "device/api.h"
#include "gpu/api.h"
#include "ledger/api.h"
#include "mirror/api.h"
#include "plugin/api.h"
#include "profile/api.h"
#include "resource/api.h"
#include "submit/api.h"
#include "sync/api.h"

#endif
