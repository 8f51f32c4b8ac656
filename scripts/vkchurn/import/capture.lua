-- GFXReconstruct captures as JSON Lines, read a line at a time. Only the calls about memory are decoded.
local App = require "vkchurn.import.replay"
local bytes = require("vkchurn.base.format").bytes
local calls = require "vkchurn.import.capture_calls"
local core = require "vkchurn.core"
local fields = require "vkchurn.import.fields"
local json = require "vkchurn.base.json"
local memory = require "vkchurn.import.memory"
local recording = require "vkchurn.import.recording"

---@class vkchurn.Capture
---@field calls vkchurn.Recording
---@field vma_options table the `allocator_options` under which VMA behaves as the application's allocator did
---@field peaks vkchurn.HeapStats[] at the end of the capture
---@field refusal vkchurn.RefusedBlock? if the layout shows the refusal that the application ended on
---@field leaked vkchurn.Block[]? what was left when the application destroyed its device

local HANDLERS = setmetatable({}, {
  __index = function(known, name)
    known[name] = calls[name:match "^vk(.-)2?%u*$" or name]
      or name:find "^vkBind%a+Memory" ~= nil and calls.BindOtherMemory
    return known[name]
  end,
})

-- Any other call is about one resource, and a flaw in it costs only that resource.
local ESSENTIAL = { [calls.AllocateMemory] = true, [calls.GetPhysicalDeviceMemoryProperties] = true }

-- These may do part of their work, and still fail.
local READ_IF_FAILED = { [calls.BindBufferMemory] = true, [calls.BindImageMemory] = true }

