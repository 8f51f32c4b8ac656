-- The limit on the host's memory: its default, and how workers share it.
local churn = require "vkchurn"
local command = require "tests.support.command"
local host_memory = require "vkchurn.base.host_memory"
local Suite = require "tests.support.suite"

local MiB = churn.MiB

describe("the memory that is available", function()
  local LIMITS =
    "Max data size             %s unlimited bytes\nMax address space         %s unlimited bytes\n"
  for title, files in pairs {
    ["the machine's"] = { ["proc/meminfo"] = "MemFree: 1 kB\nMemAvailable:    2048 kB\n" },
    ["ulimit -v"] = { ["proc/self/limits"] = LIMITS:format("unlimited", 2 * MiB) },
    ["ulimit -d"] = { ["proc/self/limits"] = LIMITS:format(2 * MiB, "unlimited") },
    ["that of a cgroup above the process's own"] = {
      ["proc/self/cgroup"] = "0::/ci/job\n",
      ["sys/fs/cgroup/ci/job/memory.max"] = "max\n",
      ["sys/fs/cgroup/ci/memory.max"] = 2 * MiB .. "\n",
    },
    ["that of a container under version 1 of cgroups"] = {
      ["proc/self/cgroup"] = "5:cpu:/other\n4:memory:/docker/1f\n",
      ["sys/fs/cgroup/memory/memory.limit_in_bytes"] = 2 * MiB .. "\n",
    },
  } do
    it("is the least of the limits, such as " .. title, function()
      files["proc/meminfo"] = files["proc/meminfo"] or "MemAvailable: 8192 kB\n"
      assert.equal(2 * MiB, host_memory.available(command.scratch(files)))
    end)
  end
end)

describe("max_memory", function()
  local OPTIONS = { max_memory = 48 * MiB, block_size = MiB }

  local function assert_stops(what, action)
    local fault = churn.expect_fault("out_of_memory", action)
    assert.equal("backing", fault.cause)
    assert.matches(what, fault.message)
  end

  local downloads = {
    results = function(dev, buffer)
      local cmd = dev.graphics:commands()
      local result = cmd:download(buffer)
      dev.graphics:wait(cmd:submit())
      return result
    end,
    strings = function(_, buffer)
      return buffer:download()
    end,
    ["reads of a mapping"] = function(_, buffer)
      return buffer:map():read(0, buffer.size)
    end,
  }
  for name, download in pairs(downloads) do
    it(("counts %s while the script keeps them, and not once it has dropped them"):format(name), function()
      collectgarbage()
      collectgarbage "stop"
      finally(function()
        collectgarbage "restart"
      end)
      local dev <close> = churn.open(OPTIONS)
      local buffer, kept =
        dev:buffer { size = 4 * MiB, residency = "readback", usage = { "transfer_src" } }, {}
      assert_stops("the script keeps", function()
        for i = 1, 30 do
          kept[i] = download(dev, buffer)
        end
      end)
      assert.is_true(#kept >= 4)
      for i in ipairs(kept) do
        kept[i] = false
      end
      for _ = 1, 30 do
        download(dev, buffer)
      end
    end)
  end

  it("counts the slots of a table that are set, until it is released", function()
    local dev <close> = churn.open(OPTIONS)
    local buffer, counts = dev:buffer { size = 64, usage = { "storage" } }, {}
    for round = 1, 2 do
      local slots = dev:descriptor_table { slots = 1 << 20 }
      assert_stops("descriptor table", function()
        for slot = 0, (1 << 20) - 1, 64 do
          slots:set(slot, buffer)
          counts[round] = slot
        end
      end)
      slots:release()
    end
    assert.is_true(counts[1] > 100000 and counts[2] == counts[1])
  end)

  it("counts the host's copy of a ring", function()
    local dev <close> = churn.open(OPTIONS)
    local ring = dev:persistent_upload_buffer { record_size = 1024 }
    assert_stops("a ring", function()
      ring:begin(64 * 1024)
    end)
  end)
end)

describe("devices whose memory is the host's", function()
  -- Readback memory is the host's on every GPU.
  local suite = Suite.new {
    ["a.lua"] = [[scenario("takes", { block_size = 16 * churn.MiB, profile = "apple" }, function(dev)
      for i = 1, churn.param("blocks", 200) do
        dev:buffer { size = 16 * churn.MiB, residency = "readback", usage = { "transfer_dst" } }:map()
        print(i)
      end
    end)]],
  }

  it("stop at --max-memory, with the same results for any number of jobs", function()
    for _, jobs in ipairs { 1, 3 } do
      local results = suite:results("a.lua --max-memory 100MiB --set blocks=1,4,20,5 --jobs " .. jobs)
      assert.equal("passed passed out_of_memory passed", Suite.endings(results))
      assert.same({ "backing", "1\n2\n3\n4\n5\n6\n" }, { results[3].failure.fault.cause, results[3].output })
      assert.matches("--max-memory 104857600", results[3].command, 1, true)
    end
  end)

  it("give all of the limit to a scenario that catches its refusals, too", function()
    local catches = Suite.new {
      ["a.lua"] = [[scenario("counts", { block_size = churn.MiB }, function(dev)
        local count, description = 0, { size = churn.MiB, residency = "readback", usage = { "transfer_dst" } }
        while pcall(function() dev:buffer(description):map() end) do count = count + 1 end
        io.write(count)
      end)]],
    }
    local results = catches:results "a.lua --max-memory 40MiB --seeds 1..2 --jobs 4"
    assert.same({ "40", "40" }, { results[1].output, results[2].output })
  end)

  -- ASan reserves terabytes of address space, so it cannot run under ulimit -v.
  if not os.getenv "ASAN_OPTIONS" then
    it("take half of what ulimit allows by default, also without the command", function()
      for _, program in ipairs { "vkchurn run", "lua5.4" } do
        local result = suite:shell(("ulimit -v 4194304 && %s a.lua"):format(program))
        assert.equal(1, result.status)
        local limit = result.output:match "out_of_memory: .* the limit of ([%d.]+ %a+)"
        assert.is_true(require("vkchurn.base.format").parse_bytes(limit) <= 2 * churn.GiB, result.output)
      end
    end)
  end
end)
