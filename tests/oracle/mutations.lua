-- Ways to break the checker. Each is a file under core/, text in it, and what takes its place.
return {
  -- Scopes
  { "sync/scope.c", "{BIT(STAGE_INDIRECT) | BIT(STAGE_COMPUTE_SHADER),", "{BIT(STAGE_COMPUTE_SHADER)," },
  {
    "sync/scope.c",
    "STAGES(STAGE_INDIRECT, STAGE_COMPUTE_SHADER)}",
    "STAGES(STAGE_INDIRECT, STAGE_COLOR_OUTPUT)}",
  },
  {
    "sync/scope.c",
    "{STAGES(STAGE_INDIRECT, STAGE_VERTEX_SHADER),",
    "{STAGES(STAGE_INDIRECT, STAGE_FRAGMENT_SHADER),",
  },
  { "sync/scope.c", "{STAGES(STAGE_INDIRECT, STAGE_FRAGMENT_SHADER),", "{BIT(STAGE_FRAGMENT_SHADER)," },
  { "sync/scope.c", "STAGES(STAGE_FRAGMENT_SHADER, STAGE_COLOR_OUTPUT)}", "BIT(STAGE_FRAGMENT_SHADER)}" },
  { "sync/scope.c", " && needed.stages & scope.stages", "" },
  { "sync/scope.c", "needed.accesses & scope.accesses && ", "" },
  { "sync/scope.c", "scope.stages &= churn_queue_stages(queue);", "" },
  { "sync/scope.c", "scope.accesses |= CHURN_DEPTH_READ;", "scope.accesses |= 0;" },

  -- Barriers and their chains
  { "sync/barrier_log.c", "if (log->last_barrier)", "if (false)" },
  { "sync/barrier_log.c", "if (!on_all_memory)", "if (false)" },
  { "sync/rules.c", "].last_stage] > read->command_number", "].last_stage] > 0" },
  { "sync/rules.c", "work->executed[stage] > earlier->write.as_of", "work->executed[stage] > 0" },
  { "sync/rules.c", "earlier->write.visible_to >> type & 1", "(earlier->write.visible_to && type < 32)" },
  {
    "sync/rules.c",
    "*after = with_logged_barriers(earlier, now);",
    "*after = with_logged_barriers(earlier, now), after->visible_to = 0;",
  },
  { "sync/rules.c", "after->available_stages |= barrier->second_stages;", "" },
  { "sync/rules.c", "if (earlier->access.queue != now->access.queue) return false;", "(void)now;" },
  { "sync/rules.c", "if (order.also_reads)", "if (false)" },
  { "sync/rules.c", "second_stages | 1U << STAGE_BOTTOM_OF_PIPE,", "second_stages," },

  -- Barriers that are remembered as applied
  { "sync/rules.c", "&& !outdated", "&& (true || !outdated)" },
  { "sync/rules.c", "other != same && other->skipped_unavailable", "false" },
  { "sync/rules.c", "outcome.skipped_others || ", "" },
  { "sync/rules.c", "memcmp(&each->to, &barrier->to, sizeof each->to) == 0", "true" },
  {
    "sync/history.c",
    "for (int i = 0; subject->remembered && i < REMEMBERED_BARRIERS; i++)\n        if",
    "for (int i = 0; i < 0; i++)\n        if",
  },

  -- Waits, and the host
  {
    "sync/script_clock.c",
    "churn_clock_include(&clock->work, queue, value, known.on);",
    "known.on[queue] = max_u64(known.on[queue], value);",
  },
  { "sync/script_clock.c", "->due <= frame)", "->due < frame)" },
  { "sync/history.c", "(subject->mapped && !is_read", "(false && subject->mapped && !is_read" },
  { "sync/host.c", "if (is_visible_to_host(write, known))", "if (has_finished(&each->value.access, known))" },
  { "sync/host.c", "if (is_visible_to_host(&each->value.write, known))", "if (known)" },
  { "sync/host.c", "buffer->atom > 1", "false" },
  { "resource/mapping.c", "buffer->moves != mapping.moves", "false" },
  { "resource/mapping.c", "!buffer->in_open_pass ||", "true ||" },
  { "resource/mapping.c", "if (out->begin < out->end) *out", "if (false) *out" },
  {
    "sync/check.c",
    "churn_refuse_spans(at, CHURN_MISSING_FLUSH,",
    "if (needs_contents) churn_refuse_spans(at, CHURN_MISSING_FLUSH,",
  },

  -- Aliasing
  { "sync/alias.c", "next_gap(&alias->unwritten,", "next_gap(&(span_map){0}," },
  { "sync/alias.c", "access.was_read = !is_read", "access.was_read = false && !is_read" },
  { "sync/alias.c", "check_write_in_stack(subject, written, heap->margins, now, order, found);", "" },
  { "sync/alias.c", "churn_check_write(&heap->buffers, pages_of(subject->alias), now, order, found);", "" },
  { "sync/alias.c", "memset(table->layouts, CHURN_LAYOUT_UNDEFINED, table->count);", "" },
  { "sync/alias.c", "subject->subresources || take_over", "true || take_over" },
  {
    "sync/alias.c",
    "return churn_copy_accesses(buffer, 0,",
    "return true || churn_copy_accesses(buffer, 0,",
  },
  { "sync/alias.c", "return erase_spans(changes, contents, pages_of(alias));", "return true;" },
  { "sync/alias.c", "each->value.resource && each->value.resource != alias->resource", "false" },
  { "sync/check.c", "(is_read(access->type) || access->loads)", "is_read(access->type)" },

  -- Ownership
  { "sync/check_owner.c", " || each->value.owner.released_to != NO_QUEUE", "" },
  { "sync/check_owner.c", " && !at->use->loads", "" },
  { "sync/check_owner.c", "OP_MOVE || own(at, bytes)", "OP_MOVE || own(at, all_bytes(at->use->history))" },
  {
    "sync/check_owner.c",
    "if (!lose_contents(at, lost))",
    "if (!erase_spans(at->now->changes, &at->use->history->owners, lost))",
  },
  { "sync/check_owner.c", "(table && !churn_set_layouts(", "(false && !churn_set_layouts(" },
  { "sync/check_owner.c", "owner->queue == acquire->other_queue && ", "" },
  { "sync/check_owner.c", "owner->released.end == at->use->bytes.end", "true" },
  { "sync/check_owner.c", "? has_layout(at, acquire->layout)", "? true" },
  { "sync/check_owner.c", ": !owner->changes_layout", ": true" },
  { "sync/host.c", "if (each->value.owner.released_to != NO_QUEUE) return each;", "" },
  { "sync/host.c", "how->by_mapping &&", "false &&" },

  -- Layout changes
  { "sync/check_barrier.c", "order.by_submission = !at->setup->options.automatic;", "" },
  {
    "sync/check_barrier.c",
    "order.by_submission && found.follows_accesses",
    "false && found.follows_accesses",
  },
  {
    "sync/check_barrier.c",
    "order.by_submission && !churn_keep_unchained",
    "false && !churn_keep_unchained",
  },
  {
    "sync/rules.c",
    "kept.write.available_stages |= collector->barrier->second_stages | ",
    "kept.write.available_stages |= ",
  },
  { "sync/rules.c", "check_read_after(&layer->accesses, gap, now, type, found);", "(void)layer;" },
  {
    "sync/barrier_log.c",
    "include_work(&made.first_scope, &log->before_stage[STAGE_BARRIER_WRITES]);",
    "(void)log;",
  },

  -- What a barrier may name
  { "sync/check_barrier.c", "if (scopes->from.stages & CHURN_STAGE_HOST &&", "if (false &&" },
  { "sync/check_barrier.c", "releases && half.new_layout == CHURN_LAYOUT_UNDEFINED", "false" },
  { "commands/barrier.c", "return !lacking ||", "return true ||" },
  { "commands/barrier.c", "if (able & given.stages) continue;", "if (able) continue;" },
  { "commands/barrier.c", "desc->handover && (out->from.stages", "false && (out->from.stages" },
  { "commands/barrier.c", "desc->purpose != CHURN_BARRIER_IN_LIST ||", "true ||" },
  {
    "commands/barrier.c",
    "|| changes_to_transfer_dst(cmd) ?",
    "|| (false && changes_to_transfer_dst(cmd)) ?",
  },

  -- Lists, tables and passes
  { "sync/check.c", "    churn_journal_undo(&check->changes);\n", "" },
  {
    "sync/check.c",
    "at->latest_followed >= at->group.command_number",
    "at->latest_followed > at->group.command_number",
  },
  { "sync/check.c", "if (is_barrier) at->group.open = false;", "" },
  { "sync/check.c", "options->restore_layouts && ", "false && " },
  { "submit/submit.c", "res->moves == entry->moves", "res->moves >= entry->moves" },
  {
    "resource/table.c",
    "pending_use(slot->uses, CHURN_QUEUES,",
    "pending_use(slot->uses, 1,",
  },
  {
    "defrag/pass.c",
    "!wait && !job->managed && !check_old_copies_idle(job)",
    "false && !check_old_copies_idle(job)",
  },
  { "encode/moves.c", ".size = res->size}", ".size = res->size - 1}" },
}
