// The commands of a list, and the automatic barriers that they need.
#include "sync/check_internal.h"

#include <string.h>

// ---- Automatic barriers ----

// A barrier for one kind of read serves all others at no cost.
static churn_scope automatic_second_scope(const list_check *at) {
    const use *uses = &at->list->uses.items[at->command->first_use];
    churn_scope to = is_read(at->use->type) ? at->to_all_reads.to : churn_access_facts[at->use->type].scope;
    // A copy within one subresource writes what the layout change for its source has just written.
    if (at->command->op == OP_COPY && uses[0].history == uses[at->command->use_count - 1].history)
        to.accesses |= CHURN_TRANSFER_READ | CHURN_TRANSFER_WRITE;
    if (at->use->read_and_written) to.accesses |= CHURN_SHADER_READ | CHURN_SHADER_WRITE;
    return to;
}

static void follow(list_check *at, uint64_t command_number) {
    at->latest_followed = max_u64(at->latest_followed, command_number);
}

// Fewer and larger barrier commands are cheaper, so the barriers from `first_new` on move up if they can.
static void join_latest_group(list_check *at, size_t first_new) {
    checker *check = at->check;
    if (check->barriers.count == first_new) return;
    if (!at->group.open || at->latest_followed >= at->group.command_number) {
        at->group.open = true;
        at->group.before = at->index;
        at->group.command_number = at->now->access.command_number;
        return;
    }
    for (size_t i = first_new; i < check->barriers.count; i++)
        check->barriers.items[i].before = at->group.before;
}

// ---- One use ----

// The part of a texture's use that lies in these subresources.
static use part_of_use(const use *whole, subresource_range run) {
    use part = *whole;
    part.subresources = run;
    if (run.end - run.begin < whole->subresources.end - whole->subresources.begin)
        part.bytes = churn_subresource_bytes(whole->history->subresources, run);
    return part;
}

static conflict find_conflict(const list_check *at, const use *part) {
    conflict found = {0};
    for (uint32_t row = 0; row < row_count(part); row++) {
        byte_range bytes = row_of(part, row);
        if (is_read(part->type)) {
            churn_check_read(part->history, bytes, at->now, part->type, &found);
        } else {
            write_order order = churn_order_of_command(at->now, part->type);
            order.also_reads = part->loads;
            churn_check_write(part->history, bytes, at->now, order, &found);
            if (part->history->alias) churn_check_write_in_heap(part->history, bytes, at->now, order, &found);
        }
    }
    return found;
}

static barrier barrier_on(const use *part, byte_range bytes, churn_scope from, churn_scope to) {
    const subresource_table *table = part->history->subresources;
    if (!table) return (barrier){.begin = bytes.begin, .end = bytes.end, .from = from, .to = to};
    uint8_t layout = table->layouts[part->subresources.begin];
    return (barrier){.begin = part->subresources.begin,
                     .end = part->subresources.end,
                     .from = from,
                     .to = to,
                     .old_layout = layout,
                     .new_layout = layout};
}

static bool add_automatic_barrier(list_check *at, const use *part, const conflict *found) {
    churn_scope to = automatic_second_scope(at);
    follow(at, found->earlier.command_number);
    if (!churn_add_barrier(at, barrier_on(part, found->extent, found->from, to))) return false;
    // There is no need to record what a barrier before a write does, as the write replaces that history.
    if (!is_read(part->type)) return true;
    dependency scopes =
        churn_dependency(at->now->barriers, at->now->access.command_number, found->from, (churn_scope){0});
    scopes.to = at->to_all_reads.to;
    scopes.second_stages = at->to_all_reads.second_stages;
    scopes.second_accesses = at->to_all_reads.second_accesses;
    for (uint32_t row = 0; row < row_count(part); row++) {
        byte_range bytes = row_of(part, row);
        bytes =
            (byte_range){max_u64(bytes.begin, found->extent.begin), min_u64(bytes.end, found->extent.end)};
        if (bytes.begin < bytes.end && !churn_apply_barrier(part->history, bytes, at->now, &scopes))
            return false;
    }
    return true;
}

