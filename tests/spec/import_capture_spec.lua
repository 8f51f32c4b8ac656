-- What a capture's calls mean for its layout, and what its scenario does.
local Suite = require "tests.support.suite"
local churn = require "vkchurn"
local command = require "tests.support.command"
local dumps = require "tests.support.dumps"

local KiB, MiB = churn.KiB, churn.MiB
local NO_MEMORY = "VK_ERROR_OUT_OF_DEVICE_MEMORY"

local function import(script, options, trimmed)
  return churn.import(dumps.save(dumps.capture(script, trimmed)), options)
end

-- Such as "4096: 0+1024 2048+16", with a line for each block.
local function picture(layout)
  local lines = {}
  for i, block in ipairs(layout.blocks) do
    lines[i] = block.size .. ":"
    for _, range in ipairs(block) do
      lines[i] = ("%s %d+%d%s"):format(
        lines[i],
        range.offset,
        range.size,
        range.name and " " .. range.name or ""
      )
    end
  end
  return table.concat(lines, "\n")
end

local function notes(layout)
  return table.concat(layout.notes, "\n")
end

-- A suite with the capture imported as out.lua, and what the import printed.
local function imported(script, arguments)
  local suite = Suite.new({}, { ["c.jsonl"] = dumps.capture(script) })
  local result = suite:shell("vkchurn import c.jsonl -o out.lua " .. (arguments or ""))
  assert.equal(0, result.status, result.output)
  return suite, result.stdout
end

-- Each of three blocks of 64 MiB keeps one small buffer, and then 100 MiB are refused.
local function pinned_until_refused(app)
  for block = 1, 3 do
    app.allocate(block, 64 * MiB)
    app.buffer(10 + block, block, 0, 60 * MiB)
    app.buffer(20 + block, block, 60 * MiB, 4 * KiB)
    app.name(20 + block, "pin")
    app.present()
  end
  for block = 1, 3 do
    app.call("vkDestroyBuffer", { buffer = 10 + block })
  end
  app.unbound_buffer(30, 100 * MiB)
  app.name(30, "terrain")
  app.allocate(0, 128 * MiB, NO_MEMORY)
  app.allocate(0, 100 * MiB, NO_MEMORY)
  app.present()
  for block = 1, 3 do
    app.call("vkFreeMemory", { memory = block })
  end
end

describe("a capture that ends on a refusal", function()
  it("shows that moment, unless another is asked for", function()
    local pinned, full = "67108864: 62914560+4096 pin", "67108864: 0+62914560 62914560+4096 pin"
    assert.equal(pinned:rep(3, "\n"), picture(import(pinned_until_refused)))
    assert.equal(full:rep(2, "\n"), picture(import(pinned_until_refused, { frame = 2 })))
    assert.equal(full:rep(3, "\n"), picture(import(pinned_until_refused, { frame = "peak" })))
    assert.equal("", picture(import(pinned_until_refused, { frame = "end" })))
    for frame, message in pairs {
      [5] = "no frame 5, as it has 4 presents",
      [0] = "frame: expected a whole number",
    } do
      assert.matches(message, select(2, pcall(import, pinned_until_refused, { frame = frame })).message)
    end
  end)

  it("explains it, and its scenario fails at that request", function()
    local suite, printed = imported(pinned_until_refused)
    assert.matches("terrain.* of 100 MiB %(fragmented%)", printed)
    assert.matches("peaks: 192 MiB reserved of a budget of 256 MiB %(75%%%), 180 MiB used, 3 blocks", printed)
    local failure = suite:results("out.lua")[1].failure
    assert.same(
      { "out_of_memory", "fragmented", 100 * MiB },
      { failure.code, failure.fault.cause, failure.fault.requested }
    )
    assert.matches("app:fatal_refusal", suite:shell(("sed -n %dp out.lua"):format(failure.line)).stdout)
  end)

  it("passes once the job that its fault advises is put before that request", function()
    local suite = imported(pinned_until_refused)
    local job = suite:results("out.lua")[1].failure.message:match "try (dev:defragment.-:run%(%))"
    local text = command.read(suite:path "out.lua"):gsub("app:fatal_refusal", job .. " %0")
    command.write(suite:path "out.lua", text)
    assert.equal("passed", Suite.endings(suite:results "out.lua"))
  end)

  it("leaves the places to the allocator under another block size or profile", function()
    local suite = imported(pinned_until_refused)
    assert.equal("passed", Suite.endings(suite:results "out.lua --set block_size=16MiB"))
    assert.equal("passed passed", Suite.endings(suite:results "out.lua --profile mali,nvidia-bar"))
    local _, printed = imported(pinned_until_refused, "--profile nvidia-bar")
    assert.matches(
      "placed by builtin on nvidia%-bar.*Heap 2 %(bar, 214 MiB%): unused.*Every request fits",
      printed
    )
  end)

  it("fails again where the heap's size does not explain it, or a hole would have done", function()
    for _, wanted in ipairs { KiB, 8 * MiB } do
      local suite = imported(function(app)
        app.allocate(1, MiB)
        app.buffer(10, 1, 0, KiB)
        app.unbound_buffer(11, wanted)
        app.allocate(0, 8 * MiB, NO_MEMORY)
      end)
      assert.equal("out_of_memory", Suite.endings(suite:results "out.lua"))
      local expected = wanted == KiB and "passed" or "out_of_memory"
      assert.equal(expected, Suite.endings(suite:results "out.lua --set block_size=1MiB"))
    end
  end)

  it("may have no block at all, and a size that has wrapped around", function()
    local suite = imported(function(app)
      app.allocate(0, 2.0 ^ 64, NO_MEMORY)
    end)
    assert.equal("too_large", suite:results("out.lua")[1].failure.fault.cause)
  end)

  it("is one that the application survived, if it went on presenting", function()
    local suite = imported(function(app)
      app.allocate(1, MiB)
      app.allocate(0, 512 * MiB, NO_MEMORY)
      app.present()
      app.present()
    end)
    assert.equal("passed", Suite.endings(suite:results "out.lua"))
  end)
end)

