-- An application's recording as a scenario. The mirror adds the calls, and the lines of source among them come from
-- here. A short scenario has a line for each call, and a long one packs them. They call the methods of `replay.lua`.
local core = require "vkchurn.core"
local families = require "vkchurn.import.families"
local literal = require "vkchurn.base.literal"

-- Above this many, nobody would read the lines, and packed calls take a third of the bytes and load at once.
local MAX_CALLS_AS_LINES = 10000

local recording = {}

---The core's list of calls, which waits in temporary files. See bindings/recording.c.
---@class vkchurn.Recording
---@field put_line fun(self: vkchurn.Recording, text: string, number: integer?): integer
---@field length fun(self: vkchurn.Recording): integer
---@field pieces fun(self: vkchurn.Recording, length: integer?): fun(): string, boolean

---What a resource needs of memory.
---@class vkchurn.AppRequest
---@field size integer
---@field alignment integer
---@field kind "buffer"|"image" a linear image is a "buffer", as it is for bufferImageGranularity
---@field name string?
---@field site string? where the application made it, or else its usage
---@field memory_types integer? memoryTypeBits
---@field dedicated boolean? the driver requires or prefers a block of its own

---@class vkchurn.RefusedBlock
---@field size integer
---@field memory_type integer
---@field residency vkchurn.Residency
---@field request vkchurn.AppRequest what the block was wanted for
---@field budget integer? makes the heap refuse the block, where the profile's limits alone would not
---@field on_purpose boolean? it was refused as by `dev:fail_next`
---@field call integer? the number of its line in the recording, or of that of its last fallback

---@param size integer
---@return string
function recording.size_source(size)
  return literal.value(size, nil, "size")
end

---The result belongs in a `<close>` variable.
---@return vkchurn.Recording
function recording.new()
  local calls = core.recording()
  -- The first line is kept for `put_families`.
  calls:put_line ""
  return calls
end

---Completes the first line, once the application has ended.
---@param calls vkchurn.Recording
---@param dev vkchurn.Device whose mirror has added the calls
---@return table vma_options for the scenario's `default_vma_options`
function recording.put_families(calls, dev)
  local described, vma_options = families.describe(dev)
  calls:put_line("app:families " .. literal.block(described, "  "), 1)
  return vma_options
end

---Adds a refusal as one that the application survived.
---@param calls vkchurn.Recording
---@param block vkchurn.RefusedBlock
---@param first_choice vkchurn.RefusedBlock the same, unless the block was a fallback for this one
function recording.add_refusal(calls, block, first_choice)
  local fields = { size = block.size, memory_type = block.memory_type, residency = block.residency }
  first_choice.call = calls:put_line("app:survived_refusal " .. literal.value(fields))
end

---Makes a refusal that was added the one that the scenario fails on.
---@param calls vkchurn.Recording
---@param block vkchurn.RefusedBlock
function recording.end_on_refusal(calls, block)
  local fields = { size = block.size, memory_type = block.memory_type, residency = block.residency }
  fields.request, fields.budget, fields.on_purpose = block.request, block.budget, block.on_purpose
  local hand_over = "app:hand_over_blocks() -- To try a job on the refusal, run it below this line.\n"
  calls:put_line(hand_over .. "  app:fatal_refusal " .. literal.value(fields), block.call)
end

---Does what the scenario would do, without a file.
---@param calls vkchurn.Recording
---@param app vkchurn.AppReplay
function recording.play(calls, app)
  local globals = { app = app, churn = require "vkchurn.base.units" }
  for text, is_line in calls:pieces() do
    if is_line then
      assert(load(text, "=replay", "t", globals))()
    else
      app:play(text)
    end
  end
end

---Stands in for the replay, and writes each call that it gets as a line.
---@param out vkchurn.Output
---@return table
local function line_writer(out)
  return setmetatable({}, {
    __index = function(_, method)
      return function(_, ...)
        local arguments = table.pack(...)
        while arguments[arguments.n] == nil do
          arguments.n = arguments.n - 1
        end
        for i = 1, arguments.n do
          local value = arguments[i]
          arguments[i] = method == "block" and i == 2 and recording.size_source(value) or literal.value(value)
        end
        out:write(("  app:%s(%s)\n"):format(method, table.concat(arguments, ", ", 1, arguments.n)))
      end
    end,
  })
end

---Writes what follows `opening`, up to the scenario's end.
---@param calls vkchurn.Recording
---@param out vkchurn.Output
function recording.write_body(calls, out)
  local lines, player = calls:length() <= MAX_CALLS_AS_LINES and line_writer(out), core.player()
  for text, is_line in calls:pieces() do
    if is_line then
      out:write("  ", text, "\n")
    elseif lines then
      player:play(text, lines)
    else
      out:write("  app:play [[\n", text, "]]\n")
    end
  end
  out:write "end)\n"
end

local OPENING = [[

local recording = require("vkchurn.import").recording(%s)

-- Every resource goes where the application put it. With --allocator, --profile or --set block_size, the allocator
-- places them instead. The calls, which app:play holds in packed form if they are many, are:
--   app:block(id, size, memory_type, residency, traits?), app:free(id), and app:abandon(id) for one that leaks
--   app:buffer or app:image(id, block, offset, size, alignment, name?, dedicated?, call_site?, family?)
--   app:destroy(id), and app:alias(id) before a resource that shares bytes with this one
-- app:families says what the resources seem to have asked of the application's allocator. You may correct it.
churn.scenario(%s, { default_profile = recording.profile%s }, function(dev)
  local app = recording.replay(dev)
]]

---@param about { name: string, profile: vkchurn.Profile, options: table? } `options` are further ones of the scenario
---@return string
function recording.opening(about)
  local options = ""
  for _, key in ipairs((literal.keys(about.options or {}))) do
    options = ("%s, %s = %s"):format(options, key, literal.value(about.options[key]))
  end
  return OPENING:format(literal.block(about.profile, ""), literal.string(about.name), options)
end

return recording
