// The script's own barriers, and the layout changes that automatic ones share with them.
#include "sync/check_internal.h"

#include <string.h>

static bool same_scope(churn_scope a, churn_scope b) {
    return a.accesses == b.accesses && a.stages == b.stages;
}

static bool continues(const barrier *last, const barrier *next) {
    return next->target && last->target == next->target && last->before == next->before &&
           last->end == next->begin && same_scope(last->from, next->from) && same_scope(last->to, next->to) &&
           last->old_layout == next->old_layout && last->new_layout == next->new_layout && !next->handover;
}

bool churn_add_barrier(list_check *at, barrier added) {
    checker *check = at->check;
    added.target = at->use;
    added.before = at->index;
    size_t count = check->barriers.count;
    if (!count || !continues(&check->barriers.items[count - 1], &added))
        return array_push(&check->barriers, added);
    check->barriers.items[count - 1].end = added.end;
    return true;
}

static dependency dependency_now(const list_check *at, churn_scope from, churn_scope to) {
    return churn_dependency(at->now->barriers, at->now->access.command_number, from, to);
}

conflict churn_check_barrier_write(const list_check *at, byte_range bytes, write_order order) {
    conflict found = {0};
    churn_check_write(at->use->history, bytes, at->now, order, &found);
    churn_check_write_in_heap(at->use->history, bytes, at->now, order, &found);
    return found;
}

static bool record_barrier_write(list_check *at, byte_range bytes, access_type type, churn_scope to) {
    dependency scopes = dependency_now(at, (churn_scope){0}, to);
    return churn_record_barrier_write(at->use->history, bytes, at->now, type, &scopes) &&
           churn_note_write_in_heap(at->use->history, at->now->changes, bytes, type);
}

bool churn_set_layouts(list_check *at, uint8_t *layouts, subresource_range run, churn_layout layout) {
    if (!churn_journal_save(at->now->changes, layouts + run.begin, run.end - run.begin)) return false;
    memset(layouts + run.begin, (int)layout, run.end - run.begin);
    return true;
}

bool churn_change_layout(list_check *at, subresource_range run, churn_layout layout, churn_scope from,
                         churn_scope to) {
    subresource_table *table = at->use->history->subresources;
    barrier change = {.begin = run.begin,
                      .end = run.end,
                      .from = from,
                      .to = to,
                      .old_layout = table->layouts[run.begin],
                      .new_layout = (uint8_t)layout};
    return churn_add_barrier(at, change) && churn_set_layouts(at, table->layouts, run, layout) &&
           record_barrier_write(at, churn_subresource_bytes(table, run), ACCESS_LAYOUT_CHANGE, to);
}

// Refuses a layout change or a handover that has this conflict, and gives the `from` to encode it with.
static churn_scope judge_own_write(list_check *at, conflict found, const dependency *scopes) {
    const check_options *options = &at->setup->options;
    found.from = scope_union(found.from, scopes->from);
    churn_refuse_conflict(at, &found);
    churn_scope from = options->automatic ? found.from : scopes->from;
    return options->for_validation && !found.kind ? scope_union(from, found.indirectly_ordered) : from;
}

// Checking a layout change visits all that it has to follow, so a second check of each subresource collects
// that.
static bool keep_followed(list_check *at, subresource_range run, const dependency *scopes) {
    followed_collector collector = {.texture = at->use->history, .barrier = scopes};
    write_order order = churn_order_of_barrier(scopes);
    order.by_submission = true;
    order.collector = &collector;
    for (uint32_t i = run.begin; i < run.end && !collector.out_of_memory; i++) {
        collector.bytes =
            churn_subresource_bytes(collector.texture->subresources, (subresource_range){i, i + 1});
        (void)churn_check_barrier_write(at, collector.bytes, order);
    }
    return !collector.out_of_memory;
}