// `part` is of a buffer, or of subresources that are all in one layout that suits it.
static bool check_order(list_check *at, const use *part) {
    const check_options *options = &at->setup->options;
    conflict found = find_conflict(at, part);
    if (!found.kind && !options->for_validation) return true;
    churn_refuse_conflict(at, &found);
    bool needs_barrier = found.kind == NEEDS_BARRIER && options->automatic;
    subresource_range run = part->subresources;
    if (needs_barrier && run.end - run.begin > 1) {
        // Each subresource is taken alone. One barrier on them all would cover those that need none too, and
        // the group that it joins may be changing their layout.
        for (uint32_t i = run.begin; i < run.end; i++) {
            use one = part_of_use(part, (subresource_range){i, i + 1});
            if (!check_order(at, &one)) return false;
        }
        return true;
    }
    if (needs_barrier && !add_automatic_barrier(at, part, &found)) return false;
    if (!options->for_validation || !found.indirectly_ordered.stages || (found.kind && !needs_barrier))
        return true;
    barrier spelled_out =
        barrier_on(part, part->bytes, found.indirectly_ordered, churn_access_facts[part->type].scope);
    spelled_out.before = at->index;
    spelled_out.target = at->use;
    return array_push(&at->check->validation_barriers, spelled_out);
}

static conflict check_bare_layout_change(const list_check *at, subresource_range run) {
    byte_range bytes = churn_subresource_bytes(at->use->history->subresources, run);
    return churn_check_barrier_write(at, bytes, churn_order_of_barrier(&(dependency){0}));
}

// Every access works in "general", so no subresource changes layout twice, and two reads never conflict.
static bool change_to_general(list_check *at, subresource_range run) {
    conflict found = check_bare_layout_change(at, run);
    churn_refuse_conflict(at, &found);
    follow(at, found.earlier.command_number);
    churn_scope from = found.from;
    if (at->setup->options.for_validation) from = scope_union(from, found.indirectly_ordered);
    return churn_change_layout(at, run, CHURN_LAYOUT_GENERAL, from, automatic_second_scope(at));
}

static void refuse_layout(list_check *at, const use *part) {
    conflict found = find_conflict(at, part);
    if (found.kind == NEEDS_WAIT) churn_refuse_conflict(at, &found);
    const span *write = first_span(&part->history->writes, part->bytes);
    if (!found.kind && write) found.earlier = write->value.access;
    found.bytes = part->bytes;
    // The advice is one barrier for all of the use's subresources, so it must follow all that is pending on
    // them.
    found.from = check_bare_layout_change(at, at->use->subresources).from;
    churn_refuse(at, churn_hazard_here(at, CHURN_WRONG_LAYOUT, &found));
}

static bool check_texture_use(list_check *at) {
    const uint8_t *layouts = at->use->history->subresources->layouts;
    bool layout_refused = false;
    for (subresource_range run = {0}; churn_next_layout_run(layouts, at->use->subresources, &run);) {
        use part = part_of_use(at->use, run);
        bool suits = at->use->layouts & LAYOUT_BIT(layouts[run.begin]);
        if (suits || layout_refused) {
            if (!check_order(at, &part)) return false;
        } else if (at->setup->options.automatic) {
            if (!change_to_general(at, run)) return false;
        } else {
            refuse_layout(at, &part);
            layout_refused = true;
        }
    }
    return true;
}

static void check_contents(list_check *at) {
    const use *access = at->use;
    const history *subject = access->history;
    if (!subject->undefined.root && !subject->unflushed.root) return;
    // A move carries undefined contents along, and looks at none of them.
    bool needs_contents =
        (is_read(access->type) || access->loads) && at->command->op != OP_MOVE && !access->ignores_contents;
    // A shader that computes what it reads may well keep to the bytes that are defined, if there are any.
    if (access->inexact && next_gap(&subject->undefined, access->bytes, &(byte_range){0}))
        needs_contents = false;
    for (uint32_t row = 0; row < row_count(access); row++) {
        if (needs_contents)
            churn_refuse_spans(at, CHURN_UNDEFINED_CONTENTS, &subject->undefined, row_of(access, row));
        if (!subject->unflushed.root) continue;
        // The CPU's cache may write a whole atom back at any time, over what the GPU has written there.
        byte_range bytes =
            is_read(access->type) ? row_of(access, row) : whole_atoms(subject, row_of(access, row));
        churn_refuse_spans(at, CHURN_MISSING_FLUSH, &subject->unflushed, bytes);
    }
}

static bool check_use(list_check *at) {
    const history *subject = at->use->history;
    if (subject->alias && !churn_require_active(at)) return true;
    if (subject->pages) churn_check_pages_of_access(at);
    check_contents(at);
    return (!subject->exclusive || churn_check_owner_of_access(at)) &&
           (subject->subresources ? check_texture_use(at) : check_order(at, at->use));
}

