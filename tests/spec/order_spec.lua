-- One seed gives one run, also through `pairs`, `next` and `table.sort`.
local churn = require "vkchurn"
local order = require "vkchurn.base.order"
local Suite = require "tests.support.suite"

local function keys_of(subject)
  local keys = {}
  for key in order.pairs(subject) do
    keys[#keys + 1] = key
  end
  return keys
end

describe("the order of keys", function()
  it("is by type, and then by value", function()
    local sorted =
      { false, true, math.mininteger, -0.5, 1, 2, 1 << 62, (1 << 62) + 1, 2.0 ^ 63, "", "a", "a\0", "b" }
    local subject = {}
    for i = #sorted, 1, -1 do
      subject[sorted[i]] = i
    end
    assert.same(sorted, keys_of(subject))
    local by_next = {}
    for key in order.next, subject do
      by_next[#by_next + 1] = key
    end
    table.insert(sorted, 1, table.remove(sorted, 5))
    assert.same(sorted, by_next)
  end)

  it("visits each key once, whatever is cleared, nested or abandoned on the way", function()
    local rng, subject = churn.rng(3), {}
    for _ = 1, 300 do
      for _ = 1, rng:int(0, 5) do
        subject[rng:int(1, 30)] = true
      end
      local last, stop_at = 0, rng:int(1, 40)
      for key in order.next, subject do
        for skipped = last + 1, key - 1 do
          assert.is_nil(subject[skipped])
        end
        assert.is_true(key > last and subject[key])
        if key >= stop_at then break end
        last, subject[rng:pick { key, rng:int(1, 60) }] = key, nil
        if rng:int(1, 4) == 1 then rng:pick { keys_of, order.next }(subject) end
      end
    end
  end)

  it(
    "lets `next` visit each key of a large table once, however it is drained, refilled and nested",
    function()
      local rng, subject = churn.rng(5), {}
      for _ = 1, 300 do
        for _ = 1, rng:int(0, 1) * rng:int(0, 300) do
          subject[rng:int(0, 400)] = true
        end
        for _ = 1, rng:int(0, 1) * rng:int(0, 150) do
          local first = order.next(subject)
          assert.equal(next(subject) == nil, first == nil)
          subject[first or 0] = nil
        end
        local visited = {}
        for key in order.next, subject do
          assert.is_true(subject[key] and not visited[key])
          visited[key], subject[rng:pick { key, key, key, rng:int(0, 400), -1 }] = true, nil
          if rng:int(1, 4) == 1 then order.next(subject) end
          if rng:int(1, 100) == 1 then order.next(subject, (order.next(subject, (order.next(subject))))) end
        end
        for key in pairs(subject) do
          assert.is_true(visited[key])
        end
      end
    end
  )

  it("leaves __pairs and the error for a wrong argument as they are", function()
    local backwards = setmetatable({}, {
      __pairs = function()
        return ("b a"):gmatch "%a"
      end,
    })
    assert.same({ "b", "a" }, keys_of(backwards))
    assert.matches("order_spec.lua:%d+: .*table expected, got nil", select(2, pcall(keys_of, nil)))
  end)

  local suite = Suite.new {
    ["a.lua"] = [[scenario("walks", function(dev)
      local makers = { function(i) return "key " .. 100 + i end, function() return dev:allocate { size = 1 } end }
      if os.getenv "WITH_TABLES" then
        makers[3], makers[4] = function() return {} end, function(i) return function() return i end end
        makers[5] = function() return coroutine.create(print) end
      end
      for _, make in ipairs(makers) do
        local places, count = {}, 0
        for i = 1, 50 do places[make(i)] = i collectgarbage "step" end
        for _, i in pairs(places) do count = count + 1 assert(i == count) end
        assert(count == 50 and select(2, next(places, next(places))) == 2)
      end
    end)]],
  }

  it("is that of their making for objects, tables, functions and coroutines", function()
    assert.equal("1 passed, 0 failed", suite:run("a.lua", { env = { WITH_TABLES = "1" } }).totals)
  end)

  it("holds without the runner too, while a scenario runs", function()
    local result = suite:shell "lua5.4 -e 'own = pairs' -l a -e 'assert(pairs == own)'"
    assert.same({ 0, "" }, { result.status, result.output })
  end)
end)

describe("table.sort in a scenario", function()
  -- This order of distances unbalances Lua's sort, which then takes its pivots from the clock.
  local suite = Suite.new {
    ["a.lua"] = [[scenario("sorts tiles by their distance", function()
      local function is_nearer(a, b) return a.distance < b.distance end
      for _, by in ipairs { { is_nearer }, {} } do
        local tiles = {}
        for x = -1000, 1000 do
          tiles[#tiles + 1] = setmetatable({ x = x, distance = math.abs(x) }, { __lt = is_nearer })
        end
        table.sort(tiles, by[1])
        for i, tile in ipairs(tiles) do assert(tile.x == (i % 2 == 0 and -(i // 2) or i // 2)) end
      end
    end)]],
  }

  it("keeps the order of equal items in a long list", function()
    assert.equal("1 passed, 0 failed", suite:run("a.lua").totals)
  end)
end)
