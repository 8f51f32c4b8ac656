-- Plays random programs on sparse resources, on a device and on model/pages.lua together. It raises where their
-- verdicts, their residency, their memory or their bytes differ.
local Pages = require "tests.oracle.model.pages"
local churn = require "vkchurn"

local QUEUES = { "graphics", "compute", "transfer" }
local USAGE = { "transfer_src", "transfer_dst" }
local TEXEL = 4

local Program = {}
Program.__index = Program

local function make_buffer(dev, rng)
  local _, page_size = dev:requirements { size = 1, sparse = true }
  local tile = { width = page_size // TEXEL, height = 1 }
  local shape =
    { width = rng:int(1, 5 * tile.width), height = 1, mips = 1, layers = 1, tile = tile, mip_tail = 1 }
  local resource = Pages.resource(shape)
  resource.object = dev:buffer { size = shape.width * TEXEL, usage = USAGE, sparse = true }
  return resource
end

-- It gets its layout at once, as a change of layout is the other oracle's business.
local function make_texture(dev, rng)
  local shape = { width = rng:pick { 256, 300, 40 }, height = rng:pick { 128, 256, 130 } }
  shape.mips, shape.layers, shape.usage, shape.sparse = rng:int(1, 4), rng:int(1, 2), USAGE, true
  local object, probe = dev:texture(shape), dev:texture(shape)
  shape.tile, shape.mip_tail = object.tile, object.mip_tail
  dev.graphics:bind(probe, { mip = shape.mips - 1 })
  shape.single_tail = probe:resident { mip = shape.mips - 1, layer = shape.layers - 1 }
  dev.graphics:wait(
    dev.graphics:commands():barrier(object, "none", "transfer_write", { layout = "general" }):submit()
  )
  probe:release()
  local resource = Pages.resource(shape)
  resource.object = object
  return resource
end

local function region_of(resource, box)
  if resource.object.kind == "texture" then return box end
  return { offset = box.x * TEXEL, size = box.width * TEXEL }
end

local function boxes_of(pages)
  local boxes = {}
  for _, page in ipairs(pages) do
    table.move(page, 1, #page, #boxes + 1, boxes)
  end
  return boxes
end

local function those_bound(pages, bound)
  local chosen = {}
  for _, page in ipairs(pages) do
    chosen[#chosen + 1] = (page.texels ~= nil) == bound and page or nil
  end
  return chosen
end

-- The smallest box around two pages' boxes, if they lie in one subresource, and else the first.
function Program:whole_pages(resource)
  local boxes = boxes_of(resource.pages)
  local a, b = self.rng:pick(boxes), self.rng:pick(boxes)
  if a.mip ~= b.mip or a.layer ~= b.layer then return a end
  local box = { mip = a.mip, layer = a.layer, x = math.min(a.x, b.x), y = math.min(a.y, b.y) }
  box.width = math.max(a.x + a.width, b.x + b.width) - box.x
  box.height = math.max(a.y + a.height, b.y + b.height) - box.y
  return box
end

-- A few texels at a page's first corner, which may reach into its neighbours.
function Program:few_texels(resource)
  local rng, bound = self.rng, those_bound(resource.pages, true)
  local page = rng:pick(rng:pick(bound[1] and rng:int(1, 8) > 1 and bound or resource.pages))
  local box = { mip = page.mip, layer = page.layer }
  box.x, box.y = math.max(page.x - rng:int(0, 3) // 3, 0), math.max(page.y - rng:int(0, 3) // 3, 0)
  box.width, box.height = math.min(rng:int(1, 2), page.width), math.min(rng:int(1, 2), page.height)
  return box
end

function Program:count(what)
  self.tally[what] = (self.tally[what] or 0) + 1
end

-- Makes the call, and holds it to the model's fault or to none. Says whether it was accepted.
function Program:expect(what, code, call)
  local accepted, fault = pcall(call)
  if (not accepted and (fault.code or fault) or nil) ~= code then
    error(
      ("%s: the device says %s, and the model %s"):format(what, accepted and "yes" or fault, code or "yes"),
      0
    )
  end
  self:count(what .. ": " .. (code or "accepted"))
  return accepted
end

function Program:wait_for(queue, other, value)
  self.dev[queue]:wait_for(self.dev[other], value)
  self.model:wait_for(queue, other, value)
end

-- Most races are cured first, each by the least wait that the model asks for.
function Program:verdict(resource, work)
  while true do
    local earlier = self.model:race(resource, work)
    if not earlier then return nil end
    if self.rng:int(1, 6) == 1 then return "queue_hazard" end
    self:wait_for(work.queue, earlier.queue, earlier.value)
  end
end

function Program:note(resource, work)
  work.value = self.model:submit(work.queue)
  resource.work[#resource.work + 1] = work
end

function Program:change_pages(kind, resource, queue)
  local dev, box = self.dev, self.rng:int(1, 5) > 1 and self:whole_pages(resource) or nil
  local pages = those_bound(box and Pages.touched(resource, { box }) or resource.pages, kind == "unbind")
  local work = { queue = queue, kind = kind, pages = pages, boxes = boxes_of(pages) }
  local code = self:verdict(resource, work)
  local function call()
    dev[queue][kind](dev[queue], resource.object, box and region_of(resource, box))
  end
  if not code and kind == "bind" and self.rng:int(1, 4) == 1 then
    local reserved = dev:stats().reserved
    dev:fail_next(self.rng:int(1, 2))
    local accepted, fault = pcall(call)
    dev:fail_next(0)
    assert(accepted or fault.code == "out_of_memory" and dev:stats().reserved == reserved, fault)
    if not accepted then return self:count "bind: out_of_memory" end
  elseif not self:expect(kind, code, call) then
    return
  end
  self:note(resource, work)
  for _, page in ipairs(pages) do
    page.texels = kind == "bind" and {} or nil
  end
end

function Program:access(kind, resource, queue)
  local box, cmd = self:few_texels(resource), self.dev[queue]:commands()
  local work = { queue = queue, kind = kind, boxes = { box } }
  local code = not Pages.resident(resource, work.boxes) and "not_resident" or self:verdict(resource, work)
  local bytes, result = churn.pattern(self.rng:int(1, 1 << 30), box.width * box.height * TEXEL), nil
  if kind == "write" then
    cmd:upload(resource.object, bytes, region_of(resource, box))
  else
    result = cmd:download(resource.object, region_of(resource, box))
  end
  if not self:expect(kind, code, function()
    cmd:submit()
  end) then return end
  self:note(resource, work)
  local at = 1
  Pages.each_texel(resource, box, function(texels, key)
    if kind == "write" then texels[key] = bytes:sub(at, at + TEXEL - 1) end
    if result and texels[key] then
      table.insert(self.reads, { result = result, at = at, bytes = texels[key] })
    end
    at = at + TEXEL
  end)
end

function Program:wait(queue, value)
  self.dev[queue]:wait(value)
  self.model:wait(queue, value)
end

-- A job that the core orders takes values of its queue, and tells the script nothing of its own work.
function Program:run_job(queue)
  if self.pass then return end
  local job = self.dev:defragment { strategy = self.rng:pick { "all", "full" }, queue = self.dev[queue] }
  if job:run().moves > 0 then self:count "job: moved" end
  while #self.model.submissions[queue] < self.dev[queue]:submitted() do
    self.model:submit(queue)
  end
end

function Program:end_pass()
  self.pass.job:end_pass()
  self.model:wait(self.pass.queue, self.pass.value)
  self.pass = nil
end

function Program:begin_pass(queue)
  local moves, code, any = {}, nil, false
  for i, resource in ipairs(self.resources) do
    moves[i] = { queue = queue, kind = "move", boxes = boxes_of(those_bound(resource.pages, true)) }
    code, any = code or self:verdict(resource, moves[i]), any or moves[i].boxes[1]
  end
  if not any then return end
  local job = self.dev:defragment { strategy = "all", queue = self.dev[queue] }
  if not self:expect("move", code, function()
    job:begin_pass()
  end) then return job:cancel() end
  self.pass = { job = job, queue = queue, value = self.model:submit(queue) }
  for i, resource in ipairs(self.resources) do
    moves[i].value = self.pass.value
    table.insert(resource.work, moves[i])
  end
end

function Program:step()
  local rng = self.rng
  local choice, resource, queue = rng:int(1, 20), rng:pick(self.resources), rng:pick(QUEUES)
  if choice <= 6 then
    self:change_pages(choice <= 4 and "bind" or "unbind", resource, queue)
  elseif choice <= 17 then
    self:access(choice <= 11 and "write" or "read", resource, queue)
  elseif choice == 18 then
    self:wait(queue, rng:int(0, #self.model.submissions[queue]))
  elseif choice == 19 then
    self:run_job(queue)
  elseif self.pass then
    self:end_pass()
  else
    self:begin_pass(queue)
  end
  local box = rng:int(1, 2) == 1 and self:few_texels(resource) or self:whole_pages(resource)
  assert(
    resource.object:resident(region_of(resource, box)) == Pages.resident(resource, { box }),
    "residency differs"
  )
  assert(self.dev[queue]:submitted() == #self.model.submissions[queue], "the queue's values differ")
  assert(
    self.pass or self.dev:stats().allocations == self.model:allocations(self.resources),
    "memory differs"
  )
end

function Program:finish()
  for _, resource in ipairs(self.resources) do
    if
      not self:expect("release", self.model:in_use(resource) and "in_use" or nil, function()
        resource.object:release()
      end)
    then
      resource.object:retire()
    end
  end
  if self.pass then self:end_pass() end
  self.dev:wait_idle()
  for _, read in ipairs(self.reads) do
    assert(read.result:bytes():sub(read.at, read.at + TEXEL - 1) == read.bytes, "a texel differs")
    self:count "texels compared"
  end
  assert(self.dev:stats().allocations == 0, "pages outlive their resource")
  self.dev:check()
end

local function run(seed, options, tally)
  local rng = churn.rng(seed)
  local dev <close> =
    churn.open { block_size = 256 * churn.KiB, validate = options.validate, profile = options.profile }
  local self = setmetatable({ dev = dev, rng = rng, model = Pages.new(), reads = {}, tally = tally }, Program)
  self.resources = { make_buffer(dev, rng), make_texture(dev, rng) }
  for _ = 1, dev.graphics:submitted() do
    self.model:wait("graphics", self.model:submit "graphics")
  end
  for _ = 1, rng:int(10, 120) do
    self:step()
  end
  self:finish()
  dev:close()
end

-- options: { count, first, validate, profile }. Returns counts of what happened, and a report of the first difference.
return function(options)
  local tally = {}
  for seed = options.first, options.first + options.count - 1 do
    local agreed, problem = xpcall(run, function(raised)
      return debug.traceback(tostring(raised))
    end, seed, options, tally)
    if not agreed then return tally, ("Sparse seed %d: %s"):format(seed, problem) end
  end
  return tally
end
