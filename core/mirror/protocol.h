// What the Vulkan layer, in an application's process, says to vkchurn.
//
// Each process connects to a socket, and is sent a `shared_page`. It writes its messages into the page's
// ring, where they survive its death, and writes a byte to the socket when they should be read. Most messages
// need no reply, so a bind or a free costs no system call. Either side learns of the other's end when the
// socket closes.
#ifndef CHURN_MIRROR_PROTOCOL_H
#define CHURN_MIRROR_PROTOCOL_H

#include "interface/vkchurn_allocator.h"
#include "mirror/driver_settings.h"
#include "mirror/race_report.h"

#include <stdatomic.h>
#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

// This variable holds the socket's name.
#define CHANNEL_VARIABLE "VKCHURN_CHANNEL"
// This one holds the patterns of --skip-frames, one on each line.
#define SKIPPED_FRAMES_VARIABLE "VKCHURN_SKIP_FRAMES"
enum { MAX_SKIPPED_PATTERN = 1000 };

// vkchurn listens under the socket's name twice. The file is within reach of a process that has a network
// namespace of its own, and the abstract name of one that has a /tmp of its own.
typedef enum { AS_FILE, AS_ABSTRACT_NAME, ADDRESS_KINDS } address_kind;

// Gives the length of the address.
static inline socklen_t channel_address(const char *name, address_kind kind, struct sockaddr_un *out) {
    size_t start = kind == AS_ABSTRACT_NAME, length = strnlen(name, sizeof out->sun_path - 1);
    *out = (struct sockaddr_un){.sun_family = AF_UNIX};
    memcpy(out->sun_path + start, name, length);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + start + length);
}

enum { RING_BYTES = 1 << 20, MAX_MESSAGE_TEXT = 1023 };

// Each comment names the members that the message sets.
typedef enum {
    MESSAGE_ALLOCATE, // block, block_size, block_site, memory_type, dedicated, payload; `needs` and the
                      // text, of the resource that it seems to be for
    MESSAGE_FRAME,
    MESSAGE_ASK_BUDGETS,
    MESSAGE_RING_FULL,
    MESSAGE_FREE,        // block
    MESSAGE_ABANDON,     // block: its device was destroyed before it was freed
    MESSAGE_EXPORT,      // block, payload
    MESSAGE_MAP,         // block; `needs`, if the thread has a resource that waits for memory
    MESSAGE_UNMAP,       // block
    MESSAGE_NAME_BLOCK,  // block, the text
    MESSAGE_BIND,        // resource, block, offset, needs, the text
    MESSAGE_UNSEEN_BIND, // the same, for bytes in which binds of unknown size and place may lie
    MESSAGE_BIND_PAGES,  // the same for `needs.size` bytes of a sparse resource, from the address `payload`
                         // on. It replaces what they were bound to, and block 0 unbinds them
    MESSAGE_WRONG_PAGES, // needs; line is a churn_cause; the text says what of a sparse bind does not fit its
                         // resource, and after a newline has the resource's name
    MESSAGE_NAME,        // resource, the text
    MESSAGE_DESTROY,     // resource
    MESSAGE_SPLIT_ATOM,  // block, offset and needs.size of a mapped range; the text is the call
    MESSAGE_SITE,        // line; the text is a label, and after a newline a file. Sites count from 1
    MESSAGE_NOTE,        // the text
    MESSAGE_INSTANCE,    // the process has created one
    MESSAGE_DEVICE,      // the same
    MESSAGE_TIMELINE,    // it has created its first timeline semaphore
    MESSAGE_DONE,        // it has destroyed its last instance
    MESSAGE_RACE,        // the page's `race`. It awaits a reply, after which the program goes on
    MESSAGE_STACK, // before each MESSAGE_ALLOCATE, if `tells_stacks`: block_site; payload is a hash of the
                   // stack
    // These two are sent only while `is_searching`.
    MESSAGE_PRESENTED, // payload is a hash of the image
    MESSAGE_EXPOSED,   // payload is the resource's identity, and line an `exposure`; needs and the text. For
                     // work, offset is its submission and block_size its frame. A resource may be sent again,
                     // with a name that it has got since
} message_type;

// What a resource, or one plane of it, needs of memory, as the application was told.
typedef struct {
    uint64_t size, alignment;
    uint32_t memory_types; // memoryTypeBits
    uint32_t usage;        // VkBufferUsageFlags or VkImageUsageFlags
    uint32_t site;
    uint8_t is_image;
    uint8_t is_optimal; // it counts as an image for bufferImageGranularity
    uint8_t prefers_dedicated;
} resource_needs;

// In the ring, `text_length` bytes follow it. Blocks and resources have keys that a process never uses twice.
typedef struct {
    uint8_t type; // a message_type
    uint8_t dedicated : 1, awaits_reply : 1;
    uint8_t driver_refused : 1, takes_host_memory : 1; // of a MESSAGE_ALLOCATE's real memory
    uint16_t text_length;
    uint32_t memory_type, block_site, line;
    uint64_t block, block_size, resource, offset;
    uint64_t payload; // identifies the memory behind an exported or imported block in every process, or is 0
    resource_needs needs;
} message;

typedef struct {
    uint64_t budget[VKCHURN_MAX_HEAPS], usage[VKCHURN_MAX_HEAPS];
    bool granted; // the block of a MESSAGE_ALLOCATE
} reply;

typedef struct {
    vkchurn_profile profile;
    bool submits_are_frames;
    driver_settings driver;
    crash_report crash;
    race_report race;
    race_totals checked;
    _Atomic bool has_exited;      // by exit(), or by returning from main()
    _Atomic bool has_lost_socket; // the program has closed a descriptor that is not its own
    _Atomic bool holds_frames;    // a frame awaits a reply
    // Both count all bytes so far. Each has its own cache line, as each has its own writer.
    _Alignas(64) _Atomic uint64_t written;
    _Alignas(64) _Atomic uint64_t read;
    _Alignas(64) char ring[RING_BYTES];
} shared_page;

static inline size_t bytes_before_wrap(uint64_t position, size_t size) {
    size_t left = RING_BYTES - position % RING_BYTES;
    return size < left ? size : left;
}

static inline void copy_to_ring(shared_page *page, uint64_t position, const void *from, size_t size) {
    size_t first = bytes_before_wrap(position, size);
    memcpy(page->ring + position % RING_BYTES, from, first);
    memcpy(page->ring, (const char *)from + first, size - first);
}

static inline void copy_from_ring(const shared_page *page, uint64_t position, void *to, size_t size) {
    size_t first = bytes_before_wrap(position, size);
    memcpy(to, page->ring + position % RING_BYTES, first);
    memcpy((char *)to + first, page->ring, size - first);
}

#endif
