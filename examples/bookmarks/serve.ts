// The part of a plugin that is the same for all: see docs/protocol.md.
import { timingSafeEqual } from "node:crypto";
import { join } from "node:path";

import * as grpc from "@grpc/grpc-js";
import { fromJSON, type ServiceDefinition } from "@grpc/proto-loader";
import { parse } from "protobufjs";

import pluginProto from "../../sdk/wire/plugin.proto";
import type { Answer__Output } from "./generated/mortise/plugin/v1/Answer";
import type { Call__Output } from "./generated/mortise/plugin/v1/Call";
import type { CoreMessage__Output } from "./generated/mortise/plugin/v1/CoreMessage";
import type { Manifest } from "./generated/mortise/plugin/v1/Manifest";
import type { Outcome } from "./generated/mortise/plugin/v1/Outcome";
import type { PluginHandlers } from "./generated/mortise/plugin/v1/Plugin";
import type { PluginMessage } from "./generated/mortise/plugin/v1/PluginMessage";
import type { Read } from "./generated/mortise/plugin/v1/Read";

/** A Handler runs one call. Each read is a round trip to the core. */
export type Handler = (call: Call__Output, read: (read: Read) => Promise<Answer__Output>) => Promise<Outcome>;

type Handlers = Record<string, Handler>;
type Stream = grpc.ServerDuplexStream<CoreMessage__Output, PluginMessage>;

const maxMessageBytes = 16 << 20;
const serving = 1;

// As much of gRPC's health service as the core calls.
const healthProto = `
  syntax = "proto3";
  package grpc.health.v1;
  service Health { rpc Check(Request) returns (Response); }
  message Request { string service = 1; }
  message Response { int32 status = 1; }`;

/** Answers the core that started this process, until that core is gone. */
export function serve(manifest: Manifest, handlers: Handlers): void {
  const { MORTISE_PLUGIN_SECRET: secret, PLUGIN_UNIX_SOCKET_DIR: directory } = process.env;
  if (!secret || !directory) {
    console.error(`This is a Mortise plugin. Install it with: mortise plugin install ${process.argv[1]}`);
    process.exit(1);
  }
  process.stdin.on("end", () => process.exit(1)).resume();

  const server = new grpc.Server({
    interceptors: [requireSecret(Buffer.from(secret))],
    "grpc.max_receive_message_length": maxMessageBytes,
  });
  const plugin: PluginHandlers = {
    Describe: (_request, respond) => respond(null, manifest),
    // A stream that the core cancels ends in an error, which needs no answer.
    Calls: (stream) => void answerCalls(stream, handlers).catch(() => stream.destroy()),
  };
  server.addService(service(pluginProto, "mortise.plugin.v1.Plugin"), plugin);
  server.addService(service(healthProto, "grpc.health.v1.Health"), {
    Check: (_request: unknown, respond: grpc.sendUnaryData<object>) => respond(null, { status: serving }),
  });

  const socket = join(directory, "plugin.sock");
  server.bindAsync(`unix:${socket}`, grpc.ServerCredentials.createInsecure(), (error) => {
    if (error) throw error;
    console.log(`1|1|unix|${socket}|grpc`);
  });
}

// The options are those of the "types" script in package.json.
function service(source: string, name: string): ServiceDefinition {
  const options = { keepCase: true, longs: String, enums: String, defaults: true, oneofs: true };
  return fromJSON(parse(source, options).root.toJSON(), options)[name] as ServiceDefinition;
}

function requireSecret(secret: Buffer): grpc.ServerInterceptor {
  return (_method, call) => {
    const onReceiveMetadata = (metadata: grpc.Metadata, proceed: (metadata: grpc.Metadata) => void) => {
      const sent = Buffer.from(metadata.get("mortise-secret").join());
      if (sent.length === secret.length && timingSafeEqual(sent, secret)) {
        proceed(metadata);
      } else {
        call.sendStatus({ code: grpc.status.UNAUTHENTICATED, details: "only the core may call a plugin" });
      }
    };
    return new grpc.ServerInterceptingCall(call, { start: (next) => next({ onReceiveMetadata }) });
  };
}

// A stream carries one call after another, and between them the answers to reads.
async function answerCalls(stream: Stream, handlers: Handlers): Promise<void> {
  const messages: AsyncIterator<CoreMessage__Output, undefined> = stream[Symbol.asyncIterator]();
  const receive = async () => (await messages.next()).value;
  const read = async (read: Read) => {
    stream.write({ reads: { reads: [read] } });
    const answer = (await receive())?.answers?.answers[0];
    if (!answer) throw new Error("the core gave no answer");
    return answer;
  };
  for (let message = await receive(); message?.call; message = await receive()) {
    const outcome = await handlers[message.call.tool](message.call, read).catch(
      (error): Outcome => ({ error: { code: "internal", message: String(error) } }),
    );
    stream.write({ outcome });
  }
  stream.end();
}
