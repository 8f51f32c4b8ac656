#include "call_site.h"

#include "base/array.h"
#include "base/text.h"
#include "base/tree.h"
#include "link.h"
#include "stack.h"
#include "symbols.h"
#include "wrappers.h"

#include <dlfcn.h>
#include <stdio.h>
#include <unwind.h>

// Takes the place of a site's number for a wrapper.
static const uint32_t PASSES_ON = UINT32_MAX;

typedef struct {
    tree_node by_key; // a return address, or a usage with one of the two bits below
    uint32_t number;
    size_t frame_size; // of a function that passes calls on, once unwinding has measured it; else 0
} known_site;

static const uint64_t BUFFER_USAGE_KEY = 1ULL << 63, IMAGE_USAGE_KEY = 1ULL << 62;

static struct {
    tree_node *known;
    uint32_t count;
    uint32_t generation; // of the connection that was told of these sites; a forked child starts anew
} sites;

static known_site *find_site(uint64_t key) {
    if (sites.generation != link_generation()) {
        while (sites.known) {
            tree_node *first = sites.known;
            churn_tree_remove(&sites.known, first);
            free(CONTAINER_OF(first, known_site, by_key));
        }
        sites.count = 0;
        sites.generation = link_generation();
    }
    tree_node *found = churn_tree_find(sites.known, key);
    return found ? CONTAINER_OF(found, known_site, by_key) : NULL;
}

static uint32_t remember(uint64_t key, uint32_t number) {
    known_site *site = malloc(sizeof *site);
    if (!site) return number;
    *site = (known_site){.by_key.key = key, .number = number};
    churn_tree_insert(&sites.known, &site->by_key);
    return number;
}

static uint32_t announce(const char *text, int line) {
    link_post((message){.type = MESSAGE_SITE, .line = (uint32_t)line}, text);
    sites.generation = link_generation();
    return ++sites.count;
}

// ---- By symbols ----

typedef struct {
    const char *outermost; // the symbol table's name for the address, or NULL
    uint32_t number;
} naming;

// The debug information may give a function without its namespace, which the symbol table has unless it was
// inlined.
static void find_full_name(function_name *out, const char *symbol, const char *outermost) {
    demangle(out, outermost ? outermost : "", false);
    size_t length = strlen(symbol);
    const char *end = out->text + out->length;
    bool is_same = out->length > length && strcmp(end - length, symbol) == 0 && *(end - length - 1) == ':';
    if (!is_same) demangle(out, symbol, false);
}

// libbacktrace calls this for an inlined function first, and then for those around it, until it returns 1.
static int on_function(void *context, uintptr_t address, const char *path, int line, const char *symbol) {
    static const char anonymous[] = "(anonymous namespace)::";
    (void)address;
    naming *site = context;
    if (!symbol) return 0;
    function_name function;
    find_full_name(&function, symbol, site->outermost);
    if (is_wrapper_function(&function) || (path && is_wrapper_source(path))) {
        site->number = PASSES_ON;
        return 0;
    }
    const char *name = function.text;
    if (strncmp(name, anonymous, strlen(anonymous)) == 0) name += strlen(anonymous);
    phrase label = churn_shortened(name, LONGEST_NAME);
    char text[MAX_MESSAGE_TEXT + 1];
    if (path) {
        label = churn_phrase("%s at %s:%d", label.text, file_name(path), line);
        snprintf(text, sizeof text, "%s\n%s", churn_shortened(label.text, LONGEST_NAME).text, path);
    }
    site->number = announce(path ? text : label.text, line);
    return 1;
}

static void on_symbol(void *context, uintptr_t address, const char *symbol, uintptr_t start, uintptr_t size) {
    (void)address;
    (void)start;
    (void)size;
    ((naming *)context)->outermost = symbol;
}

static uint32_t name_site(uintptr_t address) {
    Dl_info library, own;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    if (!dladdr((void *)address, &library) || !dladdr(&sites, &own) || ends_the_stack(library.dli_fname))
        return 0;
    if (library.dli_fbase == own.dli_fbase || is_wrapper_library(library.dli_fname)) return PASSES_ON;
    struct backtrace_state *symbols = symbols_at(address);
    if (!symbols) return 0;
    naming site = {0};
    backtrace_syminfo(symbols, address, on_symbol, ignore_error, &site);
    backtrace_pcinfo(symbols, address, on_function, ignore_error, &site);
    if (!site.number) on_function(&site, address, NULL, 0, site.outermost);
    return site.number;
}

static uint32_t site_at(uintptr_t return_address) {
    const known_site *known = find_site(return_address);
    // The byte before a return address lies within the call.
    return known ? known->number : remember(return_address, name_site(return_address - 1));
}

// ---- Up the stack ----

// On x86-64, a call leaves its return address just below the caller's stack pointer.
static uintptr_t word_below(const char *stack) {
    return ((const uintptr_t *)stack)[-1];
}

typedef struct {
    uint32_t number;
    stack_frame previous;
    uintptr_t frame_pointer; // the register, in the previous frame
} unwinding;

static uintptr_t frame_pointer_of(struct _Unwind_Context *context) {
#ifdef __x86_64__
    enum { RBP = 6 };
    return _Unwind_GetGR(context, RBP);
#else
    (void)context;
    return 0;
#endif
}