static bool check_layout_change(list_check *at, subresource_range run, const dependency *scopes) {
    history *texture = at->use->history;
    byte_range bytes = churn_subresource_bytes(texture->subresources, run);
    // VUID-VkImageMemoryBarrier2-srcStageMask-03855
    if (scopes->from.stages & CHURN_STAGE_HOST &&
        texture->subresources->layouts[run.begin] > CHURN_LAYOUT_GENERAL)
        churn_refuse(at, churn_hazard_here(at, CHURN_INVALID_ARGUMENT, &(conflict){.bytes = bytes}));
    if (texture->pages && !at->setup->options.automatic) churn_check_pages_of_layout_change(at, run);
    // An automatic barrier can be given any `from`, so it chains to the change before it.
    write_order order = churn_order_of_barrier(scopes);
    order.by_submission = !at->setup->options.automatic;
    conflict found = churn_check_barrier_write(at, bytes, order);
    churn_scope from = judge_own_write(at, found, scopes);
    if (order.by_submission && found.follows_accesses && !keep_followed(at, run, scopes)) return false;
    if (order.by_submission && !churn_keep_unchained_changes(texture, bytes, at->now, scopes)) return false;
    return churn_take_without_handover(at, bytes) &&
           churn_change_layout(at, run, at->command->barrier.layout, from, scopes->to);
}

static bool apply_plain_barrier(list_check *at, byte_range bytes, const dependency *scopes) {
    return churn_apply_barrier(at->use->history, bytes, at->now, scopes) &&
           churn_apply_barrier_in_heap(at->use->history, bytes, at->now, scopes);
}

static bool check_buffer_barrier(list_check *at, const dependency *scopes) {
    byte_range bytes = at->use->bytes;
    return apply_plain_barrier(at, bytes, scopes) &&
           churn_add_barrier(
               at, (barrier){.begin = bytes.begin, .end = bytes.end, .from = scopes->from, .to = scopes->to});
}

static bool check_texture_barrier(list_check *at, const dependency *scopes) {
    const barrier_command *given = &at->command->barrier;
    const subresource_table *table = at->use->history->subresources;
    if (given->layout_given && !churn_abandon_releases(at, at->use->bytes)) return false;
    for (subresource_range run = {0}; churn_next_layout_run(table->layouts, at->use->subresources, &run);) {
        byte_range bytes = churn_subresource_bytes(table, run);
        uint8_t layout = table->layouts[run.begin];
        if (given->layout_given && given->layout != layout) {
            dependency of_change =
                churn_dependency_of_own_write(at->now->barriers, at->now->access.command_number, scopes);
            if (!check_layout_change(at, run, &of_change)) return false;
            continue;
        }
        barrier plain = {.begin = run.begin,
                         .end = run.end,
                         .from = scopes->from,
                         .to = scopes->to,
                         .old_layout = layout,
                         .new_layout = layout};
        // An image with no layout can have no image barrier, so this one does not cover what an alias wrote.
        // It does cover the image's own handovers and moves, which had nothing to write.
        bool applied = layout == CHURN_LAYOUT_UNDEFINED
                           ? churn_apply_barrier(at->use->history, bytes, at->now, scopes)
                           : apply_plain_barrier(at, bytes, scopes);
        if (!applied || !churn_add_barrier(at, plain)) return false;
    }
    return true;
}

// The release changes the layout, and the acquire names the same change again.
static bool add_texture_handover(list_check *at, barrier half) {
    const barrier_command *given = &at->command->barrier;
    subresource_table *table = at->use->history->subresources;
    bool releases = given->handover == CHURN_RELEASE;
    const uint8_t *old_layouts = releases ? table->layouts : table->layouts_before_release;
    for (subresource_range run = {0}; churn_next_layout_run(old_layouts, at->use->subresources, &run);) {
        half.begin = run.begin;
        half.end = run.end;
        half.old_layout = old_layouts[run.begin];
        half.new_layout =
            releases && given->layout_given ? (uint8_t)given->layout : table->layouts[run.begin];
        // VUID-VkImageMemoryBarrier2-newLayout-01198
        if (releases && half.new_layout == CHURN_LAYOUT_UNDEFINED) {
            conflict found = {.bytes = churn_subresource_bytes(table, run)};
            churn_refuse(at, churn_hazard_here(at, CHURN_WRONG_LAYOUT, &found));
        }
        if (!churn_add_barrier(at, half)) return false;
        if (releases && !(churn_set_layouts(at, table->layouts_before_release, run, half.old_layout) &&
                          churn_set_layouts(at, table->layouts, run, half.new_layout)))
            return false;
    }
    return true;
}

