std = "lua54"
max_line_length = 120

files["scripts/launcher.lua"] = { globals = { "arg" } }
files["tests/**/*_spec.lua"] = { std = "+busted" }
-- Definitions have signatures and no bodies.
files["scripts/vkchurn/definitions"] = { unused = false, unused_args = false, max_line_length = false }
