local conclude = require "vkchurn.summary.strategies"

-- Takes what "fast", "balanced" and "full" each free and move.
local function conclusion(reclaimable, ...)
  local outcomes = {}
  for i, pair in ipairs { ... } do
    outcomes[i] = { name = ({ "fast", "balanced", "full" })[i], freed = pair[1], moved = pair[2] }
  end
  return { conclude(outcomes, reclaimable) }
end

describe("the conclusion on a dump", function()
  it("names the strategy that frees the most, however much it moves", function()
    assert.same(
      { 'The best strategy is "full". It frees 64 B, and moves 90 B.', { "full" } },
      conclusion(64, { 0, 0 }, { 32, 1 }, { 64, 90 })
    )
  end)

  it("prefers, of those that free as much, the one that moves the least", function()
    assert.same({
      'The best strategy is "balanced". It frees 32 B, and moves 4 B. "fast" and "full" free as much, but move more.',
      { "balanced" },
    }, conclusion(32, { 32, 5 }, { 32, 4 }, { 32, 9 }))
  end)

  it("names a tie", function()
    assert.equal(
      'It is a tie: "fast", "balanced" and "full" each free 8 B, and move 2 B.',
      conclusion(8, { 8, 2 }, { 8, 2 }, { 8, 2 })[1]
    )
  end)

  it("names none if none helps, and says what they leave", function()
    assert.same(
      { "No strategy frees any memory. A tight repacking would free 16 B.", {} },
      conclusion(16, { 0, 0 }, { 0, 3 }, { -8, 5 })
    )
  end)
end)