static bool check_handover(list_check *at, const dependency *scopes) {
    const barrier_command *given = &at->command->barrier;
    byte_range bytes = at->use->bytes;
    dependency of_half =
        churn_dependency_of_own_write(at->now->barriers, at->now->access.command_number, scopes);
    conflict found = churn_check_barrier_write(at, bytes, churn_order_of_barrier(&of_half));
    barrier half = {.begin = bytes.begin,
                    .end = bytes.end,
                    .from = judge_own_write(at, found, scopes),
                    .to = scopes->to,
                    .handover = given->handover,
                    .other_queue = given->other_queue};
    access_type type = given->handover == CHURN_RELEASE ? ACCESS_RELEASE : ACCESS_ACQUIRE;
    return churn_check_owner_of_handover(at) &&
           (at->use->history->subresources ? add_texture_handover(at, half) : churn_add_barrier(at, half)) &&
           record_barrier_write(at, bytes, type, scopes->to);
}

static bool check_resource_barrier(list_check *at, const dependency *scopes) {
    FOR_EACH_USE(each, at->list, at->command) {
        at->use = each;
        if (!churn_require_active(at)) return true;
        bool checked = at->command->barrier.handover ? check_handover(at, scopes)
                       : each->history->subresources ? check_texture_barrier(at, scopes)
                                                     : check_buffer_barrier(at, scopes);
        if (!checked) return false;
    }
    return true;
}

static bool activate_alias(list_check *at) {
    history *subject = first_use_of(at->list, at->command)->history;
    span_value aliased = {.access = at->now->access};
    aliased.access.type = ACCESS_ALIAS;
    return churn_alias_activate(subject, at->now, &aliased);
}

// For the GPU's later accesses, the queue's barrier_log is enough. The CPU must know which list to wait for,
// so a barrier to the host is also noted on each write that it covers.
static bool check_memory_barrier(list_check *at, const dependency *scopes) {
    for (size_t i = 0; scopes->to.accesses & CHURN_HOST_READ && i < at->setup->mapped_buffers.count; i++) {
        history *mapped = at->setup->mapped_buffers.items[i];
        bool applied =
            is_inactive(mapped)
                ? churn_apply_barrier_to_map(&mapped->alias->heap->buffers.writes,
                                             churn_bytes_in_heap(mapped, all_bytes(mapped)), at->now, scopes)
                : churn_apply_barrier(mapped, all_bytes(mapped), at->now, scopes);
        if (!applied) return false;
    }
    at->use = NULL;
    return churn_add_barrier(at, (barrier){.from = scopes->from, .to = scopes->to});
}

bool churn_check_script_barrier(list_check *at) {
    const command *cmd = at->command;
    dependency scopes = dependency_now(at, cmd->barrier.from, cmd->barrier.to);
    bool on_all_memory = cmd->op != OP_BARRIER;
    if ((cmd->op == OP_ALIAS && !activate_alias(at)) ||
        !(on_all_memory ? check_memory_barrier(at, &scopes) : check_resource_barrier(at, &scopes)))
        return false;

    barrier_log *log = &at->check->logs[at->now->access.queue];
    if (!at->log_saved && !churn_journal_save(at->now->changes, log, sizeof *log)) return false;
    at->log_saved = true;
    churn_log_barrier(log, at->now->access.command_number, scopes.from, scopes.to, on_all_memory);
    return true;
}
