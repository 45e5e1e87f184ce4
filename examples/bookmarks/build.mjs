// Mortise installs and pins one file, so the plugin and its libraries become one
// script. It names this Node.js in full, since a plugin does not get your PATH.
import { chmod } from "node:fs/promises";

import { build } from "esbuild";

const outfile = process.argv[2] ?? "bookmarks";
await build({
  entryPoints: ["main.ts"],
  outfile,
  bundle: true,
  platform: "node",
  loader: { ".proto": "text" },
  banner: { js: `#!${process.execPath}` },
});
await chmod(outfile, 0o755);
