-- Aliases and containers in an application's memory, told to the mirror as the layer would tell them.
local App = require "vkchurn.import.replay"
local churn = require "vkchurn"
local core = require "vkchurn.core"

local KiB, MiB = churn.KiB, churn.MiB

-- A device whose mirror holds one block of 100 MiB, and the calls that act on that.
local function start()
  local dev, calls, app = churn.open { profile = "nvidia-bar" }, core.recording(), {}
  core.mirror.record(dev, calls)
  function app.tell(message_type, message)
    local news, raised = core.mirror.tell(dev, message_type, message)
    assert(news ~= "fault", raised)
  end
  function app.bind(key, offset, size)
    app.tell("bind", { resource = key, block = 1, offset = offset, size = size, alignment = 256 })
  end
  function app.destroy(key)
    app.tell("destroy", { resource = key })
  end
  function app.used_at_frame()
    app.tell "frame"
    return dev:stats().used
  end
  app.tell("allocate", { block = 1, block_size = 100 * MiB, memory_type = 1 })
  return dev, app, calls
end

local function replay(calls, original_places)
  local dev = churn.open { profile = "nvidia-bar" }
  local app = App.new(dev, dev:info().profile, original_places)
  for text in calls:pieces() do
    app:play(text)
  end
  return dev
end

describe("a buffer that spans its block", function()
  it("takes no bytes only while other resources lie in the block", function()
    local dev <close>, app = start()
    app.bind(1, 0, 100 * MiB)
    app.bind(2, 0, 4 * KiB)
    assert.equal(4 * KiB, app.used_at_frame())
    app.destroy(2)
    assert.equal(100 * MiB, app.used_at_frame())
    app.bind(3, MiB, KiB)
    assert.equal(KiB, app.used_at_frame())
    dev:check()
  end)

  it("counts after an earlier one has been a container, and beside another", function()
    local dev <close>, app = start()
    app.bind(1, 0, 100 * MiB)
    app.bind(2, 0, 4 * KiB)
    app.destroy(2)
    app.destroy(1)
    assert.equal(4 * KiB, dev:stats().peak_used)
    app.bind(3, 0, 100 * MiB)
    app.bind(4, 0, 100 * MiB)
    app.destroy(3)
    assert.equal(100 * MiB, app.used_at_frame())
  end)
end)

describe("random binds in one block", function()
  -- In MiB: the bytes that any resource covers, but for spanning buffers while there are others.
  local function expected_use(live)
    local covered, count, spanned = {}, 0, false
    for _, bound in pairs(live) do
      spanned = spanned or bound.size == 100
      for at = bound.offset, bound.size < 100 and bound.offset + bound.size - 1 or -1 do
        count, covered[at] = count + (covered[at] and 0 or 1), true
      end
    end
    return count == 0 and spanned and 100 or count
  end

  it(
    "use the bytes that they cover, live and replayed, and no fewer where an allocator places them",
    function()
      for seed = 1, 30 do
        local dev <close>, app, calls = start()
        local rng, live = churn.rng(seed), {}
        for key = 1, 80 do
          local slot = rng:int(1, 4)
          if live[slot] then
            app.destroy(live[slot].key)
            live[slot] = nil
          else
            local size = rng:pick { 100, rng:int(1, 10), rng:int(1, 60) }
            live[slot] = { key = key, size = size, offset = rng:int(0, 100 - size) }
            app.bind(key, live[slot].offset * MiB, size * MiB)
          end
          if rng:int(1, 3) == 1 or key == 80 then
            assert.equal(expected_use(live) * MiB, app.used_at_frame(), seed)
          end
        end
        dev:check()
        local same <close> = replay(calls, true)
        local stats = dev:stats()
        assert.same({ stats.used, stats.peak_used }, { same:stats().used, same:stats().peak_used })
        local placed <close> = replay(calls, false)
        assert.is_true(
          placed:stats().used >= stats.used and placed:stats().peak_used >= stats.peak_used,
          seed
        )
      end
    end
  )
end)

describe("aliases", function()
  it("get one allocation for as long as any is live, where an allocator places them", function()
    local _ <close>, app, calls = start()
    app.bind(1, 0, 2 * MiB)
    app.bind(2, 3 * MiB, 2 * MiB)
    app.bind(3, MiB, 3 * MiB)
    app.bind(4, 50 * MiB, MiB)
    app.destroy(1)
    app.destroy(3)
    app.destroy(4)
    local dev <close> = replay(calls, false)
    assert.same({ 6 * MiB, 5 * MiB, 1 }, { dev:stats().peak_used, dev:stats().used, dev:stats().allocations })
  end)

  it("make a recording in proportion to their number, and not to their pairs", function()
    local COUNT = 2000
    local _ <close>, app, calls = start()
    for key = 1, COUNT do
      app.bind(key, 256, 256)
    end
    assert.is_true(calls:length() < 3 * COUNT)
    local dev <close> = replay(calls, true)
    assert.equal(COUNT, dev:stats().allocations)
  end)
end)

describe("a mirror", function()
  it("goes on after its recording has been collected", function()
    local _ <close>, app = start()
    collectgarbage()
    app.bind(1, 0, KiB)
    assert.equal(KiB, app.used_at_frame())
  end)
end)
