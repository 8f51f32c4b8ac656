-- A program's steps as lines of Lua, which are both what runs and what a failure prints.
local shapes = require "tests.oracle.shapes"

local source = {}

local function literal(value)
  if type(value) ~= "table" then return ("%q"):format(value) end
  local fields = {}
  for key, each in pairs(value) do
    fields[#fields + 1] = (math.type(key) and "" or key .. " = ") .. literal(each)
  end
  if not value[1] then table.sort(fields) end
  return "{ " .. table.concat(fields, ", ") .. " }"
end

local function barrier_arguments(barrier)
  local options = { layout = barrier.layout, region = barrier.region }
  options.from_stages, options.to_stages = barrier.from_stages, barrier.to_stages
  options.release_to, options.acquire_from = barrier.release_to, barrier.acquire_from
  local text =
    literal(options):gsub('(release_to = )"(%a+)"', "%1dev.%2"):gsub('(acquire_from = )"(%a+)"', "%1dev.%2")
  return ("%s, %s, %s"):format(literal(barrier.from), literal(barrier.to), text)
end

local function copy_options(copy)
  local from, to = copy.source_region, copy.region
  if from.mip and to.mip then
    return { src = from, dst = { mip = to.mip, layer = to.layer, x = to.x, y = to.y, aspect = to.aspect } }
  elseif not from.mip and not to.mip then
    return { src_offset = from.offset, dst_offset = to.offset, size = to.size }
  end
  local texels, bytes = from.mip and from or to, from.mip and to or from
  local options = { mip = texels.mip, layer = texels.layer, row_stride = bytes.row_stride }
  options[from.mip and "dst_offset" or "src_offset"] = bytes.offset
  return options
end

-- Replaces each $key with that field of the step, and each #key with its literal.
local function fill_in(template, step)
  return (
    template:gsub("([$#])([%a_]+)", function(sign, key)
      return sign == "$" and tostring(step[key]) or literal(step[key])
    end)
  )
end

local COMMANDS = {
  upload = "cmd:upload($resource, $data, #region)",
  download = "$result = cmd:download($resource, #region)",
  fill = "cmd:fill($resource, $seed)",
  track = "cmd:track($resource)",
}

-- The options of a command that takes a set or a table, with a comma before them, or nothing if there are none.
local function options_of(command)
  local options =
    { stage = command.stage, slots = command.slots, region = not command.set and command.region or nil }
  return next(options) and ", " .. literal(options) or ""
end

local function command_text(command)
  local kind, resource = command.kind, command.resource
  if COMMANDS[kind] then
    return fill_in(COMMANDS[kind], command)
  elseif kind == "barrier" or kind == "alias" then
    return ("cmd:%s(%s, %s)"):format(kind, resource, barrier_arguments(command))
  elseif kind == "memory_barrier" then
    return ("cmd:memory_barrier(%s)"):format(barrier_arguments(command))
  elseif kind == "copy" then
    return ("cmd:copy(%s, %s, %s)"):format(command.source, resource, literal(copy_options(command)))
  elseif kind == "render" then
    local options = { mip = command.region.mip, layer = command.region.layer, clear = command.clear }
    return ("cmd:render(%s, %s)"):format(resource, literal(options))
  elseif kind == "use" then
    return ("cmd:use(%s, %q%s)"):format(command.set or resource, command.access, options_of(command))
  elseif kind == "read" then
    return ("%s = cmd:read(%s%s)"):format(command.result, command.set, options_of(command))
  end
  return ("cmd:write(%s, %d%s)"):format(command.set, command.seed, options_of(command))
end

-- What dev:buffer or dev:texture takes for a "create" step, apart from its heap.
function source.description(step)
  local usage = shapes.usage(step)
  local description = { name = step.name, usage = usage, sharing = step.exclusive and "exclusive" or nil }
  if step.texture then
    local kind = shapes.TEXTURES[step.texture]
    description.width, description.height, description.layers = shapes.WIDTH, shapes.HEIGHT, shapes.LAYERS
    description.format, description.mips = kind.format, kind.mips
  else
    description.size, description.residency = shapes.BUFFER_SIZE, step.residency
  end
  return description
end

-- Each takes a step and `line`, which adds a line and notes its number in the tables given. The answer goes to `got`.
local steps = {}

function steps.create(step, line)
  local description = source.description(step)
  description.heap, description.offset = step.heap, step.offset
  local text = literal(description):gsub('heap = "(%w+)"', "heap = %1")
  line(
    ('%s = dev:%s%s:on("prepare_move", prepare)'):format(
      step.name,
      step.texture and "texture" or "buffer",
      text
    )
  )
end

local function entry_text(entry)
  return entry.resource .. (entry.region and ":view" .. literal(entry.region) or "")
end

function steps.set_slot(step, line)
  line(("%s:set(%d, %s)"):format(step.name, step.slot, step.entry and entry_text(step.entry)))
end

function steps.set(step, line)
  local entries = {}
  for i, entry in ipairs(step.entries) do
    entries[i] = entry_text(entry)
  end
  line(("%s = dev:descriptor_set{ name = %q, %s }"):format(step.name, step.name, table.concat(entries, ", ")))
end

function steps.record(step, line)
  line(("cmd = dev.%s:commands()"):format(step.queue))
  for _, command in ipairs(step.commands) do
    line(command_text(command), command)
  end
  line(step.name .. " = cmd")
end

local IMMEDIATES = {
  upload = "got = $resource:upload($data, #region)",
  download = "got = $resource:download(#region)",
  fill = "got = $resource:fill($seed)",
}

function steps.immediate(step, line)
  line(fill_in(IMMEDIATES[step.command.kind], step.command), step.command)
end

function steps.host(step, line)
  if not step.mapping then return line(fill_in(IMMEDIATES[step.data and "upload" or "download"], step)) end
  local region = step.region
  line(
    ("got = %s:%s(%d, %s)"):format(
      step.mapping,
      step.data and "write" or "read",
      region.offset,
      step.data or region.size
    )
  )
end

function steps.flush(step, line)
  local region = step.region
  line(
    ("%s:%s(%s)"):format(
      step.mapping or step.resource .. ":map()",
      step.kind,
      region and region.offset .. ", " .. region.size or ""
    )
  )
end
steps.invalidate = steps.flush

function steps.begin_pass(step, line)
  line "moves, asked = {}, {}"
  for _, move in ipairs(step.moves) do
    line(("function moves.%s(e)"):format(move.resource))
    for _, barrier in ipairs(move.barriers) do
      line(("  e:barrier(%s)"):format(barrier_arguments(barrier)), barrier)
    end
    line "end"
  end
  line(("got = job:%s()"):format(step.kind), table.unpack(step.moves))
end
steps.step, steps.run = steps.begin_pass, steps.begin_pass

local TEMPLATES = {
  submit = "got = $name:submit()",
  result = "got = $name:$method()",
  release = "$name:release()",
  retire = "$name:retire()",
  observe = "got = $resource:checksum()",
  wait_for = "dev.$queue:wait_for(dev.$other, $value)",
  wait = "dev.$queue:wait($value)",
  wait_idle = "dev:wait_idle()",
  frame = "dev:next_frame()",
  latency = "dev.$queue:set_latency($frames)",
  completed = "got = dev.$queue:completed()",
  job = 'job = dev:defragment{ strategy = "all", queue = dev.$queue, mapped = $mapped }',
  heap = "$name = dev:heap{ name = #name, size = $size, residency = #residency, aliasing = true }",
  table = "$name = dev:descriptor_table{ name = #name, slots = $slot_count }",
  map = "$name = $resource:map()",
  end_pass = "got = job:end_pass()",
}

function source.write(step, line)
  if steps[step.kind] then return steps[step.kind](step, line) end
  line(fill_in(TEMPLATES[step.kind], step))
end

function source.opening(setup)
  local options =
    { barriers = setup.barriers, frames_in_flight = setup.frames_in_flight, block_size = 1 << 18 }
  options.validate, options.device, options.profile = setup.validate, setup.device, setup.profile
  options.flush, options.uninitialized = setup.flush, setup.uninitialized
  return {
    ('churn = require "vkchurn"; dev = churn.open%s'):format(literal(options)),
    "function prepare(e) asked[#asked + 1] = e.resource.name; (moves[e.resource.name] or e.skip)(e) end",
  }
end

return source
