local churn = require "vkchurn"
local command = require "tests.support.command"
local dumps = require "tests.support.dumps"
local json = require "vkchurn.base.json"
local Suite = require "tests.support.suite"

local MiB = churn.MiB

local function restored(path)
  local layout = churn.import(path)
  local dev = churn.open { profile = layout.profile }
  return dev, layout.restore(dev)
end

-- One line for each block, which leaves out what only tells runs apart.
local function picture(dev)
  local lines = {}
  for i, block in ipairs(dev:snapshot()) do
    local words = { "type " .. block.memory_type, block.residency, block.size }
    words[#words + 1] = block.dedicated and "dedicated" or nil
    words[#words + 1] = block.pool_name and "pool " .. block.pool_name
    for _, range in ipairs(block.ranges) do
      local marks = (range.image and " image" or "")
        .. ((range.movable or block.residency ~= "gpu") and "" or " pinned")
      words[#words + 1] = ("[%d+%d/%d%s%s]"):format(
        range.offset,
        range.size,
        range.alignment,
        marks,
        range.name and " " .. range.name or ""
      )
    end
    lines[i] = table.concat(words, " ")
  end
  return lines
end

local function picture_of(dump)
  local dev <close> = restored(dumps.save(dump))
  return picture(dev)
end

local function refusal(dump)
  return churn.expect_fault("invalid_argument", function()
    churn.import(dumps.save(dump))
  end).message
end

describe("a dump", function()
  it("of VMA 3.x is rebuilt exactly, however it is saved", function()
    for way, save in pairs(dumps.SAVED_AS) do
      assert.same({
        "type 1 gpu 16777216 [0+16777216/256]",
        "type 2 gpu_upload 1048576 [256+100/256]",
        "type 0 upload 16777216 pool staging [64+64/64]",
        "type 1 gpu 16777216 [0+1001/256] [4194304+8388608/65536 image sky]",
        "type 1 gpu 16777216 [8388608+60/256 lamp]",
        "type 1 gpu 2097152 dedicated [0+2097152/256 own]",
      }, picture_of(save(json.encode(dumps.vma3()))), way)
    end
  end)

  it("of VMA 2.x keeps names, not pointers, and a pool's limit", function()
    assert.same({
      "type 0 gpu 1048576 [512+48/256]",
      "type 0 gpu 1048576 pool  [512+48/256 terrain]",
      "type 0 gpu 4096 dedicated [0+4096/65536 image]",
    }, picture_of(dumps.vma2()))
    assert.equal(1, churn.import(dumps.save(dumps.vma2())).pools[1].max_blocks)
  end)

  it("of D3D12MA counts committed allocations once, in each encoding that applications save", function()
    local text = json.encode(dumps.d3d12ma())
    for _, saved in ipairs { text, "\xFF\xFE" .. dumps.utf16(text), dumps.utf16(text), "\xFF" .. text } do
      assert.same({
        "type 0 gpu 8388608 [65536+1048576/65536]",
        "type 0 gpu 8388608 [0+1048576/65536 image]",
        "type 2 readback 16777216 pool  [0+65536/65536]",
        "type 0 gpu 4194304 dedicated [0+4194304/65536 image mätt ☃ 🙂]",
      }, picture_of(saved))
    end
  end)

  it("of D3D12MA has its names, though that library writes the digits A to F as K to P", function()
    local dump = dumps.d3d12ma()
    dump.DefaultPools["DEFAULT - Buffers"].DedicatedAllocations[1].Name = "@"
    local text = json.encode(dump):gsub("@", [[\u4O16\u75KM\u00e9 \\u4O16]])
    assert.matches([[image 世疬é \u4O16]], picture_of(text)[4], 1, true)
  end)

  it("of D3D12MA 2.0 on heap tier 1 counts no block twice, and is refused if it lacks some", function()
    local dump = dumps.d3d12ma_misfiled()
    assert.same({
      "type 0 gpu 1048576 [0+65536/65536 pool 0]",
      "type 0 gpu 1048576 [0+65536/65536 pool 1]",
      "type 0 gpu 1048576 [0+65536/65536 pool 2]",
      "type 1 upload 1048576 [0+65536/65536 pool 3]",
      "type 1 upload 1048576 [0+65536/65536 pool 4]",
    }, picture_of(dump))
    dump.Total.BlockCount = 6
    assert.matches("D3D12MA 2.0 lists some blocks twice .* lacks 1 of its 6", refusal(dump))
  end)

  it("says so if another follows its final zero", function()
    local text = json.encode(dumps.vma3())
    for _, saved in ipairs { text .. "\0" .. text, dumps.utf16(text .. "\0\n" .. text) } do
      assert.matches("Only the first is imported", churn.import(dumps.save(saved)).notes[1])
    end
    assert.same(churn.import(dumps.save(text)).notes, churn.import(dumps.save(text .. "\0\0\n")).notes)
    assert.matches("more text follows the dump, in line 2", refusal(text .. "\n" .. text))
  end)

  it("gives the budgets that say something", function()
    local dump = dumps.vma3()
    dump.MemoryInfo["Heap 2"].Budget.BudgetBytes = 200 * MiB
    assert.same({ [2] = 200 * MiB }, churn.import(dumps.save(dump)).budgets)
  end)

  it("gives its heaps and limits to the profile", function()
    local profile = churn.import(dumps.save(dumps.vma3())).profile
    assert.same({ size = 50 * MiB, device_local = true }, profile.heaps[1])
    assert.same({ heap = 1, flags = { "host_visible", "protected", "reserved" } }, profile.types[4])
    assert.same({ 1024, 64 }, { profile.granularity, profile.atom })
  end)

  it("leaves its holes to later allocations", function()
    local dev <close> = restored(dumps.save(dumps.vma3()))
    local before = dev:stats().driver_allocations
    assert.equal(1, dev:buffer({ size = 6 * MiB, usage = { "storage" } }):location().memory_type)
    assert.equal(2, dev:allocate({ size = 1000, residency = "gpu_upload" }):location().memory_type)
    assert.equal(before, dev:stats().driver_allocations)
  end)

  it("counts an unmapped block of mappable device memory as gpu", function()
    local dump = dumps.vma3()
    dump.DefaultPools["Type 2"].Blocks["0"].MapRefCount = 0
    assert.equal("type 2 gpu 1048576 [256+100/256]", picture_of(dump)[2])
  end)

  it("may hold more than its heap, and ranges in any order", function()
    local dump = dumps.vma3()
    dump.MemoryInfo["Heap 0"].Size, dump.General.maxMemoryAllocationCount = MiB, 2
    local ranges = dump.DefaultPools["Type 1"].Blocks["2"].Suballocations
    ranges[1], ranges[3] = ranges[3], ranges[1]
    assert.same(picture_of(dumps.vma3()), picture_of(dump))
  end)
end)

describe("a bad dump", function()
  local function changed(change)
    local dump = dumps.vma3()
    change(dump, dump.DefaultPools["Type 1"].Blocks["2"].Suballocations)
    return dump
  end
  local function with_entry(key, value)
    return changed(function(_, ranges)
      ranges[3][key] = value
    end)
  end
  local vma2 = dumps.vma2()

  for cause, dump in pairs {
    ["no detailed map: call vmaBuild"] = changed(function(dump)
      dump.DefaultPools = nil
    end),
    ["no detailed map"] = { Total = vma2.Total, ["Heap 0"] = vma2["Heap 0"] },
    ["no detailed map: call BuildStatsString"] = { General = dumps.d3d12ma().General },
    ["Type 1 > Blocks > 2: the range at offset 1024 overlaps"] = with_entry("Offset", 1024),
    ["ends outside the block"] = with_entry("Size", 13 * MiB),
    ["Size is 1.5, not a whole number"] = with_entry("Size", 1.5),
    ["Offset is 1.84467440737"] = with_entry("Offset", 2.0 ^ 64),
    ["offset 4194304 has no Type such as FREE"] = with_entry("Type", "Free"),
    ["lines end in CR alone"] = dumps.capture(function() end):gsub("\n", "\r"),
    ["has a size of 0"] = with_entry("Size", 0),
    ["no heap lists memory type 9"] = changed(function(dump)
      dump.DefaultPools["Type 9"] = dump.DefaultPools["Type 1"]
    end),
    ["not valid JSON in line 2"] = '{"a": 1,\n "b" 2}',
    ["is empty"] = "",
    ["call recording"] = "Vulkan Memory Allocator,Calls recording\n1,8\n",
    ["gfxrecon-convert"] = "GFXR\0\0\0\0",
    ["--format jsonl"] = '[\n{"header": {"gfxrecon-version": "1.0"}}]',
    ["virtual block"] = { Stats = { BlockCount = 1 } },
    ["VMA 1.x"] = { Total = { Suballocations = 1 }, ["Heap 0"] = { Size = 1 } },
    ["older than 2.0"] = { Total = { Blocks = 1 }, DEFAULT = { Blocks = 1 } },
    ["the file is JSON, but not"] = { name = "package" },
    ["inside a log"] = "[info] allocator: {}",
  } do
    it("is refused: " .. cause, function()
      assert.matches(cause, refusal(dump), 1, true)
    end)
  end

  it("is called cut off wherever it is cut", function()
    local text = json.encode(dumps.d3d12ma()):gsub("ä", "\\u00e4")
    local path = dumps.save ""
    local file <close> = assert(io.open(path, "ab"))
    for character in text:sub(1, -2):gmatch "." do
      file:write(character):flush()
      assert.matches("is cut off", select(2, pcall(churn.import, path)).message)
    end
  end)

  it("is refused unread above the size limit", function()
    local path = dumps.save "{ "
    local file = assert(io.open(path, "r+b"))
    file:write((" "):rep(8192))
    file:seek("set", 513 * MiB)
    file:write "}"
    file:close()
    assert.matches("limit of 512 MiB", select(2, pcall(churn.import, path)).message)
  end)
end)

describe("dev:dump", function()
  local function fill(dev)
    local rng, live = churn.rng(5), {}
    local pool = dev:pool { name = "meshes", block_size = MiB }
    for i = 1, 300 do
      local description = { name = i % 3 == 0 and ('"%d"\n'):format(i) or nil, size = rng:size(1, MiB // 2) }
      description.alignment, description.movable = 1 << rng:int(0, 12), i % 11 ~= 0
      description.pool = i % 5 == 0 and pool or nil
      description.residency = i % 5 == 1 and rng:pick { "upload", "gpu_upload", "readback" } or nil
      live[i] = dev:allocate(description)
    end
    dev:texture { width = 100, height = 30, format = "r8g8b8a8_unorm", usage = { "sampled" } }
    dev:buffer { size = 5 * MiB, usage = { "vertex" }, dedicated = true }
    for i = 2, #live, 7 do
      live[i]:release()
    end
  end

  for _, profile in ipairs { "native", "nvidia-bar", "amd-bar", "mali" } do
    it("is undone by import under " .. profile, function()
      local folder = command.scratch()
      local dev <close> = churn.open { profile = profile, block_size = 4 * MiB }
      fill(dev)
      dev:dump(folder .. "/a.json")
      local copy <close> = restored(folder .. "/a.json")
      assert.same(picture(dev), picture(copy))

      copy:dump(folder .. "/b.json")
      local a, b =
        json.decode(command.read(folder .. "/a.json")), json.decode(command.read(folder .. "/b.json"))
      assert.same({ a.General, a.Total, a.MemoryInfo }, { b.General, b.Total, b.MemoryInfo })
      assert.same({ dev:stats().used, dev:stats().blocks }, { a.Total.AllocationBytes, a.Total.BlockCount })
    end)
  end

  it("tiles each block with ranges, as VMA does", function()
    local path = dumps.save ""
    local dev <close> = churn.open { profile = "amd-bar", block_size = MiB }
    local first = dev:allocate { size = 1024 }
    local buffer = dev:buffer { name = "quad", size = 1024, usage = { "vertex", "index" } }
    first:release()
    dev:dump(path)
    local at = buffer:location()
    local block =
      json.decode(command.read(path)).DefaultPools["Type " .. at.memory_type].Blocks[tostring(at.block)]
    local before, quad, after = table.unpack(block.Suballocations)
    assert.same({ Offset = 0, Size = 1024, Type = "FREE" }, before)
    assert.same(
      { 1024, 1024, "BUFFER", "quad", 192 },
      { quad.Offset, quad.Size, quad.Type, quad.Name, quad.Usage }
    )
    assert.same({ Offset = 2048, Size = MiB - 2048, Type = "FREE" }, after)
  end)
end)

describe("churn.import", function()
  it("looks beside the script", function()
    local suite = Suite.new({}, {
      ["sub/a.lua"] = 'local churn = require "vkchurn" churn.scenario("a", function() churn.import "d.json" end)',
      ["sub/d.json"] = json.encode(dumps.vma3()),
    })
    assert.equal("1 passed, 0 failed", suite:run("sub").totals)
  end)

  it("asks for its profile on a device that lacks a memory type", function()
    local original <close> = churn.open { profile = "nvidia-bar" }
    original:allocate { size = 1, residency = "gpu_upload" }
    local path = dumps.save ""
    original:dump(path)
    local dev <close> = churn.open { profile = "apple" }
    local _, problem = pcall(churn.import(path).restore, dev)
    assert.matches("open it with the import's `profile`", problem.message)
  end)
end)
