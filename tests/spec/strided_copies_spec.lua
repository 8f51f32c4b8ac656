-- Random strided transfers in every format that the device has, against a model that is a table of blocks.
local churn = require "vkchurn"

local USAGE = { "transfer_src", "transfer_dst" }
local STEPS = 24

local function divide_up(length, by)
  return (length + by - 1) // by
end

-- The planes of a format as a buffer holds them: `valid` makes any bytes a block that must survive exactly.
local function planes_of(format)
  local function plane(aspect, bytes, mask)
    local function valid(block)
      return mask and string.pack("<I" .. bytes, string.unpack("<I" .. bytes, block) & mask) or block
    end
    return { aspect = aspect, bytes = bytes, valid = valid }
  end
  -- 24 bits of depth leave a byte undefined, and a float must lie in [0, 1].
  local depth = {
    ["16"] = plane("depth", 2),
    ["24"] = plane("depth", 4, 0xFFFFFF),
    ["32"] = plane("depth", 4, 0x3F7FFFFF),
  }
  local planes = { format.depth and depth[format.name:match "d(%d+)"] or nil }
  if format.stencil then table.insert(planes, plane("stencil", 1)) end
  return planes[1] and planes or { plane(nil, format.block_bytes) }
end

local Case = {}
Case.__index = Case

function Case:texels(mip)
  local shape = self.shape
  return {
    math.max(shape.width >> mip, 1),
    math.max((shape.height or 1) >> mip, 1),
    math.max((shape.depth or 1) >> mip, 1),
  }
end

-- A box counts blocks: `first` and `count` on three axes.
function Case:box(mip, layer, plane, whole)
  local box, texels = { mip = mip, layer = layer, plane = plane, first = {}, count = {} }, self:texels(mip)
  for axis = 1, 3 do
    local blocks = divide_up(texels[axis], self.block[axis])
    box.first[axis] = whole and 0 or self.rng:int(0, blocks - 1)
    box.count[axis] = whole and blocks or self.rng:int(1, blocks - box.first[axis])
  end
  box.row_stride = box.count[1] * plane.bytes
  box.slice_stride = box.row_stride * box.count[2]
  return box
end

function Case:random_box()
  local rng = self.rng
  return self:box(rng:int(0, self.shape.mips - 1), rng:int(0, self.shape.layers - 1), rng:pick(self.planes))
end

-- The host's strides are any bytes; a buffer's are whole blocks and whole rows.
function Case:pad(box, in_buffer)
  local rng = self.rng
  box.row_stride = box.row_stride + rng:int(0, 5) * (in_buffer and box.plane.bytes or 1)
  box.slice_stride = box.row_stride * box.count[2] + rng:int(0, 3) * (in_buffer and box.row_stride or 7)
  return box
end

function Case:region(box)
  local region = { mip = box.mip, layer = box.layer, aspect = box.plane.aspect }
  region.row_stride, region.slice_stride = box.row_stride, box.slice_stride
  for axis, keys in ipairs { { "x", "width" }, { "y", "height" }, { "z", "depth" } } do
    local start = box.first[axis] * self.block[axis]
    region[keys[1]] = start
    region[keys[2]] = math.min(box.count[axis] * self.block[axis], self:texels(box.mip)[axis] - start)
  end
  return region
end

-- Each block of a box: its key in the model, and its offset among the strided bytes.
local function blocks(box)
  return coroutine.wrap(function()
    local plane = ("%s %d %d "):format(box.plane.aspect, box.mip, box.layer)
    for z = 0, box.count[3] - 1 do
      for y = 0, box.count[2] - 1 do
        for x = 0, box.count[1] - 1 do
          local key = plane .. ((box.first[3] + z) << 16 | (box.first[2] + y) << 8 | box.first[1] + x)
          coroutine.yield(key, z * box.slice_stride + y * box.row_stride + x * box.plane.bytes)
        end
      end
    end
  end)
end

