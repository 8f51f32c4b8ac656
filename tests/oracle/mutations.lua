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
  { "sync/rules.c", "!ordered && order.also_reads", "false" },
  { "sync/rules.c", " | 1U << STAGE_BOTTOM_OF_PIPE", "" },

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
  { "sync/clock.c", "if (value > clock->known.on[queue])", "if (false)" },
  { "sync/clock.c", "->due <= frame)", "->due < frame)" },
  { "sync/history.c", "(subject->mapped && !is_read", "(false && subject->mapped && !is_read" },
  { "sync/host.c", "if (is_visible_to_host(write, known))", "if (has_finished(&each->value.access, known))" },
  { "sync/host.c", "if (is_visible_to_host(&each->value.write, known))", "if (known)" },
  { "sync/host.c", "found.conflict.kind || !buffer->alias", "true" },
  { "resource/mapping.c", "subject->atom > 1", "false" },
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
  { "sync/alias.c", "write.was_read = true;", "" },
  { "sync/alias.c", "is_texture && layer->kind == OF_TEXTURE_MARGINS", "layer->kind == OF_TEXTURE_MARGINS" },
  { "sync/alias.c", "if (!has_finished(&read->value.access, known) &&", "if (false &&" },
  { "sync/alias.c", "if (table) memset", "if (false) memset" },
  { "sync/check.c", "(is_read(access->type) || access->loads)", "is_read(access->type)" },

  -- Ownership
  { "sync/check_owner.c", " || each->value.owner.released_to != NO_QUEUE", "" },
  { "sync/check_owner.c", " && !access->loads", "" },
  {
    "sync/check_owner.c",
    "!checked && !overwrote_all(at, write)",
    "false && !checked && !overwrote_all(at, write)",
  },
  { "sync/check_owner.c", "owner->queue != acquire->other_queue || ", "" },
  { "sync/check_owner.c", "table->layouts[i] != acquire->layout", "!table" },
  { "sync/check_owner.c", "ACCESS_LAYOUT_CHANGE, NO_QUEUE,", "ACCESS_LAYOUT_CHANGE, at->now->access.queue," },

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
    "has_finished(&slot->uses[queue], &resources->clock->known)",
    "queue || has_finished(&slot->uses[queue], &resources->clock->known)",
  },
  {
    "defrag/pass.c",
    "!wait && !job->managed && !check_old_copies_idle(job)",
    "false && !check_old_copies_idle(job)",
  },
  { "encode/moves.c", ".size = res->size}", ".size = res->size - 1}" },
}
