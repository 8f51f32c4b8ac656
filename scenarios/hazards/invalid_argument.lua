-- A wrong type or value, or an unknown key or name.
--
-- Descriptions and options take only the keys that they know, so a misspelt one never passes unnoticed. The
-- message lists the valid keys or names.
local churn = require "vkchurn"

churn.scenario("wrong: a misspelt usage", { expect = "invalid_argument" }, function(dev)
  dev:buffer { size = 256, usage = { "uniforms" } }
end)

churn.scenario("right: a usage that exists", function(dev)
  assert(dev:buffer({ size = 256, usage = { "uniform" } }).size == 256)
end)