-- Random strided bytes for a box, which the model then holds.
function Case:write(model, box)
  local parts, length = {}, 0
  for key, offset in blocks(box) do
    model[key] = box.plane.valid(churn.pattern(self.rng:int(1, 1 << 30), box.plane.bytes))
    parts[#parts + 1] = ("?"):rep(offset - length) .. model[key]
    length = offset + box.plane.bytes
  end
  return table.concat(parts)
end

-- A check of strided bytes against the model as it is now. With `gap`, every other byte must be that.
function Case:expectation(model, box, gap)
  local expected, what = {}, ("%s, step %d"):format(self.label, self.step)
  for key, offset in blocks(box) do
    expected[#expected + 1] = { offset, model[key], key }
  end
  return function(bytes)
    local length = 0
    for _, each in ipairs(expected) do
      local offset, block, key = table.unpack(each)
      if box.plane.valid(bytes:sub(offset + 1, offset + #block)) ~= block then
        error(what .. ": wrong block " .. key)
      end
      if gap and bytes:sub(length + 1, offset) ~= gap:rep(offset - length) then
        error(what .. ": a gap was written")
      end
      length = offset + #block
    end
    assert.equal(gap and gap:rep(#bytes - length) or "", bytes:sub(length + 1), what)
  end
end

-- Recorded steps share a list, until an immediate one needs it finished.
function Case:commands()
  local dev = self.dev
  self.queue = self.queue
    or self.planes[1].aspect and dev.graphics
    or self.rng:pick { dev.graphics, dev.compute, dev.transfer }
  self.cmd = self.cmd or self.queue:commands()
  return self.cmd
end

function Case:finish()
  if self.cmd then self.queue:wait(self.cmd:submit()) end
  for result, check in pairs(self.pending) do
    check(result:bytes())
  end
  self.cmd, self.queue, self.pending = nil, nil, {}
end

function Case:buffer_with(bytes, box)
  local offset = self.rng:int(0, 3) * 4 * box.plane.bytes
  local buffer = self.dev:buffer { size = offset + #bytes, usage = USAGE }
  self:commands():upload(buffer, ("?"):rep(offset) .. bytes)
  return buffer, offset
end

local steps = {
  function(case, one)
    local box = case:pad(case:random_box())
    case:finish()
    one.texture:upload(case:write(one.model, box), case:region(box))
  end,
  function(case, one)
    local box = case:pad(case:random_box())
    case:finish()
    case:expectation(one.model, box)(one.texture:download(case:region(box)))
  end,
  function(case, one)
    local box = case:pad(case:random_box())
    case:commands():upload(one.texture, case:write(one.model, box), case:region(box))
  end,
  function(case, one)
    local box = case:pad(case:random_box())
    case.pending[case:commands():download(one.texture, case:region(box))] = case:expectation(one.model, box)
  end,
  function(case, one)
    local box = case:pad(case:random_box(), true)
    local buffer, offset = case:buffer_with(case:write(one.model, box), box)
    case:commands():copy(buffer, one.texture, { src_offset = offset, dst = case:region(box) })
  end,
  function(case, one)
    local box = case:pad(case:random_box(), true)
    local buffer, offset = case:buffer_with(("?"):rep(box.slice_stride * box.count[3]), box)
    local cmd = case:commands():copy(one.texture, buffer, { src = case:region(box), dst_offset = offset })
    case.pending[cmd:download(buffer, { offset = offset })] = case:expectation(one.model, box, "?")
  end,
  function(case, one, other)
    local from = case:random_box()
    local to = case:box(from.mip, case.rng:int(0, case.shape.layers - 1), from.plane)
    to.count, to.row_stride, to.slice_stride = from.count, from.row_stride, from.slice_stride
    for axis, texels in ipairs(case:texels(from.mip)) do
      -- A part of a block, at the mip's edge, can only go to the edge.
      local last = texels // case.block[axis] - from.count[axis]
      to.first[axis] = from.first[axis] > last and from.first[axis] or case.rng:int(0, last)
    end
    -- With no aspect, a copy between textures takes them all.
    local src, dst = case:region(from), case:region(to)
    for _, region in ipairs { src, dst } do
      region.aspect, region.row_stride, region.slice_stride = nil, nil, nil
    end
    case:commands():copy(one.texture, other.texture, { src = src, dst = dst })
    for _, plane in ipairs(case.planes) do
      from.plane, to.plane = plane, plane
      local next_source = blocks(from)
      for key in blocks(to) do
        other.model[key] = one.model[next_source()]
      end
    end
  end,
}

function Case:each_plane(action)
  for _, each in ipairs(self.pair) do
    for mip = 0, self.shape.mips - 1 do
      for layer = 0, self.shape.layers - 1 do
        for _, plane in ipairs(self.planes) do
          action(each, self:box(mip, layer, plane, true))
        end
      end
    end
  end
end

-- False if the device lacks such a texture.
local function exercise(format, dimensions, seed)
  local dev <close> = churn.open()
  local rng, block = churn.rng(seed), { format.block_width, format.block_height, 1 }
  local shape =
    { format = format.name, usage = USAGE, width = rng:int(4, 7 * block[1]), mips = rng:int(1, 3) }
  shape.height = dimensions > 1 and rng:int(1, 5 * block[2]) or nil
  shape.depth, shape.layers = dimensions > 2 and rng:int(2, 4) or nil, dimensions > 2 and 1 or rng:int(1, 2)
  local supported, fault = pcall(dev.requirements, dev, shape)
  if not supported then return assert(fault.code == "unsupported", fault) and false end

  local case = setmetatable(
    { dev = dev, rng = rng, shape = shape, block = block, planes = planes_of(format), pending = {} },
    Case
  )
  case.label = ("%dD %s, seed %d"):format(dimensions, format.name, seed)
  case.pair = { { texture = dev:texture(shape), model = {} }, { texture = dev:texture(shape), model = {} } }
  case:each_plane(function(each, box)
    case:commands():upload(each.texture, case:write(each.model, box), case:region(box))
  end)
  for step = 1, STEPS do
    case.step = step
    rng:shuffle(case.pair)
    rng:pick(steps)(case, table.unpack(case.pair))
  end
  case:each_plane(function(each, box)
    case.pending[case:commands():download(each.texture, case:region(box))] = case:expectation(each.model, box)
  end)
  case:finish()
  return true
end

describe("strided copies", function()
  local classes = { colour = {}, compressed = {}, ["depth and stencil"] = {} }
  for _, format in ipairs(churn.formats()) do
    local class = format.compressed and "compressed"
      or (format.depth or format.stencil) and "depth and stencil"
      or "colour"
    -- The padding bits of r10x6 and its like are undefined.
    if not format.name:find "^r%d+x%d" then table.insert(classes[class], format) end
  end

  for class, formats in pairs(classes) do
    it(("match the model in every %s format"):format(class), function()
      local base, exercised = tonumber(os.getenv "SEED") or 1, 0
      for index, format in ipairs(formats) do
        for round = 1, class == "colour" and 3 or 9 do
          if exercise(format, round % 3 + 1, base * 10000 + index * 10 + round) then
            exercised = exercised + 1
          end
        end
      end
      assert.is_true(exercised >= 6)
    end)
  end
end)

describe("a copy of one aspect", function()
  it("leaves the other alone, unless the device cannot", function()
    local dev <close> = churn.open()
    local function texture(letter)
      local made = dev:texture { width = 2, height = 2, format = "d32_sfloat_s8_uint", usage = USAGE }
      made:upload((letter:rep(3) .. "\1"):rep(4), { aspect = "depth" })
      made:upload(letter:rep(4), { aspect = "stencil" })
      return made
    end
    for copied, other in pairs { depth = "stencil", stencil = "depth" } do
      local source, target = texture "a", texture "b"
      local before = target:download { aspect = other }
      local done, fault = pcall(function()
        dev.graphics:wait(dev.graphics:commands():copy(source, target, { aspect = copied }):submit())
      end)
      assert.equal(before, target:download { aspect = other })
      assert.is_true(
        done and target:download { aspect = copied } == source:download { aspect = copied }
          or fault.code == "unsupported"
      )
    end
  end)
end)
