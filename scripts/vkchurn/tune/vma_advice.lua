-- A tuning as C++ for VMA 3.x. It does what tuner.lua and adapters/vma/ do in a replay, call for call, so that the
-- program gets the figures that were measured.
local settings = require "vkchurn.tune.settings"

local ALGORITHM = "VMA_DEFRAGMENTATION_FLAG_ALGORITHM_%s_BIT"

---@param bytes number
---@return string
local function size_source(bytes)
  for _, shift in ipairs { 20, 10 } do
    if bytes > 0 and bytes % (1 << shift) == 0 then
      return ("%dull << %d"):format(bytes // (1 << shift), shift)
    end
  end
  return ("%dull"):format(bytes)
end

---Octal escapes take at most three digits, so what follows cannot join one. A "?" could start a trigraph.
---@param text string
---@return string
local function string_source(text)
  local escaped = text:gsub("[^ -~]", function(byte)
    return ("\0%03o"):format(byte:byte())
  end)
  return '"' .. escaped:gsub('["\\?]', "\\%0"):gsub("\0", "\\") .. '"'
end

---A comment must not end in a backslash, which would take the next line into it.
---@param text string
---@return string
local function comment_text(text)
  return (text:gsub("[^ -~]", "_"):gsub("\\$", "_"))
end

---@param template string with `$name` for each value
---@param values table<string, any>
---@return string
local function fill(template, values)
  return (template:gsub("%$([%a_]+)", values))
end

local CREATE_POOL = [[
{
    // For $group
    VmaPoolCreateInfo poolInfo = {};
    poolInfo.memoryTypeIndex = $memory_type; // on this GPU; vmaFindMemoryTypeIndexForBufferInfo finds it on any
    poolInfo.blockSize = $block_size;
    if (vmaCreatePool(allocator, &poolInfo, &tunedPools[$index]) != VK_SUCCESS) abort();
}]]

local MAY_USE_POOL = [[
// A pool has one memory type, and VMA does not check that the resource allows it. Leave out of the pools, too, what
// the driver prefers to be dedicated.
static bool mayUsePool(const VmaAllocationCreateInfo &info, uint32_t memoryTypeBits, uint32_t poolType,
                       bool forCpu) {
    bool cpuTouches = info.flags & (VMA_ALLOCATION_CREATE_HOST_ACCESS_SEQUENTIAL_WRITE_BIT |
                                    VMA_ALLOCATION_CREATE_HOST_ACCESS_RANDOM_BIT) ||
                      info.requiredFlags & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT ||
                      (info.usage >= VMA_MEMORY_USAGE_CPU_ONLY && info.usage <= VMA_MEMORY_USAGE_GPU_TO_CPU);
    bool goesElsewhere = info.pool || info.flags & VMA_ALLOCATION_CREATE_DEDICATED_MEMORY_BIT ||
                         info.usage == VMA_MEMORY_USAGE_GPU_LAZILY_ALLOCATED ||
                         (!cpuTouches && info.usage == VMA_MEMORY_USAGE_AUTO_PREFER_HOST);
    if (info.memoryTypeBits) memoryTypeBits &= info.memoryTypeBits;
    return cpuTouches == forCpu && !goesElsewhere && (memoryTypeBits >> poolType & 1);
}]]

---@param pool vkchurn.TunedPool
---@param memory_type integer
---@return string
local function condition_of(pool, memory_type)
  local terms = {
    ("mayUsePool(allocationInfo, memoryTypeBits, %d, %s)"):format(
      memory_type,
      (pool.residency or "gpu") ~= "gpu"
    ),
  }
  local function add(template, ...)
    terms[#terms + 1] = template:format(...)
  end
  if pool.name then add("strcmp(name, %s) == 0", string_source(pool.name)) end
  if pool.prefix then add("strncmp(name, %s, %d) == 0", string_source(pool.prefix), #pool.prefix) end
  if pool.kind then add(pool.kind == "image" and "isImage" or "!isImage") end
  if pool.min_size then add("size > (%s)", size_source(pool.min_size - 1)) end
  add("size <= (%s)", size_source(math.min(pool.max_size or math.huge, pool.block_size)))
  return table.concat(terms, " && ")
end

local WASTE = [[
static double wasteOf(VmaAllocator allocator) {
    VmaBudget heaps[VK_MAX_MEMORY_HEAPS] = {};
    vmaGetHeapBudgets(allocator, heaps);
    double reserved = 0, used = 0;
    for (const VmaBudget &heap : heaps) {
        reserved += heap.statistics.blockBytes;
        used += heap.statistics.allocationBytes;
    }
    return reserved > 0 ? (reserved - used) / reserved : 0;
}]]

local JOB = [[
// You write these two. The first makes a resource at each move's dstTmpAllocation, records the copy, and switches
// to it; it sets the operation to IGNORE for what the CPU touches or cannot move. The second destroys the old
// resources. To free an allocation that is in the open pass, set its operation to DESTROY instead.
void startMoves(VmaDefragmentationPassMoveInfo &pass);
void finishMoves(VmaDefragmentationPassMoveInfo &pass);

static struct {
    bool running, passIsOpen;
    unsigned nextPool, poolCount;
    VmaDefragmentationContext context;
    VmaDefragmentationPassMoveInfo pass;
} job;

static void endPool(VmaAllocator allocator) {
    vmaEndDefragmentation(allocator, job.context, nullptr);
    job.context = nullptr;
    job.running = job.nextPool < job.poolCount;
    if (!job.running) job.nextPool = 0;
}

static void endPass(VmaAllocator allocator) {
    finishMoves(job.pass);
    job.passIsOpen = false;
    if (vmaEndDefragmentationPass(allocator, job.context, &job.pass) == VK_SUCCESS) endPool(allocator);
}

// Ends the open pass, whose copies must be done, and begins the next.
static void stepJob(VmaAllocator allocator) {
    const VmaPool pools[] = {$pools}; // and any device-local pools of your own
    job.poolCount = sizeof pools / sizeof *pools;
    if (job.passIsOpen) endPass(allocator);
    while (job.running && !job.passIsOpen) {
        if (!job.context) {
            VmaDefragmentationInfo info = {};
            info.flags = $algorithm;
            info.maxBytesPerPass = $max_bytes;
            info.pool = pools[job.nextPool++];
            if (vmaBeginDefragmentation(allocator, &info, &job.context) != VK_SUCCESS) abort();
        }
        job.passIsOpen = vmaBeginDefragmentationPass(allocator, job.context, &job.pass) == VK_INCOMPLETE;
        if (!job.passIsOpen) endPool(allocator);
    }
    if (!job.passIsOpen) return;
    startMoves(job.pass);
    for (uint32_t i = 0; i < job.pass.moveCount; i++)
        if (job.pass.pMoves[i].operation == VMA_DEFRAGMENTATION_MOVE_OPERATION_COPY) return;
    endPass(allocator); // A pass that copies nothing need not hold on to its new places.
}]]

local EACH_FRAME = [[
static uint64_t nextStep;
if (!job.running && $is_due$enough_waste) {
    job.running = true;
    nextStep = frame;
}
if (job.running && frame >= nextStep) {
    nextStep = frame + $frames_in_flight; // the frames in flight
    stepJob(allocator);
}]]

local AFTER_REFUSAL = [[
for (job.running = true; job.running; stepJob(allocator))
    vkDeviceWaitIdle(device);]]

local PLACES = {
  top = "At file scope, with <cstdlib> and <cstring>:",
  before = "Before vmaCreateAllocator(&allocatorInfo, &allocator):",
  after = "After vmaCreateAllocator:",
  request = "For each VmaAllocationCreateInfo allocationInfo. "
    .. "`size` and `memoryTypeBits` are those of its VkMemoryRequirements:",
  refusal = "When an allocation fails, before you try it once more:",
  frame = "At the end of each frame, which `frame` counts from 1:",
  job = "Where you call vmaBeginDefragmentation:",
  last = "Before vmaDestroyAllocator:",
}
local ORDER = { "top", "before", "after", "request", "refusal", "frame", "job", "last" }

---@alias vkchurn.AddCode fun(place: string, code: string)

---@param add vkchurn.AddCode
---@param pools vkchurn.TunedPool[]
---@param run vkchurn.MeasuredRun
local function add_pools(add, pools, run)
  add("top", ("static VmaPool tunedPools[%d];"):format(#pools))
  add("top", MAY_USE_POOL)
  for i, pool in ipairs(pools) do
    local residency = pool.residency or "gpu"
    local values = {
      index = i - 1,
      group = comment_text(settings.describe_group(pool)),
      memory_type = pool.memory_type or run.residencies[residency].memory_type,
      block_size = size_source(pool.block_size),
    }
    add("after", fill(CREATE_POOL, values))
    if residency ~= "gpu" then add("request", ("// Only for %s memory."):format(residency)) end
    if pool.line then
      add("request", ("// Only for the requests at line %d of the script."):format(pool.line))
    end
    if pool.name or pool.prefix then
      add(
        "request",
        "// `name` is the debug name. If this one is a call site or a usage, test for that instead."
      )
    end
    local choice = "if (%s)\n    allocationInfo.pool = tunedPools[%d];"
    add("request", choice:format(condition_of(pool, values.memory_type), i - 1))
  end
  add("last", "for (VmaPool pool : tunedPools) vmaDestroyPool(allocator, pool);")
end

---@param add vkchurn.AddCode
---@param tuning vkchurn.Tuning
---@param run vkchurn.MeasuredRun
---@param is_recording boolean?
local function add_jobs(add, tuning, run, is_recording)
  local jobs, own, pools = tuning.defragment, tuning.own_jobs, { "nullptr" }
  if jobs and jobs.min_waste or own and own.min_waste then add("top", WASTE) end
  if own == false then add("job", "// Remove it.") end
  if own and own.min_waste then add("job", ("if (wasteOf(allocator) < %s) return;"):format(own.min_waste)) end
  if own and own.strategy then
    add("job", "defragmentationInfo.flags = " .. ALGORITHM:format(own.strategy:upper()) .. ";")
  end
  if not jobs and tuning.pools and run.figures.bytes_moved > 0 then
    add(
      "job",
      "// Run it for each of tunedPools too, as VmaDefragmentationInfo::pool, after the default pools."
    )
  end
  if not jobs then return end

  for i in ipairs(tuning.pools or {}) do
    pools[#pools + 1] = not tuning.pools[i].residency and ("tunedPools[%d]"):format(i - 1) or nil
  end
  local values = {
    pools = table.concat(pools, ", "),
    algorithm = ALGORITHM:format((jobs.strategy or "balanced"):upper()),
    max_bytes = jobs.max_bytes and size_source(jobs.max_bytes) or "0",
    -- A program is in its first frame from the start, and a replay calls that frame 0.
    is_due = (is_recording and "frame > 1 && (frame - 1) %% %s == 0" or "frame %% %s == 0"):format(
      jobs.every
    ),
    enough_waste = jobs.min_waste and " && wasteOf(allocator) >= " .. jobs.min_waste or "",
    frames_in_flight = run.options.frames_in_flight or 2,
  }
  add("top", fill(JOB, values))
  add(jobs.every and "frame" or "refusal", jobs.every and fill(EACH_FRAME, values) or AFTER_REFUSAL)
  add("last", "while (job.running) stepJob(allocator); // Do this first, with the device idle between steps.")
end

---@param tuning vkchurn.Tuning
---@param run vkchurn.MeasuredRun of a run with that tuning
---@param is_recording boolean?
---@return string
return function(tuning, run, is_recording)
  local sections = {}
  ---@type vkchurn.AddCode
  local function add(place, code)
    sections[place] = sections[place] or { "// " .. PLACES[place] }
    table.insert(sections[place], place == "last" and 2 or #sections[place] + 1, code)
  end

  -- The prediction holds only with these two as they were in the replay, so they are given even if unchanged.
  local block_size, options = run.options.block_size, run.options.allocator_options or {}
  local size = block_size and size_source(block_size) .. ";" or "0; // VMA's default"
  add("before", "allocatorInfo.preferredLargeHeapBlockSize = " .. size)
  if options.memory_budget == false then
    add("before", "allocatorInfo.flags &= ~VMA_ALLOCATOR_CREATE_EXT_MEMORY_BUDGET_BIT;")
  else
    add("before", "// This takes Vulkan 1.1, and a device with VK_EXT_memory_budget enabled.")
    add("before", "allocatorInfo.flags |= VMA_ALLOCATOR_CREATE_EXT_MEMORY_BUDGET_BIT;")
    add("frame", "vmaSetCurrentFrameIndex(allocator, uint32_t(frame)); // VMA then reads the budget again")
  end
  if options.strategy then
    add("request", "allocationInfo.flags &= ~VMA_ALLOCATION_CREATE_STRATEGY_MASK;")
    add(
      "request",
      ("allocationInfo.flags |= VMA_ALLOCATION_CREATE_STRATEGY_%s_BIT;"):format(options.strategy:upper())
    )
  end
  if options.old_usages then
    add(
      "request",
      "// The figures are for usages such as VMA_MEMORY_USAGE_GPU_ONLY, and may differ with ..._AUTO."
    )
  end
  for _, change in ipairs(settings.changes(tuning)) do
    if change.kind == "own_pools" then
      add("after", "// Set VmaPoolCreateInfo::blockSize for " .. comment_text(change.text))
    end
  end
  if tuning.pools then add_pools(add, tuning.pools, run) end
  add_jobs(add, tuning, run, is_recording)

  local parts = {}
  for _, place in ipairs(ORDER) do
    parts[#parts + 1] = sections[place] and table.concat(sections[place], "\n")
  end
  return table.concat(parts, "\n\n")
end