describe("a capture's resources", function()
  it("get the requirements that were asked for with their create info", function()
    local function info(size)
      return { size = size, usage = 32 }
    end
    local layout = import(function(app)
      for _, size in ipairs { 100, 200, 800 } do
        local answer = { memoryRequirements = { size = size + 24, alignment = 4 } }
        app.call(
          "vkGetDeviceBufferMemoryRequirements",
          { pInfo = { pCreateInfo = info(size) }, pMemoryRequirements = answer }
        )
      end
      app.allocate(1, 4096)
      for i, size in ipairs { 200, 100, 200, 50 } do
        app.call("vkCreateBuffer", { pCreateInfo = info(size), pBuffer = 10 + i })
        app.call("vkBindBufferMemory", { buffer = 10 + i, memory = 1, memoryOffset = 256 * i })
      end
      app.image(20, 1, 2048, 512)
      app.call("vkCreateImage", { pCreateInfo = { extent = { width = 512 } }, pImage = 21 })
      app.call("vkBindImageMemory", { image = 21, memory = 1, memoryOffset = 3072 })
    end)
    assert.equal("4096: 256+224 512+124 768+224 1024+50 2048+512 3072+512", picture(layout))
  end)

  it("are bound plane by plane if disjoint", function()
    local layout = import(function(app)
      app.allocate(1, 4096)
      app.call("vkCreateImage", { pCreateInfo = { flags = 512 }, pImage = 10 })
      local binds = {}
      for plane = 0, 1 do
        local chain = { planeAspect = ("VK_IMAGE_ASPECT_PLANE_%d_BIT"):format(plane) }
        local answer = { memoryRequirements = { size = 1024 >> plane, alignment = 16 } }
        app.call(
          "vkGetImageMemoryRequirements2",
          { pInfo = { image = 10, pNext = chain }, pMemoryRequirements = answer }
        )
        binds[plane + 1] = { image = 10, memory = 1, memoryOffset = 2048 * plane, pNext = chain }
      end
      app.call("vkBindImageMemory2", { pBindInfos = binds })
    end)
    assert.equal("4096: 0+1024 2048+512", picture(layout))
  end)

  it(
    "lie within a buffer that spans their block, whichever is bound first, which counts once it is alone",
    function()
      local layout = import(function(app)
        for block = 1, 3 do
          app.allocate(block, 4096)
        end
        app.buffer(10, 1, 0, 4096)
        app.image(11, 1, 1024, 256)
        app.image(12, 2, 0, 512)
        app.buffer(13, 2, 0, 4096)
        app.call("vkDestroyImage", { image = 12 })
        app.buffer(14, 3, 0, 4096)
        app.call("vkDestroyBuffer", { buffer = 10 })
      end)
      assert.equal("4096: 1024+256\n4096: 0+4096\n4096: 0+4096", picture(layout))
      assert.equal(256 + 2 * 4096, layout.capture.peaks[1].peak_used)
    end
  )

  it("keep a name and a mapping that come thousands of calls after the bind", function()
    local layout = import(function(app)
      app.allocate(1, MiB)
      app.buffer(10, 1, 4096, 64)
      for scratch = 100, 1600 do
        app.buffer(scratch, 1, 0, 256)
        app.call("vkDestroyBuffer", { buffer = scratch })
      end
      app.name(10, "late")
      app.call("vkMapMemory", { memory = 1 })
    end, { frame = "peak" })
    assert.same(
      { "1048576: 0+256 4096+64 late", "gpu_upload" },
      { picture(layout), layout.blocks[1].residency }
    )
  end)

  it("cost only themselves and a note if they make no sense", function()
    local layout = import(function(app)
      app.allocate(1, 4096)
      app.image(10, 1, 0, 4100)
      app.allocate(2, 4096, nil, 7)
      app.allocate(0, 4096, "VK_ERROR_INVALID_EXTERNAL_HANDLE")
      app.call("vkCreateBuffer", { pBuffer = 11 })
      app.call("vkBindBufferMemory", { buffer = 11, memory = 1, memoryOffset = 0 })
      app.allocate(3, 4096)
      app.buffer(12, 3, 0, 16)
    end)
    assert.equal("4096: 0+4096 (binds of unknown size)\n4096: 0+16", picture(layout))
    for _, note in ipairs {
      "line 7 binds 4100 bytes at offset 0 of a block of 4096",
      "line 8: there is no memory type 7",
      "line 9 failed with VK_ERROR_INVALID_EXTERNAL_HANDLE",
      "line 10 has no pCreateInfo",
      "line 11 binds a resource that no earlier line creates",
    } do
      assert.matches(note, notes(layout), 1, true)
    end
  end)

  it("are leaks if they outlive the device", function()
    local function application(app)
      app.allocate(1, 4096)
      app.buffer(10, 1, 0, 64)
      app.name(10, "forgotten")
    end
    assert.not_matches("Never freed", (select(2, imported(application))))
    local _, printed = imported(function(app)
      application(app)
      app.call("vkDestroyDevice", { device = 4 })
    end)
    assert.matches(
      'Never freed: 1 block of 4 KiB in all, with 1 allocation\n +64 B in 1 allocation +"forgotten"',
      printed
    )
  end)
end)

