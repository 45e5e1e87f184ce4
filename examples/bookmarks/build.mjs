// Mortise installs and pins one file, so the plugin and its libraries become one script.
import { chmod } from "node:fs/promises";

import { build } from "esbuild";

const outfile = process.argv[2] ?? "bookmarks";
await build({
  entryPoints: ["main.ts"],
  outfile,
  bundle: true,
  platform: "node",
  loader: { ".proto": "text" },
  banner: { js: "#!/usr/bin/env node" },
});
await chmod(outfile, 0o755);
