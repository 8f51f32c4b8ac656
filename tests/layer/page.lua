-- The text of docs/faults.md.
local command = require "tests.support.command"
local faults = require "vkchurn.faults"
local silences = require "tests.layer.silences"

local page = {}

local INTRODUCTION = [[
<!-- Written by `make faults-doc`, from scenarios/hazards/ and tests/layer/. Edit those. -->
# Faults

vkchurn checks each access against what the script has ordered, not against what happened to finish. It refuses a
wrong call before the driver sees it, so a race fails on every run. A refused call changes nothing: the scenario may
go on, and may retry the same list or pass. `vkchurn explain CODE` prints a code's section of this page.

A fault is raised as a table, which `churn.expect_fault(code, fn)` returns:

| Field | Holds |
|---|---|
| `code`, `message` | one of the codes below; what happened, and for a hazard the call that would fix it |
| `file`, `line`, `frame` | where. For a command, the line that recorded it, though `submit` or `begin_pass` raises |
| `resource` | the name of the object concerned |
| `earlier`, `later` | a hazard's two accesses: `{ access, stage, queue, value, frame, file, line }` |

A program under `vkchurn exec` or `dev:launch` is not refused: its fault ends it, unless it is
[kept going](applications.md#keep-going-past-faults). [races.md](races.md) says what is followed there, and
[api.md](api.md#faults) lists the fields of such a fault.

Hazards are exact to the byte of a buffer, and to the texel and aspect of a texture. A list is refused for its first
wrong command. If that has several hazards, the first of these is reported: `alias_hazard`, `queue_hazard`,
`wrong_owner`, `wrong_layout`, `undefined_contents`, `missing_flush`, `missing_barrier`.
]]

local COMPARISON = [[
## Beside the validation layer

The two do different jobs. Khronos's validation layer checks any application against thousands of Vulkan's rules.
vkchurn checks only its own scenarios, and only their use of memory. Everything here was run on lavapipe, under layer
1.4.341 with synchronization validation and shader accesses on.

**The table is no score.** We chose its rows from what vkchurn checks, to show where the layer is not enough, and it
has no row for what only the layer checks. Each row is a small program, run once as usual, and once with the mistake
let through to the layer as Vulkan calls that break the specification. `make faults-doc` measures it.

| Hazard | vkchurn | The layer |
|---|---|---|
%s

`stale_descriptor` and `stale_mapping` have no row. To use a moved resource's old copy is legal Vulkan until that copy
is destroyed, so the layer has nothing to report.

`make layer` compares the two on random programs, in both directions:

- **What vkchurn accepts is silent under the layer.** The layer cannot see a read by `cmd:use` or by device address, and
  so misses the order that such a read gives the writes around it. Under `--validate`, vkchurn adds a barrier wherever a
  write is ordered only by way of a read or of another barrier, so the layer does not test those orders.
- **What vkchurn refuses as `missing_barrier` is let through, and the layer reports it,** in about two cases of three.
  Each of the others must have one of these reasons:

%s

`--validate` runs any scenario under the installed layer, and a report fails it. A layer older than 1.3.296, such as
Debian 12's, raises false alarms between submissions, so it is asked to check only within each list.

## How the checker is tested

`make oracle` runs 100,000 random programs on a device and on a slow model of the specification's chapters on
synchronization, memory and resources. The programs use stages, queues, aliasing, ownership, flushes, tables and jobs.
The two must agree on each refusal and its two accesses, on the number of barriers, and on every byte read back. Advice
that is code is pasted into the program, and that fault must not come back. Each program is then run again with one
wait, barrier, stage, access, region, flush, invalidate, alias or handover removed or narrowed. `make mutants` breaks
the checker's rules one at a time, to show that the programs notice.]]

local WIDTH = 120

-- An item of a list within a list.
local function wrapped_item(text)
  local lines = { "  -" }
  for word in text:gmatch "%S+" do
    if #lines[#lines] + 1 + #word > WIDTH then lines[#lines + 1] = "   " end
    lines[#lines] = lines[#lines] .. " " .. word
  end
  return table.concat(lines, "\n")
end

-- Returns a list of { name, code, report }, from the layer that the environment chooses.
function page.measure(env)
  local result = command.exec({ "lua5.4", "tests/layer/measure.lua" }, { env = env, cwd = command.root })
  assert(result.status == 0, result.output)
  local rows = {}
  for name, code, report in result.stdout:gmatch "([^\t\n]*)\t([^\t\n]*)\t([^\n]*)\n" do
    rows[#rows + 1] = { name = name, code = code, report = report }
  end
  return rows
end

local function verdict(identifier)
  return identifier and identifier ~= "" and ("`%s`"):format(identifier) or "missed"
end

-- The page is these two with the comparison between them.
function page.fixed_parts()
  local index, sections = { "| Code | When |", "|---|---|" }, {}
  for i, code in ipairs(require("vkchurn.base.fault").codes) do
    local found = faults.explain(code)
    index[#index + 1] = ("| [`%s`](#%s) | %s |"):format(code, code, found.summary)
    sections[i] = ("## %s\n\n%s\n\n%s\n\n```lua\n%s```\n"):format(
      code,
      found.summary,
      found.rule,
      found.example
    )
  end
  return INTRODUCTION .. "\n" .. table.concat(index, "\n") .. "\n\n", table.concat(sections, "\n")
end

function page.text(rows)
  local lines = {}
  for i, row in ipairs(rows) do
    lines[i] = ("| %s | %s | %s |"):format(
      row.name,
      verdict(row.code),
      verdict(row.report:match "reported: ([%w_-]+)")
    )
  end
  local reasons = {}
  for i, reason in ipairs(silences.REASONS) do
    reasons[i] = wrapped_item(reason.text)
  end
  local opening, sections = page.fixed_parts()
  return opening
    .. COMPARISON:format(table.concat(lines, "\n"), table.concat(reasons, "\n"))
    .. "\n\n"
    .. sections
end

page.path = command.root .. "/docs/faults.md"

return page
