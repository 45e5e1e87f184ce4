// Bookmarks is a Mortise plugin in TypeScript that keeps links in channels.
import type { Manifest } from "./generated/mortise/plugin/v1/Manifest";
import { type Handler, serve } from "./serve";

const encode = (value: unknown) => Buffer.from(JSON.stringify(value));
const decode = <T>(json: Buffer): T => JSON.parse(json.toString());

const text = { type: "string" };
const object = (properties: object, ...required: string[]) => ({ type: "object", properties, required });
const bookmark = object({ id: text, url: text });
const inChannel = (role: string) => ({ name: { kind: "channel", arguments: ["channel"] }, role });

const manifest: Manifest = {
  name: "bookmarks",
  version: "1.0.0",
  description: "Keeps links in channels.",
  collections: [{ name: "bookmarks", kind: "channel", fields: [{ name: "url", type: "FIELD_TYPE_TEXT" }] }],
  tools: [
    {
      name: "bookmarks.add.v1",
      description: "Keep a link in a channel.",
      kind: "TOOL_KIND_MUTATION",
      guard: inChannel("operator"),
      input_schema: encode(object({ channel: text, url: { ...text, maxLength: 2000 } }, "channel", "url")),
      output_schema: encode(bookmark),
    },
    {
      name: "bookmarks.list.v1",
      description: "List a channel's links, newest first.",
      kind: "TOOL_KIND_QUERY",
      guard: inChannel("viewer"),
      input_schema: encode(object({ channel: text, before: text }, "channel")),
      output_schema: encode(
        object({ bookmarks: { type: "array", items: bookmark }, next_cursor: text, has_more: { type: "boolean" } }),
      ),
    },
  ],
};

// The write is only staged. The core commits it once for each idempotency key.
const add: Handler = async (call) => {
  const { url } = decode<{ url: string }>(call.arguments);
  if (!URL.canParse(url)) {
    return { error: { code: "invalid_argument", message: "url: must be like https://example.com/page" } };
  }
  const id = call.id_prefix + "00";
  const { href } = new URL(url);
  return {
    result: encode({ id, url: href }),
    writes: [{ insert: { collection: "bookmarks", id, scope_id: call.scope?.id, fields: encode({ url: href }) } }],
  };
};

const list: Handler = async (call, read) => {
  const { before } = decode<{ before?: string }>(call.arguments);
  const { error, records, next_cursor, has_more } = await read({
    range: { collection: "bookmarks", scope_id: call.scope?.id, descending: true, paging: { cursor: before } },
  });
  if (error) return { error };
  const bookmarks = records.map(({ id, fields }) => ({ id, ...decode<{ url: string }>(fields) }));
  return { result: encode({ bookmarks, next_cursor, has_more }) };
};

serve(manifest, { "bookmarks.add.v1": add, "bookmarks.list.v1": list });