describe("a capture with sparse binds", function()
  local function tiles(memory, x, y, width, height)
    return {
      subresource = { aspectMask = "VK_IMAGE_ASPECT_COLOR_BIT", mipLevel = 0, arrayLayer = 0 },
      offset = { x = x, y = y, z = 0 },
      extent = { width = width, height = height, depth = 1 },
      memory = memory,
      memoryOffset = 0,
    }
  end

  -- The image has 2 by 2 tiles of 256 bytes, those at its edges cut short. Each argument is a batch for it.
  local function after(...)
    local batches = { ... }
    return picture(import(function(app)
      app.allocate(1, 4096)
      local info = { extent = { width = 12, height = 12, depth = 1 }, mipLevels = 2, arrayLayers = 1 }
      app.call("vkCreateImage", { pCreateInfo = info, pImage = 9 })
      app.call(
        "vkGetImageMemoryRequirements",
        { image = 9, pMemoryRequirements = { size = 2048, alignment = 256 } }
      )
      local format = { aspectMask = "0x00000001", imageGranularity = { width = 8, height = 8, depth = 1 } }
      app.call("vkGetImageSparseMemoryRequirements2", {
        pInfo = { image = 9 },
        pSparseMemoryRequirements = { { memoryRequirements = { formatProperties = format } } },
      })
      for _, binds in ipairs(batches) do
        local key = binds[1].subresource and "pImageBinds" or "pImageOpaqueBinds"
        app.call("vkQueueBindSparse", { pBindInfo = { { [key] = { { image = 9, pBinds = binds } } } } })
      end
    end))
  end

  local ALL_TILES = { tiles(1, 0, 0, 12, 12) }

  it("has the tiles that stay bound, the mip tail and the metadata", function()
    local tail = { resourceOffset = 1024, size = 256, memory = 1, memoryOffset = 2048, flags = 0 }
    local metadata = {
      resourceOffset = 1024,
      size = 256,
      memory = 1,
      memoryOffset = 3072,
      flags = "VK_SPARSE_MEMORY_BIND_METADATA_BIT",
    }
    assert.equal(
      "4096: 0+256 512+512 2048+256 3072+256",
      after(ALL_TILES, { tiles(0, 8, 0, 4, 8) }, { tail, metadata })
    )
  end)

  it("has no tiles left after an opaque unbind of the whole image", function()
    assert.equal("4096:", after(ALL_TILES, { { resourceOffset = 0, size = 2048, memory = 0 } }))
  end)

  it("uses the pages that a page table has, after random binds and unbinds of a buffer", function()
    for seed = 1, 20 do
      math.randomseed(seed)
      local page_table, expected, used = {}, {}, {}
      local layout = import(function(app)
        app.allocate(1, 64 * 16)
        app.unbound_buffer(9, 32 * 16)
        for _ = 1, 12 do
          local first, count, at, memory =
            math.random(0, 24), math.random(8), math.random(0, 56), math.random(0, 1)
          local bind =
            { resourceOffset = first * 16, size = count * 16, memory = memory, memoryOffset = at * 16 }
          app.call(
            "vkQueueBindSparse",
            { pBindInfo = { { pBufferBinds = { { buffer = 9, pBinds = { bind } } } } } }
          )
          for i = 0, count - 1 do
            page_table[first + i] = memory == 1 and at + i or nil
          end
        end
      end)
      for _, page in pairs(page_table) do
        expected[page] = true
      end
      for _, range in ipairs(layout.blocks[1]) do
        for page = range.offset // 16, (range.offset + range.size) // 16 - 1 do
          used[page] = true
        end
      end
      assert.same(expected, used, "seed " .. seed)
    end
  end)

  it("counts a block as full if a bind to it makes no sense", function()
    for _, side in ipairs { 800, 1 << 40, -8 } do
      assert.equal("4096: 0+4096 (binds of unknown size)", after { tiles(1, 0, 0, side, side) })
    end
  end)
end)