static bool record_use(list_check *at, const use *access) {
    history *subject = access->history;
    for (uint32_t row = 0; row < row_count(access); row++) {
        byte_range bytes = row_of(access, row);
        if (!churn_record_access(subject, bytes, at->now, access->type)) return false;
        if (!is_read(access->type) &&
            !(erase_spans(at->now->changes, &subject->undefined, bytes) &&
              churn_note_write_in_heap(subject, at->now->changes, bytes, access->type)))
            return false;
    }
    size_t count = access->subresources.end - access->subresources.begin;
    if (!count || access->second_aspect || at->command->op == OP_USE) return true;
    if (!array_reserve(&at->check->layouts, count)) return false;
    memcpy(at->check->layouts.items + at->check->layouts.count,
           subject->subresources->layouts + access->subresources.begin, count);
    at->check->layouts.count += count;
    return true;
}

// All uses are checked before any is recorded, since a command does not conflict with itself.
static bool check_command(list_check *at) {
    if (at->command->op == OP_BIND) return churn_check_bind_command(at);
    size_t first_new = at->check->barriers.count;
    at->latest_followed = 0;
    if (at->command->op == OP_DISPATCH) churn_choose_sampled_layouts(at);
    FOR_EACH_USE(each, at->list, at->command) {
        at->use = each;
        if (!check_use(at)) return false;
    }
    if (at->refused) return true;
    join_latest_group(at, first_new);
    FOR_EACH_USE(each, at->list, at->command) {
        if (!record_use(at, each)) return false;
    }
    return true;
}

// ---- The end of a list ----

static bool restore_layouts(list_check *at) {
    at->group.open = false;
    for (size_t i = 0, count = at->check->barriers.count; i < count; i++) {
        barrier change = at->check->barriers.items[i];
        if (change.old_layout == change.new_layout || change.old_layout == CHURN_LAYOUT_UNDEFINED ||
            at->list->commands.items[change.before].op == OP_BARRIER)
            continue;
        at->use = change.target;
        subresource_range run = {(uint32_t)change.begin, (uint32_t)change.end};
        if (!churn_change_layout(at, run, change.old_layout, churn_access_facts[at->use->type].scope,
                                 (churn_scope){0}))
            return false;
    }
    return true;
}

static bool add_host_barriers(list_check *at, byte_range rest) {
    const churn_scope to = {CHURN_HOST_READ, CHURN_STAGE_HOST};
    history *mapped = at->use->history;
    for (const span *write; (write = first_span(&mapped->writes, rest));) {
        byte_range bytes = clip_span(write, rest);
        rest.begin = bytes.end;
        if (write->value.write.host_barrier.on[at->now->access.queue]) continue;
        follow(at, write->value.access.command_number);
        dependency scopes = churn_dependency(at->now->barriers, at->now->access.command_number,
                                             churn_scope_to_follow(&write->value), to);
        if (!churn_add_barrier(at, barrier_on(at->use, bytes, scopes.from, to)) ||
            !churn_apply_barrier_to_map(&mapped->writes, bytes, at->now, &scopes))
            return false;
    }
    return true;
}

static bool make_writes_visible_to_host(list_check *at) {
    size_t first_new = at->check->barriers.count;
    at->latest_followed = 0;
    for (; at->visible_to_host < at->index; at->visible_to_host++) {
        const command *cmd = &at->list->commands.items[at->visible_to_host];
        bool hands_over = cmd->op == OP_BARRIER && cmd->barrier.handover;
        FOR_EACH_USE(each, at->list, cmd) {
            if (!(is_command_write(each->type) || hands_over) || !each->history->mapped) continue;
            at->use = each;
            for (uint32_t row = 0; row < row_count(each); row++)
                if (!add_host_barriers(at, row_of(each, row))) return false;
        }
    }
    join_latest_group(at, first_new);
    return true;
}

// The new copy of a moved resource has had no access but the write that made it. The encoder makes that write
// visible to the host.
static bool record_new_copies(list_check *at) {
    for (size_t i = 0; i < at->list->commands.count; i++) {
        const command *cmd = &at->list->commands.items[i];
        if (cmd->op != OP_MOVE) continue;
        history *moved = first_use_of(at->list, cmd)->history;
        at->now->access.site = cmd->site;
        FOR_EACH_USE(each, at->list, cmd) {
            for (uint32_t row = 0; row < row_count(each); row++)
                if (!churn_record_access(moved, row_of(each, row), at->now, ACCESS_TRANSFER_WRITE))
                    return false;
        }
        if (moved->pages) continue;
        write_state *write = &first_span(&moved->writes, all_bytes(moved))->value.write;
        write->host_barrier.on[at->now->access.queue] = at->now->access.value;
    }
    return true;
}

