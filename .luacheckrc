std = "lua54"
max_line_length = 120

files["tests/spec"] = { std = "+busted" }
-- Definitions have signatures and no bodies.
files["scripts/definitions"] = { unused = false, unused_args = false, max_line_length = false }
