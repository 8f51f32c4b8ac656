-- Breaks the checker in one way at a time, in a copy of the tree, and fails unless the random programs notice each.
-- Arguments: the numbers of the mutants to try; without any, all.
local command = require "tests.support.command"

local PROGRAMS = "5000"

-- A file under core/, text in it, and what takes its place.
local MUTANTS = {
  {
    "sync/rules.c",
    "record->value <= done->on[record->queue]",
    "record->value <= done->on[record->queue] + 1",
  },
  {
    "sync/rules.c",
    "record->value <= done->on[record->queue]",
    "!record->value || record->value < done->on[record->queue]",
  },
  {
    "sync/rules.c",
    "from & (write->access | ACCESS_ANY)",
    "stages(from) & write->access || from & ACCESS_ANY",
  },
  { "sync/rules.c", " || stages(from) & write->reach", "" },
  { "sync/rules.c", "(read->access | read->reach)", "read->access" },
  { "sync/rules.c", "stages(read->reach) & access", "read->reach & access" },
  { "sync/rules.c", "read->queue != view->now.queue || !covered", "!covered" },
  {
    "sync/rules.c",
    "result.kind != VERDICT_SAFE || ordered_by_wait",
    "state->read_slots || ordered_by_wait",
  },
  { "sync/rules.c", "!(write->reach & access))", "!(stages(write->reach) & access))" },
  { "sync/rules.c", "(access == CHURN_SHADER_READ)", "0" },
  { "sync/rules.c", "write && !is_done(&state->reads[slot], known)", "false" },
  { "sync/rules.c", "(covered || is_done(write, &view->done))", "covered" },
  { "sync/rules.c", "state->shown.on[queue] <= known->on[queue];", "true;" },
  { "sync/rules.c", "        state->shown = (moment){0};\n    } else", "    } else" },
  { "sync/rules.c", "[CHURN_TRANSFER] = TRANSFER_STAGE", "[CHURN_TRANSFER] = EVERY_STAGE" },
  { "sync/rules.c", "a->layout != b->layout || ", "" },
  { "sync/clock.c", "if (value > clock->known.on[queue])", "if (false)" },
  { "sync/clock.c", "->due <= frame)", "->due < frame)" },
  { "sync/check.c", "    churn_journal_undo(&check->log);\n", "" },
  { "sync/check.c", "at->latest >= at->batch_serial", "at->latest > at->batch_serial" },
  { "sync/check.c", "at->last_batch == NO_BATCH || at->latest >= at->batch_serial", "true" },
  { "sync/check.c", "? ACCESS_READS : at->use->access", "? at->use->access : at->use->access" },
  { "sync/check.c", "code == CHURN_QUEUE_HAZARD ? 2", "code == CHURN_QUEUE_HAZARD ? 0" },
  { "sync/check.c", "!check->restore_layouts || restore_layouts(at)", "true || restore_layouts(at)" },
  { "sync/check.c", "unshown ? report | VISIT_AGAIN : report", "unshown ? report : report" },
  {
    "sync/history.c",
    "right->own.node.key = left->end = at;",
    "right->own.node.key = left->end = at + (at + 1 < left->end);",
  },
  { "sync/history.c", "everything || !child->defers", "true" },
  { "sync/history.c", "everything ? QUIET_ALL : QUIET_BARRIERS", "everything ? QUIET_ALL : 0" },
  { "sync/history.c", "everything ? QUIET_ALL : QUIET_BARRIERS", "QUIET_BARRIERS" },
  { "sync/history.c", "changing->defers && !keep", "false && !keep" },
  { "sync/sweep.c", "pass->kind == SWEEP_WRITE ? QUIET_ALL : QUIET_BARRIERS", "QUIET_BARRIERS" },
  {
    "sync/sweep.c",
    "pass->kind == SWEEP_WRITE ? QUIET_ALL : QUIET_BARRIERS",
    "pass->kind == SWEEP_WRITE ? QUIET_ALL : 0",
  },
  { "sync/sweep.c", "in_place && top->defers ?", "false ?" },
  { "sync/submit.c", "move->origin != BY_MANAGED_MOVE", "move->origin == BY_SCRIPT" },
  { "sync/submit.c", "res->moves == entry->moves", "res->moves >= entry->moves" },
  { "defrag/pass.c", "!patient && !check_old_copies_idle(job)", "false && !check_old_copies_idle(job)" },
  { "encode/moves.c", ".size = res->size}", ".size = res->size - 1}" },
}

local tree = command.scratch()

local function run(...)
  return command.exec({ ... }, {
    cwd = tree,
    timeout = 900,
    env = { VKCHURN_BUILD = false, LUA_PATH = false, LUA_CPATH = false, MAKEFLAGS = false },
  })
end

local function succeed(...)
  local result = run(...)
  assert(result.status == 0, result.output)
end

for _, part in ipairs { "Makefile", "mk", "core", "bindings", "scripts", "tests" } do
  succeed("cp", "-a", command.root .. "/" .. part, ".")
end
succeed("cp", "-a", command.build, "build")

local chosen, survivors = {}, 0
for i = 1, arg[1] and #arg or #MUTANTS do
  chosen[i] = tonumber(arg[i] or i)
end
for _, number in ipairs(chosen) do
  local file, old, new = table.unpack(MUTANTS[number])
  local path = tree .. "/core/" .. file
  local text = command.read(path)
  local first, last = text:find(old, 1, true)
  assert(first, ("%s no longer has %q"):format(file, old))
  command.write(path, text:sub(1, first - 1) .. new .. text:sub(last + 1))
  succeed("make", "-s", "build/lib/vkchurn/core.so")
  local result = run("lua5.4", "tests/oracle/run.lua", PROGRAMS)
  command.write(path, text)

  local seed = result.stdout:match "%-%- Seed (%d+)"
  local verdict = seed and "caught by seed " .. seed or "SURVIVED, status " .. result.status
  survivors = survivors + (seed and 0 or 1)
  print(("%2d  %-20s %-15s %s"):format(number, verdict, file, old:gsub("%s+", " ")))
  io.stdout:flush()
end
print(("%d of %d mutants survived"):format(survivors, #chosen))
os.exit(survivors == 0, true)