// A list that runs at once finishes, and so does all that it was ordered after. That is recorded only for the
// bytes that the list touched, since for others it could hide a race.
static bool erase_what_finishes(list_check *at) {
    fence_values finished = at->setup->finished;
    finished.on[at->now->access.queue] = UINT64_MAX;
    for (size_t i = 0; i < at->list->uses.count; i++) {
        const use *each = &at->list->uses.items[i];
        if (each->history->pages && !churn_finish_binds_of(at, each)) return false;
        for (uint32_t row = 0; row < row_count(each); row++)
            if (!churn_erase_finished(each->history, at->now->changes, row_of(each, row), finished.on))
                return false;
    }
    for (size_t i = 0; i < at->check->barriers.count; i++) {
        const barrier *change = &at->check->barriers.items[i];
        if (change->old_layout == change->new_layout) continue;
        history *texture = change->target->history;
        subresource_range run = {(uint32_t)change->begin, (uint32_t)change->end};
        if (!churn_erase_finished(texture, at->now->changes,
                                  churn_subresource_bytes(texture->subresources, run), finished.on))
            return false;
    }
    return true;
}

static bool finish_list(list_check *at) {
    const check_options *options = &at->setup->options;
    at->now->access.command_number = ++at->check->commands_checked;
    if (options->restore_layouts && !restore_layouts(at)) return false;
    if (options->automatic && !make_writes_visible_to_host(at)) return false;
    if (at->now->access.origin == BY_MOVE && !record_new_copies(at)) return false;
    return !options->runs_at_once || erase_what_finishes(at);
}

static bool check_list(list_check *at) {
    for (; !at->refused && at->index < at->list->commands.count; at->index++) {
        const command *cmd = at->command = &at->list->commands.items[at->index];
        at->now->access.site = cmd->site;
        // Once a buffer is inactive, no barrier can name it.
        if (cmd->op == OP_ALIAS && at->setup->options.automatic &&
            first_use_of(at->list, cmd)->history->mapped) {
            at->now->access.command_number = ++at->check->commands_checked;
            if (!make_writes_visible_to_host(at)) return false;
        }
        at->now->access.command_number = ++at->check->commands_checked;
        bool is_barrier = cmd->op == OP_BARRIER || cmd->op == OP_MEMORY_BARRIER || cmd->op == OP_ALIAS;
        // Barriers stay in order, so no automatic one may move up past the script's own.
        if (is_barrier) at->group.open = false;
        if (!(is_barrier ? churn_check_script_barrier(at) : check_command(at))) return false;
    }
    return at->refused || finish_list(at);
}

check_outcome churn_check(checker *check, const check_setup *setup, const command_sequence *list) {
    check->barriers.count = check->validation_barriers.count = check->layouts.count = 0;
    command_context now = {setup->access, setup->finished.on, setup->known, &check->logs[setup->access.queue],
                           &check->changes};
    churn_journal_commit(&check->changes);
    list_check at = {.check = check, .setup = setup, .now = &now, .list = list};
    churn_scope all_reads =
        churn_scope_on_queue((churn_scope){.accesses = CHURN_GPU_READS}, now.access.queue);
    at.to_all_reads = churn_dependency(now.barriers, 0, (churn_scope){0}, all_reads);
    for (size_t i = 0; i < list->uses.count; i++) {
        const history *subject = list->uses.items[i].history;
        PREFETCH(subject->writes.root, sizeof(span) + 1);
        FOR_EACH_LAYER(reads, subject->reads) PREFETCH(reads->accesses.root, sizeof(span) + 1);
        __builtin_prefetch(subject->subresources);
    }
    bool had_memory = check_list(&at);
    if (had_memory && !at.refused) return CHECK_PASSED;
    churn_journal_undo(&check->changes);
    return had_memory ? CHECK_HAZARD : CHECK_NO_MEMORY;
}

void churn_checker_free(checker *check) {
    churn_journal_free(&check->changes);
    array_free(&check->barriers);
    array_free(&check->validation_barriers);
    array_free(&check->layouts);
}
