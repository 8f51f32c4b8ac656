// Tries a job before a fault advises it. An allocator that cannot rehearse runs the real job in a copy of the
// process. The copy has the allocator's exact state, and whatever happens to it there changes nothing here.
#define _DEFAULT_SOURCE // NOLINT: the C library's own switch for NSIG

#include "allocator/allocator.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

// A copy takes milliseconds. So a device gets this many, and one more with each frame.
enum { FIRST_REHEARSALS = 32, MOST_SECONDS = 5 };

// How the copy exits. No other status is as unlikely to come from the allocator's own exit().
enum { FITS = 101, DOES_NOT_FIT, BROKE_DOWN };

static bool run_job(churn_allocator *allocator, const vkchurn_job *job) {
    if (!churn_allocator_begin_job(allocator, job)) return false;
    ledger_moves moves = {0};
    do {
        if (!churn_allocator_plan(allocator, job, &moves)) return false;
        for (const ledger_move *move = moves.items; move < moves.items + moves.count; move++) {
            bool declines = move->from->holder.pinned || move->from->retired;
            if (!declines) churn_ledger_begin_move(allocator->ledger, move->from, move->to);
            churn_allocator_end_move(allocator, *move, declines ? VKCHURN_DECLINED : VKCHURN_MOVED);
        }
    } while (!churn_allocator_end_pass(allocator, !moves.count));
    churn_allocator_end_job(allocator, job);
    return churn_allocator_healthy(allocator);
}

static void break_down(int signal_number) {
    (void)signal_number;
    _exit(BROKE_DOWN);
}

// The copy has none of the driver's threads and must say nothing, so it is first cut off from both.
static _Noreturn void rehearse_in_copy(churn_allocator *allocator, const vkchurn_job *job, room_test test,
                                       void *context) {
    for (int number = 1; number < NSIG; number++)
        signal(number, break_down);
    alarm(MOST_SECONDS);
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
    churn_ledger_silence(allocator->ledger);
    allocator->ledger->driver = (block_driver){0};
    // The script will give the job no options, and the request those that it has now.
    vkchurn_options options = allocator->services.call_options;
    churn_set_call_options(allocator, NULL, 0);
    if (!run_job(allocator, job)) _exit(DOES_NOT_FIT);
    churn_set_call_options(allocator, options.items, options.count);
    allocator->never_rehearse = true;
    _exit(test(allocator, context) ? FITS : DOES_NOT_FIT);
}

bool churn_allocator_rehearse_call(churn_allocator *allocator, const vkchurn_job *job, room_test test,
                                   void *context) {
    // Where the driver refuses once, a second try fits with no job at all.
    block_limit limit = allocator->refusal.limit;
    if (!allocator->functions->plan || (job->room && !allocator->functions->end_job) ||
        limit == LIMIT_FAIL_NEXT || limit == LIMIT_DRIVER || allocator->never_rehearse ||
        allocator->rehearsals >= FIRST_REHEARSALS + allocator->sink->frame)
        return false;
    allocator->rehearsals++;
    pid_t copy = fork();
    if (!copy) rehearse_in_copy(allocator, job, test, context);
    int status = 0;
    while (copy > 0 && waitpid(copy, &status, 0) < 0 && errno == EINTR) {
    }
    int verdict = WIFEXITED(status) ? WEXITSTATUS(status) : BROKE_DOWN;
    allocator->never_rehearse = verdict != FITS && verdict != DOES_NOT_FIT;
    return verdict == FITS;
}

static bool request_fits(churn_allocator *allocator, void *request) {
    ledger_range *range;
    return churn_allocator_try(allocator, request, &range) == ANSWER_GIVEN;
}

bool churn_allocator_rehearse(churn_allocator *allocator, const vkchurn_job *job, memory_request request) {
    if (!allocator->functions->rehearse)
        return churn_allocator_rehearse_call(allocator, job, request_fits, &request);
    vkchurn_request sent = churn_allocator_request(allocator, &request);
    return ASK(allocator, rehearse, allocator->self, job, &sent);
}