// A function that keeps a frame pointer may use alloca, and have a smaller frame the next time. A step by a
// large size could then go past the stack's end, while a small one stays within what the C library keeps
// there.
static bool is_safe_to_step_over(const unwinding *walk, const char *caller_stack) {
    enum { SMALL_FRAME = 2048 };
    bool keeps_frame_pointer = walk->frame_pointer + 2 * sizeof(void *) == (uintptr_t)caller_stack;
    return !keeps_frame_pointer || caller_stack - walk->previous.stack <= SMALL_FRAME;
}

static _Unwind_Reason_Code on_frame(struct _Unwind_Context *context, void *state) {
    unwinding *walk = state;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    stack_frame frame = {_Unwind_GetIP(context), (const char *)_Unwind_GetCFA(context)};
    if (!frame.return_address) return _URC_END_OF_STACK;
    known_site *callee = find_site(walk->previous.return_address);
    if (callee && word_below(frame.stack) == frame.return_address && is_safe_to_step_over(walk, frame.stack))
        callee->frame_size = (size_t)(frame.stack - walk->previous.stack);
    walk->previous = frame;
    walk->frame_pointer = frame_pointer_of(context);
    walk->number = site_at(frame.return_address);
    return walk->number == PASSES_ON ? _URC_NO_REASON : _URC_END_OF_STACK;
}

// Unwinding through VMA costs as much as all else that the layer does for a resource. So this first steps
// over wrappers' frames by the sizes that an earlier unwinding measured. It gives PASSES_ON if that reaches a
// return address which it has not seen.
static uint32_t step_over_wrappers(stack_frame caller, known_site *(*find)(uint64_t)) {
    const known_site *known = find(caller.return_address);
    while (known && known->frame_size) {
        caller.stack += known->frame_size;
        known = find(word_below(caller.stack));
    }
    return known ? known->number : PASSES_ON;
}

uint32_t site_of_caller(stack_frame caller) {
    if (!can_unwind()) return 0;
    unwinding walk = {.number = step_over_wrappers(caller, find_site)};
    if (walk.number == PASSES_ON) _Unwind_Backtrace(on_frame, &walk);
    return walk.number == PASSES_ON ? 0 : walk.number;
}

// Each thread has copies of the sites that it has met. A set of two keeps neighbours in a call chain from
// pushing each other out.
static known_site *find_thread_copy(uint64_t key) {
    enum { SETS = 127 };
    static _Thread_local struct copy {
        known_site site;
        uint32_t generation;
    } copies[SETS][2];
    struct copy *set = copies[key % SETS];
    for (struct copy *each = set; each < set + 2; each++)
        if (each->site.by_key.key == key && each->generation == link_generation()) return &each->site;
    layer_lock();
    const known_site *known = find_site(key);
    bool is_complete = known && (known->number != PASSES_ON || known->frame_size);
    if (is_complete) {
        set[1] = set[0];
        set[0] = (struct copy){*known, link_generation()};
    }
    layer_unlock();
    return is_complete ? &set->site : NULL;
}

uint32_t site_without_lock(stack_frame caller) {
    if (!can_unwind()) return 0;
    uint32_t number = step_over_wrappers(caller, find_thread_copy);
    if (number != PASSES_ON) return number;
    layer_lock();
    number = site_of_caller(caller);
    layer_unlock();
    return number;
}

// A library lies at another address in each run, but at the same place within a page, as a call does within
// its function.
static _Unwind_Reason_Code add_to_hash(struct _Unwind_Context *context, void *state) {
    enum { PAGE = 4096 };
    uint64_t *hash = state, address = _Unwind_GetIP(context);
    if (!address) return _URC_END_OF_STACK;
    uint64_t place = address % PAGE + (address - _Unwind_GetRegionStart(context)) * PAGE;
    *hash = churn_rng_next(&(churn_rng){*hash ^ place});
    return _URC_NO_REASON;
}

uint64_t hash_of_stack(void) {
    uint64_t hash = 0;
    if (can_unwind()) _Unwind_Backtrace(add_to_hash, &hash);
    return hash;
}

// ---- By usage ----

// `words` names Vulkan's usage bits in their order. Nearly every resource has the two transfer bits, so they
// are named only if it has no others.
static uint32_t site_of_usage(uint64_t kind_key, const char *kind, uint32_t usage, const char *const *words,
                              size_t count) {
    enum { COPIES = 3 };
    usage &= (1U << count) - 1;
    if (usage & ~(uint32_t)COPIES) usage &= ~(uint32_t)COPIES;
    const known_site *known = find_site(kind_key | usage);
    if (known) return known->number;

    char text[256];
    int length = 0;
    for (size_t bit = 0; bit < count; bit++)
        if (usage >> bit & 1) length += sprintf(text + length, "%s%s", length ? "+" : "", words[bit]);
    sprintf(text + length, "%s%s", length ? " " : "", kind);
    return remember(kind_key | usage, announce(text, 0));
}

uint32_t site_of_buffer_usage(uint32_t usage) {
    static const char *const words[] = {"transfer_src",  "transfer_dst", "uniform_texel",
                                        "storage_texel", "uniform",      "storage",
                                        "index",         "vertex",       "indirect"};
    return site_of_usage(BUFFER_USAGE_KEY, "buffer", usage, words, COUNT_OF(words));
}

uint32_t site_of_image_usage(uint32_t usage) {
    static const char *const words[] = {"transfer_src",     "transfer_dst",     "sampled",  "storage",
                                        "color_attachment", "depth_attachment", "transient"};
    return site_of_usage(IMAGE_USAGE_KEY, "image", usage, words, COUNT_OF(words));
}
