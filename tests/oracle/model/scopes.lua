-- Stages, accesses, and the scopes of a barrier: the Vulkan specification's "Pipeline Stages" and "Access Types".
local scopes = {}

local SHADERS = { "vertex", "fragment", "compute" }

-- The stages that can do each access. The first is that of a command which names none.
scopes.STAGES_OF = {
  none = {},
  transfer_read = { "transfer" },
  transfer_write = { "transfer" },
  shader_read = { "compute", "vertex", "fragment" },
  shader_write = { "compute", "vertex", "fragment" },
  indirect_read = { "indirect" },
  index_read = { "vertex_input" },
  vertex_read = { "vertex_input" },
  attachment = { "attachment" },
  depth_read = { "attachment" },
  host_read = { "host" },
}

-- The stages of each queue. Any queue may also name the host.
scopes.STAGES_ON = {
  graphics = { "indirect", "vertex_input", "attachment", "transfer", table.unpack(SHADERS) },
  compute = { "indirect", "compute", "transfer" },
  transfer = { "transfer" },
}

-- Vulkan's stages, in their logical order in each pipeline.
local PIPELINES = {
  { "indirect", "vertex_input", "vertex", "early_tests", "fragment", "late_tests", "color_output" },
  { "indirect", "compute" },
  { "transfer" },
}

-- "attachment" stands for three of them.
local DEPTH_STAGES, COLOR_STAGES = { "early_tests", "late_tests" }, { "color_output" }
local ATTACHMENT_STAGES = { "early_tests", "late_tests", "color_output" }

local function index_of(list, wanted)
  for i, each in ipairs(list) do
    if each == wanted then return i end
  end
end

function scopes.can_do(queue, stage, access)
  local on_queue = stage == "host" or index_of(scopes.STAGES_ON[queue], stage)
  return on_queue and (access == "none" or index_of(scopes.STAGES_OF[access], stage)) and true or false
end

local function can_any_do(queue, stages, access)
  for _, stage in ipairs(stages) do
    if stage == "all" or scopes.can_do(queue, stage, access) then return true end
  end
  return false
end

-- Returns the rule that a barrier breaks by naming these, if any. The queue must have each stage
-- (VUID-vkCmdPipelineBarrier2-srcStageMask-09673 to -09676), and each access needs a stage that can do it, or
-- ALL_COMMANDS (VUID-VkMemoryBarrier2-srcAccessMask-03900 to -03917). Left out, the stages are those of the queue.
function scopes.broken_rule(queue, accesses, stages)
  for _, stage in ipairs(stages or {}) do
    if not can_any_do(queue, { stage }, "none") then return "queue lacks a stage" end
  end
  for _, access in ipairs(accesses) do
    if not can_any_do(queue, stages or { "host", table.unpack(scopes.STAGES_ON[queue]) }, access) then
      return stages and "no stage can do an access" or "queue lacks an access"
    end
  end
end

function scopes.are_valid(queue, accesses, stages)
  return not scopes.broken_rule(queue, accesses, stages)
end

-- The host's accesses need the host's stage, which ALL_COMMANDS lacks (VUID-VkMemoryBarrier2-srcAccessMask-03916).
function scopes.names_host(accesses, stages)
  return (index_of(accesses, "host_read") or index_of(stages or {}, "host")) ~= nil
end

local function named_stages(queue, accesses, stages)
  local named = {}
  for _, stage in ipairs(stages or {}) do
    for _, each in ipairs(stage == "all" and scopes.STAGES_ON[queue] or { stage }) do
      named[each] = scopes.can_do(queue, each, "none") or nil
    end
  end
  -- Unlike ALL_COMMANDS, "all" has the host too.
  named.host = named.host or index_of(stages or {}, "all")
  for _, access in ipairs(stages and {} or accesses) do
    for _, stage in ipairs(scopes.STAGES_OF[access]) do
      named[stage] = scopes.can_do(queue, stage, access) or nil
    end
  end
  return named
end

-- A synchronization scope adds the logically earlier (`direction` is -1) or later stages to those that are named. An
-- access scope does not.
local function scope(queue, accesses, stages, direction)
  local made = { stages = {}, accesses = {}, all_commands = index_of(stages or {}, "all") ~= nil }
  for stage in pairs(named_stages(queue, accesses, stages)) do
    for _, vulkan_stage in ipairs(stage == "attachment" and ATTACHMENT_STAGES or { stage }) do
      for _, pipeline in ipairs(PIPELINES) do
        local at = index_of(pipeline, vulkan_stage)
        while at and pipeline[at] do
          made.stages[pipeline[at]], at = true, at + direction
        end
      end
    end
    for _, access in ipairs(accesses) do
      made.accesses[stage .. " " .. access] = scopes.can_do(queue, stage, access) or nil
    end
  end
  return made
end

function scopes.first(queue, accesses, stages)
  return scope(queue, accesses, stages, -1)
end

function scopes.second(queue, accesses, stages)
  return scope(queue, accesses, stages, 1)
end

scopes.NOTHING = { stages = {}, accesses = {} }

scopes.DEVICE_ACCESSES = {}
for access in pairs(scopes.STAGES_OF) do
  if access ~= "host_read" and access ~= "none" then table.insert(scopes.DEVICE_ACCESSES, access) end
end
table.sort(scopes.DEVICE_ACCESSES)

-- ALL_COMMANDS, with MEMORY_READ and MEMORY_WRITE.
scopes.EVERYTHING = scopes.first("graphics", scopes.DEVICE_ACCESSES, { "all" })

-- Whether all the stages in which an event's access may happen are in the synchronization scope.
function scopes.synchronizes(within, event)
  if event.stage ~= "attachment" then return within.stages[event.stage] or false end
  for _, stage in ipairs(event.cell.aspect == "color" and COLOR_STAGES or DEPTH_STAGES) do
    if not within.stages[stage] then return false end
  end
  return true
end

-- Whether an access is in the access scope. "attachment" stands for reads of depth too.
function scopes.includes(within, stage, access)
  local accesses = within.accesses
  return accesses[stage .. " " .. access]
    or (access == "depth_read" and accesses[stage .. " attachment"])
    or false
end

return scopes