describe("a capture that does not describe every bind", function()
  local function unsized_image(app, image, memory, offset)
    app.call("vkCreateImage", { pCreateInfo = { extent = { width = 999 } }, pImage = image })
    app.call("vkBindImageMemory", { image = image, memory = memory, memoryOffset = offset })
  end

  for what, bind in pairs {
    ["an image whose size was never asked"] = function(app, block)
      unsized_image(app, 10 + block, block, 60 * MiB)
    end,
    ["a sparse bind of a buffer that it does not know"] = function(app, block)
      local binds = { { buffer = 9, pBinds = { { memory = block, memoryOffset = 0, size = 64 * KiB } } } }
      app.call("vkQueueBindSparse", { pBindInfo = { { pBufferBinds = binds } } })
    end,
    ["a video session"] = function(app, block)
      app.call("vkBindVideoSessionMemoryKHR", { pBindSessionMemoryInfos = { { memory = block } } })
    end,
    ["an object of a kind that is not known"] = function(app, block)
      app.call("vkBindNoveltyMemory2EXT", { pBindInfos = { { memory = block } } })
    end,
    ["a bind in a list that is broken"] = function(app, block)
      app.call(
        "vkBindBufferMemory2",
        { pBindInfos = { 7, { buffer = 9, memory = block, memoryOffset = 0 } } }
      )
    end,
    ["a resource that is bound elsewhere already"] = function(app, block)
      if block == 1 then return unsized_image(app, 9, block, 60 * MiB) end
      app.call("vkBindImageMemory", { image = 9, memory = block, memoryOffset = 0 })
    end,
    ["a bind that is left out"] = function(app, block)
      app.call("vkBindBufferMemory", { buffer = 10 + block, memory = block, memoryOffset = 60 * MiB })
    end,
  } do
    it("counts on no block that holds " .. what, function()
      local suite, printed = imported(function(app)
        for block = 1, 4 do
          app.allocate(block, 64 * MiB)
          bind(app, block)
        end
        app.allocate(0, 64 * MiB, NO_MEMORY)
      end)
      assert.not_matches("empty", printed)
      assert.not_matches("pinned", printed)
      assert.matches("%(exhausted%)", printed)
      assert.matches("\nfull +0 +0 +0 B", printed)
      local replayed = suite:results("out.lua")[1]
      assert.same({ "exhausted", 0 }, { replayed.failure.fault.cause, replayed.stats.reclaimable })
    end)
  end

  it("keeps those binds of a failed call whose own status is a success", function()
    local layout = import(function(app)
      local infos = {}
      app.allocate(1, 4096)
      for i, status in ipairs { "VK_SUCCESS", NO_MEMORY } do
        app.unbound_buffer(10 + i, 64)
        infos[i] = { buffer = 10 + i, memory = 1, memoryOffset = 1024 * i, pNext = { pResult = status } }
      end
      app.call("vkBindBufferMemory2", { pBindInfos = infos }, NO_MEMORY)
    end)
    assert.equal("4096: 1024+64", picture(layout))
  end)

  it("frees the bytes of an image of unknown size when that is destroyed", function()
    local function application(app)
      app.allocate(1, 4096)
      app.buffer(10, 1, 0, 64)
      unsized_image(app, 11, 1, 1024)
      app.present()
      app.call("vkDestroyImage", { image = 11 })
    end
    assert.equal("4096: 0+64 1024+3072 (binds of unknown size)", picture(import(application, { frame = 1 })))
    assert.equal("4096: 0+64", picture(import(application)))
  end)
end)

