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
  local options = literal { layout = barrier.layout, region = barrier.region }
  return ("%s, %s, %s"):format(literal(barrier.from), literal(barrier.to), options)
end

local function upload_arguments(upload)
  local size = upload.region.size or upload.region.mip == 0 and 32 or 8
  return ("churn.pattern(%d, %d), %s"):format(upload.seed, size, literal(upload.region))
end

local function copy_options(copy)
  local from, to = copy.source_region, copy.region
  if copy.rows then
    return { src = { mip = 0, layer = to.layer, height = 1 }, dst = { mip = 0, layer = to.layer, y = 1 } }
  elseif from.mip and to.mip then
    return { src = from, dst = to }
  elseif not from.mip and not to.mip then
    return { src_offset = from.offset, dst_offset = to.offset, size = to.size }
  end
  local texels, bytes = from.mip and from or to, from.mip and to or from
  local options = { mip = texels.mip, layer = texels.layer, row_stride = bytes.row_stride }
  options[from.mip and "dst_offset" or "src_offset"] = bytes.offset
  return options
end

local function command_text(command)
  local kind, resource = command.kind, command.resource
  if kind == "upload" then return ("cmd:upload(%s, %s)"):format(resource, upload_arguments(command)) end
  if kind == "barrier" then return ("cmd:barrier(%s, %s)"):format(resource, barrier_arguments(command)) end
  if kind == "copy" then
    return ("cmd:copy(%s, %s, %s)"):format(command.source, resource, literal(copy_options(command)))
  end
  if kind == "download" then
    return ("%s = cmd:download(%s, %s)"):format(command.result, resource, literal(command.region))
  end
  if kind == "read" then return ("%s = cmd:read(%s)"):format(command.result, command.set) end
  if kind == "track" then return ("cmd:track(%s)"):format(resource) end
  if kind == "render" then
    local options = { mip = command.region.mip, layer = command.region.layer, clear = command.clear }
    return ("cmd:render(%s, %s)"):format(resource, literal(options))
  end
  return ("cmd:%s(%s, %d)"):format(kind, command.set or resource, command.seed)
end

-- Each takes a step and `line`, which adds a line and notes its number in the tables given. The answer goes to `got`.
local steps = {}

function steps.create(step, line)
  local usage = { "transfer_src", "transfer_dst", step.storage and "storage" or nil }
  local description = { name = step.name, usage = usage }
  if step.texture then
    table.move({ "sampled", "color_attachment" }, 1, 2, #usage + 1, usage)
    for key, value in pairs(shapes.TEXTURE) do
      description[key] = value
    end
  else
    usage[#usage + 1], description.size, description.residency = "uniform", shapes.BUFFER_SIZE, step.residency
  end
  local kind = step.texture and "texture" or "buffer"
  line(('%s = dev:%s%s:on("prepare_move", prepare)'):format(step.name, kind, literal(description)))
end

function steps.set(step, line)
  local entries = {}
  for i, entry in ipairs(step.entries) do
    entries[i] = entry.resource .. (entry.region and ":view" .. literal(entry.region) or "")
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

function steps.immediate(step, line)
  local command = step.command
  local arguments = command.kind == "upload" and upload_arguments(command)
    or literal(command.region or command.seed)
  line(("got = %s:%s(%s)"):format(command.resource, command.kind, arguments), command)
end

function steps.host(step, line)
  local region, text = step.region
  if step.mapping and step.seed then
    text = ("map():write(%d, churn.pattern(%d, %d))"):format(region.offset, step.seed, region.size)
  elseif step.mapping then
    text = ("map():read(%d, %d)"):format(region.offset, region.size)
  else
    text = step.seed and ("upload(%s)"):format(upload_arguments(step))
      or ("download%s"):format(literal(region))
  end
  line(("got = %s:%s"):format(step.resource, text))
end

function steps.begin_pass(step, line)
  line "moves = {}"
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
  job = 'job = dev:defragment{ strategy = "all", queue = dev.$queue }',
  end_pass = "got = job:end_pass()",
}

function source.write(step, line)
  if steps[step.kind] then return steps[step.kind](step, line) end
  line((TEMPLATES[step.kind]:gsub("%$(%a+)", step)))
end

function source.opening(setup)
  local options =
    { barriers = setup.barriers, frames_in_flight = setup.frames_in_flight, block_size = 1 << 18 }
  options.validate, options.device, options.profile = setup.validate, setup.device, setup.profile
  return {
    ('churn = require "vkchurn"; dev = churn.open%s'):format(literal(options)),
    "function prepare(e) (moves[e.resource.name] or e.skip)(e) end",
  }
end

return source
