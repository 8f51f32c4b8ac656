-- What is wrong with a layout, and what would help. Each remedy is really run, on a device of its own.
local App = require "vkchurn.import.replay"
local bytes = require("vkchurn.base.format").bytes
local chronicle = require "vkchurn.views.chronicle"
local churn = require "vkchurn"
local fault = require "vkchurn.base.fault"
local literal = require "vkchurn.base.literal"
local plural = require("vkchurn.base.format").plural
local recording = require "vkchurn.import.recording"
local summary = require "vkchurn.summary"
local tables = require "vkchurn.base.tables"

local STRATEGIES = { "fast", "balanced", "full" }

-- What a dump's buffers are assumed to need at most.
local REQUEST_ALIGNMENT = 256

---@class vkchurn.DiagnosisSettings
---@field request { size: integer, residency: vkchurn.Residency }?
---@field replays { allocator: string?, profile: string? }[] each places the same requests anew
---@field report_title string?

---@class vkchurn.Diagnosis
---@field layout vkchurn.Layout
---@field settings vkchurn.DiagnosisSettings
---@field lines string[]
---@field report vkchurn.Report? of the layout before and after each way to defragment it
local Diagnosis = {}
Diagnosis.__index = Diagnosis

---@param format string
---@param ... any
function Diagnosis:say(format, ...)
  self.lines[#self.lines + 1] = format:format(...)
end

---Adds the device to the report as it is now; it may be closed afterwards.
---@param label string
---@param dev vkchurn.Device
---@param job table? `job:stats()` of what led to this layout
---@param allocator string? the device's, if not the built-in one
---@return vkchurn.ReportEntry
function Diagnosis:draw(label, dev, job, allocator)
  local entry = { label = label, status = "layout", allocator = allocator or "builtin", job = job }
  if self.report then
    chronicle.watch(dev)
    self.report:add(entry, chronicle.capture(dev))
  end
  return entry
end

---@param layout vkchurn.Layout
---@return integer? size among the blocks that are neither dedicated nor in a custom pool
local function largest_default_block(layout)
  local largest
  for _, block in ipairs(layout.blocks) do
    if not (block.dedicated or block.pool) then largest = math.max(largest or 0, block.size) end
  end
  return largest
end

---A new device with the layout on it, under the application's budgets.
---@param allocator string?
---@return vkchurn.Device
---@return vkchurn.Allocation[]
---@return vkchurn.Pool[]
function Diagnosis:rebuild(allocator)
  local layout = self.layout
  local block_size = layout.block_size or allocator and largest_default_block(layout) or nil
  local dev = churn.open { profile = layout.profile, block_size = block_size, allocator = allocator }
  local allocations, pools = layout.restore(dev)
  for heap, budget in pairs(layout.budgets) do
    dev:set_budget(heap, budget)
  end
  return dev, allocations, pools
end

---@param before vkchurn.Stats
---@param start vkchurn.ReportEntry that of the layout before. It is given the conclusion
---@param allocator string? if not the built-in one
function Diagnosis:compare_strategies(before, start, allocator)
  local has_gpu_blocks = {}
  for _, block in ipairs(self.layout.blocks) do
    if block.residency == "gpu" then
      has_gpu_blocks[self.layout.profile.types[block.memory_type + 1].heap + 1] = true
    end
  end
  if not next(has_gpu_blocks) then
    start.conclusion = 'No block is "gpu" memory, so defragmentation would move nothing.'
    return self:say("\n%s", start.conclusion)
  end

  local row = "%-10s %4s %13s %13s %13s %9s %12s"
  self:say(
    "\n" .. row,
    "Strategy",
    "heap",
    "blocks freed",
    "bytes freed",
    "largest hole",
    "moves",
    "bytes moved"
  )
  local outcomes = {}
  for _, strategy in ipairs(STRATEGIES) do
    local dev <close> = self:rebuild(allocator)
    local job = dev:defragment({ strategy = strategy }):run()
    -- The moves are those of the whole job, so only the first heap's row shows them.
    local name, moves, moved = strategy, tostring(job.moves), bytes(job.bytes_moved)
    local after = dev:stats()
    for i, heap in ipairs(after.memory_heaps) do
      if has_gpu_blocks[i] then
        local old = before.memory_heaps[i]
        local freed = bytes(old.reserved - heap.reserved)
        self:say(row, name, i - 1, old.blocks - heap.blocks, freed, bytes(heap.largest_free), moves, moved)
        name, moves, moved = "", "", ""
      end
    end
    local label = allocator and ("%s, by %s"):format(strategy, allocator:match "[^/]*$") or strategy
    local entry = self:draw(label, dev, job, allocator)
    outcomes[#outcomes + 1] =
      { name = strategy, freed = before.reserved - after.reserved, moved = job.bytes_moved, entry = entry }
  end
  local conclusion, best = require "vkchurn.summary.strategies"(outcomes, before.reclaimable)
  for _, outcome in ipairs(outcomes) do
    outcome.entry.is_best = tables.find(best, outcome.name) ~= nil
  end
  start.conclusion = conclusion
  self:say("\n%s", conclusion)
end

---Runs the job that a refusal names as its cure, and lists what that moves.
---@param request fun(dev: vkchurn.Device, pools: vkchurn.Pool[]) is refused on the layout
function Diagnosis:show_cure(request)
  local dev <close>, allocations, pools = self:rebuild()
  local refusal = assert(select(2, fault.catch("out_of_memory", request, dev, pools)))
  local cure = refusal.cure
  if not cure then return self:say "  No moves make room for it." end

  local job = dev:defragment(cure):run()
  self:draw("room for " .. bytes(refusal.requested), dev, job)
  local frees = job.blocks_freed > 0 and "frees " .. plural(job.blocks_freed, "block") .. " and " or ""
  self:say(
    "  To make room: dev:defragment%s %smoves %s, %s in all:",
    literal.value(cure),
    frees,
    plural(job.moves, "allocation"),
    bytes(job.bytes_moved)
  )

  local moved, index = {}, 0
  for id, block in ipairs(self.layout.blocks) do
    for _, range in ipairs(block) do
      index = index + 1
      local now = allocations[index]:location()
      if now.block ~= id or now.offset ~= range.offset then
        moved[#moved + 1] =
          { name = range.name, image = range.kind == "image", size = range.size, offset = range.offset }
      end
    end
  end
  summary.list_ranges(self.lines, moved)
end

---@param size integer
---@param residency vkchurn.Residency
function Diagnosis:answer_request(size, residency)
  local function request(dev)
    return dev:allocate { size = size, alignment = REQUEST_ALIGNMENT, residency = residency }
  end
  local function request_without_new_block(dev)
    for i, heap in ipairs(dev:stats().memory_heaps) do
      dev:set_budget(i - 1, heap.reserved)
    end
    return request(dev)
  end

  local title = ('\nA "%s" request of %s'):format(residency, bytes(size))
  local dev <close> = self:rebuild()
  local budgets = dev:stats().memory_heaps
  local allocation, refusal = fault.catch("out_of_memory", request_without_new_block, dev)
  if not refusal then
    local place = allocation:location()
    if place.block > #self.layout.blocks then
      return self:say("%s fits, once the empty blocks are freed.", title)
    end
    return self:say("%s fits, in block %d at offset %d.", title, place.block, place.offset)
  end

  for i, heap in ipairs(budgets) do
    dev:set_budget(i - 1, heap.budget)
  end
  allocation, refusal = fault.catch("out_of_memory", request, dev)
  if refusal then
    self:say("%s does not fit: out_of_memory (%s).\n  %s", title, refusal.cause, refusal.message)
    return self:show_cure(request)
  end
  local line = "%s does not fit in any hole. It would take a new block, and heap %d has room for one."
  self:say(line, title, allocation:location().memory_heap)
  self:show_cure(request_without_new_block)
end

---A dump does not say when its allocations were made, so they are taken in the order in which they lie.
---@param layout vkchurn.Layout
---@param app vkchurn.AppReplay
local function play_layout(layout, app)
  if layout.capture then return recording.play(layout.capture.calls, app) end
  local count = 0
  for id, block in ipairs(layout.blocks) do
    app:block(id, block.size, block.memory_type, block.residency)
    for _, range in ipairs(block) do
      count = count + 1
      local bind = app[range.kind or "buffer"]
      bind(app, count, id, range.offset, range.size, range.alignment, range.name, block.dedicated)
    end
  end
end

---Makes the same requests again, and leaves their places to an allocator.
---@param choice { allocator: string?, profile: string? }
function Diagnosis:replay(choice)
  local layout = self.layout
  local dev <close> = churn.open {
    profile = choice.profile or layout.profile,
    allocator = choice.allocator,
    allocator_options = require("vkchurn.allocator").is_vma(choice.allocator)
        and (layout.capture or {}).vma_options
      or nil,
    block_size = layout.block_size,
  }
  local line = "\n== The same requests, placed by %s on %s ==\n"
  self:say(line, choice.allocator or "builtin", choice.profile or "the same GPU")
  local _, refusal = fault.catch("out_of_memory", play_layout, layout, App.new(dev, layout.profile))
  self:say("%s", summary.of(dev, { refusal = refusal }))
  if not refusal then self:say "\nEvery request fits." end
end

---The table of strategies for another allocator, which starts from the nearest layout that it can be led to.
---@param allocator string
function Diagnosis:defragment_with(allocator)
  self:say("\n== The same layout, defragmented by %s ==\n", allocator)
  local dev <close>, allocations = self:rebuild(allocator)
  local index, in_place = 0, 0
  for _, block in ipairs(self.layout.blocks) do
    for _, range in ipairs(block) do
      index = index + 1
      if allocations[index]:location().offset == range.offset then in_place = in_place + 1 end
    end
  end
  local stats = dev:stats()
  local line = "Rebuilt by requests, it has %s in %s, and %d of %s at the original offset."
  self:say(line, bytes(stats.reserved), plural(stats.blocks, "block"), in_place, plural(index, "allocation"))
  local start = self:draw("as rebuilt by " .. allocator:match "[^/]*$", dev, nil, allocator)
  dev:defragment():cancel() -- An allocator that cannot defragment says so before the table starts.
  self:compare_strategies(stats, start, allocator)
end

-- What an allocator under test does wrong, or cannot do, is a finding, and does not end the import.
local FINDINGS = { bad_placement = true, allocator_failed = true, unsupported = true, out_of_memory = true }

---@param part fun(self: vkchurn.Diagnosis, argument: any)
---@param argument any
function Diagnosis:with_findings(part, argument)
  local finished, raised = pcall(part, self, argument)
  ---@cast raised any
  if finished then return end
  if not (fault.is(raised) and FINDINGS[raised.code]) then error(raised, 0) end
  self:say("It stops with %s: %s", raised.code, raised.message)
end

---@param layout vkchurn.Layout
---@param settings vkchurn.DiagnosisSettings
---@return string text
---@return string? html if there is a `report_title`
return function(layout, settings)
  local self = setmetatable({ layout = layout, settings = settings, lines = {} }, Diagnosis)
  local dev <close>, _, pools = self:rebuild()
  self.report = settings.report_title and require("vkchurn.views.report").new(settings.report_title)
  local start = self:draw("as dumped", dev)

  local capture, stats = layout.capture or {}, dev:stats()
  local function repeat_refusal(device, its_pools)
    local app = App.new(device, layout.profile, true)
    for _, pool in ipairs(its_pools) do
      app.pools[pool.name] = pool
    end
    app:fatal_refusal(capture.refusal)
  end
  local refusal = capture.refusal and select(2, fault.catch("out_of_memory", repeat_refusal, dev, pools))
  self:say("%s", summary.of(dev, { peaks = capture.peaks, leaks = capture.leaked, refusal = refusal }))
  if refusal then self:show_cure(repeat_refusal) end

  self:compare_strategies(stats, start)
  if settings.request then self:answer_request(settings.request.size, settings.request.residency) end
  for _, choice in ipairs(settings.replays) do
    self:with_findings(self.replay, choice)
    if choice.allocator and choice.allocator ~= "builtin" then
      self:with_findings(self.defragment_with, choice.allocator)
    end
  end
  return table.concat(self.lines, "\n") .. "\n", self.report and table.concat(self.report:render())
end