describe("a refusal on a heap with two memory types", function()
  local TWO_TYPES = [[return {
    heaps = { { size = 256 * MiB, device_local = true } },
    types = { { heap = 0, flags = { "device_local" } }, { heap = 0, flags = { "device_local" } } },
  }]]

  -- The cause that the import prints, which its scenario must fail with too.
  local function cause_of(script)
    local suite = Suite.new({}, { ["c.jsonl"] = dumps.capture(script, true), ["card.lua"] = TWO_TYPES })
    local printed = suite:shell("vkchurn import c.jsonl -o out.lua --profile card.lua").output
    local cause = assert(printed:match "out_of_memory: [^\n]-%((%a+)%)", printed)
    assert.equal(cause, suite:results("out.lua")[1].failure.fault.cause, printed)
    return cause
  end

  for holes_in = 0, 1 do
    for refused = 0, 1 do
      local cause = holes_in == refused and "fragmented" or "exhausted"
      it(("is %s for type %d, with holes in type %d"):format(cause, refused, holes_in), function()
        local found = cause_of(function(app)
          for memory_type = 0, 1 do
            local block = memory_type + 1
            app.allocate(block, 128 * MiB, nil, memory_type)
            for i = 0, 7 do
              app.buffer(10 * block + i, block, i * 16 * MiB, (memory_type == holes_in and 4 or 16) * MiB)
            end
          end
          app.unbound_buffer(30, 20 * MiB)
          app.allocate(0, 20 * MiB, NO_MEMORY, refused)
        end)
        assert.equal(cause, found)
      end)
    end
  end

  it("is not fragmented by another type's blocks, where the heap's size does not explain it", function()
    local found = cause_of(function(app)
      for block = 1, 3 do
        app.allocate(block, 16 * MiB)
        app.buffer(10 + block, block, 0, KiB)
      end
      app.allocate(0, MiB, NO_MEMORY, 1)
    end)
    assert.equal("exhausted", found)
  end)
end)

describe("a trimmed capture", function()
  local function application(app)
    app.allocate(1, 4096, nil, 2)
    app.buffer(10, 1, 0, 64)
  end

  it("takes its memory types from GFXReconstruct's own line first", function()
    local layout = import(function(app)
      local types = { { property_flags = "0x00000001", heap_index = 0 } }
      types[2], types[3] = types[1], { property_flags = "0x0000000e", heap_index = 1 }
      local heaps = { { size = MiB, flags = "0x00000001" }, { size = 2 * MiB, flags = "0x00000000" } }
      app.meta("SetDevicePropertiesCommand", { physical_device_id = 2, device_name = "Test GPU" })
      app.meta(
        "SetDeviceMemoryPropertiesCommand",
        { physical_device_id = 2, memory_types = types, memory_heaps = heaps }
      )
      application(app)
    end, { profile = "mali" }, true)
    assert.same(
      { "Test GPU", 2 * MiB, "readback" },
      { layout.gpu, layout.profile.heaps[2].size, layout.blocks[1].residency }
    )
  end)

  it("takes them from a profile, or else says that they are assumed", function()
    local layout = import(function(app)
      app.meta("SetDeviceMemoryPropertiesCommand", { physical_device_id = 2 })
      application(app)
    end, { profile = "amd-bar" }, true)
    assert.same({ 2, 256 * MiB }, { layout.profile.types[3].heap, layout.profile.heaps[3].size })

    layout = import(application, nil, true)
    assert.equal("4096: 0+64", picture(layout))
    assert.matches("They are assumed", notes(layout))
    local _, problem =
      pcall(import, application, { profile = { types = { { flags = { "device_local" } } } } }, true)
    assert.matches("uses memory type 2, which the profile lacks", problem.message)
  end)
end)
