#include "traps.h"

#include "../link.h"

#include <errno.h>
#include <ucontext.h>

enum { MAX_HANDLERS = 16 };

static struct {
    trap_judge *judge;
    _Atomic uintptr_t begin, end; // of all that was ever guarded
    // Those that the layer's has replaced, oldest first.
    struct sigaction replaced[MAX_HANDLERS];
    _Atomic int replaced_count;
} traps;

static trapped_access access_of(const ucontext_t *context) {
#ifdef __x86_64__
    // These are the processor's own words: the number of a page fault, and its error code's bit for a write.
    enum { PAGE_FAULT = 14, BY_WRITE = 2 };
    const greg_t *registers = context->uc_mcontext.gregs;
    if (registers[REG_TRAPNO] == PAGE_FAULT)
        return registers[REG_ERR] & BY_WRITE ? TRAPPED_WRITE : TRAPPED_READ;
#endif
    (void)context;
    return TRAPPED_EITHER;
}

// Wine and Java take this signal all the time, so most of theirs are told apart without the lock.
static bool is_judged(const siginfo_t *info, const ucontext_t *context) {
    uintptr_t address = (uintptr_t)info->si_addr;
    if (info->si_code != SEGV_ACCERR || address < traps.begin || address >= traps.end ||
        !layer_lock_unless_held())
        return false;
    int saved_errno = errno;
    bool goes_on = traps.judge(info->si_addr, access_of(context));
    layer_unlock();
    errno = saved_errno;
    return goes_on;
}

// The program's handler may in turn call the one that it had replaced, which is this one. So that the signal
// then goes further back, si_errno counts its visits. Linux leaves that at 0 for this signal.
static void on_trap(int number, siginfo_t *info, void *context) {
    if (!info->si_errno && is_judged(info, context)) return;
    int index = traps.replaced_count - ++info->si_errno;
    struct sigaction next = index >= 0 ? traps.replaced[index] : (struct sigaction){.sa_handler = SIG_DFL};
    bool has_handler = next.sa_handler != SIG_DFL && next.sa_handler != SIG_IGN;
    if (!has_handler || next.sa_flags & SA_RESETHAND) signal(number, SIG_DFL);
    if (!has_handler) {
        raise(number);
    } else if (next.sa_flags & SA_SIGINFO) {
        next.sa_sigaction(number, info, context);
    } else {
        next.sa_handler(number);
    }
}

void catch_traps(trap_judge *judge, uintptr_t begin, uintptr_t end) {
    traps.judge = judge;
    if (!traps.begin || begin < traps.begin) traps.begin = begin;
    if (end > traps.end) traps.end = end;

    struct sigaction current;
    if (sigaction(SIGSEGV, NULL, &current) != 0 || current.sa_sigaction == on_trap) return;
    if (traps.replaced_count == MAX_HANDLERS) traps.replaced_count--;
    traps.replaced[traps.replaced_count] = current;
    traps.replaced_count++;
    // The other handler is called from this one, so this one runs as that one asked to.
    struct sigaction own = current;
    own.sa_sigaction = on_trap;
    own.sa_flags = (int)((unsigned)current.sa_flags & ~SA_RESETHAND) | SA_SIGINFO;
    sigaction(SIGSEGV, &own, NULL);
}