---@param state vkchurn.CaptureState
---@param line string
---@param number integer
---@return string? problem if the line is not JSON
local function read_line(state, line, number)
  -- A plain search gets there many times faster than the pattern.
  local name = line:match('"name"%s*:%s*"(%w+)"', line:find('"name"', 1, true) or #line)
  local handler = name and HANDLERS[name]
  if not handler then
    if not name and state.dev and line:find '^%s*{%s*"header"' then
      fields.refuse("a second capture starts in line %d: keep one capture in a file", number)
    end
    return not line:find "^%s*{" and "it is not an object" or nil
  end

  local entry, problem = json.decode_floats(line)
  if type(entry) ~= "table" then return problem or "it is not an object" end
  local where = name .. " in line " .. number
  local call = fields.table(entry, entry.vkFunc and "vkFunc" or entry.meta and "meta" or "function", where)
  local args, result = fields.table(call, "args", where), tostring(call["return"])
  if ESSENTIAL[handler] then
    handler(state, args, where, result)
  elseif READ_IF_FAILED[handler] or not result:find "^VK_ERROR" then
    fields.skip_if_bad(state.skipped, handler, state, args, where, result)
  end
end

---@param state vkchurn.CaptureState
---@param head string
---@param file file*
local function read_lines(state, head, file)
  -- A line is read one turn late, so that a broken last line is known to be the last.
  local number, previous, previous_number = 0, "{}", 0
  for _, lines in ipairs { head:gmatch "([^\n]*)\n?", (file:lines()) } do
    for line in lines do
      number = number + 1
      if line:find "%S" then
        local problem = read_line(state, previous, previous_number)
        if problem then fields.refuse("line %d is not JSON Lines: %s", previous_number, problem) end
        previous, previous_number = line, number
      end
    end
  end
  if not json.decode_floats(previous) or read_line(state, previous, previous_number) then
    local message = "the file is cut off in line %d, or that line is not JSON: delete it to import the rest"
    fields.refuse(message, previous_number)
  end
end

local TYPES_FROM = {
  profile = "The capture does not list the GPU's memory types, so they are those of the profile given.",
  assumption = "The capture does not list the GPU's memory types. They are assumed to be mappable, and all in one "
    .. "device-local heap of 8 GiB. Name the GPU with --profile to get its heaps.",
}

---@param state vkchurn.CaptureState
---@param fatal vkchurn.RefusedBlock?
---@param notes string[]
local function note_omissions(state, fatal, notes)
  local tracked, skipped = core.mirror.totals(state.dev), state.skipped
  local survived = state.dev:stats().refused - (fatal and 1 or 0)
  for _, note in ipairs {
    { survived, "%d calls of vkAllocateMemory failed, and the application went on." },
    {
      tracked.containers,
      "%d buffers span a block that holds other resources. They count as taking no bytes.",
    },
    { tracked.aliases, "%d binds alias a live resource. Their bytes count once, and do not move." },
    {
      state.counts.unsized,
      "%d images have sizes that the application never asked for. Each counts as using the rest of its block.",
    },
    {
      state.counts.sparse,
      "%d blocks hold binds that are not followed. They count as full.",
    },
    { state.counts.other_gpu, "%d allocations on another GPU are left out." },
  } do
    if note[1] > 0 then notes[#notes + 1] = note[2]:format(note[1]) end
  end
  for _, reason in ipairs(skipped) do
    notes[#notes + 1] = ("Left out: %s."):format(reason)
  end
  if skipped.count > #skipped then
    notes[#notes + 1] = ("%d more calls are left out for such reasons."):format(skipped.count - #skipped)
  end
end

---The application ended on its last refusal if it got no memory afterwards, and presented no more than the frame that
---it was in.
---@param state vkchurn.CaptureState
---@return vkchurn.RefusedBlock?
local function fatal_refusal(state)
  local last, profile = state.last_refusal, state.profile
  if not last or last.grants < core.mirror.grants(state.dev) or state.presents > last.presents + 1 then
    return nil
  end
  local block = last.block
  local heap = profile.types[block.memory_type + 1].heap + 1
  local reserved = last.stats.memory_heaps[heap].reserved
  local within_limits = reserved + block.size <= profile.heaps[heap].size
    and last.stats.blocks < profile.max_allocations
  -- Other processes may have taken the rest of the heap. All that is known is that it held this much.
  block.budget = within_limits and reserved or nil
  return block
end

---A layout's allocations cannot overlap, so aliases become one that cannot move.
---@param block vkchurn.LayoutBlock
---@param range vkchurn.Range
local function add_range(block, range)
  local last = block[#block]
  if last and range.offset < last.offset + last.size then
    last.size, last.movable = math.max(last.size, range.offset + range.size - last.offset), false
  else
    local kind = range.image and "image" or nil
    block[#block + 1] = {
      offset = range.offset,
      size = range.size,
      alignment = range.alignment,
      name = range.name,
      kind = kind,
    }
  end
  -- No job moves anything out of a dedicated block or into it, and no request is placed there.
  if range.name == fields.UNSEEN_BINDS then block.dedicated = true end
end

---Replays the start of the recording, and gives the layout the blocks and pools that there are then.
---@param layout vkchurn.Layout
---@param state vkchurn.CaptureState
---@param length integer how many calls
---@return integer presents until then
local function take_layout(layout, state, length)
  local dev <close> = memory.private_device(state.profile)
  local app, pool_numbers = App.new(dev, state.profile, true), {}
  for text, is_line in state.calls:pieces(length) do
    -- No line changes a layout.
    if not is_line then app:play(text) end
  end
  for i, held in ipairs(dev:snapshot()) do
    local block =
      { size = held.size, memory_type = held.memory_type, residency = app.blocks[held.id].residency }
    for _, range in ipairs(held.ranges) do
      add_range(block, range)
    end
    local name = held.pool_name
    if name and not pool_numbers[name] then
      local pool = { name = name, memory_type = held.memory_type, residency = held.residency }
      pool.block_size, pool_numbers[name] = held.block_size, #layout.pools + 1
      table.insert(layout.pools, pool)
    end
    block.dedicated = block.dedicated or #block == 1 and block[1].size == block.size or nil
    layout.blocks[i], block.pool = block, pool_numbers[name]
  end
  return dev.frame
end

---Fills in the blocks of the moment that was asked for, or else of the one that says most.
---@param layout vkchurn.Layout
---@param state vkchurn.CaptureState
---@param fatal vkchurn.RefusedBlock?
---@param frame (integer|"peak"|"end")?
local function choose_moment(layout, state, fatal, frame)
  local stats, largest = state.dev:stats(), core.mirror.totals(state.dev).fullest
  local capture = { calls = state.calls, peaks = stats.memory_heaps }
  capture.vma_options = recording.put_families(state.calls, state.dev)
  capture.vma_options.memory_budget = state.gpu.budgets ~= nil
  local last, moment
  if type(frame) == "number" then
    local advice = 'there is no frame %d, as it has %d presents: try "peak" or "end"'
    last = state.calls_at_present or fields.refuse(advice, frame, state.presents)
    moment = ("The layout shown is the one at present %d."):format(frame)
  elseif fatal and not frame then
    last, capture.refusal = fatal.call, fatal
    moment = ("The application ended when a block of %s was refused. "):format(bytes(fatal.size))
      .. "The layout shown is the one at that moment, after %d presents."
  elseif frame == "peak" then
    last, moment = largest, "The layout shown is the largest, after %d presents."
  elseif not frame and stats.blocks == 0 then
    last, moment =
      largest, "The application freed everything, so the layout shown is its largest, after %d presents."
  elseif not frame and state.device_destroyed then
    last, moment =
      largest, "The application ran to its end, so the layout shown is its largest, after %d presents."
  else
    last, moment =
      state.calls:length(), "The layout shown is the one at the end of the capture, after %d presents."
  end
  if state.device_destroyed then capture.leaked = state.dev:snapshot() end
  table.insert(layout.notes, 1, moment:format(take_layout(layout, state, last)))
  layout.capture = capture
end

---@param given string|table|nil
---@return vkchurn.Profile? profile a copy that leaves nothing to the machine that it runs on
local function whole_profile(given)
  if given == nil then return nil end
  local dev <close> = require("vkchurn.device").open { profile = given }
  return dev:info().profile
end

local State = {}

function State:__close()
  if self.dev then self.dev:close() end
end

---@param head string the whole lines that were read to tell the format
---@param file file* the rest
---@param options vkchurn.ImportOptions
---@return vkchurn.Layout
return function(head, file, options)
  local state <close> = setmetatable({
    calls = recording.new(),
    given_profile = whole_profile(options.profile),
    wanted_present = options.frame,
    gpus = {},
    gpu_of_device = {},
    last_key = 0,
    blocks = {},
    resources = {},
    answers = {},
    presents = 0,
    skipped = { count = 0 },
    counts = { unsized = 0, other_gpu = 0, sparse = 0 },
  }, State) --[[@as vkchurn.CaptureState]]
  read_lines(state, head, file)
  core.mirror.settle(state.dev or fields.refuse "the capture has no vkAllocateMemory")
  local stats, profile = state.dev:stats(), state.profile
  if stats.peak_blocks + stats.refused == 0 then
    fields.refuse("the capture has no vkAllocateMemory that can be used: %s", state.skipped[1])
  end

  local notes, budgets, peaks = { TYPES_FROM[state.types_from] }, {}, {}
  for i, heap in ipairs(stats.memory_heaps) do
    peaks[i - 1], budgets[i - 1] = heap.peak_reserved, fields.budget((state.gpu.budgets or {})[i])
  end
  memory.widen(profile, peaks, stats.peak_blocks, notes)
  local fatal = fatal_refusal(state)
  if fatal then recording.end_on_refusal(state.calls, fatal) end
  note_omissions(state, fatal, notes)
  if fatal and fatal.budget then
    local note = "The heap's size does not explain the refusal: other processes may have held the rest. From then "
      .. "on, its budget is taken to be the %s that the application held."
    notes[#notes + 1] = note:format(bytes(fatal.budget))
  end
  local layout = {
    origin = "a GFXReconstruct capture",
    gpu = state.gpu.name,
    profile = profile,
    profile_was_given = state.types_from == "profile",
    pools = {},
    blocks = {},
    budgets = budgets,
    notes = notes,
  }
  choose_moment(layout, state, fatal, options.frame)
  if layout.capture.refusal and fatal and fatal.budget then
    budgets[profile.types[fatal.memory_type + 1].heap] = fatal.budget
  end
  return layout
end
